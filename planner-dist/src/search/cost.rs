//! What a join costs the busiest host, in units of one byte sent.
//!
//! Impala's own costs cannot rank join orders: a broadcast join pays nothing for probing or for its output, so
//! an exploding join is free and a probe side on one host looks ideal. These add both terms, for each host.

use std::ops::Add;

use planner_core::plan::{JoinInput, JoinKind, JoinMode, JoinSize};
use planner_core::{QueryOptions, Settings};

use super::problem::{Consumer, Keys, Site, Size};
use crate::cost::{CostModel, broken_limit, forced_mode};
use crate::finish::index_bytes;

/// Looking a row up, or putting one in a hash table, costs as much as sending so many bytes.
const ROW_WORK: f64 = 16.0;
/// A joined row must be put together, and every estimate above it rests on their number, so they weigh more.
const OUTPUT_WORK: f64 = 64.0;
/// Testing one pair of rows in a nested loop.
const PAIR_WORK: f64 = 2.0;
/// Spark refuses to broadcast more.
const SPARK_BROADCAST_LIMIT: f64 = (8u64 << 30) as f64;

/// Ordered by its faults first, so that no saving outweighs one.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Cost {
    /// Hints that are not followed.
    pub(super) lost_hints: u32,
    /// Build sides that are over a limit, or are broadcast without a known size.
    pub(super) risks: u32,
    pub(super) work: f64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            lost_hints: self.lost_hints + other.lost_hints,
            risks: self.risks + other.risks,
            work: self.work + other.work,
        }
    }
}

/// A join of two sets with its sides chosen.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    pub(super) kind: JoinKind,
    pub(super) probe: Size,
    pub(super) build: Size,
    pub(super) output: Size,
    /// The probe side's keys and the build side's; `None` for a nested loop.
    pub(super) keys: Option<[Keys; 2]>,
    /// The hints of the probe side and the build side, if they are single inputs.
    pub(super) hints: [Option<JoinMode>; 2],
}

/// What the target engine can do, and what that costs.
pub(super) struct Engine<'a> {
    settings: &'a Settings,
    cost_model: Option<&'a dyn CostModel>,
    distinct: &'a [f64],
    is_spark: bool,
}

