//! An `ORDER BY` is merged on one instance, and the sort below an analytic needs each window's rows together.

use planner_core::distribution::Guarantee;
use planner_core::expr::Expr;
use planner_core::internal::tuples::inputs_in_row;
use planner_core::plan::{Exchange, NodeId, Plan, Sort};

use super::{Placements, Route, Routed, around, gather, hash, through};
use crate::sized::SizedPlan;

impl Placements {
    pub(super) fn route_sort(&self, sized: &SizedPlan<'_>, id: NodeId, sort: &Sort) -> Routed {
        let node = &sized.plan[id];
        let (input, is_cut) = (node.inputs[0], sort.partition_limit.is_some());
        let has_partitions = sort.partition_keys.is_some_and(|keys| keys > 0);
        let (route, distribution) = match sized.partition_by.get(id) {
            _ if self[input].is_single() && !has_partitions => self.stay(node),
            Some(keys) if self.serves_analytic(sized, input, keys) => self.stay(node),
            Some(keys) if is_cut => around(hash(keys.iter().cloned()), Route::CutTwice),
            Some(keys) => through(hash(keys.iter().cloned())),
            None if has_partitions => self.stay(node),
            None if is_cut => around(gather(), Route::CutTwice),
            None => around(Exchange::Gather(sort.keys.clone()), Route::Merge),
        };
        // Impala loses track of a partitioning when an analytic's sort copies its columns.
        let is_kept = sized.engine().abilities.keeps_partitioning_through_sorts;
        (route, if is_kept { distribution } else { distribution.with_guarantee(Guarantee::Lost) })
    }

    fn serves_analytic(&self, sized: &SizedPlan<'_>, input: NodeId, keys: &[Expr]) -> bool {
        let or_fewer = sized.engine().abilities.groups_on_partial_keys;
        // Above an outer join, Impala wants the very same list.
        let is_same_list = || self[input].as_hash().is_some_and(|hashing| hashing.keys() == keys);
        self[input].groups(keys, &self.equalities, or_fewer)
            && (or_fewer || is_same_list() || !has_padded_tuple(&sized.plan, input))
    }
}

fn has_padded_tuple(plan: &Plan, root: NodeId) -> bool {
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if plan[id].op.as_join().is_some_and(|join| join.kind.pads_left() || join.kind.pads_right()) {
            return true;
        }
        pending.extend(inputs_in_row(&plan[id]));
    }
    false
}
