//! The results of aggregate functions, so that `HAVING sum(quantity) > 300` is more than a guess.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Expr};

use crate::refined::rows::scope::Scope;
use crate::refined::shares::bell::Bell;
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::overlap::united;

/// Shares of the groups of several keys, each with its size against the average. Keys often depend on each
/// other in ways that no statistic shows, and then groups are larger than they seem.
const DOUBT: [(f64, f64); 3] = [(0.99, 1.0), (0.007, 4.0), (0.003, 16.0)];

/// The results of a function on so many groups by these keys, of so many rows in all.
pub(crate) fn results(
    call: &AggregateCall,
    scope: &Scope<'_>,
    keys: &[Expr],
    rows: f64,
    groups: f64,
) -> Distribution {
    let size = ratio(rows, groups).max(1.0);
    let argument = || call.args.first().map(|arg| scope.values(arg));
    let one_row = || Bell::of(&argument()?.distribution);
    let alike = || likeness(call, scope, keys).unwrap_or(0.0);
    let sums = |row: Bell, alike: f64| {
        let of_size =
            |(share, size)| Some(row.summed(size, alike).distribution(groups * share)?.scaled(share));
        let classes: Vec<Distribution> =
            sizes(scope, keys, size).into_iter().map(of_size).collect::<Option<_>>()?;
        classes.into_iter().tree_reduce(|a, b| united(&a, &b))
    };
    let known = match &*call.name {
        _ if call.is_grouping() => Some(Distribution::uniform(2.0)),
        "count" if !call.distinct => sums(Bell::ONE, 0.0),
        "sum" if !call.distinct => one_row().and_then(|row| sums(row, alike())),
        "avg" => one_row().and_then(|row| row.averaged(size, alike()).distribution(groups)),
        "min" | "max" if size < 2.0 => argument().map(|values| Distribution::clone(&values.distribution)),
        "min" | "max" => argument().map(|values| Distribution::uniform(values.distinct().min(groups))),
        _ => None,
    };
    known.unwrap_or_else(|| Distribution::uniform(groups))
}

/// How alike a function's argument is within a group. Good customers spend more every time, so their totals lie far out.
fn likeness(call: &AggregateCall, scope: &Scope<'_>, keys: &[Expr]) -> Option<f64> {
    let ([key], [argument]) = (keys, &call.args[..]) else { return None };
    let (key, argument) = (key.as_column()?, argument.as_cast_column()?);
    let source = &scope.locate(key)?.1.source;
    let (sample, key) = source.sampled(key)?;
    sample.likeness(key, source.sampled(argument)?.1)
}

/// Shares of the groups, each with its expected size.
fn sizes(scope: &Scope<'_>, keys: &[Expr], average: f64) -> Vec<(f64, f64)> {
    let key = match keys {
        [] => return vec![(1.0, average)],
        [key] => scope.values(key),
        _ => return DOUBT.iter().map(|&(share, times)| (share, times * average)).collect(),
    };
    // The groups and the rows of the key's values, by their size to the nearest power of two.
    let classes = key
        .distribution
        .frequencies()
        .map(|(share, count)| (count * key.chance_to_occur(share), count * share));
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
