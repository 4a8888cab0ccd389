//! The `retrace` binary: flags, wiring, and private Postgres and NATS servers.

mod args;
mod demo;
mod history;
mod log;
mod map;
mod output;
mod private;
mod projections;
mod robots;
mod serve;
mod simulator;
mod starting_places;
mod store;
mod user;

use std::{io::IsTerminal, process::ExitCode};

use clap::Parser;
use tracing_subscriber::EnvFilter;

use args::{Cli, Command};

/// Most of what we allocate is freed on another thread, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let level = if matches!(
        cli.command,
        Command::Serve(_) | Command::Robot(_) | Command::Sim(_)
    ) {
        "info"
    } else {
        "warn"
    };
    let filter = EnvFilter::new(format!(
        "{},sqlx=error,async_nats=warn,tungstenite=off",
        cli.log.as_deref().unwrap_or(level)
    ));
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal());
    if cli.log_json {
        logs.json().init()
    } else {
        logs.init()
    }

    let outcome = match cli.command {
        Command::Serve(args) => serve::run(args, None).await,
        Command::Demo(args) => serve::run(args.serve, Some(args.demo)).await,
        Command::Robot(args) => until_stopped(robots::robot(args)).await,
        Command::Sim(args) => until_stopped(robots::sim(args)).await,
        Command::Projections { store, action } => {
            store
                .with(false, async |history| {
                    projections::run(&history.views, action, store.json).await
                })
                .await
        }
        Command::Log { store, action } => {
            store
                .with(
                    matches!(action, log::LogAction::Import { .. }),
                    async |history| log::run(&history, action, store.json).await,
                )
                .await
        }
        Command::History { store, args } => {
            store
                .with(false, async |past| {
                    history::show(&past, args, store.json).await
                })
                .await
        }
        Command::Trace { store, id } => {
            store
                .with(false, async |past| {
                    history::trace(&past, &id, store.json).await
                })
                .await
        }
        Command::Replay { store, args } => {
            store
                .with(false, async |past| history::replay(past, args).await)
                .await
        }
        Command::User { store, action } => {
            store
                .with(false, async |history| {
                    user::run(&history.log, action, store.json).await
                })
                .await
        }
        Command::Map { store, action } => {
            store
                .with(
                    matches!(action, map::MapAction::Import { .. }),
                    async |history| map::run(&history.log, action, store.json).await,
                )
                .await
        }
        Command::Schemas { folder } => output::schemas(&folder),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output has seen enough.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn until_stopped(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let stopped = stop_signal()?;
    tokio::select! {
        outcome = work => outcome,
        () = stopped => Ok(()),
    }
}

/// Listens from the call on, so that a signal during start-up is not lost.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate, mut hangup) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
    );
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
