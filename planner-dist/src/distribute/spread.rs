//! How each node's rows lie across instances, and whether that serves a join or a grouping.

use petgraph::unionfind::UnionFind;
use planner_core::expr::Expr;
use planner_core::plan::{Exchange, JoinKey, JoinKind, NodeId, Operator, Part, Partitioning, Plan};
use planner_core::{Column, Origin};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Spread {
    Single,
    Random,
    Hash(Vec<Expr>, Use),
}

/// What a hash partitioning is still good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Any,
    /// An outer join has padded the keys with NULLs, which lie anywhere. They match nothing, but do form a group.
    NonNullKeys,
    None,
}

impl Spread {
    pub(super) fn after(exchange: &Exchange) -> Self {
        match exchange {
            Exchange::Hash(keys) => Self::Hash(keys.iter().map(|key| key.expr.clone()).collect(), Use::Any),
            Exchange::Gather(_) => Self::Single,
            _ => Self::Random,
        }
    }

    pub(super) fn good_for(self, new_use: Use) -> Self {
        match self {
            // Only a column is sure to turn NULL with its row; `coalesce(x, 0)` turns into a value that lies elsewhere.
            Self::Hash(keys, _)
                if new_use == Use::NonNullKeys && keys.iter().any(|key| key.as_column().is_none()) =>
            {
                Self::Hash(keys, Use::None)
            }
            Self::Hash(keys, _) => Self::Hash(keys, new_use),
            other => other,
        }
    }

    pub(crate) fn partitioning(&self) -> Partitioning {
        match self {
            Self::Single => Partitioning::Single,
            Self::Random => Partitioning::Random,
            Self::Hash(keys, _) => Partitioning::Hash(keys.clone()),
        }
    }
}

/// The spread of each node that was distributed so far, and the equalities that those nodes enforce.
pub(crate) struct Placements {
    spreads: SecondaryMap<NodeId, Spread>,
    /// Columns that are equal, or NULL together.
    equal: UnionFind<usize>,
    /// For the leader of a set of equal columns, the columns that they equal whenever they are not NULL.
    padded_copies_of: FxHashMap<usize, Vec<Column>>,
}

impl std::ops::Index<NodeId> for Placements {
    type Output = Spread;

    fn index(&self, id: NodeId) -> &Spread {
        self.spreads.get(id).unwrap_or(&Spread::Single)
    }
}

impl Placements {
    pub(crate) fn new(columns: usize) -> Self {
        Self {
            spreads: SecondaryMap::new(),
            equal: UnionFind::new(columns),
            padded_copies_of: FxHashMap::default(),
        }
    }

    pub(super) fn is_placed(&self, id: NodeId) -> bool {
        self.spreads.contains_key(id)
    }

    pub(super) fn set(&mut self, id: NodeId, spread: Spread) {
        self.spreads.insert(id, spread);
    }

    /// Notes the equalities that hold from this node up.
    pub(super) fn learn(&mut self, plan: &Plan, id: NodeId) {
        let node = &plan[id];
        // Impala sees through a view's expressions, and an equality of expressions tells it nothing.
        let is_slot = |column| !matches!(plan.columns.origin(column), Origin::View(_));
        let pair = |a: &Expr, b: &Expr| {
            let (a, b) = (a.as_column().filter(|&a| is_slot(a))?, b.as_column().filter(|&b| is_slot(b))?);
            let (x, y) = (a.data_type(), b.data_type());
            (x == y || x.is_numeric() && y.is_numeric() || x.is_variable_length() && y.is_variable_length())
                .then_some((a, b))
        };
        for (a, b) in node.filter.iter().filter_map(|predicate| predicate.expr.as_column_equality()) {
            pair(&a.into(), &b.into()).into_iter().for_each(|(a, b)| self.equate(a, b));
        }
        match &node.op {
            Operator::Join(join) => {
                for (probe, build) in join
                    .keys
                    .iter()
                    .filter(|key| !key.null_safe)
                    .filter_map(|key| pair(&key.probe, &key.build))
                {
                    match join.kind {
                        kind if kind.needs_match() => self.equate(probe, build),
                        JoinKind::LeftOuter => {
                            self.padded_copies_of.entry(self.leader(build)).or_default().push(probe)
                        }
                        JoinKind::RightOuter => {
                            self.padded_copies_of.entry(self.leader(probe)).or_default().push(build)
                        }
                        _ => {}
                    }
                }
            }
            Operator::Aggregate(aggregate) if aggregate.part == Part::Whole && aggregate.is_first() => {
                let keys = aggregate.aggregation.all_keys();
                let plain = keys.filter(|key| matches!(plan.columns.origin(key.column), Origin::Key(_)));
                plain
                    .filter_map(|key| pair(&key.column.into(), &key.value))
                    .for_each(|(a, b)| self.equate(a, b));
            }
            _ => {}
        }
    }

