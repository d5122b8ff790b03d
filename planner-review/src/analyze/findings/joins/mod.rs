//! Finds the joins that go wrong, each for the reason of one of these modules.

mod cause;
mod explosion;
mod limits;
mod mode;
mod nested_loop;
mod order;
mod side;

use planner_core::plan::{JoinKind, JoinMode};

use super::Weighed;
use super::origins::Origin;
use crate::analyze::hindsight::{Hindsight, Size};
use crate::analyze::phrases;
use crate::analyze::structure::sides;
use crate::model::{Evidence, JoinAlgorithm, RecordedJoin, RecordedPlan, Replay, Review};

const NOT_IN: &str = "NOT IN always broadcasts its subquery. If the keys are never NULL, write NOT EXISTS.";

/// Also marks the `origins` that made a join go wrong.
pub(super) fn find(review: &Review, hindsight: &Hindsight, origins: &mut [Origin]) -> Vec<Weighed> {
    let (mut found, mut exploded) = (Vec::new(), None);
    let mut too_early = None;
    for case in (0..review.nodes.len()).filter_map(|at| Case::new(review, hindsight, at)) {
        found.extend(wrong_choices(&case, origins));
        // Estimates that have run away once do so at every join above; the first one is the place to look.
        let is_echo = case.plan.nodes[case.at].actual.rows.is_none()
            && exploded.is_some_and(|lower| case.plan.subtree(case.at).contains(&lower));
        match explosion::find(&case) {
            Some(_) if is_echo => {}
            Some(finding) => {
                exploded = Some(case.at);
                found.push(finding);
            }
            None => found.extend(nested_loop::find(&case)),
        }
        // Moving the selective join below the lowest of several spares them all.
        if too_early.is_none_or(|lower| !case.plan.subtree(case.at).contains(&lower))
            && let Some(finding) = order::find(&case)
        {
            too_early = Some(case.at);
            found.push(finding);
        }
    }
    found
}

/// The wrong side and then the wrong mode, which rank together. The first of them gets the cause.
fn wrong_choices(case: &Case, origins: &mut [Origin]) -> Vec<Weighed> {
    let mut found =
        Vec::from_iter(side::find(case).into_iter().chain(limits::find(case).or_else(|| mode::find(case))));
    // One join gets one cure. Swapped sides have a best mode of their own, which the swap's hint asks for.
    if let [Weighed { finding: side, .. }, Weighed { finding: mode, .. }] = &mut found[..]
        && !side.paste.is_empty()
    {
        mode.advice =
            "the same as for its wrong side: swap the sides, with the hint that suits them.".to_owned();
        mode.paste.clone_from(&side.paste);
    }
    if let Some(first) = found.first_mut() {
        cause::add(case, &mut first.finding, origins);
    }
    let weight = found.iter().map(|weighed| weighed.weight).fold(0.0, f64::max);
    let is_urgent = found.iter().any(|weighed| weighed.is_urgent);
    found.iter_mut().for_each(|weighed| (weighed.weight, weighed.is_urgent) = (weight, is_urgent));
    found
}

/// One join under review.
struct Case<'a> {
    review: &'a Review,
    plan: &'a RecordedPlan,
    hindsight: &'a Hindsight,
    at: usize,
    probe: usize,
    build: usize,
    join: &'a RecordedJoin,
    replay: Option<Replay>,
}

impl<'a> Case<'a> {
    /// `None` unless the node is a join that a change to the query can reach, with both its inputs.
    fn new(review: &'a Review, hindsight: &'a Hindsight, at: usize) -> Option<Self> {
        let (plan, node) = (&review.plan, &review.plan.nodes[at]);
        // No hint reaches a join inside a subplan, or one that applies a table's deletes.
        let join = node.as_join().filter(|join| !hindsight[at].is_repeated && !join.is_internal)?;
        let [probe, build] = sides(plan, at);
        Some(Self {
            review,
            plan,
            hindsight,
            at,
            probe: probe?,
            build: build?,
            join,
            replay: review.nodes[at].replay,
        })
    }

    fn kind(&self) -> JoinKind {
        self.join.kind.unwrap_or(JoinKind::Inner)
    }

    fn is_broadcast(&self) -> bool {
        self.join.planned_mode() == Some(JoinMode::Broadcast)
    }

    /// A node's measured rows, or in a plan that has none its estimated rows.
    fn rows(&self, at: usize) -> Option<f64> {
        let estimate = self.review.nodes[at].rows.filter(|_| self.plan.outcome.is_none());
        self.plan.nodes[at].actual.rows.or(estimate.map(|rows| rows.value))
    }

    /// Whether a node's size is only what it had returned when it stopped.
    fn is_lower_bound(&self, at: usize) -> bool {
        let is_measured = |size: Size| {
            size.evidence <= Evidence::ActualRows
                || (size.evidence == Evidence::AssumedRowSize && self.plan.nodes[at].actual.rows.is_some())
        };
        self.hindsight[at].stopped_early && self.hindsight[at].size.is_some_and(is_measured)
    }

    /// Such as `join 02 broadcasts t`.
    fn build_name(&self) -> String {
        let verb = match self.join.algorithm {
            _ if self.join.mode == Some(JoinMode::Broadcast) => "broadcasts",
            JoinAlgorithm::Merge => "sorts and merges",
            _ => "builds on",
        };
        format!("{} {verb} {}", phrases::node(self.plan, self.at), phrases::side(self.plan, self.build))
    }

    /// The probe input's size and the build input's.
    fn sizes(&self) -> Option<[Size; 2]> {
        Some([self.hindsight[self.probe].size?, self.hindsight[self.build].size?])
    }

    /// Such as `join 02 broadcasts t, 3.09GB per host (guessed from file sizes)`.
    fn build_phrase(&self, build: Size) -> String {
        let (start, host) = (self.build_name(), self.plan.advice().host);
        let is_partial = self.is_lower_bound(self.build);
        let bytes =
            |bytes: f64| format!("{}{}", if is_partial { "at least " } else { "" }, phrases::bytes(bytes));
        let (all, mark) = (bytes(build.bytes), phrases::mark(build.evidence));
        match self.replay {
            _ if self.join.mode == Some(JoinMode::Broadcast) => format!("{start}, {all} per {host} ({mark})"),
            Some(replay) if replay.knows_hosts && self.review.is_replayed() => {
                let share = bytes(build.bytes / f64::from(replay.hindsight.size.hosts));
                format!("{start}, {all} or {share} per {host} ({mark})")
            }
            _ => format!("{start}, {all} in all ({mark})"),
        }
    }

    /// Such as `t, 1.00GB (likewise)`, to follow the build phrase.
    fn probe_phrase(&self, [probe, build]: [Size; 2]) -> String {
        let mark = if probe.evidence == build.evidence { "likewise" } else { phrases::mark(probe.evidence) };
        format!("{}, {} ({mark})", phrases::side(self.plan, self.probe), phrases::bytes(probe.bytes))
    }
}
