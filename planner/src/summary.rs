//! A workload at a glance: its costliest queries, and the tables that most need statistics.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use planner_core::Search;
use planner_core::internal::format_bytes;
use planner_core::plan::{DistributedPlan, WarningCode};
use serde::Serialize;
use slotmap::SecondaryMap;

use crate::bucketing::{self, BucketingAdvice};
use crate::footprint::{one_line, queries, size};
use crate::{BoundQuery, Diagnostic, Footprint, PlannedQuery, Position, Result};

/// The queries in the ranking by memory, and the tables, that the text lists.
const LISTED: usize = 10;

/// The queries of a workload, ranked. Collect it from [`QuerySummary`]s; it displays as `--summary` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    version: u32,
    /// By descending bytes; those of unknown size come first.
    pub queries: Vec<QuerySummary>,
    /// The tables with missing or corrupt statistics, by the joins that rest on them, descending.
    pub tables: Vec<TableSummary>,
    /// The tables that are worth bucketing, by descending saving, if the engine joins buckets.
    pub bucketing: Vec<BucketingAdvice>,
}

/// What one query costs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct QuerySummary {
    /// Its file, and its position if the file holds several.
    pub name: String,
    /// Where it is.
    pub source: Position,
    /// The figures of its plan.
    #[serde(flatten)]
    pub footprint: Footprint,
    /// The bytes of the greedy search's plan, as the global search's estimator prices it.
    pub greedy_bytes: Option<u64>,
    /// The bytes of the global search's plan.
    pub global_bytes: Option<u64>,
    /// The warnings of its plan.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
    #[serde(skip)]
    tables: Vec<TableSummary>,
    #[serde(skip)]
    bucketing: Vec<BucketingAdvice>,
}

/// A table whose statistics are missing or corrupt.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TableSummary {
    /// Its name.
    pub table: String,
    /// The queries that it misleads.
    pub queries: usize,
    /// The joins of those queries that have it in an input.
    pub joins: usize,
    /// The warning of the query with the most bytes, which says what is missing.
    pub message: String,
}

impl BoundQuery {
    /// What it costs under either search. [`Workload::summaries`](crate::Workload::summaries) also sees to it that a
    /// catalog's file is read with the samples that the global search uses.
    pub fn summary(&self) -> Result<QuerySummary> {
        let planned = self.plan()?;
        let bytes = |plan: &DistributedPlan| Footprint::of(plan).bytes;
        let (greedy_bytes, global_bytes) = if self.settings.search == Search::Global {
            (planned.baseline().ok().and_then(|plan| bytes(&plan)), bytes(&planned.plan))
        } else {
            let mut global = self.settings.clone();
            global.search = Search::Global;
            let repriced = self.planner(global.clone()).reprice(planned.plan.clone());
            (bytes(&repriced), self.plan_with(global).ok().and_then(|plan| bytes(&plan)))
        };
        Ok(QuerySummary {
            name: self.name(),
            source: Position { file: self.source.name().to_owned(), statement: self.statement },
            footprint: Footprint::of(&planned.plan),
            greedy_bytes,
            global_bytes,
            warnings: planned.warnings().collect(),
            tables: lacking_statistics(&planned),
            bucketing: bucketing::for_plan(&planned.plan),
        })
    }
}

fn lacking_statistics(PlannedQuery { plan: planned, .. }: &PlannedQuery) -> Vec<TableSummary> {
    let table_of = |id| Some(&planned.plan[id].op.as_scan()?.source.table.name);
    let warnings = planned.warnings.iter();
    let warnings =
        warnings.filter(|it| matches!(it.code, WarningCode::MissingStats | WarningCode::CorruptStats));
    let tables = warnings.filter_map(|warning| {
        let table = table_of(warning.node?)?;
        let (mut readers, mut joins) = (SecondaryMap::new(), 0);
        for (id, node, _) in planned.nodes() {
            if table_of(id) == Some(table) || node.inputs.iter().any(|&input| readers.contains_key(input)) {
                readers.insert(id, ());
                joins += usize::from(node.op.as_join().is_some());
            }
        }
        Some(TableSummary { table: table.clone(), queries: 1, joins, message: warning.message.clone() })
    });
    tables.collect()
}

impl QuerySummary {
    /// The bytes that the global search saves, which are negative if it trades bytes for other work.
    fn saving(&self) -> Option<f64> {
        Some(self.greedy_bytes? as f64 - self.global_bytes? as f64)
    }
}

