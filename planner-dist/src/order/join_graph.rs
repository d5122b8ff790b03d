//! Writes a region as the graph that the search takes, and remembers what its ids stand for.

use itertools::Itertools;
use planner_core::distribution::{Distribution, Equivalence, Scheme};
use planner_core::expr::{Expr, Predicate};
use planner_core::internal::logical::Layout;
use planner_core::plan::{Estimate, Join, NodeId};
use planner_core::{Column, Origin, RuntimeFilterMode};
use rustc_hash::FxHashMap;

use crate::frequencies::Frequencies;
use crate::regions::{Dependent, Region};
use crate::search::{
    self, Cardinality, ColumnId, ComputedKey, DependentJoin, JoinGraph, Leaf, LeafColumn, LeafId,
    PredicateKind,
};
use crate::sized::SizedPlan;

/// A region as the search takes it.
#[derive(Default)]
pub(super) struct WrittenGraph {
    pub(super) graph: JoinGraph,
    /// What each leaf stands for.
    pub(super) nodes: Vec<NodeId>,
    /// What each column stands for.
    pub(super) exprs: Vec<Expr>,
    /// What each predicate stands for.
    pub(super) sources: Vec<Source>,
}

pub(super) enum Source {
    /// A condition of a join.
    Condition(Expr),
    /// A predicate on the result of an outer, semi or anti join.
    Filter(Predicate),
    /// An equality that only states an equivalence class.
    Implied,
}

pub(super) struct GraphWriter<'a> {
    sized: &'a SizedPlan<'a>,
    layout: &'a Layout,
    region: &'a Region,
    /// The leaf of each input.
    leaf_of: Vec<LeafId>,
    ids: FxHashMap<Expr, ColumnId>,
    pub(super) written: WrittenGraph,
}

impl<'a> GraphWriter<'a> {
    /// Writes the leaves, which are the `nodes` of the region's inputs, and the inner joins.
    pub(super) fn new(
        sized: &'a SizedPlan<'a>,
        layout: &'a Layout,
        region: &'a Region,
        nodes: &[NodeId],
    ) -> Self {
        let (mut written, mut leaf_of) = (WrittenGraph::default(), vec![0; nodes.len()]);
        written.graph.keeps_order =
            region.straight || region.dependents.iter().any(|dependent| dependent.join.straight);
        let mut inputs = nodes.iter().copied().enumerate().collect_vec();
        if !written.graph.keeps_order {
            // Ids settle ties, and the order of FROM must not.
            inputs.sort_by_cached_key(|&(_, node)| sized.plan.aliases(node));
        }
        for (id, (input, node)) in inputs.into_iter().enumerate() {
            leaf_of[input] = id;
            let (estimate, mut leaf) = (&sized.estimates[node], Leaf::new(id, None, []));
            leaf.rows = estimate
                .rows
                .map(|rows| Cardinality::new(rows).up_to(estimate.range.map_or(rows, |range| range.high)));
            leaf.unfiltered_rows = estimate.unfiltered_rows;
            leaf.row_size = Some(estimate.row_size + Estimate::TUPLE_OVERHEAD * f64::from(estimate.tuples));
            (leaf.hosts, leaf.hint) = (Some(sized.parallelism[node].hosts), region.links[input].hint);
            written.graph.leaves.push(leaf);
            written.nodes.push(node);
        }
        let mut writer = Self { sized, layout, region, leaf_of, ids: FxHashMap::default(), written };
        writer.add_inner_joins();
        writer
    }

    fn add_inner_joins(&mut self) {
        let region = self.region;
        // Columns are numbered by leaf, so that no id depends on the order of FROM.
        let members = |class: &Vec<(usize, Column)>| {
            class.iter().map(|&(input, column)| (self.leaf_of[input], column)).sorted().collect_vec()
        };
        let classes = region
            .classes
            .iter()
            .map(members)
            .sorted_by_cached_key(|class| class.iter().map(|member| member.0).collect_vec());
        let mut implied = Vec::new();
        for class in classes {
            let ids = class.into_iter().map(|(_, column)| self.key(&column.into())).collect_vec();
            implied.extend(ids.into_iter().tuple_windows::<(_, _)>());
        }
        for condition in &region.conditions {
            let source = Source::Condition(condition.expr.clone());
            let predicate = match &condition.equality {
                Some(equality) => {
                    let [(a, _), (b, _)] = &equality.sides;
                    self.equality(source, [a, b], equality.null_safe, equality.class.is_some())
                }
                None => self.opaque(source, &condition.expr),
            };
            self.written.graph.predicates.push(predicate);
        }
        for (a, b) in implied {
            let predicate = self.predicate(Source::Implied, vec![a, b], PredicateKind::Equality);
            self.written.graph.predicates.push(predicate);
        }
    }

    /// `join` is the dependent's own, or what deduplicating its input made of that.
    pub(super) fn add_dependent(&mut self, dependent: &Dependent, join: &Join, growth: Option<f64>) {
        let mut on = Vec::new();
        for key in &join.keys {
            on.push(self.equality(
                Source::Condition(key.condition()),
                [&key.probe, &key.build],
                key.null_safe,
                false,
            ));
        }
        on.extend(
            join.residual
                .iter()
                .map(|condition| self.opaque(Source::Condition(condition.clone()), condition)),
        );
        on.extend(
            dependent
                .filter
                .iter()
                .map(|predicate| self.opaque(Source::Filter(predicate.clone()), &predicate.expr)),
        );
        let mut own = DependentJoin::new(join.kind, on);
        (own.after, own.growth) =
            (dependent.requires.iter().map(|&input| self.leaf_of[input]).collect(), growth);
        let leaf = &mut self.written.graph.leaves[self.leaf_of[dependent.input]];
        (leaf.hint, leaf.join) = (join.hint, Some(own));
    }

