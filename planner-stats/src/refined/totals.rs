//! The results of aggregate functions, so that `HAVING sum(quantity) > 300` is more than a guess.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Expr};

use super::distribution::{Bucket, Distribution, ratio};
use super::overlap::united;
use super::scope::Scope;
use super::set::Point;

/// Standard deviations from the mean, each with the share of groups beyond it on one side: a bell curve,
/// with longer tails because the mean and the deviation are estimates themselves.
const BELL: [(f64, f64); 7] =
    [(0.0, 0.5), (0.5, 0.309), (1.0, 0.159), (2.0, 0.025), (3.0, 0.003), (4.0, 0.0005), (16.0, 0.0)];

/// Shares of the groups of several keys, each with its size against the average. Keys often depend on each
/// other in ways that no statistic shows, and then groups are larger than they seem.
const DOUBT: [(f64, f64); 3] = [(0.99, 1.0), (0.007, 4.0), (0.003, 16.0)];

/// The results of a function on so many groups by these keys, of so many rows in all.
pub(super) fn results(
    call: &AggregateCall,
    scope: &Scope<'_>,
    keys: &[Expr],
    rows: f64,
    groups: f64,
) -> Distribution {
    let size = ratio(rows, groups).max(1.0);
    let argument = || call.args.first().map(|arg| scope.values(arg));
    let moments = || argument()?.distribution.moments();
    // A group has one row, and more that arrive at random.
    let sums = |(mean, variance): (f64, f64), whole: bool| {
        let of_size = |(share, size): (f64, f64)| {
            Some(
                bell(size * mean, size * variance + (size - 1.0) * mean * mean, groups * share, whole)?
                    .scaled(share),
            )
        };
        let classes: Vec<Distribution> =
            sizes(scope, keys, size).into_iter().map(of_size).collect::<Option<_>>()?;
        classes.into_iter().tree_reduce(|a, b| united(&a, &b))
    };
    let known = match &*call.name {
        _ if call.is_grouping() => Some(Distribution::uniform(2.0)),
        "count" if !call.distinct => sums((1.0, 0.0), true),
        "sum" if !call.distinct => moments().and_then(|moments| sums(moments, false)),
        "avg" => moments().and_then(|(mean, variance)| bell(mean, variance / size, groups, false)),
        "min" | "max" if size < 2.0 => argument().map(|values| Distribution::clone(&values.distribution)),
        "min" | "max" => argument().map(|values| Distribution::uniform(values.distinct().min(groups))),
        _ => None,
    };
    known.unwrap_or_else(|| Distribution::uniform(groups))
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

fn bell(mean: f64, variance: f64, groups: f64, whole: bool) -> Option<Distribution> {
    // Even where all groups seem alike, the estimate of their mean may be wrong.
    let deviation = Some(variance.sqrt().max(mean.abs() / 4.0))
        .filter(|d| d.is_normal() && (mean + d * 1e3).is_finite())?;
    let edge = |z: f64| {
        // What is mostly positive thins out towards 0 and does not cross it.
        let is_bent = z < 0.0 && deviation < 2.0 * mean;
        let edge = if is_bent { mean * (z * deviation / mean).exp() } else { mean + z * deviation };
        if whole { edge.round().max(1.0) } else { edge }
    };
    let lower = BELL.iter().rev().map(|&(z, beyond)| (edge(-z), beyond));
    let edges = lower.chain(BELL.iter().skip(1).map(|&(z, beyond)| (edge(z), 1.0 - beyond)));
    let buckets = edges.dedup_by(|a, b| a.0 == b.0).tuple_windows().map(|((from, below), (to, up_to))| {
        let (low, high, share) = (Point::Number(from).before(), Point::Number(to).before(), up_to - below);
        Bucket { low, high, share, distinct: if whole { to - from } else { groups * share } }
    });
    Some(Distribution { buckets: buckets.collect(), whole, ..Distribution::default() }.normalized())
}
