//! Facts: the robot messages that are kept for ever, one row each.

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use sqlx::{Postgres, QueryBuilder};

use crate::{
    Log, Result,
    chain::RowHasher,
    condition::{POSITION_WITHOUT_INDEX, and_one_of},
};

/// The columns that [`FactFilter::mentioning`] searches.
const ID_COLUMNS: [&str; 4] = ["message_id", "correlation_id", "request_id", "about"];

/// A message from a robot or to one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_fact")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fact {
    /// Its place among all facts, from 1. The writer sets it, and the hash.
    pub position: i64,
    pub robot_id: String,
    pub subject: String,
    pub kind: String,
    /// Whether it goes to the robot.
    pub outgoing: bool,
    /// Which outbox sends it. `None` if nothing is left to send.
    pub lane: Option<String>,
    pub message_id: Option<String>,
    /// What pairs a command with its answer.
    pub correlation_id: Option<String>,
    /// The task or session that it concerns.
    pub about: Option<String>,
    /// The correlation id of the request that sent it.
    pub request_id: Option<String>,
    /// The position of the event that sent it.
    pub cause: Option<i64>,
    pub received_at: DateTime<Utc>,
    pub robot_time: Option<DateTime<Utc>>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Whether the robot sent this message before.
    pub repeated: bool,
    /// Why it is a dead letter.
    pub fault: Option<String>,
    #[serde(with = "hex")]
    pub body: Vec<u8>,
    #[serde(with = "hex")]
    pub hash: Vec<u8>,
}

impl Fact {
    /// Whether it is a robot's message that should take effect.
    pub fn takes_effect(&self) -> bool {
        !self.outgoing && !self.repeated && self.fault.is_none()
    }

    pub(crate) fn hash_after(&self, previous_hash: &[u8]) -> Vec<u8> {
        let flag_bytes = [u8::from(self.outgoing), u8::from(self.repeated)];
        RowHasher::after(previous_hash)
            .number(self.position)
            .text(&self.robot_id)
            .text(&self.subject)
            .text(&self.kind)
            .bytes(&flag_bytes)
            .time(self.received_at)
            .optional_time(self.robot_time)
            .optional_time(self.expires_at)
            .optional_number(self.cause)
            .optional_text(self.lane.as_deref())
            .optional_text(self.message_id.as_deref())
            .optional_text(self.correlation_id.as_deref())
            .optional_text(self.about.as_deref())
            .optional_text(self.request_id.as_deref())
            .optional_text(self.fault.as_deref())
            .bytes(&self.body)
            .finish()
    }
}

/// Selects facts after a position. An empty list or `None` does not restrict, but see `robots`.
#[derive(Debug, Clone, Default)]
pub struct FactFilter {
    pub after: i64,
    /// Orders by time and position, and starts after this pair.
    pub after_time: Option<(DateTime<Utc>, i64)>,
    /// The earliest time to include.
    pub from: Option<DateTime<Utc>>,
    /// The latest time to include.
    pub to: Option<DateTime<Utc>>,
    /// `None` is every robot, and an empty list is no robot.
    pub robots: Option<Vec<String>>,
    pub kinds: Vec<String>,
    pub outgoing: Option<bool>,
    pub message_ids: Vec<String>,
    pub correlation_ids: Vec<String>,
    /// Facts that have one of these as message id, correlation id, request id or `about`.
    pub mentioning: Vec<String>,
    /// Only dead letters.
    pub dead_letters: bool,
}

impl FactFilter {
    fn query(&self, limit: usize) -> QueryBuilder<'_, Postgres> {
        let mut query = QueryBuilder::new("SELECT * FROM facts WHERE position > ");
        query.push_bind(self.after);
        self.push_time_range(&mut query);
        self.push_conditions(&mut query);

        let order = if self.after_time.is_some() {
            "received_at, position"
        } else if self.has_ids() {
            POSITION_WITHOUT_INDEX
        } else {
            "position"
        };
        query.push(format_args!(" ORDER BY {order} LIMIT {limit}"));
        query
    }

    fn push_time_range(&self, query: &mut QueryBuilder<'_, Postgres>) {
        if let Some((time, position)) = self.after_time {
            query.push(" AND (received_at, position) > (");
            query.push_bind(time).push(", ");
            query.push_bind(position).push(")");
        }
        if let Some(from) = self.from {
            query.push(" AND received_at >= ").push_bind(from);
        }
        if let Some(to) = self.to {
            query.push(" AND received_at <= ").push_bind(to);
        }
    }

    fn push_conditions<'a>(&'a self, query: &mut QueryBuilder<'a, Postgres>) {
        if let Some(outgoing) = self.outgoing {
            query.push(" AND outgoing = ").push_bind(outgoing);
        }
        if let Some(robots) = &self.robots {
            and_one_of(query, "robot_id", robots);
        }
        and_one_of(query, "kind", &self.kinds);
        and_one_of(query, "message_id", &self.message_ids);
        and_one_of(query, "correlation_id", &self.correlation_ids);
        if !self.mentioning.is_empty() {
            query.push(" AND (false");
            for column in ID_COLUMNS {
                query.push(format_args!(" OR {column} = ANY("));
                query.push_bind(&self.mentioning).push(")");
            }
            query.push(")");
        }
        if self.dead_letters {
            query.push(" AND fault IS NOT NULL");
        }
    }

    fn has_ids(&self) -> bool {
        !self.message_ids.is_empty()
            || !self.correlation_ids.is_empty()
            || !self.mentioning.is_empty()
    }

    fn admits_no_robot(&self) -> bool {
        self.robots.as_ref().is_some_and(Vec::is_empty)
    }
}

impl Log {
    /// Facts in commit order, or by time if the filter has `after_time`.
    pub fn facts<'a>(
        &'a self,
        filter: &'a FactFilter,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Fact>>> {
        Box::pin(async move {
            if filter.admits_no_robot() {
                return Ok(Vec::new());
            }
            let mut query = filter.query(limit);
            let facts = query.build_query_as().fetch_all(&self.pool).await?;
            Ok(facts)
        })
    }

    pub async fn facts_after(&self, position: i64, limit: usize) -> Result<Vec<Fact>> {
        let filter = FactFilter {
            after: position,
            ..FactFilter::default()
        };
        self.facts(&filter, limit).await
    }

    /// The facts since some time that took effect under one of these message ids.
    pub async fn facts_with_ids(
        &self,
        message_ids: &[&str],
        since: DateTime<Utc>,
    ) -> Result<Vec<Fact>> {
        if message_ids.is_empty() {
            return Ok(Vec::new());
        }
        let facts = sqlx::query_as(
            "SELECT * FROM facts
              WHERE message_id = ANY($1) AND received_at >= $2 AND NOT repeated AND fault IS NULL",
        )
        .bind(message_ids)
        .bind(since)
        .fetch_all(&self.pool)
        .await?;
        Ok(facts)
    }

    /// How many dead letters these robots have, or with `None`, all robots.
    pub async fn count_dead_letters(&self, robots: Option<&[String]>) -> Result<i64> {
        let count = sqlx::query_scalar(
            "SELECT count(*) FROM facts
              WHERE fault IS NOT NULL AND ($1::text[] IS NULL OR robot_id = ANY($1))",
        )
        .bind(robots)
        .fetch_one(&self.pool)
        .await?;
        Ok(count)
    }
}
