//! Reads stored events as today's types. Upcasters bring the payloads of older versions up to date.

use std::borrow::Cow;

use cqrs_es::{Aggregate, persist::SerializedEvent};
use serde_json::Value;

use crate::{Error, Event, Log, Result};

impl Log {
    /// Reads a stored event in today's version of its type.
    pub fn decode<A: Aggregate>(&self, event: &Event) -> Result<A::Event> {
        self.decode_payload::<A>(&event.event_type, &event.event_version, &event.payload)
            .map_err(|error| unreadable(event, &error))
    }

    pub(crate) fn decode_payload<A: Aggregate>(
        &self,
        event_type: &str,
        version: &str,
        payload: &str,
    ) -> Result<A::Event> {
        let payload = self.current_payload(event_type, version, payload)?;
        Ok(serde_json::from_str(&payload)?)
    }

    /// A stored payload as JSON in today's version of its type.
    pub fn current_payload<'a>(
        &self,
        event_type: &str,
        version: &str,
        payload: &'a str,
    ) -> Result<Cow<'a, str>> {
        let is_outdated = self
            .upcasters
            .iter()
            .any(|upcaster| upcaster.can_upcast(event_type, version));
        if !is_outdated {
            return Ok(Cow::Borrowed(payload));
        }

        // An upcaster needs only the type, the version and the payload.
        let event = SerializedEvent {
            event_type: event_type.to_owned(),
            event_version: version.to_owned(),
            payload: serde_json::from_str(payload)?,
            aggregate_type: String::new(),
            aggregate_id: String::new(),
            sequence: 0,
            metadata: Value::Null,
        };
        Ok(Cow::Owned(self.upcast(event).to_string()))
    }

    /// The event's payload after each upcaster that applies, in their order.
    pub(crate) fn upcast(&self, mut event: SerializedEvent) -> Value {
        for upcaster in self.upcasters.iter() {
            if upcaster.can_upcast(&event.event_type, &event.event_version) {
                event = upcaster.upcast(event);
            }
        }
        event.payload
    }
}

fn unreadable(event: &Event, error: &Error) -> Error {
    Error::Unreadable(format!(
        "event {} ({} v{}) can't be read: {error}",
        event.position, event.event_type, event.event_version
    ))
}
