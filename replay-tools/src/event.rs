//! Stored events as a user may see them, and the time that goes with a position in the log.

use futures::future::BoxFuture;
use retrace_domain::DateTime;
use retrace_eventlog::{Event, EventFilter};
use retrace_projections::Scope;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{AsOf, History, Result, aggregate::unconfined_types};

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventRecord {
    pub position: i64,
    pub recorded_at: DateTime,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    /// `user:ID`, `robot:ID` or `system`.
    pub actor: String,
    pub correlation_id: String,
    /// `fact:POSITION`, if a robot's message caused it.
    pub cause: Option<String>,
    pub robot_id: Option<String>,
    pub payload: Value,
    pub hash: String,
}

impl EventRecord {
    pub fn new(event: Event, scope: &Scope) -> Self {
        let metadata = event.metadata().unwrap_or_default();
        let payload = visible_payload(&event, scope);
        Self {
            position: event.position,
            recorded_at: event.recorded_at,
            aggregate_type: event.aggregate_type,
            aggregate_id: event.aggregate_id,
            sequence: event.sequence,
            event_type: event.event_type,
            event_version: event.event_version,
            actor: metadata.actor,
            correlation_id: metadata.correlation_id,
            cause: metadata.cause,
            robot_id: metadata.robot_id,
            payload,
            hash: hex::encode(event.hash),
        }
    }
}

/// The event's own fields, without the envelope that they are stored in.
fn visible_payload(event: &Event, scope: &Scope) -> Value {
    let mut stored: Value = serde_json::from_str(&event.payload).unwrap_or_default();
    let mut payload = match stored.pointer_mut(&format!("/change/{}", event.event_type)) {
        Some(change) => change.take(),
        None => stored,
    };

    // A mission is shared by all, but the session that it was taught in belongs to one robot.
    if *scope != Scope::All
        && let Some(fields) = payload.as_object_mut()
    {
        fields.remove("taughtIn");
    }
    payload
}

/// A position in the log, and the time that belongs to it.
pub struct LogPoint {
    pub position: i64,
    pub time: DateTime,
}

impl History {
    /// The events that match the filter, of those that the scope may see.
    pub fn events<'a>(
        &'a self,
        scope: &'a Scope,
        filter: EventFilter,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<EventRecord>>> {
        Box::pin(async move {
            let filter = confine(filter, scope);
            let events = self.log.events(&filter, limit).await?;
            let records = events
                .into_iter()
                .map(|event| EventRecord::new(event, scope));
            Ok(records.collect())
        })
    }

    /// A position past the end is read as the end.
    pub fn resolve(&self, as_of: AsOf) -> BoxFuture<'_, Result<LogPoint>> {
        Box::pin(async move {
            match as_of {
                AsOf::Time(moment) => {
                    let position = self.log.position_at(moment.time).await?;
                    Ok(LogPoint {
                        position,
                        time: moment.time,
                    })
                }
                AsOf::Position(position) => {
                    let head = self.log.head().await?;
                    let position = position.min(head.event_position);
                    let time = self.time_at(position).await?;
                    Ok(LogPoint { position, time })
                }
            }
        })
    }

    /// When the event at a position was recorded. Before the first event, it is the epoch.
    async fn time_at(&self, position: i64) -> Result<DateTime> {
        let filter = EventFilter {
            after: position - 1,
            until: Some(position),
            ..EventFilter::default()
        };
        let event = self.log.events(&filter, 1).await?.pop();
        Ok(event.map_or(DateTime::UNIX_EPOCH, |event| event.recorded_at))
    }
}

/// Restricts a search of the whole log to what the user may see.
fn confine(filter: EventFilter, scope: &Scope) -> EventFilter {
    let confined = scope
        .robots()
        .map(|robots| (robots.to_vec(), unconfined_types()));
    EventFilter { confined, ..filter }
}
