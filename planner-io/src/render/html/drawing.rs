//! A plan as SVG: fragments are boxes, nodes are cards, and exchanges are arrows weighted by their bytes.

use std::io::{self, Write};

use itertools::Itertools;
use planner_core::internal::format_rows;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::escaped;
use super::layout::{CARD_HEIGHT, CARD_WIDTH, Card, Frame, GUTTER, LABEL_HEIGHT, Layout, PADDING};
use super::remarks::Remarks;
use super::traffic::{Traffic, has_measurements};
use crate::document::{Node, Op, PlanFile};
use crate::render::tree::Tree;
use crate::render::words::{self, bytes, clipped, count, rows};

/// The characters that fit on a line of a card.
const CARD_COLUMNS: usize = 35;
const TAG_COLUMNS: usize = 16;
const THINNEST_ARROW: f64 = 1.5;
const THICKEST_ARROW: f64 = 13.0;
/// An arrow of unknown size is dotted, and must not pass for a light one.
const UNKNOWN_ARROW: f64 = 5.0;

pub(super) fn write(tree: &Tree<'_>, remarks: &Remarks<'_>, out: &mut impl Write) -> io::Result<()> {
    let Layout { cards, frames, width, height } = &Layout::new(tree);
    let (plan, size) =
        (tree.plan, format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#));
    let class = if has_measurements(plan) { "has-measurements" } else { "" };
    writeln!(out, r#"<svg class="{class}" {size} role="group" aria-label="The plan">"#)?;
    frames.iter().try_for_each(|frame| write_frame(frame, out))?;
    let sent = plan.nodes.iter().filter_map(|node| Traffic::of(plan, node)?.bytes());
    let heaviest = sent.fold(1.0, f64::max);
    for card in cards {
        if let Some(consumer) = card.consumer.map(|at| &cards[at]) {
            Link { from: card, to: consumer, frames }.write(plan, heaviest, remarks, out)?;
        }
    }
    cards.iter().try_for_each(|card| write_card(card, remarks, out))?;
    writeln!(out, "</svg>")
}

fn write_frame(frame: &Frame<'_>, out: &mut impl Write) -> io::Result<()> {
    let (x, y) = (frame.x - PADDING, frame.top - LABEL_HEIGHT);
    let (width, height) = (CARD_WIDTH + 2 * PADDING, frame.bottom + PADDING - y);
    let label = match frame.fragment {
        None => "same fragment".to_owned(),
        Some(fragment) => {
            let hosts = fragment.hosts.map(|hosts| format!(" · {}", count(hosts, "host")));
            let instances =
                fragment.instances.map(|instances| format!(" · {}", count(instances, "instance")));
            format!("F{:02}{}{}", fragment.id, hosts.unwrap_or_default(), instances.unwrap_or_default())
        }
    };
    write!(out, r#"<g class="fragment"><rect x="{x}" y="{y}" width="{width}" height="{height}" rx="9"/>"#)?;
    if let Some(fragment) = frame.fragment {
        write!(out, "<title>{}</title>", escaped(&words::fragment_header(fragment)))?;
    }
    writeln!(out, r#"<text x="{}" y="{}">{label}</text></g>"#, frame.x + 2, frame.top - 7)
}

/// Opens a group that selects a node when it is clicked.
fn open_selectable(node: &Node, class: &str, remarks: &Remarks<'_>, out: &mut impl Write) -> io::Result<()> {
    let flag = remarks.classes(node.id);
    write!(out, r#"<g class="{class}{flag}" data-select="{}" tabindex="-1" role="button">"#, node.id)?;
    write!(out, "<title>{:02}:{}</title>", node.id, escaped(&node.title))
}

fn write_card(card: &Card<'_>, remarks: &Remarks<'_>, out: &mut impl Write) -> io::Result<()> {
    let Card { node, x, y, .. } = *card;
    let (class, title) = match &node.op {
        _ if card.is_reference => ("reference", node.title.clone()),
        Op::Scan { table, alias } => ("scan", format!("SCAN {}", table_and_alias(table, alias))),
        Op::HashJoin(join) | Op::MergeJoin(join) | Op::NestedLoopJoin(join) => {
            let kind = join.kind.replace("null_aware_left", "null-aware").replace('_', " ");
            let mode = join.mode.as_deref().unwrap_or_default();
            let class =
                ["broadcast", "partitioned"].into_iter().find(|&class| class == mode).unwrap_or("local");
            (class, format!("{mode} {kind} join").trim_start().to_uppercase())
        }
        _ => ("other", node.title.clone()),
    };
    open_selectable(node, &format!("card {class}"), remarks, out)?;
    write!(out, r#"<rect x="{x}" y="{y}" width="{CARD_WIDTH}" height="{CARD_HEIGHT}" rx="5"/>"#)?;
    let detail = if card.is_reference { "read again: click to go to it".to_owned() } else { gist(node) };
    let lines = [("name", format!("{:02} {title}", node.id)), ("detail", detail), ("figures", figures(node))];
    for (line, (class, text)) in lines.iter().enumerate() {
        let (x, y) = (x + 9, y + 17 + 16 * line);
        write!(
            out,
            r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#,
            escaped(&fitted(text, CARD_COLUMNS))
        )?;
    }
    if let Some(filter) = node.runtime_filters.first() {
        let arrow = if filter.join == node.id { '↓' } else { '→' };
        let ids = node.runtime_filters.iter().map(|filter| filter.id).sorted().join(",");
        let (x, y, tag) = (x + CARD_WIDTH - 4, y + CARD_HEIGHT + 4, format!("{arrow}RF{ids}"));
        write!(out, r#"<text class="filters end" x="{x}" y="{y}">{}</text>"#, clipped(&tag, TAG_COLUMNS))?;
    }
    if !remarks.about(node.id).is_empty() {
        write_badge(x + CARD_WIDTH - 4, y + 2, out)?;
    }
    writeln!(out, "</g>")
}

fn write_badge(x: usize, y: usize, out: &mut impl Write) -> io::Result<()> {
    write!(out, r#"<circle cx="{x}" cy="{y}" r="9"/><text class="badge" x="{x}" y="{}">!</text>"#, y + 4)
}

/// `orders o`, without the file system and the database.
pub(super) fn table_and_alias(table: &str, alias: &str) -> String {
    let table = table.rsplit('.').next().unwrap_or(table);
    if table.eq_ignore_ascii_case(alias) { table.to_owned() } else { format!("{table} {alias}") }
}

/// The start of `text`, in so many columns of a monospaced font. A Japanese character takes two.
pub(super) fn fitted(text: &str, columns: usize) -> String {
    let (text, mut used) = (words::printable(text), 0);
    if text.width() <= columns {
        return text.into_owned();
    }
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// The one detail that says most about a node.
fn gist(node: &Node) -> String {
    let details = words::details(node);
    let labels = [
        "hash predicates: ",
        "join predicates: ",
        "predicates: ",
        "other predicates: ",
        "partition predicates: ",
    ];
    let condition = labels.iter().find_map(|label| details.iter().find_map(|line| line.strip_prefix(label)));
    let labels = ["group by: ", "order by: ", "functions: ", "output: "];
    let other = || {
        labels
            .iter()
            .find_map(|label| details.iter().map(|line| line.trim()).find(|line| line.starts_with(label)))
    };
    condition.or_else(other).unwrap_or_default().to_owned()
}

fn figures(node: &Node) -> String {
    match (node.rows, node.actual_rows) {
        (None, Some(actual)) => format!("{}, no estimate", rows(actual)),
        (estimate, Some(actual)) => {
            format!("{} actual, {} estimated", format_rows(Some(actual)), format_rows(estimate))
        }
        (estimate, None) if node.filtered_rows.is_some() => {
            format!("{}, filtered from {}", rows(node.filtered_rows), format_rows(estimate))
        }
        (Some(estimate), None) if node.row_size.is_some() => {
            format!("{} of {}{}", rows(estimate), bytes(node.row_size), words::guess_mark(node))
        }
        (estimate, None) => rows(estimate),
    }
}

/// The way from a card to the card that reads it.
struct Link<'a> {
    from: &'a Card<'a>,
    to: &'a Card<'a>,
    frames: &'a [Frame<'a>],
}

impl Link<'_> {
    fn write(
        &self,
        plan: &PlanFile,
        heaviest: f64,
        remarks: &Remarks<'_>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let Self { from, to, .. } = self;
        let Some((node, Op::Exchange(exchange))) = from.exchange.map(|node| (node, &node.op)) else {
            return writeln!(out, r#"<path class="local" d="{}"/>"#, self.path(0));
        };
        // By the square root, so that a hundredth of the heaviest exchange still shows.
        let traffic = Traffic::of(plan, node).unwrap_or(Traffic::Unknown);
        let width = |size: f64| THINNEST_ARROW + (THICKEST_ARROW - THINNEST_ARROW) * (size / heaviest).sqrt();
        let weight = traffic.bytes().map_or(UNKNOWN_ARROW, width);
        let (head, wing) = (9 + weight as usize / 2, 4 + (weight * 0.6) as usize);
        let class = match &*exchange.distribution {
            "broadcast" => "arrow broadcast",
            "hash" => "arrow partitioned",
            _ => "arrow",
        };
        let (size, basis) = traffic.label(plan);
        open_selectable(node, &format!("{class} {basis}"), remarks, out)?;
        write!(out, r#"<path d="{}" stroke-width="{weight:.1}"/>"#, self.path(head))?;
        let name = format!("{:02} {}", node.id, clipped(&exchange.distribution, 9));
        let name = escaped(&name);
        let badge = if from.x == to.x {
            let (x, y) = (to.x + CARD_WIDTH / 2, to.y + CARD_HEIGHT);
            write!(out, r#"<polygon points="{x},{y} {},{} {},{1}"/>"#, x - wing, y + head, x + wing)?;
            let y = self.frames[from.frame].top - LABEL_HEIGHT - 12;
            write!(out, r#"<text class="end" x="{}" y="{y}">{name}</text>"#, x - 14)?;
            write!(out, r#"<text x="{}" y="{y}">{size}</text>"#, x + 14)?;
            (x + 112, y - 4)
        } else {
            let (x, y) = (to.x + CARD_WIDTH, to.y + CARD_HEIGHT / 2);
            write!(out, r#"<polygon points="{x},{y} {},{} {0},{}"/>"#, x + head, y - wing, y + wing)?;
            let (x, y) = (from.x - PADDING - 4, from.y + CARD_HEIGHT / 2);
            write!(out, r#"<text class="end" x="{x}" y="{}">{name}</text>"#, y - 12)?;
            write!(out, r#"<text class="end" x="{x}" y="{}">{size}</text>"#, y + 20)?;
            (x - 12, y - 36)
        };
        if node.id != to.node.id && !remarks.about(node.id).is_empty() {
            write_badge(badge.0, badge.1, out)?;
        }
        writeln!(out, "</g>")
    }

    /// Leaves room for an arrow's `head` before the reader. An exchange starts at its sender's box, not at the card.
    fn path(&self, head: usize) -> String {
        let Self { from, to, .. } = self;
        let (left, above) = if from.exchange.is_some() { (PADDING, LABEL_HEIGHT) } else { (0, 0) };
        if from.x == to.x {
            let start = from.y - above;
            return format!(
                "M{},{start}V{}",
                from.x + CARD_WIDTH / 2,
                to.y + CARD_HEIGHT + head.saturating_sub(1)
            );
        }
        let (start, end) = (from.y + CARD_HEIGHT / 2, to.y + CARD_HEIGHT / 2);
        let (bend, tip) = (from.x - GUTTER + 22, to.x + CARD_WIDTH + head.saturating_sub(1));
        format!("M{},{start}H{bend}V{end}H{tip}", from.x - left)
    }
}
