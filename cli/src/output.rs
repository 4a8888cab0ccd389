//! What commands print.

use std::{
    fmt::Display,
    fs,
    io::{self, Write},
    path::Path,
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use retrace_contracts::Dialect;
use serde::Serialize;

/// Unlike `println!`, it does not panic when the reader has gone.
pub(crate) fn say(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

pub(crate) fn say_json(value: &impl Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(value)?)
}

/// Keeps what a robot or a user wrote from steering the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Shows only on a terminal.
pub(crate) fn progress(what: &str, length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() {
        "{msg} {wide_bar} {percent}%, {eta} left"
    } else {
        "{spinner} {msg}: {human_pos} rows"
    };
    let bar = length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_message(what.to_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.set_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

pub(crate) fn schemas(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(
        folder.join("openapi.json"),
        format!("{:#}\n", retrace_api::openapi()),
    )?;
    for (dialect, name) in [(Dialect::V1, "v1"), (Dialect::Classic, "classic")] {
        fs::create_dir_all(folder.join(name))?;
        for (message_type, schema) in dialect.schemas() {
            fs::write(
                folder.join(name).join(format!("{message_type}.json")),
                format!("{:#}\n", schema.as_value()),
            )?;
        }
    }
    Ok(())
}
