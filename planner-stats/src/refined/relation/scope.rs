//! The values of any expression over some relations.

use std::cell::RefCell;
use std::sync::Arc;

use planner_core::expr::{Comparison, Expr, Function};
use planner_core::{Column, DataType, Origin, Value};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Relation;
use super::functions::{by_kind, is_injective, linear, truncated};
use super::tuple::Tuple;
use crate::refined::Context;
use crate::refined::group::groups::groups;
use crate::refined::histogram::bucket::{Bucket, DEFAULT_RANGE_SELECTIVITY};
use crate::refined::histogram::overlap::{fraction_below, join_selectivity};
use crate::refined::histogram::point::Point;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::histogram::{DEFAULT_EQUALITY_SELECTIVITY, Histogram};
use crate::refined::math::ratio;
use crate::refined::predicate::formula::{Variables, constant};
use crate::refined::predicate::probability::probability;
use crate::refined::table::stats::TableStats;

/// The most rows of a sample on which an expression is evaluated to learn its values.
const MAX_EVALUATED_ROWS: usize = 128;

/// The relations that an expression may read, taken to be independent of each other.
pub(crate) struct Scope<'a> {
    pub context: Context<'a>,
    relations: Vec<&'a Relation>,
    /// The first column of each table, ascending, with its relation; empty if there are few relations to look in.
    tables: Vec<(usize, usize)>,
    views: RefCell<FxHashMap<Column, ColumnValues>>,
}

impl<'a> Scope<'a> {
    pub fn new(context: Context<'a>, relations: impl IntoIterator<Item = &'a Relation>) -> Self {
        const FEW: usize = 8;
        let (relations, mut tables) = (Vec::from_iter(relations), Vec::new());
        for (position, relation) in relations.iter().enumerate().filter(|_| relations.len() > FEW) {
            tables
                .extend(relation.tuples.iter().filter_map(|it| Some((it.source.table()?.1.start, position))));
        }
        tables.sort_unstable();
        Self { context, relations, tables, views: RefCell::default() }
    }

    /// The relation and the tuple that a column comes from.
    pub fn locate(&self, column: Column) -> Option<(usize, &'a Tuple)> {
        let in_relation = |position: usize| {
            let relation = self.relations[position];
            Some((position, &relation.tuples[relation.tuple_of(column)?]))
        };
        let table = self.tables[..self.tables.partition_point(|&(first, _)| first <= column.index())].last();
        table.map(|&(_, position)| position).into_iter().chain(0..self.relations.len()).find_map(in_relation)
    }

    /// The relation that a column comes from, or that a view's column is computed from.
    pub fn owner(&self, column: Column) -> Option<usize> {
        let located = self.locate(column).or_else(|| self.locate(*self.underlying(&column.into()).first()?));
        // A relation of which only the rows are known has no tuples to look in.
        located
            .map(|(relation, _)| relation)
            .or_else(|| self.relations.iter().position(|r| r.tuples.is_empty()))
    }

