//! Reads JSON as robots write it: keys and enums in any case, `null` for absent, a byte-order mark.
//!
//! Most messages need none of that, so plain `serde_json` gets the first try. The slower lenient
//! reader takes the rest, and names the field at fault if it fails too.

mod key_case;
mod lenient;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

use key_case::has_capitalised_key;
use lenient::Lenient;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Why a message could not be read, with the path of the field at fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(String);

impl DecodeError {
    pub(crate) fn unknown(kind: &str) -> Self {
        Self(format!(
            "no known message has this type and the kind `{kind}`"
        ))
    }
}

/// Reads any wire type. Unknown fields are ignored.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);

    if let Some(text) = text_for_strict_reader(bytes)
        && let Ok(decoded) = serde_json::from_str(text)
    {
        return Ok(decoded);
    }

    let value = parse_value(bytes)?;
    serde_path_to_error::deserialize(Lenient(value)).map_err(|error| DecodeError(error.to_string()))
}

/// The JSON as text, unless plain `serde_json` could misread it. That would take an array for a
/// struct, and skip a capitalised key as an unknown field.
fn text_for_strict_reader(bytes: &[u8]) -> Option<&str> {
    let is_object = bytes.trim_ascii_start().starts_with(b"{");
    if !is_object || has_capitalised_key(bytes) {
        return None;
    }
    str::from_utf8(bytes).ok()
}

fn parse_value(bytes: &[u8]) -> Result<Value, DecodeError> {
    serde_json::from_slice(bytes).map_err(|error| DecodeError(format!("not JSON: {error}")))
}

/// The `type` field of an envelope, if it can be read.
pub(crate) fn envelope_type(bytes: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }

    let typed: Typed = decode(bytes).ok()?;
    Some(typed.r#type)
}

/// Reads an RFC 3339 time, and anything else as `None`. A robot's clock is only ever shown, so a
/// time that can't be read is no reason to refuse its message.
pub(crate) fn optional_time<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<DateTime<Utc>>, D::Error> {
    let Value::String(text) = Value::deserialize(deserializer)? else {
        return Ok(None);
    };
    let time = DateTime::parse_from_rfc3339(&text).ok();
    Ok(time.map(|time| time.to_utc()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::v1::{AckStatus, FromRobot};

    #[test]
    fn what_dotnet_writes_reads_like_a_clean_message() {
        let clean = br#"{"ts":"2026-03-01T12:00:00Z","payload":{"commandId":"c","status":"OK"}}"#;
        let dotnet =
            b"\xEF\xBB\xBF{\"Ts\" : \"2026-03-01T14:00:00.0000000+02:00\", \"CorrelationId\": null, \"Extra\": 1,
            \"Payload\": {\"CommandId\": \"c\", \"Status\": \"accepted\", \"Error\": null}}";

        let from_clean = FromRobot::decode("cmd.ack", clean).unwrap();
        let from_dotnet = FromRobot::decode("cmd.ack", dotnet).unwrap();

        assert_eq!(from_clean, from_dotnet);
        assert!(from_dotnet.ts.is_some());
        let FromRobot::CommandAck(ack) = from_dotnet.payload else {
            panic!("expected an ack");
        };
        assert_eq!(ack.status, AckStatus::Ok);
    }

    #[test]
    fn one_capitalised_optional_key_is_not_lost_and_free_form_keys_keep_their_case() {
        let mixed = br#"{"payload":{"limits":{},"IoConfig":{"PinA":null,"Nested":[{"Up":1}]}}}"#;

        let envelope = FromRobot::decode("settings.report", mixed).unwrap();

        let FromRobot::SettingsReport(report) = envelope.payload else {
            panic!("expected a settings report");
        };
        assert_eq!(
            report.io_config,
            Some(json!({"PinA": null, "Nested": [{"Up": 1}]}))
        );
    }

    #[test]
    fn an_error_names_the_field() {
        let message = br#"{"payload":{"pose":{"x":"far","y":0}}}"#;

        let error = FromRobot::decode("telemetry", message).unwrap_err();

        assert!(error.to_string().starts_with("payload.pose.x:"), "{error}");
    }
}
