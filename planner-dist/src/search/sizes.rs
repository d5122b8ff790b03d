//! The size of each set of a graph's inputs: one figure, whichever order joins them.

use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::internal::tuples::TUPLE_OVERHEAD;
use planner_core::plan::{Join, JoinKind, Node, Operator};
use planner_stats::internal::Region;

use super::graph::JoinGraph;
use super::problem::Size;
use crate::draft::Draft;

pub(super) struct Sizes<'a> {
    draft: &'a Draft<'a>,
    graph: &'a JoinGraph,
    inner_joins: Region,
    /// Stands in for an unknown count: more than any input has.
    assumed_rows: f64,
}

impl<'a> Sizes<'a> {
    pub(super) fn new(draft: &'a Draft<'a>, graph: &'a JoinGraph) -> Self {
        let region = &graph.region;
        let classes: Vec<Vec<Column>> =
            region.classes.iter().map(|class| class.iter().map(|member| member.1).collect()).collect();
        let others = region
            .conditions
            .iter()
            .filter(|c| c.equality.as_ref().is_none_or(|equality| equality.class.is_none()));
        let predicates: Vec<Expr> = others.map(|condition| condition.expr.clone()).collect();
        let largest =
            region.inputs.iter().filter_map(|&input| draft.estimates[input].rows).fold(1e6, f64::max);
        let inner_joins = draft.estimates.region(&region.inputs, &classes, &predicates);
        Self { draft, graph, inner_joins, assumed_rows: 10.0 * largest }
    }

    pub(super) fn of(&self, members: &[usize]) -> Size {
        let counted = match members {
            &[input] => self.draft.estimates[self.graph.region.inputs[input]].rows,
            _ => self.observed(members),
        };
        let rows = counted.or_else(|| (members.len() > 1).then(|| self.joined_rows(members))?);
        let is_known =
            counted.is_some() || rows.is_some() && self.growths(members).all(|growth| growth.is_some());
        let row_bytes =
            members.iter().map(|&input| self.bytes_from(input, members)).sum::<f64>().max(TUPLE_OVERHEAD);
        Size { rows: rows.unwrap_or(self.assumed_rows).clamp(1.0, i64::MAX as f64), row_bytes, is_known }
    }

    fn observed(&self, members: &[usize]) -> Option<f64> {
        let inputs = self
            .draft
            .estimates
            .has_custom()
            .then(|| members.iter().map(|&input| self.graph.region.inputs[input]))?;
        let node =
            Node::new(Operator::Join(Join::new(JoinKind::Inner, Vec::new())), inputs.collect::<Vec<_>>());
        self.draft.estimates.observed(&self.draft.plan, &node)
    }

    fn joined_rows(&self, members: &[usize]) -> Option<f64> {
        let Some(growth) = self.growths(members).map(|growth| growth.unwrap_or(1.0)).reduce(|a, b| a * b)
        else {
            return self.inner_joins.rows(members);
        };
        let inner: Vec<usize> = members.iter().copied().filter(|&input| self.graph.is_inner(input)).collect();
        Some(self.inner_joins.rows(&inner)? * growth.min(f64::MAX))
    }

    /// How each far side among the members multiplies the rows, if that is known.
    fn growths(&self, members: &[usize]) -> impl Iterator<Item = Option<f64>> {
        members.iter().filter_map(|&input| Some(self.graph.far_sides[input].as_ref()?.growth))
    }

    /// The bytes that one input adds to a row of a set.
    fn bytes_from(&self, input: usize, members: &[usize]) -> f64 {
        let is_dropped =
            self.graph.far_sides[input].as_ref().is_some_and(|far| !far.join.kind.outputs_right());
        let estimate = &self.draft.estimates[self.graph.region.inputs[input]];
        match &self.graph.columns {
            _ if is_dropped && members.len() > 1 => 0.0,
            None => estimate.row_size + TUPLE_OVERHEAD * f64::from(estimate.tuples),
            Some(columns) => {
                let is_pending =
                    |inputs: &Vec<usize>| inputs.iter().any(|input| members.binary_search(input).is_err());
                columns[input]
                    .iter()
                    .filter(|column| column.needed_until.as_ref().is_none_or(is_pending))
                    .map(|c| c.bytes)
                    .sum()
            }
        }
    }
}
