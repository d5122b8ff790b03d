//! Finds the nodes at which one instance gets far more work than the others.

use planner_core::internal::recorded::{Distribution, Finding, FindingCode, Measured, RecordedOp, Review};
use planner_core::plan::{JoinKind, JoinMode};

use super::{ALARM_BYTES, Weighed, phrases, problem};
use crate::review::hindsight::{ASSUMED_ROW_BYTES, Hindsight};
use crate::review::structure::sides;

/// The busiest instance is skewed if it has this many times the mean of the others.
const SKEWED: f64 = 4.0;
/// Time counts as skewed only if the slowest instance is this many seconds behind.
const FEWEST_SECONDS: f64 = 10.0;

/// The busiest instance's figure and the mean of the others', if they are far apart.
fn uneven(most: f64, mean: f64, instances: u32) -> Option<(f64, f64)> {
    let others = (mean * f64::from(instances) - most).max(0.0)
        / f64::from(instances.checked_sub(1).filter(|&n| n > 0)?);
    (most >= SKEWED * others && most > 0.0).then_some((most, others))
}

fn uneven_rows(actual: Measured) -> Option<(f64, f64)> {
    uneven(actual.busiest_rows?, actual.rows? / f64::from(actual.instances?), actual.instances?)
}

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Weighed> {
    let nodes = &review.plan.nodes;
    let mut found = Vec::new();
    for (at, node) in nodes.iter().enumerate().filter(|(_, node)| !node.is_exchange()) {
        let is_hashed =
            |&input: &usize| matches!(nodes[input].op, RecordedOp::Exchange(Some(Distribution::Hash(_))));
        let inherits = node
            .inputs()
            .any(|input| !nodes[input].is_exchange() && uneven_rows(nodes[input].actual).is_some());
        let is_source = node.as_scan().is_some() || (node.as_join().is_some() && !inherits);
        let by_rows = node.inputs().filter(is_hashed).chain(is_source.then_some(at)).find_map(|source| {
            let (most, others) = uneven_rows(nodes[source].actual)?;
            let width = review.nodes[source].row_size.map_or(ASSUMED_ROW_BYTES, |size| size.value);
            let verb = if source == at { "returned" } else { "received" };
            let figures =
                format!("{verb} {} rows, and the others {} each", phrases::rows(most), phrases::rows(others));
            Some((source, figures, (most - others) * width)).filter(|&(.., excess)| excess >= ALARM_BYTES)
        });
        // A summary has no rows for each instance, but a join that is slow on one of them tells the same.
        let by_time = || {
            let (mean, most) = node
                .actual
                .seconds
                .filter(|_| node.as_join().is_some() && node.actual.busiest_rows.is_none())?;
            let (most, others) = uneven(most, mean, node.actual.instances?)
                .filter(|(most, others)| most - others >= FEWEST_SECONDS)?;
            let bytes = hindsight[at].size.map_or(0.0, |size| size.bytes);
            Some((node.first_input?, format!("took {most:.0} s, and the others {others:.0} s each"), bytes))
        };
        if let Some((source, figures, bytes)) = by_rows.or_else(by_time) {
            found.push(Weighed(finding(review, at, source, &figures), bytes));
        }
    }
    found
}

fn finding(review: &Review, at: usize, source: usize, figures: &str) -> Finding {
    let (plan, node) = (&review.plan, &review.plan.nodes[at]);
    let instances = plan.nodes[source].actual.instances.unwrap_or_default();
    let message =
        format!("one of the {instances} instances of {} {figures} (measured).", phrases::node(plan, at));
    let skew = |cause: String, advice: &str, paste: Vec<String>| Finding {
        cause: Some(cause),
        paste,
        ..problem(FindingCode::Skew, at, message.clone(), advice)
    };
    let RecordedOp::Exchange(Some(Distribution::Hash(keys))) = &plan.nodes[source].op else {
        return match node.as_scan() {
            Some(scan) => {
                let cause = format!("the rows that it keeps lie in few of the files of {}.", scan.table);
                skew(
                    cause,
                    "rewrite the table into files of even size, in a format that can be split.",
                    Vec::new(),
                )
            }
            None => {
                let cause = "a few keys have far more matches than the rest.".to_owned();
                skew(cause, "filter those keys out, or aggregate the inputs before the join.", Vec::new())
            }
        };
    };
    let keys = Vec::from_iter(keys.iter().map(|key| &**key));
    let cause = match &keys[..] {
        [] => "a few values of its keys, often NULL, hash to one instance.".to_owned(),
        _ => format!("a few values of {}, often NULL, hash to one instance.", keys.join(", ")),
    };
    let mut paste = Vec::from_iter(phrases::frequent_keys(plan, source, &keys));
    let kind = node.as_join().and_then(|join| join.kind).unwrap_or(JoinKind::FullOuter);
    // A broadcast leaves the probe rows where they are, and is an option while one copy is the smaller input.
    let size = review.nodes[at].replay.map(|replay| replay.hindsight.size);
    let fits = size.is_some_and(|size| {
        size.build
            .bytes
            .zip(size.probe.bytes)
            .is_some_and(|(build, probe)| build * f64::from(size.hosts) <= probe)
    });
    match sides(plan, at) {
        [Some(probe), Some(build)] if fits && !kind.keeps_right() && node.first_input == Some(source) => {
            paste.insert(0, phrases::hinted(plan, at, [probe, build], kind, JoinMode::Broadcast));
            skew(
                cause,
                "broadcast the build side, so that no probe row moves; or handle those values apart.",
                paste,
            )
        }
        _ => skew(
            cause,
            "find those values, then filter them out or handle them in a UNION ALL branch.",
            paste,
        ),
    }
}
