//! `retrace replay` writes out the messages of one robot.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use retrace_domain::{DateTime, RobotId};
use retrace_replay_tools::{Exporter, Format, History, MessageQuery, Moment};

use crate::{
    output::row_counter,
    store::{IfMissing, StoreArgs},
    time::{parse_moment, warn_if_zone_assumed},
};

#[derive(Args)]
pub(crate) struct ReplayArgs {
    #[command(flatten)]
    store: StoreArgs,
    #[arg(long, env = "RETRACE_ROBOT")]
    robot: RobotId,
    /// A time, such as `2026-03-01 14:03` or `15m` [default: the beginning]
    #[arg(long, env = "RETRACE_FROM", value_parser = parse_moment)]
    from: Option<Moment>,
    /// [default: now]
    #[arg(long, env = "RETRACE_TO", value_parser = parse_moment)]
    to: Option<Moment>,
    /// jsonl, csv or mcap [default: by the output's extension, else jsonl]
    #[arg(long, env = "RETRACE_FORMAT")]
    format: Option<Format>,
    /// [default: standard output]
    #[arg(long, env = "RETRACE_OUTPUT")]
    output: Option<PathBuf>,
}

pub(super) async fn run(args: ReplayArgs) -> Result<()> {
    args.store
        .with_history(IfMissing::Fail, async |history| {
            export(history, &args).await
        })
        .await
}

async fn export(history: History, args: &ReplayArgs) -> Result<()> {
    let query = message_query(args)?;
    ensure_robot_has_messages(&history, &args.robot).await?;
    warn_if_telemetry_expired(&history, query.from).await?;

    let format = choose_format(args);
    let mut output = open_output(args.output.as_deref(), format)?;
    let mut exporter = Exporter::new(history, query, format)?;
    let counter = match args.output {
        Some(_) => row_counter("exporting"),
        None => ProgressBar::hidden(),
    };

    while let Some(chunk) = exporter.next_piece().await? {
        output.write_all(&chunk)?;
        counter.set_position(exporter.count);
    }
    output.flush()?;
    Ok(())
}

fn message_query(args: &ReplayArgs) -> Result<MessageQuery> {
    if let Some(from) = args.from {
        warn_if_zone_assumed(from);
    }
    if let Some(to) = args.to {
        warn_if_zone_assumed(to);
    }
    if let Some(from) = args.from
        && let Some(to) = args.to
    {
        ensure!(from.time <= to.time, "--from is after --to");
    }

    Ok(MessageQuery {
        robot_id: args.robot.to_string(),
        from: args.from.map(|moment| moment.time),
        to: args.to.map(|moment| moment.time),
        ..MessageQuery::default()
    })
}

/// Tells a mistyped id from a span of time in which the robot was silent.
async fn ensure_robot_has_messages(history: &History, robot_id: &RobotId) -> Result<()> {
    let at_any_time = MessageQuery {
        robot_id: robot_id.to_string(),
        ..MessageQuery::default()
    };
    let messages = history.messages(&at_any_time, 1).await?;
    ensure!(
        !messages.is_empty(),
        "robot {robot_id} has no messages at all"
    );
    Ok(())
}

async fn warn_if_telemetry_expired(history: &History, from: Option<DateTime>) -> Result<()> {
    let Some(horizon) = history.log.telemetry_horizon().await? else {
        return Ok(());
    };
    if from.is_none_or(|from| from < horizon) {
        eprintln!("telemetry before {horizon} has expired");
    }
    Ok(())
}

fn choose_format(args: &ReplayArgs) -> Format {
    let by_extension = args.output.as_deref().and_then(format_of_file);
    args.format.or(by_extension).unwrap_or(Format::Jsonl)
}

fn format_of_file(file: &Path) -> Option<Format> {
    let extension = file.extension()?.to_str()?;
    extension.parse().ok()
}

fn open_output(path: Option<&Path>, format: Format) -> Result<Box<dyn Write>> {
    if let Some(path) = path {
        let file = File::create(path).with_context(|| format!("can't write {}", path.display()))?;
        return Ok(Box::new(file));
    }

    let would_garble_terminal = format == Format::Mcap && io::stdout().is_terminal();
    ensure!(!would_garble_terminal, "MCAP is binary; give --output");
    Ok(Box::new(io::stdout()))
}
