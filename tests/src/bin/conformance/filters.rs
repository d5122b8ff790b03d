//! Runtime filters in a form in which ours and the recorded ones can be compared.

use std::collections::{BTreeMap, BTreeSet};

use planner_core::expr::Expr;
use planner_core::plan::{DistributedPlan, NodeId};
use planner_core::{Columns, Origin};
use planner_review::RecordedNode;

/// A filter, with its nodes by their recorded numbers and its expressions by their last columns' names.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    join: usize,
    kind: String,
    /// Impala prints a view's column by any of the names that it has had.
    source_names: Vec<String>,
    targets: BTreeSet<(usize, String)>,
}

impl Filter {
    pub fn is_same(&self, other: &Self) -> bool {
        (self.join, &self.kind, &self.targets) == (other.join, &other.kind, &other.targets)
            && self.source_names.iter().any(|name| other.source_names.contains(name))
    }
}

/// The filters of one plan, by number.
pub type Filters = BTreeMap<u32, Filter>;

/// Reads the lines `runtime filters: RF000[bloom] <- d.k, …` of joins, and those with `->` of scans. Each belongs to
/// the last numbered node, since a `JOIN BUILD` comes right after its join.
pub fn recorded(section: &str) -> Filters {
    let (mut filters, mut node) = (Filters::new(), 0);
    for (label, text) in
        section.lines().filter_map(|line| line.trim_start_matches(['|', '-', ' ']).split_once(':'))
    {
        node = label.parse().unwrap_or(node);
        let items = text.strip_prefix(" RF").filter(|_| label == "runtime filters").unwrap_or_default();
        for (name, rest) in items.split(", RF").filter_map(|item| item.split_once(' ')) {
            let (id, kind) = name.trim_end_matches(']').split_once('[').unwrap_or((name, "bloom"));
            let filter = filters.entry(id.parse().unwrap_or(u32::MAX)).or_default();
            if rest.starts_with("<-") {
                (filter.join, filter.kind, filter.source_names) =
                    (node, kind.to_owned(), vec![last_name(rest)]);
            } else {
                filter.targets.insert((node, last_name(rest)));
            }
        }
    }
    filters
}

pub fn planned(pairs: &[(&RecordedNode, NodeId)], planned: &DistributedPlan) -> Filters {
    let number = |id| pairs.iter().find(|pair| pair.1 == id).map_or(usize::MAX, |pair| pair.0.id);
    let names = |expr| names(expr, &planned.plan.columns);
    let filters = planned.runtime_filters.iter().map(|filter| {
        let targets = filter.targets.iter().map(|target| (number(target.scan), names(&target.expr).concat()));
        let (join, kind) = (number(filter.join), filter.kind.name().to_owned());
        (filter.id, Filter { join, kind, source_names: names(&filter.source), targets: targets.collect() })
    });
    filters.collect()
}

/// The last column that a printed expression names, without its qualifier.
fn last_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.rev().find(|word| word.starts_with(char::is_alphabetic)).unwrap_or_default().to_lowercase()
}

/// The name of an expression's last column, and those of the columns that define it.
fn names(expr: &Expr, columns: &Columns) -> Vec<String> {
    let chain = std::iter::successors(expr.columns().pop(), |&column| match columns.origin(column) {
        Origin::View(definition) | Origin::Key(definition) => definition.columns().pop(),
        Origin::Aggregate(call) => call.args.last()?.columns().pop(),
        _ => None,
    });
    chain.map(|column| columns.name(column).to_lowercase()).collect()
}
