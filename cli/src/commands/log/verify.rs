//! `retrace log verify` checks a database or an export, also against what was kept elsewhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use retrace_eventlog::{
    ChainEnd, ChainName, PublicKey, SignedCheckpoint, Verification, VerificationReport,
};
use retrace_replay_tools::verify_archive;

use crate::{
    input::{open_text, read_text},
    output::{ReportFormat, print_json, print_line, row_counter},
    store::{IfMissing, StoreArgs},
};

#[derive(Args)]
pub(super) struct VerifyArgs {
    /// A head that an earlier run printed. It shows events that were cut off or rewritten
    #[arg(long, env = "RETRACE_EXPECT", value_name = "POSITION:HASH")]
    #[arg(value_parser = parse_head)]
    expect: Option<ChainEnd>,
    /// A signed checkpoint, or a folder of them. It shows the same for all chains. May be given more
    /// than once
    #[arg(
        long,
        env = "RETRACE_CHECKPOINT",
        value_name = "FILE",
        requires = "public_key"
    )]
    checkpoint: Vec<PathBuf>,
    /// The key that signed them: its 64 hexadecimal digits, or a file that has it
    #[arg(
        long,
        env = "RETRACE_PUBLIC_KEY",
        value_name = "KEY",
        requires = "checkpoint"
    )]
    public_key: Option<String>,
    /// Check this export, and no database
    #[arg(long, env = "RETRACE_FILE")]
    file: Option<PathBuf>,
}

fn parse_head(text: &str) -> Result<ChainEnd, &'static str> {
    let (position, hash) = text.split_once(':').ok_or("expected POSITION:HASH")?;
    Ok(ChainEnd {
        position: position
            .parse()
            .map_err(|_| "the position must be a number")?,
        // What is no hash is one that no row has.
        hash: hex::decode(hash).unwrap_or_default(),
    })
}

pub(super) async fn run(store: &StoreArgs, args: &VerifyArgs) -> Result<()> {
    let format = store.report_format();
    let verification = expectations_of(args)?;
    let counter = row_counter("verifying");
    let progress = || counter.inc(1);
    let conclude = |report: VerificationReport| {
        counter.finish_and_clear();
        print_report(&report, format)
    };

    match &args.file {
        Some(file) => conclude(verify_archive(open_text(file)?, verification, progress)?),
        None => {
            store
                .with_history(IfMissing::Fail, async |history| {
                    conclude(history.log.verify(verification, progress).await?)
                })
                .await
        }
    }
}

fn expectations_of(args: &VerifyArgs) -> Result<Verification> {
    let mut verification = Verification::default();
    if let Some(head) = args.expect.clone() {
        verification.expect(ChainName::Events, head);
    }
    let Some(key) = &args.public_key else {
        return Ok(verification);
    };

    let key_file = Path::new(key);
    let key = if key_file.is_file() {
        PublicKey::parse(&read_text(key_file)?)?
    } else {
        PublicKey::parse(key)?
    };
    for path in &args.checkpoint {
        for file in checkpoint_files(path)? {
            let checkpoint: SignedCheckpoint = serde_json::from_str(&read_text(&file)?)
                .with_context(|| format!("{} is no checkpoint", file.display()))?;
            let added = checkpoint.add_to(&mut verification, &key);
            added.with_context(|| file.display().to_string())?;
        }
    }
    Ok(verification)
}

fn checkpoint_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.push(entry?.path());
    }
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    ensure!(!files.is_empty(), "{} holds no checkpoint", path.display());
    Ok(files)
}

fn print_report(report: &VerificationReport, format: ReportFormat) -> Result<()> {
    match format {
        ReportFormat::Json => print_json(report)?,
        ReportFormat::Text => print_text(report)?,
    }
    ensure!(report.ok, "the log is not as it was written");
    Ok(())
}

fn print_text(report: &VerificationReport) -> Result<()> {
    for finding in &report.findings {
        print_line(finding)?;
    }
    if !report.ok {
        return Ok(());
    }

    print_line(format_args!(
        "ok: {} events, {} facts and {} telemetry batches, with {} audit entries\nhead {}",
        report.events, report.facts, report.telemetry_batches, report.audit_entries, report.head
    ))?;
    if let Some(horizon) = report.telemetry_expired_before {
        print_line(format_args!("telemetry before {horizon} has expired"))?;
    }
    Ok(())
}
