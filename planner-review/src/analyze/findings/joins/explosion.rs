//! A join that returns far more rows than it reads.

use super::Case;
use crate::analyze::findings::{ALARM_BYTES, Weighed, problem};
use crate::analyze::hindsight::row_size;
use crate::analyze::{phrases, snippets};
use crate::model::{Finding, FindingCode};

/// A join explodes if it returns this many times the rows of its larger input.
const EXPLODING: f64 = 10.0;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let is_measured = case.plan.nodes[case.at].actual.rows.is_some();
    let rows = |at: usize| {
        if is_measured { case.plan.nodes[at].actual.rows } else { Some(case.review.nodes[at].rows?.value) }
    };
    let (output, probe, build) = (rows(case.at)?, rows(case.probe)?, rows(case.build)?);
    let bytes = output * row_size(case.review, case.at);
    if output < EXPLODING * probe.max(build) || bytes < ALARM_BYTES {
        return None;
    }
    let (verb, mark) = match case.hindsight[case.at].size {
        _ if is_measured => ("returned", "measured"),
        Some(size) if size.evidence.is_guess() => ("is expected to return", "guessed"),
        _ => ("is expected to return", "derived from estimates"),
    };
    let [output, probe, build] = [output, probe, build].map(phrases::rows);
    let join = phrases::named_node(case.plan, case.at);
    let message = format!("{join} {verb} {output} rows from inputs of {probe} and {build} ({mark}).");
    let (cause, advice) = if !case.join.has_keys() {
        (super::nested_loop::CAUSE, super::nested_loop::ADVICE)
    } else if is_measured {
        (
            "its keys repeat on both sides.",
            "check that no key is missing from the condition. If all those rows are meant, do this join last.",
        )
    } else {
        (
            "by the statistics its keys repeat on both sides, though such estimates are often too high.",
            "check the rows in a run. If they hold, check that no key is missing from the condition.",
        )
    };
    let finding = Finding {
        cause: Some(cause.to_owned()),
        paste: Vec::from_iter(frequent_keys(case)),
        ..problem(FindingCode::ExplodingJoin, case.at, message, advice)
    };
    Some(Weighed::new(finding, bytes))
}

/// A query for the repeated keys of the build input, or else of the probe input.
fn frequent_keys(case: &Case) -> Option<String> {
    let (probe_keys, build_keys): (Vec<&str>, Vec<&str>) =
        case.join.keys.iter().map(|[probe, build]| (&**probe, &**build)).unzip();
    snippets::frequent_keys(case.plan, case.build, &build_keys)
        .or_else(|| snippets::frequent_keys(case.plan, case.probe, &probe_keys))
}
