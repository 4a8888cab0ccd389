//! Messages as MCAP: a channel for each subject, and one with poses in the schema that Foxglove
//! draws.

use std::collections::{BTreeMap, HashMap};

use mcap::{McapResult, WriteOptions, records::MessageHeader, write::NoSeek};
use retrace_contracts::Subject;
use retrace_domain::{DateTime, robot::Pose};
use serde_json::{Value, json};

use super::{buffer::SharedBuffer, viewer_schema::for_viewers};
use crate::Message;

const POSE_SCHEMA_NAME: &str = "foxglove.PoseInFrame";

pub(super) struct McapFile {
    writer: mcap::Writer<NoSeek<SharedBuffer>>,
    /// The channels that have been declared, by topic.
    channel_ids: HashMap<String, u16>,
    /// Counts the records of all channels together.
    sequence: u32,
}

impl McapFile {
    pub(super) fn new(out: SharedBuffer) -> McapResult<Self> {
        // The start of the file has been sent by the time that its end is written.
        let writer = WriteOptions::new()
            .library("retrace")
            .disable_seeking(true)
            .create(NoSeek::new(out))?;
        Ok(Self {
            writer,
            channel_ids: HashMap::new(),
            sequence: 0,
        })
    }

    pub(super) fn write(&mut self, message: &Message, pose: Option<Pose>) -> McapResult<()> {
        self.write_message(message)?;
        if let Some(pose) = pose {
            self.write_pose(message, pose)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> McapResult<()> {
        self.writer.finish()?;
        Ok(())
    }

    fn write_message(&mut self, message: &Message) -> McapResult<()> {
        // A channel's schema describes an object, so anything else is wrapped in one.
        let data = match &message.payload {
            Some(payload) if payload.is_object() => payload.clone(),
            Some(_) | None => json!({"unreadable": message}),
        };

        let topic = &message.subject;
        let channel_id = match self.channel_ids.get(topic) {
            Some(&channel_id) => channel_id,
            None => {
                let schema_name = format!("retrace.{}", message.kind);
                self.add_channel(topic, &schema_name, &schema_of_subject(topic))?
            }
        };
        self.write_record(channel_id, message.timestamp, &data)
    }

    fn write_pose(&mut self, message: &Message, pose: Pose) -> McapResult<()> {
        let data = pose_in_frame(pose, message.timestamp);

        let topic = format!("/{}/pose", message.robot_id);
        let channel_id = match self.channel_ids.get(&topic) {
            Some(&channel_id) => channel_id,
            None => self.add_channel(&topic, POSE_SCHEMA_NAME, &infer_schema(&data))?,
        };
        self.write_record(channel_id, message.timestamp, &data)
    }

    fn add_channel(&mut self, topic: &str, schema_name: &str, schema: &Value) -> McapResult<u16> {
        let schema = schema.to_string();
        let schema_id = self
            .writer
            .add_schema(schema_name, "jsonschema", schema.as_bytes())?;

        let metadata = BTreeMap::new();
        let channel_id = self
            .writer
            .add_channel(schema_id, topic, "json", &metadata)?;
        self.channel_ids.insert(topic.to_owned(), channel_id);
        Ok(channel_id)
    }

    fn write_record(&mut self, channel_id: u16, time: DateTime, data: &Value) -> McapResult<()> {
        self.sequence = self.sequence.wrapping_add(1);
        let time_nanos = time.timestamp_nanos_opt().unwrap_or(0) as u64;
        let header = MessageHeader {
            channel_id,
            sequence: self.sequence,
            log_time: time_nanos,
            publish_time: time_nanos,
        };
        self.writer
            .write_to_known_channel(&header, data.to_string().as_bytes())
    }
}

/// A pose as Foxglove's `PoseInFrame`, in which the heading is a quaternion about the z axis.
fn pose_in_frame(pose: Pose, time: DateTime) -> Value {
    let (sine, cosine) = (pose.heading_rad / 2.0).sin_cos();
    json!({
        "timestamp": {"sec": time.timestamp(), "nsec": time.timestamp_subsec_nanos()},
        "frame_id": "map",
        "pose": {
            "position": {"x": pose.x, "y": pose.y, "z": 0.0},
            "orientation": {"x": 0.0, "y": 0.0, "z": sine, "w": cosine},
        },
    })
}

/// The JSON Schema of a subject's messages. For an unknown subject, it allows any object.
fn schema_of_subject(subject: &str) -> Value {
    let schema = Subject::parse(subject).and_then(Subject::schema);
    for_viewers(&schema.map_or(Value::Null, Value::from))
}

/// The JSON Schema of a value that is made of numbers, strings and objects.
fn infer_schema(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let properties: BTreeMap<&String, Value> = fields
                .iter()
                .map(|(name, field)| (name, infer_schema(field)))
                .collect();
            json!({"type": "object", "properties": properties})
        }
        Value::String(_) => json!({"type": "string"}),
        Value::Number(number) if number.is_f64() => json!({"type": "number"}),
        _ => json!({"type": "integer"}),
    }
}
