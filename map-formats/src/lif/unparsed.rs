//! Access to JSON that has not been parsed yet.
//!
//! Parsed, a file takes some thirty times its size. So its lists stay text, and their items are
//! parsed one at a time. Keys and types are as lenient as in [`Json`](super::json::Json).

use std::collections::BTreeMap;

use retrace_domain::Refusal;
use serde_json::{Value, value::RawValue};

use super::json::Json;
use crate::invalid_file;

#[derive(Clone, Copy)]
pub(super) struct Unparsed<'a>(&'a RawValue);

/// An object whose values are still text.
#[derive(Default)]
pub(super) struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Unparsed<'a> {
    /// Checks that the whole text is JSON.
    pub(super) fn new(text: &'a str) -> Result<Self, Refusal> {
        serde_json::from_str(text).map(Self).map_err(malformed)
    }

    pub(super) fn fields(self) -> Fields<'a> {
        Fields(serde_json::from_str(self.0.get()).unwrap_or_default())
    }

    pub(super) fn parse(self) -> Result<Value, Refusal> {
        serde_json::from_str(self.0.get()).map_err(malformed)
    }
}

impl<'a> Fields<'a> {
    pub(super) fn object(&self, name: &str) -> Self {
        self.get(name).map(Unparsed::fields).unwrap_or_default()
    }

    pub(super) fn list(&self, name: &str) -> Vec<Unparsed<'a>> {
        let Some(Unparsed(list)) = self.get(name) else {
            return Vec::new();
        };
        let items: Vec<&RawValue> = serde_json::from_str(list.get()).unwrap_or_default();
        items.into_iter().map(Unparsed).collect()
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        let value = self.get(name)?.parse().ok()?;
        Json::new(&value).as_text()
    }

    pub(super) fn get(&self, name: &str) -> Option<Unparsed<'a>> {
        let mut entries = self.0.iter();
        let (_, value) = entries.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(Unparsed(value))
    }
}

fn malformed(error: serde_json::Error) -> Refusal {
    invalid_file("malformed", format!("the JSON can't be read: {error}"))
}
