//! Finds the joins with the wrong mode, the wrong build side, or far more output than input.

mod cause;
mod explosion;
mod mode;
mod side;

use planner_core::plan::{JoinKind, JoinMode};

use super::Weighed;
use super::origins::Origin;
use crate::analyze::hindsight::{Hindsight, Size};
use crate::analyze::phrases;
use crate::analyze::structure::sides;
use crate::model::{Evidence, RecordedJoin, RecordedPlan, Replay, Review};

/// Also marks the `origins` that made a join go wrong.
pub(super) fn find(review: &Review, hindsight: &Hindsight, origins: &mut [Origin]) -> Vec<Weighed> {
    let (mut found, mut exploded) = (Vec::new(), None);
    for case in (0..review.nodes.len()).filter_map(|at| Case::new(review, hindsight, at)) {
        found.extend(wrong_choices(&case, origins));
        // Estimates that have run away once do so at every join above; the first one is the place to look.
        let is_echo = case.plan.nodes[case.at].actual.rows.is_none()
            && exploded.is_some_and(|lower| case.plan.subtree(case.at).contains(&lower));
        if let Some(finding) = explosion::find(&case).filter(|_| !is_echo) {
            exploded = Some(case.at);
            found.push(finding);
        }
    }
    found
}

/// The wrong side and then the wrong mode, which rank together. The first of them gets the cause.
fn wrong_choices(case: &Case, origins: &mut [Origin]) -> Vec<Weighed> {
    let mut found = Vec::from_iter(side::find(case).into_iter().chain(mode::find(case)));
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
    found.iter_mut().for_each(|weighed| weighed.weight = weight);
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
        let join = node.as_join().filter(|_| !hindsight[at].is_repeated && !node.title.contains("DELETE"))?;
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
        self.join.mode == Some(JoinMode::Broadcast)
    }

    /// The probe input's size and the build input's.
    fn sizes(&self) -> Option<[Size; 2]> {
        Some([self.hindsight[self.probe].size?, self.hindsight[self.build].size?])
    }

    /// Such as `join 02 broadcasts t, 3.09GB per host (guessed from file sizes)`.
    fn build_phrase(&self, build: Size) -> String {
        let (join, side) = (phrases::node(self.plan, self.at), phrases::side(self.plan, self.build));
        let is_partial = build.evidence == Evidence::ActualRows && self.hindsight[self.build].stopped_early;
        let bytes =
            |bytes: f64| format!("{}{}", if is_partial { "at least " } else { "" }, phrases::bytes(bytes));
        let (all, mark) = (bytes(build.bytes), phrases::mark(build.evidence));
        match self.replay {
            _ if self.is_broadcast() => format!("{join} broadcasts {side}, {all} per host ({mark})"),
            Some(replay) if replay.knows_hosts => {
                let share = bytes(build.bytes / f64::from(replay.hindsight.size.hosts));
                format!("{join} builds on {side}, {all} or {share} per host ({mark})")
            }
            _ => format!("{join} builds on {side}, {all} in all ({mark})"),
        }
    }

    /// Such as `t, 1.00GB (likewise)`, to follow the build phrase.
    fn probe_phrase(&self, [probe, build]: [Size; 2]) -> String {
        let mark = if probe.evidence == build.evidence { "likewise" } else { phrases::mark(probe.evidence) };
        format!("{}, {} ({mark})", phrases::side(self.plan, self.probe), phrases::bytes(probe.bytes))
    }
}
