//! A graph as the search sees it: inputs by position, columns as values, and the edges along which sets grow.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use planner_core::Settings;
use planner_core::distribution::Distribution;
use planner_core::plan::{JoinKind, JoinMode};
use smallvec::SmallVec;

use super::SearchError;
use super::columns::{Columns, Inputs, Value};
use super::graph::{ColumnId, DependentJoin, JoinGraph, Leaf, Predicate, PredicateKind};

/// Past this many inputs in one equivalence class, only neighbours in it get an edge.
const MAX_CLIQUE: usize = 64;

pub(super) struct Problem<'a> {
    pub(super) graph: &'a JoinGraph,
    pub(super) inputs: Vec<Input<'a>>,
    pub(super) columns: Columns,
    /// The predicates that no equivalence class covers.
    pub(super) conditions: Vec<Condition<'a>>,
    /// Those of them that a hash join can look up.
    pub(super) equalities: Vec<Equality>,
    /// The pairs of inputs that may be joined first.
    pub(super) edges: Vec<(usize, usize)>,
    /// The keys of the graph's grouping.
    pub(super) grouped_by: Vec<Value>,
}

pub(super) struct Input<'a> {
    pub(super) leaf: &'a Leaf,
    pub(super) placement: Placement,
    /// The equivalence classes that it has a column of.
    pub(super) classes: Vec<usize>,
    /// The values by which a join with it could reuse a partitioning.
    pub(super) interesting: ValueFilter,
    pub(super) dependent: Option<Dependent<'a>>,
}

/// A set of values that may seem to hold a few more. That only makes the search keep a plan too many.
#[derive(Clone, Copy, Default)]
pub(super) struct ValueFilter(u64);

impl ValueFilter {
    pub(super) fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Self(values.into_iter().fold(0, |bits, value| bits | 1 << (value % u64::BITS)))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn contains_all(self, values: &[Value]) -> bool {
        Self::of(values.iter().copied()).0 & !self.0 == 0
    }
}

/// Where the rows of a plan lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Placement {
    pub(super) distribution: Distribution<Value>,
    /// The hosts of its node, which a repartitioning spreads it over.
    pub(super) hosts: u32,
}

impl Placement {
    pub(super) fn busy_hosts(&self) -> f64 {
        if self.distribution.is_single() { 1.0 } else { self.hosts.into() }
    }
}

pub(super) struct Condition<'a> {
    pub(super) predicate: &'a Predicate,
    /// The inputs that must be joined for it.
    pub(super) inputs: Inputs,
}

pub(super) struct Equality {
    pub(super) key: Key,
    /// The inputs that each operand reads.
    pub(super) inputs: [Inputs; 2],
}

/// A key of a join.
#[derive(Clone, Copy)]
pub(super) struct Key {
    /// The probe side's value and the build side's.
    pub(super) values: [Value; 2],
    pub(super) null_safe: bool,
    /// Its position among the problem's conditions, or those of its dependent join; `None` for an equivalence class.
    pub(super) condition: Option<u32>,
}

pub(super) type Keys = SmallVec<[Key; 4]>;

impl Key {
    pub(super) fn swapped(self) -> Self {
        Self { values: [self.values[1], self.values[0]], ..self }
    }
}

/// How the leaf of an outer, semi, anti or mark join is joined.
pub(super) struct Dependent<'a> {
    pub(super) join: &'a DependentJoin,
    /// The kind when it builds, and when it probes; `None` if it may not.
    pub(super) kinds: [Option<JoinKind>; 2],
    /// The inputs that must be joined before it.
    pub(super) requires: Vec<usize>,
    /// Its keys when it builds.
    pub(super) keys: Keys,
}

