//! Lenient access to JSON, because the tools that write LIF differ in the details.
//!
//! Keys match in any letter case, a number may stand for text, and a value of the wrong type counts
//! as absent.

use serde_json::Value;

/// A value in the file. One that is absent reads as `null`.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(&'a Value);

impl<'a> Json<'a> {
    pub(super) fn new(value: &'a Value) -> Self {
        Self(value)
    }

    pub(super) fn value(self) -> &'a Value {
        self.0
    }

    pub(super) fn field(self, name: &str) -> Self {
        let entry = self
            .entries()
            .find(|(key, _)| key.eq_ignore_ascii_case(name));
        match entry {
            Some((_, value)) => Self(value),
            None => Self(&Value::Null),
        }
    }

    /// The items of a field that is an array.
    pub(super) fn list(self, name: &str) -> Vec<Self> {
        match self.field(name).value() {
            Value::Array(items) => items.iter().map(Self).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn text(self, name: &str) -> Option<String> {
        self.field(name).as_text()
    }

    /// An empty string counts as absent.
    pub(super) fn as_text(self) -> Option<String> {
        match self.value() {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub(super) fn as_number(self) -> Option<f64> {
        self.value().as_f64()
    }

    /// The keys whose value is neither `null` nor an empty array.
    pub(super) fn keys_in_use(self) -> impl Iterator<Item = &'a str> {
        let is_unused =
            |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        self.entries()
            .filter(move |(_, value)| !is_unused(value))
            .map(|(key, _)| key.as_str())
    }

    fn entries(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.value().as_object().into_iter().flatten()
    }
}
