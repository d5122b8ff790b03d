//! How long a profile's query took, and the parts of that in which no operator ran.

use super::numbers::seconds;
use crate::model::Timing;

/// Each figure is in seconds. Those of events count from the query's start.
#[derive(Default)]
pub(super) struct Timeline {
    duration: Option<f64>,
    /// The times of day at which it started and ended.
    clock: [Option<f64>; 2],
    last_event: Option<f64>,
    planned: Option<f64>,
    queued: Option<f64>,
    admitted: Option<f64>,
    client_wait: Option<f64>,
}

impl Timeline {
    pub fn read(&mut self, text: &str) -> Option<()> {
        let (name, value) = text.split_once(": ")?;
        let figure = || seconds(value.split_whitespace().next()?);
        match name {
            "Duration" | "Query Timeline" => self.duration = self.duration.or_else(figure),
            "Start Time" => self.clock = [time_of_day(value), None],
            "End Time" => self.clock[1] = time_of_day(value),
            "Planning finished" => self.planned = figure(),
            "Submit for admission" => self.queued = figure(),
            "Completed admission" => self.admitted = figure(),
            "Unregister query" => self.last_event = figure(),
            // A JSON profile gives it in nanoseconds, without the unit.
            "ClientFetchWaitTimer" => self.client_wait = figure().or_else(|| seconds(&format!("{value}ns"))),
            _ => {}
        }
        Some(())
    }

    pub fn seconds(&self) -> Option<f64> {
        let by_clock = || Some((self.clock[1]? - self.clock[0]?).rem_euclid(86_400.0));
        self.duration.or(self.last_event).or_else(by_clock).filter(|&seconds| seconds > 0.0)
    }

    pub fn phases(&self) -> impl Iterator<Item = Timing> {
        let queue = self.admitted.zip(self.queued).map(|(admitted, queued)| (admitted - queued).max(0.0));
        [
            ("planning", self.planned),
            ("the admission queue", queue),
            ("waiting for the client to fetch", self.client_wait),
        ]
        .into_iter()
        .filter_map(|(name, seconds)| Some(Timing::of_phase(name, seconds?)))
    }
}

/// The seconds since midnight of `2026-05-18 20:29:26.955`.
fn time_of_day(text: &str) -> Option<f64> {
    let (hours, rest) = text.split(' ').nth(1)?.split_once(':')?;
    let (minutes, rest) = rest.split_once(':')?;
    seconds(&format!("{hours}h{minutes}m{rest}s"))
}
