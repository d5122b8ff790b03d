//! What is kept about a node for its parent.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Context;
use super::group::aggregate::Grouping;
use super::join::inner::InnerJoins;
use super::rows::relation::Relation;

/// A longer run of inner joins is estimated one join at a time, so that a join costs no more as the run grows.
pub(super) const MOST_LEAVES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Profile {
    /// The rows of the node's estimate.
    pub rows: f64,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Relation(Rc<Relation>),
    /// A run of inner joins, whose relation only the node above its top needs.
    Joins(Rc<Run>),
    /// An aggregation on its way from the first node to the last.
    Grouping(Rc<Grouping>),
}

#[derive(Debug)]
pub(super) struct Run {
    joins: InnerJoins,
    /// Whether it is, or is a part of, a run of more than [`MOST_LEAVES`].
    is_long: bool,
    relation: OnceCell<Rc<Relation>>,
}

impl Profile {
    /// Rows of which nothing else is known.
    pub fn opaque(rows: f64) -> Self {
        Self { rows, shape: Shape::Relation(Rc::new(Relation { rows, ..Relation::default() })) }
    }

    pub fn of_joins(rows: f64, joins: InnerJoins, inputs: &[Self]) -> Self {
        let is_long = |input: &Self| matches!(&input.shape, Shape::Joins(run) if run.is_long);
        let is_long = joins.leaves.len() > MOST_LEAVES || inputs.iter().any(is_long);
        Self { rows, shape: Shape::Joins(Rc::new(Run { joins, is_long, relation: OnceCell::new() })) }
    }

    pub fn relation(&self, context: Context<'_>) -> Rc<Relation> {
        match &self.shape {
            Shape::Relation(relation) => relation.clone(),
            Shape::Joins(run) => run.relation.get_or_init(|| Rc::new(run.joins.relation(context))).clone(),
            Shape::Grouping(grouping) => grouping.result.clone(),
        }
    }

    /// Makes this an input of a run of inner joins.
    pub fn add_to(&self, context: Context<'_>, joins: &mut InnerJoins) {
        match &self.shape {
            Shape::Joins(run) if !run.is_long => joins.absorb(&run.joins),
            _ => joins.leaves.push(self.relation(context)),
        }
    }

    /// With the rows that a user's estimator gave.
    pub fn corrected(&self, context: Context<'_>, rows: f64) -> Self {
        let shape = match &self.shape {
            Shape::Grouping(_) => self.shape.clone(),
            _ => Shape::Relation(Rc::new(Relation::clone(&self.relation(context)).resized(rows))),
        };
        Self { rows, shape }
    }
}
