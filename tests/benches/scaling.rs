//! How time and memory grow with the size of a query: each input at one size, and at ten times that.
//!
//! `cargo bench -p planner-tests --bench scaling -- CATALOG QUERY`, with absolute paths, adds a real query.

use std::error::Error;
use std::process::Command;
use std::time::Instant;
use std::{env, fs, io};

use itertools::Itertools;
use planner_core::{Catalog, DataType, Settings, Table, TableColumn};
use planner_dist::Planner;
use planner_io::{PlanDocument, QueryGraph, read_catalog};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const REAL: &str = "copies of the query";
const INPUTS: [(&str, usize); 9] = [
    (REAL, 1),
    (REAL, 10),
    ("ORed equalities", 2500),
    ("values in an IN list", 10_000),
    ("branches of a UNION ALL", 500),
    ("columns of a view", 2000),
    ("DISTINCT aggregates", 200),
    ("chained filters of a graph", 2000),
    ("nodes of a graph", 1000),
];

fn main() -> Result<()> {
    let args = env::args().skip(1).filter(|arg| arg != "--bench").collect_vec();
    if let [flag, input, size, files @ ..] = &args[..]
        && flag == "--measure"
    {
        return measure(input, size.parse()?, files);
    }
    println!("| Input | Size | Read, ms | All, ms | MB | Ten times the size: read | All | Memory |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (input, size) in INPUTS.into_iter().filter(|&(input, _)| input != REAL || !args.is_empty()) {
        let (small, large) = (in_own_process(input, size, &args)?, in_own_process(input, 10 * size, &args)?);
        let figures = small.iter().map(|figure| format!("{figure:.1}")).join(" | ");
        let growth =
            small.iter().zip(large).map(|(small, large)| format!("{:.1}×", large / small)).join(" | ");
        println!("| {input} | {size} | {figures} | {growth} |");
    }
    Ok(())
}

/// A process remembers only its highest use of memory, so each input gets its own.
fn in_own_process(input: &str, size: usize, files: &[String]) -> Result<Vec<f64>> {
    let output = Command::new(env::current_exe()?)
        .args(["--measure", input, &size.to_string()])
        .args(files)
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).try_collect()?)
}

/// Prints the best times to read and to read, plan and write, and the memory that this added.
fn measure(input: &str, size: usize, files: &[String]) -> Result<()> {
    let (catalog, text) = match (input, files) {
        (REAL, [catalog, query]) => {
            let branch =
                format!("SELECT * FROM ({}\n) q", fs::read_to_string(query)?.trim().trim_end_matches(';'));
            (read_catalog(&fs::read_to_string(catalog)?)?.0, vec![branch; size].join(" UNION ALL "))
        }
        _ => {
            let table = Table::new("t", [TableColumn::new("k", DataType::Int).with_ndv(1_000_000)]);
            (Catalog::from_iter([table.with_rows(1_000_000)]), generated(input, size))
        }
    };
    let (before, mut read, mut all) = (peak_megabytes(), f64::MAX, f64::MAX);
    for _ in 0..3 {
        let start = Instant::now();
        let query = match text.starts_with('{') {
            true => QueryGraph::parse(&text)?.bind(&catalog)?,
            false => planner_sql::parse(&text, &catalog)?.remove(0).query,
        };
        read = read.min(start.elapsed().as_secs_f64() * 1e3);
        PlanDocument::from(&Planner::new(Settings::default()).plan(&query)?).write_json(&mut io::sink())?;
        all = all.min(start.elapsed().as_secs_f64() * 1e3);
    }
    println!(
        "{read} {all} {}",
        peak_megabytes().zip(before).map_or(f64::NAN, |(after, before)| after - before)
    );
    Ok(())
}

fn generated(input: &str, size: usize) -> String {
    let each = |separator, part: fn(usize) -> String| (0..size).map(part).join(separator);
    match input {
        "ORed equalities" => format!("SELECT k FROM t WHERE {}", each(" OR ", |n| format!("k = {n}"))),
        "values in an IN list" => format!("SELECT k FROM t WHERE k IN ({})", each(", ", |n| n.to_string())),
        "branches of a UNION ALL" => each(" UNION ALL ", |n| format!("SELECT k FROM t WHERE k = {n}")),
        "columns of a view" => format!(
            "SELECT {} FROM (SELECT {} FROM t) v",
            each(", ", |n| format!("c{n}")),
            each(", ", |n| format!("max(k + {n}) AS c{n}"))
        ),
        "DISTINCT aggregates" => {
            format!("SELECT {} FROM t", each(", ", |n| format!("count(DISTINCT k + {n})")))
        }
        "chained filters of a graph" => format!(
            r#"{{"nodes": [{{"id": "n0", "op": "scan", "table": "t"}}, {}]}}"#,
            each(", ", |n| format!(
                r#"{{"id": "n{}", "op": "filter", "input": "n{n}", "filter": "k != {n}"}}"#,
                n + 1
            ))
        ),
        _ => format!(
            r#"{{"nodes": [{}, {{"id": "u", "op": "union", "inputs": [{}]}}]}}"#,
            each(", ", |n| format!(r#"{{"id": "s{n}", "op": "scan", "table": "t", "filter": "k = {n}"}}"#)),
            each(", ", |n| format!(r#""s{n}""#))
        ),
    }
}

/// Linux only.
fn peak_megabytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}
