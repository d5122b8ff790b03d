//! A DataFusion session over a folder of Parquet files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::RangedU64ValueParser;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use datafusion_distributed::{DistributedExt, SessionStateBuilderExt};
use itertools::Itertools;
use planner_datafusion::{JoinPlanner, JoinPlannerExt};
use planner_io::ReadError;

use crate::cluster::Cluster;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Options {
    /// A folder with a Parquet file or a subfolder for each table
    #[arg(long, value_name = "FOLDER")]
    data: PathBuf,
    /// Statistics from `planner catalog`
    #[arg(long, value_name = "FILE")]
    pub catalog: Option<PathBuf>,
    /// The worker processes to start; with 0, everything runs in this one
    #[arg(long, default_value_t = 2, value_parser = RangedU64ValueParser::<usize>::new().range(0..=64))]
    pub workers: usize,
    /// The partitions of each worker [default: its share of the cores, at least 2]
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    partitions: Option<usize>,
}

impl Options {
    /// A planner with the catalog, if there is one.
    pub fn planner(&self) -> Result<JoinPlanner, Error> {
        let Some(path) = &self.catalog else { return Ok(JoinPlanner::new()) };
        let text = read(path)?;
        let (catalog, warnings) = planner_io::read_catalog(&text)
            .map_err(|error| Error::in_file(path)(located(&error, text.as_bytes())))?;
        warnings.iter().for_each(|warning| eprintln!("warning: {}: {}", path.display(), warning.message));
        Ok(JoinPlanner::new().with_catalog(catalog))
    }
}

pub fn read(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path).map_err(Error::in_file(path))?;
    Ok(planner_io::decode(&bytes)
        .map_err(|error| Error::in_file(path)(located(&error, &bytes)))?
        .into_owned())
}

fn located(error: &ReadError, text: &[u8]) -> String {
    let line = |start: usize| 1 + text.iter().take(start).filter(|&&byte| byte == b'\n').count();
    let place = error.span.as_ref().map(|span| format!("line {}: ", line(span.start)));
    let help = error.help.as_ref().map(|help| format!("\nhelp: {help}"));
    format!("{}{error}{}", place.unwrap_or_default(), help.unwrap_or_default())
}

/// The entries of a folder in order, but for those that writers hide.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries: Vec<_> = fs::read_dir(folder).and_then(Iterator::collect).map_err(Error::in_file(folder))?;
    let shown = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    Ok(shown.map(fs::DirEntry::path).sorted().collect())
}

/// Who plans the joins.
pub enum Variant {
    Plain,
    /// DataFusion, which broadcasts up to so many bytes, or so many rows if it does not know the bytes.
    Threshold {
        bytes: usize,
        rows: usize,
    },
    Planned(Box<JoinPlanner>),
}

pub struct Engine {
    pub context: SessionContext,
}

impl Engine {
    pub async fn new(options: &Options, cluster: &Cluster, variant: &Variant) -> Result<Self, Error> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let partitions = options.partitions.unwrap_or((cores / options.workers.max(1)).max(2));
        let mut config =
            SessionConfig::new().with_target_partitions(partitions).with_information_schema(true);
        if let &Variant::Threshold { bytes, rows } = variant {
            let optimizer = &mut config.options_mut().optimizer;
            optimizer.hash_join_single_partition_threshold = bytes;
            optimizer.hash_join_single_partition_threshold_rows = rows;
        }
        let mut builder = SessionStateBuilder::new().with_default_features().with_config(config);
        if options.workers > 0 {
            // By default a scan gets one task for each 16 MiB and partition, so small files would not be distributed.
            builder =
                (builder.with_distributed_worker_resolver(cluster.urls.clone()).with_distributed_planner())
                    .with_distributed_file_scan_config_bytes_per_partition(1)?;
        }
        if let Variant::Planned(planner) = variant {
            builder = builder.with_join_planner(JoinPlanner::clone(planner));
        }
        let engine = Self { context: SessionContext::from(builder.build()) };
        engine.add_tables(&options.data).await?;
        Ok(engine)
    }

    async fn add_tables(&self, folder: &Path) -> Result<(), Error> {
        let mut tables = entries(folder)?;
        tables
            .retain(|path| path.is_dir() || path.extension().is_some_and(|extension| extension == "parquet"));
        if tables.is_empty() {
            return Err(Error::in_file(folder)(
                "it has no tables; give the folder that holds NAME.parquet or NAME/",
            ));
        }
        for path in tables {
            let name = if path.is_dir() { path.file_name() } else { path.file_stem() }.unwrap_or_default();
            let name = name.to_string_lossy().to_lowercase().replace('"', "\"\"");
            let url = url::Url::from_file_path(fs::canonicalize(&path)?).map_or(String::new(), String::from);
            let location = url.replace('\'', "''") + if path.is_dir() { "/" } else { "" };
            let definition =
                format!("CREATE EXTERNAL TABLE \"{name}\" STORED AS PARQUET LOCATION '{location}'");
            self.context.sql(&definition).await.map_err(Error::in_file(&path))?;
        }
        Ok(())
    }

    pub fn parse(&self, text: &str) -> Result<Vec<Statement>> {
        Ok(DFParser::parse_sql(text)?.into())
    }

    /// The optimized plan of a query. A definition or a `SET` takes effect here.
    pub async fn logical_plan(&self, statement: Statement) -> Result<LogicalPlan> {
        let plan = self.context.state().statement_to_plan(statement).await?;
        self.context.execute_logical_plan(plan).await?.into_optimized_plan()
    }

    pub async fn physical_plan(&self, logical: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        let state = self.context.state();
        state.query_planner().create_physical_plan(logical, &state).await
    }

    pub async fn run(&self, statement: Statement) -> Result<(Arc<dyn ExecutionPlan>, Vec<RecordBatch>)> {
        let plan = self.physical_plan(&self.logical_plan(statement).await?).await?;
        Ok((plan.clone(), collect(plan, self.context.task_ctx()).await?))
    }
}
