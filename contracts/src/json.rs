//! Reads JSON as robots write it: keys and enums in any case, `null` for absent, a byte-order mark.

use chrono::{DateTime, Utc};
use serde::{
    Deserialize, Deserializer,
    de::{
        DeserializeOwned, IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
};
use serde_json::Value;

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
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    if bytes.trim_ascii_start().starts_with(b"{")
        && !has_capitalised_key(bytes)
        && let Ok(Ok(clean)) = str::from_utf8(bytes).map(serde_json::from_str)
    {
        return Ok(clean);
    }
    let value: Value =
        serde_json::from_slice(bytes).map_err(|error| DecodeError(format!("not JSON: {error}")))?;
    serde_path_to_error::deserialize(Lenient(value)).map_err(|error| DecodeError(error.to_string()))
}

/// The fast reader would take such a key for an unknown field, and skip it.
fn has_capitalised_key(bytes: &[u8]) -> bool {
    const BLOCK: usize = 32;
    let opens = |(&quote, letter): (&u8, &u8)| (quote == b'"') & letter.is_ascii_uppercase();
    let is_key = |rest: &[u8]| {
        let end = rest.iter().position(|&byte| byte == b'"');
        end.is_some_and(|end| rest[end + 1..].trim_ascii_start().starts_with(b":"))
    };
    let next = bytes.get(1..).unwrap_or_default();
    bytes
        .chunks(BLOCK)
        .zip(next.chunks(BLOCK))
        .enumerate()
        .any(|(block, (firsts, seconds))| {
            // With no early exit, the compiler tests a whole block at once.
            firsts
                .iter()
                .zip(seconds)
                .fold(false, |found, pair| found | opens(pair))
                && firsts
                    .iter()
                    .zip(seconds)
                    .enumerate()
                    .any(|(at, pair)| opens(pair) && is_key(&next[block * BLOCK + at..]))
        })
}

pub(crate) fn has_type(bytes: &[u8], wanted: &str) -> bool {
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }
    decode::<Typed>(bytes).is_ok_and(|typed| typed.r#type.eq_ignore_ascii_case(wanted))
}

/// A robot's clock is only ever shown, so a time that can't be read is no reason to refuse its message.
pub(crate) fn optional_time<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<DateTime<Utc>>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(value
        .as_str()
        .and_then(|text| DateTime::parse_from_rfc3339(text).ok())
        .map(|time| time.to_utc()))
}

/// Matches names against those that the target type asks for, so free-form parts stay as they are.
struct Lenient(Value);

fn spelled_as(names: &[&str], name: String) -> String {
    names
        .iter()
        .find(|known| known.eq_ignore_ascii_case(&name))
        .map_or(name, |&known| known.to_owned())
}

impl IntoDeserializer<'_, serde_json::Error> for Lenient {
    type Deserializer = Self;
    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Lenient {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        match self.0 {
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(Self)))
            }
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        let Value::Object(object) = self.0 else {
            return Err(serde::de::Error::custom("expected an object"));
        };
        let present = object.into_iter().filter(|(_, value)| !value.is_null());
        visitor.visit_map(MapDeserializer::new(
            present.map(|(key, value)| (spelled_as(fields, key), Self(value))),
        ))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        match self.0 {
            Value::String(word) => visitor.visit_enum(spelled_as(words, word).into_deserializer()),
            other => other.deserialize_enum(name, words, visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct map identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use crate::v1::{AckStatus, Envelope, FromRobot};

    #[test]
    fn what_dotnet_writes_reads_like_a_clean_message() {
        let clean = br#"{"ts":"2026-03-01T12:00:00Z","payload":{"commandId":"c","status":"OK"}}"#;
        let dotnet =
            b"\xEF\xBB\xBF{\"Ts\" : \"2026-03-01T14:00:00.0000000+02:00\", \"CorrelationId\": null, \"Extra\": 1,
            \"Payload\": {\"CommandId\": \"c\", \"Status\": \"accepted\", \"Error\": null}}";
        assert_eq!(
            FromRobot::decode("cmd.ack", clean),
            FromRobot::decode("cmd.ack", dotnet)
        );
        let Ok(Envelope {
            payload: FromRobot::CommandAck(ack),
            ts: Some(_),
            ..
        }) = FromRobot::decode("cmd.ack", dotnet)
        else {
            panic!()
        };
        assert_eq!(ack.status, AckStatus::Ok);
    }

    #[test]
    fn one_capitalised_optional_key_is_not_lost_and_free_form_keys_keep_their_case() {
        let mixed = br#"{"payload":{"limits":{},"IoConfig":{"PinA":null,"Nested":[{"Up":1}]}}}"#;
        let FromRobot::SettingsReport(report) =
            FromRobot::decode("settings.report", mixed).unwrap().payload
        else {
            panic!()
        };
        assert_eq!(
            report.io_config,
            Some(serde_json::json!({"PinA": null, "Nested": [{"Up": 1}]}))
        );
    }

    #[test]
    fn a_capitalised_key_is_found_wherever_it_stands() {
        for indent in 0..70 {
            let found = |member: &str| {
                super::has_capitalised_key(format!("{{{:indent$}{member}}}", "").as_bytes())
            };
            assert!(
                found(r#""a":"B","C":1"#) && !found(r#""a":"B","c":1"#),
                "{indent}"
            );
        }
    }

    #[test]
    fn an_error_names_the_field() {
        let error = FromRobot::decode("telemetry", br#"{"payload":{"pose":{"x":"far","y":0}}}"#)
            .unwrap_err();
        assert!(error.to_string().starts_with("payload.pose.x:"), "{error}");
    }
}
