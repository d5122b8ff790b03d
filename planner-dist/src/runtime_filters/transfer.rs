//! The columns below a join that may be filtered in place of one of its probe keys.
//!
//! A filter on `a.x` drops only rows that the join would drop. It may move to another column if the rows that it drops
//! there can affect no other rows than those:
//!
//! ```sql
//! a JOIN b ON a.x = b.x               -- to b.x, and back
//! a LEFT JOIN b ON a.x = b.x          -- to b.x, but not back: the rows of `a` without a match stay
//! a WHERE x NOT IN (SELECT x FROM b)  -- not to b.x, whose NULLs decide about every row
//! (SELECT x FROM a ORDER BY y LIMIT 9)  -- not to a.x: other rows would take the places of those that are dropped
//! ```

use planner_core::engine::Crossing;
use planner_core::expr::Expr;
use planner_core::plan::{JoinKind, Node, NodeId, Operator, Plan};
use planner_core::{Column, DataType, Origin};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;

use super::Context;

/// A filter is followed to so many columns, which keeps thousands of joins on one key from taking quadratic time.
const MAX_REACHED: usize = 256;

/// The value-transfer graph of a finished plan.
pub(super) struct Transfer<'a> {
    context: &'a Context<'a>,
    /// For each column, those that a filter on it may move to, each with the node that relates the two.
    edges: FxHashMap<Column, Vec<(Column, NodeId)>>,
    /// The barriers, each with the position of the one above it. The first stands for the top of the plan.
    barriers: Vec<(Barrier, usize)>,
    surroundings: SecondaryMap<NodeId, Surroundings>,
}

/// A place in a plan that not every filter crosses.
#[derive(Clone, Copy)]
enum Barrier {
    Closed,
    /// A limit without an order.
    Limit,
    /// An analytic node.
    Window(NodeId),
    /// The sort below an analytic node.
    WindowSort {
        drops_partitions: bool,
    },
}

/// What lies above a node's operator.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// The position of the nearest barrier.
    barrier: usize,
    /// The outer joins that pad it with NULLs.
    paddings: u32,
}

