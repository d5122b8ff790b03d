//! The flags of every command that plans.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use planner::{Engine, ErrorKind, EstimatorKind, Search, Session, Target, parse_hosts};

use crate::report::Failure;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    #[arg(long, help = engine_help("How SQL is read and written, and what a plan must respect") + " [default: impala]")]
    pub engine: Option<PathBuf>,
    /// Tables and statistics; wins over a query graph's own
    #[arg(long, value_name = "FILE")]
    pub catalog: Option<PathBuf>,
    /// Executor hosts; wins over a query graph's own [default: 3]
    #[arg(long, value_name = "N", value_parser = parse_hosts)]
    pub hosts: Option<u32>,
    /// A query option (mt_dop=12) or a statistic (orders.rows=1e9, orders.o_custkey.ndv=500); repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// A value for ${NAME} and ${var:NAME}, to plan with; written SQL keeps the variable; repeatable
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = definition)]
    pub define: Vec<(String, String)>,
    /// How rows are estimated [default: impala, or refined under --search global]
    #[arg(long, ignore_case = true)]
    pub estimator: Option<EstimatorName>,
    /// How join orders and modes are chosen [default: greedy]
    #[arg(long, ignore_case = true)]
    pub search: Option<SearchName>,
    /// The engine whose abilities and costs the plan must respect, in place of --engine's
    #[arg(long, ignore_case = true)]
    pub target: Option<TargetName>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EstimatorName {
    Impala,
    Refined,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SearchName {
    Greedy,
    Global,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TargetName {
    Impala,
    Spark,
}

impl Planning {
    pub fn session(&self) -> Result<Session, Failure> {
        let mut session = Session::new()
            .with_engine(self.engine.as_deref().map(engine).transpose()?)
            .with_hosts(self.hosts)
            .with_estimator_kind(self.estimator.map(|name| match name {
                EstimatorName::Impala => EstimatorKind::Impala,
                EstimatorName::Refined => EstimatorKind::Refined,
            }))
            .with_search(self.search.map(|name| match name {
                SearchName::Greedy => Search::Greedy,
                SearchName::Global => Search::Global,
            }))
            .with_target(self.target.map(|name| match name {
                TargetName::Impala => Target::Impala,
                TargetName::Spark => Target::Spark,
            }));
        if let Some(path) = &self.catalog {
            session = session.with_catalog_file(path);
        }
        session =
            self.define.iter().fold(session, |session, (name, value)| session.with_variable(name, value));
        Ok(self.set.iter().fold(session, |session, (name, value)| session.with_setting(name, value)))
    }
}

pub fn engine_help(purpose: &str) -> String {
    format!("{purpose}: {}, or a .json file", Engine::NAMES.join(", "))
}

/// An unknown name is bad usage, and a bad file is bad input.
pub fn engine(name_or_path: &Path) -> Result<Engine, Failure> {
    planner::engine(name_or_path).map_err(|error| match error.kind() {
        ErrorKind::Setting => Failure::Usage(error),
        _ => Failure::Input(error),
    })
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    assignment(text).map_err(|_| "write it as NAME=VALUE, such as day=2026-01-01")
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE, such as mt_dop=12")?;
    Ok((name.to_owned(), value.to_owned()))
}
