//! Reads Impala's EXPLAIN text, profiles and summaries, as people paste them.
//!
//! The text is read once, line by line. Nothing in it is an error: a line that is not understood is passed
//! over, and a tree that lacks nodes is marked as cut off.
//!
//! Each [`line`](mod@line) is a row of the [`summary`], a [`heading`] that goes into the [`tree`], one of a node's
//! [`details`], one of a profile's [`counters`], or [`context`] for the next plan.

mod context;
mod counters;
mod details;
mod filters;
mod heading;
mod json_profile;
mod line;
mod numbers;
mod summary;
mod timeline;
mod tree;

use std::collections::BTreeMap;

use self::context::Context;
use self::counters::Counters;
use self::heading::Heading;
use self::line::Line;
use self::summary::{Row, Summary};
use self::timeline::Timeline;
use self::tree::Tree;
use crate::ReadError;
use crate::model::{Outcome, RecordedOp, RecordedPlan};

/// A narrow terminal wraps a summary's rows, so this many other lines do not end its table.
const MOST_WRAPPED_LINES: usize = 2;

/// The plans in a paste, in order. Fails only if there is none.
pub(crate) fn read_plans(text: &str) -> Result<Vec<RecordedPlan>, ReadError> {
    let from_json = json_profile::to_text(text);
    let mut reader = Reader::default();
    let lines = from_json.as_deref().unwrap_or(text).lines().flat_map(|line| line.split('\r'));
    for (number, raw) in (1..).zip(lines) {
        reader.read(&line::clean(raw), from_json.is_none().then_some(number));
    }
    reader.end_summary();
    reader.end_plan();
    if reader.plans.is_empty() { Err(no_plan(text)) } else { Ok(reader.plans) }
}

fn no_plan(text: &str) -> ReadError {
    if text.contains("Query (id=") {
        ReadError::ProfileWithoutPlan
    } else if text.split_whitespace().nth(2).is_some_and(|word| word.starts_with("eJ")) {
        ReadError::CompressedProfile
    } else {
        ReadError::NoPlan
    }
}

#[derive(Default)]
struct Reader {
    plans: Vec<RecordedPlan>,
    context: Context,
    /// That of the next plan, as far as a profile gives it above the plan.
    timeline: Timeline,
    draft: Draft,
    /// The table that is being read, and the line of its first row.
    table: Option<(Summary, Option<usize>)>,
    lines_since_row: usize,
    /// Whether the latest of `plans` was drawn from a summary alone.
    latest_is_summary: bool,
}

/// The plan that is being read.
#[derive(Default)]
struct Draft {
    /// Everything but the nodes.
    plan: RecordedPlan,
    tree: Tree,
    summary: Summary,
    counters: Counters,
    timeline: Timeline,
    /// Whether its tree is drawn from the summary, for lack of the plan itself.
    is_summary: bool,
}

impl Reader {
    fn read(&mut self, raw: &str, number: Option<usize>) {
        let line = Line::new(raw);
        if self.context.continues_statement(raw, line) {
            return;
        }
        if let Some(row) = Row::read(line) {
            return self.add_row(row, number);
        }
        if let Some(heading) = Heading::read(line.text) {
            self.end_summary();
            return self.add(heading, line, number);
        }
        self.lines_since_row += usize::from(!line.is_blank());
        let opens_another = context::opens_another(raw, line);
        if opens_another || self.lines_since_row > MOST_WRAPPED_LINES {
            self.end_summary();
        }
        if opens_another {
            self.end_plan();
            if line.text.starts_with("Query (id=") {
                self.timeline = Timeline::default();
            }
        } else if raw.trim_start().starts_with("----") || line.text.starts_with("+--") {
            self.draft.tree.end_details();
        }
        match self.draft.tree.current() {
            Some(node) if !line.is_blank() => details::read(node, line),
            _ => self.draft.counters.read(line.text),
        }
        let timeline = if self.draft.tree.is_empty() { &mut self.timeline } else { &mut self.draft.timeline };
        timeline.read(line.text);
        self.context.read(raw, line);
    }

    fn add(&mut self, heading: Heading, line: Line, number: Option<usize>) {
        if self.draft.tree.is_ended_by(&heading, line) {
            self.end_plan();
        }
        if self.draft.tree.is_empty() && matches!(heading, Heading::Node(_)) {
            self.draft.plan = RecordedPlan { line: number, ..self.context.take() };
            self.draft.timeline = std::mem::take(&mut self.timeline);
        }
        self.draft.tree.add(heading, line);
    }

