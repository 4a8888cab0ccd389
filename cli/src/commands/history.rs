//! `retrace history` shows one aggregate's events, and its state after them.

use anyhow::{Result, ensure};
use chrono::Local;
use clap::Args;
use retrace_eventlog::{EventFilter, now};
use retrace_projections::Scope;
use retrace_replay_tools::{AsOf, History, aggregate_type_names};
use serde_json::json;

use crate::{
    output::{ReportFormat, print_event, print_json, print_line},
    store::{IfMissing, StoreArgs},
    time::warn_if_zone_assumed,
};

const END_OF_LOG: AsOf = AsOf::Position(i64::MAX);
const NO_LIMIT: usize = i32::MAX as usize;

#[derive(Args)]
pub(crate) struct HistoryArgs {
    #[command(flatten)]
    store: StoreArgs,
    /// Such as mission, teach-session, execution, task, robot or user
    #[arg(value_name = "TYPE", value_parser = parse_aggregate_type)]
    aggregate_type: &'static str,
    id: String,
    /// A time, such as `2026-03-01 14:03` or `15m`, or a log position
    #[arg(long, env = "RETRACE_AS_OF", value_parser = parse_as_of)]
    as_of: Option<AsOf>,
}

pub(super) async fn run(args: HistoryArgs) -> Result<()> {
    args.store
        .with_history(IfMissing::Fail, async |history| show(&history, &args).await)
        .await
}

async fn show(history: &History, args: &HistoryArgs) -> Result<()> {
    let aggregate_type = args.aggregate_type;
    let id = &args.id;
    let as_of = args.as_of.unwrap_or(END_OF_LOG);
    if let AsOf::Time(moment) = as_of {
        warn_if_zone_assumed(moment);
    }
    let position = history.resolve(as_of).await?.position;

    let filter = EventFilter {
        until: Some(position),
        aggregate_ids: vec![id.clone()],
        ..EventFilter::of_type(aggregate_type, 0)
    };
    let events = history.events(&Scope::All, filter, NO_LIMIT).await?;
    ensure!(
        !events.is_empty(),
        "there is no {aggregate_type} {id} at position {position}"
    );
    let state = history.state_by_name(aggregate_type, id, position).await?;

    match args.store.report_format() {
        ReportFormat::Json => {
            print_json(&json!({"position": position, "events": events, "state": state}))
        }
        ReportFormat::Text => {
            for event in &events {
                print_event(event)?;
            }
            print_line(format_args!("\nState at position {position}:\n{state:#}"))
        }
    }
}

/// Reads a type's name in any case, and with or without dashes and underscores.
fn parse_aggregate_type(text: &str) -> Result<&'static str, String> {
    let wanted = text.replace(['-', '_'], "");
    let names: Vec<&'static str> = aggregate_type_names();
    match names.iter().find(|name| name.eq_ignore_ascii_case(&wanted)) {
        Some(name) => Ok(name),
        None => Err(format!("expected one of {}", names.join(", "))),
    }
}

fn parse_as_of(text: &str) -> Result<AsOf, String> {
    AsOf::parse(text, &Local, now())
}
