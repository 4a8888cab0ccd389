//! A robot's messages as a file, made a page at a time.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Write},
    str::FromStr,
    sync::{Arc, Mutex, PoisonError},
};

use chrono::SecondsFormat;
use mcap::{records::MessageHeader, write::NoSeek};
use retrace_domain::robot::{Pose, Report};
use serde_json::json;

use crate::{Direction, History, Message, MessageQuery, Result};

const PAGE: usize = 2000;
const CSV_HEADER: [&str; 12] = [
    "timestamp",
    "robotId",
    "direction",
    "kind",
    "subject",
    "messageId",
    "correlationId",
    "x",
    "y",
    "headingRad",
    "reason",
    "payload",
];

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
    /// Its file extension and its media type.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Jsonl => ("jsonl", "application/x-ndjson"),
            Self::Csv => ("csv", "text/csv"),
            Self::Mcap => ("mcap", "application/octet-stream"),
        }
    }
}

/// What an encoder has written since it was last emptied.
#[derive(Clone, Default)]
struct Spool(Arc<Mutex<Vec<u8>>>);

impl Spool {
    fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Encoder {
    Jsonl(Spool),
    Csv(Box<csv::Writer<Spool>>),
    Mcap(Box<Mcap>),
}

pub struct Exporter {
    history: History,
    query: MessageQuery,
    spool: Spool,
    /// `None` once the file is complete.
    encoder: Option<Encoder>,
    pub count: u64,
}

impl Exporter {
    pub fn new(history: History, query: MessageQuery, format: Format) -> Result<Self> {
        let spool = Spool::default();
        let encoder = match format {
            Format::Jsonl => Encoder::Jsonl(spool.clone()),
            Format::Csv => {
                let mut csv = csv::Writer::from_writer(spool.clone());
                csv.write_record(CSV_HEADER).map_err(io::Error::from)?;
                Encoder::Csv(Box::new(csv))
            }
            Format::Mcap => Encoder::Mcap(Box::new(
                Mcap::new(spool.clone()).map_err(io::Error::other)?,
            )),
        };
        let query = MessageQuery {
            to: query.to.or(Some(retrace_eventlog::now())),
            ..query
        };
        Ok(Self {
            history,
            query,
            spool,
            encoder: Some(encoder),
            count: 0,
        })
    }

    /// The next piece of the file.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(encoder) = &mut self.encoder else {
            return Ok(None);
        };
        let messages = self.history.messages(&self.query, PAGE).await?;
        for message in &messages {
            let pose = match self.history.views.reader()(&message.subject, &message.body) {
                Some(Report::State(state)) => state.pose,
                _ => None,
            };
            match encoder {
                Encoder::Jsonl(out) => out.write_all(format!("{}\n", json!(message)).as_bytes())?,
                Encoder::Csv(csv) => csv
                    .write_record(csv_row(message, pose))
                    .map_err(io::Error::from)?,
                Encoder::Mcap(mcap) => mcap.add(message, pose).map_err(io::Error::other)?,
            }
        }
        self.count += messages.len() as u64;
        self.query.after = messages.last().map(|message| message.cursor);
        match self.encoder.take_if(|_| messages.len() < PAGE) {
            Some(Encoder::Csv(mut csv)) => csv.flush()?,
            Some(Encoder::Mcap(mut mcap)) => drop(mcap.writer.finish().map_err(io::Error::other)?),
            Some(Encoder::Jsonl(_)) | None => {}
        }
        Ok(Some(self.spool.take()))
    }
}

