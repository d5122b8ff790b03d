//! The first pass: finds the regions of a query whose joins may be reordered, and makes a graph of each.
//!
//! For Impala's procedure a region is a run of inner joins. For the global search it also takes in the outer, semi
//! and anti joins around them. No statistics are needed yet.

mod gather;
mod region;

use planner_core::expr::{Expr, Predicate};
use planner_core::internal::Rewritten;
use planner_core::internal::logical::{Layout, Logical, QueryTree, RelId};
use planner_core::{Column, Search, Settings};
use recursive::recursive;
use slotmap::SecondaryMap;

pub(crate) use region::{Dependent, Equality, Region};

/// A query with its regions.
pub(crate) struct Regions<'a> {
    pub(crate) rewritten: &'a Rewritten,
    pub(crate) query: &'a QueryTree,
    pub(crate) layout: Layout,
    /// The search that they were found for.
    pub(crate) search: Search,
    is_all_straight: bool,
    /// Each region by its topmost operator.
    by_top: SecondaryMap<RelId, Region>,
    /// For a view's column that is another name for a column, that column. A region names only such columns.
    sources: Vec<Option<Column>>,
}

pub(crate) fn find<'a>(rewritten: &'a Rewritten, settings: &Settings, search: Search) -> Regions<'a> {
    let query = &rewritten.query;
    let mut regions = Regions {
        rewritten,
        query,
        layout: Layout::new(query),
        search,
        is_all_straight: settings.options.straight_join,
        by_top: SecondaryMap::new(),
        sources: vec![None; query.columns.len()],
    };
    regions.visit(query.root);
    regions
}

impl Regions<'_> {
    #[recursive]
    fn visit(&mut self, id: RelId) {
        let query = self.query;
        let rel = &query[id];
        let is_filtered_join =
            matches!(rel.op, Logical::Filter(_)) && matches!(query[rel.inputs[0]].op, Logical::Join(_));
        if self.search == Search::Global
            && (is_filtered_join || matches!(rel.op, Logical::InnerJoin(_) | Logical::Join(_)))
        {
            let region = self.widest_region(id);
            self.by_top.insert(id, region);
        } else if !matches!(rel.op, Logical::Limit { limit: Some(0), .. }) {
            rel.inputs.iter().for_each(|&input| self.visit(input));
            match &rel.op {
                Logical::InnerJoin(run) => drop(self.by_top.insert(id, self.region(run, &rel.inputs))),
                Logical::Project(items) => {
                    for item in items {
                        self.sources[item.column.index()] =
                            item.value.as_column().map(|source| self.column(source));
                    }
                }
                _ => {}
            }
        }
    }

    /// The region whose topmost operator this is.
    pub(crate) fn at(&self, id: RelId) -> Option<&Region> {
        self.by_top.get(id)
    }

    /// The operators above `id`, nearest first.
    pub(crate) fn ancestors(&self, id: RelId) -> impl Iterator<Item = RelId> {
        std::iter::successors(self.layout.parent(id), |&id| self.layout.parent(id))
    }

    /// A column by its first name.
    pub(crate) fn column(&self, column: Column) -> Column {
        self.sources.get(column.index()).copied().flatten().unwrap_or(column)
    }

    /// An expression over columns by their first names.
    pub(crate) fn expr(&self, expr: &Expr) -> Expr {
        expr.replace_columns(|column| Some((*self.sources.get(column.index())?)?.into()))
    }

    pub(crate) fn predicates(&self, predicates: &[Predicate]) -> Vec<Predicate> {
        let mut resolved = predicates.to_vec();
        resolved.iter_mut().for_each(|predicate| predicate.expr = self.expr(&predicate.expr));
        resolved
    }
}
