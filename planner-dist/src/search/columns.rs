//! The columns of a graph: which inputs each comes from, and which of them hold the same value.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::SearchError;
use super::graph::{ColumnId, JoinGraph, Leaf, LeafColumn, PredicateKind};

/// Something that rows can be partitioned by. The equivalence classes come first, then one for each other column.
pub(super) type Value = u32;

/// Positions of inputs, ascending.
pub(super) type Inputs = SmallVec<[usize; 2]>;

pub(super) struct Column {
    pub(super) given: LeafColumn,
    /// Its leaf, or those that a computed key reads.
    pub(super) inputs: Inputs,
    /// The leaves' columns that it stands for.
    pub(super) reads: SmallVec<[ColumnId; 1]>,
    pub(super) value: Value,
    pub(super) is_output: bool,
}

pub(super) struct Columns {
    all: Vec<Column>,
    positions: FxHashMap<ColumnId, usize>,
    /// The sets of columns that equalities make equal, each with one column of each of two or more inputs.
    pub(super) classes: Vec<Vec<(usize, ColumnId)>>,
}

impl Columns {
    pub(super) fn new(graph: &JoinGraph, leaves: &[&Leaf]) -> Result<Self, SearchError> {
        let mut columns = Self { all: Vec::new(), positions: FxHashMap::default(), classes: Vec::new() };
        for (input, leaf) in leaves.iter().enumerate() {
            let mark = leaf.join.as_ref().and_then(|join| Some(LeafColumn::new(join.mark?, 1.0)));
            for &given in leaf.columns.iter().chain(&mark) {
                columns.add(given, smallvec![input], smallvec![given.id])?;
            }
        }
        for key in &graph.computed_keys {
            columns.add(key.column, columns.inputs_of(&key.reads)?, key.reads[..].into())?;
        }
        for &id in &graph.output {
            let position = columns.position(id)?;
            columns.all[position].is_output = true;
        }
        columns.find_classes(graph, leaves)?;
        Ok(columns)
    }

    fn add(
        &mut self,
        given: LeafColumn,
        inputs: Inputs,
        reads: SmallVec<[ColumnId; 1]>,
    ) -> Result<(), SearchError> {
        if self.positions.insert(given.id, self.all.len()).is_some() {
            return Err(SearchError::DuplicateColumn(given.id));
        }
        self.all.push(Column { given, inputs, reads, value: 0, is_output: false });
        Ok(())
    }

    fn position(&self, id: ColumnId) -> Result<usize, SearchError> {
        self.positions.get(&id).copied().ok_or(SearchError::UnknownColumn(id))
    }

    pub(super) fn get(&self, id: ColumnId) -> Result<&Column, SearchError> {
        Ok(&self.all[self.position(id)?])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Column> {
        self.all.iter()
    }

    /// The inputs that these columns come from.
    pub(super) fn inputs_of(&self, ids: &[ColumnId]) -> Result<Inputs, SearchError> {
        let mut inputs = Inputs::new();
        for &id in ids {
            inputs.extend_from_slice(&self.get(id)?.inputs);
        }
        inputs.sort_unstable();
        inputs.dedup();
        Ok(inputs)
    }

    /// One key stands for a class in a join, so a class has no two columns of one input that may differ there:
    /// of `a.x = b.k AND a.y = b.k`, the second stays an equality by itself.
    fn find_classes(&mut self, graph: &JoinGraph, leaves: &[&Leaf]) -> Result<(), SearchError> {
        let mut pairs = Vec::new();
        for predicate in graph.predicates.iter().filter(|predicate| predicate.kind == PredicateKind::Equality)
        {
            let Some([a, b]) = predicate.operands() else { continue };
            let (a, b) = (self.position(a)?, self.position(b)?);
            if let ([x], [y]) = (&self.all[a].inputs[..], &self.all[b].inputs[..])
                && (x == y || leaves[*x].join.is_none() && leaves[*y].join.is_none())
            {
                pairs.push((x != y, a, b));
            }
        }
        pairs.sort_by_key(|&(is_between_inputs, ..)| is_between_inputs);
        let mut equal = UnionFind::<usize>::new(self.all.len());
        let mut inputs = FxHashMap::<usize, FxHashSet<usize>>::default();
        for (is_between_inputs, a, b) in pairs {
            let roots = [a, b].map(|column| equal.find_mut(column));
            if roots[0] == roots[1] {
                continue;
            }
            let own = |root: usize| FxHashSet::from_iter([self.all[root].inputs[0]]);
            let mut sets = roots.map(|root| (root, inputs.remove(&root).unwrap_or_else(|| own(root))));
            if is_between_inputs && !sets[0].1.is_disjoint(&sets[1].1) {
                inputs.extend(sets);
                continue;
            }
            sets.sort_by_key(|(_, set)| set.len());
            let [(_, smaller), (_, mut larger)] = sets;
            larger.extend(smaller);
            equal.union(a, b);
            inputs.insert(equal.find_mut(a), larger);
        }
        self.number_values(&equal.into_labeling(), |root| inputs.get(&root).is_some_and(|set| set.len() > 1));
        Ok(())
    }

    fn number_values(&mut self, roots: &[usize], is_class: impl Fn(usize) -> bool) {
        let mut values = FxHashMap::<usize, usize>::default();
        let (in_classes, others): (Vec<_>, Vec<_>) =
            (0..self.all.len()).partition(|&position| is_class(roots[position]));
        for &position in in_classes.iter().chain(&others) {
            let next = values.len();
            self.all[position].value = *values.entry(roots[position]).or_insert(next) as Value;
        }
        let members = in_classes.into_iter().map(|position| &self.all[position]);
        for column in members.sorted_by_key(|column| (column.value, column.inputs[0])) {
            self.classes.resize(column.value as usize + 1, Vec::new());
            let class = &mut self.classes[column.value as usize];
            if class.last().is_none_or(|&(input, _)| input != column.inputs[0]) {
                class.push((column.inputs[0], column.given.id));
            }
        }
    }
}

/// For the ids that were checked when the problem was made.
impl std::ops::Index<ColumnId> for Columns {
    type Output = Column;

    fn index(&self, id: ColumnId) -> &Column {
        &self.all[self.positions[&id]]
    }
}
