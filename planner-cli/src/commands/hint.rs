//! `planner hint`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::batch::BatchFlags;
use crate::output::Output;
use crate::planning::Planning;
use crate::report::{self, Failure};

/// Tune the joins of your own script, and leave every other byte as it is
#[derive(Args)]
#[command(
    after_help = "Example:\n  planner hint job.sql --catalog catalog.json --engine spark --hosts 20 --diff",
    mut_arg("estimator", |arg| arg.hide(true)),
    mut_arg("search", |arg| arg.hide(true))
)]
pub struct Hint {
    /// A SQL file, or a folder of them; `-` is standard input
    #[arg(required = true, value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Print a unified diff in place of the script
    #[arg(long)]
    diff: bool,
    /// Edit each file in place, atomically
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    batch: BatchFlags,
}

impl Hint {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        if self.write && self.scripts.contains(&"-".into()) {
            return Err(Failure::usage(
                "--write cannot edit standard input; without it, the script is printed",
            ));
        }
        let session = self.planning.session()?;
        let (mut batch, workload) = self.batch.start(self.scripts);
        let (mut edited, mut line_end) = (Vec::new(), "");
        batch.for_each(&session, workload.hints(&session), out, |batch, out, hinted, position| {
            for note in &hinted.notes {
                report::print(&note.to_string());
                note.code
                    .into_iter()
                    .flat_map(|code| [code.name(), "warning"])
                    .for_each(|code| batch.gate.see(code));
                note.saving.iter().for_each(|_| batch.gate.see("edit"));
            }
            match (self.diff, self.write, position) {
                (true, ..) => out.write_all(hinted.diff().as_bytes())?,
                (false, true, _) => {}
                (false, false, None) => out.write_all(&hinted.bytes())?,
                (false, false, Some(_)) => {
                    let name = hinted.script.name().replace(char::is_control, " ");
                    write!(out, "{line_end}-- ==== {name}\n{}", hinted.text.trim_start_matches('\u{feff}'))?;
                    line_end = if hinted.text.ends_with('\n') { "" } else { "\n" };
                }
            }
            edited.extend((self.write && hinted.is_changed()).then_some(hinted));
            Ok(())
        })?;
        // Last, so that an input which ends the run leaves every file as it was.
        for hinted in edited {
            hinted.write().or_else(|error| batch.fail(error, out))?;
        }
        batch.finish()
    }
}
