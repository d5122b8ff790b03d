//! The steps into which an aggregation is split.
//!
//! An aggregation is a chain of nodes that share one [`Aggregation`]. The lowest evaluates its expressions.
//! Between nodes, a row has the key columns, the DISTINCT arguments and a state for each function, with NULL
//! in whatever its [`Class`] lacks.
//!
//! | Query | Stages, bottom-up |
//! |---|---|
//! | `GROUP BY`, `SELECT DISTINCT` | `Group` |
//! | DISTINCT functions on one argument list | `Deduplicate`, `Group` |
//! | … on several lists | `Deduplicate`, `Group`, `Transpose` |
//! | Grouping sets | `Group`, `Transpose` |

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::columns::{Column, Named};
use crate::expr::Expr;
use crate::query::Aggregation;

/// One node of an aggregation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Aggregate {
    /// What the whole chain computes.
    pub aggregation: Arc<Aggregation>,
    /// Which step this is.
    pub stage: Stage,
    /// Whether the step is split around an exchange.
    pub part: Part,
}

/// A step of an aggregation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Groups by the keys and the arguments of the DISTINCT functions.
    Deduplicate,
    /// Groups by the keys.
    Group,
    /// Folds the rows of several classes into result rows.
    Transpose,
}

/// How much of its stage a node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it, so each group must be on one instance.
    Whole,
    /// The rows that are on its instance; a `Merge` follows.
    Partial,
    /// Merges partial groups, so each group must be on one instance.
    Merge,
}

/// One way in which a node groups its rows, and so one tuple of its output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Class {
    /// The columns that it groups by.
    pub keys: Vec<Column>,
    /// The keys of other grouping sets, which are NULL here.
    pub absent_keys: Vec<Column>,
    /// The functions that it computes.
    pub calls: Vec<Column>,
}

impl Aggregate {
    /// One node of the chain for `aggregation`.
    pub fn new(aggregation: Arc<Aggregation>, stage: Stage, part: Part) -> Self {
        Self { aggregation, stage, part }
    }

    /// The stages that an aggregation needs, bottom-up.
    pub fn stages(aggregation: &Aggregation) -> &'static [Stage] {
        match aggregation.distinct_args.len() {
            0 if aggregation.grouping_sets.is_empty() => &[Stage::Group],
            0 => &[Stage::Group, Stage::Transpose],
            1 => &[Stage::Deduplicate, Stage::Group],
            _ => &[Stage::Deduplicate, Stage::Group, Stage::Transpose],
        }
    }

    /// Whether this is the lowest node of its chain, which reads the input's columns.
    pub fn is_first(&self) -> bool {
        Self::stages(&self.aggregation).first() == Some(&self.stage) && self.part != Part::Merge
    }

    /// Whether this is the topmost node of its chain, which returns results rather than states.
    pub fn is_last(&self) -> bool {
        Self::stages(&self.aggregation).last() == Some(&self.stage) && self.part != Part::Partial
    }

    /// The ways in which it groups: one for each grouping set, or for each DISTINCT list and then the other functions.
    pub fn classes(&self) -> Vec<Class> {
        let Aggregation { keys, calls, grouping_sets, distinct_args } = &*self.aggregation;
        let keys: Vec<Column> = keys.iter().map(|key| key.column).collect();
        let class = |keys, calls| Class { keys, absent_keys: Vec::new(), calls };
        let lists = distinct_args.iter().enumerate().rev();
        let lists: FxHashMap<Vec<&Expr>, usize> =
            lists.map(|(at, list)| (list.iter().map(|arg| &arg.value).collect(), at)).collect();
        let mut by_list = FxHashMap::<Option<usize>, Vec<Column>>::default();
        for Named { column, value } in calls.iter().filter(|call| !call.value.is_grouping()) {
            let list = value.distinct.then(|| lists.get(&Vec::from_iter(&value.args)).copied()).flatten();
            by_list.entry(list).or_default().push(*column);
        }
        let calls_on = |list: Option<usize>| by_list.get(&list).cloned().unwrap_or_default();
        let with_args = |list: usize| {
            keys.iter().copied().chain(distinct_args[list].iter().map(|arg| arg.column)).collect()
        };
        match (self.stage, distinct_args.len()) {
            (Stage::Group, 0) if !grouping_sets.is_empty() => {
                let set_class = |set: &Vec<usize>| {
                    let (present, absent) =
                        keys.iter().partition(|key| set.iter().any(|&i| keys.get(i) == Some(key)));
                    Class { keys: present, absent_keys: absent, calls: calls_on(None) }
                };
                grouping_sets.iter().map(set_class).collect()
            }
            (Stage::Transpose, _) | (Stage::Group, 0 | 1) => {
                vec![class(keys, calls.iter().map(|c| c.column).collect())]
            }
            (Stage::Deduplicate, 1) => vec![class(with_args(0), calls_on(None))],
            (stage, lists) => {
                let distinct = (0..lists).map(|list| match stage {
                    Stage::Deduplicate => class(with_args(list), Vec::new()),
                    _ => class(keys.clone(), calls_on(Some(list))),
                });
                let others = Some(calls_on(None)).filter(|calls| !calls.is_empty());
                distinct.chain(others.map(|calls| class(keys.clone(), calls))).collect()
            }
        }
    }
}
