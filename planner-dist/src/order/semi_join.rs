//! Shrinks the build side of a semi or anti join, which needs each distinct value only once.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::Named;
use planner_core::expr::Expr;
use planner_core::internal::logical::RelId;
use planner_core::plan::{Aggregate, Join, Node, NodeId, Operator, Part, Stage};
use planner_core::query::Aggregation;

use super::Lowering;

/// The build side is made distinct if that leaves at most this share of it.
const WORTHWHILE_SHRINK: f64 = 0.25;

impl Lowering<'_, '_> {
    /// Returns the build input of any join, made distinct if that is allowed and pays.
    pub(super) fn deduplicate(&mut self, join: &mut Join, written: RelId, build: NodeId) -> NodeId {
        if join.kind.outputs_right() || !self.sized.options().enable_distinct_semi_join_optimization {
            return build;
        }
        let computed = &self.sized.plan[build].computed;
        let expand = |expr: &Expr| {
            expr.replace_columns(|column| Some(computed.iter().find(|c| c.column == column)?.value.clone()))
        };
        let mut expanded = join.clone();
        expanded.keys.iter_mut().for_each(|key| key.build = expand(&key.build));
        expanded.residual.iter_mut().for_each(|condition| *condition = expand(condition));
        let conditions = || expanded.keys.iter().map(|key| &key.build).chain(&expanded.residual);
        // Impala lists a column once for each condition that reads it, and so counts its values as often.
        let read = conditions()
            .flat_map(Expr::columns)
            .filter(|&column| self.regions.layout.contains(written, column));
        let keys: Vec<Named<Expr>> = read.map(|column| Named { column, value: column.into() }).collect();
        if !conditions().all(Expr::is_deterministic) {
            return build;
        }
        if keys.is_empty() {
            let node = &mut self.sized.plan[build];
            node.limit = Some(node.limit.map_or(1, |limit| limit.min(1)));
            return build;
        }
        let grouping = |keys| {
            let aggregation = Arc::new(Aggregation::new(keys, Vec::new()));
            Node::new(Operator::Aggregate(Aggregate::new(aggregation, Stage::Group, Part::Whole)), [build])
        };
        let groups = self.sized.estimates.candidate(&self.sized.plan, &grouping(keys.clone())).rows;
        match (self.sized.estimates[build].rows, groups) {
            (Some(rows), Some(groups)) if rows > 1.0 && groups <= WORTHWHILE_SHRINK * rows => {
                *join = expanded;
                self.sized.add(grouping(keys.into_iter().unique_by(|key| key.column).collect()))
            }
            _ => build,
        }
    }
}
