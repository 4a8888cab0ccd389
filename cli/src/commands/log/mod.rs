//! `retrace log` verifies, signs, follows, exports and imports the logs.

mod verify;

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use indicatif::ProgressBar;
use retrace_control::checkpoints_after_import;
use retrace_eventlog::{EventFilter, Extent, Follower, Head, Log, SigningKey};
use retrace_projections::Scope;
use retrace_replay_tools::{
    EventRecord, History, aggregate_type_names, read_archive, write_archive,
};

use crate::{
    archive::{PartialFile, print_totals, rebuild_all},
    input::open_text,
    output::{ReportFormat, print_event, print_json, print_line, row_counter},
    proof::SigningArgs,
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
    Verify(verify::VerifyArgs),
    /// Print where all chains end now, signed. Keep it elsewhere, to verify against it later
    Checkpoint(SigningArgs),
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

pub(super) async fn run(args: LogArgs) -> Result<()> {
    let LogArgs { store, action } = args;
    let format = store.report_format();
    match action {
        Action::Verify(args) => verify::run(&store, &args).await,
        Action::Checkpoint(signing) => {
            let key_file = signing.key_file(&store.location)?;
            let sign = async |history: History| checkpoint(&history.log, &key_file).await;
            store.with_history(IfMissing::Fail, sign).await
        }
        Action::Tail { after } => {
            let follow = async |history: History| tail(&history.log, after, format).await;
            store.with_history(IfMissing::Fail, follow).await
        }
        Action::Export { file } => {
            let write = async |history: History| export(&history.log, &file, format).await;
            store.with_history(IfMissing::Fail, write).await
        }
        Action::Import { file } => {
            let read = async |history: History| import(&history, &file, format).await;
            store.with_history(IfMissing::Create, read).await
        }
    }
}

async fn checkpoint(log: &Log, key_file: &Path) -> Result<()> {
    let key = SigningKey::open(key_file)?;
    print_json(&log.sign_checkpoint(&key).await?)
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
    let text = open_text(file)?;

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