/// A spreadsheet would run a cell that starts like a formula.
fn inert(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

fn csv_row(message: &Message, pose: Option<Pose>) -> [String; 12] {
    let text = |text: &Option<String>| inert(text.as_deref().unwrap_or_default());
    let number =
        |part: fn(Pose) -> f64| pose.map(|pose| part(pose).to_string()).unwrap_or_default();
    [
        message
            .timestamp
            .to_rfc3339_opts(SecondsFormat::Micros, true),
        inert(&message.robot_id),
        if message.direction == Direction::Out {
            "OUT"
        } else {
            "IN"
        }
        .into(),
        inert(&message.kind),
        inert(&message.subject),
        text(&message.message_id),
        text(&message.correlation_id),
        number(|pose| pose.x),
        number(|pose| pose.y),
        number(|pose| pose.heading_rad),
        text(&message.reason),
        text(
            &message
                .payload
                .as_ref()
                .map(ToString::to_string)
                .or(message.payload_base64.clone()),
        ),
    ]
}

/// A channel for each subject, and one with poses in the schema that Foxglove draws.
struct Mcap {
    writer: mcap::Writer<NoSeek<Spool>>,
    channels: HashMap<String, u16>,
    sequence: u32,
}

impl Mcap {
    fn new(spool: Spool) -> mcap::McapResult<Self> {
        let writer = mcap::WriteOptions::new()
            .library("retrace")
            .disable_seeking(true)
            .create(NoSeek::new(spool))?;
        Ok(Self {
            writer,
            channels: HashMap::new(),
            sequence: 0,
        })
    }

    fn add(&mut self, message: &Message, pose: Option<Pose>) -> mcap::McapResult<()> {
        let data = message
            .payload
            .as_ref()
            .filter(|payload| payload.is_object())
            .cloned()
            .unwrap_or_else(|| json!({"unreadable": message}));
        self.write(&message.subject, message, &data, || {
            (
                format!("retrace.{}", message.kind),
                schema_of(&message.subject),
            )
        })?;
        let Some(pose) = pose else { return Ok(()) };
        let (z, w) = (pose.heading_rad / 2.0).sin_cos();
        let data = json!({
            "timestamp": {"sec": message.timestamp.timestamp(), "nsec": message.timestamp.timestamp_subsec_nanos()},
            "frame_id": "map",
            "pose": {"position": {"x": pose.x, "y": pose.y, "z": 0.0}, "orientation": {"x": 0.0, "y": 0.0, "z": z, "w": w}},
        });
        self.write(
            &format!("/{}/pose", message.robot_id),
            message,
            &data,
            || ("foxglove.PoseInFrame".into(), shape_of(&data)),
        )
    }

    fn write(
        &mut self,
        topic: &str,
        message: &Message,
        data: &serde_json::Value,
        schema: impl FnOnce() -> (String, serde_json::Value),
    ) -> mcap::McapResult<()> {
        if !self.channels.contains_key(topic) {
            let (name, schema) = schema();
            let schema =
                self.writer
                    .add_schema(&name, "jsonschema", schema.to_string().as_bytes())?;
            self.channels.insert(
                topic.to_owned(),
                self.writer
                    .add_channel(schema, topic, "json", &BTreeMap::new())?,
            );
        }
        self.sequence = self.sequence.wrapping_add(1);
        let time = message.timestamp.timestamp_nanos_opt().unwrap_or(0) as u64;
        let header = MessageHeader {
            channel_id: self.channels[topic],
            sequence: self.sequence,
            log_time: time,
            publish_time: time,
        };
        self.writer
            .write_to_known_channel(&header, data.to_string().as_bytes())
    }
}

fn schema_of(subject: &str) -> serde_json::Value {
    retrace_contracts::Subject::parse(subject)
        .and_then(retrace_contracts::Subject::schema)
        .map_or_else(|| json!({"type": "object"}), Into::into)
}

/// The JSON Schema that a value of numbers, strings and objects has.
fn shape_of(value: &serde_json::Value) -> serde_json::Value {
    match value.as_object() {
        Some(object) => {
            json!({"type": "object", "properties": object.iter().map(|(key, value)| (key.clone(), shape_of(value))).collect::<BTreeMap<_, _>>()})
        }
        None if value.is_string() => json!({"type": "string"}),
        None => json!({"type": if value.is_f64() { "number" } else { "integer" }}),
    }
}
