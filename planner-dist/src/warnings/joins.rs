//! Joins that may not fit in memory, or that do not follow their hint.

use planner_core::internal::format_bytes;
use planner_core::plan::{DistributedPlan, Join, JoinKind, JoinMode, NodeId, Reason, Warning, WarningCode};

use crate::cost::{broken_limit, hash_table_bytes};

pub(super) fn over_limit(plan: &DistributedPlan, id: NodeId) -> Option<Warning> {
    let (join, facts) = (plan.plan[id].op.as_join()?, &plan.facts[id]);
    let excess = excess(plan, id, join)?;
    let partition = plan.settings.engine().language.partitioned_join.as_deref();
    let advice = match (facts.decision.map(|decision| (decision.mode, decision.reason)), partition) {
        (Some((JoinMode::Broadcast, Reason::Hint)), Some(partition)) => {
            format!("it is broadcast because of a hint or a CROSS JOIN, so write {partition} instead")
        }
        (Some((JoinMode::Broadcast, _)), _) if join.kind == JoinKind::NullAwareLeftAnti => {
            "NOT IN is always broadcast, so write NOT EXISTS if NULLs do not matter".to_owned()
        }
        (Some((JoinMode::Broadcast, Reason::JoinKind)), _) => {
            "a join without an equality is always broadcast, so add one or filter that side".to_owned()
        }
        (Some((JoinMode::Broadcast, Reason::Tie | Reason::UnknownStats)), Some(partition)) => {
            let hint = partition.trim_start_matches("JOIN ");
            format!(
                "the default mode ignores the limit, so add {hint} or SET default_join_distribution_mode=SHUFFLE"
            )
        }
        _ => "filter that side, read fewer of its columns, or spread the join over more hosts".to_owned(),
    };
    let tables = tables(plan, plan.plan[id].inputs[1]);
    let message =
        format!("the build side of join {} ({tables}) does not fit: {excess}; {advice}", facts.number);
    Some(Warning::new(WarningCode::OverLimit, message).at(id))
}

/// What a join's build side needs, and the limit that this is over.
fn excess(plan: &DistributedPlan, id: NodeId, join: &Join) -> Option<String> {
    let (build, options) = (&plan.facts[plan.plan[id].inputs[1]].estimate, &plan.settings.options);
    let is_broadcast = join.mode == Some(JoinMode::Broadcast);
    if let Some(refusal) = refusal(plan, id, join).filter(|_| is_broadcast) {
        return Some(refusal);
    }
    let sent = build.bytes().filter(|_| is_broadcast);
    let over_option = sent.and_then(|bytes| Some((hash_table_bytes(bytes), broken_limit(bytes, options)?)));
    let in_memory = plan.facts[id]
        .build_bytes_per_host
        .filter(|&need| options.mem_limit > 0 && need > options.mem_limit as f64);
    let (need, (option, limit)) =
        over_option.or(in_memory.map(|need| (need, (Reason::MemLimit, options.mem_limit))))?;
    Some(format!(
        "it needs {} on each host, and {} is {}",
        format_bytes(Some(need)),
        option.name(),
        format_bytes(Some(limit as f64))
    ))
}

/// Why the engine would refuse to broadcast a join's build side.
fn refusal(plan: &DistributedPlan, id: NodeId, join: &Join) -> Option<String> {
    let engine = plan.settings.engine();
    let limit = engine.refuses_broadcast(join, &plan.facts[plan.plan[id].inputs[1]].estimate)?;
    Some(format!("{} cannot broadcast {limit}", engine.name))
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
        Some(_) if !join.kind.keeps_right() => refusal(plan, id, join)?,
        Some(_) => {
            let remedy = plan.settings.engine().language.to_keep_order("them");
            format!("its sides were swapped, and a {} is always partitioned{remedy}", join.kind)
        }
    };
    let hint = if hint == JoinMode::Broadcast { "BROADCAST" } else { "SHUFFLE" };
    let message = format!("the {hint} hint of join {} has no effect: {cause}", plan.facts[id].number);
    Some(Warning::new(WarningCode::UnusedHint, message).at(id))
}

/// The first few aliases below a node.
fn tables(plan: &DistributedPlan, id: NodeId) -> String {
    const MAX_NAMED: usize = 4;
    match &plan.plan.aliases(id)[..] {
        all if all.len() <= MAX_NAMED => all.join(", "),
        all => format!("{} and {} more", all[..MAX_NAMED].join(", "), all.len() - MAX_NAMED),
    }
}
