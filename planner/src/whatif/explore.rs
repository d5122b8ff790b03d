//! Finds the whole numbers in a range at which a plan changes.
//!
//! A short range is planned at every value. A long one is planned on a grid, and each gap between two planned
//! values is then halved for as long as it may hold a change. Equal plans at both ends do not rule one out, as
//! a choice can flip and flip back; so a gap is also halved if anything that choices depend on happens in it.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::RangeInclusive;

use itertools::Itertools;
use planner_core::plan::Decision;

use crate::outline::Outline;

/// Plans are tried until they hold so many scans and joins in all. Work is counted, not time, so that every
/// machine gives the same answer.
const WORK: usize = 40_000;
const PLANS: RangeInclusive<usize> = 128..=4096;
/// In a long range, the most values at which changes are pinned down.
const MAX_FLIPS: usize = 200;

/// The outlines at the values that were planned.
pub(super) type Samples = BTreeMap<u64, Outline>;

/// Plans enough values of `range` that each change found lies between two neighbours.
pub(super) fn explore<E>(
    range: RangeInclusive<u64>,
    mut outline_at: impl FnMut(u64) -> Result<Outline, E>,
) -> Result<Samples, E> {
    let (from, to) = range.into_inner();
    let first = outline_at(from)?;
    let mut budget = (WORK / first.steps.len().max(1)).clamp(*PLANS.start(), *PLANS.end());
    let values = if to - from < budget as u64 { (from..=to).collect() } else { grid(from, to, budget / 8) };
    let mut samples = Samples::from([(from, first)]);
    for &value in &values[1..] {
        samples.insert(value, outline_at(value)?);
    }
    let mut gaps: BinaryHeap<Gap> =
        values.windows(2).filter_map(|ends| Gap::new(&samples, ends[0], ends[1])).collect();
    let mut flips = 0;
    while let Some(Gap { urgency, low, high }) = gaps.pop() {
        match urgency {
            Urgency::Change(_) if high - low == 1 => flips += 1,
            Urgency::Change(_) if flips < MAX_FLIPS => {}
            Urgency::Change(_) => break,
            _ if budget == 0 => break,
            _ => budget -= 1,
        }
        if high - low > 1 {
            let middle = low.midpoint(high);
            samples.insert(middle, outline_at(middle)?);
            gaps.extend(Gap::new(&samples, low, middle).into_iter().chain(Gap::new(&samples, middle, high)));
        }
    }
    Ok(samples)
}

/// The ends of a range, and values between them at equal ratios and at equal distances.
fn grid(from: u64, to: u64, steps: usize) -> Vec<u64> {
    let (least, ratio) = (from.max(1) as f64, to as f64 / from.max(1) as f64);
    let shares = (0..steps).map(|step| step as f64 / steps as f64);
    let by_ratio = shares.clone().map(|share| (least * ratio.powf(share)) as u64);
    let by_distance = shares.step_by(4).map(|share| from + ((to - from) as f64 * share) as u64);
    by_ratio
        .chain(by_distance)
        .chain([to])
        .map(|value| value.clamp(from, to))
        .sorted_unstable()
        .dedup()
        .collect()
}

/// Two planned values with none between them. The greatest gap is the next to be halved.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gap {
    urgency: Urgency,
    low: u64,
    high: u64,
}

/// Why a gap may hold a change, from the weakest sign to the strongest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// The two costs of a join move further than they are apart, by this many thousandths.
    CloseCall(u64),
    /// Something happens that choices depend on, in a gap of so many values.
    Event(u64),
    /// The plans differ. Lower values go first.
    Change(std::cmp::Reverse<u64>),
}

impl Gap {
    /// `None` if nothing points to a change in it.
    fn new(samples: &Samples, low: u64, high: u64) -> Option<Self> {
        let (before, after) = (samples.get(&low)?, samples.get(&high)?);
        let urgency = if !before.is_same_plan(after) {
            Urgency::Change(std::cmp::Reverse(low))
        } else if high - low == 1 {
            return None;
        } else if has_event(before, after) {
            Urgency::Event(high - low)
        } else {
            let calls = decisions(before)
                .zip(decisions(after))
                .filter_map(|(before, after)| closeness(before, after));
            Urgency::CloseCall(calls.max()?)
        };
        Some(Self { urgency, low, high })
    }
}

fn decisions(outline: &Outline) -> impl Iterator<Item = &Decision> {
    outline.joins().filter_map(|join| join.choice.decision.as_ref())
}

