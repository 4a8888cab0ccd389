//! Decodes and checks a message from NATS, and says how it is to be stored.

use std::borrow::Cow;

use retrace_contracts::{Dialect, MapAnchors, Subject, classic, is_robot_id, v1};
use retrace_domain::{
    control::Received,
    robot::{MAX_MAGNITUDE, Reading, Report},
};
use retrace_vda5050::Passage;

use super::{Channel, adapter_of, clean, vda5050};

/// What a message from NATS is.
#[allow(clippy::large_enum_variant)]
pub(crate) enum Class {
    /// One of ours, which was stored before it was sent.
    Own,
    /// Stored as telemetry, but says nothing of a robot. Our grants are of this class.
    Sample,
    /// A periodic report.
    Telemetry(Received),
    /// A report that is kept for ever.
    Fact(Received),
    /// A message that can't be read, with the reason.
    DeadLetter(String),
}

pub(crate) fn classify(channel: &Channel<'_>, body: &[u8]) -> Class {
    let is_periodic = match channel {
        Channel::Nats(subject) => is_periodic(subject.kind),
        Channel::Mqtt(subject) => vda5050::is_periodic(subject),
    };
    if is_sent_by_backend(channel) {
        return if is_periodic {
            Class::Sample
        } else {
            Class::Own
        };
    }

    match decode(channel, body) {
        Ok(received) if is_periodic => Class::Telemetry(received),
        Ok(received) => Class::Fact(received),
        Err(fault) => Class::DeadLetter(clean(&fault)),
    }
}

/// What a robot's message says, or `None` if it is a dead letter or one of ours.
pub fn read(subject: &str, body: &[u8]) -> Option<Report> {
    let received = decode(&Channel::of(subject)?, body).ok()?;
    Some(received.report)
}

/// An error says why the message is a dead letter.
pub(crate) fn decode(channel: &Channel<'_>, body: &[u8]) -> Result<Received, String> {
    let body = replace_nul_escapes(body);
    let received = match channel {
        Channel::Nats(subject) => decode_enveloped(*subject, &body)?,
        Channel::Mqtt(subject) => vda5050::decode_bridged(subject, &body)?,
    };
    if let Report::State(reading) = &received.report
        && has_huge_number(reading)
    {
        return Err(format!("a position or speed is beyond {MAX_MAGNITUDE}"));
    }
    Ok(received)
}

fn decode_enveloped(subject: Subject<'_>, body: &[u8]) -> Result<Received, String> {
    if !is_robot_id(subject.robot_id) {
        return Err("the subject has no valid robot id".into());
    }
    let received = adapter_of(subject.dialect).decode(subject.kind, body)?;
    if !received.robot_id.is_empty() && received.robot_id != subject.robot_id {
        return Err(format!(
            "the envelope names robot {}, and the subject {}",
            received.robot_id, subject.robot_id
        ));
    }
    Ok(received)
}

fn is_periodic(kind: &str) -> bool {
    kind.starts_with("telemetry")
        || kind.starts_with("traffic.")
        || matches!(
            kind,
            "presence.heartbeat" | "state.snapshot" | "route.progress"
        )
}

fn is_sent_by_backend(channel: &Channel<'_>) -> bool {
    let subject = match channel {
        Channel::Nats(subject) => subject,
        Channel::Mqtt(subject) => return subject.passage == Passage::Out,
    };
    let kinds = match subject.dialect {
        Dialect::V1 => v1::ToRobot::KINDS,
        Dialect::Classic => classic::ToRobot::KINDS,
    };
    kinds.contains(&subject.kind) || subject.kind == MapAnchors::kind(subject.dialect)
}

/// Postgres can't hold NUL in text or query it in JSON.
fn replace_nul_escapes(body: &[u8]) -> Cow<'_, [u8]> {
    if let Ok(text) = str::from_utf8(body)
        && text.contains("\\u0000")
    {
        return Cow::Owned(text.replace("\\u0000", "\\ufffd").into_bytes());
    }
    Cow::Borrowed(body)
}

fn has_huge_number(reading: &Reading) -> bool {
    let pose = reading.pose.unwrap_or_default();
    let numbers = [
        Some(pose.x),
        Some(pose.y),
        Some(pose.heading_rad),
        reading.linear_mps,
        reading.hoist_mm,
        reading.telescope_mm,
        reading.rotate_deg,
        reading.grip_mm,
    ];
    numbers
        .into_iter()
        .flatten()
        .any(|number| number.abs() > MAX_MAGNITUDE)
}
