//! `planner sql`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner::{Diagnostic, Dialect};

use crate::batch::BatchFlags;
use crate::output::Output;
use crate::planning::Planning;
use crate::report::Failure;

/// Write each query's plan as SQL that makes an engine follow it
#[derive(Args)]
#[command(
    after_help = "Example:\n  planner sql query.sql --catalog catalog.json --engine spark --search global"
)]
pub struct Sql {
    /// SQL, a JSON query graph, or a folder of them; `-` is standard input
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// The dialect to write, in place of --engine's; without --engine, `spark` also makes Spark the default --target
    #[arg(long, ignore_case = true, required_unless_present = "engine")]
    dialect: Option<DialectName>,
    /// Write a SELECT for the rows of this node, by its id in `planner plan` with the same flags; repeatable
    #[arg(long, value_name = "ID")]
    node: Vec<usize>,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    batch: BatchFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    Impala,
    Spark,
    Duckdb,
    Datafusion,
}

impl Sql {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let session = self.planning.session()?.with_dialect(self.dialect.map(|name| match name {
            DialectName::Impala => Dialect::Impala,
            DialectName::Spark => Dialect::Spark,
            DialectName::Duckdb => Dialect::DuckDb,
            DialectName::Datafusion => Dialect::DataFusion,
        }));
        let (mut batch, workload) = self.batch.start(self.queries);
        let scripts = workload.map_queries(&session, |query| {
            let planned = query.plan()?;
            let whole = self.node.is_empty().then(|| planned.sql());
            let texts = whole.into_iter().chain(self.node.iter().map(|&id| planned.sql_of_node(id)));
            let texts = texts.collect::<Result<Vec<_>, _>>()?;
            let unwritten = texts.iter().flat_map(|sql| &sql.warnings);
            let unwritten = unwritten.map(|warning| Diagnostic::about(query.name(), warning));
            Ok((Vec::from_iter(planned.warnings().chain(unwritten)), texts))
        });
        let mut separator = "";
        batch.for_each(&session, scripts, out, |batch, out, (warnings, texts), _| {
            batch.warn(warnings);
            texts.iter().try_for_each(|sql| write!(out, "{}{sql}", std::mem::replace(&mut separator, "\n")))
        })?;
        batch.finish()
    }
}
