//! Robot messages that are kept for ever, one row each.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::QueryBuilder;

use crate::{Log, Result, chain::Link, event::among};

/// The columns are explained in the migration that creates them.
#[derive(Debug, Clone, Default, Serialize, Deserialize, sqlx::Type, sqlx::FromRow)]
#[sqlx(type_name = "new_fact")]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fact {
    pub position: i64,
    pub robot_id: String,
    pub subject: String,
    pub kind: String,
    pub outgoing: bool,
    pub lane: Option<String>,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub about: Option<String>,
    pub request_id: Option<String>,
    pub cause: Option<i64>,
    pub received_at: DateTime<Utc>,
    pub robot_time: Option<DateTime<Utc>>,
    pub expires_at: Option<DateTime<Utc>>,
    pub repeated: bool,
    pub fault: Option<String>,
    #[serde(with = "hex")]
    pub body: Vec<u8>,
    #[serde(with = "hex")]
    pub hash: Vec<u8>,
}

impl Fact {
    /// Whether it is a robot's message that should take effect.
    pub fn is_news(&self) -> bool {
        !self.outgoing && !self.repeated && self.fault.is_none()
    }

    pub(crate) fn hash_after(&self, previous: &[u8]) -> Vec<u8> {
        let link = Link::after(previous)
            .number(self.position)
            .bytes(&self.robot_id)
            .bytes(&self.subject)
            .bytes(&self.kind)
            .bytes([u8::from(self.outgoing), u8::from(self.repeated)])
            .time(self.received_at)
            .maybe(self.robot_time, Link::time)
            .maybe(self.expires_at, Link::time)
            .maybe(self.cause, Link::number);
        [
            &self.lane,
            &self.message_id,
            &self.correlation_id,
            &self.about,
            &self.request_id,
            &self.fault,
        ]
        .into_iter()
        .fold(link, |link, text| link.maybe(text.as_ref(), Link::bytes))
        .bytes(&self.body)
        .finish()
    }
}

/// An empty list or `None` does not restrict.
#[derive(Debug, Clone, Default)]
pub struct FactFilter {
    pub after: i64,
    /// Orders by time and position, and starts after this pair.
    pub after_time: Option<(DateTime<Utc>, i64)>,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
    pub robots: Option<Vec<String>>,
    pub kinds: Vec<String>,
    pub outgoing: Option<bool>,
    pub message_ids: Vec<String>,
    pub correlation_ids: Vec<String>,
    /// Facts that have one of these as message id, correlation id, request id or subject matter.
    pub mentioning: Vec<String>,
    pub dead_letters: bool,
}

impl Log {
    pub async fn facts(&self, filter: &FactFilter, limit: usize) -> Result<Vec<Fact>> {
        let mut query = QueryBuilder::new("SELECT * FROM facts WHERE position > ");
        query.push_bind(filter.after);
        if let Some((time, position)) = filter.after_time {
            query
                .push(" AND (received_at, position) > (")
                .push_bind(time)
                .push(", ")
                .push_bind(position)
                .push(")");
        }
        if let Some(from) = filter.from {
            query.push(" AND received_at >= ").push_bind(from);
        }
        if let Some(to) = filter.to {
            query.push(" AND received_at <= ").push_bind(to);
        }
        if let Some(outgoing) = filter.outgoing {
            query.push(" AND outgoing = ").push_bind(outgoing);
        }
        match filter.robots.as_deref() {
            Some([]) => return Ok(Vec::new()),
            robots => among(&mut query, "robot_id", robots.unwrap_or_default()),
        }
        among(&mut query, "kind", &filter.kinds);
        among(&mut query, "message_id", &filter.message_ids);
        among(&mut query, "correlation_id", &filter.correlation_ids);
        if !filter.mentioning.is_empty() {
            query.push(" AND (false");
            for column in ["message_id", "correlation_id", "request_id", "about"] {
                query
                    .push(format_args!(" OR {column} = ANY("))
                    .push_bind(&filter.mentioning)
                    .push(")");
            }
            query.push(")");
        }
        if filter.dead_letters {
            query.push(" AND fault IS NOT NULL");
        }
        let selective = [
            &filter.message_ids,
            &filter.correlation_ids,
            &filter.mentioning,
        ]
        .iter()
        .any(|ids| !ids.is_empty());
        let order = match filter.after_time {
            Some(_) => "received_at, position",
            None if selective => "position + 0",
            None => "position",
        };
        query.push(format_args!(" ORDER BY {order} LIMIT {limit}"));
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }

    pub async fn facts_after(&self, position: i64, limit: usize) -> Result<Vec<Fact>> {
        self.facts(
            &FactFilter {
                after: position,
                ..FactFilter::default()
            },
            limit,
        )
        .await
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
        let query = sqlx::query_as(
            "SELECT * FROM facts WHERE message_id = ANY($1) AND received_at >= $2 AND NOT repeated AND fault IS NULL",
        );
        Ok(query
            .bind(message_ids)
            .bind(since)
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn count_dead_letters(&self, robots: Option<&[String]>) -> Result<i64> {
        Ok(sqlx::query_scalar(
            "SELECT count(*) FROM facts WHERE fault IS NOT NULL AND ($1::text[] IS NULL OR robot_id = ANY($1))",
        )
        .bind(robots)
        .fetch_one(&self.pool)
        .await?)
    }
}
