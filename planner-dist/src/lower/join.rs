//! Outer, semi and anti joins, whose two inputs the query fixes.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::Named;
use planner_core::expr::{Comparison, Expr};
use planner_core::internal::logical::{self, RelId};
use planner_core::plan::{Aggregate, Join, JoinKey, JoinKind, Node, NodeId, Operator, Part, Stage};
use planner_core::query::Aggregation;

use super::Lowering;
use crate::draft::Draft;

/// The build side of a semi or anti join is made distinct if that leaves at most this share of it.
const WORTHWHILE_SHRINK: f64 = 0.25;

impl Lowering<'_> {
    pub(super) fn join(&mut self, written: &logical::Join, inputs: &[RelId]) -> NodeId {
        let (probe, build) = (self.lower(inputs[0]), self.lower(inputs[1]));
        let (join, build) = self.fixed_join(written, inputs, build);
        add_join(&mut self.draft, join, probe, build)
    }

    /// The join and its build input, which may have been made distinct.
    pub(super) fn fixed_join(
        &mut self,
        written: &logical::Join,
        inputs: &[RelId],
        build: NodeId,
    ) -> (Join, NodeId) {
        let mut join = Join::new(written.kind, Vec::new());
        (join.hint, join.straight) = (written.hint, written.straight || self.draft.options().straight_join);
        for condition in &written.on {
            let may_hash = written.kind != JoinKind::NullAwareLeftAnti || join.keys.is_empty();
            match self.key(condition, inputs).filter(|_| may_hash) {
                Some(key) => join.keys.push(key),
                None => join.residual.push(self.expr(condition)),
            }
        }
        let only_matches =
            !join.kind.outputs_right() && self.draft.options().enable_distinct_semi_join_optimization;
        let build = if only_matches { self.deduplicate(&mut join, inputs[1], build) } else { build };
        (join, build)
    }

    fn key(&self, condition: &Expr, inputs: &[RelId]) -> Option<JoinKey> {
        let (a, b, null_safe) = as_equality(condition)?;
        let mut key = match (self.layout.sole_input(inputs, a)?, self.layout.sole_input(inputs, b)?) {
            (0, 1) => JoinKey::new(self.expr(a), self.expr(b)),
            (1, 0) => JoinKey::new(self.expr(b), self.expr(a)),
            _ => return None,
        };
        key.null_safe = null_safe;
        Some(key)
    }

    /// A semi or anti join needs each distinct value of its build side once.
    fn deduplicate(&mut self, join: &mut Join, written: RelId, build: NodeId) -> NodeId {
        let computed = &self.draft.plan[build].computed;
        let expand = |expr: &Expr| {
            expr.replace_columns(|column| Some(computed.iter().find(|c| c.column == column)?.value.clone()))
        };
        let mut expanded = join.clone();
        expanded.keys.iter_mut().for_each(|key| key.build = expand(&key.build));
        expanded.residual.iter_mut().for_each(|condition| *condition = expand(condition));
        let conditions = || expanded.keys.iter().map(|key| &key.build).chain(&expanded.residual);
        // Impala lists a column once for each condition that reads it, and so counts its values as often.
        let read =
            conditions().flat_map(Expr::columns).filter(|&column| self.layout.contains(written, column));
        let keys: Vec<Named<Expr>> = read.map(|column| Named { column, value: column.into() }).collect();
        if !conditions().all(Expr::is_deterministic) {
            return build;
        }
        if keys.is_empty() {
            let node = &mut self.draft.plan[build];
            node.limit = Some(node.limit.map_or(1, |limit| limit.min(1)));
            return build;
        }
        let grouping = |keys| {
            let aggregation = Arc::new(Aggregation::new(keys, Vec::new()));
            Node::new(Operator::Aggregate(Aggregate::new(aggregation, Stage::Group, Part::Whole)), [build])
        };
        let groups = self.draft.estimates.candidate(&self.draft.plan, &grouping(keys.clone())).rows;
        match (self.draft.estimates[build].rows, groups) {
            (Some(rows), Some(groups)) if rows > 1.0 && groups <= WORTHWHILE_SHRINK * rows => {
                *join = expanded;
                self.draft.add(grouping(keys.into_iter().unique_by(|key| key.column).collect()))
            }
            _ => build,
        }
    }
}

/// The operands of a condition that a hash join can look up, and whether NULL matches NULL.
pub(super) fn as_equality(condition: &Expr) -> Option<(&Expr, &Expr, bool)> {
    let (a, op, b) = condition.as_comparison().filter(|_| condition.is_deterministic())?;
    matches!(op, Comparison::Eq | Comparison::NotDistinct).then_some((a, b, op == Comparison::NotDistinct))
}

/// Adds a join, with its conditions in Impala's order.
pub(crate) fn add_join(draft: &mut Draft<'_>, mut join: Join, probe: NodeId, build: NodeId) -> NodeId {
    draft.estimates.stats().order_by_cost(&mut join.keys, JoinKey::condition);
    draft.estimates.stats().order_by_cost(&mut join.residual, Expr::clone);
    draft.add(Node::new(Operator::Join(join), [probe, build]))
}
