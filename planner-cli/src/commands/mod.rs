//! The commands, one file each.

mod catalog;
mod completions;

use clap::Subcommand;

use crate::failure::Failure;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    Catalog(catalog::Catalog),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        match self {
            Self::Catalog(command) => command.run(out),
            Self::Completions(command) => command.run(out),
        }
    }
}
