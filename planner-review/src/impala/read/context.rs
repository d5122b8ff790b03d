//! What the text before a plan says about it: its query, options, version, outcome and warnings.

use super::line::{Line, after};
use crate::model::{Outcome, RecordedPlan};

/// The facts gathered for the next plan.
#[derive(Default)]
pub(super) struct Context {
    /// Holds those that apply to that plan alone.
    next: RecordedPlan,
    /// The options set in the shell, which apply to all that follows.
    options: Vec<(String, String)>,
    version: Option<(u32, u32)>,
    /// What the coming lines continue.
    passage: Passage,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Passage {
    #[default]
    None,
    Statement,
    AnalyzedQuery,
    TableList,
    /// The `QUERYOPTIONS` section of one of Impala's test files.
    TestOptions,
}

/// Lines that only stand above a plan, and so end the one before.
const OPENERS: [&str; 8] = [
    "Explain String",
    "Max Per-Host Resource",
    "Per-Host Resource Estimates",
    "Per-Host Resource Reservation",
    "Estimated Per-Host Requirements",
    "Query (id=",
    "Query: ",
    "Sql Statement:",
];

/// Whether a line belongs to whatever comes after the plan that is being read.
pub(super) fn opens_another(raw: &str, line: Line) -> bool {
    let is_section = raw.strip_prefix("---- ").is_some_and(|name| name.starts_with(char::is_uppercase));
    is_section || raw.starts_with("====") || OPENERS.iter().any(|opener| after(line.text, opener).is_some())
}

impl Context {
    /// Takes a line if it continues a profile's SQL, which could be mistaken for anything.
    pub fn continues_statement(&mut self, raw: &str, line: Line) -> bool {
        let later_keys =
            ["Coordinator:", "Query Options (", "Plan:", "Query (id=", "ExecSummary:", "PLAN-ROOT SINK"];
        if self.passage != Passage::Statement {
            return false;
        }
        if later_keys.iter().any(|key| line.text.starts_with(key)) {
            self.passage = Passage::None;
            return false;
        }
        self.extend_sql(raw);
        true
    }

    pub fn read(&mut self, raw: &str, line: Line) {
        let text = line.text;
        if raw.starts_with("====") {
            self.options.clear();
        } else if raw.starts_with("---- ") {
            self.passage = if text == "QUERYOPTIONS" { Passage::TestOptions } else { Passage::None };
        } else if text.starts_with("Query (id=") {
            (self.next, self.passage) = (RecordedPlan::default(), Passage::None);
        } else if let Some(warning) = after(text, "WARNING:") {
            let is_about_stats = warning.contains("statistics") || warning.contains("row count");
            self.passage = if is_about_stats { Passage::TableList } else { Passage::None };
        } else if let Some(sql) = after(text, "Sql Statement:") {
            (self.next.sql, self.passage) = (Some(sql.to_owned()), Passage::Statement);
        } else if let Some(sql) = after(text, "Analyzed query:") {
            self.passage = if self.next.sql.is_none() { Passage::AnalyzedQuery } else { Passage::None };
            self.next.sql.get_or_insert_with(|| sql.to_owned());
        } else if self.read_fact(text).is_none() {
            self.continue_passage(line);
        }
    }

    /// `None` if the line states no fact.
    fn read_fact(&mut self, text: &str) -> Option<()> {
        if let Some(state) = after(text, "Query State:") {
            self.next.outcome =
                Some(if state == "FINISHED" { Outcome::Finished } else { Outcome::Unfinished });
        } else if let Some(status) = after(text, "Query Status:") {
            if status != "OK" {
                self.next.outcome = Some(Outcome::Failed(status.to_owned()));
            }
        } else if let Some(list) = after(text, "Query Options (") {
            // The later list includes what the planner set.
            self.next.options = option_list(list.split_once("):")?.1);
        } else if let Some((_, number)) = text.split_once("impalad version ") {
            let mut parts = number.split('.').map(|part| part.parse().ok());
            self.version = parts.next().flatten().zip(parts.next().flatten());
        } else {
            self.options.push(shell_option(text)?);
        }
        Some(())
    }

    fn continue_passage(&mut self, line: Line) {
        match self.passage {
            Passage::AnalyzedQuery if !line.is_blank() => self.extend_sql(line.text),
            Passage::TableList if !line.is_blank() => {
                let names = line.text.split(',').map(str::trim).filter(|name| !name.is_empty());
                if names.clone().all(|name| !name.contains(' ') && !name.ends_with('.')) {
                    self.next.tables_without_stats.extend(names.map(str::to_owned));
                }
            }
            Passage::TestOptions => self.options.extend(assignment(line.text)),
            _ => {}
        }
    }

    fn extend_sql(&mut self, line: &str) {
        self.next.sql.get_or_insert_default().extend(["\n", line]);
    }

    /// The facts for the plan that starts here.
    pub fn take(&mut self) -> RecordedPlan {
        let mut plan = std::mem::take(&mut self.next);
        self.passage = Passage::None;
        if plan.options.is_empty() {
            plan.options.clone_from(&self.options);
        }
        RecordedPlan { version: self.version, ..plan }
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn assignment(text: &str) -> Option<(String, String)> {
    let (name, value) = text.split_once('=').filter(|(name, _)| is_name(name.trim()))?;
    Some((name.trim().to_lowercase(), value.trim().to_owned()))
}

/// Values are free text, so a piece between commas that is no assignment is passed over.
fn option_list(list: &str) -> Vec<(String, String)> {
    list.split(',').filter_map(assignment).collect()
}

/// `SET name=value;` or `UNSET name;` after any prompt, or the shell's answer `NAME set to value`.
fn shell_option(text: &str) -> Option<(String, String)> {
    let command = text.split_once("> ").map_or(text, |(_, command)| command).trim().trim_end_matches(';');
    if let Some(name) = after(command, "unset ").filter(|name| is_name(name)) {
        return Some((name.to_lowercase(), String::new()));
    }
    let answer =
        || text.split_once(" set to ").and_then(|(name, value)| assignment(&format!("{name}={value}")));
    after(command, "set ").and_then(assignment).or_else(answer)
}
