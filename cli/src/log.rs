//! `retrace log`.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use retrace_eventlog::{EventFilter, Head};
use retrace_projections::Scope;
use retrace_replay_tools::{AGGREGATE_TYPES, History, export_log, import_log};

use crate::output::{progress, say, say_json};

#[derive(Subcommand)]
pub(crate) enum LogAction {
    /// Check every hash chain
    Verify {
        /// A head that an earlier run printed. It shows a tail that was cut off, or a history that was rewritten
        #[arg(long, env = "RETRACE_EXPECT", value_name = "POSITION:HASH", value_parser = mark)]
        expect: Option<(i64, String)>,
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

fn mark(text: &str) -> Result<(i64, String), &'static str> {
    let (position, hash) = text.split_once(':').ok_or("expected POSITION:HASH")?;
    Ok((
        position
            .parse()
            .map_err(|_| "the position must be a number")?,
        hash.to_owned(),
    ))
}

pub(crate) async fn run(history: &History, action: LogAction, json: bool) -> Result<()> {
    let log = &history.log;
    match action {
        LogAction::Verify { expect } => {
            let bar = progress("verifying", None);
            let verdict = log.verify(expect, || bar.inc(1)).await?;
            drop(bar);
            if json {
                say_json(&verdict)?
            } else {
                verdict.findings.iter().try_for_each(say)?
            }
            ensure!(verdict.ok, "the log is not as it was written");
            if json {
                return Ok(());
            }
            say(format_args!(
                "ok: {} events, {} facts and {} telemetry batches\nhead {}",
                verdict.events, verdict.facts, verdict.telemetry_batches, verdict.head
            ))?;
            verdict
                .telemetry_expired_before
                .iter()
                .try_for_each(|horizon| say(format_args!("telemetry before {horizon} has expired")))
        }
        LogAction::Tail { after } => {
            let mut news = log.subscribe(
                &AGGREGATE_TYPES
                    .iter()
                    .map(|(name, _)| *name)
                    .collect::<Vec<_>>(),
            );
            let mut after = after.unwrap_or(log.head().await?.event_position - 10);
            loop {
                let events = history
                    .events(
                        &Scope::All,
                        EventFilter {
                            after,
                            ..EventFilter::default()
                        },
                        1000,
                    )
                    .await?;
                for event in &events {
                    if json {
                        say(serde_json::to_string(event)?)?
                    } else {
                        say(crate::history::event_line(event))?
                    }
                    after = event.position;
                }
                if events.is_empty() {
                    news.wait().await;
                }
            }
        }
        LogAction::Export { file } if file == Path::new("-") => {
            Ok(export_log(log, BufWriter::new(io::stdout()), || ())
                .await
                .map(drop)?)
        }
        LogAction::Export { file } => {
            // An export that fails leaves an earlier one of the same name whole.
            let (draft, bar) = (
                file.with_added_extension("partial"),
                progress("exporting", None),
            );
            let out =
                File::create(&draft).with_context(|| format!("can't write {}", file.display()))?;
            let head = export_log(log, BufWriter::new(&out), || bar.inc(1)).await?;
            out.sync_all()?;
            std::fs::rename(draft, file)?;
            drop(bar);
            report("exported", &head, json)
        }
        LogAction::Import { file } => {
            let (input, bar) = (
                File::open(&file).with_context(|| format!("can't read {}", file.display()))?,
                progress("importing", None),
            );
            let input = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(input));
            let head = import_log(log, input, &retrace_control::FACT_FOLLOWERS, || bar.inc(1))
                .await
                .context("nothing was imported")?;
            for name in history.views.names() {
                history.views.rebuild(name).await?;
            }
            drop(bar);
            report("imported", &head, json)
        }
    }
}

fn report(done: &str, head: &Head, json: bool) -> Result<()> {
    let (events, facts, batches) = (
        head.event_position,
        head.fact_position,
        head.telemetry_position,
    );
    if json {
        return say_json(
            &serde_json::json!({"head": head.mark(), "events": events, "facts": facts, "telemetryBatches": batches}),
        );
    }
    say(format_args!(
        "{done} {events} events, {facts} facts and {batches} telemetry batches\nhead {}",
        head.mark()
    ))
}
