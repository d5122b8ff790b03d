//! The equalities that a plan's nodes enforce, by which a partitioning on one column serves a join on another.

use petgraph::unionfind::UnionFind;
use planner_core::distribution::Equivalence;
use planner_core::expr::Expr;
use planner_core::plan::{JoinKind, NodeId, Operator, Part, Plan};
use planner_core::{Column, Origin};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Equalities {
    /// Columns that are equal, or NULL together.
    equal: UnionFind<usize>,
    /// For the leader of a set of equal columns, the columns that they equal whenever they are not NULL.
    padded_copies_of: FxHashMap<usize, Vec<Column>>,
}

impl Equalities {
    pub(super) fn new(columns: usize) -> Self {
        Self { equal: UnionFind::new(columns), padded_copies_of: FxHashMap::default() }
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
}

impl Equivalence<Expr> for Equalities {
    #[recursive]
    fn are_equal(&self, a: &Expr, b: &Expr) -> bool {
        match (a, b, a.as_call().zip(b.as_call())) {
            (Expr::Column(a), Expr::Column(b), _) => self.leader(*a) == self.leader(*b),
            (.., Some(((f, xs), (g, ys)))) => {
                let alike = |(x, y): (&Expr, &Expr)| x.data_type() == y.data_type() && self.are_equal(x, y);
                f == g && a.is_deterministic() && xs.len() == ys.len() && xs.iter().zip(ys).all(alike)
            }
            _ => a == b,
        }
    }

    fn follows(&self, key: &Expr, source: &Expr) -> bool {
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
}
