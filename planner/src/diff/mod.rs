//! Compares two sets of stored plans, query by query.

mod pairing;
mod stored;
mod text;

use std::collections::BTreeSet;

use planner_io::sweep::Change;
use serde::Serialize;

use self::stored::StoredPlan;
use crate::outline::Sides;
use crate::{Footprint, Position, Result, Source};

/// A plan is clearly worse if a figure grows by more than this share, unless the caller says otherwise.
pub const DEFAULT_TOLERANCE: f64 = 0.25;
/// Less growth than this in the bytes, or in the memory of a host, harms no query.
const MIN_BYTES: u64 = 1 << 20;
const MIN_MEMORY: u64 = 64 << 20;

/// How the plans of a workload differ between two runs. It displays as `planner diff` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    version: u32,
    /// The queries in their new order, and then those that went.
    pub queries: Vec<QueryDiff>,
}

/// How the plan of one query differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct QueryDiff {
    /// Where it is, or was.
    pub source: Position,
    /// The conclusion.
    pub status: DiffStatus,
    /// The joins whose order, sides or mode changed.
    pub changes: Vec<Change>,
    /// The figures of the old plan, if there is one.
    pub old: Option<Footprint>,
    /// The figures of the new plan, if there is one.
    pub new: Option<Footprint>,
    /// The settings that differ, each as `hosts: 3 -> 20`.
    pub settings: Vec<String>,
}

/// What became of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DiffStatus {
    /// Its bytes or its memory clearly grew, or are no longer known.
    Regression,
    /// Its bytes or its memory clearly fell, and neither clearly grew.
    Improved,
    /// Its joins changed, at about the same cost.
    Changed,
    /// It is new.
    Added,
    /// It is gone.
    Removed,
    /// It has the same joins, at about the same cost.
    Unchanged,
}

impl DiffStatus {
    /// Every status, the worst first.
    pub const ALL: &[Self] =
        &[Self::Regression, Self::Improved, Self::Changed, Self::Added, Self::Removed, Self::Unchanged];

    /// Its name in JSON and in `--fail-on`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Regression => "regression",
            Self::Improved => "improved",
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Unchanged => "unchanged",
        }
    }
}

/// Compares two outputs of `plan --format json`. A figure clearly changes if it grows, or had been larger, by more
/// than the share `tolerance`, such as [`DEFAULT_TOLERANCE`].
pub fn diff(old: &Source, new: &Source, tolerance: f64) -> Result<Diff> {
    let (old, new) = (stored::read(old)?, stored::read(new)?);
    let partners = pairing::pair(&old, &new);
    let paired = BTreeSet::from_iter(partners.iter().flatten());
    let current = new.iter().zip(&partners).map(|(new, partner)| match partner {
        Some(at) => compare(&old[*at], new, tolerance),
        None => QueryDiff { new: Some(new.footprint), ..QueryDiff::of(new, DiffStatus::Added) },
    });
    let gone = old.iter().enumerate().filter(|(at, _)| !paired.contains(at));
    let gone = gone
        .map(|(_, old)| QueryDiff { old: Some(old.footprint), ..QueryDiff::of(old, DiffStatus::Removed) });
    Ok(Diff { version: 1, queries: current.chain(gone).collect() })
}

fn compare(old: &StoredPlan, new: &StoredPlan, tolerance: f64) -> QueryDiff {
    let changes = old.outline.changes_to(&new.outline, Sides::Apart);
    let is_worse = |from: &Footprint, to: &Footprint| {
        let grows = |from: Option<u64>, to: Option<u64>, floor: u64| match (from, to) {
            (Some(from), Some(to)) => to.saturating_sub(from) > floor.max((from as f64 * tolerance) as u64),
            (from, _) => from.is_some(),
        };
        grows(from.bytes, to.bytes, MIN_BYTES) || grows(from.memory_per_host, to.memory_per_host, MIN_MEMORY)
    };
    let status = if is_worse(&old.footprint, &new.footprint) {
        DiffStatus::Regression
    } else if is_worse(&new.footprint, &old.footprint) {
        DiffStatus::Improved
    } else if changes.is_empty() {
        DiffStatus::Unchanged
    } else {
        DiffStatus::Changed
    };
    let settings = old.settings.iter().filter_map(|(name, from)| {
        let to = new.settings.get(name).filter(|&to| to != from)?;
        Some(format!("{name}: {from} -> {to}").replace('"', ""))
    });
    let (settings, figures) = (settings.collect(), (Some(old.footprint), Some(new.footprint)));
    QueryDiff { changes, old: figures.0, new: figures.1, settings, ..QueryDiff::of(new, status) }
}

impl QueryDiff {
    fn of(plan: &StoredPlan, status: DiffStatus) -> Self {
        Self {
            source: plan.source.clone(),
            status,
            changes: Vec::new(),
            old: None,
            new: None,
            settings: Vec::new(),
        }
    }
}

impl Diff {
    /// The diff as one line of JSON.
    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }
}
