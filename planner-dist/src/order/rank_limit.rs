//! Turns the sort below a ranking function into a top-n, when only the first rows can reach the result.

use planner_core::expr::{Predicate, SortKey};
use planner_core::plan::{NodeId, Operator, PartitionLimit, Sort};
use planner_stats::RankBound;

use super::Lowering;

impl Lowering<'_, '_> {
    /// For `rank() <= k` above the analytic: no partition needs more than its first `k` rows.
    pub(super) fn cut_at_rank(&mut self, analytic: NodeId, filter: &[Predicate]) {
        let threshold = u64::try_from(self.sized.options().analytic_rank_pushdown_threshold).unwrap_or(0);
        let Some((sort_id, sort)) = self.sort_below(analytic) else { return };
        let bounds = filter.iter().filter_map(|predicate| self.rank_bound(analytic, predicate));
        if let Some(bound) =
            bounds.filter(|bound| threshold > 0 && bound.most <= threshold).min_by_key(|bound| bound.most)
        {
            let mut cut = PartitionLimit::new(bound.most.max(1));
            (cut.per_partition, cut.with_ties) = (sort.partition_keys != Some(0), bound.has_ties);
            self.cut(sort_id, cut);
            self.sized.refresh(analytic);
        }
    }

    /// For a `LIMIT` on `top` that takes the rows in the analytic's own order: only the first partitions count.
    pub(super) fn cut_at_limit(&mut self, top: NodeId, limit: u64) {
        let plan = &self.sized.plan;
        let (order, below) = match &plan[top].op {
            Operator::Sort(sort) if plan[plan[top].inputs[0]].limit.is_none() => {
                (&sort.keys[..], plan[top].inputs[0])
            }
            _ => (&[][..], top),
        };
        let is_filtered = matches!(plan[below].op, Operator::Filter);
        let analytic = if is_filtered { plan[below].inputs[0] } else { below };
        let Some((sort_id, sort)) = self.sort_below(analytic).filter(|_| plan[below].offset == 0) else {
            return;
        };
        let Operator::Analytic(calls) = &plan[analytic].op else { return };
        let [call] = &calls[..] else { return };
        let starts_with = |keys: &[SortKey]| {
            let sorts_alike = |(a, b): (&SortKey, &SortKey)| {
                a.expr == b.expr
                    && a.descending == b.descending
                    && a.puts_nulls_first() == b.puts_nulls_first()
            };
            order.is_empty() || order.len() >= keys.len() && order.iter().zip(keys).all(sorts_alike)
        };
        let partition_keys = &sort.keys[..sort.partition_keys.unwrap_or(0)];
        let cut = match &plan[below].filter[..] {
            [] if matches!(&*call.value.call.name, "rank" | "dense_rank" | "row_number")
                && starts_with(&sort.keys) =>
            {
                Some((limit, order.len() > sort.keys.len()))
            }
            // The last partition that counts may start as late as row `limit`, and needs its first `most` rows.
            [predicate] if starts_with(partition_keys) && !partition_keys.is_empty() => self
                .rank_bound(analytic, predicate)
                .filter(|bound| bound.most >= limit && (!bound.is_equality || bound.most == 1))
                .map(|bound| (limit.saturating_add(bound.most), bound.has_ties)),
            _ => None,
        };
        if let Some((rows, with_ties)) = cut {
            let mut cut = PartitionLimit::new(rows);
            cut.with_ties = with_ties;
            self.cut(sort_id, cut);
            self.sized.refresh(analytic);
            self.sized.refresh(below);
        }
    }

    /// The sort that feeds this analytic node and no other.
    fn sort_below(&self, analytic: NodeId) -> Option<(NodeId, &Sort)> {
        let node = &self.sized.plan[analytic];
        let input =
            *node.inputs.first().filter(|_| matches!(node.op, Operator::Analytic(_)) && node.offset == 0)?;
        match &self.sized.plan[input].op {
            Operator::Sort(sort) if sort.partition_keys.is_some() => Some((input, sort)),
            _ => None,
        }
    }

    fn rank_bound(&self, analytic: NodeId, predicate: &Predicate) -> Option<RankBound> {
        let node = &self.sized.plan[analytic];
        let Operator::Analytic(calls) = &node.op else { return None };
        let bound = RankBound::of(&predicate.expr, &self.query.columns).filter(|_| node.limit.is_none())?;
        calls.iter().any(|call| call.column == bound.column).then_some(bound)
    }

    fn cut(&mut self, id: NodeId, limit: PartitionLimit) {
        let node = &mut self.sized.plan[id];
        let Operator::Sort(sort) = &mut node.op else { return };
        sort.is_top_n = true;
        if sort.partition_keys == Some(0) && !limit.with_ties {
            node.limit = Some(limit.rows);
        } else {
            sort.partition_limit = Some(limit);
        }
        self.sized.refresh(id);
    }
}
