//! A what-if as charts: both costs of each join over the range, with the flips and today's value marked.

use std::io::{self, Write};

use itertools::Itertools;
use planner_core::plan::JoinMode;

use super::axis::{Axis, CHARACTER_WIDTH, Unit};
use super::escaped;
use crate::render::sweep::{describe, headline, join_name};
use crate::sweep::{Curve, Point, Sweep};

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 270.0;
const LEFT: f64 = 80.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 6.0;
const BOTTOM: f64 = HEIGHT - 56.0;
/// Of a row of labels above the chart.
const ROW_HEIGHT: f64 = 15.0;

pub(super) fn write_sweep(sweep: &Sweep, out: &mut impl Write) -> io::Result<()> {
    let unit = unit(sweep);
    let today = sweep.today.map(|today| format!("Today {} is {}. ", sweep.name, unit.brief(today)));
    writeln!(out, "<p>{}{}</p><table>", escaped(&today.unwrap_or_default()), escaped(&headline(sweep)))?;
    for flips in sweep.flips.chunk_by(|a, b| a.at == b.at) {
        // A view that is read twice has two joins of one name, which change alike.
        let changes = flips.iter().map(|flip| describe(&flip.change)).collect_vec();
        let counts = changes.iter().counts();
        let times = |change| {
            if counts[change] > 1 { format!(" (in {} places)", counts[change]) } else { String::new() }
        };
        let lines = changes.iter().unique().map(|change| format!("{}{}", escaped(change), times(change)));
        let (exact, brief) = (unit.exact(flips[0].at), unit.brief(flips[0].at));
        let at = if exact == brief { exact } else { format!("{brief}<br>{exact}") };
        writeln!(out, "<tr><th>{at}</th><td>{}</td></tr>", lines.format("<br>"))?;
    }
    writeln!(out, "</table>")?;
    sweep.notes.iter().try_for_each(|note| writeln!(out, "<p>{}</p>", escaped(note)))?;
    if !sweep.curves.is_empty() {
        write!(
            out,
            r#"<p class="legend">Estimated bytes sent and built by <i class="broadcast"></i>a broadcast and by "#
        )?;
        writeln!(
            out,
            r#"<i class="partitioned"></i>partitioning. The strip below each chart is the mode taken.</p>"#
        )?;
    }
    writeln!(out, r#"<div class="charts">"#)?;
    for (position, curve) in sweep.curves.iter().enumerate() {
        if !sweep.curves[..position].contains(curve) {
            Chart::new(sweep, curve, unit).write(out)?;
        }
    }
    writeln!(out, "</div>")
}

fn unit(sweep: &Sweep) -> Unit {
    let mut points = sweep.curves.iter().flat_map(|curve| curve.runs.iter().flatten());
    match points.all(|point| point.at.fract() == 0.0) {
        _ if sweep.is_in_bytes => Unit::Bytes,
        true => Unit::Whole,
        false => Unit::Fraction,
    }
}

/// A line across a chart.
struct Mark {
    at: f64,
    class: &'static str,
    /// What happens there.
    meaning: String,
}

struct Chart<'a> {
    sweep: &'a Sweep,
    curve: &'a Curve,
    x: Axis,
    y: Axis,
}

