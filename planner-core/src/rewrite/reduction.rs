//! Semi-join reduction: rows that can meet no row of the join above need not be aggregated, shuffled or hashed.
//!
//! ```sql
//! FROM part p JOIN (SELECT part, avg(quantity) FROM sales GROUP BY part) g ON g.part = p.id WHERE p.brand = 'x'
//! -- aggregates only
//! sales LEFT SEMI JOIN part p2 ON sales.part = p2.id AND p2.brand = 'x'
//! ```
//!
//! The same serves the right side of a semi, anti or outer join, where the small left side cannot be broadcast.
//! It reads `part` twice, so the planner weighs each reduction by planning with it.

use itertools::Itertools;
use recursive::recursive;

use super::{Rewritten, prune};
use crate::columns::{Column, Origin, TableRef};
use crate::expr::{Effect, Expr, Predicate};
use crate::logical::{Join, Layout, Logical, QueryTree, Rel, RelId};
use crate::plan::JoinKind;

/// An input whose rows matter only if their key is among the values of a filtered scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    /// An aggregate or a join, whose last input is reduced.
    reader: RelId,
    key: Column,
    /// The filter on the scan.
    filter: RelId,
    values: Column,
}

impl Rewritten {
    /// The reductions that keep the query's result: those of aggregates first, and from the leaves up.
    pub fn reductions(&self) -> Vec<Reduction> {
        let (query, order) = (&self.query, self.query.post_order());
        let is_reader = |&id: &RelId| match &query[id].op {
            Logical::Aggregate(own) => !own.keys.is_empty(),
            op => matches!(op, Logical::Join(_)),
        };
        if !order.iter().any(is_reader) {
            return Vec::new();
        }
        let finder = Finder { query, layout: Layout::new(query) };
        let found = order.into_iter().flat_map(|id| finder.at_join(id)).unique();
        found.sorted_by_key(|own| matches!(query[own.reader].op, Logical::Join(_))).collect()
    }

    /// The query with one of its reductions made.
    pub fn reduced(&self, reduction: Reduction) -> Option<Self> {
        let mut query = self.query.clone();
        let Rel { op: Logical::Filter(predicates), inputs } = &self.query[reduction.filter] else {
            return None;
        };
        let Logical::Scan { source, .. } = &self.query[inputs[0]].op else { return None };
        let mut second = TableRef::clone(source);
        second.alias = format!("{}_keys", source.alias).into();
        if let Some(written) = &mut second.written {
            (written.alias, written.first_column) = (format!("{}_keys", written.alias), query.columns.len());
        }
        let (source, columns) = query.columns.add_source(second);
        let copy = |column: Column| match self.query.columns.origin(column) {
            Origin::Stored(_, position) => columns.get(*position).map(|&copy| Expr::from(copy)),
            _ => None,
        };
        let predicates =
            predicates.iter().map(|own| Predicate::from(own.expr.replace_columns(copy))).collect();
        let on = vec![Expr::from(reduction.key).equals(copy(reduction.values)?).ok()?];

        let mut add = |op, inputs| query.rels.insert(Rel { op, inputs });
        let scan = add(Logical::Scan { source, columns }, Vec::new());
        let filtered = add(Logical::Filter(predicates), vec![scan]);
        let join = Logical::Join(Join { kind: JoinKind::LeftSemi, on, hint: None, straight: false });
        let joined = add(join, vec![*self.query[reduction.reader].inputs.last()?, filtered]);
        *query.rels[reduction.reader].inputs.last_mut()? = joined;
        Some(prune::drop_unused_columns(query))
    }
}

/// A key is followed through so many operators, which keeps a deep query linear.
const MAX_DEPTH: usize = 8;

struct Finder<'a> {
    query: &'a QueryTree,
    layout: Layout,
}

impl Finder<'_> {
    fn at_join(&self, id: RelId) -> Vec<Reduction> {
        let Rel { op, inputs } = &self.query[id];
        let mut found = Vec::new();
        for equal in self.equal_columns(id) {
            for &column in &equal {
                let Some(side) = self.layout.input_of(inputs, column) else { continue };
                let drops_unmatched = match op {
                    Logical::Join(join) => side == 1 && !join.straight && !join.kind.keeps_right(),
                    _ => matches!(op, Logical::InnerJoin(run) if !run.straight),
                };
                let at_join = matches!(op, Logical::Join(_)).then_some((id, column));
                let reduced = self.group_key(inputs[side], column).or(at_join);
                let Some((reader, key)) = reduced.filter(|_| drops_unmatched) else { continue };
                let others = equal.iter().filter(|&&other| !self.layout.contains(inputs[side], other));
                let sources = others.flat_map(|&other| self.filtered_scans(inputs, other, MAX_DEPTH));
                found.extend(sources.map(|(filter, values)| Reduction { reader, key, filter, values }));
            }
        }
        found
    }

    /// The sets of columns, each of one type, that are equal in every match of a join.
    fn equal_columns(&self, id: RelId) -> Vec<Vec<Column>> {
        let mut sets = match &self.query[id].op {
            Logical::InnerJoin(run) => run.classes.clone(),
            Logical::Join(join) if join.kind != JoinKind::NullAwareLeftAnti => {
                join.on.iter().filter_map(Expr::as_column_equality).map(|(a, b)| vec![a, b]).collect()
            }
            _ => Vec::new(),
        };
        let kind = |column: &Column| Some(column.data_type()).filter(|data_type| !data_type.is_integer());
        sets.retain(|set| set.iter().map(kind).all_equal());
        sets
    }

    /// The aggregate whose key a column is, and what it groups by, if only filters and views lie between.
    #[recursive]
    fn group_key(&self, id: RelId, column: Column) -> Option<(RelId, Column)> {
        let Rel { op, inputs } = &self.query[id];
        match op {
            Logical::Filter(_) => self.group_key(inputs[0], column),
            Logical::Project(items) => {
                self.group_key(inputs[0], items.iter().find(|item| item.column == column)?.value.as_column()?)
            }
            Logical::Aggregate(aggregation) if aggregation.grouping_sets.is_empty() => {
                Some((id, aggregation.keys.iter().find(|key| key.column == column)?.value.as_column()?))
            }
            _ => None,
        }
    }

    /// The filtered scans below `inputs` that have a column with every value that `column` takes, but for NULL.
    fn filtered_scans(&self, inputs: &[RelId], column: Column, depth: usize) -> Vec<(RelId, Column)> {
        let Some(side) = self.layout.input_of(inputs, column).filter(|_| depth > 0) else {
            return Vec::new();
        };
        let (id, Rel { op, inputs }) = (inputs[side], &self.query[inputs[side]]);
        let mut supersets = vec![column];
        match op {
            Logical::Filter(predicates) if matches!(self.query[inputs[0]].op, Logical::Scan { .. }) => {
                let is_repeatable =
                    predicates.iter().all(|predicate| predicate.expr.effect() < Effect::Unknown);
                return Vec::from_iter(is_repeatable.then_some((id, column)));
            }
            Logical::Project(items) => {
                supersets = Vec::from_iter(
                    items.iter().find(|it| it.column == column).and_then(|it| it.value.as_column()),
                );
            }
            Logical::Join(join) if !join.kind.needs_match() => {}
            Logical::Filter(_) | Logical::InnerJoin(_) | Logical::Join(_) => {
                supersets
                    .extend(self.equal_columns(id).into_iter().filter(|set| set.contains(&column)).flatten());
            }
            _ => supersets.clear(),
        }
        supersets
            .into_iter()
            .unique()
            .flat_map(|column| self.filtered_scans(inputs, column, depth - 1))
            .collect()
    }
}
