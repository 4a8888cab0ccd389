//! `retrace backup` writes all that an installation has stored to one file, and `retrace restore`
//! reads it back. The file is an archive of JSON Lines, compressed with Zstandard.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use retrace_control::checkpoints_after_restore;
use retrace_eventlog::{Extent, IfOccupied, Log};
use retrace_replay_tools::{History, read_archive, write_archive};

use crate::{
    archive::{PartialFile, print_totals, rebuild_all},
    output::{ReportFormat, print_line, row_counter},
    store::{IfMissing, StoreArgs},
};

/// A backup has the password hashes, and the key that signs logins.
const OWNER_ONLY: u32 = 0o600;
/// Telemetry is compressed already, so a higher level gains little.
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Args)]
pub(crate) struct BackupArgs {
    file: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long, env = "RETRACE_REPLACE")]
    replace: bool,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(Args)]
pub(crate) struct RestoreArgs {
    file: PathBuf,
    /// Overwrite the history that the database has
    #[arg(long, env = "RETRACE_REPLACE")]
    replace: bool,
    #[command(flatten)]
    store: StoreArgs,
}

pub(super) async fn run_backup(args: BackupArgs) -> Result<()> {
    ensure!(
        args.replace || !args.file.exists(),
        "{} exists; give --replace to overwrite it",
        args.file.display()
    );
    let format = args.store.report_format();
    args.store
        .with_history(IfMissing::Fail, async |history| {
            back_up(&history.log, &args.file, format).await
        })
        .await
}

pub(super) async fn run_restore(args: RestoreArgs) -> Result<()> {
    let lines = open_backup(&args.file)?;
    let if_occupied = if args.replace {
        IfOccupied::Replace
    } else {
        IfOccupied::Refuse
    };
    let format = args.store.report_format();
    args.store
        .with_history(IfMissing::Create, async move |history| {
            restore(&history, lines, if_occupied, format).await
        })
        .await
}

async fn back_up(log: &Log, file: &Path, format: ReportFormat) -> Result<()> {
    let mut partial = PartialFile::create(file, OWNER_ONLY)?;
    let mut compressor = zstd::Encoder::new(&mut partial.file, COMPRESSION_LEVEL)?;

    let counter = row_counter("backing up");
    let output = BufWriter::new(&mut compressor);
    let head = write_archive(log, Extent::Installation, output, || counter.inc(1))
        .await
        .context("no backup was made")?;
    compressor.finish()?;
    partial.finish()?;
    drop(counter);

    print_totals("backed up", &head, format)
}

/// Reads the start of the file, so that a wrong one is refused before a database is made for it.
fn open_backup(path: &Path) -> Result<impl BufRead + Send + use<>> {
    let file = File::open(path).with_context(|| format!("can't read {}", path.display()))?;
    let mut lines = BufReader::new(zstd::Decoder::new(file)?);
    lines.fill_buf().with_context(|| {
        format!(
            "{} is not from `retrace backup` (`retrace log import` reads an export)",
            path.display()
        )
    })?;
    Ok(lines)
}

async fn restore(
    history: &History,
    lines: impl BufRead + Send,
    if_occupied: IfOccupied,
    format: ReportFormat,
) -> Result<()> {
    let restorer = history.log.restorer(if_occupied).await;
    let restorer = restorer.context("nothing was restored")?;
    let counter = row_counter("restoring");
    let head = read_archive(restorer, lines, checkpoints_after_restore, || {
        counter.inc(1)
    })
    .await
    .context("nothing was restored")?;
    rebuild_all(&history.views).await?;
    drop(counter);

    print_totals("restored", &head, format)?;
    if format == ReportFormat::Text {
        print_line("Tasks that were open are held until an Admin releases or cancels them.")?;
    }
    Ok(())
}
