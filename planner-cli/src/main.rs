//! The `planner` command.

use std::process::ExitCode;

// Planning is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    planner_cli::run(std::env::args_os()).into()
}
