//! What exports and backups share: a file that appears whole or not at all, and a report of what
//! is in it.

use std::{
    fs::{self, File},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use retrace_eventlog::Head;
use retrace_projections::Views;
use serde_json::json;

use crate::output::{ReportFormat, print_json, print_line};

/// A file that is written under another name, so that a failure leaves an earlier one whole.
pub(crate) struct PartialFile {
    pub(crate) file: File,
    partial_path: PathBuf,
    final_path: PathBuf,
}

impl PartialFile {
    /// `mode` is its Unix permissions.
    pub(crate) fn create(path: &Path, mode: u32) -> Result<Self> {
        let partial_path = path.with_added_extension("partial");
        // One that a killed run has left would keep its own permissions.
        let _ = fs::remove_file(&partial_path);
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(&partial_path)
            .with_context(|| format!("can't write {}", path.display()))?;
        Ok(Self {
            file,
            partial_path,
            final_path: path.to_owned(),
        })
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.partial_path, &self.final_path)
            .with_context(|| format!("can't write {}", self.final_path.display()))
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        // After `finish` there is none.
        let _ = fs::remove_file(&self.partial_path);
    }
}

pub(crate) async fn rebuild_all(views: &Views) -> Result<()> {
    // A serving node rebuilds those of one's own, so that a broken one fails no restore.
    for name in views.names() {
        views.rebuild(name).await?;
    }
    Ok(())
}

pub(crate) fn print_totals(verb: &str, head: &Head, format: ReportFormat) -> Result<()> {
    let events = head.event_position;
    let facts = head.fact_position;
    let batches = head.telemetry_position;
    match format {
        ReportFormat::Json => print_json(&json!({
            "head": head.mark(),
            "events": events,
            "facts": facts,
            "telemetryBatches": batches,
        })),
        ReportFormat::Text => print_line(format_args!(
            "{verb} {events} events, {facts} facts and {batches} telemetry batches\nhead {}",
            head.mark()
        )),
    }
}
