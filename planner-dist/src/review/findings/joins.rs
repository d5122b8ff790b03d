//! Finds the joins with the wrong mode, the wrong build side, or far more output than input.

use itertools::Itertools;
use planner_core::internal::recorded::{
    Evidence, Finding, FindingCode, Outcome, RecordedJoin, RecordedPlan, Replay, Review,
};
use planner_core::plan::{JoinKind, JoinMode, JoinSize, Reason};

use super::estimates::Origin;
use super::{ALARM_BYTES, Weighed, phrases, problem};
use crate::price_join;
use crate::review::hindsight::{ASSUMED_ROW_BYTES, Hindsight, Size, lacks_stats};
use crate::review::structure::sides;

/// A mode is wrong if it costs this many times the other.
const WRONG_MODE: f64 = 1.25;
/// A build side is wrong if it is this many times the probe side.
const WRONG_SIDE: f64 = 2.0;
/// A join explodes if it returns this many times the rows of its larger input.
const EXPLODING: f64 = 10.0;

pub(super) fn find(review: &Review, hindsight: &Hindsight, origins: &mut [Origin]) -> Vec<Weighed> {
    let (mut found, mut exploded) = (Vec::new(), None);
    for (at, node) in review.plan.nodes.iter().enumerate() {
        let (Some(join), [Some(probe), Some(build)]) = (node.as_join(), sides(&review.plan, at)) else {
            continue;
        };
        // No hint reaches a join inside a subplan, or one that applies a table's deletes.
        if hindsight[at].is_repeated || node.title.contains("DELETE") {
            continue;
        }
        let replay = review.nodes[at].replay;
        let case = Case { review, plan: &review.plan, hindsight, at, join, replay, sides: [probe, build] };
        let (side, mut mode) = (case.wrong_side(), case.wrong_mode());
        // One join gets one cure. Swapped sides have a best mode of their own, which the swap's hint asks for.
        if let (Some(Weighed(swap, _)), Some(Weighed(mode, _))) = (&side, &mut mode)
            && !swap.paste.is_empty()
        {
            "the same as for its wrong side: swap the sides, with the hint that suits them."
                .clone_into(&mut mode.advice);
            mode.paste.clone_from(&swap.paste);
        }
        let bytes = side.iter().chain(&mode).map(|&Weighed(_, bytes)| bytes).fold(0.0, f64::max);
        for (Weighed(mut finding, _), is_first) in side.into_iter().chain(mode).zip([true, false]) {
            if is_first {
                case.explain(&mut finding, origins);
            }
            found.push(Weighed(finding, bytes));
        }
        // Estimates that have run away once do so at every join above; the first one is the place to look.
        let below = review.plan.subtree(at);
        let is_echo = node.actual.rows.is_none() && exploded.is_some_and(|lower| below.contains(&lower));
        if let Some(finding) = case.exploding().filter(|_| !is_echo) {
            exploded = Some(at);
            found.push(finding);
        }
    }
    found
}

/// One join under review.
struct Case<'a> {
    review: &'a Review,
    plan: &'a RecordedPlan,
    hindsight: &'a Hindsight,
    at: usize,
    join: &'a RecordedJoin,
    replay: Option<Replay>,
    sides: [usize; 2],
}

