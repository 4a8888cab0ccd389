//! Reads a JSON request body into the type that its handler takes.

use retrace_domain::Faults;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Problem, Result, strict_json};

/// A command with no arguments takes `{}` or no body.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

/// Reads a field of a PATCH, where an absent field is `None` and `null` is `Some(None)`.
pub(crate) fn patch<'de, T, D>(deserializer: D) -> Result<Option<Option<T>>, D::Error>
where
    T: Deserialize<'de>,
    D: Deserializer<'de>,
{
    let given = Option::deserialize(deserializer)?;
    Ok(Some(given))
}

/// An empty body reads as `{}`. A byte-order mark is heeded, because editors write one.
pub(super) fn parse(bytes: &[u8]) -> Result<Value> {
    let (text, _encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged {
        return Err(Problem::malformed(
            "the body is not UTF-8; save it as UTF-8",
        ));
    }
    if text.trim().is_empty() {
        return Ok(Value::Object(Map::new()));
    }
    strict_json::parse(&text)
        .map_err(|error| Problem::malformed(format!("the body is not valid JSON: {error}")))
}

/// A refusal names each field that is at fault.
pub(super) fn read<T: DeserializeOwned>(json: Value) -> Result<T> {
    let mut faults = Faults::default();
    let request = if json.is_object() {
        faults.read("", json)
    } else {
        faults.add("", "invalid_value", "expected a JSON object");
        None
    };
    faults.require_none()?;
    request.ok_or_else(unreadable)
}

fn unreadable() -> Problem {
    Problem::malformed("the body could not be read")
}