impl<'a> Problem<'a> {
    pub(super) fn new(graph: &'a JoinGraph, settings: &Settings) -> Result<Self, SearchError> {
        let mut leaves = Vec::from_iter(&graph.leaves);
        if let Some(leaf) = leaves.iter().duplicates_by(|leaf| leaf.id).next() {
            return Err(SearchError::DuplicateLeaf(leaf.id));
        }
        if !graph.keeps_order {
            leaves.sort_unstable_by_key(|leaf| leaf.id);
        }
        let columns = Columns::new(graph, &leaves)?;
        let grouped_by = graph.grouping.iter().flat_map(|grouping| &grouping.keys);
        let grouped_by = grouped_by.map(|&key| Ok(columns.get(key)?.value)).try_collect()?;
        let input = |leaf: &'a Leaf| {
            let distribution = leaf.distribution.rename(|&key| Some(columns.get(key).ok()?.value));
            let placement = Placement { distribution, hosts: leaf.hosts.unwrap_or(settings.hosts).max(1) };
            Input {
                leaf,
                placement,
                classes: Vec::new(),
                interesting: ValueFilter::default(),
                dependent: None,
            }
        };
        let inputs = leaves.into_iter().map(input).collect();
        let (conditions, equalities, edges) = (Vec::new(), Vec::new(), Vec::new());
        let mut problem = Self { graph, inputs, columns, conditions, equalities, edges, grouped_by };
        problem.add_classes();
        graph.predicates.iter().try_for_each(|predicate| problem.add_condition(predicate))?;
        problem.add_cross_joins();
        (0..problem.inputs.len()).try_for_each(|input| problem.add_dependent(input, settings))?;
        problem.edges =
            problem.edges.iter().map(|&(a, b)| (a.min(b), a.max(b))).sorted_unstable().dedup().collect();
        Ok(problem)
    }

    pub(super) fn is_inner(&self, input: usize) -> bool {
        self.inputs[input].leaf.join.is_none()
    }

    pub(super) fn position_of(&self, leaf: usize) -> Result<usize, SearchError> {
        self.inputs.iter().position(|input| input.leaf.id == leaf).ok_or(SearchError::UnknownLeaf(leaf))
    }

    fn add_interest(&mut self, input: usize, values: impl IntoIterator<Item = Value>) {
        let interesting = &mut self.inputs[input].interesting;
        *interesting = interesting.union(ValueFilter::of(values));
    }

    fn add_classes(&mut self) {
        for class in 0..self.columns.classes.len() {
            let inputs: Inputs = self.columns.classes[class].iter().map(|&(input, _)| input).collect();
            for &input in &inputs {
                self.inputs[input].classes.push(class);
                self.add_interest(input, [class as Value]);
            }
            if inputs.len() <= MAX_CLIQUE {
                self.edges.extend(inputs.into_iter().tuple_combinations::<(_, _)>());
            } else {
                self.edges.extend(inputs.into_iter().tuple_windows::<(_, _)>());
            }
        }
    }

    fn add_condition(&mut self, predicate: &'a Predicate) -> Result<(), SearchError> {
        let mut inputs = self.inputs_for(predicate)?;
        if let Some(operands) = predicate.operands() {
            let key = self.key(predicate, operands, self.conditions.len());
            if predicate.kind == PredicateKind::Equality && key.values[0] == key.values[1] {
                return Ok(());
            }
            let sides = operands.map(|operand| self.columns[operand].inputs.clone());
            if sides.iter().all(|side| !side.is_empty()) {
                inputs.iter().for_each(|&input| self.add_interest(input, key.values));
                self.equalities.push(Equality { key, inputs: sides });
            }
        }
        self.edges.extend(inputs.iter().copied().collect_tuple::<(_, _)>());
        if inputs.is_empty() {
            inputs.extend(0..self.inputs.len());
        }
        self.conditions.push(Condition { predicate, inputs });
        Ok(())
    }

    /// The inputs that must be joined for a predicate.
    fn inputs_for(&self, predicate: &Predicate) -> Result<Inputs, SearchError> {
        let mut inputs = self.columns.inputs_of(&predicate.columns)?;
        for &leaf in &predicate.after {
            inputs.push(self.position_of(leaf)?);
        }
        inputs.sort_unstable();
        inputs.dedup();
        Ok(inputs)
    }

    /// Whether a join returns the right rows in a mode.
    pub(super) fn is_legal(&self, kind: JoinKind, mode: JoinMode, has_keys: bool) -> bool {
        kind.allows(mode, has_keys) || mode == JoinMode::Broadcast && self.graph.shares_memory
    }

    fn key(&self, predicate: &Predicate, operands: [ColumnId; 2], position: usize) -> Key {
        Key {
            values: operands.map(|operand| self.columns[operand].value),
            null_safe: predicate.kind == PredicateKind::NullSafeEquality,
            condition: Some(position as u32),
        }
    }

    /// Inputs that no condition connects meet in a cross join, through the smallest input of each part.
    fn add_cross_joins(&mut self) {
        let mut parts = UnionFind::new(self.inputs.len());
        for &(a, b) in self.edges.iter().filter(|&&(a, b)| self.is_inner(a) && self.is_inner(b)) {
            parts.union(a, b);
        }
        let rows = |input: usize| self.inputs[input].leaf.rows.map_or(f64::INFINITY, |count| count.rows);
        let inner = (0..self.inputs.len()).filter(|&input| self.is_inner(input));
        let by_size = inner.sorted_by(|&a, &b| rows(a).total_cmp(&rows(b)));
        self.edges.extend(by_size.unique_by(|&input| parts.find(input)).tuple_windows::<(_, _)>());
    }

    fn add_dependent(&mut self, input: usize, settings: &Settings) -> Result<(), SearchError> {
        let leaf = self.inputs[input].leaf;
        let Some(join) = &leaf.join else { return Ok(()) };
        let is_left_join =
            !join.kind.keeps_right() && !matches!(join.kind, JoinKind::Inner | JoinKind::Cross);
        let is_valid = is_left_join || join.kind == JoinKind::FullOuter && self.inputs.len() == 2;
        if !is_valid || join.mark.is_some() && join.kind != JoinKind::LeftSemi {
            return Err(SearchError::BadJoin(leaf.id));
        }
        let mut requires: Vec<usize> =
            join.after.iter().map(|&other| self.position_of(other)).try_collect()?;
        let mut keys = Keys::new();
        for (position, predicate) in join.on.iter().enumerate() {
            requires.extend(self.inputs_for(predicate)?);
            let reads = |id: ColumnId| &self.columns[id].inputs[..];
            let fits =
                |&[other, own]: &[ColumnId; 2]| reads(own) == [input] && !reads(other).contains(&input);
            let orders = predicate.operands().into_iter().flat_map(|[a, b]| [[a, b], [b, a]]);
            keys.extend(orders.filter(fits).take(1).map(|operands| self.key(predicate, operands, position)));
        }
        requires = requires.into_iter().filter(|&other| other != input).sorted_unstable().dedup().collect();
        let inner = (0..self.inputs.len()).filter(|&other| self.is_inner(other));
        let neighbours = if requires.is_empty() { inner.collect() } else { requires.clone() };
        self.edges.extend(neighbours.into_iter().map(|other| (other, input)));
        self.add_interest(input, keys.iter().map(|key| key.values[0]));
        // A join whose sides the query fixed is planned so even if the engine would swap them.
        let is_open = |kind: &JoinKind| {
            let engine = settings.engine();
            self.graph.keeps_order
                || engine.can_distribute(*kind, !keys.is_empty())
                || self.graph.shares_memory && engine.abilities.joins.contains(kind)
        };
        let kinds = [Some(join.kind), join.kind.inverted()].map(|kind| kind.filter(is_open));
        self.inputs[input].dependent = Some(Dependent { join, kinds, requires, keys });
        Ok(())
    }
}
