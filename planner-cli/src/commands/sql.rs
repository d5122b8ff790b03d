//! `planner sql`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_core::plan::{DistributedPlan, NodeId};
use planner_sql::{Dialect, write_sql};

use crate::failure::{Failure, Problem};
use crate::loader::{Job, Loader};
use crate::output::Output;
use crate::planning::{Planning, TargetName};

/// Write each query's plan as SQL that makes an engine follow it
#[derive(Args)]
#[command(
    after_help = "Example:\n  planner sql query.sql --catalog catalog.json --dialect spark --search global"
)]
pub struct Sql {
    /// SQL or a JSON query graph; `-` is standard input
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// The engine that will run it; `spark` also makes Spark the default --target
    #[arg(long, ignore_case = true)]
    dialect: DialectName,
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
}

impl Sql {
    pub fn run(mut self, out: &mut Output) -> Result<(), Failure> {
        let dialect = match self.dialect {
            DialectName::Impala => Dialect::Impala,
            DialectName::Spark => Dialect::Spark,
            DialectName::Duckdb => Dialect::DuckDb,
        };
        if dialect == Dialect::Spark {
            self.planning.target.get_or_insert(TargetName::Spark);
        }
        let mut loader = Loader::new(&self.planning);
        let mut separator = "";
        for path in &self.queries {
            for job in loader.load(path)? {
                let planned = job.plan()?;
                for node in self.nodes(&job, &planned)? {
                    let sql = write_sql(&planned, dialect, node)
                        .map_err(|error| Problem::about(&job.name, error))?;
                    for warning in &sql.warnings {
                        Problem::about(&job.name, &warning.message).warn();
                    }
                    write!(out, "{}{sql}", std::mem::replace(&mut separator, "\n"))?;
                }
            }
        }
        Ok(())
    }

    /// What to write; `None` is the whole query.
    fn nodes(&self, job: &Job, planned: &DistributedPlan) -> Result<Vec<Option<NodeId>>, Problem> {
        let find = |&number: &usize| {
            let found = planned.facts.iter().find(|(_, facts)| facts.number == number);
            found.map(|(id, _)| Some(id)).ok_or_else(|| {
                let help = "`planner plan` with the same flags shows the ids";
                Problem::about(&job.name, format!("the plan has no node {number}")).help(help)
            })
        };
        if self.node.is_empty() { Ok(vec![None]) } else { self.node.iter().map(find).collect() }
    }
}
