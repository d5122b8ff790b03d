//! Checks sorts, limits and window functions.

use itertools::Itertools;

use super::stream::{Placement, Stream};
use super::values::ValueId;
use super::{Rule, Verifier};
use crate::columns::Named;
use crate::expr::{Expr, SortKey, WindowCall};
use crate::plan::{Exchange, Node, NodeId, Operator, Part, Sort};

impl<'a> Verifier<'a> {
    pub(super) fn sort(&mut self, sort: &'a Sort, input: Stream<'a>) -> Stream<'a> {
        sort.keys.iter().for_each(|key| self.needs_columns(&input, &key.expr));
        Stream { order: &sort.keys, ..input }
    }

    pub(super) fn analytic(&mut self, calls: &[Named<WindowCall>], mut input: Stream<'a>) -> Stream<'a> {
        let windows = calls.iter().map(|call| (&call.value.partition_by, &call.value.order_by));
        for (partition_by, order_by) in windows.dedup() {
            self.needs_groups_of(&mut input, partition_by);
            self.needs_order(&mut input, partition_by, order_by);
        }
        for argument in calls.iter().flat_map(|call| &call.value.call.args) {
            self.needs_columns(&input, argument);
        }
        self.add_columns(&mut input, calls.iter().map(|call| call.column));
        input
    }

    /// Each instance's rows must be sorted by `partition_by`, in any sequence and direction, and then by `order_by`.
    pub(super) fn needs_order(
        &mut self,
        input: &mut Stream<'a>,
        partition_by: &[Expr],
        order_by: &[SortKey],
    ) {
        if partition_by.is_empty() && input.order.starts_with(order_by) {
            return;
        }
        let varying = partition_by.iter().filter(|expr| !expr.is_constant());
        let partition = varying.map(|expr| self.read(input, expr)).collect_vec();
        let needed = self.deciding_keys(input, order_by, partition.clone());
        let delivered = self.deciding_keys(input, input.order, Vec::new());
        let leading = delivered.iter().take_while(|&&(key, _)| self.is_among(key, &partition));
        let leading = leading.map(|&(key, _)| key).collect_vec();
        let rest = self.deciding_keys(input, input.order, leading.clone());
        let is_sorted = partition.iter().all(|&key| self.is_among(key, &leading))
            && needed.len() <= rest.len()
            && needed.iter().zip(&rest).all(|(a, b)| a.1 == b.1 && self.values.same(a.0, b.0));
        if !is_sorted {
            let show = |keys: &[SortKey]| {
                keys.iter().map(|key| self.plan.columns.show_key(key).to_string()).collect_vec()
            };
            let needed = partition_by.iter().map(|expr| self.show([expr])).chain(show(order_by)).join(", ");
            let delivered = match input.order {
                [] => "rows in any order".to_owned(),
                order => format!("rows sorted by ({})", show(order).join(", ")),
            };
            self.object(Rule::Order, format!("rows sorted by ({needed})"), delivered);
        }
    }

    /// The keys that can still break a tie among rows that agree in `settled`, each with its direction.
    fn deciding_keys(
        &mut self,
        input: &mut Stream<'a>,
        keys: &[SortKey],
        mut settled: Vec<ValueId>,
    ) -> Vec<(ValueId, (bool, bool))> {
        let mut deciding = Vec::new();
        for key in keys.iter().filter(|key| !key.expr.is_constant()) {
            let value = self.read(input, &key.expr);
            if !self.is_among(value, &settled) {
                settled.push(value);
                deciding.push((value, (key.descending, key.puts_nulls_first())));
            }
        }
        deciding
    }

    fn is_among(&mut self, value: ValueId, others: &[ValueId]) -> bool {
        others.iter().any(|&other| self.values.same(value, other))
    }

    /// An `ORDER BY` or a limit on several instances does only a part of the work, which one instance must finish.
    pub(super) fn sort_and_limit_are_finished(&mut self, stream: &Stream<'a>) {
        let node = &self.plan[self.node];
        let is_cut = node.limit.is_some() || node.offset > 0;
        if is_cut && self.is_limited_distinct() {
            return;
        }
        if is_cut && stream.unfinished.is_some() {
            self.object(
                Rule::Aggregation,
                "its limit on the last step of the aggregation",
                "a limit on states",
            );
        }
        let order = match &node.op {
            Operator::Sort(sort) if sort.partition_keys.is_none() || is_cut => &sort.keys[..],
            _ => &[],
        };
        if stream.is_single() || !is_cut && order.is_empty() {
            return;
        }
        let delivered = match self.finisher(order) {
            _ if matches!(stream.placement, Placement::Replicated) && !is_cut => return,
            _ if node.offset > 0 => "an offset on every instance",
            None if order.is_empty() => "no gather above it",
            None => "no merge of the sorted rows above it",
            Some(finisher) if node.limit.is_some_and(|limit| !fits(finisher, limit)) => {
                "a gather that filters first, or wants more rows than each instance keeps"
            }
            Some(_) => return,
        };
        self.object(Rule::Gathering, "to be finished on one instance", delivered);
    }

    /// Whether this is the pre-aggregation of a `SELECT DISTINCT`, and keeps as many groups as its merge wants.
    fn is_limited_distinct(&self) -> bool {
        let (node, reader) =
            (&self.plan[self.node], |&id: &NodeId| self.readers[id].iter().exactly_one().ok().copied());
        let above = std::iter::successors(reader(&self.node), reader).map(|id| &self.plan[id]);
        let (Operator::Aggregate(own), Some((exchange, merge))) = (&node.op, above.take(2).collect_tuple())
        else {
            return false;
        };
        own.part == Part::Partial
            && own.aggregation.calls.is_empty()
            && node.offset == 0
            && matches!(exchange.op, Operator::Exchange(_))
            && exchange.filter.is_empty()
            && matches!(&merge.op, Operator::Aggregate(step) if step.is_last())
            && node.limit.is_some_and(|limit| fits(merge, limit))
    }

    /// The node that sees all of this one's rows in `order`: a gather that merges, or a second sort above a gather.
    fn finisher(&self, order: &[SortKey]) -> Option<&'a Node> {
        // With several readers, nothing is sure to be finished.
        let parent = |id: NodeId| match self.readers[id][..] {
            [parent] => Some((parent, &self.plan[parent])),
            _ => None,
        };
        let (gather_id, gather) = parent(self.node)?;
        let Operator::Exchange(Exchange::Gather(merged)) = &gather.op else { return None };
        if merged.starts_with(order) {
            return Some(gather);
        }
        let (_, above) = parent(gather_id)?;
        let passes_all = gather.filter.is_empty() && gather.limit.is_none() && gather.offset == 0;
        (passes_all && matches!(&above.op, Operator::Sort(sort) if sort.keys == order)).then_some(above)
    }
}

/// Whether a node looks at no more than the first `rows` of its input.
fn fits(node: &Node, rows: u64) -> bool {
    node.filter.is_empty() && node.limit.is_some_and(|limit| limit.saturating_add(node.offset) <= rows)
}
