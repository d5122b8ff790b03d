//! Why the engine gave a join the wrong side or the wrong mode.

use itertools::Itertools;

use super::Case;
use crate::advice::{Threshold, fill};
use crate::analyze::findings::estimates::describe;
use crate::analyze::findings::origins::{Counts, Origin};
use crate::analyze::hindsight::lacks_stats;
use crate::analyze::{phrases, snippets};
use crate::model::{Finding, FindingCode, RecordedScan};

struct Cause<'a> {
    sentence: String,
    /// The tables whose statistics may put it right.
    stale: Vec<&'a RecordedScan>,
}

/// Adds the cause to a finding, and the statistics to compute before its own advice.
pub(super) fn add(case: &Case, finding: &mut Finding, origins: &mut [Origin]) {
    if let Some(threshold) = &case.plan.advice().threshold {
        return add_threshold(case, finding, threshold);
    }
    let Cause { sentence, stale } = if case.replay.is_some_and(|replay| replay.agrees == Some(false)) {
        let sentence = "{engine}'s own estimates favour the other mode, so a hint or an option probably forced this one.";
        Cause { sentence: sentence.to_owned(), stale: Vec::new() }
    } else if let Some(origin) = misleading(case, finding.code, origins) {
        origin.is_harmful = true;
        misestimate(case, origin)
    } else {
        without_misestimate(case)
    };
    finding.cause = Some(sentence.replace("{engine}", case.plan.advice().name));
    if let Some(statements) = snippets::compute_stats(case.review, stale) {
        finding.advice = format!("compute statistics; if the plan stays, {}", finding.advice);
        finding.paste.insert(0, statements);
    }
}

/// The cause where the engine goes by a size alone, and the statistics that would tell it the size.
fn add_threshold(case: &Case, finding: &mut Finding, threshold: &Threshold) {
    let (option, default) = threshold.option;
    let size = case.plan.option(option).unwrap_or(default);
    let cause = match finding.code {
        FindingCode::WrongSide => threshold.wrong_side,
        FindingCode::LargeBuild => return,
        _ if case.is_broadcast() => threshold.underestimated,
        _ if size.starts_with('-') => threshold.switched_off,
        _ if case.join.switched_to_broadcast => threshold.switched_late,
        _ => threshold.overestimated,
    };
    let shown =
        if case.plan.option(option).is_some() { size.to_owned() } else { format!("{size} by default") };
    finding.cause = Some(fill(cause, &[("threshold", &shown)]));
    if cause == threshold.switched_off {
        finding.paste.push(format!("SET {option}={default};"));
    } else if !case.is_broadcast() {
        let statements = snippets::compute_stats(case.review, case.plan.scans(case.build));
        finding
            .paste
            .extend(statements.map(|statements| format!("{statements} {}", threshold.use_statistics)));
    }
}

/// The largest error below the join that points towards the choice that was made.
fn misleading<'o>(case: &Case, code: FindingCode, origins: &'o mut [Origin]) -> Option<&'o mut Origin> {
    let build_was_underrated = code == FindingCode::WrongSide || case.is_broadcast();
    let misleading = origins.iter_mut().filter(|origin| {
        let side =
            if origin.counts.is_underestimate() == build_was_underrated { case.build } else { case.probe };
        case.plan.subtree(side).contains(&origin.node)
    });
    misleading.max_by(|a, b| a.counts.factor().total_cmp(&b.counts.factor()))
}

fn misestimate<'a>(case: &Case<'a>, origin: &Origin) -> Cause<'a> {
    let mut stale = without_stats(case, origin.node);
    let mut sentence = describe(origin, case.review, case.hindsight);
    if !stale.is_empty() {
        sentence += &format!(", for lack of statistics on {}", tables(&stale));
    }
    stale.extend(case.plan.nodes[origin.node].as_scan());
    Cause { sentence: sentence + ".", stale }
}

fn without_misestimate<'a>(case: &Case<'a>) -> Cause<'a> {
    let mut stale = without_stats(case, case.at);
    let sentence = if !stale.is_empty() {
        format!("statistics are missing or corrupt for {}, so {{engine}} had to guess.", tables(&stale))
    } else if let [Some(probe), Some(build)] = [case.probe, case.build].map(|at| Counts::of(case.review, at))
    {
        format!(
            "{{engine}} planned for {} probe and {} build rows (derived), and met {} and {} (measured).",
            phrases::rows(probe.estimated),
            phrases::rows(build.estimated),
            phrases::rows(probe.actual),
            phrases::rows(build.actual),
        )
    } else if case.review.nodes[case.build].rows.is_none() {
        stale.extend(case.plan.scans(case.at));
        "the text shows no estimates; out-of-date statistics are the usual reason.".to_owned()
    } else {
        "{engine}'s own estimates show it, so STRAIGHT_JOIN, the kind of join or a table in few files fixed \
         the sides."
            .to_owned()
    };
    Cause { sentence, stale }
}

/// The scans at and below a node that lack statistics.
fn without_stats<'a>(case: &Case<'a>, top: usize) -> Vec<&'a RecordedScan> {
    let below = case.plan.nodes[case.plan.subtree(top)].iter();
    below
        .filter_map(|node| {
            node.as_scan().filter(|scan| node.rows_unavailable || lacks_stats(case.plan, scan))
        })
        .collect()
}

fn tables(scans: &[&RecordedScan]) -> String {
    phrases::list(scans.iter().map(|scan| &scan.table).unique())
}
