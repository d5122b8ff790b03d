//! A what-if as charts: both costs of each join over the range, with the flips marked.

use std::io::{self, Write};

use crate::sweep::{Curve, Difference, Point, Sweep};
use itertools::Itertools;
use planner_core::internal::format_rows;
use planner_core::plan::JoinMode;

use super::escaped;
use crate::render::sweep::{describe, headline, join_name, value};
use crate::render::words::{bytes, significant};

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 290.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = HEIGHT - 56.0;

pub(super) fn write_sweep(title: &str, sweep: &Sweep, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        r#"<section class="sweep"><h1>{}</h1><p>{}</p><table>"#,
        escaped(title),
        escaped(&headline(sweep))
    )?;
    for flip in &sweep.flips {
        writeln!(out, "<tr><th>{}</th><td>{}</td></tr>", value(flip.at), escaped(&describe(&flip.change)))?;
    }
    writeln!(out, "</table>")?;
    sweep.notes.iter().try_for_each(|note| writeln!(out, "<p>{}</p>", escaped(note)))?;
    if !sweep.curves.is_empty() {
        write!(out, r#"<p class="legend">Cost in bytes of <i class="broadcast"></i>a broadcast and of "#)?;
        writeln!(
            out,
            r#"<i class="partitioned"></i>partitioning. The strip below each chart is the mode taken.</p>"#
        )?;
    }
    writeln!(out, r#"<div class="charts">"#)?;
    sweep.curves.iter().try_for_each(|curve| Chart::new(sweep, curve).write(out))?;
    writeln!(out, "</div></section>")
}

/// Maps values to pixels: by their logarithms if they span more than two powers of ten.
struct Axis {
    least: f64,
    most: f64,
    is_logarithmic: bool,
    pixels: (f64, f64),
}

impl Axis {
    fn new(least: f64, most: f64, pixels: (f64, f64)) -> Self {
        Self { least, most, is_logarithmic: most > 200.0 * least.max(1.0), pixels }
    }

    fn pixel(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.max(1.0).ln() } else { value };
        let span = scaled(self.most) - scaled(self.least);
        let share = if span > 0.0 { (scaled(value) - scaled(self.least)) / span } else { 0.5 };
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }

    /// About five round values: powers or multiples of powers of `base`.
    fn ticks(&self, base: f64) -> Vec<f64> {
        if self.is_logarithmic {
            let (first, last) = (self.least.max(1.0).log(base), self.most.log(base));
            let (first, last) = ((first - 1e-9).ceil() as i32, (last + 1e-9).floor() as i32);
            let stride = ((last - first) as usize / 6) + 1;
            return (first..=last).step_by(stride).map(|power| base.powi(power)).collect();
        }
        let rough = (self.most - self.least).max(1e-6) / 6.0;
        let unit = base.powf(rough.log(base).floor());
        let step =
            [1.0, 2.0, 5.0, 10.0].into_iter().map(|n| n * unit).find(|&step| step >= rough).unwrap_or(rough);
        let first = (self.least / step).ceil();
        (0..8).map(|n| (first + f64::from(n)) * step).take_while(|&tick| tick <= self.most).collect()
    }
}

struct Chart<'a> {
    sweep: &'a Sweep,
    curve: &'a Curve,
    x: Axis,
    y: Axis,
}

impl<'a> Chart<'a> {
    fn new(sweep: &'a Sweep, curve: &'a Curve) -> Self {
        let costs = curve.runs.iter().flatten().flat_map(|point| [point.broadcast, point.partitioned]);
        let (least, most) = costs.minmax().into_option().unwrap_or_default();
        let mut y = Axis::new(least, most, (BOTTOM, TOP));
        if !y.is_logarithmic {
            (y.least, y.most) = (0.0, most.max(8.0));
        }
        Self { sweep, curve, x: Axis::new(sweep.from, sweep.to, (LEFT, RIGHT)), y }
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write!(
            out,
            "<figure><figcaption>The join of {}</figcaption>",
            escaped(&join_name(&self.curve.join))
        )?;
        writeln!(out, r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img">"#)?;
        self.write_axes(out)?;
        for run in &self.curve.runs {
            self.write_line(run, JoinMode::Broadcast, |point| point.broadcast, out)?;
            self.write_line(run, JoinMode::Partitioned, |point| point.partitioned, out)?;
            self.write_strip(run, out)?;
        }
        self.write_flips(out)?;
        writeln!(out, "</svg></figure>")
    }

    fn write_axes(&self, out: &mut impl Write) -> io::Result<()> {
        for tick in self.y.ticks(2.0) {
            let y = self.y.pixel(tick);
            write!(out, r#"<path class="grid" d="M{LEFT},{y:.1}H{RIGHT}"/>"#)?;
            let label = bytes(tick).replace(".00", "");
            writeln!(out, r#"<text class="end" x="{}" y="{:.1}">{label}</text>"#, LEFT - 6.0, y + 4.0)?;
        }
        for tick in self.x.ticks(10.0) {
            let label =
                if tick < 1000.0 { significant(tick) } else { format_rows(Some(tick)).replace(".00", "") };
            writeln!(
                out,
                r#"<text class="middle" x="{:.1}" y="{}">{label}</text>"#,
                self.x.pixel(tick),
                BOTTOM + 30.0
            )?;
        }
        let (x, y) = ((LEFT + RIGHT) / 2.0, HEIGHT - 8.0);
        writeln!(out, r#"<text class="middle" x="{x}" y="{y}">{}</text>"#, escaped(&self.sweep.name))
    }

    fn write_line(
        &self,
        run: &[Point],
        mode: JoinMode,
        cost: fn(&Point) -> f64,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let points =
            run.iter().map(|point| format!("{:.1},{:.1}", self.x.pixel(point.at), self.y.pixel(cost(point))));
        writeln!(out, r#"<polyline class="{}" points="{}"/>"#, mode.name(), points.dedup().format(" "))
    }

    fn write_strip(&self, run: &[Point], out: &mut impl Write) -> io::Result<()> {
        let starts = run.iter().dedup_by(|a, b| a.mode == b.mode);
        for (start, end) in starts.chain(run.last()).tuple_windows() {
            let (x, y, class) = (self.x.pixel(start.at), BOTTOM + 7.0, start.mode.name());
            let width = (self.x.pixel(end.at) - x).max(2.0);
            writeln!(out, r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="8"/>"#)?;
        }
        Ok(())
    }

    /// Marks this join's changes. A label that would run into the one before is left to its tooltip.
    fn write_flips(&self, out: &mut impl Write) -> io::Result<()> {
        let mut labelled_to = 0.0;
        for flip in self.sweep.flips.iter().filter(|flip| flip.change.join == self.curve.join) {
            let (x, label) = (self.x.pixel(flip.at), value(flip.at));
            let class =
                if matches!(flip.change.difference, Difference::Mode { .. }) { "flip" } else { "flip order" };
            write!(
                out,
                r#"<g class="{class}"><title>{label}: {}</title>"#,
                escaped(&describe(&flip.change))
            )?;
            write!(out, r#"<path d="M{x:.1},{}V{}"/>"#, TOP - 6.0, BOTTOM + 15.0)?;
            let half = 3.6 * label.len() as f64;
            let middle = x.min(WIDTH - half);
            if middle - half > labelled_to {
                labelled_to = middle + half + 4.0;
                write!(out, r#"<text class="middle" x="{middle:.1}" y="{}">{label}</text>"#, TOP - 10.0)?;
            }
            writeln!(out, "</g>")?;
        }
        Ok(())
    }
}
