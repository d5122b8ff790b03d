//! The values of any expression over some relations.

use std::cell::RefCell;
use std::sync::Arc;

use planner_core::expr::{Comparison, Expr, Function};
use planner_core::{Column, DataType, Origin, Value};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{by_kind, linear, truncated};
use super::part::Part;
use super::relation::Relation;
use crate::refined::Context;
use crate::refined::condition::formula::{Variables, constant};
use crate::refined::condition::probability::probability;
use crate::refined::group::groups::groups;
use crate::refined::shares::bucket::{BOUND_GUESS, Bucket};
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::{Distribution, EQUALITY_GUESS};
use crate::refined::shares::overlap::{chance_to_match, share_below};
use crate::refined::shares::point::Point;
use crate::refined::shares::values::Values;

/// The most rows of a sample on which an expression is evaluated to learn its values.
const EVALUATED: usize = 128;

/// Relations whose rows are combined at random.
pub(crate) struct Scope<'a> {
    pub context: Context<'a>,
    relations: Vec<&'a Relation>,
    views: RefCell<FxHashMap<Column, Values>>,
}

impl<'a> Scope<'a> {
    pub fn new(context: Context<'a>, relations: impl IntoIterator<Item = &'a Relation>) -> Self {
        Self { context, relations: relations.into_iter().collect(), views: RefCell::default() }
    }

    /// The relation and the part that a column comes from.
    pub fn locate(&self, column: Column) -> Option<(usize, &'a Part)> {
        let in_relation = |(position, relation): (usize, &&'a Relation)| {
            Some((position, &relation.parts[relation.part_of(column)?]))
        };
        self.relations.iter().enumerate().find_map(in_relation)
    }

