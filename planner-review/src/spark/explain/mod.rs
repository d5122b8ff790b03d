//! Reads Spark's EXPLAIN, in its simple, EXTENDED, COST, FORMATTED and CODEGEN forms, as people paste it.
//!
//! A line is a section's heading, a part of a [`drawing`], or a line of an operator's block in FORMATTED. Any other
//! is passed over.

mod drawing;
mod estimates;

use std::borrow::Cow;
use std::collections::BTreeMap;

use self::drawing::{Drawing, Line};
use super::convert::convert;
use super::failure::{is_build_error, record_failure};
use super::operator::{Operator, Role, leading_number, statistics};
use crate::model::{RecordedOp, RecordedPlan};
use crate::paste::clean;

/// The physical plans in a paste, in order.
pub(crate) fn read_plans(text: &str) -> Vec<RecordedPlan> {
    // `show()`, and a row that Python prints, escape the line ends.
    let is_escaped = text.contains("Plan ==\\n");
    let text = if is_escaped { Cow::from(text.replace("\\n", "\n")) } else { Cow::from(text) };
    let lines = Vec::from_iter(text.lines().map(clean));
    let lines = (1..).zip(lines.iter().map(|line| Line::new(line)));
    let lines = Vec::from_iter(lines.filter(|(_, line)| !line.text.is_empty()));
    let mut reader = Reader::default();
    for (at, &(number, line)) in lines.iter().enumerate() {
        let is_above_mark = lines.get(at + 1).is_some_and(|(_, next)| next.mark.is_some());
        reader.read(line, number, is_above_mark);
    }
    reader.end_plan();
    // CODEGEN prints each compiled part with all that is below it.
    if text.contains("== Subtree ") {
        reader.plans = Vec::from_iter(reader.plans.into_iter().max_by_key(|plan| plan.nodes.len()));
    }
    if let (Some(plan), Some((_, error))) =
        (reader.plans.last_mut(), lines.iter().find(|(_, line)| is_build_error(line.text)))
    {
        record_failure(plan, error.text);
    }
    reader.plans
}

#[derive(Default)]
struct Reader {
    plans: Vec<RecordedPlan>,
    draft: Draft,
    section: Section,
    /// Whether the latest line was a heading that a tree follows.
    is_below_heading: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    /// Also what comes before any heading, as people paste a tree alone.
    #[default]
    Physical,
    Optimized,
    /// The block of the operator with this number.
    Block(usize),
    /// Databricks' list of the tables that have statistics.
    Statistics,
    Other,
}

/// The plan that is being read.
#[derive(Default)]
struct Draft {
    line: Option<usize>,
    physical: Drawing,
    optimized: Drawing,
    blocks: BTreeMap<usize, String>,
    tables_without_stats: Vec<String>,
}

impl Reader {
    fn read(&mut self, line: Line, number: usize, is_above_mark: bool) {
        let is_below_heading = std::mem::take(&mut self.is_below_heading);
        if self.read_heading(line.text).is_some() {
            return;
        }
        match self.section {
            Section::Block(id) => self.draft.blocks.entry(id).or_default().extend(["\n", line.text]),
            Section::Statistics => {
                let missing = line.text.strip_prefix("missing").unwrap_or_default().split([' ', '=', ',']);
                self.draft
                    .tables_without_stats
                    .extend(missing.filter(|name| !name.is_empty()).map(str::to_owned));
            }
            Section::Other => {}
            Section::Physical | Section::Optimized => {
                let operator = Operator::parse(line.text);
                let continues = line.mark.is_some() || self.drawing().awaits_top();
                let starts = !continues && (is_below_heading || (is_above_mark && self.drawing().is_whole()));
                match operator {
                    Some(operator) if continues || starts => {
                        if starts && self.section == Section::Physical && self.drawing().is_open() {
                            self.end_plan();
                        } else if starts {
                            self.drawing().end_tree();
                        }
                        self.draft.line.get_or_insert(number);
                        self.drawing().add(operator, line);
                    }
                    _ if continues || self.drawing().is_whole() => {}
                    _ => self.drawing().continue_line(line.text),
                }
            }
        }
    }

