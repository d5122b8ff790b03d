//! Figures and names as every renderer prints them.

use std::borrow::Cow;

use itertools::Itertools;
use planner_core::internal::{format_bytes, format_rows};

use super::runtime_filters;
use crate::document::{Fragment, Node, Op, PlanFile};

pub(super) fn bytes(figure: impl Into<Option<f64>>) -> String {
    figure.into().map_or_else(|| "unknown".to_owned(), |bytes| format_bytes(Some(bytes)))
}

/// Such as `1 row` or `57.58K rows`.
pub(super) fn rows(figure: impl Into<Option<f64>>) -> String {
    match figure.into() {
        None => "unknown rows".to_owned(),
        Some(rows) if rows.round() == 1.0 => "1 row".to_owned(),
        rows => format!("{} rows", format_rows(rows)),
    }
}

/// Such as `1 host` or `3 hosts`.
pub(super) fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A figure with three significant digits, such as `0.00125` or `36.4`.
pub(super) fn significant(figure: f64) -> String {
    let rounded: f64 = format!("{figure:.2e}").parse().unwrap_or(figure);
    if rounded == 0.0 || (1e-5..1e9).contains(&rounded) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub(super) fn percent(share: f64) -> String {
    format!("{}%", significant(share * 100.0))
}

/// A user's text with its control characters spelt out, so that it can neither break a line nor steer a terminal.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// The start of `text`, in at most so many characters.
pub(super) fn clipped(text: &str, width: usize) -> Cow<'_, str> {
    match text.chars().nth(width) {
        None => text.into(),
        Some(_) => text.chars().take(width.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// What a plan was made with, in one line.
pub(super) fn settings(plan: &PlanFile) -> Option<String> {
    let settings = plan.settings.as_ref()?;
    Some(format!(
        "hosts={} estimator={} search={} target={}",
        settings.hosts, settings.estimator, settings.search, settings.target
    ))
}

/// The query options that are not at their defaults, as a profile lists them.
pub(super) fn options(plan: &PlanFile) -> Option<String> {
    let options =
        plan.settings.as_ref().map(|settings| &settings.options).filter(|options| !options.is_empty())?;
    Some(options.iter().map(|(name, value)| format!("{}={value}", name.to_uppercase())).join(","))
}

pub(super) fn totals(plan: &PlanFile) -> String {
    let totals = &plan.totals;
    format!("network={} hash-tables={}", format_bytes(totals.network_bytes), format_bytes(totals.build_bytes))
}

/// A fragment's line in an EXPLAIN.
pub(super) fn fragment_header(fragment: &Fragment) -> String {
    let partition = match fragment.partition.as_deref() {
        Some("single") => " [UNPARTITIONED]".to_owned(),
        Some("hash") => format!(" [HASH({})]", fragment.keys.join(",")),
        Some(other) => format!(" [{}]", other.to_uppercase()),
        None => String::new(),
    };
    let known =
        |count: Option<u32>| count.map_or_else(|| "unavailable".to_owned(), |count| count.to_string());
    let (hosts, instances) = (known(fragment.hosts), known(fragment.instances));
    format!("F{:02}:PLAN FRAGMENT{partition} hosts={hosts} instances={instances}", fragment.id)
}

/// The lines below a node's title in an EXPLAIN, without its figures.
pub(super) fn details(node: &Node) -> Vec<String> {
    let mut lines = node.details.clone();
    if !node.predicates.is_empty() {
        let label = match node.op {
            Op::HashJoin(_) | Op::MergeJoin(_) => "other predicates",
            Op::Aggregate => "having",
            _ => "predicates",
        };
        lines.push(format!(
            "{label}: {}",
            node.predicates.iter().map(|predicate| &predicate.text).format(", ")
        ));
    }
    lines.extend(runtime_filters::explain_line(node));
    if let Some(limit) = node.limit.filter(|_| !matches!(node.op, Op::Sort | Op::TopN)) {
        lines.push(format!("limit: {limit}"));
    }
    lines
}

/// Whether a default stands in for a figure behind a node's rows.
pub(super) fn is_guess(node: &Node) -> bool {
    node.estimate.as_ref().is_some_and(|estimate| estimate.basis == "guess")
}

/// Marks a figure that rests on a default.
pub(super) fn guess_mark(node: &Node) -> &'static str {
    if is_guess(node) && node.rows.is_some() { " (a guess)" } else { "" }
}
