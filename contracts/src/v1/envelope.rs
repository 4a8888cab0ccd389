//! The envelope around every `v1` message.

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
    #[serde(default)]
    pub schema_version: i64,
    // The message type, such as `teach.jog`.
    #[serde(default)]
    pub r#type: String,
    /// If given, it must be the id in the subject.
    #[serde(default)]
    pub robot_id: String,
    /// A fact that is sent again under the same id takes effect once.
    #[serde(default)]
    pub message_id: String,
    // The sender's time.
    #[serde(default, deserialize_with = "crate::json::optional_time")]
    pub ts: Option<DateTime<Utc>>,
    // Ties an answer to its request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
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
            schema_version: envelope.schema_version,
            r#type: envelope.r#type,
            robot_id: envelope.robot_id,
            message_id: envelope.message_id,
            ts: envelope.ts,
            correlation_id: envelope.correlation_id,
            expires_at: envelope.expires_at,
            payload: variant(envelope.payload),
        })
    }
}

/// The JSON Schema of an envelope around a `P`.
pub(super) fn schema<P: JsonSchema>() -> Schema {
    inlining_generator().into_root_schema_for::<Envelope<P>>()
}
