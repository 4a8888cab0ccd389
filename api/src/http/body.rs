//! Reads request bodies strictly, however an editor saved them.

use std::borrow::Cow;

use retrace_domain::Faults;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Problem, Result};

const MAX_DEPTH: usize = 64;

/// A command with no arguments takes `{}` or no body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Nothing {}

/// For a PATCH: an absent field is `None`, and `null` is `Some(None)`.
pub(crate) fn patch<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

pub(super) fn parse(bytes: &[u8]) -> Result<Value> {
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, mark)) => {
            encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        }
        None => std::str::from_utf8(bytes).ok().map(Cow::Borrowed),
    };
    let text = text.ok_or_else(|| Problem::malformed("the body is not UTF-8; save it as UTF-8"))?;
    if text.trim().is_empty() {
        return Ok(Map::new().into());
    }
    let mut reader = serde_json::Deserializer::from_str(&text);
    let value = Strict(0)
        .deserialize(&mut reader)
        .and_then(|value| reader.end().map(|()| value));
    value.map_err(|error| Problem::malformed(format!("the body is not valid JSON: {error}")))
}

pub(super) fn read<T: DeserializeOwned>(value: Value) -> Result<T> {
    let mut faults = Faults::default();
    let read = if value.is_object() {
        faults.read("", value)
    } else {
        faults.add("", "invalid_value", "expected a JSON object");
        None
    };
    faults
        .or(read)?
        .ok_or_else(|| Problem::malformed("the body could not be read"))
}

/// Builds a value at this depth. It refuses what would otherwise be misread: a key given twice, or NUL.
struct Strict(usize);

fn text<E: de::Error>(text: &str) -> Result<String, E> {
    if text.contains('\0') {
        Err(E::custom("text must not hold NUL"))
    } else {
        Ok(text.to_owned())
    }
}

impl Strict {
    fn deeper<E: de::Error>(&self) -> Result<Self, E> {
        if self.0 < MAX_DEPTH {
            Ok(Self(self.0 + 1))
        } else {
            Err(E::custom(format!("nested deeper than {MAX_DEPTH} levels")))
        }
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        text(value).map(Value::String)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self.deeper()?)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let (mut object, inner) = (Map::new(), self.deeper()?.0);
        while let Some(key) = access.next_key::<String>()? {
            if object
                .insert(text(&key)?, access.next_value_seed(Self(inner))?)
                .is_some()
            {
                return Err(de::Error::custom(format!("the key `{key}` is given twice")));
            }
        }
        Ok(object.into())
    }
}
