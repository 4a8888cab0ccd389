//! A webhook: a URL to which the feed is delivered. Its secret and how far it has come are kept
//! outside the log.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use crate::{DateTime, Entity, Refusal, Stamp, WebhookId};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub webhook_id: WebhookId,
    pub url: String,
    /// With none, it gets every type of item.
    pub types: BTreeSet<String>,
    /// The position after which it was created to begin, or was last told to.
    pub after: i64,
    pub seek_count: u32,
    /// Present from a delivery that fails until one succeeds.
    pub failure: Option<Failure>,
    pub created_at: DateTime,
    pub deleted_at: Option<DateTime>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub since: DateTime,
    pub error: String,
}

#[derive(Clone)]
pub enum Command {
    /// Delivers again from after this position.
    Seek(i64),
    NoteFailure(String),
    NoteSuccess,
    Delete,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    WebhookCreated {
        webhook_id: WebhookId,
        url: String,
        types: BTreeSet<String>,
        after: i64,
    },
    WebhookMoved {
        after: i64,
    },
    DeliveryFailed {
        error: String,
    },
    DeliveryRecovered {},
    WebhookDeleted {},
}

impl Entity for Webhook {
    const TYPE: &'static str = "Webhook";
    // It carries the news of every robot, so no limited user has anything to do with it.
    const CONFINED: bool = true;
    type Id = WebhookId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::WebhookCreated {
            webhook_id,
            url,
            types,
            after,
        } = event
        else {
            return None;
        };
        Some(Self {
            webhook_id,
            url,
            types,
            after,
            seek_count: 0,
            failure: None,
            created_at: stamp.at,
            deleted_at: None,
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let last_error = self.failure.as_ref().map(|failure| &failure.error);
        let is_deleted = self.deleted_at.is_some();
        let event = match command {
            Command::Seek(_) if is_deleted => {
                return Err(Refusal::conflict("wrong_state", "the webhook is deleted"));
            }
            _ if is_deleted => None,
            Command::Seek(after) => Some(Event::WebhookMoved { after }),
            Command::NoteFailure(error) if last_error == Some(&error) => None,
            Command::NoteFailure(error) => Some(Event::DeliveryFailed { error }),
            Command::NoteSuccess => last_error.map(|_| Event::DeliveryRecovered {}),
            Command::Delete => Some(Event::WebhookDeleted {}),
        };
        Ok(event.into_iter().collect())
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        match event {
            Event::WebhookCreated { .. } => {}
            Event::WebhookMoved { after } => {
                self.after = after;
                self.seek_count += 1;
                self.failure = None;
            }
            Event::DeliveryFailed { error } => {
                let since = self
                    .failure
                    .as_ref()
                    .map_or(stamp.at, |failure| failure.since);
                self.failure = Some(Failure { since, error });
            }
            Event::DeliveryRecovered {} => self.failure = None,
            Event::WebhookDeleted {} => self.deleted_at = Some(stamp.at),
        }
    }

    fn id(&self) -> WebhookId {
        self.webhook_id
    }
}
