//! Places a plan's nodes as EXPLAIN does: the first input below a node, the others in the column to its right.
//!
//! A general graph layout makes a plan of a hundred joins many screens wide. This one grows downwards, and is
//! only as wide as build sides nest. A node with several readers is drawn for the first, and referred to by the others.

use rustc_hash::FxHashSet;

use crate::document::{Fragment, Node, Op};
use crate::render::tree::Tree;

pub(super) const CARD_WIDTH: usize = 250;
pub(super) const CARD_HEIGHT: usize = 58;
/// Between a card and the edge of its fragment's box.
pub(super) const PADDING: usize = 8;
/// Above the first card of a box, for its label.
pub(super) const LABEL_HEIGHT: usize = 22;
/// Between the cards of two columns, for arrows and their labels.
pub(super) const GUTTER: usize = 124;
const MARGIN: usize = 16;
const GAP_IN_FRAGMENT: usize = 14;
const GAP_AT_EXCHANGE: usize = PADDING + 40 + LABEL_HEIGHT;
const GAP_BETWEEN_BRANCHES: usize = PADDING + 10 + LABEL_HEIGHT;

/// A node that is drawn as a card.
pub(super) struct Card<'a> {
    pub node: &'a Node,
    pub x: usize,
    pub y: usize,
    /// The position of the card that reads it.
    pub consumer: Option<usize>,
    /// The exchange through which it does.
    pub exchange: Option<&'a Node>,
    /// The position of its box.
    pub frame: usize,
    /// Whether it only refers to a node that is drawn elsewhere.
    pub is_reference: bool,
}

/// A box around the cards of one fragment that stand in one column.
pub(super) struct Frame<'a> {
    /// `None` for a branch of a fragment whose top is in another box.
    pub fragment: Option<&'a Fragment>,
    pub x: usize,
    pub top: usize,
    pub bottom: usize,
}

#[derive(Default)]
pub(super) struct Layout<'a> {
    pub cards: Vec<Card<'a>>,
    pub frames: Vec<Frame<'a>>,
    pub width: usize,
    pub height: usize,
}

/// A node that waits for its place.
struct Pending<'a> {
    node: &'a Node,
    column: usize,
    consumer: Option<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(tree: &Tree<'a>) -> Self {
        let mut layout = Self::default();
        // For each column, the bottom of its lowest card.
        let mut bottoms: Vec<Option<usize>> = Vec::new();
        let mut pending: Vec<_> =
            tree.roots().map(|node| Pending { node, column: 0, consumer: None }).collect();
        pending.reverse();
        let mut drawn = FxHashSet::default();
        while let Some(Pending { node, column, consumer }) = pending.pop() {
            let above = consumer.map(|at| &layout.cards[at]);
            let (node, exchange) = card_and_arrow(tree, node, above.map(|above| above.node), &drawn);
            drawn.extend(exchange.map(|exchange| exchange.id));
            let is_reference = !drawn.insert(node.id);
            let x = MARGIN + PADDING + column * (CARD_WIDTH + GUTTER);
            bottoms.resize(bottoms.len().max(column + 2), None);
            let first_free = |column: usize| {
                bottoms[column].map_or(MARGIN + LABEL_HEIGHT, |bottom| bottom + GAP_BETWEEN_BRANCHES)
            };
            let (mut y, frame) = match above {
                Some(above) if above.x != x => (above.y.max(first_free(column)), None),
                Some(above) if exchange.is_some() => (above.y + CARD_HEIGHT + GAP_AT_EXCHANGE, None),
                Some(above) => (above.y + CARD_HEIGHT + GAP_IN_FRAGMENT, Some(above.frame)),
                None => (first_free(column), None),
            };
            if node.inputs.len() > 1 && !is_reference {
                y = y.max(first_free(column + 1));
            }
            let frame = frame.unwrap_or_else(|| {
                layout.frames.push(Frame { fragment: tree.fragment_headed_by(node), x, top: y, bottom: y });
                layout.frames.len() - 1
            });
            layout.frames[frame].bottom = y + CARD_HEIGHT;
            bottoms[column] = Some(y + CARD_HEIGHT);
            layout.width = layout.width.max(x + CARD_WIDTH + PADDING + MARGIN);
            layout.height = layout.height.max(y + CARD_HEIGHT + PADDING + MARGIN);
            let position = Some(layout.cards.len());
            layout.cards.push(Card { node, x, y, consumer, exchange, frame, is_reference });
            if is_reference {
                continue;
            }
            // The branches are placed first, in order, so that the next join below knows where its own can start.
            let mut inputs = tree.inputs(node);
            pending.extend(inputs.next().map(|node| Pending { node, column, consumer: position }));
            pending.extend(inputs.rev().map(|node| Pending { node, column: column + 1, consumer: position }));
        }
        layout
    }
}

/// The node that gets the next card below `reader`, and the exchange that is drawn as the arrow between them.
/// An exchange has a card of its own only if it is all that its fragment holds.
fn card_and_arrow<'a>(
    tree: &Tree<'a>,
    node: &'a Node,
    reader: Option<&'a Node>,
    drawn: &FxHashSet<usize>,
) -> (&'a Node, Option<&'a Node>) {
    match (tree.inputs(node).next(), reader) {
        (_, Some(reader)) if is_exchange(reader) => (node, Some(reader)),
        (Some(sender), Some(_)) if is_exchange(node) && !drawn.contains(&node.id) => (sender, Some(node)),
        _ => (node, None),
    }
}

fn is_exchange(node: &Node) -> bool {
    matches!(node.op, Op::Exchange(_))
}
