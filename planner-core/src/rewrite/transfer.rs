//! The value-transfer graph: an edge `a -> b` means that a predicate on `a` may also be applied to `b`.
//!
//! ```sql
//! a JOIN b ON a.x = b.x       -- both ways
//! a LEFT JOIN b ON a.x = b.x  -- only a.x -> b.x: filtering `a` by `b`'s predicate would lose padded rows
//! (SELECT x … LIMIT 9) v      -- only x -> v.x: filtering first would change which rows the limit keeps
//! ```

use std::collections::BTreeMap;

use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use super::types::EngineTypes;
use crate::columns::{Column, Named, Origin};
use crate::expr::{Effect, Expr, Function, WindowCall};
use crate::logical::{Layout, Logical, QueryTree, RelId};
use crate::plan::JoinKind;
use crate::types::DataType;

/// What may cross the operators between a column's creation and a use of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Passage {
    Closed,
    Upward,
    Open,
}

/// What lies above an operator.
#[derive(Clone, Copy, Default)]
struct Ancestry {
    /// The nearest operator that predicates cannot freely cross.
    barrier: Option<RelId>,
    /// The outer joins that pad it with NULLs.
    paddings: u32,
    /// Whether one of those is in its own block.
    is_outer_joined: bool,
}

pub(super) struct Transfer<'a> {
    layout: &'a Layout,
    types: &'a EngineTypes,
    graph: DiGraph<Column, ()>,
    classes: UnionFind<usize>,
    ancestry: SecondaryMap<RelId, Ancestry>,
    /// Whether to refuse the copies near outer joins that Impala has refused since 4.1.
    is_cautious: bool,
    /// The padded operands of the equalities of left and right outer joins.
    padded_keys: FxHashSet<Column>,
}

impl<'a> Transfer<'a> {
    pub(super) fn new(
        query: &QueryTree,
        layout: &'a Layout,
        types: &'a EngineTypes,
        is_cautious: bool,
    ) -> Self {
        let mut graph = DiGraph::with_capacity(query.columns.len(), 64);
        query.columns.iter().for_each(|column| _ = graph.add_node(column));
        let classes = UnionFind::new(query.columns.len());
        let order = query.post_order();
        let (ancestry, padded_keys) = (ancestry(query, &order), FxHashSet::default());
        let mut transfer = Self { layout, types, graph, classes, ancestry, is_cautious, padded_keys };
        for id in order {
            transfer.add_edges(query, id);
        }
        transfer
    }

    fn add_edges(&mut self, query: &QueryTree, id: RelId) {
        let types = self.types;
        let equalities = |on: &mut dyn Iterator<Item = &Expr>| -> Vec<(Column, Column)> {
            let pairs = on.flat_map(Expr::conjuncts).filter_map(|conjunct| conjunct.as_column_equality());
            pairs.filter(|&(a, b)| compares_alike(a, b, types)).collect()
        };
        let renames = |items: &[Named<Expr>]| {
            items.iter().filter_map(|i| Some((i.value.as_column()?, i.column))).collect()
        };
        let both_ways = match &query[id].op {
            Logical::Filter(predicates) => {
                equalities(&mut predicates.iter().map(|predicate| &predicate.expr))
            }
            Logical::InnerJoin(run) => equalities(&mut run.on.iter()),
            Logical::Join(join) if join.kind.needs_match() => equalities(&mut join.on.iter()),
            // NOT IN must see the NULLs that a copied predicate would remove.
            Logical::Join(join)
                if !matches!(join.kind, JoinKind::FullOuter | JoinKind::NullAwareLeftAnti) =>
            {
                let other_side = query[id].inputs[usize::from(!join.kind.keeps_right())];
                for (a, b) in equalities(&mut join.on.iter()) {
                    let (from, to) = match [a, b].map(|column| self.layout.contains(other_side, column)) {
                        [false, true] => (a, b),
                        [true, false] => (b, a),
                        _ => continue,
                    };
                    self.connect(query, id, from, to);
                    self.padded_keys.extend((join.kind.pads_left() || join.kind.pads_right()).then_some(to));
                }
                return;
            }
            Logical::Project(items) => renames(items),
            Logical::Aggregate(aggregation) => {
                let mut keys: Vec<(Column, Column)> = renames(&aggregation.keys);
                keys.retain(|&(_, key)| matches!(query.columns.origin(key), Origin::Key(_)));
                keys
            }
            Logical::Union { columns, operands, .. } => {
                for (&input, operand) in query[id].inputs.iter().zip(operands) {
                    let pairs = columns.iter().zip(operand).filter(|&(&a, &b)| types.are_same(a, b));
                    pairs
                        .filter(|_| !has_window(query, input))
                        .for_each(|(&a, &b)| _ = self.connect(query, id, a, b));
                }
                return;
            }
            _ => return,
        };
        for (a, b) in both_ways {
            if self.connect(query, id, a, b) & self.connect(query, id, b, a) {
                self.classes.union(a.index(), b.index());
            }
        }
    }