    /// `None` if the line is no heading.
    fn read_heading(&mut self, text: &str) -> Option<()> {
        let is = |heading: &str| text.contains(&format!("== {heading}"));
        let section = if let Some((number, title)) =
            block_heading(text).filter(|_| !self.draft.physical.roots.is_empty())
        {
            self.draft.blocks.insert(number, format!("\n{title}"));
            Section::Block(number)
        } else if text.starts_with("Subquery:") {
            if self.section == Section::Optimized { Section::Optimized } else { Section::Physical }
        } else if text == "Generated code:" {
            Section::Other
        } else if !text.contains("== ") || !text.ends_with("==") {
            return None;
        } else if is("Final Plan") || is("Current Plan") || is("Initial Plan") {
            self.drawing().add_heading(is("Initial Plan"));
            return Some(());
        } else if is("Physical Plan")
            || is("Optimized Logical Plan")
            || is("Parsed Logical Plan")
            || is("Subtree")
        {
            if !self.draft.physical.roots.is_empty() {
                self.end_plan();
            }
            [
                ("Physical", Section::Physical),
                ("Subtree", Section::Physical),
                ("Optimized", Section::Optimized),
            ]
            .into_iter()
            .find_map(|(name, section)| is(name).then_some(section))
            .unwrap_or(Section::Other)
        } else if is("Optimizer Statistics") {
            Section::Statistics
        } else {
            Section::Other
        };
        self.drawing().end_tree();
        (self.section, self.is_below_heading) = (section, true);
        Some(())
    }

    fn drawing(&mut self) -> &mut Drawing {
        if self.section == Section::Optimized { &mut self.draft.optimized } else { &mut self.draft.physical }
    }

    fn end_plan(&mut self) {
        self.plans.extend(std::mem::take(&mut self.draft).finish());
    }
}

/// Splits `(9) BroadcastHashJoin [codegen id : 6]` into its number and the rest.
fn block_heading(text: &str) -> Option<(usize, &str)> {
    let (number, title) = text.strip_prefix('(')?.split_once(") ")?;
    Some((number.parse::<u32>().ok()? as usize, title)).filter(|_| title.starts_with(char::is_uppercase))
}

impl Draft {
    /// `None` if nothing in it is one of Spark's physical operators.
    fn finish(mut self) -> Option<RecordedPlan> {
        self.physical.end_tree();
        let Drawing { mut operators, roots, is_cut_off, .. } = self.physical;
        if operators.iter().any(|operator| operator.name == "Join" || operator.name == "Relation")
            && !operators
                .iter()
                .any(|operator| operator.name.contains("Scan") || operator.name.contains("Exchange"))
        {
            return None;
        }
        // Databricks prints estimates on the stages too, and marks the figures that are not.
        let marks_measurements =
            operators.iter().any(|it| it.text.contains("isRuntime=") || it.text.contains("ColumnStat"));
        for operator in &mut operators {
            read_suffixes(operator, marks_measurements);
            operator
                .text
                .extend(operator.number.and_then(|number| self.blocks.get(&number)).map(String::as_str));
            operator.identity = identity(operator);
        }
        estimates::copy(&self.optimized.operators, &mut operators);
        let (plan, _) = convert(operators, &roots);
        let is_plan = |op: &RecordedOp| {
            matches!(op, RecordedOp::Scan(_) | RecordedOp::Join(_) | RecordedOp::Exchange(_))
        };
        plan.nodes.iter().any(|node| is_plan(&node.op)).then_some(RecordedPlan {
            line: self.line,
            is_cut_off: plan.is_cut_off || is_cut_off,
            tables_without_stats: self.tables_without_stats,
            ..plan
        })
    }
}

/// Takes the number and the statistics off a line such as `ShuffleQueryStage (5), Statistics(…)`.
fn read_suffixes(operator: &mut Operator, marks_measurements: bool) {
    if let Some((figures, is_marked)) = statistics(&operator.text) {
        if is_marked || (!marks_measurements && operator.name.contains("QueryStage")) {
            let actual = &mut operator.actual;
            (actual.rows, actual.bytes, actual.is_complete) = (figures.rows, figures.bytes, true);
        } else {
            operator.estimate = figures;
        }
    }
    let line = operator.text.rsplit_once("Statistics(").map_or(&*operator.text, |(line, _)| line);
    let line = line.trim_end_matches([',', ' ']);
    let numbered = line.strip_suffix(')').and_then(|line| line.rsplit_once('('));
    let numbered = numbered.filter(|(before, _)| before.is_empty() || before.ends_with(' '));
    let (line, number) = match numbered.map(|(before, number)| (before, number.parse::<u32>())) {
        Some((before, Ok(number))) => (before, Some(number as usize)),
        _ => (line, None),
    };
    (operator.text, operator.number) = (line.trim_end().to_owned(), number);
}

/// FORMATTED refers to an operator by its number, and the other forms by the id in its line.
fn identity(operator: &Operator) -> Option<u64> {
    let after = |label: &str| leading_number(operator.text.rsplit_once(label)?.1);
    match (operator.role(), operator.number) {
        (Role::Reuse, Some(_)) => after("Reuses operator id: "),
        (_, Some(number)) => Some(number as u64),
        (Role::Reuse | Role::Shuffle | Role::Broadcast | Role::Subplan, None) => {
            after("[plan_id=").or_else(|| after("[id=#"))
        }
        _ => None,
    }
}
