//! The `planner` command: arguments, messages and exit codes. All logic is in the libraries.

mod commands;
mod failure;
mod loader;
mod mistaken;
mod output;
mod pasted;
mod planning;
mod source;

use std::io::Write;
use std::process::ExitCode;

use clap::{ArgAction, Parser};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use commands::Command;

// Planning is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Plans distributed joins, and says why: join order, broadcast or partitioned, fragments and hosts.
#[derive(Parser)]
#[command(name = "planner", version, after_help = "Run `planner COMMAND --help` for an example of each.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show each pass and its time on standard error; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose > 0 {
        tracing_subscriber::fmt()
            .with_max_level(if cli.verbose == 1 { Level::DEBUG } else { Level::TRACE })
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(std::io::stderr)
            // Its own report of a failed write would panic, as standard error is what failed.
            .log_internal_errors(false)
            .with_target(false)
            .with_timer(tracing_subscriber::fmt::time::uptime())
            .init();
    }
    let mut out = output::stdout();
    let outcome = cli.command.run(&mut out);
    // Whatever was printed before a failure comes out before its message.
    let flushed = out.flush();
    match outcome.and(flushed.map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
