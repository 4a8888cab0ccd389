//! A robot's messages as a file. It is made a page at a time, which keeps memory flat.

mod buffer;
pub(crate) mod csv_file;
mod mcap_file;
mod viewer_schema;

use std::{
    io::{self, Write},
    str::FromStr,
};

use futures::future::BoxFuture;
use retrace_domain::robot::{Pose, Report};
use serde_json::json;

use crate::{History, Message, MessageQuery, Result};
use buffer::SharedBuffer;
use csv_file::CsvFile;
use mcap_file::McapFile;

const MESSAGES_PER_PAGE: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Jsonl,
    Csv,
    Mcap,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "jsonl" => Ok(Self::Jsonl),
            "csv" => Ok(Self::Csv),
            "mcap" => Ok(Self::Mcap),
            _ => Err("expected jsonl, csv or mcap"),
        }
    }
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Csv => "csv",
            Self::Mcap => "mcap",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Jsonl => "application/x-ndjson",
            Self::Csv => "text/csv",
            Self::Mcap => "application/octet-stream",
        }
    }
}

/// Makes one file. Call [`Self::next_piece`] for its bytes until there are no more.
pub struct Exporter {
    history: History,
    /// Its cursor moves on with each page.
    query: MessageQuery,
    /// What the encoder has written and the caller has not yet taken.
    buffer: SharedBuffer,
    /// `None` once the file is complete.
    encoder: Option<Encoder>,
    /// How many messages have been written.
    pub count: u64,
}

impl Exporter {
    pub fn new(history: History, mut query: MessageQuery, format: Format) -> Result<Self> {
        let buffer = SharedBuffer::default();
        let encoder = Encoder::new(format, buffer.clone())?;

        // With an open end, the export of a robot that keeps reporting might never finish.
        query.to.get_or_insert_with(retrace_eventlog::now);
        Ok(Self {
            history,
            query,
            buffer,
            encoder: Some(encoder),
            count: 0,
        })
    }

    /// The next piece of the file, or `None` once it is complete.
    pub fn next_piece(&mut self) -> BoxFuture<'_, Result<Option<Vec<u8>>>> {
        Box::pin(async move {
            let Some(encoder) = &mut self.encoder else {
                return Ok(None);
            };

            let page = self
                .history
                .messages(&self.query, MESSAGES_PER_PAGE)
                .await?;
            for message in &page {
                let pose = reported_pose(&self.history, message);
                encoder.write(message, pose)?;
            }
            self.count += page.len() as u64;
            self.query.after = page.last().map(|message| message.cursor);

            let is_last_page = page.len() < MESSAGES_PER_PAGE;
            if is_last_page && let Some(encoder) = self.encoder.take() {
                encoder.finish()?;
            }
            Ok(Some(self.buffer.take()))
        })
    }
}

/// Where the robot says that it is, if the message is a report of its state.
fn reported_pose(history: &History, message: &Message) -> Option<Pose> {
    let read_report = history.views.reader();
    let Report::State(reading) = read_report(&message.subject, &message.body)? else {
        return None;
    };
    reading.pose
}

/// Writes messages in one of the formats.
enum Encoder {
    Jsonl(SharedBuffer),
    Csv(Box<CsvFile>),
    Mcap(Box<McapFile>),
}

impl Encoder {
    fn new(format: Format, out: SharedBuffer) -> io::Result<Self> {
        match format {
            Format::Jsonl => Ok(Self::Jsonl(out)),
            Format::Csv => {
                let file = CsvFile::new(out)?;
                Ok(Self::Csv(Box::new(file)))
            }
            Format::Mcap => {
                let file = McapFile::new(out).map_err(io::Error::other)?;
                Ok(Self::Mcap(Box::new(file)))
            }
        }
    }

    fn write(&mut self, message: &Message, pose: Option<Pose>) -> io::Result<()> {
        match self {
            Self::Jsonl(out) => {
                let line = format!("{}\n", json!(message));
                out.write_all(line.as_bytes())
            }
            Self::Csv(file) => file.write(message, pose),
            Self::Mcap(file) => file.write(message, pose).map_err(io::Error::other),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Jsonl(_) => Ok(()),
            Self::Csv(file) => file.finish(),
            Self::Mcap(file) => file.finish().map_err(io::Error::other),
        }
    }
}