impl Case<'_> {
    fn kind(&self) -> JoinKind {
        self.join.kind.unwrap_or(JoinKind::Inner)
    }

    fn sizes(&self) -> Option<[Size; 2]> {
        Some([self.hindsight[self.sides[0]].size?, self.hindsight[self.sides[1]].size?])
    }

    /// Such as `join 02 broadcasts t, 3.09GB on each host (guessed from file sizes)`.
    fn build_phrase(&self, build: Size) -> String {
        let (join, side) = (phrases::node(self.plan, self.at), phrases::side(self.plan, self.sides[1]));
        let is_partial =
            build.evidence == Evidence::ActualRows && self.hindsight[self.sides[1]].stopped_early;
        let bytes =
            |bytes: f64| format!("{}{}", if is_partial { "at least " } else { "" }, phrases::bytes(bytes));
        let (all, mark) = (bytes(build.bytes), phrases::mark(build.evidence));
        match self.replay {
            _ if self.join.mode == Some(JoinMode::Broadcast) => {
                format!("{join} broadcasts {side}, {all} per host ({mark})")
            }
            Some(replay) if replay.knows_hosts => {
                let share = bytes(build.bytes / f64::from(replay.hindsight.size.hosts));
                format!("{join} builds on {side}, {all} or {share} per host ({mark})")
            }
            _ => format!("{join} builds on {side}, {all} in all ({mark})"),
        }
    }

    fn probe_phrase(&self, [probe, build]: [Size; 2]) -> String {
        let mark = if probe.evidence == build.evidence { "likewise" } else { phrases::mark(probe.evidence) };
        format!("{}, {} ({mark})", phrases::side(self.plan, self.sides[0]), phrases::bytes(probe.bytes))
    }

    fn wrong_side(&self) -> Option<Weighed> {
        let sizes @ [probe, build] = self.sizes()?;
        // With the sides swapped, the runtime filters that thinned the probe input would be gone.
        let estimated = self.replay.and_then(|replay| replay.decision.size.probe.bytes);
        let unfiltered =
            estimated.filter(|_| self.hindsight[self.sides[0]].is_thinned).unwrap_or(0.0).max(probe.bytes);
        if build.bytes < WRONG_SIDE * unfiltered || build.bytes - unfiltered < ALARM_BYTES {
            return None;
        }
        let link = if self.join.mode == Some(JoinMode::Broadcast) { "to" } else { "and probes with" };
        let message =
            format!("{}, {link} the smaller {}.", self.build_phrase(build), self.probe_phrase(sizes));
        let finding = |advice: &str| problem(FindingCode::WrongSide, self.at, message.clone(), advice);
        let finding = match self.kind().inverted().filter(|kind| self.join.is_hash || !kind.keeps_right()) {
            None if self.join.is_hash => finding(
                "NOT IN always broadcasts its subquery. If the keys are never NULL, write NOT EXISTS.",
            ),
            None => finding(
                "without an equality, this kind of join cannot swap its sides. Add one, or shrink that side.",
            ),
            Some(kind) => {
                let hint = phrases::hinted(
                    self.plan,
                    self.at,
                    [self.sides[1], self.sides[0]],
                    kind,
                    self.swapped_mode(kind),
                );
                Finding {
                    paste: vec![hint],
                    ..finding("put the larger side first, so that the smaller one builds.")
                }
            }
        };
        let copies = self
            .replay
            .filter(|_| self.join.mode == Some(JoinMode::Broadcast))
            .map_or(1, |it| it.hindsight.size.hosts);
        Some(Weighed(finding, (build.bytes - probe.bytes) * f64::from(copies)))
    }

    /// The mode to ask for once the sides are swapped.
    fn swapped_mode(&self, kind: JoinKind) -> JoinMode {
        let Some(replay) = self.replay.filter(|_| self.join.is_hash) else {
            return if kind.keeps_right() { JoinMode::Partitioned } else { JoinMode::Broadcast };
        };
        let old = replay.hindsight.size;
        let hosts = self.plan.nodes[self.sides[1]].actual.hosts.or(self.review.nodes[self.sides[1]].hosts);
        if hosts.is_none() && old.probe.bytes.is_some_and(|bytes| bytes >= ALARM_BYTES) {
            // On a cluster of unknown size, this is the mode that cannot go far wrong.
            return JoinMode::Partitioned;
        }
        let mut size = JoinSize::new(old.build, old.probe, hosts.unwrap_or(old.hosts));
        size.kind = kind;
        price_join(&size, &self.review.options).mode
    }

    /// How the join ran short of memory, if it did.
    fn memory_trouble(&self) -> Option<&'static str> {
        let actual = self.plan.nodes[self.at].actual;
        let is_largest = actual.peak_bytes.is_some()
            && self.plan.nodes.iter().all(|node| node.actual.peak_bytes <= actual.peak_bytes);
        match &self.plan.outcome {
            Some(Outcome::Failed(status)) if is_largest && status.to_lowercase().contains("memory") => {
                Some("held the most memory when the query ran out of it")
            }
            _ => actual.spilled.then_some("spilled to disk"),
        }
    }

    fn wrong_mode(&self) -> Option<Weighed> {
        let (replay, recorded) = (self.replay.filter(|_| self.join.is_hash)?, self.join.mode?);
        let (decision, build) = (replay.hindsight, self.hindsight[self.sides[1]].size?);
        let hosts = decision.size.hosts;
        if decision.reason == Reason::JoinKind {
            return None;
        }
        let finding = |message: String, bytes: f64| {
            let (mode, advice) = match recorded {
                JoinMode::Broadcast => {
                    (JoinMode::Partitioned, "partition the join, so that each host holds only its share.")
                }
                _ => (
                    JoinMode::Broadcast,
                    "broadcast the build side, so that the probe side stays where it is.",
                ),
            };
            let paste = vec![phrases::hinted(self.plan, self.at, self.sides, self.kind(), mode)];
            Weighed(Finding { paste, ..problem(FindingCode::WrongMode, self.at, message, advice) }, bytes)
        };
        // On Impala's own figures there is no news, unless its choice does not follow from them.
        let is_estimate =
            |evidence: &Evidence| matches!(evidence, Evidence::Estimate | Evidence::BlindEstimate);
        let is_news = !replay.evidence.iter().all(is_estimate) || replay.agrees == Some(false);
        let is_big_broadcast = recorded == JoinMode::Broadcast && build.bytes >= ALARM_BYTES && hosts > 1;
        let trouble = match decision.reason {
            Reason::MemLimit if is_news => Some("is over MEM_LIMIT"),
            Reason::BroadcastBytesLimit if is_news => Some("is over BROADCAST_BYTES_LIMIT"),
            _ => None,
        };
        if let Some(trouble) = self.memory_trouble().or(trouble).filter(|_| is_big_broadcast) {
            let peak = self.plan.nodes[self.at].actual.peak_bytes;
            let peak = peak
                .map(|peak| format!(", with a peak of {} (measured)", phrases::bytes(peak)))
                .unwrap_or_default();
            return Some(finding(
                format!("{}, and {trouble}{peak}.", self.build_phrase(build)),
                2.0 * build.bytes * f64::from(hosts),
            ));
        }

        let (broadcast, partitioned) = (decision.costs.broadcast?, decision.costs.partitioned?);
        let (paid, needed) =
            if recorded == JoinMode::Broadcast { (broadcast, partitioned) } else { (partitioned, broadcast) };
        // A cluster larger than the assumed one only makes a broadcast worse.
        let is_safe = replay.knows_hosts || recorded == JoinMode::Broadcast;
        let is_wrong =
            decision.mode != recorded && paid >= WRONG_MODE * needed && paid - needed >= ALARM_BYTES;
        (is_news && is_safe && is_wrong).then_some(())?;
        let sizes = self.sizes()?;
        let is_guess = !replay.knows_hosts || sizes.iter().any(|size| size.evidence.is_guess());
        let mut message = self.build_phrase(build);
        if recorded == JoinMode::Partitioned {
            message += &format!(", and for that shuffles {}", self.probe_phrase(sizes));
        }
        message += &format!(
            ". On {}{} it sends and builds {}; {} it would be {} ({}).",
            if replay.knows_hosts { "" } else { "as few as " },
            phrases::count(hosts as usize, "host"),
            phrases::bytes(paid),
            decision.mode.name(),
            phrases::bytes(needed),
            if is_guess { "guessed" } else { "derived" },
        );
        Some(finding(message, paid - needed))
    }

    /// Adds why Impala chose as it did, and the cure for that.
    fn explain(&self, finding: &mut Finding, origins: &mut [Origin]) {
        let plan = self.plan;
        let [probe, build] = self.sides;
        let build_was_underrated =
            finding.code == FindingCode::WrongSide || self.join.mode == Some(JoinMode::Broadcast);
        let misled = origins.iter_mut().filter(|origin| {
            let side = if origin.is_too_low() == build_was_underrated { build } else { probe };
            plan.subtree(side).contains(&origin.node)
        });
        let origin = misled.max_by(|a, b| a.factor().total_cmp(&b.factor()));
        // Where a misestimate is known to start, only the statistics below that node are to blame.
        let below = plan.nodes[plan.subtree(origin.as_ref().map_or(self.at, |origin| origin.node))].iter();
        let blind = below.filter_map(|node| {
            node.as_scan().filter(|scan| node.rows_unavailable || lacks_stats(plan, scan))
        });
        let mut refresh = Vec::from_iter(blind);
        let tables = phrases::list(refresh.iter().map(|scan| &scan.table).unique());
        let counts = |at: usize| Some((self.review.nodes[at].rows?.value, plan.nodes[at].actual.rows?));
        let cause = if self.replay.is_some_and(|replay| replay.agrees == Some(false)) {
            refresh.clear();
            "Impala's own estimates favour the other mode, so a hint or an option probably forced this one."
                .to_owned()
        } else if let Some(origin) = origin {
            origin.is_harmful = true;
            let blind = if refresh.is_empty() {
                String::new()
            } else {
                format!(", for lack of statistics on {tables}")
            };
            refresh.extend(plan.nodes[origin.node].as_scan());
            format!("{}{blind}.", origin.describe(self.review, self.hindsight))
        } else if !refresh.is_empty() {
            format!("statistics are missing or corrupt for {tables}, so Impala had to guess.")
        } else if let Some(((probe, actual_probe), (build, actual_build))) = counts(probe).zip(counts(build))
        {
            let [probe, build, actual_probe, actual_build] =
                [probe, build, actual_probe, actual_build].map(phrases::rows);
            format!(
                "Impala planned for {probe} probe and {build} build rows (derived), and met {actual_probe} and {actual_build} (measured)."
            )
        } else if self.review.nodes[build].rows.is_none() {
            refresh.extend(plan.scans(self.at));
            "the text shows no estimates; out-of-date statistics are the usual reason.".to_owned()
        } else {
            "Impala's own estimates show it, so STRAIGHT_JOIN, the kind of join or a table in few files fixed the sides.".to_owned()
        };
        finding.cause = Some(cause);
        if !refresh.is_empty() {
            finding.advice = format!("compute statistics; if the plan stays, {}", finding.advice);
            finding.paste.splice(0..0, phrases::compute_stats(refresh));
        }
    }

    fn exploding(&self) -> Option<Weighed> {
        let nodes = [self.at, self.sides[0], self.sides[1]];
        let is_measured = self.plan.nodes[self.at].actual.rows.is_some();
        let rows = |at: usize| match is_measured {
            true => self.plan.nodes[at].actual.rows,
            false => self.review.nodes[at].rows.map(|rows| rows.value),
        };
        let [Some(output), Some(probe), Some(build)] = nodes.map(rows) else { return None };
        let bytes = output * self.review.nodes[self.at].row_size.map_or(ASSUMED_ROW_BYTES, |size| size.value);
        if output < EXPLODING * probe.max(build) || bytes < ALARM_BYTES {
            return None;
        }
        let is_guess = self.hindsight[self.at].size.is_some_and(|size| size.evidence.is_guess());
        let (verb, mark) = match (is_measured, is_guess) {
            (true, _) => ("returned", "measured"),
            (false, false) => ("is expected to return", "derived from estimates"),
            (false, true) => ("is expected to return", "guessed"),
        };
        let [output, probe, build] = [output, probe, build].map(phrases::rows);
        let join = phrases::node(self.plan, self.at);
        let message = format!("{join} {verb} {output} rows from inputs of {probe} and {build} ({mark}).");
        let (cause, advice) = match (self.join.is_hash, is_measured) {
            (false, _) => {
                ("it has no equality, so it tries every pair.", "look for a missing join condition.")
            }
            (true, true) => (
                "its keys repeat on both sides.",
                "look for a missing key; else deduplicate or aggregate one side first.",
            ),
            (true, false) => (
                "by the statistics its keys repeat on both sides, though such estimates are often too high.",
                "check the rows in a profile. If they hold, add a key, or deduplicate or aggregate one side first.",
            ),
        };
        let frequent = [1, 0].into_iter().find_map(|side| {
            let keys = Vec::from_iter(self.join.keys.iter().map(|key| &*key[side]));
            phrases::frequent_keys(self.plan, self.sides[side], &keys)
        });
        let finding = problem(FindingCode::ExplodingJoin, self.at, message, advice);
        Some(Weighed(
            Finding { cause: Some(cause.to_owned()), paste: Vec::from_iter(frequent), ..finding },
            bytes,
        ))
    }
}