    fn connect(&mut self, query: &QueryTree, at: RelId, from: Column, to: Column) -> bool {
        let allowed =
            self.passage(query, at, from) >= Passage::Upward && self.passage(query, at, to) == Passage::Open;
        if allowed {
            self.graph.add_edge(NodeIndex::new(from.index()), NodeIndex::new(to.index()), ());
        }
        allowed
    }

    fn passage(&self, query: &QueryTree, at: RelId, column: Column) -> Passage {
        let Some(owner) = self.layout.owner(column) else { return Passage::Closed };
        let (mut passage, mut barrier) = (Passage::Open, self.ancestry[owner].barrier);
        while let Some(id) = barrier.filter(|&id| id != at && barrier != self.ancestry[at].barrier) {
            passage = passage.min(match &query[id].op {
                Logical::Window(calls) if partitions_all(calls, column) => Passage::Open,
                Logical::Limit { .. } | Logical::CardinalityCheck => Passage::Upward,
                _ => Passage::Closed,
            });
            barrier = self.ancestry[id].barrier;
        }
        passage
    }

    /// The same number for columns that are equal, and may be filtered alike, wherever both exist.
    pub(super) fn class(&self, column: Column) -> usize {
        self.classes.find(column.index())
    }

    /// Whether a predicate at `at` is on one tuple, and so may be copied along the edges.
    pub(super) fn is_copyable(&self, query: &QueryTree, at: RelId, predicate: &Expr) -> bool {
        let mut connected = true;
        predicate.for_each_column(&mut |column| {
            connected &= self.graph.neighbors(NodeIndex::new(column.index())).next().is_some()
                && self.passage(query, at, column) == Passage::Open;
        });
        // A copy sees rows that the original never would, and may fail on them.
        let is_safe =
            predicate.effect() == Effect::None && (!self.types.are_guessed() || only_compares(predicate));
        connected && is_safe && self.layout.sole_owner(predicate).is_some()
    }

    /// Whether a predicate that moves below `at` arrives whole at one scan or aggregate.
    pub(super) fn arrives_whole(&self, query: &QueryTree, at: RelId, predicate: &Expr) -> bool {
        let destination = |mut column: Column| {
            let mut at = at;
            loop {
                let owner = self.layout.owner(column)?;
                let unpadded = self.ancestry[owner].paddings == self.ancestry[at].paddings;
                if !unpadded || self.passage(query, at, column) != Passage::Open {
                    return None;
                }
                match query.columns.origin(column) {
                    Origin::View(Expr::Column(source)) | Origin::Key(Expr::Column(source)) => {
                        (at, column) = (owner, *source)
                    }
                    _ => return takes_copies(query, column).then_some(owner),
                }
            }
        };
        matches!(predicate.columns().into_iter().map(destination).all_equal_value(), Ok(Some(_)))
    }

