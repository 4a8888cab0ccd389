//! `retrace study` runs a study in this process. It reads the database, and writes nothing to it.

use std::{
    ops::ControlFlow,
    sync::{Arc, Weak},
};

use anyhow::{Context, Result};
use clap::Args;
use retrace_domain::{
    MapVersionId,
    study::{FleetResult, Orders, Question},
};
use retrace_replay_tools::{History, Moment};
use retrace_simulator::run_study;
use retrace_workflows::study::Studies;
use serde_json::{Value, json};

use crate::{
    output::{ReportFormat, print_json, print_line, progress_bar},
    store::{IfMissing, StoreArgs},
    time::{parse_moment, warn_if_zone_assumed},
};

const PROGRESS_STEPS: u64 = 1000;

#[derive(Args)]
pub(crate) struct StudyArgs {
    #[command(flatten)]
    store: StoreArgs,
    /// The id of a published version of a map
    #[arg(long, env = "RETRACE_MAP", value_name = "ID")]
    map: MapVersionId,
    /// The size of each fleet, such as 2,4,8
    #[arg(long, env = "RETRACE_ROBOTS", value_delimiter = ',', required = true)]
    robots: Vec<u32>,
    /// It decides where robots start, and which orders are made up
    #[arg(long, env = "RETRACE_SEED", default_value = "0")]
    seed: u64,
    /// Make up this many transports an hour
    #[arg(
        long,
        env = "RETRACE_PER_HOUR",
        requires = "hours",
        required_unless_present = "from"
    )]
    per_hour: Option<f64>,
    /// For this long
    #[arg(long, env = "RETRACE_HOURS", requires = "per_hour")]
    hours: Option<f64>,
    /// Replay the real orders from this time on
    #[arg(
        long,
        env = "RETRACE_FROM",
        requires = "to",
        conflicts_with = "per_hour"
    )]
    #[arg(value_parser = parse_moment)]
    from: Option<Moment>,
    /// Until this time
    #[arg(long, env = "RETRACE_TO", requires = "from", value_parser = parse_moment)]
    to: Option<Moment>,
}

pub(super) async fn run(args: StudyArgs) -> Result<()> {
    args.from.into_iter().for_each(warn_if_zone_assumed);
    let question = Question {
        map_version_id: args.map,
        robots: args.robots,
        seed: args.seed,
        orders: Orders {
            per_hour: args.per_hour,
            hours: args.hours,
            from: args.from.map(|moment| moment.time),
            to: args.to.map(|moment| moment.time),
        },
    };
    let format = args.store.report_format();
    args.store
        .with_history(IfMissing::Fail, async |history| {
            let results = answer(history, &question).await?;
            match format {
                ReportFormat::Json => print_json(&json!({"results": results})),
                ReportFormat::Text => print_table(&results),
            }
        })
        .await
}

async fn answer(history: History, question: &Question) -> Result<Vec<FleetResult>> {
    history.views.catch_up().await?;
    let setup = Studies::new(history.log, history.views)
        .set_up(question)
        .await?;

    // The bar goes when the command is interrupted, and that stops the thread.
    let bar = Arc::new(progress_bar("simulating", PROGRESS_STEPS));
    let weak_bar = Arc::downgrade(&bar);
    let report_progress = move |share: f64| match Weak::upgrade(&weak_bar) {
        Some(bar) => {
            bar.set_position((share * PROGRESS_STEPS as f64) as u64);
            ControlFlow::Continue(())
        }
        None => ControlFlow::Break(()),
    };
    let results = tokio::task::spawn_blocking(move || run_study(&setup, &report_progress));
    results.await??.context("interrupted")
}

fn print_table(results: &[FleetResult]) -> Result<()> {
    /// Each heading, and where a result has that figure.
    const COLUMNS: [(&str, &str); 9] = [
        ("ROBOTS", "/robots"),
        ("ORDERS", "/orders"),
        ("SKIPPED", "/skippedOrders"),
        ("COMPLETED", "/throughput/total/completed"),
        ("FAILED", "/throughput/total/failed"),
        ("LATE", "/throughput/total/late"),
        ("LEAD P50 S", "/throughput/total/leadSeconds/p50"),
        ("LEAD P95 S", "/throughput/total/leadSeconds/p95"),
        ("WAITING S", "/waiting/total/seconds"),
    ];
    print_line(
        COLUMNS
            .map(|(heading, _)| format!("{heading:>12}"))
            .concat(),
    )?;
    for result in results {
        let result = json!(result);
        let cell = |pointer: &str| match result.pointer(pointer).and_then(Value::as_f64) {
            Some(figure) => format!("{figure:>12.0}"),
            None => format!("{:>12}", "-"),
        };
        print_line(COLUMNS.map(|(_, pointer)| cell(pointer)).concat())?;
    }
    Ok(())
}