/// Whether a join's rule or `mt_dop` factor differs, or one size overtakes another, as it does where the order
/// changes. Between such events, each cost only rises or only falls.
fn has_event(before: &Outline, after: &Outline) -> bool {
    let regime = |decision: &Decision| {
        (
            decision.reason,
            decision.costs.dop_factor,
            decision.size.probe.compatible,
            decision.size.build.compatible,
        )
    };
    let rows = |outline: &Outline| ranking(outline.steps.iter().map(|step| step.rows));
    let bytes = |outline: &Outline| {
        ranking(
            decisions(outline).flat_map(|decision| [decision.size.probe.bytes, decision.size.build.bytes]),
        )
    };
    !decisions(before).map(regime).eq(decisions(after).map(regime))
        || rows(before) != rows(after)
        || bytes(before) != bytes(after)
}

/// The positions of the sizes, from the least size to the greatest.
fn ranking(sizes: impl Iterator<Item = Option<f64>>) -> Vec<usize> {
    let sizes = sizes.map(|size| size.unwrap_or(-1.0)).enumerate();
    sizes.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(position, _)| position).collect()
}

/// `None` unless the stretches that a join's two costs cover in a gap overlap, so that they may cross in it.
fn closeness(before: &Decision, after: &Decision) -> Option<u64> {
    let broadcast = [before.costs.broadcast?, after.costs.broadcast?];
    let partitioned = [before.costs.partitioned?, after.costs.partitioned?];
    let lies_below = |a: [f64; 2], b: [f64; 2]| a[0].max(a[1]) < b[0].min(b[1]);
    if broadcast == partitioned || lies_below(broadcast, partitioned) || lies_below(partitioned, broadcast) {
        return None;
    }
    let movement = (broadcast[1] - broadcast[0]).abs().max((partitioned[1] - partitioned[0]).abs());
    let margin = (broadcast[0] - partitioned[0]).abs().min((broadcast[1] - partitioned[1]).abs());
    Some((1000.0 * movement / margin.max(1.0)) as u64)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use planner_core::plan::{JoinCosts, JoinInput, JoinMode, JoinSize, Reason};

    use super::*;
    use crate::outline::{Choice, Step};

    /// The values at which one join changes its mode, given its two costs at each value.
    fn flips(range: RangeInclusive<u64>, costs_at: impl Fn(u64) -> (u64, u64)) -> (Vec<u64>, usize) {
        let samples = explore(range, |value| {
            let (broadcast, partitioned) = costs_at(value);
            let mode = if broadcast <= partitioned { JoinMode::Broadcast } else { JoinMode::Partitioned };
            let mut costs = JoinCosts::default();
            (costs.broadcast, costs.partitioned) = (Some(broadcast as f64), Some(partitioned as f64));
            let size = JoinSize::new(JoinInput::default(), JoinInput::default(), 1);
            let decision = Some(Decision::new(mode, Reason::Cheaper, size, costs));
            let step =
                Step { join: Some(Choice { mode: Some(mode), decision, number: None }), ..Step::default() };
            let mut outline = Outline::default();
            outline.add(step);
            Ok::<_, Infallible>(outline)
        });
        let samples = samples.unwrap();
        let changes = samples.iter().tuple_windows().filter(|((_, a), (_, b))| !a.is_same_plan(b));
        (changes.map(|(_, (&at, _))| at).collect(), samples.len())
    }

    #[test]
    fn pins_a_flip_among_billions_with_few_plans() {
        let (found, plans) = flips(0..=5_000_000_000_000, |value| (6 * value, 4_938_271_564 + 2 * value));
        assert_eq!(found, [1_234_567_892]);
        assert!(plans < 1000, "{plans} plans");
    }

    #[test]
    fn finds_a_flip_and_its_return_three_values_later() {
        let costs =
            |value| (if value < 777_777_777 { 10 } else { 30 }, if value < 777_777_780 { 20 } else { 40 });
        assert_eq!(flips(1..=10_000_000_000, costs).0, [777_777_777, 777_777_780]);
    }

    #[test]
    fn finds_every_flip_where_rounding_makes_the_costs_leapfrog() {
        let costs = |value: u64| (value / 10 * 60, 500_000 + value * 5);
        let is_broadcast = |value| costs(value).0 <= costs(value).1;
        let expected: Vec<u64> =
            (1..600_000).filter(|&value| is_broadcast(value) != is_broadcast(value - 1)).collect();
        assert!(expected.len() > 5);
        assert_eq!(flips(0..=1_000_000_000, costs).0, expected);
    }

    #[test]
    fn stops_when_the_plan_never_settles() {
        let (_, plans) = flips(0..=1_000_000_000, |value| (value % 2 * 2, 1));
        assert!(plans < 20_000, "{plans} plans");
    }
}
