//! Distinct values and sizes of columns and expressions. No filter or join changes them.

use itertools::Itertools;
use planner_core::engine::PlannerRules;
use planner_core::expr::{Expr, Function};
use planner_core::{Column, Columns, DataType, Origin, Table, Value};
use recursive::recursive;
use rustc_hash::FxHashSet;

use super::{MAX_ROWS, RowCount};

#[derive(Clone, Copy, Default)]
struct Slot {
    ndv: Option<f64>,
    /// The average length of a string.
    length: Option<f32>,
}

/// Impala's statistics for every column of one query.
pub struct ColumnStats<'a> {
    pub(super) columns: &'a Columns,
    pub(super) rules: &'a PlannerRules,
    /// For the derived columns; a stored one is looked up when it is needed.
    derived: Vec<Slot>,
}

impl<'a> ColumnStats<'a> {
    /// The statistics of these columns under an engine's rules.
    pub fn new(columns: &'a Columns, rules: &'a PlannerRules) -> Self {
        let mut stats = Self { columns, rules, derived: Vec::with_capacity(columns.len()) };
        for column in columns.iter() {
            let slot = stats.derive(columns.origin(column));
            stats.derived.push(slot);
        }
        stats
    }

    fn derive(&self, origin: &Origin) -> Slot {
        let (ndv, length) = match origin {
            Origin::View(expr) | Origin::Key(expr) => (self.ndv(expr), self.length(expr)),
            // Impala gathers it from the classes with a CASE that has no ELSE.
            Origin::SharedKey(expr) => (self.ndv(expr).map(|ndv| ndv + 1.0), None),
            Origin::Aggregate(call) => (self.largest_ndv(&call.args), None),
            Origin::Window(window) => (self.largest_ndv(&window.call.args), None),
            Origin::Union(sources) => {
                (self.union_ndv(sources), sources.first().and_then(|&first| self.slot(first).length))
            }
            _ => (None, None),
        };
        Slot { ndv, length }
    }

    /// The sum over the operands. Since 4.3, a table's column that an earlier operand read adds nothing.
    fn union_ndv(&self, sources: &[Column]) -> Option<f64> {
        let (mut sum, mut seen) = (0.0, FxHashSet::default());
        for (operand, &source) in sources.iter().enumerate() {
            let stored = self.rules.counts_union_sources_once.then(|| self.stored_sources(source)).flatten();
            let unseen = stored.and_then(|stored| {
                let counts = stored.into_iter().map(|(table, position)| {
                    let is_new = seen.insert((&table.name, position));
                    stored_ndv(table, position).map(|ndv| if is_new { ndv } else { 0.0 })
                });
                // All are seen from now on, even if one has no count.
                counts.collect_vec().into_iter().sum::<Option<f64>>()
            });
            sum += self.slot(source).ndv?.min(unseen.filter(|_| operand > 0).unwrap_or(MAX_ROWS));
        }
        Some(MAX_ROWS.min(sum))
    }

    /// The tables' columns whose values a column has; `None` if it has any others.
    fn stored_sources(&self, column: Column) -> Option<Vec<(&'a Table, usize)>> {
        let (mut found, mut pending) = (Vec::new(), vec![column]);
        while let Some(column) = pending.pop() {
            match self.columns.origin(column) {
                Origin::Stored(source, position) => found.push((&*source.table, *position)),
                Origin::View(expr) | Origin::Key(expr) => pending.push(expr.as_cast_column()?),
                Origin::Union(sources) => pending.extend(sources.iter()),
                _ => return None,
            }
        }
        Some(found)
    }

    fn slot(&self, column: Column) -> Slot {
        let Origin::Stored(source, position) = self.columns.origin(column) else {
            return self.derived.get(column.index()).copied().unwrap_or_default();
        };
        let Some(stored) = source.table.columns.get(*position) else { return Slot::default() };
        // A column of only NULLs has no distinct values, but forms one group.
        let ndv = stored_ndv(&source.table, *position)
            .map(|ndv| if stored.nulls == Some(0) { ndv } else { ndv.max(1.0) });
        let rows = source.table.rows.filter(|&rows| rows > 0).map_or(MAX_ROWS, |rows| rows as f64);
        Slot { ndv: ndv.map(|ndv| ndv.min(rows)), length: stored.avg_size.map(|length| length as f32) }
    }

    /// The distinct values of an expression.
    #[recursive]
    pub fn ndv(&self, expr: &Expr) -> Option<f64> {
        match expr.as_call() {
            _ if expr.is_constant() => Some(1.0),
            None => self.slot(expr.as_column()?).ndv,
            Some((&Function::Case { has_operand }, args)) => self.case_ndv(args.get(has_operand.into()..)?),
            Some((Function::Named(_) | Function::Cast(_), args)) => self.largest_ndv(args),
            Some(_) if expr.data_type() == DataType::Boolean => Some(3.0),
            Some((_, args)) => self.largest_ndv(args),
        }
    }

