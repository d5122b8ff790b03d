//! One join's mode in words: the rule, both costs term by term, and what would flip it.

use planner_core::QueryOptions;
use planner_core::internal::HASH_TABLE_OVERHEAD;
use planner_core::internal::tuples::TUPLE_OVERHEAD;
use planner_core::plan::JoinMode;

use super::runtime_filters;
use super::tree::Tree;
use super::words::{bytes, count, guess_mark, rows, significant};
use crate::document::{Decision, Join, Node, Op};

/// A join with its inputs.
pub(super) struct JoinLines<'a> {
    tree: &'a Tree<'a>,
    node: &'a Node,
    join: &'a Join,
    probe: &'a Node,
    build: &'a Node,
}

impl<'a> JoinLines<'a> {
    /// `None` unless the node is a join with both its inputs.
    pub fn new(tree: &'a Tree<'a>, node: &'a Node) -> Option<Self> {
        let mut inputs = tree.inputs(node);
        Some(Self { tree, node, join: node.op.as_join()?, probe: inputs.next()?, build: inputs.next()? })
    }

    /// The inputs by name, such as `(l, o) with c`.
    pub fn name(&self) -> String {
        format!("{} with {}", self.tree.name(self.probe), self.tree.name(self.build))
    }

    /// The mode and the rule that decided it.
    pub fn verdict(&self) -> String {
        let Some(mode) = &self.join.mode else { return "on one node, so nothing is sent".to_owned() };
        let mode = mode.to_uppercase();
        match &self.join.decision {
            Some(decision @ Decision { agrees: Some(Some(false)), .. }) => {
                format!("{mode}, which the costs do not explain{}", self.other_is_cheaper(decision))
            }
            Some(decision @ Decision { reason: Some(reason), .. }) => {
                format!("{mode}, {}", self.reason(reason, decision))
            }
            _ => mode,
        }
    }

    /// The arithmetic, as labelled lines.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let decision = self.join.decision.as_ref();
        let weighed = decision.filter(|_| matches!(self.node.op, Op::HashJoin(_) | Op::MergeJoin(_)));
        let lines = [
            ("probe", Some(self.input(self.probe, decision.and_then(|decision| decision.left_bytes)))),
            ("build", Some(self.input(self.build, decision.and_then(|decision| decision.right_bytes)))),
            ("broadcast", weighed.and_then(broadcast_terms)),
            ("partitioned", weighed.and_then(partitioned_terms)),
            ("memory", self.join.build_bytes_per_host.map(|size| format!("{} on each host", bytes(size)))),
            ("filters", runtime_filters::sent(self.tree, self.node)),
            ("flips", weighed.and_then(|decision| self.flips(decision))),
        ];
        lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    fn is_broadcast(&self) -> bool {
        self.join.mode.as_deref() == Some("broadcast")
    }

    fn options(&self) -> Option<&QueryOptions> {
        self.tree.options.as_ref()
    }

    /// The cost of the mode that was taken, and of the other.
    fn costs(&self, decision: &Decision) -> Option<(f64, f64)> {
        let (broadcast, partitioned) = (decision.broadcast_cost?, decision.partitioned_cost?);
        Some(if self.is_broadcast() { (broadcast, partitioned) } else { (partitioned, broadcast) })
    }

