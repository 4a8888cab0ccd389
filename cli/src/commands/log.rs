//! `retrace log` verifies, follows, exports and imports the logs.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use encoding_rs_io::DecodeReaderBytes;
use indicatif::ProgressBar;
use retrace_control::checkpoints_after_import;
use retrace_eventlog::{EventFilter, Extent, Follower, Head, Log, VerificationReport};
use retrace_projections::Scope;
use retrace_replay_tools::{
    EventRecord, History, aggregate_type_names, read_archive, write_archive,
};

use crate::{
    archive::{PartialFile, print_totals, rebuild_all},
    output::{ReportFormat, print_event, print_json, print_line, row_counter},
    store::{IfMissing, StoreArgs},
};

/// How many past events `tail` begins with, unless it is told where to start.
const TAIL_PAST_EVENTS: i64 = 10;
const TAIL_BATCH_SIZE: usize = 1000;
/// An export has no secrets, so the user's umask decides who may read it.
const EXPORT_MODE: u32 = 0o666;

#[derive(Args)]
pub(crate) struct LogArgs {
    #[command(flatten)]
    store: StoreArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Check every hash chain
    Verify {
        /// A head that an earlier run printed. It shows a tail that was cut off, or a history that
        /// was rewritten
        #[arg(long, env = "RETRACE_EXPECT", value_name = "POSITION:HASH")]
        #[arg(value_parser = parse_head)]
        expect: Option<ExpectedHead>,
    },
    /// Follow the events as they commit
    Tail {
        /// Start after this position [default: ten before the end]
        #[arg(long, env = "RETRACE_AFTER")]
        after: Option<i64>,
    },
    /// Write the whole history as JSON Lines. `-` is standard output
    Export { file: PathBuf },
    /// Read an export into an empty database, all of it or nothing
    Import { file: PathBuf },
}

#[derive(Clone)]
struct ExpectedHead {
    position: i64,
    hash: String,
}

fn parse_head(text: &str) -> Result<ExpectedHead, &'static str> {
    let (position, hash) = text.split_once(':').ok_or("expected POSITION:HASH")?;
    let Ok(position) = position.parse() else {
        return Err("the position must be a number");
    };
    Ok(ExpectedHead {
        position,
        hash: hash.to_owned(),
    })
}

pub(super) async fn run(args: LogArgs) -> Result<()> {
    let LogArgs { store, action } = args;
    let format = store.report_format();
    let if_missing = match action {
        Action::Import { .. } => IfMissing::Create,
        Action::Verify { .. } | Action::Tail { .. } | Action::Export { .. } => IfMissing::Fail,
    };

    store
        .with_history(if_missing, async move |history| match action {
            Action::Verify { expect } => verify(&history.log, expect, format).await,
            Action::Tail { after } => tail(&history.log, after, format).await,
            Action::Export { file } => export(&history.log, &file, format).await,
            Action::Import { file } => import(&history, &file, format).await,
        })
        .await
}

async fn verify(log: &Log, expected: Option<ExpectedHead>, format: ReportFormat) -> Result<()> {
    let expected = expected.map(|head| (head.position, head.hash));
    let counter = row_counter("verifying");
    let report = log.verify(expected, || counter.inc(1)).await?;
    drop(counter);

    match format {
        ReportFormat::Json => print_json(&report)?,
        ReportFormat::Text => print_verification(&report)?,
    }
    ensure!(report.ok, "the log is not as it was written");
    Ok(())
}

fn print_verification(report: &VerificationReport) -> Result<()> {
    for finding in &report.findings {
        print_line(finding)?;
    }
    if !report.ok {
        return Ok(());
    }

    print_line(format_args!(
        "ok: {} events, {} facts and {} telemetry batches\nhead {}",
        report.events, report.facts, report.telemetry_batches, report.head
    ))?;
    if let Some(horizon) = report.telemetry_expired_before {
        print_line(format_args!("telemetry before {horizon} has expired"))?;
    }
    Ok(())
}

async fn tail(log: &Log, after: Option<i64>, format: ReportFormat) -> Result<()> {
    let head = log.head().await?;
    let filter = EventFilter {
        after: after.unwrap_or(head.event_position - TAIL_PAST_EVENTS),
        ..EventFilter::default()
    };
    let all_types: Vec<&str> = aggregate_type_names();
    let mut follower = Follower::events(log, &all_types, filter);

    loop {
        let events = follower.wait_for_batch(TAIL_BATCH_SIZE).await?;
        for event in events {
            let record = EventRecord::new(event, &Scope::All);
            match format {
                ReportFormat::Json => print_line(serde_json::to_string(&record)?)?,
                ReportFormat::Text => print_event(&record)?,
            }
        }
    }
}

async fn export(log: &Log, file: &Path, format: ReportFormat) -> Result<()> {
    if file == Path::new("-") {
        write_export(log, &mut io::stdout(), &ProgressBar::hidden()).await?;
        return Ok(());
    }

    let mut partial = PartialFile::create(file, EXPORT_MODE)?;
    let counter = row_counter("exporting");
    let head = write_export(log, &mut partial.file, &counter).await?;
    partial.finish()?;
    drop(counter);

    print_totals("exported", &head, format)
}

async fn write_export(
    log: &Log,
    output: &mut (dyn Write + Send),
    counter: &ProgressBar,
) -> Result<Head> {
    let output = BufWriter::new(output);
    let head = write_archive(log, Extent::History, output, || counter.inc(1)).await?;
    Ok(head)
}

async fn import(history: &History, file: &Path, format: ReportFormat) -> Result<()> {
    let bytes = File::open(file).with_context(|| format!("can't read {}", file.display()))?;
    let text = BufReader::new(DecodeReaderBytes::new(bytes));

    let importer = history.log.importer().await;
    let importer = importer.context("nothing was imported")?;
    let counter = row_counter("importing");
    let head = read_archive(importer, text, checkpoints_after_import, || counter.inc(1))
        .await
        .context("nothing was imported")?;
    rebuild_all(&history.views).await?;
    drop(counter);

    print_totals("imported", &head, format)
}