    fn leader(&self, column: Column) -> usize {
        self.equal.find(column.index())
    }

    fn equate(&mut self, a: Column, b: Column) {
        let sources = [a, b].map(|column| self.padded_copies_of.remove(&self.leader(column)));
        self.equal.union(a.index(), b.index());
        if sources.iter().any(Option::is_some) {
            self.padded_copies_of.insert(self.leader(a), sources.into_iter().flatten().flatten().collect());
        }
    }

    /// Whether two expressions have the same value on every row.
    #[recursive]
    pub(crate) fn are_equal(&self, a: &Expr, b: &Expr) -> bool {
        match (a, b, a.as_call().zip(b.as_call())) {
            (Expr::Column(a), Expr::Column(b), _) => self.leader(*a) == self.leader(*b),
            (.., Some(((f, xs), (g, ys)))) => {
                let alike = |(x, y): (&Expr, &Expr)| x.data_type() == y.data_type() && self.are_equal(x, y);
                f == g && a.is_deterministic() && xs.len() == ys.len() && xs.iter().zip(ys).all(alike)
            }
            _ => a == b,
        }
    }

    /// Whether `key` has the value of `source` on every row on which it is not NULL.
    pub(crate) fn follows(&self, key: &Expr, source: &Expr) -> bool {
        let (Some(key), Some(source)) = (key.as_column(), source.as_column()) else {
            return self.are_equal(key, source);
        };
        let (mut pending, mut seen) = (vec![self.leader(key)], FxHashSet::default());
        while let Some(leader) = pending.pop() {
            if leader == self.leader(source) {
                return true;
            }
            let sources =
                self.padded_copies_of.get(&leader).into_iter().flatten().map(|&column| self.leader(column));
            pending.extend(sources.filter(|&leader| seen.insert(leader)));
        }
        false
    }

    /// Whether rows with equal `keys` are on one instance. Impala wants exactly these keys; `or_fewer` takes a subset.
    pub(super) fn groups(&self, id: NodeId, keys: &[Expr], or_fewer: bool) -> bool {
        let Spread::Hash(hashed, Use::Any) = &self[id] else { return false };
        let all_in =
            |these: &[Expr], those: &[Expr]| these.iter().all(|a| those.iter().any(|b| self.are_equal(a, b)));
        all_in(hashed, keys) && (or_fewer || all_in(keys, hashed))
    }

    /// If a join's input is partitioned by its side of `keys`: for each hashed value, the position of its key.
    pub(super) fn reusable_keys(
        &self,
        id: NodeId,
        keys: &[JoinKey],
        side: fn(&JoinKey) -> &Expr,
        or_fewer: bool,
    ) -> Option<Vec<usize>> {
        let Spread::Hash(hashed, good_for) = &self[id] else { return None };
        let serves = |hashed: &Expr, key: &JoinKey| match (good_for, key.null_safe) {
            (Use::Any, true) => self.are_equal(side(key), hashed),
            (Use::Any | Use::NonNullKeys, false) => self.follows(side(key), hashed),
            _ => false,
        };
        let uses_all_keys = || keys.iter().all(|key| hashed.iter().any(|hashed| serves(hashed, key)));
        let positions: Option<Vec<usize>> =
            hashed.iter().map(|hashed| keys.iter().position(|key| serves(hashed, key))).collect();
        positions.filter(|_| or_fewer || uses_all_keys())
    }
}
