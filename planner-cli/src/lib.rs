//! The `planner` command: arguments, messages and exit codes. All that it does is in the crate `planner`.

mod batch;
mod commands;
mod output;
mod planning;
mod report;

use std::ffi::OsString;
use std::io::Write;

use clap::{ArgAction, Parser};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use commands::Command;

/// Plans distributed joins, and says why: join order, broadcast or partitioned, fragments and hosts.
#[derive(Parser)]
#[command(name = "planner", version, after_help = "Run `planner COMMAND --help` for an example of each.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show each pass and its time on standard error; twice, also each estimate and decision
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
}

/// Runs the command, and returns its exit code. The first argument is the program's name. After `--help` or bad
/// arguments it ends the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::parse_from(arguments);
    if cli.verbose > 0 {
        _ = tracing_subscriber::fmt()
            .with_max_level(if cli.verbose == 1 { Level::DEBUG } else { Level::TRACE })
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(std::io::stderr)
            // Its own report of a failed write would panic, as standard error is what failed.
            .log_internal_errors(false)
            .with_target(false)
            .with_timer(tracing_subscriber::fmt::time::uptime())
            .try_init();
    }
    let mut out = output::stdout();
    let outcome = cli.command.run(&mut out);
    // Whatever was printed before a failure comes out before its message.
    let flushed = out.flush();
    outcome.and(flushed.map_err(Into::into)).map_or_else(report::Failure::report, |()| 0)
}
