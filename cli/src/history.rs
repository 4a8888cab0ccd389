//! `retrace history`, `trace` and `replay`.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use chrono::Local;
use clap::Args;
use retrace_domain::{DateTime, RobotId};
use retrace_eventlog::{EventFilter, now};
use retrace_projections::Scope;
use retrace_replay_tools::{
    AGGREGATE_TYPES, AsOf, EventRecord, Exporter, Format, History, MessageQuery, Moment, TraceNode,
};

use crate::output::{printable, progress, say, say_json};

#[derive(Args)]
pub(crate) struct HistoryArgs {
    /// Such as mission, teach-session, execution, task, robot or user
    #[arg(value_name = "TYPE", value_parser = aggregate_type)]
    aggregate_type: &'static str,
    id: String,
    /// A time, such as `2026-03-01 14:03` or `15m`, or a log position
    #[arg(long, env = "RETRACE_AS_OF", value_parser = |text: &str| AsOf::parse(text, &Local, now()))]
    as_of: Option<AsOf>,
}

#[derive(Args)]
pub(crate) struct ReplayArgs {
    #[arg(long, env = "RETRACE_ROBOT")]
    robot: RobotId,
    /// A time, such as `2026-03-01 14:03` or `15m` [default: the beginning]
    #[arg(long, env = "RETRACE_FROM", value_parser = moment)]
    from: Option<Moment>,
    /// [default: now]
    #[arg(long, env = "RETRACE_TO", value_parser = moment)]
    to: Option<Moment>,
    /// jsonl, csv or mcap [default: by the output's extension, else jsonl]
    #[arg(long, env = "RETRACE_FORMAT")]
    format: Option<Format>,
    /// [default: standard output]
    #[arg(long, env = "RETRACE_OUTPUT")]
    output: Option<PathBuf>,
}

fn moment(text: &str) -> Result<Moment, String> {
    Moment::parse(text, &Local, now())
}

fn aggregate_type(text: &str) -> Result<&'static str, String> {
    let (wanted, names) = (
        text.replace(['-', '_'], ""),
        AGGREGATE_TYPES.iter().map(|(name, _)| *name),
    );
    names
        .clone()
        .find(|name| name.eq_ignore_ascii_case(&wanted))
        .ok_or_else(|| format!("expected one of {}", names.collect::<Vec<_>>().join(", ")))
}

fn time_of(moment: Moment) -> DateTime {
    if moment.zone_assumed {
        eprintln!(
            "no zone was given, so this machine's was assumed: {}",
            moment.time.with_timezone(&Local).format("%F %T (UTC%:z)")
        );
    }
    moment.time
}

fn stamp(time: DateTime) -> impl std::fmt::Display {
    time.format("%FT%T%.3fZ")
}

pub(crate) fn event_line(event: &EventRecord) -> String {
    format!(
        "{:>8}  {}  {} {}  {}  by {}",
        event.position,
        stamp(event.recorded_at),
        event.aggregate_type,
        event.aggregate_id,
        event.event_type,
        event.actor
    )
}

pub(crate) async fn show(
    history: &History,
    HistoryArgs {
        aggregate_type,
        id,
        as_of,
    }: HistoryArgs,
    json: bool,
) -> Result<()> {
    if let Some(AsOf::Time(moment)) = as_of {
        time_of(moment);
    }
    let (position, _) = history
        .resolve(as_of.unwrap_or(AsOf::Position(i64::MAX)))
        .await?;
    let filter = EventFilter {
        until: Some(position),
        aggregate_ids: vec![id.clone()],
        ..EventFilter::of_type(aggregate_type, 0)
    };
    let events = history
        .events(&Scope::All, filter, i32::MAX as usize)
        .await?;
    ensure!(
        !events.is_empty(),
        "there is no {aggregate_type} {id} at position {position}"
    );
    let state = history.state_by_name(aggregate_type, &id, position).await?;
    if json {
        return say_json(
            &serde_json::json!({"position": position, "events": events, "state": state}),
        );
    }
    events.iter().map(event_line).try_for_each(say)?;
    say(format_args!("\nState at position {position}:\n{state:#}"))
}

pub(crate) async fn trace(history: &History, id: &str, json: bool) -> Result<()> {
    fn print(node: &TraceNode, own: &str, below: &str) -> Result<()> {
        let arrow = match node.kind {
            "command" => "to robot: ",
            "message" => "from robot: ",
            _ => "",
        };
        let detail = node.data["payload"]["type"]
            .as_str()
            .filter(|_| node.kind == "command")
            .map(|kind| format!(" {kind}"))
            .unwrap_or_default();
        let actor = node.data["username"].as_str().unwrap_or(&node.actor);
        say(printable(&format!(
            "{}  {own}{arrow}{}{detail}  [{actor}, {}]",
            stamp(node.at),
            node.name,
            node.id
        )))?;
        node.children
            .iter()
            .enumerate()
            .try_for_each(|(index, child)| {
                let (branch, trunk) = if index + 1 == node.children.len() {
                    ("└─ ", "   ")
                } else {
                    ("├─ ", "│  ")
                };
                print(
                    child,
                    &format!("{below}{branch}"),
                    &format!("{below}{trunk}"),
                )
            })
    }
    let trace = history
        .trace(&Scope::All, true, id)
        .await?
        .with_context(|| format!("nothing in the logs has the id {id}"))?;
    if json {
        return say_json(&trace);
    }
    trace
        .roots
        .iter()
        .try_for_each(|root| print(root, "", ""))?;
    if trace.truncated {
        say("(there is more)")
    } else {
        Ok(())
    }
}

pub(crate) async fn replay(history: History, args: ReplayArgs) -> Result<()> {
    let format = args
        .format
        .or_else(|| args.output.as_ref()?.extension()?.to_str()?.parse().ok())
        .unwrap_or(Format::Jsonl);
    let query = MessageQuery {
        robot_id: args.robot.to_string(),
        from: args.from.map(time_of),
        to: args.to.map(time_of),
        ..MessageQuery::default()
    };
    ensure!(
        query.from.zip(query.to).is_none_or(|(from, to)| from <= to),
        "--from is after --to"
    );
    ensure!(
        !history
            .messages(
                &MessageQuery {
                    robot_id: query.robot_id.clone(),
                    ..MessageQuery::default()
                },
                1
            )
            .await?
            .is_empty(),
        "robot {} has no messages at all",
        args.robot
    );
    if let Some(horizon) = history
        .log
        .telemetry_horizon()
        .await?
        .filter(|horizon| query.from < Some(*horizon))
    {
        eprintln!("telemetry before {horizon} has expired");
    }
    let mut out: Box<dyn Write> = match &args.output {
        Some(file) => {
            Box::new(File::create(file).with_context(|| format!("can't write {}", file.display()))?)
        }
        None if format == Format::Mcap && io::stdout().is_terminal() => {
            anyhow::bail!("MCAP is binary; give --output")
        }
        None => Box::new(io::stdout()),
    };
    let (mut exporter, bar) = (
        Exporter::new(history, query, format)?,
        args.output.as_ref().map(|_| progress("exporting", None)),
    );
    while let Some(piece) = exporter.next().await? {
        out.write_all(&piece)?;
        bar.iter().for_each(|bar| bar.set_position(exporter.count));
    }
    Ok(out.flush()?)
}
