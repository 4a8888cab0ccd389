//! How far each projection has come.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{Result, Views, projection::LIVE, rebuild::REBUILD};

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

impl Views {
    pub async fn statuses(&self) -> Result<Vec<Status>> {
        let mut statuses = Vec::new();
        for name in self.names() {
            statuses.push(self.status(name).await?);
        }
        Ok(statuses)
    }

    pub async fn status(&self, name: &str) -> Result<Status> {
        let (spec, head) = (self.named(name)?.spec(), self.log.head().await?);
        let end = if spec.source == retrace_eventlog::FACTS {
            head.fact_position
        } else {
            head.event_position
        };
        let rows: Vec<(String, i32, i64, Option<String>, f64, i64)> = sqlx::query_as(&format!(
            "SELECT schema, version, position, fault, extract(epoch FROM now() - since)::float8,
                    CASE WHEN schema = 'read' THEN (SELECT count(*) FROM {}) ELSE 0 END
               FROM projections p WHERE name = $1 ORDER BY schema",
            spec.unread(),
        ))
        .bind(spec.name)
        .fetch_all(self.log.pool())
        .await?;
        let mut status = Status {
            name: spec.name,
            state: ProjectionState::Live,
            version: spec.version,
            position: 0,
            lag: 0,
            error: None,
            rebuild: None,
        };
        for (schema, version, position, fault, seconds, lag) in rows {
            if schema == LIVE {
                (status.version, status.lag, status.position) = (
                    version,
                    lag,
                    if lag == 0 {
                        end.max(position)
                    } else {
                        position
                    },
                );
            } else if schema == REBUILD {
                let progress = (position as f64 / end.max(1) as f64).min(1.0);
                let seconds_left = (progress > 0.0).then(|| seconds * (1.0 - progress) / progress);
                (status.state, status.rebuild) = (
                    ProjectionState::Rebuilding,
                    Some(RebuildProgress {
                        position,
                        target: end,
                        progress,
                        seconds_left,
                    }),
                );
            }
            status.error = status.error.or(fault);
        }
        if status.error.is_some() {
            status.state = ProjectionState::Stopped;
        }
        metrics::gauge!("retrace_projection_lag", "projection" => spec.name).set(status.lag as f64);
        metrics::gauge!("retrace_projection_stopped", "projection" => spec.name)
            .set(f64::from(u8::from(status.error.is_some())));
        let culprit = status
            .error
            .as_deref()
            .and_then(|error| error.split(' ').nth(1)?.parse().ok());
        metrics::gauge!("retrace_projection_stopped_at", "projection" => spec.name)
            .set(culprit.unwrap_or(0.0));
        Ok(status)
    }
}
