//! What was taken out of the tokens because sqlparser's tree has no place for it, by the byte that it concerns.

use std::ops::Range;

use planner_core::plan::JoinMode;
use rustc_hash::FxHashMap;

use super::Locate;
use super::variables::Mention;

/// The marks of a whole text.
#[derive(Debug, Default)]
pub(crate) struct Marks {
    /// By the start of a `SELECT`, or of the first name or keyword of a table.
    at: FxHashMap<usize, Vec<Mark>>,
    /// The share of its rows that a sample keeps, by the end of the table's name or alias.
    shares: FxHashMap<usize, f64>,
    /// The constructs of which the tree has only a likeness, in the order of the text.
    approximations: Vec<(usize, String)>,
    /// The variables, in the order of the text.
    pub(super) mentions: Vec<Mention>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Mark {
    /// A hint on the join that introduces a table.
    Join(JoinMode),
    /// A hint of a `SELECT` on the join of the table of this name.
    Named(JoinMode, String),
    /// A hint of a `SELECT` that is not about joins, as it was written.
    Layout(String),
    LateralView {
        is_outer: bool,
    },
}

impl Marks {
    pub(super) fn set(&mut self, at: usize, mark: Mark) {
        self.at.entry(at).or_default().push(mark);
    }

    pub(crate) fn of(&self, place: &impl Locate) -> &[Mark] {
        self.at.get(&place.locate().start).map_or(&[], Vec::as_slice)
    }

    pub(super) fn set_share(&mut self, end: usize, share: f64) {
        self.shares.insert(end, share);
    }

    pub(crate) fn share(&self, name: &impl Locate) -> Option<f64> {
        self.shares.get(&name.locate().end).copied()
    }

    pub(super) fn approximate(&mut self, what: &str, place: &impl Locate) {
        let start = place.locate().start;
        self.approximations
            .insert(self.approximations.partition_point(|(at, _)| *at <= start), (start, what.to_owned()));
    }

    /// The first construct in some bytes that was only approximated.
    pub(crate) fn approximation(&self, bytes: &Range<usize>) -> Option<&str> {
        let first = self.approximations.partition_point(|(at, _)| *at < bytes.start);
        self.approximations.get(first).filter(|(at, _)| bytes.contains(at)).map(|(_, what)| &**what)
    }

    /// The variables in some bytes.
    pub(crate) fn mentions(&self, bytes: &Range<usize>) -> &[Mention] {
        let from = |byte| self.mentions.partition_point(|mention| mention.span.start < byte);
        &self.mentions[from(bytes.start)..from(bytes.end.max(bytes.start))]
    }
}
