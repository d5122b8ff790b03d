//! What the operators above a region want of its rows, which the global search prices in.

use planner_core::Column;
use planner_core::engine::RowLayout;
use planner_core::expr::Expr;
use planner_core::internal::logical::{Logical, RelId};

use super::Lowering;
use crate::search::Grouping;

impl Lowering<'_, '_> {
    /// The columns of the region at `top` that are read above it, if the engine drops the others.
    pub(super) fn columns_read_above(&self, top: RelId) -> Vec<Column> {
        if self.sized.engine().rows.layout != RowLayout::LiveColumns {
            return Vec::new();
        }
        let is_read_above = |column: &Column| {
            let last_reader = self.regions.rewritten.last_readers.get(column.index()).copied().flatten();
            last_reader.is_none_or(|reader| !self.regions.layout.is_within(reader, top))
        };
        self.query
            .columns_of(top)
            .into_iter()
            .filter(is_read_above)
            .map(|column| self.regions.column(column))
            .collect()
    }

    /// The aggregate or window that reads the joined rows, if it has keys, and those of them that are the region's columns.
    pub(super) fn grouping_above(&self, top: RelId) -> Option<(Grouping, Vec<Column>)> {
        let is_transparent =
            |above: RelId| matches!(self.query[above].op, Logical::Project(_) | Logical::Filter(_));
        let reader = self.regions.ancestors(top).find(|&above| !is_transparent(above))?;
        let (stats, mut grouping) = (self.sized.estimates.stats(), Grouping::default());
        let keys: Vec<Expr> = match &self.query[reader].op {
            Logical::Aggregate(aggregation) => {
                let keys = Vec::from_iter(aggregation.all_keys().map(|key| self.regions.expr(&key.value)));
                grouping.groups = stats.combined_ndv(&keys);
                grouping.row_size =
                    Some(stats.tuple_size(&Vec::from_iter(aggregation.outputs().map(Expr::from))).into());
                keys
            }
            Logical::Window(calls) => {
                calls.first()?.value.partition_by.iter().map(|key| self.regions.expr(key)).collect()
            }
            _ => return None,
        };
        let columns = Vec::from_iter(
            keys.iter().filter_map(Expr::as_column).filter(|&key| self.regions.layout.contains(top, key)),
        );
        grouping.has_other_keys = columns.len() < keys.len();
        (!keys.is_empty()).then_some((grouping, columns))
    }
}
