//! `planner completions`

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::output::Output;
use crate::report::Failure;

/// Print a script that makes a shell complete commands and flags
#[derive(Args)]
#[command(after_help = "Example:\n  source <(planner completions bash)")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        // The generator panics on a failed write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "planner", &mut script);
        Ok(out.write_all(&script)?)
    }
}
