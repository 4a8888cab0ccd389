//! Stored events, and the query that selects them.

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use sqlx::{Postgres, QueryBuilder};

use crate::{
    Log, Result,
    chain::RowHasher,
    condition::{POSITION_WITHOUT_INDEX, and_one_of},
};

const SELECT_EVENTS: &str = "
    SELECT aggregate_type, aggregate_id, sequence, event_type, event_version,
           payload::text, metadata::text, position, recorded_at, hash
      FROM readable_events";

/// The correlation id, written exactly as its index has it.
const CORRELATION_ID: &str = r#"(metadata ->> 'correlationId') COLLATE "C""#;

/// A row of the event log. `payload` and `metadata` are the stored JSON, byte for byte, but that
/// a query puts a user's [names](crate::PersonalNames) in.
#[derive(Debug, Clone, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_event")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Event {
    pub aggregate_type: String,
    pub aggregate_id: String,
    /// Its place among its aggregate's events, from 1.
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    pub payload: String,
    pub metadata: String,
    /// Its place among all events, from 1. Positions follow commit order and have no gaps.
    pub position: i64,
    pub recorded_at: DateTime<Utc>,
    #[serde(with = "hex")]
    pub hash: Vec<u8>,
}

impl Event {
    pub fn metadata(&self) -> Result<Metadata> {
        Ok(serde_json::from_str(&self.metadata)?)
    }

    pub(crate) fn hash_after(&self, previous_hash: &[u8]) -> Vec<u8> {
        RowHasher::after(previous_hash)
            .number(self.position)
            .time(self.recorded_at)
            .text(&self.aggregate_type)
            .text(&self.aggregate_id)
            .number(self.sequence)
            .text(&self.event_type)
            .text(&self.event_version)
            .text(&self.payload)
            .text(&self.metadata)
            .finish()
    }
}

/// Who caused an event, and why. It holds strings only, because `cqrs-es` reads it as a map of
/// them.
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

/// Selects events after a position. An empty list or `None` does not restrict.
#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    pub after: i64,
    /// The last position to include.
    pub until: Option<i64>,
    /// The earliest time to include.
    pub from: Option<DateTime<Utc>>,
    /// The latest time to include.
    pub to: Option<DateTime<Utc>>,
    pub aggregate_types: Vec<String>,
    pub aggregate_ids: Vec<String>,
    pub event_type: Option<String>,
    /// Any of these.
    pub event_types: Vec<String>,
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

    fn query(&self, limit: usize) -> QueryBuilder<'_, Postgres> {
        if let [aggregate_type] = self.aggregate_types.as_slice()
            && !self.has_ids()
        {
            return self.query_by_type(aggregate_type, limit);
        }

        let mut query = QueryBuilder::new(SELECT_EVENTS);
        query.push(" WHERE position > ").push_bind(self.after);
        if let Some(until) = self.until {
            query.push(" AND position <= ").push_bind(until);
        }
        self.push_times(&mut query);
        and_one_of(&mut query, "aggregate_type", &self.aggregate_types);
        self.push_conditions(&mut query);

        let order = if self.has_ids() {
            POSITION_WITHOUT_INDEX
        } else {
            "position"
        };
        query.push(format_args!(" ORDER BY {order} LIMIT {limit}"));
        query
    }

    /// Only the index by type fits this order. With `aggregate_type = …`, the planner may walk the
    /// whole log for a type that was once common and has had no event since.
    fn query_by_type<'a>(
        &'a self,
        aggregate_type: &'a str,
        limit: usize,
    ) -> QueryBuilder<'a, Postgres> {
        let mut query = QueryBuilder::new(SELECT_EVENTS);
        query.push(" WHERE (aggregate_type, position) > (");
        query.push_bind(aggregate_type).push(", ");
        query.push_bind(self.after).push(")");
        query.push(" AND (aggregate_type, position) <= (");
        query.push_bind(aggregate_type).push(", ");
        query.push_bind(self.until.unwrap_or(i64::MAX)).push(")");
        self.push_times(&mut query);
        self.push_conditions(&mut query);
        query.push(format_args!(
            " ORDER BY aggregate_type, position LIMIT {limit}"
        ));
        query
    }

    /// Times are turned into positions, because only those have an index.
    fn push_times(&self, query: &mut QueryBuilder<'_, Postgres>) {
        if let Some(from) = self.from {
            query.push(" AND position > (SELECT position_at(");
            query.push_bind(from).push(" - interval '1 microsecond'))");
        }
        if let Some(to) = self.to {
            query.push(" AND position <= (SELECT position_at(");
            query.push_bind(to).push("))");
        }
    }

    fn push_conditions<'a>(&'a self, query: &mut QueryBuilder<'a, Postgres>) {
        and_one_of(query, "aggregate_id", &self.aggregate_ids);
        if let Some(event_type) = &self.event_type {
            query.push(" AND event_type = ").push_bind(event_type);
        }
        and_one_of(query, "event_type", &self.event_types);
        if let Some(event_type) = &self.except_event_type {
            query.push(" AND event_type <> ").push_bind(event_type);
        }
        and_one_of(query, CORRELATION_ID, &self.correlation_ids);
        if let Some((robots, aggregate_types)) = &self.confined {
            query.push(" AND (metadata ->> 'robotId' = ANY(");
            query.push_bind(robots).push(") OR aggregate_type = ANY(");
            query.push_bind(aggregate_types).push("))");
        }
    }

    fn has_ids(&self) -> bool {
        !self.aggregate_ids.is_empty() || !self.correlation_ids.is_empty()
    }
}

impl Log {
    /// Events in commit order.
    pub fn events<'a>(
        &'a self,
        filter: &'a EventFilter,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Event>>> {
        Box::pin(async move {
            let mut query = filter.query(limit);
            let events = query.build_query_as().fetch_all(&self.pool).await?;
            Ok(events)
        })
    }

    /// The last position that was recorded by `moment`.
    pub fn position_at(&self, moment: DateTime<Utc>) -> BoxFuture<'_, Result<i64>> {
        Box::pin(async move {
            let position = sqlx::query_scalar("SELECT position_at($1)")
                .bind(moment)
                .fetch_one(&self.pool)
                .await?;
            Ok(position)
        })
    }
}
