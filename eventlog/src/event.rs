//! Stored events, and the ways to read them.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use cqrs_es::{
    Aggregate,
    persist::{PersistedEventRepository, SerializedEvent},
};
use postgres_es::PostgresEventRepository;
use serde::{Deserialize, Serialize};
use sqlx::{Postgres, QueryBuilder};

use crate::{Error, Loaded, Log, Result, chain::Link};

pub(crate) const SELECT: &str = "SELECT aggregate_type, aggregate_id, sequence, event_type, event_version, \
    payload::text, metadata::text, position, recorded_at, hash FROM events";

/// A row of the event log. `payload` and `metadata` are the stored JSON, byte for byte.
#[derive(Debug, Clone, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_event")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Event {
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    pub payload: String,
    pub metadata: String,
    pub position: i64,
    pub recorded_at: DateTime<Utc>,
    #[serde(with = "hex")]
    pub hash: Vec<u8>,
}

/// Holds strings only, because `cqrs-es` reads it as a map of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub actor: String,
    pub correlation_id: String,
    /// `event:POSITION` or `fact:POSITION`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robot_id: Option<String>,
}

impl Event {
    pub(crate) fn hash_after(&self, previous: &[u8]) -> Vec<u8> {
        Link::after(previous)
            .number(self.position)
            .time(self.recorded_at)
            .bytes(&self.aggregate_type)
            .bytes(&self.aggregate_id)
            .number(self.sequence)
            .bytes(&self.event_type)
            .bytes(&self.event_version)
            .bytes(&self.payload)
            .bytes(&self.metadata)
            .finish()
    }

    pub fn metadata(&self) -> Result<Metadata> {
        Ok(serde_json::from_str(&self.metadata)?)
    }
}

/// Selects events after a position. An empty list or `None` does not restrict.
#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    pub after: i64,
    pub until: Option<i64>,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
    pub aggregate_types: Vec<String>,
    pub aggregate_ids: Vec<String>,
    pub event_type: Option<String>,
    pub except_event_type: Option<String>,
    pub correlation_ids: Vec<String>,
    /// Only events about these robots, or of these aggregate types.
    pub confined: Option<(Vec<String>, Vec<String>)>,
}

impl EventFilter {
    pub fn of_type(aggregate_type: &str, after: i64) -> Self {
        Self {
            after,
            aggregate_types: vec![aggregate_type.to_owned()],
            ..Self::default()
        }
    }
}

/// Adds `AND column = value`, or `= ANY` for several: only the first lets an index give the order.
pub(crate) fn among<'a>(
    query: &mut QueryBuilder<'a, Postgres>,
    column: &str,
    values: &'a [String],
) {
    match values {
        [] => {}
        [value] => {
            query
                .push(format_args!(" AND {column} = "))
                .push_bind(value);
        }
        _ => {
            query
                .push(format_args!(" AND {column} = ANY("))
                .push_bind(values)
                .push(")");
        }
    }
}

impl Log {
    /// Events in commit order.
    pub async fn events(&self, filter: &EventFilter, limit: usize) -> Result<Vec<Event>> {
        let mut query = QueryBuilder::new(SELECT);
        query.push(" WHERE position > ").push_bind(filter.after);
        if let Some(until) = filter.until {
            query.push(" AND position <= ").push_bind(until);
        }
        if let Some(from) = filter.from {
            query
                .push(" AND position > (SELECT position_at(")
                .push_bind(from)
                .push(" - interval '1 microsecond'))");
        }
        if let Some(to) = filter.to {
            query
                .push(" AND position <= (SELECT position_at(")
                .push_bind(to)
                .push("))");
        }
        among(&mut query, "aggregate_type", &filter.aggregate_types);
        among(&mut query, "aggregate_id", &filter.aggregate_ids);
        among(&mut query, "event_type", filter.event_type.as_slice());
        if let Some(event_type) = &filter.except_event_type {
            query.push(" AND event_type <> ").push_bind(event_type);
        }
        among(
            &mut query,
            r#"(metadata ->> 'correlationId') COLLATE "C""#,
            &filter.correlation_ids,
        );
        if let Some((robots, types)) = &filter.confined {
            query
                .push(" AND (metadata ->> 'robotId' = ANY(")
                .push_bind(robots)
                .push(") OR aggregate_type = ANY(")
                .push_bind(types)
                .push("))");
        }
        // With an id to go by, walking the whole log in order is never the better plan.
        let selective = !(filter.aggregate_ids.is_empty() && filter.correlation_ids.is_empty());
        query
            .push(if selective {
                " ORDER BY position + 0"
            } else {
                " ORDER BY position"
            })
            .push(format_args!(" LIMIT {limit}"));
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }

    /// The last position that was recorded by `moment`.
    pub async fn position_at(&self, moment: DateTime<Utc>) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT position_at($1)")
            .bind(moment)
            .fetch_one(&self.pool)
            .await?)
    }

    /// Reads a stored event in today's version of its type.
    pub fn decode<A: Aggregate>(&self, event: &Event) -> Result<A::Event> {
        self.decode_payload::<A>(&event.event_type, &event.event_version, &event.payload)
            .map_err(|error| {
                Error::Unreadable(format!(
                    "event {} ({} v{}) can't be read: {error}",
                    event.position, event.event_type, event.event_version
                ))
            })
    }

    pub(crate) fn decode_payload<A: Aggregate>(
        &self,
        event_type: &str,
        version: &str,
        payload: &str,
    ) -> Result<A::Event> {
        Ok(serde_json::from_str(
            &self.current_payload(event_type, version, payload)?,
        )?)
    }

    /// A stored payload as JSON in today's version of its type.
    pub fn current_payload<'a>(
        &self,
        event_type: &str,
        version: &str,
        payload: &'a str,
    ) -> Result<Cow<'a, str>> {
        if !self
            .upcasters
            .iter()
            .any(|upcaster| upcaster.can_upcast(event_type, version))
        {
            return Ok(Cow::Borrowed(payload));
        }
        let payload = serde_json::from_str(payload)?;
        let event = SerializedEvent::new(
            String::new(),
            0,
            String::new(),
            event_type.into(),
            version.into(),
            payload,
            ().into(),
        );
        Ok(Cow::Owned(self.upcast(event).to_string()))
    }

    fn upcast(&self, mut event: SerializedEvent) -> serde_json::Value {
        for upcaster in self.upcasters.iter() {
            if upcaster.can_upcast(&event.event_type, &event.event_version) {
                event = upcaster.upcast(event);
            }
        }
        event.payload
    }

    /// An aggregate as it stood at a position, from its events alone, read through `postgres-es`.
    pub async fn load_at<A: Aggregate>(&self, id: &str, position: i64) -> Result<Loaded<A>> {
        let sequence: Option<i64> = sqlx::query_scalar(
            "SELECT max(sequence) FROM events WHERE aggregate_type = $1 AND aggregate_id = $2 AND position <= $3",
        )
        .bind(A::TYPE)
        .bind(id)
        .bind(position)
        .fetch_one(&self.pool)
        .await?;
        let mut loaded = Loaded {
            aggregate: A::default(),
            sequence: sequence.unwrap_or(0),
        };
        if loaded.sequence > 0 {
            let events = PostgresEventRepository::new(self.pool.clone())
                .get_events::<A>(id)
                .await
                .map_err(|error| sqlx::Error::Protocol(error.to_string()))?;
            for event in events.into_iter().take(loaded.sequence as usize) {
                loaded
                    .aggregate
                    .apply(serde_json::from_value(self.upcast(event))?);
            }
        }
        Ok(loaded)
    }
}