    /// The relation that a column comes from, or that a view's column is computed from.
    pub fn owner(&self, column: Column) -> Option<usize> {
        let located = self.locate(column).or_else(|| self.locate(*self.underlying(&column.into()).first()?));
        // A relation of which only the rows are known has no parts to look in.
        located
            .map(|(relation, _)| relation)
            .or_else(|| self.relations.iter().position(|r| r.parts.is_empty()))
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

    /// The distribution of each variable of some formulas.
    pub fn distributions(&self, variables: &Variables) -> Vec<Arc<Distribution>> {
        variables.exprs.iter().map(|expr| self.opaque(expr).distribution).collect()
    }

    #[recursive]
    pub fn values(&self, expr: &Expr) -> Values {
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
        Values::new(
            Distribution::boolean(probability(&formula, &self.distributions(&variables)), 0.0),
            self.rows(),
        )
    }

    /// The values of an expression that a formula cannot take apart.
    #[recursive]
    fn opaque(&self, expr: &Expr) -> Values {
        let (function, args) = match expr {
            Expr::Column(column) => return self.column(*column),
            _ if expr.is_constant() => {
                let known = constant(expr).map(|value| Distribution::listed([(Point::of(&value), 1.0)]));
                return Values::new(known.unwrap_or_else(|| Distribution::uniform(1.0)), 1.0);
            }
            _ => expr.as_call().unwrap_or((&Function::Not, &[])),
        };
        if expr.data_type() == DataType::Boolean {
            return Values::new(self.outcomes(function, args), self.rows());
        }
        let args: Vec<(&Expr, Values)> = args.iter().map(|arg| (arg, self.values(arg))).collect();
        let varying = args.iter().filter(|(arg, _)| !arg.is_constant()).map(|(_, values)| values);
        let Some(widest) = varying.max_by(|a, b| a.distinct().total_cmp(&b.distinct())) else {
            return Values::new(Distribution::unknown(self.rows()), self.rows());
        };
        let has_few_values =
            !matches!(expr.data_type(), DataType::Decimal { .. } | DataType::Float | DataType::Double);
        let distribution = linear(expr, function, &args)
            .or_else(|| truncated(expr, function, &args))
            .or_else(|| has_few_values.then(|| self.on_sample(expr, widest.distribution.distinct()))?)
            .or_else(|| by_kind(function, &args));
        widest.with(distribution.unwrap_or_else(|| widest.distribution.unplaced()))
    }

    fn column(&self, column: Column) -> Values {
        if let Some((_, part)) = self.locate(column) {
            return part.values(column, self.context);
        }
        if let Some(known) = self.views.borrow().get(&column) {
            return known.clone();
        }
        let values = match self.context.columns.origin(column) {
            Origin::View(expr) | Origin::Key(expr) | Origin::SharedKey(expr) => self.values(expr),
            // Its table's rows are unknown.
            Origin::Stored(source, position) => {
                Values::new(self.context.tables.get(&source.table).distribution(*position), self.rows())
            }
            _ => Values::new(Distribution::unknown(self.rows()), self.rows()),
        };
        self.views.borrow_mut().insert(column, values.clone());
        values
    }

    /// How often a condition that does not compare with constants is true.
    fn outcomes(&self, function: &Function, args: &[Expr]) -> Distribution {
        let guess = |share| Distribution { guessed: true, ..Distribution::boolean(share, 0.0) };
        let (op, a, b) = match (function, args) {
            (Function::Compare(op), [a, b]) => {
                (*op, self.values(a).distribution, self.values(b).distribution)
            }
            (Function::In { negated: true }, _) => return guess(1.0 - EQUALITY_GUESS),
            _ => return guess(EQUALITY_GUESS),
        };
        let neither_null = (1.0 - a.nulls) * (1.0 - b.nulls);
        let at_extreme =
            self.extreme_share(&args[0], &args[1]).or_else(|| self.extreme_share(&args[1], &args[0]));
        let equal = neither_null * chance_to_match(&a, &b).max(at_extreme.unwrap_or(0.0));
        let below = |a, b, ties: f64| {
            share_below(a, b).map(|share| (share + ties * equal / 2.0).clamp(0.0, neither_null))
        };
        let share = match op {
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
        let known =
            |share| Distribution { guessed: a.guessed || b.guessed, ..Distribution::boolean(share, nulls) };
        share.map_or_else(|| guess(BOUND_GUESS * neither_null), known)
    }

    /// For `x = max(x) OVER (PARTITION BY …)`, the share of rows that is one for each partition.
    fn extreme_share(&self, value: &Expr, extreme: &Expr) -> Option<f64> {
        let extreme = extreme.as_column()?;
        let Origin::Window(window) = self.context.columns.origin(extreme) else { return None };
        let input = self.locate(extreme)?.1.source.inputs.first()?;
        let is_extreme = matches!(&*window.call.name, "min" | "max" | "first_value");
        (is_extreme && window.call.args.first() == Some(value))
            .then(|| ratio(groups(self.context, input, &window.partition_by), input.rows).min(1.0))
    }

    /// The values of an expression over one table, from its sample.
    fn on_sample(&self, expr: &Expr, most: f64) -> Option<Distribution> {
        let first = *expr.columns().first()?;
        let (_, part) = self.locate(first).filter(|(_, part)| part.padded == 0.0)?;
        let (sample, _) = part.source.sampled(first)?;
        let picked = part
            .selection
            .picked
            .as_deref()
            .filter(|picked| sample.is_complete || picked.len() >= EVALUATED / 4);
        let count = picked.map_or(sample.len, <[usize]>::len);
        let rows = (0..count)
            .step_by(count.div_ceil(EVALUATED).max(1))
            .map(|i| picked.map_or(i, |picked| picked[i]));
        let listing = part.source.listing(|column| &column.sample)?;
        let results: Vec<Value> = rows.map(|row| listing.evaluate(expr, row)).collect::<Option<_>>()?;
        let mut seen = Distribution::listed(results.iter().map(|value| (Point::of(value), 1.0)));
        seen.whole = expr.data_type().is_integer();
        if !sample.is_complete || results.len() < count {
            // Values that were seen once stand for all that were not seen.
            let times = |share: f64| (share * results.len() as f64).round();
            let once = seen.common.extract_if(.., |(_, share)| times(*share) == 1.0).count() as f64;
            let twice = seen.common.iter().filter(|(_, share)| times(*share) == 2.0).count() as f64;
            let distinct = if twice > 0.0 { once + once * once / (2.0 * twice) } else { most };
            let others = Bucket::anywhere(ratio(once, results.len() as f64), distinct.min(most).max(1.0));
            seen.buckets.extend((once > 0.0).then_some(others));
        }
        Some(seen).filter(|_| !results.is_empty())
    }
}
