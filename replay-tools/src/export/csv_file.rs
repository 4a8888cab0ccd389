//! Messages as CSV, a row each, that is safe to open in a spreadsheet.

use std::io;

use chrono::SecondsFormat;
use retrace_domain::robot::Pose;

use super::buffer::SharedBuffer;
use crate::{Direction, Message};

const HEADER: [&str; 12] = [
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

pub(super) struct CsvFile {
    writer: csv::Writer<SharedBuffer>,
}

impl CsvFile {
    pub(super) fn new(out: SharedBuffer) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(HEADER)?;
        Ok(Self { writer })
    }

    pub(super) fn write(&mut self, message: &Message, pose: Option<Pose>) -> io::Result<()> {
        self.writer.write_record(row(message, pose))?;
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn row(message: &Message, pose: Option<Pose>) -> [String; HEADER.len()] {
    let timestamp = message
        .timestamp
        .to_rfc3339_opts(SecondsFormat::Micros, true);
    let direction = match message.direction {
        Direction::In => "IN",
        Direction::Out => "OUT",
    };
    let payload = match &message.payload {
        Some(json) => Some(json.to_string()),
        None => message.payload_base64.clone(),
    };
    [
        timestamp,
        text_cell(&message.robot_id),
        direction.to_owned(),
        text_cell(&message.kind),
        text_cell(&message.subject),
        optional_text_cell(message.message_id.as_deref()),
        optional_text_cell(message.correlation_id.as_deref()),
        number_cell(pose.map(|pose| pose.x)),
        number_cell(pose.map(|pose| pose.y)),
        number_cell(pose.map(|pose| pose.heading_rad)),
        optional_text_cell(message.reason.as_deref()),
        optional_text_cell(payload.as_deref()),
    ]
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
pub(crate) fn text_cell(text: &str) -> String {
    let starts_like_a_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if starts_like_a_formula {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

fn optional_text_cell(text: Option<&str>) -> String {
    text.map(text_cell).unwrap_or_default()
}

fn number_cell(number: Option<f64>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}
