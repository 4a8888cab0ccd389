//! The `retrace` binary: flags, wiring, and private Postgres and NATS servers.
//!
//! Imports go one way. This file calls `commands`, which has a module for each subcommand, and
//! those build on the other modules. Every flag has a `RETRACE_*` variable.
//!
//! clap takes `--help` from doc comments and lists flags in the order of their fields. So a note
//! for programmers on one of its types is a plain comment.

mod archive;
mod commands;
mod environment;
mod input;
mod mqtt;
mod nats;
mod node;
mod output;
mod private;
mod proof;
mod servers;
mod signals;
mod simulated_devices;
mod simulated_robots;
mod starting_places;
mod store;
mod time;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::Parser;
use tracing_subscriber::EnvFilter;

use commands::Command;

/// These libraries say too much at the levels that suit our own code.
const LIBRARY_LOG_LEVELS: &str = "sqlx=error,async_nats=warn,tungstenite=off";

/// Most of what we allocate is freed on another thread, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An event-sourced backend for fleets of mobile robots.
#[derive(Parser)]
#[command(name = "retrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// What to log, such as `debug`
    #[arg(long, env = "RETRACE_LOG", global = true, value_name = "FILTER")]
    log: Option<String>,
    /// Write logs as JSON lines
    #[arg(long, env = "RETRACE_LOG_JSON", global = true)]
    log_json: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging(&cli);

    match cli.command.run().await {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output has seen enough.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn start_logging(cli: &Cli) {
    let default_level = cli.command.default_log_level();
    let level = cli.log.as_deref().unwrap_or(default_level);
    let filter = EnvFilter::new(format!("{level},{LIBRARY_LOG_LEVELS}"));

    let subscriber = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal());
    if cli.log_json {
        subscriber.json().init();
    } else {
        subscriber.init();
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
