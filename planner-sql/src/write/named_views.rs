//! Keeps the names of the user's views.
//!
//! A plan has no views. But a view's tables have columns that were made one after the other, so a node that reads
//! just those tables can be closed under the view's name. If the plan mixes them with others, the view is gone.

use planner_core::Column;
use planner_core::plan::{NodeId, Plan};
use rustc_hash::FxHashMap;

use super::block::Block;
use super::error::Result;
use super::writer::Writer;

/// Some scans: the first columns of the first and of the last, and how many there are.
type Scans = (usize, usize, usize);

#[derive(Default)]
pub(super) struct NamedViews {
    below: FxHashMap<NodeId, Scans>,
    /// The views that are still to be written, outer ones first, each with the index after its last column.
    open: FxHashMap<Scans, Vec<(String, usize)>>,
}

impl NamedViews {
    pub fn new(plan: &Plan, order: &[NodeId]) -> Self {
        let (mut views, mut firsts) = (Self::default(), Vec::new());
        for &id in order {
            let own = plan[id].op.as_scan().and_then(|scan| Some(scan.source.written.as_ref()?.first_column));
            firsts.extend(own);
            let inputs = plan[id].inputs.iter().filter_map(|input| views.below.get(input).copied());
            let all = inputs
                .chain(own.map(|first| (first, first, 1)))
                .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2 + b.2));
            views.below.extend(all.map(|scans| (id, scans)));
        }
        firsts.sort_unstable();
        for (name, columns) in plan.columns.provenance().views.iter().rev() {
            let from = |index| firsts.partition_point(|&first| first < index);
            let inside = &firsts[from(columns.start)..from(columns.end)];
            if let Some((&first, &last)) = inside.first().zip(inside.last()) {
                views.open.entry((first, last, inside.len())).or_default().push((name.clone(), columns.end));
            }
        }
        views
    }
}

impl Writer<'_> {
    /// Closes the block of a node as each view that it completes, unless the `next` column to be made is the view's.
    pub(super) fn close_views(
        &mut self,
        id: NodeId,
        mut block: Block,
        next: Option<Column>,
    ) -> Result<Block> {
        let is_past = |(_, end): &mut (String, usize)| next.is_none_or(|next| next.index() >= *end);
        while let Some(scans) = self.named_views.below.get(&id)
            && let Some((label, _)) =
                self.named_views.open.get_mut(scans).and_then(|views| views.pop_if(is_past))
        {
            let before = block.label.clone();
            block = Block { label: before, ..self.wrap_in_order(Block { label, ..block })? };
        }
        Ok(block)
    }
}
