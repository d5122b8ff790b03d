//! How the time of a workload grows with its queries, and falls with the cores.
//!
//! `cargo bench -p planner-tests --bench workload` plans folders of 1,000 and 10,000 queries, and prints them as JSON.

use std::error::Error;
use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use planner::{Search, Session, Workload};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// TPC-H's tables, each with the condition that joins it to those before it.
const JOINS: [(&str, &str); 6] = [
    ("orders", "o_orderkey = l_orderkey"),
    ("customer", "c_custkey = o_custkey"),
    ("part", "p_partkey = l_partkey"),
    ("supplier", "s_suppkey = l_suppkey"),
    ("nation", "n_nationkey = s_nationkey"),
    ("region", "r_regionkey = n_regionkey"),
];

fn main() -> Result<()> {
    let cores = std::thread::available_parallelism()?;
    println!(
        "| Search | Queries | One thread, s | Its CPU time, s | {cores} threads, s | Their CPU time, s |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, search) in [("greedy", Search::Greedy), ("global", Search::Global)] {
        for queries in [1000, 10_000] {
            let folder = tempfile::tempdir()?;
            (0..queries).try_for_each(|n| fs::write(folder.path().join(format!("{n}.sql")), query(n)))?;
            let one = measure(folder.path(), search, NonZeroUsize::MIN)?;
            println!("| {name} | {queries} | {one} | {} |", measure(folder.path(), search, cores)?);
        }
    }
    Ok(())
}

/// A join of two to seven tables. No two have the same filter.
fn query(n: usize) -> String {
    let joins = JOINS[..=n % JOINS.len()].iter().map(|(table, on)| format!(" JOIN {table} ON {on}"));
    format!(
        "SELECT l_shipmode, sum(l_quantity) FROM lineitem{} WHERE o_totalprice > {} GROUP BY l_shipmode",
        String::from_iter(joins),
        40 * n
    )
}

/// Two cells: the seconds on the clock, and on the CPU.
fn measure(folder: &Path, search: Search, threads: NonZeroUsize) -> Result<String> {
    let catalog = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/tpch-sf1.json");
    let session = Session::new().with_catalog_file(catalog).with_search(search);
    let (start, cpu_before) = (Instant::now(), cpu_seconds());
    let workload = Workload::new([folder]).with_threads(threads);
    workload.map_queries(&session, |query| query.plan()?.json()).try_for_each(|json| json.map(drop))?;
    let cpu = cpu_seconds()
        .zip(cpu_before)
        .map_or(String::new(), |(after, before)| format!("{:.2}", after - before));
    Ok(format!("{:.2} | {cpu}", start.elapsed().as_secs_f64()))
}

/// The process's user and system time, where Linux tells it.
fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2).map(|field| field.parse::<f64>().ok());
    Some(ticks.sum::<Option<f64>>()? / 100.0)
}
