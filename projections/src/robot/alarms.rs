//! Lists and counts the alarms that robots have raised.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use retrace_domain::{DateTime, robot::Alarm};
use serde::Serialize;
use sqlx::types::Json;

use super::SPEC;
use crate::{Page, Result, Views};

// An alarm, with the position and the time of the fact that reported it.
#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RobotAlarm)]
pub struct StoredAlarm {
    pub position: i64,
    pub robot_id: String,
    pub timestamp: DateTime,
    pub severity: String,
    pub code: String,
    pub message: Option<String>,
    pub detail: Option<String>,
}

impl StoredAlarm {
    pub fn new(position: i64, robot_id: String, timestamp: DateTime, alarm: Alarm) -> Self {
        Self {
            position,
            robot_id,
            timestamp,
            severity: alarm.severity,
            code: alarm.code,
            message: alarm.message,
            detail: alarm.detail,
        }
    }
}

#[derive(sqlx::FromRow)]
struct AlarmRow {
    position: i64,
    robot_id: String,
    at: DateTime,
    alarm: Json<Alarm>,
}

impl From<AlarmRow> for StoredAlarm {
    fn from(row: AlarmRow) -> Self {
        let Json(alarm) = row.alarm;
        Self::new(row.position, row.robot_id, row.at, alarm)
    }
}

#[derive(sqlx::FromRow)]
struct SeverityCount {
    severity: String,
    count: i64,
}

impl Views {
    /// The alarms and log lines of some robots, or of all. The page's cursor is a position.
    pub fn alarms<'a>(
        &'a self,
        robots: Option<&'a [String]>,
        severity: Option<&'a str>,
        page: Page,
    ) -> BoxFuture<'a, Result<Vec<StoredAlarm>>> {
        Box::pin(async move {
            self.until_fresh(SPEC).await?;
            let sql = format!(
                "SELECT position, robot_id, at, alarm
                   FROM read.alarms
                  WHERE ($1::text[] IS NULL OR robot_id = ANY($1))
                    AND ($2::text IS NULL OR severity = upper($2))
                    AND position {past_cursor} $3
                    AND at BETWEEN coalesce($4, '-infinity'::timestamptz)
                               AND coalesce($5, 'infinity'::timestamptz)
                  ORDER BY position {direction}
                  LIMIT $6",
                past_cursor = page.past_cursor(),
                direction = page.direction(),
            );
            let before_first_page = if page.newest_first { i64::MAX } else { 0 };
            let rows: Vec<AlarmRow> = sqlx::query_as(&sql)
                .bind(robots)
                .bind(severity)
                .bind(page.cursor.unwrap_or(before_first_page))
                .bind(page.from)
                .bind(page.to)
                .bind(page.limit as i64)
                .persistent(false)
                .fetch_all(self.log.pool())
                .await?;
            Ok(rows.into_iter().map(StoredAlarm::from).collect())
        })
    }

    /// How many alarms of each severity these robots have raised in a period.
    pub fn alarm_counts<'a>(
        &'a self,
        robots: &'a [String],
        from: DateTime,
        to: DateTime,
    ) -> BoxFuture<'a, Result<BTreeMap<String, i64>>> {
        Box::pin(async move {
            self.until_fresh(SPEC).await?;
            let rows: Vec<SeverityCount> = sqlx::query_as(
                "SELECT severity, count(*) AS count
                   FROM read.alarms
                  WHERE at BETWEEN $1 AND $2 AND robot_id = ANY($3)
                  GROUP BY severity",
            )
            .bind(from)
            .bind(to)
            .bind(robots)
            .fetch_all(self.log.pool())
            .await?;
            let counts = rows.into_iter().map(|row| (row.severity, row.count));
            Ok(counts.collect())
        })
    }
}