impl<'a> Transfer<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        let (barriers, surroundings) = (vec![(Barrier::Closed, 0)], SecondaryMap::new());
        let mut transfer = Self { context, edges: FxHashMap::default(), barriers, surroundings };
        for &id in context.tree.post_order.iter().rev() {
            transfer.add_barriers(id);
            transfer.add_edges(id);
        }
        transfer
    }

    fn plan(&self) -> &'a Plan {
        &self.context.planned.plan
    }

    fn crosses(&self, crossing: Crossing) -> bool {
        self.context.rules.crosses.contains(&crossing)
    }

    fn add_barriers(&mut self, id: NodeId) {
        let (plan, tree) = (self.plan(), &self.context.tree);
        let (mut surroundings, mut of_parent) = (Surroundings::default(), None);
        if let Some(parent) = tree.parent(id) {
            (surroundings, of_parent) = (self.surroundings[parent], self.barrier_below(parent));
            let pads = |kind: JoinKind| {
                if plan[parent].inputs[0] == id { kind.pads_left() } else { kind.pads_right() }
            };
            surroundings.paddings += u32::from(plan[parent].op.as_join().is_some_and(|join| pads(join.kind)));
        }
        let shared = tree.is_shared(id).then_some(Barrier::Closed);
        let limit = (plan[id].limit.is_some() || plan[id].offset > 0).then_some(Barrier::Limit);
        for barrier in of_parent.into_iter().chain(shared).chain(limit) {
            self.barriers.push((barrier, surroundings.barrier));
            surroundings.barrier = self.barriers.len() - 1;
        }
        self.surroundings.insert(id, surroundings);
    }

    /// The barrier between a node and its inputs.
    fn barrier_below(&self, id: NodeId) -> Option<Barrier> {
        let crossing = match &self.plan()[id].op {
            Operator::Filter => return None,
            Operator::Join(join) if join.kind.needs_match() => return None,
            Operator::Join(_) => Crossing::OuterJoin,
            Operator::Exchange(_) => Crossing::Exchange,
            Operator::Aggregate(_) => Crossing::Aggregate,
            Operator::Union(_) => Crossing::Union,
            Operator::Analytic(_) => return Some(Barrier::Window(id)),
            Operator::Sort(sort) if sort.partition_keys.is_some() => {
                let drops_partitions = sort.partition_limit.is_some_and(|limit| !limit.per_partition);
                return Some(Barrier::WindowSort { drops_partitions });
            }
            // That includes a cardinality check, which must see a second row even if it has no match.
            _ => return Some(Barrier::Closed),
        };
        (!self.crosses(crossing)).then_some(Barrier::Closed)
    }

    fn add_edges(&mut self, id: NodeId) {
        let plan = self.plan();
        let node = &plan[id];
        let pair = |a: &Expr, b: &Expr| a.as_column().zip(b.as_column());
        let mut add = |(from, to): (Column, Column), back: bool| {
            if compare_alike(from.data_type(), to.data_type()) {
                self.edges.entry(from).or_default().push((to, id));
                back.then(|| self.edges.entry(to).or_default().push((from, id)));
            }
        };
        let follows_equalities = self.context.rules.crosses.contains(&Crossing::Equality);
        let equalities = node.filter.iter().filter_map(|predicate| predicate.expr.as_column_equality());
        equalities.filter(|_| follows_equalities).for_each(|pair| add(pair, true));
        match &node.op {
            Operator::Join(join) if follows_equalities => {
                for (probe, build) in join
                    .keys
                    .iter()
                    .filter(|key| !key.null_safe)
                    .filter_map(|key| pair(&key.probe, &key.build))
                {
                    match join.kind {
                        kind if kind.needs_match() => add((probe, build), true),
                        JoinKind::LeftOuter | JoinKind::LeftAnti => add((probe, build), false),
                        JoinKind::RightOuter | JoinKind::RightAnti => add((build, probe), false),
                        _ => {}
                    }
                }
            }
            Operator::Aggregate(aggregate) if aggregate.is_first() => {
                let is_plain = |column| matches!(plan.columns.origin(column), Origin::Key(_));
                let keys = aggregate.aggregation.keys.iter().filter(|key| is_plain(key.column));
                keys.filter_map(|key| pair(&key.column.into(), &key.value)).for_each(|pair| add(pair, true));
            }
            Operator::Union(union) => {
                for (_, operand) in node
                    .inputs
                    .iter()
                    .zip(&union.operands)
                    .filter(|(input, _)| !ends_in_window(plan, **input))
                {
                    let pairs = union
                        .columns
                        .iter()
                        .zip(operand)
                        .filter_map(|(&column, value)| pair(&column.into(), value));
                    pairs.for_each(|pair| add(pair, false));
                }
            }
            _ => {}
        }
    }

    /// Whether an outer join at or below `join` pads a node with NULLs.
    pub(super) fn is_padded(&self, id: NodeId, join: NodeId) -> bool {
        self.surroundings[id].paddings > self.surroundings[join].paddings
    }

    /// The columns on a join's probe side that may be filtered in place of `key`, itself included, with the nodes that
    /// create them. `None` if the key is a window's result or comes through its sort: Impala relates those to nothing.
    pub(super) fn reached(&self, join: NodeId, key: Column) -> Option<Vec<(Column, NodeId)>> {
        let (tree, probe) = (&self.context.tree, self.context.probe_of(join));
        let mut barrier = self.surroundings[join].barrier;
        // A join filters its own probe side, whatever may cross it from above.
        if self.barrier_below(join).is_some() {
            let above_probe = std::iter::successors(Some(self.surroundings[probe].barrier), |&at| {
                Some(self.barriers[at].1)
            });
            barrier = above_probe.take_while(|&at| at != barrier).last()?;
        }
        if self.is_from_window(key, barrier) {
            return None;
        }
        let (mut found, mut pending) = (Vec::new(), vec![(key, barrier, true)]);
        let mut seen = FxHashSet::from_iter([(key, barrier)]);
        while let Some((column, barrier, is_key)) = pending.pop() {
            let Some(creator) = tree.creator(column) else { continue };
            match self.barriers_between(creator, barrier).last() {
                None => found.push((column, creator)),
                Some(next) if self.opens(next, column, is_key) && seen.insert((column, next)) => {
                    pending.push((column, next, is_key));
                }
                Some(_) => {}
            }
            for &(to, at) in self.edges.get(&column).into_iter().flatten() {
                if seen.len() >= MAX_REACHED {
                    break;
                }
                if self.surroundings[at].barrier == barrier
                    && tree.contains(probe, at)
                    && seen.insert((to, barrier))
                {
                    pending.push((to, barrier, false));
                }
            }
        }
        Some(found)
    }

    /// The barriers above a node and below the barrier at `top`, from the bottom up.
    fn barriers_between(&self, id: NodeId, top: usize) -> impl Iterator<Item = usize> {
        let above = std::iter::successors(Some(self.surroundings[id].barrier), |&at| {
            (at > 0).then(|| self.barriers[at].1)
        });
        above.take_while(move |&at| at != top)
    }

    fn is_from_window(&self, column: Column, top: usize) -> bool {
        let Some(creator) = self.context.tree.creator(column) else { return false };
        let barriers = self.barriers_between(creator, top).map(|at| self.barriers[at].0);
        match barriers
            .filter(|barrier| matches!(barrier, Barrier::Closed | Barrier::WindowSort { .. }))
            .last()
        {
            Some(highest_sort) => matches!(highest_sort, Barrier::WindowSort { .. }),
            None => matches!(self.plan().columns.origin(column), Origin::Window(_)),
        }
    }

    /// Impala expands a view's columns in the key, which takes that column past a limit but not past a sort. Any other
    /// column moves as a predicate would.
    fn opens(&self, barrier: usize, column: Column, is_key: bool) -> bool {
        match self.barriers[barrier].0 {
            Barrier::Closed => false,
            Barrier::Limit => is_key && self.crosses(Crossing::Limit),
            Barrier::WindowSort { drops_partitions } => !drops_partitions,
            Barrier::Window(id) => {
                let Operator::Analytic(calls) = &self.plan()[id].op else { return false };
                self.crosses(Crossing::Window)
                    && calls.iter().all(|call| call.value.partition_by.contains(&column.into()))
            }
        }
    }

    /// Whether any path leads from a column to a table's, anywhere in the plan.
    pub(super) fn reaches_any_table(&self, column: Column) -> bool {
        let (mut pending, mut seen) = (vec![column], FxHashSet::default());
        while let Some(column) = pending.pop() {
            if self.plan().columns.stored(column).is_some() {
                return true;
            }
            pending.extend(
                self.edges
                    .get(&column)
                    .into_iter()
                    .flatten()
                    .map(|edge| edge.0)
                    .filter(|&to| seen.insert(to)),
            );
        }
        false
    }
}

/// Whether equality between the two types is transitive.
fn compare_alike(a: DataType, b: DataType) -> bool {
    a == b || a.is_numeric() && b.is_numeric() || a.is_variable_length() && b.is_variable_length()
}

fn ends_in_window(plan: &Plan, id: NodeId) -> bool {
    let passes_rows = |node: &Node| matches!(node.op, Operator::Filter | Operator::Exchange(_));
    let mut nodes =
        std::iter::successors(Some(&plan[id]), |node| passes_rows(node).then(|| &plan[node.inputs[0]]));
    nodes.any(|node| matches!(node.op, Operator::Analytic(_)))
}
