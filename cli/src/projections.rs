//! `retrace projections`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Subcommand;
use retrace_projections::Views;
use serde_json::json;

use crate::output::{progress, say, say_json};

#[derive(Subcommand)]
pub(crate) enum ProjectionAction {
    /// Show each projection's position and lag
    Status,
    /// Rebuild projections beside the live ones, and swap them in. All, if none is named
    Rebuild { names: Vec<String> },
    /// Rebuild projections aside, and name the live rows that differ
    Check { names: Vec<String> },
}

pub(crate) async fn run(views: &Views, action: ProjectionAction, json: bool) -> Result<()> {
    match action {
        ProjectionAction::Status => {
            let statuses = views.statuses().await?;
            if json {
                say_json(&statuses)?
            } else {
                say(format_args!(
                    "{:<18}{:<12}{:>12}{:>10}",
                    "NAME", "STATE", "POSITION", "LAG"
                ))?
            }
            for status in statuses.iter().filter(|_| !json) {
                let rebuild = status.rebuild.as_ref().map(|rebuild| {
                    format!(
                        "{:.0}% rebuilt, {:.0} s left",
                        rebuild.progress * 100.0,
                        rebuild.seconds_left.unwrap_or(0.0)
                    )
                });
                let (state, note) = (
                    format!("{:?}", status.state).to_uppercase(),
                    status.error.clone().or(rebuild).unwrap_or_default(),
                );
                say(format!(
                    "{:<18}{state:<12}{:>12}{:>10}  {note}",
                    status.name, status.position, status.lag
                )
                .trim_end())?;
            }
            ensure!(
                statuses.iter().all(|status| status.error.is_none()),
                "a projection has stopped"
            );
        }
        ProjectionAction::Rebuild { names } => {
            let names = chosen(views, names).await?;
            for name in &names {
                rebuild(views, name).await?;
                if !json {
                    say(format_args!("rebuilt {name}"))?;
                }
            }
            if json {
                say_json(&json!({"rebuilt": names}))?;
            }
        }
        ProjectionAction::Check { names } => {
            let mut differences = Vec::new();
            for name in chosen(views, names).await? {
                let _bar = progress(&format!("checking {name}"), Some(1));
                differences.extend(views.check(name).await?);
            }
            if json {
                say_json(&json!({"ok": differences.is_empty(), "differences": differences}))?;
            }
            for difference in differences.iter().filter(|_| !json) {
                say(format_args!(
                    "{} {}: {}",
                    difference.table, difference.row, difference.problem
                ))?;
            }
            ensure!(
                differences.is_empty(),
                "the live rows are not what the log says; `retrace projections rebuild` mends them"
            );
            if !json {
                say("every projection matches the log")?;
            }
        }
    }
    Ok(())
}

/// Checks every name before any work begins.
async fn chosen(views: &Views, names: Vec<String>) -> Result<Vec<&'static str>> {
    let mut chosen = Vec::new();
    for name in &names {
        chosen.push(views.status(name).await?.name);
    }
    Ok(if names.is_empty() {
        views.names()
    } else {
        chosen
    })
}

async fn rebuild(views: &Views, name: &str) -> Result<()> {
    let bar = progress(&format!("rebuilding {name}"), Some(1000));
    let watch = async {
        loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
            if let Some(rebuild) = views
                .status(name)
                .await
                .ok()
                .and_then(|status| status.rebuild)
            {
                bar.set_position((rebuild.progress * 1000.0) as u64);
            }
        }
    };
    tokio::select! {
        outcome = views.rebuild(name) => Ok(outcome?),
        never = watch => never,
    }
}
