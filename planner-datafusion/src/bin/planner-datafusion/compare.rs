//! The benchmark: each query under each variant in turn, so that a busy machine slows them alike.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use cpu_time::ProcessTime;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::Result;
use datafusion::physical_plan::collect;
use itertools::Itertools;
use planner_datafusion::JoinPlanner;

use crate::cluster::Cluster;
use crate::engine::{self, Engine, Options, Variant};
use crate::error::Error;

/// Planning is quick, so it is timed this often.
const PLANNINGS: usize = 3;
/// A query is a loss if it takes this many times what the first variant takes.
const LOSS: f64 = 1.25;
/// A raised threshold allows a row for so many bytes, as Ballista's 128 MiB and 1M rows do.
const BYTES_PER_ROW: usize = 128;

#[derive(clap::Args)]
pub struct Arguments {
    /// SQL files, or folders of them
    #[arg(required = true)]
    queries: Vec<PathBuf>,
    /// How often to run each query; the least time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Also run plain DataFusion with these broadcast thresholds
    #[arg(long, value_name = "MIB", value_delimiter = ',')]
    thresholds: Vec<u16>,
    #[command(flatten)]
    options: Options,
}

/// One query under one variant.
#[derive(Clone, Copy, Default)]
struct Figures {
    /// On one machine, CPU seconds; on workers, elapsed seconds. Both include the planning of joins.
    seconds: f64,
    wire_bytes: f64,
    /// The CPU time from an optimized logical plan to a physical one.
    planning_ms: f64,
}

pub async fn compare(arguments: &Arguments) -> Result<(), Error> {
    let Arguments { options, .. } = arguments;
    let mut variants = vec![("plain".to_owned(), Variant::Plain)];
    for &mib in &arguments.thresholds {
        let bytes = usize::from(mib) << 20;
        variants.push((format!("{mib}MiB"), Variant::Threshold { bytes, rows: bytes / BYTES_PER_ROW }));
    }
    variants.push(("planner".to_owned(), Variant::Planned(Box::default())));
    if options.catalog.is_some() {
        variants.push(("catalog".to_owned(), Variant::Planned(options.planner()?.into())));
    }
    let (files, cluster, mut engines) =
        (files(&arguments.queries)?, Cluster::start(options.workers)?, Vec::new());
    for (_, variant) in &variants {
        engines.push(Engine::new(options, &cluster, variant).await?);
    }

    let (mut out, mut results, mut wrong) = (io::stdout(), Vec::new(), Vec::new());
    let seconds = if options.workers == 0 { "cpu_seconds" } else { "seconds" };
    writeln!(out, "query\tvariant\t{seconds}\twire_bytes\tplanning_ms\trows")?;
    for path in &files {
        let (name, text) = (path.file_stem().unwrap_or_default().to_string_lossy(), engine::read(path)?);
        let measured = match measure_all(&engines, &text, arguments).await {
            Err(_)
                if files.len() > 1
                    && let Err(own) = measure(&engines[0], &text, options.workers).await =>
            {
                let cause = own.strip_backtrace();
                eprintln!("warning: {name} is passed over, as plain DataFusion fails too: {cause}");
                continue;
            }
            measured => measured.map_err(Error::in_file(path))?,
        };
        for ((variant, _), (figures, rows)) in variants.iter().zip(&measured) {
            let Figures { seconds, wire_bytes, planning_ms } = figures;
            writeln!(out, "{name}\t{variant}\t{seconds:.4}\t{wire_bytes}\t{planning_ms:.2}\t{}", rows.len())?;
            wrong.extend((!are_same(rows, &measured[0].1)).then(|| format!("{name} ({variant})")));
        }
        results.push((name, measured.into_iter().map(|(figures, _)| figures).collect_vec()));
    }

    for (position, (variant, _)) in variants.iter().enumerate().skip(1) {
        let pairs = || results.iter().map(|(name, figures)| (&**name, figures[0], figures[position]));
        writeln!(out, "\n{variant} against plain")?;
        writeln!(out, "  {seconds}: {}", summary(pairs().map(|(name, a, b)| (name, a.seconds, b.seconds))))?;
        if options.workers > 1 {
            writeln!(
                out,
                "  wire_bytes: {}",
                summary(pairs().map(|(name, a, b)| (name, a.wire_bytes, b.wire_bytes)))
            )?;
        }
        let added =
            pairs().map(|(_, a, b)| b.planning_ms - a.planning_ms).sorted_by(f64::total_cmp).collect_vec();
        let median = added.get(added.len() / 2).ok_or(Error::NoQuery)?;
        writeln!(out, "  planning_ms: {median:+.2} for the median query")?;
    }
    if wrong.is_empty() { Ok(()) } else { Err(Error::Rows(wrong.join(", "))) }
}

fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let in_folder = |folder: &Path| {
        let mut files = engine::entries(folder)?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "sql"));
        if files.is_empty() { Err(Error::in_file(folder)("it has no .sql files")) } else { Ok(files) }
    };
    paths
        .iter()
        .map(|path| if path.is_dir() { in_folder(path) } else { Ok(vec![path.clone()]) })
        .flatten_ok()
        .collect()
}

type Rows = Vec<Vec<Cell>>;

async fn measure_all(engines: &[Engine], text: &str, arguments: &Arguments) -> Result<Vec<(Figures, Rows)>> {
    let mut best = Vec::<(Figures, Rows)>::new();
    for _ in 0..arguments.runs {
        for (position, engine) in engines.iter().enumerate() {
            let (figures, rows) = measure(engine, text, arguments.options.workers).await?;
            match best.get_mut(position) {
                Some((least, _)) => {
                    least.seconds = least.seconds.min(figures.seconds);
                    least.planning_ms = least.planning_ms.min(figures.planning_ms);
                }
                None => best.push((figures, rows)),
            }
        }
    }
    Ok(best)
}

async fn measure(engine: &Engine, text: &str, workers: usize) -> Result<(Figures, Rows)> {
    let (mut figures, mut rows) = (Figures::default(), Vec::new());
    for statement in engine.parse(text)? {
        let (logical, mut planning) = (engine.logical_plan(statement).await?, f64::INFINITY);
        for _ in 0..PLANNINGS {
            let start = ProcessTime::try_now()?;
            let _plan = engine.physical_plan(&logical).await?;
            planning = planning.min(start.try_elapsed()?.as_secs_f64());
        }
        let (cpu, clock) = (ProcessTime::try_now()?, Instant::now());
        let plan = engine.physical_plan(&logical).await?;
        let batches = collect(plan.clone(), engine.context.task_ctx()).await?;
        figures.seconds += if workers == 0 { cpu.try_elapsed()? } else { clock.elapsed() }.as_secs_f64();
        figures.planning_ms += 1e3 * planning;
        figures.wire_bytes += JoinPlanner::new().traffic(plan).await?.wire_bytes as f64;
        batches.iter().try_for_each(|batch| cells(batch).map(|cells| rows.extend(cells)))?;
    }
    rows.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    Ok((figures, rows))
}

#[derive(PartialEq, PartialOrd)]
enum Cell {
    Null,
    Float(f64),
    Text(String),
}

fn cells(batch: &RecordBatch) -> Result<Rows> {
    let row = |row: usize| {
        let cells = batch.columns().iter().map(|column| {
            let text = array_value_to_string(column, row)?;
            let float =
                text.parse().ok().filter(|float: &f64| column.data_type().is_floating() && float.is_finite());
            Ok(if column.is_null(row) { Cell::Null } else { float.map_or(Cell::Text(text), Cell::Float) })
        });
        cells.collect::<Result<_>>()
    };
    (0..batch.num_rows()).map(row).collect()
}

/// A sum of floats depends on the order of its terms, in its last digits.
fn are_same(a: &Rows, b: &Rows) -> bool {
    let is_same = |pair: (&Cell, &Cell)| match pair {
        (Cell::Float(a), Cell::Float(b)) => (a - b).abs() <= 1e-9 * a.abs().max(b.abs()),
        (a, b) => a == b,
    };
    a.len() == b.len() && a.iter().flatten().zip(b.iter().flatten()).all(is_same)
}

/// How many times less a variant takes than the first, over the queries in which both take anything.
fn summary<'a>(queries: impl Iterator<Item = (&'a str, f64, f64)>) -> String {
    let queries = queries.filter(|&(_, plain, own)| plain > 0.0 && own > 0.0).collect_vec();
    let logs: f64 = queries.iter().map(|(_, plain, own)| (plain / own).ln()).sum();
    let (plain, own) = queries.iter().fold((0.0, 0.0), |sums, query| (sums.0 + query.1, sums.1 + query.2));
    let losses = queries.iter().filter(|(_, plain, own)| own / plain >= LOSS);
    let losses = losses.map(|(name, plain, own)| format!("{name} {:.2}x", own / plain)).join(", ");
    format!(
        "{:.2}x less as a geometric mean of {}, {:.2}x in total; losses: {}",
        (logs / queries.len() as f64).exp(),
        queries.len(),
        plain / own,
        if losses.is_empty() { "none" } else { &losses },
    )
}
