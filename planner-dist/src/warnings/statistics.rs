//! Tables whose statistics are missing or corrupt.

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::internal::format_bytes;
use planner_core::plan::{DistributedPlan, NodeId, Operator, Scan, Warning, WarningCode};
use planner_core::{Column, Origin, Table};
use planner_stats::RowCount;
use rustc_hash::FxHashSet;

/// One warning for each such table.
pub(super) fn check(plan: &DistributedPlan, nodes: &[NodeId]) -> Vec<Warning> {
    let decisive = decisive_columns(plan, nodes);
    let scans = nodes.iter().filter_map(|&id| Some((id, plan.plan[id].op.as_scan()?)));
    let found = scans.filter_map(|(id, scan)| {
        let (code, problem) = problem(plan, id, scan, &decisive)?;
        let table = &scan.source.table;
        let command = plan.settings.engine().language.gather_statistics.as_ref();
        let remedy = command.map(|command| format!("; run {}", command.replace("{table}", &quoted(table))));
        Some((&table.name, Warning::new(code, problem + &remedy.unwrap_or_default()).at(id)))
    });
    found.unique_by(|(table, _)| *table).map(|(_, warning)| warning).collect()
}

fn problem(
    plan: &DistributedPlan,
    id: NodeId,
    scan: &Scan,
    decisive: &FxHashSet<Column>,
) -> Option<(WarningCode, String)> {
    let Table { name, .. } = &*scan.source.table;
    let consequence = match plan.facts[id].estimate.unfiltered_rows {
        Some(_) => "its rows are a guess",
        None => "its size is unknown",
    };
    match RowCount::of_scan(scan) {
        RowCount::Missing => {
            Some((WarningCode::MissingStats, format!("table {name} has no row count, so {consequence}")))
        }
        RowCount::Corrupt => {
            let size = format_bytes(scan.extent.bytes.map(|bytes| bytes as f64));
            Some((
                WarningCode::CorruptStats,
                format!("table {name} has {size} of files but records 0 rows in them, so {consequence}"),
            ))
        }
        RowCount::Good(0) => None,
        RowCount::Good(_) => {
            let table = &scan.source.table;
            let lacks_ndv = |&column: &Column| match plan.plan.columns.origin(column) {
                Origin::Stored(_, position)
                    if table.partitions.is_empty() || !table.partition_columns.contains(position) =>
                {
                    table
                        .columns
                        .get(*position)
                        .filter(|stored| stored.ndv.is_none() && decisive.contains(&column))
                }
                _ => None,
            };
            let columns = scan.columns.iter().filter_map(lacks_ndv).map(|stored| &stored.name).join(", ");
            (!columns.is_empty()).then(|| {
                (
                    WarningCode::MissingStats,
                    format!("table {name} has no count of distinct values for {columns}"),
                )
            })
        }
    }
}

/// The columns whose distinct values an estimate depends on: those of keys and filters.
fn decisive_columns(plan: &DistributedPlan, nodes: &[NodeId]) -> FxHashSet<Column> {
    let mut columns = FxHashSet::default();
    let mut add = |expr: &Expr| expr.for_each_column(&mut |column| _ = columns.insert(column));
    for node in nodes.iter().map(|&id| &plan.plan[id]) {
        node.filter.iter().for_each(|predicate| add(&predicate.expr));
        match &node.op {
            Operator::Join(join) => {
                join.keys.iter().flat_map(|key| [&key.probe, &key.build]).for_each(&mut add)
            }
            Operator::Aggregate(aggregate) => {
                aggregate.aggregation.keys.iter().for_each(|key| add(&key.value))
            }
            _ => {}
        }
    }
    columns
}

/// The table's name as SQL needs it.
fn quoted(table: &Table) -> String {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| !c.is_ascii_digit())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    table
        .name
        .split('.')
        .map(|part| if is_plain(part) { part.to_owned() } else { format!("`{}`", part.replace('`', "``")) })
        .join(".")
}
