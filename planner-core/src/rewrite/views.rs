//! Dissolves the views that stand between joins, so that one search can order the tables inside and outside them.
//!
//! A view's columns are replaced by their definitions, which are then evaluated after the joins above it:
//!
//! ```sql
//! (SELECT coalesce(a.x, 0) AS y FROM a JOIN b …) v JOIN c        -- dissolves
//! (SELECT coalesce(a.x, 0) AS y FROM a JOIN b …) v RIGHT JOIN c  -- stays: a padded `y` is NULL, not 0
//! ```

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use crate::columns::Column;
use crate::expr::Expr;
use crate::limits::Limit;
use crate::logical::{Logical, QueryTree, RelId};
use crate::plan::JoinKind;

/// Each view of a stack may double a definition.
const LARGEST_DEFINITION: u32 = 64;

/// What lies between an operator and the view or aggregate that last reads its columns.
#[derive(Clone, Copy, Default)]
struct Above {
    /// Whether an expression can stand in for one of its columns all the way.
    takes_definitions: bool,
    /// Whether its rows go into a join, past filters and views.
    is_join: bool,
    /// Whether an outer, semi or anti join reads them, which would have no key if that became a constant.
    needs_keys: bool,
}

/// Leaves an empty filter in the place of each such view, and returns whether there was one.
pub(super) fn dissolve(query: &mut QueryTree) -> bool {
    // No search may get more tables than one join may have.
    if query.rels.len() > Limit::JOINED_TABLES.most {
        return false;
    }
    let order = query.post_order();
    let above = survey(query, &order);
    let mut definitions = FxHashMap::<Column, Expr>::default();
    for id in order {
        let is_between_joins = above[id].takes_definitions && above[id].is_join && reads_join(query, id);
        let op = &mut query.rels[id].op;
        if !definitions.is_empty() {
            op.exprs_mut().into_iter().for_each(|expr| substitute(expr, &definitions));
        }
        if let Logical::Project(items) = op
            && is_between_joins
            && items.iter().all(|item| may_move(&item.value, above[id]))
        {
            definitions.extend(items.drain(..).map(|item| (item.column, item.value)));
            *op = Logical::Filter(Vec::new());
        }
    }
    if !definitions.is_empty() {
        query.columns.change_definitions(|expr| substitute(expr, &definitions));
    }
    !definitions.is_empty()
}

fn may_move(definition: &Expr, above: Above) -> bool {
    definition.is_deterministic()
        && definition.size() <= LARGEST_DEFINITION
        && !(above.needs_keys && definition.is_constant())
}

fn substitute(expr: &mut Expr, definitions: &FxHashMap<Column, Expr>) {
    *expr = expr.replace_columns(|column| definitions.get(&column).cloned());
}

fn survey(query: &QueryTree, post_order: &[RelId]) -> SecondaryMap<RelId, Above> {
    let mut above = SecondaryMap::from_iter([(query.root, Above::default())]);
    for &id in post_order.iter().rev() {
        let own = above[id];
        for (side, &input) in query[id].inputs.iter().enumerate() {
            let seen = match &query[id].op {
                Logical::Filter(_) => own,
                Logical::Project(_) => Above { takes_definitions: true, ..own },
                Logical::Aggregate(_) => Above { takes_definitions: true, ..Above::default() },
                Logical::InnerJoin(run) if !run.straight => Above { is_join: true, ..own },
                Logical::Join(join) if !join.straight && keeps_whole(join.kind, side) => {
                    Above { is_join: true, needs_keys: true, ..own }
                }
                Logical::Window(_) | Logical::Sort(_) | Logical::Limit { .. } => {
                    Above { is_join: false, ..own }
                }
                _ => Above::default(),
            };
            above.insert(input, seen);
        }
    }
    above
}

/// Whether a join passes one side's rows on, never padded.
fn keeps_whole(kind: JoinKind, side: usize) -> bool {
    match kind {
        JoinKind::LeftOuter | JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::NullAwareLeftAnti => {
            side == 0
        }
        JoinKind::RightOuter | JoinKind::RightSemi | JoinKind::RightAnti => side == 1,
        _ => false,
    }
}

/// Whether an operator reads a join, past filters.
fn reads_join(query: &QueryTree, id: RelId) -> bool {
    let first_input = |&id: &RelId| query[id].inputs.first().copied();
    let mut below = std::iter::successors(first_input(&id), first_input).map(|id| &query[id].op);
    matches!(
        below.find(|op| !matches!(op, Logical::Filter(_))),
        Some(Logical::InnerJoin(_) | Logical::Join(_))
    )
}
