//! The `vda5050` dialect.

mod factsheet;
mod read;
mod state;
mod write;

use chrono::TimeDelta;
use retrace_contracts::decode;
use retrace_domain::{
    Refusal,
    control::{Abilities, Adapter, GrantTerm, Message, Received, SendContext},
    robot::{Report, RobotCommand},
    vehicle_order::{Presence, Vehicle},
};
use retrace_vda5050::{Address, BridgedSubject, Header, Kind, Passage, Version};

use super::clean;

/// The standard has a vehicle report its state at least this often.
const STATE_INTERVAL: TimeDelta = TimeDelta::seconds(30);

pub(super) struct Vda5050;

impl Adapter for Vda5050 {
    fn abilities(&self) -> Abilities {
        Abilities {
            asks_for_routes: false,
            sets_teach_mode_apart: false,
            answers_snapshot_requests: true,
            takes_custom_tasks: true,
            grants: GrantTerm::Permanent,
            usual_silence: STATE_INTERVAL,
        }
    }

    fn decode(&self, kind: &str, body: &[u8]) -> Result<Received, String> {
        let kind = kind
            .parse()
            .map_err(|_| format!("there is no topic {kind}"))?;
        read::decode(kind, body)
    }

    fn encode(
        &self,
        command: &RobotCommand,
        context: &mut SendContext<'_>,
    ) -> Result<Vec<Message>, Refusal> {
        write::encode(command, context)
    }
}

pub(super) fn is_periodic(subject: &BridgedSubject) -> bool {
    subject.passage == Passage::In && subject.topic.kind == Kind::Visualization
}

pub(super) fn decode_bridged(subject: &BridgedSubject, body: &[u8]) -> Result<Received, String> {
    if subject.passage == Passage::Cut {
        return Err("it is too large for NATS, so only its beginning is kept".into());
    }
    let major_version = &subject.topic.address.major_version;
    if Version::parse(major_version).is_none() {
        return Err(format!(
            "its topic has the version {major_version}, and only v2 and v3 are understood"
        ));
    }

    let mut received = Vda5050.decode(subject.topic.kind.name(), body)?;
    if subject.passage == Passage::Retained {
        // It may be any age, so it says nothing of the time, nor of how the vehicle is now.
        received.robot_time = None;
        if matches!(received.report, Report::State(_)) {
            received.report = Report::Presence(Presence::Announced);
        }
    }
    Ok(received)
}

/// Who a stored message is from, if that is a vehicle. Its topic counts, whatever its header says.
pub(super) fn sender_of(subject: &str, body: &[u8]) -> Option<Vehicle> {
    let address = BridgedSubject::parse(subject)?.topic.address;
    let by_topic = Version::parse(&address.major_version)?;
    let header: Header = decode(body).unwrap_or_default();
    let fits_topic = Version::parse(&header.version)
        .is_some_and(|stated| stated.topic_level() == by_topic.topic_level());
    let version = if fits_topic {
        clean(&header.version)
    } else {
        by_topic.number().to_owned()
    };

    Some(Vehicle {
        interface: address.interface,
        major_version: address.major_version,
        manufacturer: address.manufacturer,
        serial_number: address.serial_number,
        version,
        factsheet: None,
    })
}

pub(crate) fn address_of(vehicle: &Vehicle) -> Address {
    Address {
        interface: vehicle.interface.clone(),
        major_version: vehicle.major_version.clone(),
        manufacturer: vehicle.manufacturer.clone(),
        serial_number: vehicle.serial_number.clone(),
    }
}

/// Brings `TEACH_IN`, `teachIn` and `TEACHIN` into one spelling.
fn word(text: &str) -> String {
    text.trim().replace('_', "").to_lowercase()
}
