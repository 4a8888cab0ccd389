//! The NATS subject under which an MQTT message crosses the bridge, and is kept in the log:
//! `retrace.mqtt.<passage>.<the five levels of its topic>`.
//!
//! Each level is percent-encoded, so that a vehicle's name stays one token whatever it holds.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use strum::{Display, EnumString};

use crate::{Address, Topic};

const PREFIX: &str = "retrace.mqtt.";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b':');
/// A level may be empty, and a token may not.
const EMPTY_LEVEL: &str = "%";

/// How a message came over the bridge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Passage {
    /// A vehicle has just published it.
    In,
    /// The broker had kept it, for who knows how long.
    Retained,
    /// It was too large for NATS, and only its beginning is there.
    Cut,
    /// It goes to a vehicle.
    Out,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BridgedSubject {
    pub passage: Passage,
    pub topic: Topic,
}

impl BridgedSubject {
    /// All that comes from vehicles.
    pub const INBOUND: [&str; 3] = [
        Self::FRESH,
        "retrace.mqtt.retained.*.*.*.*.*",
        "retrace.mqtt.cut.*.*.*.*.*",
    ];
    /// All that vehicles have just published.
    pub const FRESH: &str = "retrace.mqtt.in.*.*.*.*.*";
    pub const OUTBOUND: &str = "retrace.mqtt.out.*.*.*.*.*";

    pub fn parse(subject: &str) -> Option<Self> {
        let (passage, levels) = subject.strip_prefix(PREFIX)?.split_once('.')?;
        Some(Self {
            passage: passage.parse().ok()?,
            topic: Topic::from_levels(levels.split('.').map(decode).collect())?,
        })
    }

    /// All that one vehicle has just published.
    pub fn fresh_from(address: &Address) -> String {
        let manufacturer = encode(&address.manufacturer);
        let serial_number = encode(&address.serial_number);
        format!("{PREFIX}in.*.*.{manufacturer}.{serial_number}.*")
    }
}

impl fmt::Display for BridgedSubject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tokens = self.topic.levels().map(encode).join(".");
        write!(formatter, "{PREFIX}{}.{tokens}", self.passage)
    }
}

fn encode(level: &str) -> String {
    if level.is_empty() {
        return EMPTY_LEVEL.to_owned();
    }
    utf8_percent_encode(level, ESCAPED).to_string()
}

fn decode(token: &str) -> String {
    if token == EMPTY_LEVEL {
        return String::new();
    }
    percent_decode_str(token).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_stays_one_token_and_comes_back_as_it_was() {
        for name in ["A.1", "a b", "*", ">", "%", "%2E", "", "Müller:7"] {
            let topic = Topic::parse(&format!("uagv/v2/{name}/{name}/state")).unwrap();
            let bridged = BridgedSubject {
                passage: Passage::In,
                topic,
            };

            let subject = bridged.to_string();

            assert_eq!(subject.split('.').count(), 8, "{subject}");
            assert!(!subject.contains([' ', '*', '>']), "{subject}");
            assert_eq!(BridgedSubject::parse(&subject), Some(bridged));
        }
    }
}
