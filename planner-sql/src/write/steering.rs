//! What hints alone do not achieve: the settings that an engine needs, and what it cannot be told at all.

use planner_core::expr::Expr;
use planner_core::plan::{
    DistributedPlan, Exchange, Join, JoinKind, JoinMode, Node, NodeId, Operator, Partitioning, Plan, Warning,
    WarningCode,
};

use crate::dialect::{HintStyle, NotInStyle, Rules};

pub(super) fn settings(plan: &DistributedPlan, rules: &Rules, root: NodeId, query: &str) -> Vec<String> {
    let (writing, provenance) = (&rules.writing, plan.plan.columns.provenance());
    let nodes = plan.plan.post_order(root);
    let joins = || nodes.iter().filter_map(|&id| Some((id, plan.plan[id].op.as_join()?)));
    let settings = [
        (
            writing.keep_semi_joins,
            joins().any(|(_, join)| !join.kind.outputs_left() || !join.kind.outputs_right()),
        ),
        (writing.join_on_some_keys, joins().any(|(id, join)| is_partitioned_by_some_keys(plan, id, join))),
        // Spark adds `IS NOT NULL` below the use that is joined, and no longer sees the two as one. But those filters
        // also keep NULL keys from piling up on one host.
        (
            writing.keep_reuse,
            nodes.iter().any(|&id| is_reused_shuffle(plan, id))
                && !joins().any(|(_, join)| may_shuffle_nulls(&plan.plan, join)),
        ),
        // Spark replaces `${name}` even inside quotes.
        (
            writing.keep_text,
            query.contains("${") && !provenance.has_variables && provenance.dialect.is_none(),
        ),
    ];
    settings
        .into_iter()
        .filter(|&(_, needed)| needed)
        .filter_map(|(setting, _)| Some(setting?.to_owned()))
        .collect()
}

pub(super) fn warnings(plan: &DistributedPlan, rules: &Rules, root: NodeId) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for id in plan.plan.post_order(root) {
        let Some(join) = plan.plan[id].op.as_join() else { continue };
        let is_null_aware = join.kind == JoinKind::NullAwareLeftAnti;
        let probe = plan.plan[id].inputs.first().map(|&probe| &plan.plan[probe].op);
        let problem = match rules.writing {
            _ if rules.hints == HintStyle::None => continue,
            writing if !writing.has_right_semi_joins && !join.kind.outputs_left() => {
                "builds only the subquery side of a semi or anti join, so the sides are swapped; \
                 plan with `--target spark` to avoid this"
            }
            writing
                if writing.not_in == NotInStyle::AntiJoin
                    && is_null_aware
                    && join.keys.len() + join.residual.len() > 1 =>
            {
                "runs a `NOT IN` with further conditions as a nested-loop join"
            }
            writing if writing.join_on_some_keys.is_none() && is_partitioned_by_some_keys(plan, id, join) => {
                "partitions a join by all its keys, not by some of them"
            }
            _ if join.mode == Some(JoinMode::Broadcast)
                && matches!(probe, Some(Operator::Exchange(Exchange::Hash(_)))) =>
            {
                "cannot be told to repartition the probe input of a broadcast join"
            }
            _ => continue,
        };
        warnings.push(about_join(plan, rules, id, problem));
    }
    warnings
}

pub(super) fn about_join(plan: &DistributedPlan, rules: &Rules, id: NodeId, problem: &str) -> Warning {
    let sides: Vec<String> =
        plan.plan[id].inputs.iter().map(|&side| plan.plan.aliases(side).join(", ")).collect();
    let number = plan.facts.get(id).map(|facts| format!(" {:02}", facts.number)).unwrap_or_default();
    let message = format!("join{number} ({}): {} {problem}", sides.join(" with "), rules.name);
    Warning::new(WarningCode::NotExpressible, message).at(id)
}

fn is_reused_shuffle(plan: &DistributedPlan, id: NodeId) -> bool {
    matches!(plan.plan[id].op, Operator::Exchange(Exchange::Hash(_)))
        && plan.facts.get(id).is_some_and(|facts| facts.reuses.is_some())
}

fn may_shuffle_nulls(plan: &Plan, join: &Join) -> bool {
    let nulls = |key: &Expr| plan.columns.stored(key.as_column()?)?.1.nulls;
    let mut keys = join.keys.iter().flat_map(|key| [&key.probe, &key.build]);
    join.mode == Some(JoinMode::Partitioned) && keys.any(|key| nulls(key) != Some(0))
}

fn is_partitioned_by_some_keys(plan: &DistributedPlan, id: NodeId, join: &Join) -> bool {
    let fragment = plan.facts.get(id).and_then(|facts| plan.fragments.get(facts.fragment));
    join.mode == Some(JoinMode::Partitioned)
        && matches!(fragment.map(|f| &f.partitioning), Some(Partitioning::Hash(keys)) if keys.len() < join.keys.len())
}

pub(super) fn below_exchanges(plan: &Plan, id: NodeId) -> &Node {
    let mut node = &plan[id];
    while let (Operator::Exchange(_), &[input]) = (&node.op, &node.inputs[..]) {
        node = &plan[input];
    }
    node
}
