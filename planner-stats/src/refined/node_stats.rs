//! The statistics that a node hands to its parent.

use std::cell::OnceCell;
use std::rc::Rc;

use planner_core::plan::Estimate;

use super::Context;
use super::group::grouping::Grouping;
use super::join::multi_join::MultiJoin;
use super::relation::Relation;
use super::uncertainty::Uncertainty;

/// A larger multi-join is estimated one join at a time, so that a join costs no more as the multi-join grows.
pub(super) const MAX_LEAVES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct NodeStats {
    /// The rows of the node's estimate.
    pub rows: f64,
    pub derivation: Derivation,
}

#[derive(Clone, Debug)]
pub(super) enum Derivation {
    Relation(Rc<Relation>),
    /// Adjacent inner joins, whose relation only the node above the topmost needs.
    Joins(Rc<JoinResult>),
    /// An aggregation on its way from the first node to the last.
    Grouping(Rc<Grouping>),
}

#[derive(Debug)]
pub(super) struct JoinResult {
    joins: MultiJoin,
    /// Whether it is, or is part of, a multi-join of more than [`MAX_LEAVES`].
    is_long: bool,
    relation: OnceCell<Rc<Relation>>,
}

impl NodeStats {
    /// Rows of which nothing else is known.
    pub fn opaque(rows: f64) -> Self {
        Self { rows, derivation: Derivation::Relation(Rc::new(Relation { rows, ..Relation::default() })) }
    }

    pub fn of_joins(rows: f64, joins: MultiJoin, inputs: &[Self]) -> Self {
        let is_long = |input: &Self| matches!(&input.derivation, Derivation::Joins(run) if run.is_long);
        let is_long = joins.leaves.len() > MAX_LEAVES || inputs.iter().any(is_long);
        Self {
            rows,
            derivation: Derivation::Joins(Rc::new(JoinResult { joins, is_long, relation: OnceCell::new() })),
        }
    }

    pub fn relation(&self, context: Context<'_>) -> Rc<Relation> {
        match &self.derivation {
            Derivation::Relation(relation) => relation.clone(),
            Derivation::Joins(run) => {
                run.relation.get_or_init(|| Rc::new(run.joins.relation(context))).clone()
            }
            Derivation::Grouping(grouping) => grouping.result.clone(),
        }
    }

    /// Makes this an input of a multi-join. Returns the uncertainty of the leaves that it adds.
    pub fn add_to(&self, context: Context<'_>, estimate: &Estimate, joins: &mut MultiJoin) -> Uncertainty {
        let uncertainty = match &self.derivation {
            Derivation::Joins(run) if !run.is_long => {
                joins.absorb(&run.joins);
                run.joins.uncertainty
            }
            _ => {
                joins.leaves.push(self.relation(context));
                Uncertainty::of(estimate)
            }
        };
        joins.uncertainty = joins.uncertainty.and(uncertainty);
        uncertainty
    }

    /// With the rows that a user's estimator gave.
    pub fn corrected(&self, context: Context<'_>, rows: f64) -> Self {
        let derivation = match &self.derivation {
            Derivation::Grouping(_) => self.derivation.clone(),
            _ => Derivation::Relation(Rc::new(Relation::clone(&self.relation(context)).resized(rows))),
        };
        Self { rows, derivation }
    }
}
