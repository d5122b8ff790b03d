//! Arranges window functions so that as many as possible share a node, a sort and an exchange.

use itertools::Itertools;
use planner_core::expr::{Expr, Frame, FrameBound, FrameUnits, SortKey, WindowCall};
use planner_core::internal::logical::RelId;
use planner_core::internal::tuples::tuples_of;
use planner_core::plan::{Node, NodeId, Operator, Sort};
use planner_core::{Named, Origin};

use super::Lowering;

/// Functions with one partitioning, order and frame: one analytic node.
type WindowGroup = Vec<Named<WindowCall>>;

/// Nodes whose orders are prefixes of one sort's.
struct SortGroup {
    partition_by: Vec<Expr>,
    order_by: Vec<SortKey>,
    windows: Vec<WindowGroup>,
}

/// Sorts that one exchange serves.
struct PartitionGroup {
    keys: Vec<Expr>,
    sorts: Vec<SortGroup>,
}

impl Lowering<'_, '_> {
    pub(super) fn window(&mut self, input: RelId, calls: &[Named<WindowCall>]) -> NodeId {
        let mut top = self.lower(input);
        let mut calls = calls.to_vec();
        calls
            .iter_mut()
            .flat_map(|call| call.value.exprs_mut())
            .for_each(|expr| *expr = self.regions.expr(expr));
        let instances = f64::from(self.sized.parallelism[top].instances);
        let mut groups = self.partition_groups(sort_groups(window_groups(calls)), instances);
        self.share_with_aggregate(top, &mut groups, instances);
        for group in groups {
            let mut exchange_keys = Some(group.keys).filter(|keys| !keys.is_empty());
            for sorted in group.sorts {
                if let Some(sort) = self.analytic_sort(top, &sorted) {
                    top = self.sized.add(Node::new(Operator::Sort(sort), [top]));
                    if let Some(keys) = exchange_keys.take() {
                        self.sized.partition_by.insert(top, keys);
                    }
                }
                for window in sorted.windows {
                    top = self.sized.add(Node::new(Operator::Analytic(window), [top]));
                }
            }
        }
        top
    }

    /// The distinct values of a list of keys; an empty list spreads nothing.
    fn spread_of(&self, keys: &[Expr]) -> f64 {
        self.sized.estimates.stats().combined_ndv(keys).filter(|_| !keys.is_empty()).unwrap_or(0.0)
    }

    fn partition_groups(&self, sorts: Vec<SortGroup>, instances: f64) -> Vec<PartitionGroup> {
        let mut groups: Vec<PartitionGroup> = Vec::new();
        for sort in sorts {
            match groups.iter_mut().find(|group| is_same_set(&group.keys, &sort.partition_by)) {
                Some(group) => group.sorts.push(sort),
                None => groups.push(PartitionGroup { keys: sort.partition_by.clone(), sorts: vec![sort] }),
            }
        }
        // Two groups merge if their common keys still give every instance some work.
        while let Some((first, second, keys)) = (0..groups.len()).tuple_combinations().find_map(|(a, b)| {
            let keys: Vec<Expr> =
                groups[a].keys.iter().filter(|key| groups[b].keys.contains(key)).cloned().collect();
            (self.spread_of(&keys) >= instances).then_some((a, b, keys))
        }) {
            let absorbed = groups.remove(second);
            groups[first].keys = keys;
            groups[first].sorts.extend(absorbed.sorts);
        }
        // Each node widens the rows that later sorts hold, so the narrow ones go first.
        let sort_size = |sort: &SortGroup| sort.windows.iter().map(tuple_size).sum::<usize>();
        for group in &mut groups {
            group.sorts.iter_mut().for_each(|sort| sort.windows.sort_by_key(tuple_size));
            group.sorts.sort_by_key(sort_size);
        }
        groups.sort_by_key(|group| (group.keys.is_empty(), group.sorts.iter().map(sort_size).sum::<usize>()));
        groups
    }

    /// Lets the aggregate below partition by a part of its keys, so that one exchange serves an analytic too.
    fn share_with_aggregate(&mut self, input: NodeId, groups: &mut [PartitionGroup], instances: f64) {
        let Operator::Aggregate(aggregate) = &self.sized.plan[input].op else { return };
        let is_plain_key = |key: &&Expr| {
            let own = aggregate.aggregation.keys.iter().find(|own| key.as_column() == Some(own.column));
            own.is_some_and(|own| {
                matches!(self.query.columns.origin(own.column), Origin::Key(Expr::Column(_)))
            })
        };
        let mut best: Option<(usize, f64)> = None;
        for (position, group) in groups.iter_mut().enumerate() {
            let keys: Vec<Expr> = group.keys.iter().filter(is_plain_key).cloned().collect();
            let spread = self.spread_of(&keys);
            if spread >= best.map_or(instances, |(_, widest)| widest) {
                (group.keys, best) = (keys, Some((position, spread)));
            }
        }
        if let Some((position, _)) = best.filter(|&(_, spread)| spread > instances) {
            groups[..=position].rotate_right(1);
            if aggregate.is_first() {
                self.sized.partition_by.insert(input, groups[0].keys.clone());
            }
        }
    }

