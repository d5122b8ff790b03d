//! `planner sql`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner::{Diagnostic, Dialect, Source};

use crate::output::Output;
use crate::planning::Planning;
use crate::report::{self, Failure};

/// Write each query's plan as SQL that makes an engine follow it
#[derive(Args)]
#[command(
    after_help = "Example:\n  planner sql query.sql --catalog catalog.json --engine spark --search global"
)]
pub struct Sql {
    /// SQL or a JSON query graph; `-` is standard input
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
        report::prompt(&self.queries);
        let mut separator = "";
        for path in &self.queries {
            for query in report::with_warnings(&session, session.bind(&Source::read_query(path)?))? {
                let planned = query.plan()?;
                report::warn(planned.warnings());
                let whole = self.node.is_empty().then(|| planned.sql());
                let texts = whole.into_iter().chain(self.node.iter().map(|&id| planned.sql_of_node(id)));
                for sql in texts.collect::<Result<Vec<_>, _>>()? {
                    report::warn(sql.warnings.iter().map(|warning| Diagnostic::about(query.name(), warning)));
                    write!(out, "{}{sql}", std::mem::replace(&mut separator, "\n"))?;
                }
            }
        }
        Ok(())
    }
}
