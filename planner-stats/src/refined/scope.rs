//! The values of any expression over some relations.

use std::cell::RefCell;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{Arithmetic, Comparison, Expr, Function, TimeUnit};
use planner_core::{Column, DataType, Origin, Value};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::distribution::{BOUND_GUESS, Bucket, Distribution, EQUALITY_GUESS, ratio};
use super::formula::{Variables, constant, uncast};
use super::overlap::{chance_to_match, share_below, united};
use super::probability::probability;
use super::relation::{Part, Relation};
use super::set::Point;
use super::values::Values;

/// The most rows of a sample on which an expression is evaluated to learn its values.
const EVALUATED: usize = 128;

/// Relations whose rows are combined at random.
pub(super) struct Scope<'a> {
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
        let equal = neither_null * chance_to_match(&a, &b);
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

/// A cast, or a shift or stretch by a constant.
fn linear(expr: &Expr, function: &Function, args: &[(&Expr, Values)]) -> Option<Distribution> {
    let number = |arg: &Expr| constant(arg)?.as_f64();
    let (operand, factor, shift) = match (function, args) {
        (Function::Cast(_), [(_, operand)]) if uncast(expr) != expr => match expr.data_type().is_text() {
            true => return Some(Distribution::clone(&operand.distribution)),
            false => (operand, 1.0, 0.0),
        },
        (
            Function::AddInterval(TimeUnit::Day) | Function::Arithmetic(Arithmetic::Add),
            [(_, operand), (by, _)],
        ) if by.is_constant() => (operand, 1.0, number(by)?),
        (Function::Arithmetic(op), [(left, a), (right, b)]) => match (op, number(left), number(right)) {
            (Arithmetic::Add, Some(shift), None) => (b, 1.0, shift),
            (Arithmetic::Subtract, None, Some(shift)) => (a, 1.0, -shift),
            (Arithmetic::Multiply, Some(factor), None) => (b, factor, 0.0),
            (Arithmetic::Multiply, None, Some(factor)) => (a, factor, 0.0),
            (Arithmetic::Divide, None, Some(divisor)) => (a, 1.0 / divisor, 0.0),
            _ => return None,
        },
        _ => return None,
    };
    let whole = operand.distribution.whole && factor == 1.0 && shift.fract() == 0.0;
    let mapped =
        (factor > 0.0 && factor.is_finite()).then(|| operand.distribution.mapped(|x| x * factor + shift));
    Some(Distribution { whole, ..mapped?? })
}

/// What the kind of function tells about its results.
fn by_kind(function: &Function, args: &[(&Expr, Values)]) -> Option<Distribution> {
    let any_of = |outcomes: Vec<&Values>| {
        let share = 1.0 / outcomes.len() as f64;
        let outcomes = outcomes.iter().map(|values| Distribution::clone(&values.distribution).scaled(share));
        Some(Distribution { guessed: true, ..outcomes.tree_reduce(|a, b| united(&a, &b))? })
    };
    let name = if let Function::Named(name) = function { &**name } else { "" };
    let field = if let Function::Extract(unit) = function { Some(*unit) } else { TimeUnit::from_name(name) };
    match (function, name, args) {
        (&Function::Case { has_operand }, ..) => any_of(
            args.get(has_operand.into()..)?.chunks(2).filter_map(|branch| Some(&branch.last()?.1)).collect(),
        ),
        (_, "if", [_, (_, a), (_, b)]) => any_of(vec![a, b]),
        (_, "coalesce" | "ifnull" | "isnull" | "nvl", [(_, first), (_, second), ..]) => {
            let otherwise = Distribution::clone(&second.distribution).scaled(first.distribution.nulls);
            Some(united(&Distribution { nulls: 0.0, ..Distribution::clone(&first.distribution) }, &otherwise))
        }
        (.., [(_, moment)]) => date_field(field?, &moment.distribution),
        _ => None,
    }
}

fn date_field(field: TimeUnit, moments: &Distribution) -> Option<Distribution> {
    const DAYS_PER_YEAR: f64 = 365.2425;
    let (first, last) = match field {
        TimeUnit::Year => {
            let (low, high) = moments.extent()?;
            let year = |day: f64| (1970.0 + (day + 0.5) / DAYS_PER_YEAR).floor();
            (year(low.coordinate()?), year(high.coordinate()?))
        }
        TimeUnit::Quarter => (1.0, 4.0),
        TimeUnit::Month => (1.0, 12.0),
        TimeUnit::Week => (1.0, 53.0),
        TimeUnit::Day => (1.0, 31.0),
        TimeUnit::Hour => (0.0, 23.0),
        _ => (0.0, 59.0),
    };
    let (low, high) = (Point::Number(first).before(), Point::Number(last).after());
    let all = Bucket { low, high, share: 1.0 - moments.nulls, distinct: last - first + 1.0 };
    Some(Distribution { nulls: moments.nulls, buckets: vec![all], whole: true, ..Distribution::default() })
}
