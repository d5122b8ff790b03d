//! Copies the estimates of `EXPLAIN COST` from its logical plan to its physical plan.
//!
//! The two share only the ids of columns. A join is found by the ids in its keys, and a scan by those that it returns.

use std::collections::BTreeSet;

use crate::model::JoinAlgorithm;
use crate::spark::operator::{Operator, Role, Statistics, column_ids, statistics};

pub(super) fn copy(logical: &[Operator], physical: &mut [Operator]) {
    let estimates = estimates(logical);
    let ids = Vec::from_iter(logical.iter().map(|operator| BTreeSet::from_iter(column_ids(&operator.text))));
    let mut joins = Vec::from_iter((0..logical.len()).filter(|&at| logical[at].name == "Join"));
    for at in 0..physical.len() {
        let own = |texts: Vec<&str>| BTreeSet::from_iter(texts.into_iter().flat_map(column_ids));
        match physical[at].role() {
            Role::Scan => {
                let own = own(physical[at].output().unwrap_or_default());
                let is_same = |&it: &usize| logical[it].role() == Role::Scan && !own.is_disjoint(&ids[it]);
                if let Some(relation) = (0..logical.len()).find(is_same) {
                    (physical[at].estimate, physical[at].file_bytes) =
                        (estimates[relation], estimates[relation].bytes);
                }
            }
            Role::Join(algorithm, _) => {
                let is_loop = algorithm == JoinAlgorithm::NestedLoop;
                let own = own(if is_loop {
                    vec![physical[at].arguments()]
                } else {
                    physical[at].join_keys().concat()
                });
                let is_same = |&it: &usize| {
                    if is_loop { own == ids[it] } else { !own.is_empty() && own.is_subset(&ids[it]) }
                };
                let Some(join) = joins.iter().position(is_same).map(|position| joins.remove(position)) else {
                    continue;
                };
                physical[at].estimate = estimates[join];
                let mut inputs = physical[at].children.clone();
                inputs.retain(|&input| !physical[input].name.contains("Subquery"));
                let sides = logical[join].children.iter().rev().zip(inputs.iter().rev());
                sides.for_each(|(&from, &to)| physical[to].estimate = estimates[from]);
            }
            _ => {}
        }
    }
}

/// Without row counts, Spark takes a join's size for the product of its inputs' sizes. That is no estimate.
fn estimates(logical: &[Operator]) -> Vec<Statistics> {
    let (mut estimates, mut has_join) =
        (vec![Statistics::default(); logical.len()], vec![false; logical.len()]);
    for (at, operator) in logical.iter().enumerate().rev() {
        has_join[at] = operator.name == "Join" || operator.children.iter().any(|&child| has_join[child]);
        let printed = statistics(&operator.text).map(|(figures, _)| figures);
        estimates[at] = printed.filter(|it| it.rows.is_some() || !has_join[at]).unwrap_or_default();
    }
    estimates
}
