//! A costly join that should have come after a selective one.
//!
//! In `sales JOIN customers JOIN stores`, where one store in a thousand is wanted, the first join shuffles all
//! sales. The second needs no column of `customers`, so it could have gone first and left it a thousandth of them.

use itertools::Itertools;
use planner_core::plan::JoinKind;

use super::Case;
use crate::analyze::findings::{ALARM_BYTES, Weighed, problem};
use crate::analyze::structure::{sides, upward};
use crate::analyze::{phrases, snippets};
use crate::model::{Finding, FindingCode, RecordedOp};

/// A join is selective if it keeps at most this share of its input's rows.
const SELECTIVE: f64 = 0.1;
/// A join multiplies its input if it returns this many times its rows.
const GROWING: f64 = 2.0;
/// The operators above a join that are looked at, which keeps a deep plan linear.
const MAX_DISTANCE: usize = 64;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let nodes = &case.plan.nodes;
    let is_movable = |&at: &usize| match &nodes[at].op {
        RecordedOp::Join(join) => {
            matches!(join.kind, Some(JoinKind::Inner | JoinKind::LeftSemi)) || at == case.at
        }
        op => matches!(op, RecordedOp::Exchange(_) | RecordedOp::Filter),
    };
    let mut later = upward(case.review, case.at).take_while(is_movable).skip(1).take(MAX_DISTANCE);
    later.find_map(|selective| spared(case, selective))
}

/// The finding, if this later join could have spared the case's join most of its work.
fn spared(case: &Case, selective: usize) -> Option<Weighed> {
    let (plan, rows) = (case.plan, |at: usize| case.plan.nodes[at].actual.rows);
    let (join, [probe, build]) = (plan.nodes[selective].as_join()?, sides(plan, selective));
    // Nodes come after their inputs, the probe side first or last.
    let is_below_probe = (case.at <= probe?.min(build?)) == (probe? < build?);
    let (stream, other) = if is_below_probe { (probe?, build?) } else { (build?, probe?) };
    let kept = rows(selective)? / rows(stream)?.max(1.0);
    if kept > SELECTIVE
        || case.hindsight[selective].stopped_early
        || !(is_below_probe || join.kind == Some(JoinKind::Inner))
    {
        return None;
    }
    // All its keys must come from one input, whose rows the earlier join neither pads nor tests for absence.
    let key_scans = &join.key_scans[usize::from(!is_below_probe)];
    let may_go_first = |&input: &usize| {
        let is_kept =
            if input == case.probe { !case.kind().keeps_right() } else { case.kind() == JoinKind::Inner };
        is_kept && !key_scans.is_empty() && key_scans.iter().all(|scan| plan.subtree(input).contains(scan))
    };
    let input =
        [case.probe, case.build].into_iter().find(may_go_first).filter(|_| case.join.kind.is_some())?;
    let (read, returned) = (rows(input)?, rows(case.at)?);
    let is_shuffled =
        case.review.nodes[input].parent != Some(case.at) && !(case.is_broadcast() && input == case.build);
    let handled = if returned >= GROWING * read { case.at } else { is_shuffled.then_some(input)? };
    let (bytes, price) = (case.hindsight[handled].size?.bytes, case.hindsight[other].size?.bytes);
    // Going first, the selective join must not have to move as much itself, or to meet many more rows.
    let is_cheap = price <= SELECTIVE * bytes && returned >= read / GROWING;
    if bytes * (1.0 - kept) < ALARM_BYTES || !is_cheap {
        return None;
    }
    let work = match is_shuffled && handled == input {
        true => format!("shuffles {} rows of {}", phrases::rows(read), phrases::side(plan, input)),
        false => format!("makes {} rows out of {}", phrases::rows(returned), phrases::rows(read)),
    };
    let message = format!(
        "{} {work}, and only then {}, with {}, keeps {} of them (measured).",
        phrases::named_node(plan, case.at),
        phrases::node(plan, selective),
        phrases::side(plan, other),
        phrases::percent(kept),
    );
    let remedy = plan.advice().reorder;
    let on = format!(" ON {}", join.keys.iter().map(|[a, b]| format!("{a} = {b}")).join(" AND "));
    let [first, selective] = [input, other].map(|side| snippets::from_item(plan, side));
    let paste = remedy.lines(&[("first", &first), ("selective", &selective), ("on", &on)]);
    let finding = Finding {
        cause: Some("the joins run in an order that keeps the selective one for later.".to_owned()),
        // The outline is that of an inner join.
        paste: if join.kind == Some(JoinKind::Inner) { paste } else { Vec::new() },
        ..problem(FindingCode::JoinOrder, case.at, message, remedy.advice)
    };
    Some(Weighed::new(finding, bytes))
}
