//! Decides whether an arrangement is clearly better than what the engine does by itself, and safe.

use itertools::Itertools;

use super::cost::{Cost, Pricer, Scenario};
use super::follow::Arrangement;
use super::search::Search;

/// The pairs of factors by one of which an edit must cut the bytes that a block's joins move, and their work. Estimates
/// do not tell closer plans apart.
const CLEAR_GAINS: [(f64, f64); 3] = [(2.0, 1.05), (1.25, 1.25), (0.0, 2.0)];
/// It must also save the busiest host as much work as a shuffle from which it receives these bytes.
const MIN_GAIN_BYTES: f64 = 1e6;
/// The factor by which it may raise the bytes that move, or the work if all estimates are too low.
const MAX_LOSS: f64 = 1.2;
/// The share of the work that each hint and each move must save.
const PRICE_OF_CHANGE: f64 = 0.02;
/// The uses of a block for which an arrangement is sought. All uses judge it.
const MAX_SEARCHED_USES: usize = 4;

/// The cost of all uses of a block, in each scenario.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Costs {
    pub expected: Cost,
    filtered: Cost,
    high: Cost,
    /// The least saving that is worth an edit.
    min_gain: f64,
}

/// Why nothing better was found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Refusal {
    NoGain,
    /// The gain rests on an estimate that may be much too low.
    Risk,
    /// The gain would cost the engine its dynamic partition pruning.
    Pruning,
}

impl Costs {
    /// Of the engine's own plan, or else of an arrangement.
    pub fn of(uses: &[Pricer], arrangement: Option<&Arrangement>) -> Option<Self> {
        uses.iter().try_fold(Self::default(), |sum, pricer| {
            let steps = match arrangement {
                Some(arrangement) => &pricer.follow(arrangement, Scenario::Expected)?.steps,
                None => &pricer.own_steps,
            };
            let weights = &pricer.engine().costs;
            Some(Self {
                expected: sum.expected + pricer.price(steps, Scenario::Expected)?,
                filtered: sum.filtered + pricer.price(steps, Scenario::Filtered)?,
                high: sum.high + pricer.price(steps, Scenario::High)?,
                min_gain: weights.shuffle_setup + MIN_GAIN_BYTES * weights.shuffled_byte,
            })
        })
    }

    fn saves_clearly(&self, on: &Self) -> bool {
        let (new, old) = (self.expected, on.expected);
        let is_cut = |&(bytes, work): &(f64, f64)| {
            new.network_bytes * bytes <= old.network_bytes && new.work * work <= old.work
        };
        CLEAR_GAINS.iter().any(is_cut) && new.work + self.min_gain <= old.work
    }

    /// Whether these costs are reason to edit a block that has the costs `own`.
    pub fn beat(&self, own: &Self) -> Result<(), Refusal> {
        let (new, old) = (self.expected, own.expected);
        let averts_failure = new.failures < old.failures;
        let pays = self.saves_clearly(own)
            && self.filtered.work < own.filtered.work
            && new.network_bytes <= old.network_bytes * MAX_LOSS + MIN_GAIN_BYTES;
        if new.failures > old.failures || new.nested_loops > old.nested_loops || !(pays || averts_failure) {
            Err(Refusal::NoGain)
        } else if new.lost_pruning > 0 && !averts_failure {
            Err(Refusal::Pruning)
        } else if new.risks > 0 || self.high.work > own.high.work * MAX_LOSS && !averts_failure {
            Err(Refusal::Risk)
        } else {
            Ok(())
        }
    }
}

/// The arrangement to write for all `uses` of a block. The tables keep their order unless another clearly beats that.
pub(super) fn choose(
    uses: &[Pricer],
    written: &Arrangement,
    is_hintable: &[bool],
    own: &Costs,
) -> Result<Arrangement, Refusal> {
    if own.expected.failures == 0 && own.expected.work < own.min_gain {
        return Err(Refusal::NoGain);
    }
    let may_be_written = |arrangement: &Arrangement| {
        let order = &arrangement.order;
        let before = |position: usize| order[..position].iter().fold(0, |set, item| set | 1 << item);
        uses.iter().all(|pricer| (0..order.len()).all(|at| pricer.binding.may_follow(before(at), order[at])))
    };
    let find = |pricer, scenario, may_reorder, is_guarded| {
        let price_of_change = own.min_gain / 2.0;
        let search =
            Search { pricer, written, is_hintable, scenario, may_reorder, is_guarded, price_of_change };
        let (_, least_work) = search.run()?;
        let price_of_change = price_of_change.max(least_work * PRICE_OF_CHANGE);
        let arrangement =
            Search { price_of_change, ..search }.run().map(|best| best.0).filter(may_be_written)?;
        Some((Costs::of(uses, Some(&arrangement))?, arrangement))
    };
    let best = |may_reorder| {
        let searches =
            uses.iter().take(MAX_SEARCHED_USES).cartesian_product([Scenario::Expected, Scenario::High]);
        // What is best for the highest sizes is a fallback: it is the one that is left if the other is too risky.
        let found = searches.filter_map(|(pricer, scenario)| find(pricer, scenario, may_reorder, true));
        found
            .filter(|(costs, _)| costs.beat(own).is_ok())
            .reduce(|a, b| if b.0.saves_clearly(&a.0) { b } else { a })
    };
    match (best(false), best(true)) {
        (Some(in_place), Some(reordered)) if reordered.0.saves_clearly(&in_place.0) => Ok(reordered.1),
        (Some((_, arrangement)), _) | (None, Some((_, arrangement))) => Ok(arrangement),
        (None, None) => {
            let unguarded = uses.first().and_then(|pricer| find(pricer, Scenario::Expected, true, false));
            Err(unguarded.and_then(|(costs, _)| costs.beat(own).err()).unwrap_or(Refusal::NoGain))
        }
    }
}
