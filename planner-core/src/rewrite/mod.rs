//! The rewrites that need no statistics. A query goes in as written and comes out with:
//!
//! - for the global search, no views between its joins;
//! - its expressions simplified;
//! - each predicate at the lowest operator that may evaluate it, and copied to the columns that it implies;
//! - only the columns that something reads.

mod classes;
mod constants;
mod outer_joins;
mod partitions;
mod placed;
mod prune;
mod pushdown;
mod reduction;
mod simplify;
mod transfer;
mod types;
mod views;

use slotmap::SecondaryMap;

pub use classes::unite_classes;
pub use partitions::{is_partition_predicate, prune_partitions};
pub use prune::columns_read_by;
pub use simplify::factor_common_conjuncts;

use crate::expr::Expr;
use crate::logical::{Layout, QueryTree, RelId};
use crate::query::Query;
use crate::settings::{Search, Settings};

/// A query that is ready for join ordering.
#[derive(Debug)]
pub struct Rewritten {
    /// The operators. A scan's predicates are in one filter right above it.
    pub query: QueryTree,
    /// For each sort, what the operators above it read.
    pub sort_outputs: SecondaryMap<RelId, Vec<Expr>>,
    /// For each column, the topmost operator that reads it; `None` for a column of the result.
    pub last_readers: Vec<Option<RelId>>,
}

/// Runs all rewrites.
pub fn rewrite(query: &Query, settings: &Settings) -> Rewritten {
    let (options, rules) = (&settings.options, &settings.engine().rules);
    let mut query = query.0.clone();
    let dissolves = settings.search == Search::Global && !options.straight_join;
    if dissolves {
        views::dissolve(&mut query);
    }
    let mut layout = Layout::new(&query);
    if options.enable_expr_rewrites {
        simplify::simplify_query(&mut query, &layout, options, rules);
    }
    let tightens = options.enable_outer_join_to_inner_transformation
        || settings.search == Search::Global
        || settings.engine().abilities.simplifies_outer_joins;
    if tightens && !options.straight_join {
        outer_joins::tighten(&mut query, &layout);
        // A view that is no longer padded can dissolve, and conditions then reach the outer joins in it.
        if dissolves && views::dissolve(&mut query) {
            let layout = Layout::new(&query);
            outer_joins::tighten(&mut query, &layout);
        }
        layout = Layout::new(&query);
    }
    pushdown::place_predicates(&mut query, &layout, rules);
    prune::drop_unused_columns(query)
}
