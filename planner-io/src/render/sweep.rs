//! A what-if as a table and as JSON.

use std::fmt;
use std::io::{self, Write};

use crate::sweep::{Change, Difference, Flip, Sweep};
use planner_core::plan::JoinMode;
use serde::{Serialize, Serializer};

use super::words::{clipped, printable};
use crate::document::{VERSION, figure};

/// The most aliases that name a join in a sentence.
const NAMED_ALIASES: usize = 6;
/// The longest join order in a sentence.
const ORDER_WIDTH: usize = 160;

#[derive(Serialize)]
struct SweepFile<'a> {
    version: u32,
    vary: &'a str,
    #[serde(serialize_with = "figure")]
    from: Option<f64>,
    #[serde(serialize_with = "figure")]
    to: Option<f64>,
    changes: Vec<FlipFile<'a>>,
    exhaustive: bool,
    cut_short: bool,
    notes: &'a [String],
}

#[derive(Serialize)]
struct FlipFile<'a> {
    #[serde(serialize_with = "figure")]
    at: Option<f64>,
    #[serde(flatten)]
    change: &'a Change,
}

#[derive(Serialize)]
struct ChangeFile<'a> {
    what: &'static str,
    join: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<usize>,
    from: Option<&'a str>,
    to: Option<&'a str>,
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (what, from, to) = match &self.difference {
            Difference::Mode { from, to } => ("mode", from.map(JoinMode::name), to.map(JoinMode::name)),
            Difference::Sides { from, to } => ("side", Some(&**from), Some(&**to)),
            Difference::Order { from, to } => ("order", Some(&**from), Some(&**to)),
        };
        ChangeFile { what, join: &self.join, node: self.number, from, to }.serialize(serializer)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(self))
    }
}

/// Writes a what-if as one line of JSON.
pub fn write_sweep_json(sweep: &Sweep, out: &mut impl Write) -> io::Result<()> {
    let changes = sweep.flips.iter().map(|Flip { at, change }| FlipFile { at: Some(*at), change });
    let file = SweepFile {
        version: VERSION,
        vary: &sweep.name,
        from: Some(sweep.from),
        to: Some(sweep.to),
        changes: changes.collect(),
        exhaustive: sweep.is_exhaustive,
        cut_short: sweep.is_cut_short,
        notes: &sweep.notes,
    };
    serde_json::to_writer(&mut *out, &file)?;
    out.write_all(b"\n")
}

/// Writes a what-if as a table with a line for each change.
pub fn write_sweep_text(sweep: &Sweep, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", printable(&headline(sweep)))?;
    let width = sweep.flips.iter().map(|flip| value(flip.at).len()).max().unwrap_or(0);
    let mut previous = None;
    for Flip { at, change } in &sweep.flips {
        let (word, at) =
            if previous.replace(at) == Some(at) { ("", String::new()) } else { ("at", value(*at)) };
        writeln!(out, "  {word:2} {at:>width$}  {}", printable(&describe(change)))?;
    }
    sweep.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))
}

pub(super) fn headline(sweep: &Sweep) -> String {
    let range = format!("{} from {} to {}", sweep.name, value(sweep.from), value(sweep.to));
    match sweep.flips.chunk_by(|a, b| a.at == b.at).count() {
        0 => format!("With {range}, no join changes its mode or its order."),
        1 => format!("With {range}, the plan changes once:"),
        times => format!("With {range}, the plan changes {times} times:"),
    }
}

/// An exact value, with its thousands apart.
pub(super) fn value(value: f64) -> String {
    let text = value.to_string();
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",") + fraction
}

pub(super) fn join_name(aliases: &[String]) -> String {
    match aliases.split_at_checked(NAMED_ALIASES) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => aliases.join(", "),
    }
}

pub(super) fn describe(change: &Change) -> String {
    match &change.difference {
        Difference::Mode { from, to } => {
            let name = |mode: &Option<JoinMode>| mode.map_or("single node", JoinMode::name);
            let join =
                change.number.map_or_else(|| "the join".to_owned(), |number| format!("join {number:02}"));
            format!("mode   {} -> {}: {join} of {}", name(from), name(to), join_name(&change.join))
        }
        Difference::Sides { from, to } => {
            let [from, to] = [from, to].map(|side| clipped(side, ORDER_WIDTH));
            format!("side   builds on {from} -> {to}: the join of {}", join_name(&change.join))
        }
        Difference::Order { from, to } => {
            format!("order  {} -> {}", clipped(from, ORDER_WIDTH), clipped(to, ORDER_WIDTH))
        }
    }
}