impl FromIterator<QuerySummary> for Summary {
    fn from_iter<I: IntoIterator<Item = QuerySummary>>(queries: I) -> Self {
        let mut queries = Vec::from_iter(queries);
        queries.sort_by_key(|query| query.footprint.bytes.map(Reverse));
        let mut tables = BTreeMap::<&str, TableSummary>::new();
        for table in queries.iter().flat_map(|query| &query.tables) {
            let sum =
                tables.entry(&table.table).or_insert(TableSummary { queries: 0, joins: 0, ..table.clone() });
            (sum.queries, sum.joins) = (sum.queries + table.queries, sum.joins + table.joins);
        }
        let mut tables = Vec::from_iter(tables.into_values());
        tables.sort_by_key(|table| Reverse((table.joins, table.queries)));
        let bucketing = bucketing::best(queries.iter().flat_map(|query| &query.bucketing));
        Self { version: 1, queries, tables, bucketing }
    }
}

impl Summary {
    /// The summary as one line of JSON.
    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    fn write_queries(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{:>10}  {:>13}  {:<30}  query", "bytes", "memory a host", "global search saves")?;
        for query in &self.queries {
            let both = format!("({} -> {})", size(query.greedy_bytes), size(query.global_bytes));
            let saving = match query.saving().zip(query.greedy_bytes) {
                None => "unknown".to_owned(),
                Some((saving, greedy)) if saving.abs() <= 0.005 * greedy as f64 => "nothing".to_owned(),
                Some((saving, _)) if saving < 0.0 => format!("nothing {both}"),
                Some((saving, greedy)) => format!("{:.0}% {both}", 100.0 * saving / greedy as f64),
            };
            let Footprint { bytes, memory_per_host, .. } = query.footprint;
            writeln!(
                f,
                "{:>10}  {:>13}  {saving:<30}  {}",
                size(bytes),
                size(memory_per_host),
                one_line(&query.name)
            )?;
        }
        Ok(())
    }

    fn write_memory(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut queries =
            Vec::from_iter(self.queries.iter().filter(|it| it.footprint.memory_per_host > Some(0)));
        queries.sort_by_key(|query| Reverse(query.footprint.memory_per_host));
        if queries.len() > 1 {
            writeln!(f, "\nMost memory in hash tables on a host")?;
            for query in queries.iter().take(LISTED) {
                writeln!(f, "{:>10}  {}", size(query.footprint.memory_per_host), one_line(&query.name))?;
            }
        }
        Ok(())
    }

    fn write_bucketing(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.bucketing.is_empty() {
            writeln!(f, "\nWorth bucketing, all into one number of buckets\n{:>10}  exchanges", "saves")?;
        }
        for BucketingAdvice { table, columns, exchanges, saved_bytes } in self.bucketing.iter().take(LISTED) {
            let advice = one_line(&format!("{table} by {}", columns.join(", ")));
            writeln!(f, "{:>10}  {exchanges:>9}  {advice}", size(Some(*saved_bytes)))?;
        }
        Ok(())
    }

    fn write_tables(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.tables.is_empty() {
            writeln!(f, "\nMissing statistics that matter most\n{:>10}  queries", "joins")?;
        }
        for TableSummary { queries, joins, message, .. } in self.tables.iter().take(LISTED) {
            writeln!(f, "{joins:>10}  {queries:>7}  {}", one_line(message))?;
        }
        match self.tables.len().saturating_sub(LISTED) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more, which --format json lists"),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known =
            Vec::from_iter(self.queries.iter().filter_map(|query| Some(query.footprint.bytes? as f64)));
        let (count, unknown) = (self.queries.len(), self.queries.len() - known.len());
        write!(f, "{} planned", queries(count))?;
        if !known.is_empty() {
            write!(
                f,
                ": an estimated {} sent and put in hash tables",
                format_bytes(Some(known.iter().sum()))
            )?;
        }
        if unknown > 0 {
            write!(f, ", and {unknown} of unknown size")?;
        }
        writeln!(f, ".")?;
        let compared = || self.queries.iter().filter_map(|query| query.saving().zip(query.greedy_bytes));
        let (saving, greedy) =
            compared().fold((0.0, 0.0), |sum, (saving, greedy)| (sum.0 + saving, sum.1 + greedy as f64));
        if saving > 0.0 {
            writeln!(
                f,
                "The global search saves {} of {}, with its own estimator pricing both searches' plans.",
                format_bytes(Some(saving)),
                format_bytes(Some(greedy))
            )?;
        }
        if count > 0 {
            self.write_queries(f)?;
        }
        self.write_memory(f)?;
        self.write_bucketing(f)?;
        self.write_tables(f)
    }
}
