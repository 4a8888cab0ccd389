//! How commands print: lines, JSON and progress bars.

use std::{
    fmt::Display,
    io::{self, Write},
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use retrace_domain::DateTime;
use retrace_replay_tools::EventRecord;
use serde::Serialize;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// Whether a command reports to a person or to a program.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReportFormat {
    Text,
    Json,
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub(crate) fn print_line(line: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{line}")?;
    Ok(())
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print_line(serde_json::to_string_pretty(value)?)
}

/// Prints what happened to which aggregate on one line, without the payload.
pub(crate) fn print_event(event: &EventRecord) -> Result<()> {
    print_line(format_args!(
        "{:>8}  {}  {} {}  {}  by {}",
        event.position,
        format_time(event.recorded_at),
        event.aggregate_type,
        event.aggregate_id,
        event.event_type,
        event.actor
    ))
}

/// In UTC, to the millisecond.
pub(crate) fn format_time(time: DateTime) -> impl Display {
    time.format("%FT%T%.3fZ")
}

/// Keeps what a robot or a user wrote from steering the terminal.
pub(crate) fn replace_control_characters(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Shows how many of `steps` are done, until it is dropped. It shows only on a terminal.
pub(crate) fn progress_bar(activity: &str, steps: u64) -> ProgressBar {
    let template = "{msg} {wide_bar} {percent}%, {eta} left";
    show_progress(ProgressBar::new(steps), activity, template)
}

/// Like [`progress_bar`], for work whose length is not known.
pub(crate) fn row_counter(activity: &str) -> ProgressBar {
    let template = "{spinner} {msg}: {human_pos} rows";
    show_progress(ProgressBar::no_length(), activity, template)
}

fn show_progress(bar: ProgressBar, activity: &str, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = bar
        .with_message(activity.to_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.set_style(style);
    bar.enable_steady_tick(REDRAW_INTERVAL);
    bar
}
