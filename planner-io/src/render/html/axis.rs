//! The axes of a chart.

use itertools::Itertools;
use planner_core::internal::format_rows;

use crate::render::sweep::value;
use crate::render::words::bytes;

/// Of the charts' font, at its largest.
pub(super) const CHARACTER_WIDTH: f64 = 8.5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Bytes,
    Whole,
    Fraction,
}

/// Maps values to pixels: by their logarithms if they span more than two powers of ten.
pub(super) struct Axis {
    pub least: f64,
    pub most: f64,
    pub is_logarithmic: bool,
    pub unit: Unit,
    pixels: (f64, f64),
}

impl Axis {
    pub fn new(least: f64, most: f64, unit: Unit, pixels: (f64, f64)) -> Self {
        Self { least, most, is_logarithmic: most > 200.0 * least.max(1.0), unit, pixels }
    }

    pub fn pixel(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.max(1.0).ln() } else { value };
        let span = scaled(self.most) - scaled(self.least);
        let share = if span > 0.0 { (scaled(value) - scaled(self.least)) / span } else { 0.5 };
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }

    /// About five round values with their labels, which are short unless that would make two alike.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let ticks = self.round_values();
        let short = |tick: f64| match self.unit {
            Unit::Bytes => bytes(tick).replace(".00", ""),
            _ if tick < 1000.0 => value(tick),
            _ => format_rows(Some(tick)).replace(".00", ""),
        };
        let are_distinct = ticks.iter().map(|&tick| short(tick)).all_unique();
        ticks
            .into_iter()
            .map(|tick| (tick, if are_distinct { short(tick) } else { self.unit.exact(tick) }))
            .collect()
    }

    fn round_values(&self) -> Vec<f64> {
        let base: f64 = if self.unit == Unit::Bytes { 2.0 } else { 10.0 };
        if self.is_logarithmic {
            let (first, last) = (self.least.max(1.0).log(base), self.most.log(base));
            let (first, last) = ((first - 1e-9).ceil() as i32, (last + 1e-9).floor() as i32);
            let stride = ((last - first) as usize / 6) + 1;
            return (first..=last).step_by(stride).map(|power| base.powi(power)).collect();
        }
        let finest = if self.unit == Unit::Fraction { 1e-6 } else { 1.0 };
        let rough = ((self.most - self.least) / 6.0).max(finest);
        let unit = base.powf(rough.log(base).floor());
        let step =
            [1.0, 2.0, 5.0, 10.0].into_iter().map(|n| n * unit).find(|&step| step >= rough).unwrap_or(rough);
        let first = (self.least / step).ceil();
        // Three steps of 0.1 must not read 0.30000000000000004.
        let rounded = |tick: f64| if self.unit == Unit::Fraction { (tick * 1e6).round() / 1e6 } else { tick };
        (0..8).map(|n| rounded((first + f64::from(n)) * step)).take_while(|&tick| tick <= self.most).collect()
    }
}

impl Unit {
    pub fn exact(self, figure: f64) -> String {
        value(figure) + if self == Self::Bytes { "B" } else { "" }
    }

    /// Exact, but for large sizes.
    pub fn brief(self, figure: f64) -> String {
        if self == Self::Bytes && figure >= 1024.0 { bytes(figure) } else { self.exact(figure) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Axis, Unit};

    #[test]
    fn ticks_are_values_that_the_quantity_can_take_and_differ() {
        let labels = |least, most, unit| {
            Vec::from_iter(Axis::new(least, most, unit, (0.0, 1.0)).ticks().into_iter().map(|it| it.1))
                .join(" ")
        };
        assert_eq!(labels(1.0, 3.0, Unit::Whole), "1 2 3");
        assert_eq!(labels(1_500_000.0, 1_500_002.0, Unit::Whole), "1,500,000 1,500,001 1,500,002");
        assert_eq!(labels(0.0, 0.5, Unit::Fraction), "0 0.1 0.2 0.3 0.4 0.5");
        assert_eq!(labels(0.0, 150.0, Unit::Bytes), "0B 32B 64B 96B 128B");
    }
}
