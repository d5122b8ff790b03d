//! A multi-join: adjacent inner joins, flattened into inputs and predicates so that the estimate does not depend on
//! their order.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;

use super::estimator::{JoinEstimator, Member};
use crate::refined::Context;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::overlap::{join, join_selectivity};
use crate::refined::histogram::values::ColumnValues;
use crate::refined::math::ratio;
use crate::refined::relation::Relation;
use crate::refined::uncertainty::Uncertainty;

#[derive(Clone, Debug, Default)]
pub(crate) struct MultiJoin {
    /// The inputs that are not inner joins themselves.
    pub leaves: Vec<Rc<Relation>>,
    /// Equivalence classes, not yet merged where they overlap.
    pub classes: Vec<Vec<Column>>,
    pub conditions: Vec<Expr>,
    /// The uncertainty of the leaves' rows.
    pub uncertainty: Uncertainty,
}

impl MultiJoin {
    pub fn absorb(&mut self, other: &Self) {
        self.leaves.extend_from_slice(&other.leaves);
        self.classes.extend_from_slice(&other.classes);
        self.conditions.extend_from_slice(&other.conditions);
    }

    pub fn add_condition(&mut self, condition: Expr) {
        match condition.as_column_equality() {
            Some((a, b)) => self.classes.push(vec![a, b]),
            None => self.conditions.push(condition),
        }
    }

    pub fn rows(&self, context: Context<'_>) -> (f64, JoinEstimator) {
        let estimator = JoinEstimator::new(context, self);
        (estimator.rows_of_leaves(0..self.leaves.len()), estimator)
    }

    /// The result, with the rows and distinct values of each input that survive the joins.
    pub fn relation(&self, context: Context<'_>) -> Relation {
        let (rows, estimator) = self.rows(context);
        let classes = estimator.classes.iter().filter(|class| class.len() > 1).collect_vec();

        // The second round carries a dimension's filter through the fact table to the other dimensions.
        let mut kept = vec![1.0; self.leaves.len()];
        let mut covers: Vec<Vec<f64>> = classes.iter().map(|class| vec![1.0; class.len()]).collect();
        let mut distinct = vec![0.0; classes.len()];
        for _ in 0..2 {
            let mut covered = vec![1.0; self.leaves.len()];
            for ((class, covers), distinct) in classes.iter().zip(&mut covers).zip(&mut distinct) {
                let left = |(member, cover): (&Member, &f64)| {
                    member.values.thinned(ratio(kept[member.leaf], *cover)).distinct()
                };
                let left = class.iter().zip(&*covers).map(left).collect_vec();
                let by_size =
                    (0..class.len()).k_smallest_by(2, |&a, &b| left[a].total_cmp(&left[b])).collect_vec();
                for (place, member) in class.iter().enumerate() {
                    let other = by_size[usize::from(by_size[0] == place)];
                    covers[place] = cover(&member.values, &class[other].values, left[other]);
                    covered[member.leaf] *= covers[place];
                }
                *distinct = left[by_size[0]];
            }
            kept = covered;
        }

        let leaves = self.leaves.iter().enumerate().map(|(position, leaf)| {
            let mut leaf = Relation::clone(leaf);
            leaf.keep(kept[position].min(ratio(rows, leaf.rows)), |_| 1.0);
            leaf
        });
        let mut relation = Relation::concatenated(leaves, rows);
        for (class, distinct) in classes.iter().zip(distinct) {
            let columns = class.iter().map(|member| member.column);
            restrict(&mut relation, columns, class.iter().map(|member| &member.values), distinct);
        }
        relation.equate(classes.iter().map(|class| class.iter().map(|member| member.column).collect()));
        relation.conditions.extend_from_slice(&self.conditions);
        relation
    }
}

/// The fraction of one side's rows that finds a match among so many distinct values of the other.
fn cover(own: &ColumnValues, other: &ColumnValues, distinct: f64) -> f64 {
    (join_selectivity(&own.histogram, &other.histogram) * distinct).min(1.0) * (1.0 - own.histogram.nulls)
}

/// Gives join columns the values that all sides have.
pub(crate) fn restrict<'a>(
    relation: &mut Relation,
    columns: impl Iterator<Item = Column>,
    sides: impl Iterator<Item = &'a ColumnValues>,
    distinct: f64,
) {
    let shared = sides.map(|side| side.histogram.clone()).reduce(|a, b| join(&a, &b).shared.unwrap_or(a));
    let shared = shared.unwrap_or_else(|| Arc::new(Histogram::unknown(distinct)));
    let values = ColumnValues::new(shared, relation.rows).at_most(distinct);
    for column in columns {
        if let Some(tuple) = relation.tuple_of(column).map(|tuple| &mut relation.tuples[tuple]) {
            if tuple.source.keys.iter().any(|key| key[..] == [column.index()]) {
                tuple.surviving = tuple.surviving.min(values.distinct());
            }
            tuple.restrict_sample(column, &values.histogram);
            tuple.restrict_values(column, values.clone(), tuple.surviving);
        }
    }
}
