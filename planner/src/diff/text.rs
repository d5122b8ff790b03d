//! A diff for a person: the worst queries first, and a count at the end.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;

use super::{Diff, DiffStatus, QueryDiff};
use crate::Footprint;
use crate::footprint::{one_line, queries, size};

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources = || self.queries.iter().map(|query| &query.source);
        let scripts: BTreeSet<_> = sources().filter(|it| it.statement > 1).map(|it| &it.file).collect();
        let bytes = |figures: Option<Footprint>| figures.and_then(|it| it.bytes).unwrap_or(u64::MAX);
        let shown = self.queries.iter().filter(|query| query.status != DiffStatus::Unchanged);
        for query in shown.sorted_by_key(|it| (it.status, Reverse(bytes(it.old).abs_diff(bytes(it.new))))) {
            let (file, statement) = (one_line(&query.source.file), query.source.statement);
            let name = match &*file {
                "" => format!("query {statement}"),
                _ if scripts.contains(&query.source.file) => format!("{file}, query {statement}"),
                _ => file,
            };
            writeln!(f, "{}: {name}", query.status.name())?;
            write_details(query, f)?;
            writeln!(f)?;
        }
        let settings = self.queries.iter().flat_map(|query| &query.settings).unique().join("; ");
        if !settings.is_empty() {
            writeln!(
                f,
                "The plans were made with other settings, which also move the figures: {}",
                one_line(&settings)
            )?;
        }
        let counts = self.queries.iter().map(|query| query.status).sorted().dedup_with_count();
        let mut counts = counts.map(|(count, status)| match status {
            DiffStatus::Regression => format!("{count} worse"),
            status => format!("{count} {}", status.name()),
        });
        writeln!(f, "{}: {}.", queries(self.queries.len()), counts.join(", "))
    }
}

fn write_details(query: &QueryDiff, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    for change in &query.changes {
        writeln!(f, "  {}", one_line(&change.to_string()))?;
    }
    if query.changes.is_empty() && query.old.is_some() && query.new.is_some() {
        writeln!(f, "  the same joins, on other sizes")?;
    }
    let figures = |it: Footprint| [it.network_bytes, it.build_bytes, it.memory_per_host];
    let (old, new) = (query.old.map(figures), query.new.map(figures));
    for (at, label) in ["network", "hash tables", "memory a host"].into_iter().enumerate() {
        let (old, new) = (old.map(|old| old[at]), new.map(|new| new[at]));
        let factor = match old.flatten().zip(new.flatten()) {
            Some((old @ 1.., new)) if new / 2 >= old => format!("  ({:.1}x)", new as f64 / old as f64),
            Some((old @ 1.., new)) if new != old => {
                format!("  ({:+.0}%)", 100.0 * (new as f64 / old as f64 - 1.0))
            }
            _ => String::new(),
        };
        writeln!(f, "  {label:<14}{}{factor}", old.into_iter().chain(new).map(size).join(" -> "))?;
    }
    Ok(())
}
