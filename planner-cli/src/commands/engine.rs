//! `planner engine`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::output::Output;
use crate::planning;
use crate::report::Failure;

/// Print an engine's description, to read it or to start your own from it
#[derive(Args)]
#[command(after_help = "Example:\n  planner engine spark > ours.json")]
pub struct Engine {
    #[arg(value_name = "ENGINE", default_value = "impala", help = planning::engine_help("The engine"))]
    name: PathBuf,
    /// How to print it
    #[arg(long, default_value = "json", value_parser = ["json"], ignore_case = true)]
    format: String,
}

impl Engine {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        Ok(out.write_all(planner::write_engine(&planning::engine(&self.name)?).as_bytes())?)
    }
}