impl<'a> Chart<'a> {
    fn new(sweep: &'a Sweep, curve: &'a Curve, unit: Unit) -> Self {
        let costs = curve.runs.iter().flatten().flat_map(|point| [point.broadcast, point.partitioned]);
        let (least, most) = costs.minmax().into_option().unwrap_or_default();
        let mut y = Axis::new(least, most, Unit::Bytes, (BOTTOM, TOP));
        if !y.is_logarithmic {
            (y.least, y.most) = (0.0, most.max(8.0));
        }
        Self { sweep, curve, x: Axis::new(sweep.from, sweep.to, unit, (LEFT, RIGHT)), y }
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let marks = self.marks();
        let (drawn, rows) = self.draw_marks(&marks);
        let above = ROW_HEIGHT * rows as f64;
        write!(
            out,
            "<figure><figcaption>The join of {}</figcaption>",
            escaped(&join_name(&self.curve.join))
        )?;
        let size = format!("0 -{above} {WIDTH} {}", HEIGHT + above);
        writeln!(out, r#"<svg viewBox="{size}" role="img" aria-label="The cost of each mode">"#)?;
        self.write_axes(out)?;
        let gaps = self.gaps();
        for &(from, to) in &gaps {
            let (x, width, height) =
                (self.x.pixel(from), self.x.pixel(to) - self.x.pixel(from), BOTTOM - TOP);
            write!(
                out,
                r#"<rect class="absent" x="{x:.1}" y="{TOP}" width="{width:.1}" height="{height}"/>"#
            )?;
        }
        for run in &self.curve.runs {
            self.write_line(run, JoinMode::Broadcast, |point| point.broadcast, out)?;
            self.write_line(run, JoinMode::Partitioned, |point| point.partitioned, out)?;
            self.write_strip(run, out)?;
        }
        writeln!(out, "{drawn}</svg>")?;
        for mark in marks.iter().filter(|mark| mark.class != "today") {
            writeln!(out, "<p>At {} {}.</p>", self.x.unit.brief(mark.at), mark.meaning)?;
        }
        if !gaps.is_empty() {
            writeln!(
                out,
                "<p>Where it is grey, the plan joins in another order, or an input's size is unknown.</p>"
            )?;
        }
        writeln!(out, "</figure>")
    }

    /// The stretches of the range in which the plan has no such join.
    fn gaps(&self) -> Vec<(f64, f64)> {
        let ends = self
            .curve
            .runs
            .iter()
            .flat_map(|run| run.first().into_iter().chain(run.last()))
            .map(|point| point.at);
        [self.sweep.from]
            .into_iter()
            .chain(ends)
            .chain([self.sweep.to])
            .tuples()
            .filter(|(from, to)| from < to)
            .collect()
    }

    /// Today's value, and each at which this join changes.
    fn marks(&self) -> Vec<Mark> {
        let mark = |at, class, meaning: &str| Mark { at, class, meaning: meaning.to_owned() };
        let turns = self
            .curve
            .runs
            .iter()
            .flat_map(|run| run.iter().tuple_windows())
            .filter(|(a, b)| a.mode != b.mode);
        let turns = turns.map(|(_, to)| mark(to.at, "flip", &format!("it becomes {}", to.mode.name())));
        let flip_after = |last: f64| self.sweep.flips.iter().map(|flip| flip.at).find(|&at| at > last);
        let ends =
            self.curve.runs.iter().filter_map(|run| run.first().zip(run.last())).flat_map(|(first, last)| {
                let enters =
                    (first.at > self.sweep.from).then(|| mark(first.at, "flip order", "it enters the plan"));
                let leaves = flip_after(last.at).map(|at| mark(at, "flip order", "it leaves the plan"));
                enters.into_iter().chain(leaves)
            });
        let reorders = self.sweep.flips.iter().filter(|flip| flip.change.join == self.curve.join);
        let reorders =
            reorders.filter(|flip| !matches!(flip.change.difference, crate::sweep::Difference::Mode { .. }));
        let reorders = reorders.map(|flip| mark(flip.at, "flip order", "its inputs change"));
        let flips = turns
            .chain(ends)
            .chain(reorders)
            .sorted_by(|a, b| a.at.total_cmp(&b.at))
            .dedup_by(|a, b| a.at == b.at);
        let today = self.sweep.today.filter(|today| (self.sweep.from..=self.sweep.to).contains(today));
        flips.chain(today.map(|at| mark(at, "today", ""))).collect()
    }

    /// The marks as SVG, each label in the lowest row that has room for it, and the number of those rows.
    fn draw_marks(&self, marks: &[Mark]) -> (String, usize) {
        let mut rows: Vec<Vec<(f64, f64)>> = Vec::new();
        let (mut lines, mut labels) = (String::new(), String::new());
        for Mark { at, class, .. } in marks {
            let (x, label) = (self.x.pixel(*at), self.x.unit.brief(*at));
            let label = if *class == "today" { format!("today: {label}") } else { label };
            let half = CHARACTER_WIDTH * label.len() as f64 / 2.0 + 2.0;
            let middle = x.min(WIDTH - half).max(half);
            let has_room =
                |row: &Vec<(f64, f64)>| row.iter().all(|(other, its)| (other - middle).abs() > its + half);
            let row = rows.iter().position(has_room).unwrap_or(rows.len());
            rows.resize(rows.len().max(row + 1), Vec::new());
            rows[row].push((middle, half));
            let y = -ROW_HEIGHT * row as f64;
            lines += &format!(r#"<g class="{class}"><path d="M{x:.1},{y}V{}"/></g>"#, BOTTOM + 15.0);
            labels += &format!(
                r#"<g class="{class}"><text class="middle" x="{middle:.1}" y="{}">{label}</text></g>"#,
                y - 3.0
            );
        }
        (lines + &labels, rows.len().max(1))
    }

    fn write_axes(&self, out: &mut impl Write) -> io::Result<()> {
        for (tick, label) in self.y.ticks() {
            let y = self.y.pixel(tick);
            write!(out, r#"<path class="grid" d="M{LEFT},{y:.1}H{RIGHT}"/>"#)?;
            writeln!(out, r#"<text class="end" x="{}" y="{:.1}">{label}</text>"#, LEFT - 6.0, y + 4.0)?;
        }
        let mut free_from = 0.0;
        for (tick, label) in self.x.ticks() {
            let half = CHARACTER_WIDTH * label.len() as f64 / 2.0;
            let x = self.x.pixel(tick).min(WIDTH - half);
            if x - half >= free_from {
                free_from = x + half + 4.0;
                writeln!(
                    out,
                    r#"<text class="middle tick" x="{x:.1}" y="{}">{label}</text>"#,
                    BOTTOM + 30.0
                )?;
            }
        }
        let (x, y) = ((LEFT + RIGHT) / 2.0, HEIGHT - 8.0);
        let name = super::drawing::fitted(&self.sweep.name, 44);
        let scale = if self.x.is_logarithmic { " (log scale)" } else { "" };
        writeln!(out, r#"<text class="middle" x="{x}" y="{y}">{}{scale}</text>"#, escaped(&name))
    }

    fn write_line(
        &self,
        run: &[Point],
        mode: JoinMode,
        cost: fn(&Point) -> f64,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let points = run
            .iter()
            .chain(run.last())
            .map(|point| format!("{:.1},{:.1}", self.x.pixel(point.at), self.y.pixel(cost(point))));
        writeln!(out, r#"<polyline class="{}" points="{}"/>"#, mode.name(), points.format(" "))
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
}
