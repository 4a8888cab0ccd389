//! How far each projection has come.

use futures::future::BoxFuture;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Result, Views,
    projection::{Schema, Spec},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ProjectionState {
    Live,
    Rebuilding,
    Stopped,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ProjectionStatus)]
pub struct Status {
    pub name: &'static str,
    pub state: ProjectionState,
    pub version: i32,
    /// It has everything in its log up to here.
    pub position: i64,
    /// How many events or facts it has still to apply.
    pub lag: i64,
    /// The row that it can't apply, and why.
    pub error: Option<String>,
    pub rebuild: Option<RebuildProgress>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RebuildProgress {
    pub position: i64,
    pub target: i64,
    /// From 0 to 1.
    pub progress: f64,
    pub seconds_left: Option<f64>,
}

/// How far one copy of a projection has come.
#[derive(sqlx::FromRow)]
struct CopyStatus {
    schema: String,
    version: i32,
    position: i64,
    fault: Option<String>,
    age_seconds: f64,
    /// Counted only for the live copy.
    lag: i64,
}

impl Views {
    pub async fn statuses(&self) -> Result<Vec<Status>> {
        let mut statuses = Vec::new();
        for name in self.names() {
            let status = self.status(name).await?;
            statuses.push(status);
        }
        Ok(statuses)
    }

    /// Also sets the projection's gauges.
    pub fn status<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Status>> {
        Box::pin(async move {
            let spec = self.named(name)?.spec();
            let head = self.log.head().await?;
            let copies = self.copy_statuses(spec).await?;

            let status = Status::new(spec, copies, spec.source.end(&head));
            status.set_gauges();
            Ok(status)
        })
    }

    async fn copy_statuses(&self, spec: Spec) -> Result<Vec<CopyStatus>> {
        let unread_rows = spec.source.unread_rows_sql();
        let sql = format!(
            "SELECT schema, version, position, fault,
                    extract(epoch FROM now() - since)::float8 AS age_seconds,
                    CASE WHEN schema = 'read' THEN (SELECT count(*) FROM {unread_rows})
                         ELSE 0
                    END AS lag
               FROM projections
              WHERE name = $1
              ORDER BY schema"
        );
        let copies = sqlx::query_as(&sql)
            .bind(spec.name)
            .fetch_all(self.log.pool())
            .await?;
        Ok(copies)
    }
}

impl Status {
    fn new(spec: Spec, copies: Vec<CopyStatus>, log_end: i64) -> Self {
        let mut status = Self {
            name: spec.name,
            state: ProjectionState::Live,
            version: spec.version,
            position: 0,
            lag: 0,
            error: None,
            rebuild: None,
        };
        for copy in copies {
            if copy.schema == Schema::Live.name() {
                status.version = copy.version;
                status.lag = copy.lag;
                // The checkpoint stays at the source's last row, though the log has others after
                // it.
                status.position = if copy.lag == 0 {
                    copy.position.max(log_end)
                } else {
                    copy.position
                };
            } else if copy.schema == Schema::Rebuild.name() {
                status.state = ProjectionState::Rebuilding;
                status.rebuild = Some(RebuildProgress::new(&copy, log_end));
            }
            if status.error.is_none() {
                status.error = copy.fault;
            }
        }
        if status.error.is_some() {
            status.state = ProjectionState::Stopped;
        }
        status
    }

    fn set_gauges(&self) {
        let stopped = if self.error.is_some() { 1.0 } else { 0.0 };
        let stopped_at = self.position_at_fault().unwrap_or(0.0);
        metrics::gauge!("retrace_projection_lag", "projection" => self.name).set(self.lag as f64);
        metrics::gauge!("retrace_projection_stopped", "projection" => self.name).set(stopped);
        metrics::gauge!("retrace_projection_stopped_at", "projection" => self.name).set(stopped_at);
    }

    /// The second word of the error, which begins like `event 12 (TaskCreated)`.
    fn position_at_fault(&self) -> Option<f64> {
        let error = self.error.as_deref()?;
        let position = error.split(' ').nth(1)?;
        position.parse().ok()
    }
}

impl RebuildProgress {
    /// Assumes that the rest will go as fast as what is done.
    fn new(copy: &CopyStatus, log_end: i64) -> Self {
        let progress = (copy.position as f64 / log_end.max(1) as f64).min(1.0);
        let seconds_left = if progress > 0.0 {
            Some(copy.age_seconds * (1.0 - progress) / progress)
        } else {
            None
        };
        Self {
            position: copy.position,
            target: log_end,
            progress,
            seconds_left,
        }
    }
}