    /// The forms of a predicate that scans and aggregates, inside `within` if given, may also apply.
    pub(super) fn copies(
        &self,
        query: &QueryTree,
        predicate: &Expr,
        within: Option<RelId>,
    ) -> Vec<(RelId, Expr)> {
        let columns = predicate.columns();
        let reached: Vec<Vec<Column>> = columns.iter().map(|&column| self.reachable(column)).collect();
        // Filtering the padded side of an outer join turns matches into NULLs, which the original must then drop.
        let is_padded =
            |&column: &Column| self.layout.owner(column).is_some_and(|id| self.ancestry[id].paddings > 0);
        let is_near_padding = reached.iter().flatten().any(is_padded);
        if is_near_padding && !columns.iter().all(|&c| predicate.rejects_nulls(&|n| n == c)) {
            return Vec::new();
        }
        let mut targets = BTreeMap::<RelId, Vec<Vec<Column>>>::new();
        for (position, (&from, reached)) in columns.iter().zip(&reached).enumerate() {
            for &to in reached.iter().skip(1).filter(|&&to| takes_copies(query, to)) {
                let is_inside = within.is_none_or(|within| self.layout.contains(within, to));
                let fits = self.types.are_same(from, to) || only_compares(predicate);
                if let Some(owner) = self.layout.owner(to).filter(|_| is_inside && fits) {
                    targets.entry(owner).or_insert_with(|| vec![Vec::new(); columns.len()])[position]
                        .push(to);
                }
            }
        }
        let mut copies = Vec::new();
        for (owner, choices) in targets {
            // A predicate on one column is copied to each that it reaches; one on several, once.
            let most = if columns.len() == 1 { usize::MAX } else { 1 };
            for counterparts in choices.into_iter().multi_cartesian_product().take(most) {
                let counterpart = |column| Some(counterparts[columns.binary_search(&column).ok()?].into());
                let is_padded_key = counterparts.iter().any(|column| self.padded_keys.contains(column));
                if !(self.is_cautious && is_near_padding && may_accept_nulls(predicate, is_padded_key)) {
                    copies.push((owner, predicate.replace_columns(counterpart)));
                }
            }
        }
        copies
    }

    /// Whether a column of a predicate reaches a table or view that an outer join of its block pads.
    pub(super) fn reaches_outer_joined(&self, predicate: &Expr) -> bool {
        let reached = predicate.columns().into_iter().flat_map(|column| self.reachable(column));
        reached.filter_map(|column| self.layout.owner(column)).any(|id| self.ancestry[id].is_outer_joined)
    }

    /// `start`, then every column that it reaches. A set keeps each search as small as its result.
    fn reachable(&self, start: Column) -> Vec<Column> {
        let (mut found, mut seen, mut next) = (vec![start], FxHashSet::from_iter([start]), 0);
        while let Some(column) = found.get(next) {
            let neighbours =
                self.graph.neighbors(NodeIndex::new(column.index())).map(|node| self.graph[node]);
            found.extend(neighbours.filter(|&neighbour| seen.insert(neighbour)));
            next += 1;
        }
        found[1..].sort_unstable();
        found
    }
}

fn ancestry(query: &QueryTree, post_order: &[RelId]) -> SecondaryMap<RelId, Ancestry> {
    let mut ancestry = SecondaryMap::with_capacity(post_order.len());
    ancestry.insert(query.root, Ancestry::default());
    for &id in post_order.iter().rev() {
        for (position, &input) in query[id].inputs.iter().enumerate() {
            let mut below = ancestry[id];
            match &query[id].op {
                Logical::Limit { .. }
                | Logical::Window(_)
                | Logical::CardinalityCheck
                | Logical::Custom(..) => {
                    below.barrier = Some(id);
                }
                Logical::Join(join) if [join.kind.pads_left(), join.kind.pads_right()][position] => {
                    (below.paddings, below.is_outer_joined) = (below.paddings + 1, true);
                }
                Logical::Project(_) => below.is_outer_joined = false,
                _ => {}
            }
            ancestry.insert(input, below);
        }
    }
    ancestry
}

