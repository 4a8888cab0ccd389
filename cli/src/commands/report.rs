//! `retrace report` prints one of the reports.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use chrono_tz::Tz;
use clap::{Args, ValueEnum};
use retrace_domain::{
    DateTime,
    report::{GroupBy, ReportKind},
};
use retrace_eventlog::now;
use retrace_projections::Scope;
use retrace_replay_tools::{History, Moment, Report, ReportRequest};
use serde_json::{Value, json};

use crate::{
    output::{ReportFormat, print_json, print_line, replace_control_characters},
    store::{IfMissing, StoreArgs},
};

#[derive(Args)]
pub(crate) struct ReportArgs {
    #[command(flatten)]
    store: StoreArgs,
    /// throughput, utilisation, waiting or faults
    name: ReportKind,
    /// A time, or `8h` for 8 hours ago [default: the beginning of the log]
    #[arg(long, env = "RETRACE_FROM")]
    from: Option<String>,
    /// It is not included [default: now]
    #[arg(long, env = "RETRACE_TO")]
    to: Option<String>,
    /// A map's name, or the id of one of its versions
    #[arg(long, env = "RETRACE_MAP")]
    map: Option<String>,
    /// hour, day, robot or point
    #[arg(long, env = "RETRACE_GROUP_BY")]
    group_by: Option<GroupBy>,
    /// For days, and for times with no offset
    #[arg(long, env = "RETRACE_TIME_ZONE", default_value = "UTC")]
    #[arg(value_parser = Tz::from_str_insensitive)]
    time_zone: Tz,
    #[arg(
        long,
        env = "RETRACE_FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

pub(super) async fn run(args: ReportArgs) -> Result<()> {
    let request = ReportRequest {
        kind: args.name,
        from: read_time("--from", args.from.as_deref(), args.time_zone)?,
        to: read_time("--to", args.to.as_deref(), args.time_zone)?,
        map: args.map,
        group_by: args.group_by,
        time_zone: args.time_zone,
    };
    let format = match args.store.report_format() {
        ReportFormat::Json => Format::Json,
        ReportFormat::Text => args.format,
    };
    args.store
        .with_history(IfMissing::Fail, async |history| {
            show(&history, &request, format).await
        })
        .await
}

fn read_time(flag: &str, text: Option<&str>, time_zone: Tz) -> Result<Option<DateTime>> {
    let moment = text
        .map(|text| Moment::parse(text, &time_zone, now()))
        .transpose();
    let moment = moment.map_err(|error| anyhow!("{flag}: {error}"))?;
    Ok(moment.map(|moment| moment.time))
}

async fn show(history: &History, request: &ReportRequest, format: Format) -> Result<()> {
    history.views.catch_up().await?;
    let report = history.report(&Scope::All, request).await?;
    match format {
        Format::Json => print_json(&report),
        Format::Csv => Ok(io::stdout().write_all(&report.to_csv()?)?),
        Format::Text => print_text(&report),
    }
}

fn print_text(report: &Report) -> Result<()> {
    let report = json!(report);
    for row in report["rows"].as_array().into_iter().flatten() {
        print_figures(row["key"].as_str().unwrap_or("none"), row)?;
    }
    print_figures("total", &report["total"])?;

    if let Some(until) = report["unknown"]["until"].as_str() {
        let what = report["unknown"]["what"].as_str().unwrap_or_default();
        print_line(format_args!("Until {until}: {what}"))?;
    }
    Ok(())
}

fn print_figures(label: &str, figures: &Value) -> Result<()> {
    print_line(replace_control_characters(&format!(
        "{label}: {}",
        in_words(figures)
    )))
}

/// Such as `completed 12, leadSeconds (p50 31.5, p95 44)`.
fn in_words(figures: &Value) -> String {
    let mut parts = Vec::new();
    for (name, value) in figures.as_object().into_iter().flatten() {
        match value {
            Value::Number(number) => parts.push(format!("{name} {number}")),
            Value::Object(inner)
                if inner
                    .values()
                    .any(|figure| *figure != 0 && !figure.is_null()) =>
            {
                parts.push(format!("{name} ({})", in_words(value)));
            }
            _ => {}
        }
    }
    parts.join(", ")
}