    /// The columns that an expression reads, with those of views replaced by what they read.
    pub fn underlying(&self, expr: &Expr) -> Vec<Column> {
        let (mut found, mut pending, mut seen) = (Vec::new(), expr.columns(), FxHashSet::default());
        while let Some(column) = pending.pop() {
            match self.context.columns.origin(column) {
                Origin::View(expr) if seen.insert(column) => pending.extend(expr.columns()),
                Origin::View(_) => {}
                _ => found.push(column),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn rows(&self) -> f64 {
        self.relations.iter().map(|relation| relation.rows).fold(1.0, f64::max)
    }

    /// The histogram of each variable of some formulas.
    pub fn histograms(&self, variables: &Variables) -> Vec<Arc<Histogram>> {
        variables.exprs.iter().map(|expr| self.opaque(expr).histogram).collect()
    }

    #[recursive]
    pub fn values(&self, expr: &Expr) -> ColumnValues {
        let is_logical = expr.as_call().is_some_and(|(function, _)| {
            matches!(
                function,
                Function::And
                    | Function::Or
                    | Function::Not
                    | Function::Compare(_)
                    | Function::In { .. }
                    | Function::IsNull { .. }
            )
        });
        if !is_logical {
            return self.opaque(expr);
        }
        let mut variables = Variables::default();
        let formula = variables.formula(expr);
        ColumnValues::new(
            Histogram::boolean(probability(&formula, &self.histograms(&variables)), 0.0),
            self.rows(),
        )
    }

    /// The values of an expression that a formula cannot take apart.
    #[recursive]
    fn opaque(&self, expr: &Expr) -> ColumnValues {
        let (function, args) = match expr {
            Expr::Column(column) => return self.column(*column),
            _ if expr.is_constant() => {
                let known = constant(expr).map(|value| Histogram::of_values([(Point::of(&value), 1.0)]));
                return ColumnValues::new(known.unwrap_or_else(|| Histogram::uniform(1.0)), 1.0);
            }
            _ => expr.as_call().unwrap_or((&Function::Not, &[])),
        };
        if expr.data_type() == DataType::Boolean {
            return ColumnValues::new(self.outcomes(function, args), self.rows());
        }
        let args: Vec<(&Expr, ColumnValues)> = args.iter().map(|arg| (arg, self.values(arg))).collect();
        let varying = args.iter().filter(|(arg, _)| !arg.is_constant()).map(|(_, values)| values);
        let Some(widest) = varying.max_by(|a, b| a.distinct().total_cmp(&b.distinct())) else {
            return ColumnValues::new(Histogram::unknown(self.rows()), self.rows());
        };
        let has_few_values =
            !matches!(expr.data_type(), DataType::Decimal { .. } | DataType::Float | DataType::Double);
        let histogram = linear(expr, function, &args)
            .or_else(|| truncated(expr, function, &args))
            .or_else(|| has_few_values.then(|| self.on_sample(expr, widest.histogram.distinct()))?)
            .or_else(|| by_kind(function, &args));
        let is_ndv_guess = widest.histogram.is_ndv_guess || !is_injective(function, expr.data_type());
        widest
            .with(histogram.unwrap_or_else(|| Histogram { is_ndv_guess, ..widest.histogram.without_range() }))
    }

    fn column(&self, column: Column) -> ColumnValues {
        if let Some((_, tuple)) = self.locate(column) {
            return tuple.values(column, self.context);
        }
        if let Some(known) = self.views.borrow().get(&column) {
            return known.clone();
        }
        let values = match self.context.columns.origin(column) {
            Origin::View(expr) | Origin::Key(expr) | Origin::SharedKey(expr) => self.values(expr),
            // Its table's rows are unknown.
            Origin::Stored(source, position) => {
                ColumnValues::new(self.context.tables.get(&source.table).histogram(*position), self.rows())
            }
            _ => ColumnValues::new(Histogram::unknown(self.rows()), self.rows()),
        };
        self.views.borrow_mut().insert(column, values.clone());
        values
    }

    /// The selectivity of a predicate that does not compare with constants, such as `a.x < b.y`, as a Boolean
    /// histogram.
    fn outcomes(&self, function: &Function, args: &[Expr]) -> Histogram {
        let guess = |fraction| Histogram { is_ndv_guess: true, ..Histogram::boolean(fraction, 0.0) };
        let (op, a, b) = match (function, args) {
            (Function::Compare(op), [a, b]) => (*op, self.values(a).histogram, self.values(b).histogram),
            (Function::In { negated: true }, _) => return guess(1.0 - DEFAULT_EQUALITY_SELECTIVITY),
            _ => return guess(DEFAULT_EQUALITY_SELECTIVITY),
        };
        let neither_null = (1.0 - a.nulls) * (1.0 - b.nulls);
        let at_extreme = self
            .extreme_selectivity(&args[0], &args[1])
            .or_else(|| self.extreme_selectivity(&args[1], &args[0]));
        let equal = neither_null * join_selectivity(&a, &b).max(at_extreme.unwrap_or(0.0));
        let below = |a, b, ties: f64| {
            fraction_below(a, b).map(|fraction| (fraction + ties * equal / 2.0).clamp(0.0, neither_null))
        };
        let fraction = match op {
            Comparison::Eq => Some(equal),
            Comparison::NotEq => Some(neither_null - equal),
            Comparison::NotDistinct => Some(equal + a.nulls * b.nulls),
            Comparison::Distinct => Some(1.0 - equal - a.nulls * b.nulls),
            Comparison::Lt => below(&a, &b, -1.0),
            Comparison::LtEq => below(&a, &b, 1.0),
            Comparison::Gt => below(&b, &a, -1.0),
            Comparison::GtEq => below(&b, &a, 1.0),
        };
        let nulls = if op.is_null_safe() { 0.0 } else { 1.0 - neither_null };
        let known = |fraction| Histogram {
            is_ndv_guess: a.is_ndv_guess || b.is_ndv_guess,
            ..Histogram::boolean(fraction, nulls)
        };
        fraction.map_or_else(|| guess(DEFAULT_RANGE_SELECTIVITY * neither_null), known)
    }

    /// For `x = max(x) OVER (PARTITION BY …)`, the fraction of rows that is one for each partition.
    fn extreme_selectivity(&self, value: &Expr, extreme: &Expr) -> Option<f64> {
        let extreme = extreme.as_column()?;
        let Origin::Window(window) = self.context.columns.origin(extreme) else { return None };
        let input = self.locate(extreme)?.1.source.inputs.first()?;
        let is_extreme = matches!(&*window.call.name, "min" | "max" | "first_value");
        (is_extreme && window.call.args.first() == Some(value))
            .then(|| ratio(groups(self.context, input, &window.partition_by), input.rows).min(1.0))
    }

    /// The values of an expression over one table, from its sample.
    fn on_sample(&self, expr: &Expr, most: f64) -> Option<Histogram> {
        let first = *expr.columns().first()?;
        let (_, tuple) = self.locate(first).filter(|(_, tuple)| tuple.null_extended == 0.0)?;
        let (sample, _) = tuple.source.sampled(first)?;
        let uniform_rows = tuple
            .selection
            .uniform_rows
            .as_deref()
            .filter(|uniform_rows| sample.is_complete || uniform_rows.len() >= MAX_EVALUATED_ROWS / 4);
        let count = uniform_rows.map_or(sample.len, <[usize]>::len);
        let rows = (0..count)
            .step_by(count.div_ceil(MAX_EVALUATED_ROWS).max(1))
            .map(|i| uniform_rows.map_or(i, |uniform_rows| uniform_rows[i]));
        let sample_scan = tuple.source.sample_scan(TableStats::uniform)?;
        let results: Vec<Value> = rows.map(|row| sample_scan.evaluate(expr, row)).collect::<Option<_>>()?;
        let mut seen = Histogram::of_values(results.iter().map(|value| (Point::of(value), 1.0)));
        seen.is_discrete = expr.data_type().is_integer();
        if !sample.is_complete || results.len() < count {
            // Good-Turing: the values that were seen once stand for all that were not seen.
            let times = |fraction: f64| (fraction * results.len() as f64).round();
            let once = seen.common.extract_if(.., |(_, fraction)| times(*fraction) == 1.0).count() as f64;
            let twice = seen.common.iter().filter(|(_, fraction)| times(*fraction) == 2.0).count() as f64;
            let distinct = if twice > 0.0 { once + once * once / (2.0 * twice) } else { most };
            let others = Bucket::anywhere(ratio(once, results.len() as f64), distinct.min(most).max(1.0));
            seen.buckets.extend((once > 0.0).then_some(others));
        }
        Some(seen).filter(|_| !results.is_empty())
    }
}