impl<'a> Engine<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        cost_model: Option<&'a dyn CostModel>,
        distinct: &'a [f64],
    ) -> Self {
        Self { settings, cost_model, distinct, is_spark: settings.engine().abilities.joins_on_partial_keys }
    }

    fn options(&self) -> &QueryOptions {
        &self.settings.options
    }

    /// Spark writes what it shuffles to disk and reads it back, and collects a broadcast on its driver first.
    fn sending(&self, bytes: f64) -> f64 {
        if self.is_spark { 3.0 * bytes } else { bytes }
    }

    /// One way to run a join on inputs that lie so; `None` if the mode is not open to it.
    pub(super) fn join(
        &self,
        join: &Pairing,
        mode: JoinMode,
        probe: Site,
        build: Site,
    ) -> Option<(Cost, Site)> {
        let required = match join.keys {
            None if join.kind.keeps_right() => return None,
            None => Some(JoinMode::Broadcast),
            Some(keys) => forced_mode(join.kind, None)
                .map(|(mode, _)| mode)
                .or_else(|| self.users_choice(join, keys, probe, build)),
        };
        if required.is_some_and(|required| required != mode) {
            return None;
        }
        let (mut cost, site) = match (mode, join.keys) {
            (JoinMode::Partitioned, Some(keys)) => self.partitioned(join, keys, probe, build),
            _ => (self.broadcast(join, probe), probe),
        };
        let is_followed = |side: usize| {
            join.hints[side].is_none_or(|hint| hint == mode && (side == 1 || hint == JoinMode::Partitioned))
        };
        cost.lost_hints = (0..2).filter(|&side| !is_followed(side)).count() as u32;
        Some((cost, site))
    }

    fn users_choice(&self, join: &Pairing, keys: [Keys; 2], probe: Site, build: Site) -> Option<JoinMode> {
        let cost_model = self.cost_model.filter(|_| join.hints == [None; 2])?;
        let input = |size: Size, site: Site, keys| {
            JoinInput::from_bytes(size.is_known.then(|| size.bytes())).compatible(self.serves(site, keys))
        };
        let mut size = JoinSize::new(
            input(join.probe, probe, keys[0]),
            input(join.build, build, keys[1]),
            probe.busy_hosts() as u32,
        );
        size.kind = join.kind;
        cost_model.choose(&size)
    }

    fn broadcast(&self, join: &Pairing, probe: Site) -> Cost {
        let bytes = join.build.bytes();
        let per_row = if join.keys.is_some() { ROW_WORK } else { PAIR_WORK * join.build.rows };
        let shared = (join.probe.rows * per_row + join.output.rows * OUTPUT_WORK) / probe.busy_hosts();
        let is_too_large = broken_limit(bytes, self.options()).is_some()
            || self.is_over_mem_limit(join, 1.0)
            || self.is_spark && bytes > SPARK_BROADCAST_LIMIT;
        let work = self.sending(bytes) + bytes + join.build.rows * ROW_WORK + shared;
        Cost { lost_hints: 0, risks: u32::from(is_too_large || !join.build.is_known), work }
    }

    fn partitioned(&self, join: &Pairing, keys: [Keys; 2], probe: Site, build: Site) -> (Cost, Site) {
        let probe_stays = self.serves(probe, keys[0]);
        // Lists of several keys may be in different orders, so only one key is sure to line up.
        let line_up =
            probe.hashed.is_power_of_two() && (keys[0].is_power_of_two() || probe.hashed == build.hashed);
        let build_stays = self.serves(build, keys[1]) && (!probe_stays || line_up);
        // A side that moves is hashed to match the one that stays, which may use a part of the keys.
        let matching = |staying: Site, own: Keys| if keys[0] == keys[1] { staying.hashed } else { own };
        let (hashed, kept) = match (probe_stays, build_stays) {
            (true, _) => ([probe.hashed, matching(probe, keys[1])], 0),
            (false, true) => ([matching(build, keys[0]), build.hashed], 1),
            (false, false) => (keys, usize::from(join.kind.keeps_right())),
        };

        let hosts = if self.is_spark { self.settings.hosts } else { probe.hosts };
        // Fewer distinct keys than hosts leave some hosts idle.
        let busy = f64::from(hosts).min(self.distinct_values(hashed[0]).max(self.distinct_values(hashed[1])));
        let moved = |size: Size, stays: bool| if stays { 0.0 } else { self.sending(size.bytes()) };
        let network = moved(join.probe, probe_stays) + moved(join.build, build_stays);
        let rows = (join.probe.rows + join.build.rows) * ROW_WORK + join.output.rows * OUTPUT_WORK;
        let work = (network + join.build.bytes() + rows) / busy;
        let risks = u32::from(self.is_over_mem_limit(join, busy));
        let site = Site { hashed: output_keys(join.kind, hashed, kept), hosts, is_single: false };
        (Cost { lost_hints: 0, risks, work }, site)
    }

    /// Whether the build side needs too much memory on each of so many hosts that share it.
    fn is_over_mem_limit(&self, Pairing { build, keys, .. }: &Pairing, hosts: f64) -> bool {
        let index = |keys: [Keys; 2]| index_bytes(build.rows, self.distinct_values(keys[1]));
        let most = self.options().mem_limit as f64;
        most > 0.0 && (build.bytes() + keys.map_or(0.0, index)) / hosts > most
    }

    /// Whether rows that lie so are partitioned for a join on `keys`.
    pub(super) fn serves(&self, site: Site, keys: Keys) -> bool {
        let is_wide_subset =
            || site.hashed & !keys == 0 && spreads_evenly(self.distinct_values(site.hashed), self.settings);
        site.hashed != 0 && (site.hashed == keys || self.is_spark && is_wide_subset())
    }

    fn distinct_values(&self, keys: Keys) -> f64 {
        let bits = std::iter::successors(Some(keys), |keys| Some(keys & keys.wrapping_sub(1)))
            .take_while(|&keys| keys != 0);
        let values = bits
            .map(|keys| self.distinct.get(keys.trailing_zeros() as usize).copied().unwrap_or(f64::INFINITY));
        values.reduce(|a, b| a * b).map_or(f64::INFINITY, |product| product.max(1.0))
    }

    /// What the operators above pay for the joined rows lying so.
    pub(super) fn consume(&self, consumer: Option<Consumer>, size: Size, site: Site) -> Cost {
        let sent = consumer.map_or(0.0, |consumer| {
            let is_exact = consumer.is_complete && site.hashed == consumer.keys;
            let is_served =
                site.hashed != 0 && (is_exact || self.is_spark && site.hashed & !consumer.keys == 0);
            let rows = size.rows.min(consumer.groups * site.busy_hosts());
            if is_served || site.is_single {
                0.0
            } else {
                self.sending(rows * consumer.row_bytes.unwrap_or(size.row_bytes))
            }
        });
        Cost { work: (sent + size.rows * ROW_WORK) / site.busy_hosts(), ..Cost::default() }
    }
}

/// A partitioned join's output keeps the keys of the side at `kept`, unless the join pads or drops that side.
fn output_keys(kind: JoinKind, hashed: [Keys; 2], kept: usize) -> Keys {
    match (kind, kept) {
        (JoinKind::LeftSemi, _) | (JoinKind::LeftOuter | JoinKind::LeftAnti, 0) => hashed[0],
        (JoinKind::RightSemi, _) | (JoinKind::RightOuter | JoinKind::RightAnti, 1) => hashed[1],
        (JoinKind::Inner, side) => hashed[side],
        _ => 0,
    }
}

/// Whether so many distinct keys give every instance about the same share, so that a part of a join's keys will do.
pub(crate) fn spreads_evenly(distinct: f64, settings: &Settings) -> bool {
    const KEYS_PER_INSTANCE: f64 = 100.0;
    distinct.is_finite()
        && distinct
            >= KEYS_PER_INSTANCE * f64::from(settings.hosts) * f64::from(settings.options.mt_dop.max(1))
}
