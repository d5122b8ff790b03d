//! A build side that ended the query, or that is near a limit at which it would.

use planner_core::plan::JoinMode;

use super::Case;
use crate::analyze::findings::{Weighed, problem};
use crate::analyze::{phrases, snippets};
use crate::model::{Failure, Finding, FindingCode};

/// A broadcast is near a limit once it has this share of it.
const NEAR: f64 = 0.5;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let failure = case.plan.nodes[case.at].actual.failure.map(|failure| match failure {
        Failure::OverLimit => "was over a limit, which ended the query".to_owned(),
        Failure::Timeout => "timed out, which ended the query".to_owned(),
        Failure::OutOfMemory => "did not fit in memory, which ended the query".to_owned(),
    });
    let trouble = failure.or_else(|| near_limit(case))?;
    let size = case.hindsight[case.build].size;
    let start = size.map_or_else(|| case.build_name(), |size| case.build_phrase(size));
    let message = format!("{start}, and that {trouble}.");
    let finding = if case.kind().allows(JoinMode::Partitioned, case.join.has_keys()) {
        let remedy = case.plan.advice().partition;
        let code = if case.is_broadcast() { FindingCode::WrongMode } else { FindingCode::LargeBuild };
        let paste = snippets::hinted(case.plan, case.at, [case.probe, case.build], case.kind(), remedy);
        Finding { paste, ..problem(code, case.at, message, remedy.advice) }
    } else {
        let advice = if case.join.has_keys() { super::NOT_IN } else { super::nested_loop::ADVICE };
        problem(FindingCode::LargeBuild, case.at, message, advice)
    };
    Some(Weighed { is_urgent: true, ..Weighed::new(finding, size.map_or(0.0, |size| size.bytes)) })
}

fn near_limit(case: &Case) -> Option<String> {
    let exchange =
        &case.plan.nodes[*case.plan.nodes[case.at].other_inputs.first().filter(|_| case.is_broadcast())?];
    let (limits, name) = (&case.review.engine.limits, case.plan.advice().name);
    let bytes = exchange.actual.bytes.or(case.hindsight[case.build].size.map(|size| size.bytes));
    let rows = case.rows(case.build).filter(|_| case.join.has_keys());
    let seconds =
        exchange.actual.collect_seconds.map(|seconds| seconds + exchange.actual.build_seconds.unwrap_or(0.0));
    let timeout = case.plan.advice().threshold.as_ref().map(|threshold| {
        let (option, default) = threshold.timeout;
        case.plan
            .option(option)
            .and_then(|seconds| seconds.trim_end_matches('s').parse().ok())
            .unwrap_or(default)
    });
    let check = |figure: Option<f64>, limit: Option<f64>, shown: fn(f64) -> String| {
        let (figure, limit) =
            figure.zip(limit).filter(|&(figure, limit)| limit > 0.0 && figure >= NEAR * limit)?;
        let relation = if figure >= limit { "over" } else { "near" };
        Some(format!("is {relation} {name}'s limit: {} of {}", shown(figure), shown(limit)))
    };
    check(bytes, limits.broadcast_bytes.map(|limit| limit as f64), phrases::bytes)
        .or_else(|| {
            check(rows, limits.broadcast_rows.map(|limit| limit as f64), |rows| phrases::rows(rows) + " rows")
        })
        .or_else(|| check(seconds, timeout, phrases::seconds))
}
