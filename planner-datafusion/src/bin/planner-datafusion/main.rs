//! Runs SQL over a folder of Parquet files, on worker processes that it starts on this machine.

mod cluster;
mod compare;
mod engine;
mod error;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use datafusion::arrow::util::pretty::pretty_format_batches_with_schema;
use datafusion::common::{human_readable_count, human_readable_size};
use planner_datafusion::Traffic;

use crate::cluster::Cluster;
use crate::engine::{Engine, Options, Variant};
use crate::error::Error;

#[derive(Parser)]
#[command(version, about = "Runs SQL over a folder of Parquet files with DataFusion and the join planner")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a SQL file, and print its rows and the bytes that it moved
    Run {
        /// The statements to run
        sql: PathBuf,
        /// Leave the joins to DataFusion
        #[arg(long)]
        plain: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Run queries with and without the planner in turn, and compare their rows, time and bytes
    Compare(compare::Arguments),
    /// Serve as a worker until standard input closes
    #[command(hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    // A debug build of DataFusion needs deep stacks.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build();
    let result = runtime.map_err(Error::from).and_then(|runtime| {
        runtime.block_on(async {
            match command {
                Command::Run { sql, plain, options } => run(sql, plain, &options).await,
                Command::Compare(arguments) => compare::compare(&arguments).await,
                Command::Worker => cluster::serve().await,
            }
        })
    });
    match result {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        Ok(()) => ExitCode::SUCCESS,
    }
}

async fn run(sql: PathBuf, plain: bool, options: &Options) -> Result<(), Error> {
    let (text, planner) = (engine::read(&sql)?, options.planner()?);
    let cluster = Cluster::start(options.workers)?;
    let variant = if plain { Variant::Plain } else { Variant::Planned(planner.clone().into()) };
    let engine = Engine::new(options, &cluster, &variant).await?;
    for statement in engine.parse(&text).map_err(Error::in_file(&sql))? {
        let (plan, batches) = engine.run(statement).await.map_err(Error::in_file(&sql))?;
        if !plan.schema().fields().is_empty() {
            let table = pretty_format_batches_with_schema(plan.schema(), &batches);
            writeln!(io::stdout(), "{}", table.map_err(|error| Error::DataFusion(error.into()))?)?;
        }
        if plan.is::<datafusion_distributed::DistributedExec>() {
            writeln!(io::stdout(), "{}", describe(planner.traffic(plan).await?, options.workers))?;
        }
    }
    Ok(())
}

fn describe(traffic: Traffic, workers: usize) -> String {
    let (rows, bytes) = (human_readable_count(traffic.rows), human_readable_size(traffic.wire_bytes));
    let estimate =
        traffic.estimated_rows.zip(traffic.estimated_bytes).map_or("unknown".to_owned(), |(rows, bytes)| {
            let (rows, bytes) = (human_readable_count(rows as usize), human_readable_size(bytes as usize));
            format!("{rows} rows, {bytes} before compression")
        });
    format!("moved:     {rows} rows, {bytes} on the wire between {workers} workers\nestimated: {estimate}")
}
