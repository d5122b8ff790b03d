//! Joins that may not fit in memory, or that do not follow their hint.

use planner_core::internal::format_bytes;
use planner_core::plan::{DistributedPlan, JoinKind, JoinMode, NodeId, Reason, Warning, WarningCode};

use crate::cost::{broken_limit, hash_table_bytes};

pub(super) fn over_limit(plan: &DistributedPlan, id: NodeId) -> Option<Warning> {
    let (join, facts, options) = (plan.plan[id].op.as_join()?, &plan.facts[id], &plan.settings.options);
    let build = plan.plan[id].inputs[1];
    let sent = plan.facts[build].estimate.bytes().filter(|_| join.mode == Some(JoinMode::Broadcast));
    let (need, limit, most) =
        match sent.and_then(|bytes| Some((hash_table_bytes(bytes), broken_limit(bytes, options)?))) {
            Some((need, (limit, most))) => (need, limit, most),
            None => {
                let need = facts
                    .build_bytes_per_host
                    .filter(|&need| options.mem_limit > 0 && need > options.mem_limit as f64)?;
                (need, Reason::MemLimit, options.mem_limit)
            }
        };
    let advice = match facts.decision.map(|decision| (decision.mode, decision.reason)) {
        Some((JoinMode::Broadcast, Reason::Hint)) => {
            "it is broadcast because of a hint or a CROSS JOIN, so write JOIN /* +SHUFFLE */ instead"
        }
        Some((JoinMode::Broadcast, _)) if join.kind == JoinKind::NullAwareLeftAnti => {
            "NOT IN is always broadcast, so write NOT EXISTS if NULLs do not matter"
        }
        Some((JoinMode::Broadcast, Reason::JoinKind)) => {
            "a join without an equality is always broadcast, so add one or filter that side"
        }
        Some((JoinMode::Broadcast, Reason::Tie | Reason::UnknownStats)) => {
            "the default mode ignores the limit, so add /* +SHUFFLE */ or SET default_join_distribution_mode=SHUFFLE"
        }
        _ => "filter that side, read fewer of its columns, or spread the join over more hosts",
    };
    let message = format!(
        "the build side of join {} ({}) does not fit: it needs {} on each host, and {} is {}; {advice}",
        facts.number,
        tables(plan, build),
        format_bytes(Some(need)),
        limit.name(),
        format_bytes(Some(most as f64)),
    );
    Some(Warning::new(WarningCode::OverLimit, message).at(id))
}

pub(super) fn unused_hint(plan: &DistributedPlan, id: NodeId) -> Option<Warning> {
    let join = plan.plan[id].op.as_join()?;
    let hint = join.hint.filter(|&hint| Some(hint) != join.mode)?;
    let cause = match join.mode {
        None => "the query is planned for a single node".to_owned(),
        Some(JoinMode::Broadcast) if join.keys.is_empty() => {
            "a join without an equality is always broadcast".to_owned()
        }
        Some(JoinMode::Broadcast) => "NOT IN is always broadcast".to_owned(),
        Some(_) => format!(
            "its sides were swapped, and a {} is always partitioned; add STRAIGHT_JOIN to keep them",
            join.kind
        ),
    };
    let hint = if hint == JoinMode::Broadcast { "BROADCAST" } else { "SHUFFLE" };
    let message = format!("the {hint} hint of join {} has no effect: {cause}", plan.facts[id].number);
    Some(Warning::new(WarningCode::UnusedHint, message).at(id))
}

/// The first few aliases below a node.
fn tables(plan: &DistributedPlan, id: NodeId) -> String {
    const MOST_NAMED: usize = 4;
    match &plan.plan.aliases(id)[..] {
        all if all.len() <= MOST_NAMED => all.join(", "),
        all => format!("{} and {} more", all[..MOST_NAMED].join(", "), all.len() - MOST_NAMED),
    }
}
