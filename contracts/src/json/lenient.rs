//! A deserializer that reads field names and enum variants in any case, and `null` as absent.
//!
//! It matches names against those that the target type asks for, so free-form parts stay as they
//! are.

use serde::{
    Deserializer,
    de::{
        Error as _, IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
};
use serde_json::Value;

pub(super) struct Lenient(pub(super) Value);

impl<'de> Deserializer<'de> for Lenient {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        match self.0 {
            Value::Array(items) => {
                let items = items.into_iter().map(Self);
                visitor.visit_seq(SeqDeserializer::new(items))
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
        _name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        let members = struct_members(self.0, fields)?;
        visitor.visit_map(MapDeserializer::new(members.into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        match self.0 {
            Value::String(written) => {
                let variant = known_spelling(written, variants);
                visitor.visit_enum(variant.into_deserializer())
            }
            other => other.deserialize_enum(name, variants, visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'_, serde_json::Error> for Lenient {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The members of an object that are not `null`, with their keys spelled as in `fields`.
fn struct_members(value: Value, fields: &[&str]) -> serde_json::Result<Vec<(String, Lenient)>> {
    let Value::Object(object) = value else {
        return Err(serde_json::Error::custom("expected an object"));
    };

    let mut members = Vec::with_capacity(object.len());
    for (key, value) in object {
        if !value.is_null() {
            members.push((known_spelling(key, fields), Lenient(value)));
        }
    }
    Ok(members)
}

/// The known name that differs from `written` at most in case, or else `written` itself.
fn known_spelling(written: String, known_names: &[&str]) -> String {
    for &known in known_names {
        if known.eq_ignore_ascii_case(&written) {
            return known.to_owned();
        }
    }
    written
}
