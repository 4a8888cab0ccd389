//! `retrace projections` shows, rebuilds and checks the read models, and adds those of one's own.

use std::{
    convert::Infallible,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use indicatif::ProgressBar;
use retrace_projections::{Difference, ProjectionState, Status, Views};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    input::read_text,
    output::{ReportFormat, print_json, print_line, progress_bar},
    store::{IfMissing, StoreArgs},
};

const PROGRESS_STEPS: u64 = 1000;
const PROGRESS_POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Args)]
pub(crate) struct ProjectionsArgs {
    #[command(flatten)]
    store: StoreArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show each projection's position and lag
    Status,
    /// Rebuild projections beside the live ones, and swap them in. All, if none is named
    Rebuild { names: Vec<String> },
    /// Rebuild projections aside, and name the live rows that differ
    Check { names: Vec<String> },
    /// Add a read model of your own, which is named for its file
    Add { file: PathBuf },
    /// Remove a read model of your own, with its tables
    Remove { name: String },
}

pub(super) async fn run(args: ProjectionsArgs) -> Result<()> {
    let ProjectionsArgs { store, action } = args;
    let format = store.report_format();
    store
        .with_history(IfMissing::Fail, async |history| {
            let all = history.views.with_own_read_models().await?;
            match &action {
                Action::Status => status(&all, format).await,
                Action::Rebuild { names } => rebuild(&all, names, format).await,
                Action::Check { names } => check(&all, names, format).await,
                Action::Add { file } => add(&history.views, file, format).await,
                Action::Remove { name } => {
                    history.views.remove_own_read_model(name).await?;
                    print_change("removed", name, format)
                }
            }
        })
        .await
}

async fn add(views: &Views, file: &Path, format: ReportFormat) -> Result<()> {
    let sql = read_text(file)?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.to_lowercase().replace('-', "_");
    views.add_own_read_model(&name, &sql).await?;
    print_change("added", &name, format)
}

fn print_change(verb: &str, name: &str, format: ReportFormat) -> Result<()> {
    match format {
        ReportFormat::Json => print_json(&json!({verb: name})),
        ReportFormat::Text => print_line(format_args!("{verb} {name}")),
    }
}

async fn status(views: &Views, format: ReportFormat) -> Result<()> {
    let statuses = views.statuses().await?;
    match format {
        ReportFormat::Json => print_json(&statuses)?,
        ReportFormat::Text => print_status_table(&statuses)?,
    }

    let are_all_running = statuses.iter().all(|status| status.error.is_none());
    ensure!(are_all_running, "a projection has stopped");
    Ok(())
}

fn print_status_table(statuses: &[Status]) -> Result<()> {
    print_line(format_args!(
        "{:<18}{:<12}{:>12}{:>10}",
        "NAME", "STATE", "POSITION", "LAG"
    ))?;

    for status in statuses {
        let state = match status.state {
            ProjectionState::Live => "LIVE",
            ProjectionState::Rebuilding => "REBUILDING",
            ProjectionState::Stopped => "STOPPED",
        };
        let note = note_on(status);
        let row = format!(
            "{:<18}{state:<12}{:>12}{:>10}  {note}",
            status.name, status.position, status.lag
        );
        print_line(row.trim_end())?;
    }
    Ok(())
}

/// Why the projection has stopped, or else how far its rebuild has come.
fn note_on(status: &Status) -> String {
    if let Some(error) = &status.error {
        return error.clone();
    }
    let Some(rebuild) = &status.rebuild else {
        return String::new();
    };
    let percent = rebuild.progress * 100.0;
    let seconds_left = rebuild.seconds_left.unwrap_or(0.0);
    format!("{percent:.0}% rebuilt, {seconds_left:.0} s left")
}

async fn rebuild(views: &Views, names: &[String], format: ReportFormat) -> Result<()> {
    let names = resolve_names(views, names).await?;
    for name in &names {
        rebuild_with_progress(views, name).await?;
        if format == ReportFormat::Text {
            print_line(format_args!("rebuilt {name}"))?;
        }
    }

    if format == ReportFormat::Json {
        print_json(&json!({"rebuilt": names}))?;
    }
    Ok(())
}

async fn rebuild_with_progress(views: &Views, name: &str) -> Result<()> {
    let bar = progress_bar(&format!("rebuilding {name}"), PROGRESS_STEPS);
    tokio::select! {
        outcome = views.rebuild(name) => Ok(outcome?),
        never = show_rebuild_progress(views, name, &bar) => match never {},
    }
}

async fn show_rebuild_progress(views: &Views, name: &str, bar: &ProgressBar) -> Infallible {
    loop {
        sleep(PROGRESS_POLL_INTERVAL).await;
        if let Ok(status) = views.status(name).await
            && let Some(rebuild) = status.rebuild
        {
            let steps_done = rebuild.progress * PROGRESS_STEPS as f64;
            bar.set_position(steps_done as u64);
        }
    }
}

async fn check(views: &Views, names: &[String], format: ReportFormat) -> Result<()> {
    let names = resolve_names(views, names).await?;
    let mut differences = Vec::new();
    for name in names {
        let _bar = progress_bar(&format!("checking {name}"), 1);
        let found = views.check(name).await?;
        differences.extend(found);
    }

    let is_ok = differences.is_empty();
    match format {
        ReportFormat::Json => print_json(&json!({"ok": is_ok, "differences": differences}))?,
        ReportFormat::Text => print_differences(&differences)?,
    }
    ensure!(
        is_ok,
        "the live rows are not what the log says; `retrace projections rebuild` mends them"
    );
    Ok(())
}

fn print_differences(differences: &[Difference]) -> Result<()> {
    if differences.is_empty() {
        return print_line("every projection matches the log");
    }
    for difference in differences {
        print_line(format_args!(
            "{} {}: {}",
            difference.table, difference.row, difference.problem
        ))?;
    }
    Ok(())
}

/// Checks every name before any work begins. No names mean all projections.
async fn resolve_names(views: &Views, names: &[String]) -> Result<Vec<&'static str>> {
    if names.is_empty() {
        return Ok(views.names());
    }

    let mut resolved = Vec::new();
    for name in names {
        let status = views.status(name).await?;
        resolved.push(status.name);
    }
    Ok(resolved)
}
