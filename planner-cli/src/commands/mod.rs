//! The commands, one file each.

mod catalog;
mod completions;
mod diff;
mod engine;
mod hint;
mod plan;
mod review;
mod sql;
mod whatif;

use clap::Subcommand;

use crate::output::Output;
use crate::report::Failure;

#[derive(Subcommand)]
pub enum Command {
    Hint(hint::Hint),
    Plan(plan::Plan),
    #[command(name = "whatif")]
    WhatIf(whatif::WhatIf),
    Review(review::Review),
    Catalog(catalog::Catalog),
    Sql(sql::Sql),
    Diff(diff::Diff),
    Engine(engine::Engine),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        match self {
            Self::Hint(command) => command.run(out),
            Self::Plan(command) => command.run(out),
            Self::WhatIf(command) => command.run(out),
            Self::Review(command) => command.run(out),
            Self::Catalog(command) => command.run(out),
            Self::Sql(command) => command.run(out),
            Self::Diff(command) => command.run(out),
            Self::Engine(command) => command.run(out),
            Self::Completions(command) => command.run(out),
        }
    }
}