    /// Names a leaf's distribution by the keys that were written so far. No other could make use of it.
    pub(super) fn set_distribution(
        &mut self,
        leaf: LeafId,
        distribution: &Distribution<Expr>,
        equal: &impl Equivalence<Expr>,
    ) {
        let WrittenGraph { graph, exprs, .. } = &mut self.written;
        let own = graph.leaves[leaf].columns.iter().chain(graph.computed_keys.iter().map(|key| &key.column));
        let named = distribution.rename(|hashed| {
            own.clone().map(|column| column.id).find(|&id| equal.are_equal(&exprs[id], hashed))
        });
        // Buckets are of no use to a join that widens their key.
        let is_widened = |&id: &ColumnId| {
            let dependents = graph.leaves.iter().flat_map(|leaf| &leaf.join).flat_map(|join| &join.on);
            let equalities = graph.predicates.iter().chain(dependents);
            let equalities = equalities
                .filter(|it| !matches!(it.kind, PredicateKind::Opaque(_)) && it.columns.contains(&id));
            let stored = exprs[id].data_type();
            equalities
                .flat_map(|it| &it.columns)
                .any(|&other| stored.common(exprs[other].data_type()) != Some(stored))
        };
        if named
            .as_hash()
            .is_none_or(|own| *own.scheme() == Scheme::Shuffle || !own.keys().iter().any(is_widened))
        {
            graph.leaves[leaf].distribution = named;
        }
    }

    fn equality(
        &mut self,
        source: Source,
        operands: [&Expr; 2],
        null_safe: bool,
        is_transitive: bool,
    ) -> search::Predicate {
        let kind = match (null_safe, is_transitive) {
            (true, _) => PredicateKind::NullSafeEquality,
            (false, true) => PredicateKind::Equality,
            (false, false) => PredicateKind::IsolatedEquality,
        };
        let columns = operands.map(|operand| self.key(operand)).into();
        self.predicate(source, columns, kind)
    }

    /// Impala gives such a condition no selectivity, and the refined estimator works its own out.
    fn opaque(&mut self, source: Source, condition: &Expr) -> search::Predicate {
        let columns = self.columns(condition.columns());
        self.predicate(source, columns, PredicateKind::Opaque(1.0))
    }

    fn predicate(
        &mut self,
        source: Source,
        columns: Vec<ColumnId>,
        kind: PredicateKind,
    ) -> search::Predicate {
        self.written.sources.push(source);
        search::Predicate::new(self.written.sources.len() - 1, columns, kind)
    }

    /// The ids of those columns that are the region's.
    pub(super) fn columns(&mut self, columns: Vec<Column>) -> Vec<ColumnId> {
        let (layout, inputs) = (self.layout, &self.region.inputs);
        let own = columns.into_iter().filter(|&column| layout.input_of(inputs, column).is_some());
        own.map(|column| self.key(&column.into())).collect()
    }

    /// The id of a column or of a computed key, which is added to the graph when it is first named.
    fn key(&mut self, expr: &Expr) -> ColumnId {
        if let Some(&id) = self.ids.get(expr) {
            return id;
        }
        let stats = self.sized.estimates.stats();
        let mut column =
            LeafColumn::new(self.written.exprs.len(), stats.tuple_size(std::slice::from_ref(expr)).into());
        (column.is_integer, column.distinct) = (expr.data_type().is_integer(), stats.ndv(expr));
        self.ids.insert(expr.clone(), column.id);
        self.written.exprs.push(expr.clone());
        match expr.as_column().and_then(|own| self.layout.input_of(&self.region.inputs, own)) {
            Some(input) => {
                self.describe_stored(&mut column, expr, self.leaf_of[input]);
                self.written.graph.leaves[self.leaf_of[input]].columns.push(column);
            }
            None => {
                let reads = self.columns(expr.columns());
                self.written.graph.computed_keys.push(ComputedKey::new(column, reads));
            }
        }
        column.id
    }

    /// What only a column of a leaf that is a scan is known to have: a hot key, and a use for runtime filters.
    fn describe_stored(&self, column: &mut LeafColumn, expr: &Expr, leaf: LeafId) {
        let (plan, rules) = (&self.sized.plan, &self.sized.engine().runtime_filters);
        let node = &plan[self.written.nodes[leaf]];
        let (Some(scan), Some(own)) = (node.op.as_scan(), expr.as_column()) else { return };
        let Origin::Stored(_, position) = plan.columns.origin(own) else { return };
        let mut frequency = Frequencies::at_scan(node, own, &plan.columns);
        if frequency.nulls > 0.0 && self.region.classes.iter().flatten().any(|member| member.1 == own) {
            frequency.drop_nulls();
        }
        column.hot_share = frequency.heaviest().1;
        column.takes_filters = rules.steers_search
            && self.sized.options().runtime_filter_mode != RuntimeFilterMode::Off
            && (!rules.prunes_only_from_broadcasts || scan.source.table.partition_columns.contains(position));
    }
}
