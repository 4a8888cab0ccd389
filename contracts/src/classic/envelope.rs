//! The envelope around every `classic` message.

use chrono::{DateTime, Utc};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    json::{DecodeError, decode},
    schema::inlining_generator,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<P> {
    /// If given, it must be the id in the subject.
    #[serde(default)]
    pub robot_id: String,
    /// An ack repeats that of its command.
    #[serde(default)]
    pub correlation_id: String,
    // The sender's time.
    #[serde(default, deserialize_with = "crate::json::optional_time")]
    pub timestamp: Option<DateTime<Utc>>,
    /// `backend` or `robot`.
    #[serde(default)]
    pub source: String,
    /// A robot must not obey the command after this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    pub payload: P,
}

impl<P> Envelope<P> {
    /// Reads an envelope around a `P`, and makes that payload a variant of the message enum `M`.
    pub(super) fn decode_as<M>(
        bytes: &[u8],
        variant: fn(P) -> M,
    ) -> Result<Envelope<M>, DecodeError>
    where
        P: DeserializeOwned,
    {
        let envelope: Self = decode(bytes)?;
        Ok(Envelope {
            robot_id: envelope.robot_id,
            correlation_id: envelope.correlation_id,
            timestamp: envelope.timestamp,
            source: envelope.source,
            expires_at: envelope.expires_at,
            payload: variant(envelope.payload),
        })
    }
}

/// The JSON Schema of an envelope around a `P`.
pub(super) fn schema<P: JsonSchema>() -> Schema {
    inlining_generator().into_root_schema_for::<Envelope<P>>()
}