    /// One for each constant outcome, a missing `ELSE` included, plus the largest count of the others.
    fn case_ndv(&self, branches: &[Expr]) -> Option<f64> {
        let outcomes = branches.chunks(2).filter_map(<[Expr]>::last);
        let (constants, others): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| outcome.is_constant());
        let largest = others.into_iter().try_fold(0.0, |most, outcome| Some(self.ndv(outcome)?.max(most)))?;
        let lacks_else = branches.len().is_multiple_of(2);
        Some(largest + (constants.into_iter().unique().count() + usize::from(lacks_else)) as f64)
    }

    /// A function without arguments, such as `count(*)` or `rank()`, looks constant to Impala.
    fn largest_ndv(&self, args: &[Expr]) -> Option<f64> {
        let mut varying = args.iter().filter(|arg| !arg.is_constant()).peekable();
        if varying.peek().is_none() {
            Some(1.0)
        } else {
            varying.filter_map(|arg| self.ndv(arg)).reduce(f64::max)
        }
    }

    /// The distinct values of a list: the product of its members'.
    pub fn combined_ndv<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<f64> {
        exprs.into_iter().try_fold(1.0, |product, expr| Some(MAX_ROWS.min(product * self.ndv(expr)?)))
    }

    /// A stored column's rows, if it has some, and its NULLs. For a partition column Impala counts NULL partitions.
    pub(super) fn rows_and_nulls(&self, column: Column) -> Option<(f64, f64)> {
        let &Origin::Stored(ref source, position) = self.columns.origin(column) else { return None };
        let nulls = match partition_values(&source.table, position) {
            Some(values) => values.filter(|value| value.is_null()).count() as f64,
            None => source.table.columns.get(position)?.nulls? as f64,
        };
        Some((source.table.rows.filter(|&rows| rows > 0)? as f64, nulls))
    }

    /// The average length of a string column, bare or under one cast.
    pub(super) fn length(&self, expr: &Expr) -> Option<f32> {
        self.slot(expr.as_cast_column().filter(|column| column.data_type().is_text())?).length
    }

    /// The average bytes of a tuple with these slots.
    pub fn tuple_size(&self, slots: &[Expr]) -> f32 {
        slots.iter().fold(0.0, |sum, slot| sum + average_size(slot.data_type(), self.length(slot)))
    }

    /// The rows and distinct values of the table column that a join key stands for.
    pub(super) fn base_of(&self, key: &Expr) -> Option<BaseColumn> {
        let mut column = key.as_column()?;
        if let Origin::View(Expr::Call(_)) = self.columns.origin(column) {
            return None;
        }
        loop {
            column = match self.columns.origin(column) {
                Origin::View(expr) | Origin::Key(expr) => expr.as_cast_column()?,
                Origin::Union(sources) if sources.len() == 1 => sources[0],
                Origin::Stored(source, position) => {
                    let RowCount::Good(rows) = RowCount::of_table(&source.table) else { return None };
                    let ndv = stored_ndv(&source.table, *position)?.min(rows as f64);
                    return Some(BaseColumn {
                        column,
                        scan: column.index() - position,
                        rows: rows as f64,
                        ndv,
                    });
                }
                _ => return None,
            };
        }
    }

    /// The distinct values of a key that is a slot, bare or under one cast, once views are expanded.
    pub(super) fn slot_ndv(&self, key: &Expr) -> Option<f64> {
        let expanded = match key.as_column().map(|column| self.columns.origin(column)) {
            Some(Origin::View(definition)) => definition,
            _ => key,
        };
        self.slot(expanded.as_cast_column()?).ndv
    }
}

/// A table's column as Impala's join formulas see it, whatever lies between the table and the join.
#[derive(Clone, Copy, Debug)]
pub struct BaseColumn {
    /// The column of a scan.
    pub column: Column,
    /// The same for all columns of one scan.
    pub(super) scan: usize,
    /// Its table's rows.
    pub rows: f64,
    /// Its distinct values.
    pub ndv: f64,
}

pub(super) fn average_size(data_type: DataType, length: Option<f32>) -> f32 {
    data_type.slot_size() as f32 + length.filter(|_| data_type.is_variable_length()).unwrap_or(0.0)
}

/// A partition column has as many distinct values as its partitions do, NULL included.
pub(super) fn stored_ndv(table: &Table, position: usize) -> Option<f64> {
    Some(match partition_values(table, position) {
        None => table.columns.get(position)?.ndv? as f64,
        Some(_) if table.partition_columns.len() == 1 => table.partitions.len() as f64,
        Some(values) => values.unique().count() as f64,
    })
}

/// A column's value in each partition, if it is a partition column and the catalog lists them.
fn partition_values(table: &Table, position: usize) -> Option<impl Iterator<Item = &Value>> {
    let key = table.partition_columns.iter().position(|&key| key == position)?;
    let values = table.partitions.iter().filter_map(move |partition| partition.values.get(key));
    (!table.partitions.is_empty()).then_some(values)
}