    /// The sort below an analytic holds its expensive keys and everything in its input's rows.
    fn analytic_sort(&self, input: NodeId, group: &SortGroup) -> Option<Sort> {
        let partition_by = group.partition_by.iter().cloned().map(SortKey::ascending);
        let mut sort = Sort::new(
            partition_by
                .chain(group.order_by.iter().filter(|key| !key.expr.is_constant()).cloned())
                .collect(),
        );
        sort.partition_keys = Some(group.partition_by.len());
        let carried: Vec<Expr> = tuples_of(&self.sized.plan, input).into_iter().flatten().collect();
        let definition = |key: &Expr| {
            key.replace_columns(|column| match self.query.columns.origin(column) {
                Origin::View(definition) if !carried.contains(&column.into()) => Some(definition.clone()),
                _ => None,
            })
        };
        let is_stored = |key: &&Expr| {
            !carried.contains(key) && self.sized.estimates.stats().is_stored_key(&definition(key))
        };
        sort.slots = sort
            .keys
            .iter()
            .map(|key| &key.expr)
            .filter(is_stored)
            .unique()
            .chain(&carried)
            .cloned()
            .collect();
        (!sort.keys.is_empty()).then_some(sort)
    }
}

fn window_groups(calls: Vec<Named<WindowCall>>) -> Vec<WindowGroup> {
    let mut groups: Vec<WindowGroup> = Vec::new();
    for call in calls {
        let fits = |own: &WindowCall| {
            is_same_set(&own.partition_by, &call.value.partition_by)
                && own.order_by == call.value.order_by
                && evaluated_frame(own) == evaluated_frame(&call.value)
        };
        match groups.iter_mut().find(|group| fits(&group[0].value)) {
            Some(group) => group.push(call),
            None => groups.push(vec![call]),
        }
    }
    groups
}

fn sort_groups(windows: Vec<WindowGroup>) -> Vec<SortGroup> {
    let mut groups: Vec<SortGroup> = Vec::new();
    for window in windows {
        let order_by = window[0].value.order_by.clone();
        let partition_by: Vec<Expr> =
            window[0].value.partition_by.iter().filter(|key| !key.is_constant()).unique().cloned().collect();
        let fits = |group: &&mut SortGroup| {
            is_same_set(&group.partition_by, &partition_by)
                && group.order_by.iter().zip(&order_by).all(|(a, b)| a == b)
        };
        match groups.iter_mut().find(fits) {
            Some(group) => {
                group.order_by.extend(order_by.into_iter().skip(group.order_by.len()));
                group.windows.push(window);
            }
            None => groups.push(SortGroup { partition_by, order_by, windows: vec![window] }),
        }
    }
    groups
}

/// The rows that a function really reads, with the defaults filled in; `None` is the whole partition.
fn evaluated_frame(window: &WindowCall) -> Option<Frame> {
    let up_to = |units, end| Some(Frame::new(units, FrameBound::Preceding(None), end));
    let distance = || Some(window.call.args.get(1).cloned().unwrap_or_else(|| Expr::literal(1)));
    match &*window.call.name {
        "row_number" => up_to(FrameUnits::Rows, FrameBound::CurrentRow),
        "lag" => up_to(FrameUnits::Rows, FrameBound::Preceding(distance())),
        "lead" => up_to(FrameUnits::Rows, FrameBound::Following(distance())),
        "ntile" | "percent_rank" | "cume_dist" => None,
        _ if window.frame.is_some() || window.order_by.is_empty() => window.frame.clone(),
        _ => up_to(FrameUnits::Range, FrameBound::CurrentRow),
    }
}

fn is_same_set(a: &[Expr], b: &[Expr]) -> bool {
    a.iter().all(|key| b.contains(key)) && b.iter().all(|key| a.contains(key))
}

/// Slots and null indicators.
fn tuple_size(window: &WindowGroup) -> usize {
    window.iter().map(|call| call.column.data_type().slot_size() as usize).sum::<usize>()
        + window.len().div_ceil(8)
}
