//! The results of aggregate functions, so that `HAVING sum(quantity) > 300` is more than a guess.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Arithmetic, Expr, Function};
use recursive::recursive;

use crate::refined::histogram::Histogram;
use crate::refined::histogram::moments::Moments;
use crate::refined::histogram::overlap::mixture;
use crate::refined::math::ratio;
use crate::refined::relation::scope::Scope;

/// Fractions of the groups of several keys, each with its size against the average. Keys often depend on each
/// other in ways that no statistic shows, and then groups are larger than they seem.
const GROUP_SIZE_SKEW: [(f64, f64); 3] = [(0.99, 1.0), (0.007, 4.0), (0.003, 16.0)];

/// The results of a function on so many groups by these keys, of so many rows in all.
pub(crate) fn results(
    call: &AggregateCall,
    scope: &Scope<'_>,
    keys: &[Expr],
    rows: f64,
    groups: f64,
) -> Histogram {
    let size = ratio(rows, groups).max(1.0);
    let argument = || call.args.first().map(|arg| scope.values(arg));
    let one_row = || moments(call.args.first()?, scope);
    let correlation = || intraclass_correlation(call, scope, keys).unwrap_or(0.0);
    let sums = |row: Moments, correlation: f64| {
        let of_size = |(fraction, size)| {
            Some(row.summed(size, correlation).histogram(groups * fraction)?.scaled(fraction))
        };
        let classes: Vec<Histogram> =
            sizes(scope, keys, size).into_iter().map(of_size).collect::<Option<_>>()?;
        classes.into_iter().tree_reduce(|a, b| mixture(&a, &b))
    };
    let known = match &*call.name {
        _ if call.is_grouping() => Some(Histogram::uniform(2.0)),
        "count" if !call.distinct => sums(Moments::ONE, 0.0),
        "sum" if !call.distinct => one_row().and_then(|row| sums(row, correlation())),
        "avg" => one_row().and_then(|row| row.averaged(size, correlation()).histogram(groups)),
        "min" | "max" if size < 2.0 => argument().map(|values| Histogram::clone(&values.histogram)),
        "min" | "max" => argument().map(|values| Histogram::uniform(values.distinct().min(groups))),
        _ => None,
    };
    known.unwrap_or_else(|| Histogram::uniform(groups))
}

/// Those of `price * (1 - discount)` follow from its operands', though its histogram does not.
#[recursive]
fn moments(expr: &Expr, scope: &Scope<'_>) -> Option<Moments> {
    match expr.as_call() {
        Some((&Function::Arithmetic(op), [x, y]))
            if !matches!(op, Arithmetic::Remainder | Arithmetic::IntegerDivide) =>
        {
            moments(x, scope)?.combined(op, moments(y, scope)?)
        }
        Some((Function::Cast(_), [x])) if x.data_type().is_numeric() => moments(x, scope),
        _ => Moments::of(&scope.values(expr).histogram),
    }
}

/// The correlation of a function's argument within a group. Good customers spend more every time, so their sums lie
/// far out.
fn intraclass_correlation(call: &AggregateCall, scope: &Scope<'_>, keys: &[Expr]) -> Option<f64> {
    let ([key], [argument]) = (keys, &call.args[..]) else { return None };
    let (key, argument) = (key.as_column()?, argument.as_cast_column()?);
    let source = &scope.locate(key)?.1.source;
    let (sample, key) = source.sampled(key)?;
    sample.intraclass_correlation(key, source.sampled(argument)?.1)
}

/// Fractions of the groups, each with its expected size.
fn sizes(scope: &Scope<'_>, keys: &[Expr], average: f64) -> Vec<(f64, f64)> {
    let known = keys.iter().exactly_one().ok().map(|key| scope.values(key));
    let Some(key) = known.filter(|key| !key.histogram.may_be_skewed) else {
        let sizes: &[_] = if keys.is_empty() { &[(1.0, 1.0)] } else { &GROUP_SIZE_SKEW };
        return sizes.iter().map(|&(fraction, times)| (fraction, times * average)).collect();
    };
    // The groups and the rows of the key's values, by their size to the nearest power of two.
    let classes = key
        .histogram
        .frequencies()
        .map(|(fraction, count)| (count * key.occurrence_probability(fraction), count * fraction));
    let magnitude = |&(groups, rows): &(f64, f64)| (rows / groups).log2() as i32;
    let add = |a: (f64, f64), b: (f64, f64)| {
        if magnitude(&a) == magnitude(&b) { Ok((a.0 + b.0, a.1 + b.1)) } else { Err((a, b)) }
    };
    let classes =
        classes.filter(|&(groups, _)| groups > 0.0).sorted_by_key(magnitude).coalesce(add).collect_vec();
    let (all_groups, all_rows) = classes.iter().fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    let class = |(groups, rows): (f64, f64)| {
        (groups / all_groups, (average * ratio(rows * all_groups, groups * all_rows)).max(1.0))
    };
    classes.into_iter().map(class).collect()
}