    fn other_mode(&self) -> &'static str {
        if self.is_broadcast() { "partitioning" } else { "a broadcast" }
    }

    fn other_is_cheaper(&self, decision: &Decision) -> String {
        match self.costs(decision) {
            Some((own, other)) if other < own => format!("; by itself, {} costs less", self.other_mode()),
            _ => String::new(),
        }
    }

    fn reason(&self, reason: &str, decision: &Decision) -> String {
        let over = |limit: Option<u64>| {
            let table = bytes(decision.right_bytes.map(|size| size * HASH_TABLE_OVERHEAD));
            let limit = limit.map(|limit| format!(" ({})", bytes(limit as f64))).unwrap_or_default();
            format!("as a broadcast costs less but its {table} hash table is over {reason}{limit}")
        };
        match reason {
            "cheaper" => match self.costs(decision) {
                Some((own, other)) if own > 0.0 && other >= 2.0 * own => {
                    format!("as {} costs {} times as much", self.other_mode(), significant(other / own))
                }
                Some((own, other)) if own > 0.0 && other > own => {
                    format!(
                        "as {} costs {}% more",
                        self.other_mode(),
                        significant((other / own - 1.0) * 100.0)
                    )
                }
                _ => "as it costs less".to_owned(),
            },
            "tie" => "the default mode, as the costs are equal".to_owned(),
            "unknown_stats" => "the default mode, as the size of an input is unknown".to_owned(),
            "hint" => format!("as the query asks for it{}", self.other_is_cheaper(decision)),
            "join_kind" if matches!(self.node.op, Op::NestedLoopJoin(_)) => {
                "as there is no equality to partition by".to_owned()
            }
            "join_kind" => format!("as a {} join allows no other mode", self.join.kind.replace('_', " ")),
            "broadcast_bytes_limit" => over(self.options().map(|options| options.broadcast_bytes_limit)),
            "mem_limit" => over(self.options().map(|options| options.mem_limit)),
            "engine_limit" => "as the engine would refuse to broadcast so large a build side".to_owned(),
            "search" => format!("as that makes the whole plan cheapest{}", self.other_is_cheaper(decision)),
            other => format!("by the {}", other.replace('_', " ")),
        }
    }

    fn input(&self, node: &Node, size: Option<f64>) -> String {
        let width =
            node.row_size.zip(node.tuples).map(|(size, tuples)| size + TUPLE_OVERHEAD * f64::from(tuples));
        match size.or_else(|| Some(node.rows? * width?)) {
            None => format!("unknown: {} has no row estimate", self.tree.name(node)),
            size if node.rows.is_none() || width.is_none() => bytes(size),
            size => format!("{} = {} x {}{}", bytes(size), rows(node.rows), bytes(width), guess_mark(node)),
        }
    }

    /// What would change the mode, all else being equal.
    fn flips(&self, decision: &Decision) -> Option<String> {
        match decision.reason.as_deref()? {
            "unknown_stats" => Some("maybe, once both inputs have statistics".to_owned()),
            "cheaper" | "tie" | "broadcast_bytes_limit" | "mem_limit" => {
                let causes = [self.flipping_size(decision), self.flipping_hosts(decision)];
                let causes: Vec<String> = causes.into_iter().flatten().collect();
                let other = if self.is_broadcast() { "partitioned" } else { "broadcast" };
                Some(match causes.is_empty() {
                    true => "at no size of the build side and on no number of hosts".to_owned(),
                    false => format!("to {other} {}", causes.join(",\nor ")),
                })
            }
            "search" => Some(format!(
                "where `planner whatif` says; by themselves, the costs are equal at a build side of {}",
                bytes(decision.break_even_right_bytes?)
            )),
            // Something else decided, so the break-even is only for information.
            _ => Some(format!(
                "not by size; the costs are equal at a build side of {}",
                bytes(decision.break_even_right_bytes?)
            )),
        }
    }

    /// The largest build side that the limits let a join choose to broadcast, and the limit's name.
    fn limit(&self) -> Option<(f64, &'static str)> {
        let options = self.options()?;
        let limits =
            [(options.broadcast_bytes_limit, "broadcast_bytes_limit"), (options.mem_limit, "mem_limit")];
        let (limit, name) = limits.into_iter().filter(|&(limit, _)| limit > 0).min()?;
        Some((limit as f64 / HASH_TABLE_OVERHEAD, name))
    }

    fn flipping_size(&self, decision: &Decision) -> Option<String> {
        let now = decision.right_bytes?;
        // Where the costs never meet, only a broadcast that is ahead can still run into a limit.
        let is_ahead = decision.broadcast_cost < decision.partitioned_cost;
        let (size, cause) = match (decision.break_even_right_bytes, self.limit()) {
            (even, Some((most, name)))
                if even.map_or(is_ahead, |even| most < even) && (is_ahead || !self.is_broadcast()) =>
            {
                (most, format!("; {name}"))
            }
            (even, _) => (even?, String::new()),
        };
        let scale = match self.build.rows {
            Some(rows_now) if now > 0.0 => {
                format!(
                    " ({}, {} times today's{cause})",
                    rows(rows_now * size / now),
                    significant(size / now)
                )
            }
            _ => String::new(),
        };
        let direction = if self.is_broadcast() { "grows past" } else { "shrinks below" };
        Some(format!("if the build side {direction} {}{scale}", bytes(size)))
    }

    fn flipping_hosts(&self, decision: &Decision) -> Option<String> {
        let (most, now) = (decision.most_broadcast_hosts?, decision.left_hosts?);
        let per_host = decision.broadcast_cost? / f64::from(now);
        let loses_ties = self
            .options()
            .is_some_and(|options| options.default_join_distribution_mode != JoinMode::Broadcast);
        let ties = Some(per_host * most as f64) == decision.partitioned_cost;
        let most = most.saturating_sub(u64::from(ties && loses_ties));
        let fits = self.limit().is_none_or(|(limit, _)| decision.right_bytes <= Some(limit));
        let hosts = match self.is_broadcast() {
            true if per_host > 0.0 => format!("{} or more", count(most.saturating_add(1), "host")),
            false if fits && most == 1 => "1 host".to_owned(),
            false if fits && most > 1 => format!("{most} hosts or fewer"),
            _ => return None,
        };
        Some(format!("if the probe side runs on {hosts} (today {now})"))
    }
}

fn broadcast_terms(decision: &Decision) -> Option<String> {
    let copies = format!("{} x {}", bytes(decision.right_bytes?), count(decision.left_hosts?, "host"));
    let dop =
        decision.dop_factor.filter(|&factor| factor != 1.0).map(|factor| format!(" x {factor} for mt_dop"));
    let (cost, dop) = (bytes(decision.broadcast_cost?), dop.unwrap_or_default());
    Some(format!("{cost} = send {copies} + hash {copies}{dop}"))
}

fn partitioned_terms(decision: &Decision) -> Option<String> {
    let send = |side: &str, size: Option<f64>, is_compatible: Option<bool>| match is_compatible {
        Some(true) => format!("0B ({side} is already partitioned)"),
        _ => bytes(size),
    };
    Some(format!(
        "{} = send {} + send {} + hash {}",
        bytes(decision.partitioned_cost?),
        send("probe", decision.left_bytes, decision.left_compatible),
        send("build", decision.right_bytes, decision.right_compatible),
        bytes(decision.right_bytes),
    ))
}