/// Impala's guess, from its operators alone, that a condition may hold on NULLs. It is warier of the padded key of an
/// outer join.
fn may_accept_nulls(predicate: &Expr, is_padded_key: bool) -> bool {
    #[recursive::recursive]
    fn contains(expr: &Expr, is_wanted: &dyn Fn(&Function) -> bool) -> bool {
        expr.as_call().is_some_and(|(function, args)| {
            is_wanted(function) || args.iter().any(|arg| contains(arg, is_wanted))
        })
    }
    let tests_nulls = |function: &Function| match function {
        Function::Compare(op) => op.is_null_safe(),
        _ => *function == Function::IsNull { negated: false } || is_padded_key && *function == Function::Or,
    };
    let branches = |function: &Function| match function {
        Function::Named(name) => {
            function.is_coalesce()
                || matches!(&**name, "if" | "nvl2" | "nullif" | "decode" | "zeroifnull" | "nullifzero")
        }
        _ => matches!(function, Function::Case { .. }),
    };
    // `x + 1 > coalesce(x, 0)` is NULL whenever `x` is.
    let is_plain = |term: &Expr| !term.is_constant() && !contains(term, &branches);
    let has_plain_term = |operand: &Expr| match operand.as_call() {
        Some((Function::Arithmetic(_), terms)) => terms.iter().any(is_plain),
        _ => is_plain(operand),
    };
    let is_excused =
        !is_padded_key && predicate.as_comparison().is_some() && predicate.args().iter().any(has_plain_term);
    contains(predicate, &tests_nulls) || contains(predicate, &branches) && !is_excused
}

/// A plain grouping key takes none: the scan below it does.
fn takes_copies(query: &QueryTree, column: Column) -> bool {
    match query.columns.origin(column) {
        Origin::Key(key) => key.as_column().is_none(),
        origin => matches!(origin, Origin::Stored(..) | Origin::SharedKey(_) | Origin::Aggregate(_)),
    }
}

/// Whether every function partitions by `column`, so that a filter on it keeps or drops whole partitions.
pub(super) fn partitions_all(calls: &[Named<WindowCall>], column: Column) -> bool {
    calls.iter().all(|call| call.value.partition_by.contains(&column.into()))
}

/// Whether the block that ends at `id` has window functions.
pub(super) fn has_window(query: &QueryTree, id: RelId) -> bool {
    let below =
        |&id: &RelId| query[id].inputs.first().copied().filter(|&input| query[input].inputs.len() == 1);
    let block = std::iter::successors(below(&id), below).map(|id| &query[id].op);
    block.take_while(|op| !matches!(op, Logical::Project(_))).any(|op| matches!(op, Logical::Window(_)))
}

/// Whether equal values of the two types are the same to every function.
pub(super) fn same_values(a: DataType, b: DataType) -> bool {
    let is_string = |it: DataType| it.is_text() && it.is_variable_length();
    a == b && a != DataType::Opaque || a.is_integer() && b.is_integer() || is_string(a) && is_string(b)
}

/// Whether equality between the two types is transitive.
fn compares_alike(a: Column, b: Column, types: &EngineTypes) -> bool {
    let is_number = |column: Column| column.data_type().is_numeric() && types.is_certain(column);
    let is_rounded = types.are_guessed() && (a.data_type().is_float() || b.data_type().is_float());
    types.are_same(a, b) || is_number(a) && is_number(b) && !is_rounded
}

/// Whether a predicate looks only at the order of its columns' values, not at their representation.
fn only_compares(predicate: &Expr) -> bool {
    match predicate.as_call() {
        Some((Function::And | Function::Or | Function::Not, args)) => args.iter().all(only_compares),
        Some((Function::Compare(_) | Function::In { .. } | Function::IsNull { .. }, args)) => {
            // `k = '1'` makes a text of `k` in some engines.
            let is_coerced =
                |arg: &Expr| arg.data_type().is_numeric() && arg.as_written().data_type().is_text();
            args.iter().all(|arg| arg.is_constant() && !is_coerced(arg) || arg.as_column().is_some())
        }
        _ => false,
    }
}