    fn add_row(&mut self, row: Row, number: Option<usize>) {
        if self.table.as_ref().is_some_and(|(summary, _)| summary.starts_with(&row)) {
            self.end_summary();
        }
        self.draft.tree.end_details();
        self.lines_since_row = 0;
        self.table.get_or_insert_with(|| (Summary::default(), number)).0.rows.push(row);
    }

    fn end_summary(&mut self) {
        let Some((summary, line)) = self.table.take() else { return };
        if self.draft.is_summary || !summary.describes(&self.draft.tree) {
            self.end_plan();
            let plan = RecordedPlan { line, ..self.context.take() };
            let timeline = std::mem::take(&mut self.timeline);
            self.draft = Draft { plan, timeline, tree: summary.tree(), is_summary: true, ..Draft::default() };
        }
        self.draft.tree.end_details();
        self.draft.summary = summary;
    }

    fn end_plan(&mut self) {
        let next = Draft { tree: self.draft.tree.successor(), ..Draft::default() };
        let draft = std::mem::replace(&mut self.draft, next);
        let is_summary = draft.is_summary;
        let Some(plan) = draft.finish() else { return };
        // `SUMMARY;` and then `PROFILE;` show one run twice.
        let run =
            |plan: &RecordedPlan| Vec::from_iter(plan.nodes.iter().map(|node| (node.id, node.actual.hosts)));
        if std::mem::replace(&mut self.latest_is_summary, is_summary) && !is_summary {
            self.plans.pop_if(|summary| run(summary) == run(&plan));
        }
        self.plans.push(plan);
    }
}

impl Draft {
    /// The plan with its measurements; `None` if nothing in it is one of Impala's operators.
    fn finish(mut self) -> Option<RecordedPlan> {
        let (is_whole, has_join_builds) = (self.tree.is_whole(), self.tree.has_join_builds);
        if !self.is_summary {
            self.tree.reverse_branches();
        }
        let mut nodes = self.tree.into_nodes();
        if nodes.iter().all(|node| node.op == RecordedOp::Other) {
            return None;
        }
        let measurements = BTreeMap::from_iter(self.summary.measurements());
        let is_whole = is_whole && (measurements.is_empty() || measurements.len() >= nodes.len());
        let mut has_counters = true;
        for node in &mut nodes {
            let (actual, rounded) = measurements.get(&node.id).copied().unwrap_or_default();
            node.actual = actual;
            has_counters &= self.counters.apply(node, rounded);
        }
        let is_explain = self.plan.sql.as_deref().is_some_and(|sql| line::after(sql, "explain").is_some());
        let mut plan = RecordedPlan { nodes, is_cut_off: !is_whole, ..self.plan };
        if plan.outcome == Some(Outcome::Finished) && !is_explain && !has_counters {
            let caveat =
                "The profile is cut off or abridged: without each instance's counters, skew may go unseen.";
            plan.caveats.push(caveat.to_owned());
        }
        plan.caveats.extend(self.summary.caveat());
        plan.timings = self.summary.timings(&plan.nodes);
        if !plan.timings.is_empty() {
            plan.seconds = self.timeline.seconds();
            plan.timings.extend(self.timeline.phases());
        }
        let mt_dop = implied_mt_dop(&plan).filter(|_| has_join_builds);
        plan.options.extend(mt_dop.map(|mt_dop| ("mt_dop".to_owned(), mt_dop.to_string())));
        Some(plan)
    }
}

/// Join builds come from `mt_dop`, whose value the fragments then tell; or from `compute_processing_cost`, which sets
/// the instances only after the joins' modes are chosen.
fn implied_mt_dop(plan: &RecordedPlan) -> Option<u32> {
    let headers = || plan.nodes.iter().filter_map(|node| node.fragment);
    let is_on =
        |name| plan.option(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"));
    let shows_costs =
        plan.nodes.iter().flat_map(|node| &node.details).any(|line| line::field(line, "cost").is_some());
    if is_on("mt_dop")
        || is_on("compute_processing_cost")
        || shows_costs
        || headers().any(|it| it.is_adjusted)
    {
        return None;
    }
    let per_host = headers().filter_map(|header| Some(header.instances?.div_ceil(header.hosts?)));
    Some(per_host.max().unwrap_or(1).min(64))
}
