//! Gives one durable message to JetStream, and tells a refusal from an outage.
//!
//! After an outage the message is sent again. A refusal would only be repeated, and would keep
//! every later message waiting.

use std::error::Error as _;

use async_nats::jetstream::{
    self, ErrorCode,
    context::{PublishError, PublishErrorKind},
    message::PublishMessage,
};
use retrace_eventlog::Fact;

use crate::{Result, connection::Connection, nats};

/// What a stream answers to a message that it will never take.
const FINAL_REFUSALS: [ErrorCode; 3] = [
    ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM,
    ErrorCode::STREAM_HEADER_EXCEEDS_MAXIMUM,
    ErrorCode::STREAM_SEALED,
];

pub(crate) enum Published {
    Stored,
    /// With the cause, as a sentence.
    Refused(String),
}

impl Connection {
    /// Returns when JetStream has stored the message, or refused it for good.
    pub(crate) async fn publish_durably(&self, fact: &Fact) -> Result<Published> {
        let subject = fact.subject.as_str();
        let subjects = [subject];
        let mut complaints = self.violations.subscribe();
        let outcome = tokio::select! {
            outcome = self.publish_and_confirm(fact) => outcome,
            _ = complaints.next_about(&subjects) => {
                let cause =
                    format!("Retrace's NATS user has no permission to publish to {subject}");
                return Ok(Published::Refused(cause));
            }
        };

        let Err(error) = outcome else {
            return Ok(Published::Stored);
        };
        if !is_final(&error) {
            return Err(nats(error));
        }
        let bytes = fact.body.len();
        Ok(Published::Refused(format!(
            "NATS refused a message of {bytes} bytes on {subject}: {error}"
        )))
    }

    async fn publish_and_confirm(&self, fact: &Fact) -> Result<(), PublishError> {
        // The position tells a deliberate repeat, which must reach the stream, from a retry of
        // this send.
        let message_id = fact.message_id.as_deref().unwrap_or_default();
        let deduplication_id = format!("{message_id}:{}", fact.position);
        let message = PublishMessage::build()
            .payload(fact.body.clone().into())
            .message_id(deduplication_id);

        let subject = fact.subject.clone();
        let confirmation = self.jetstream.send_publish(subject, message).await?;
        confirmation.await?;
        Ok(())
    }
}

/// What JetStream answered, if it did.
pub(crate) fn refusal_in(error: &PublishError) -> Option<&jetstream::Error> {
    error.source()?.downcast_ref()
}

pub(crate) fn is_final(error: &PublishError) -> bool {
    error.kind() == PublishErrorKind::MaxPayloadExceeded
        || refusal_in(error).is_some_and(|refusal| FINAL_REFUSALS.contains(&refusal.error_code()))
}
