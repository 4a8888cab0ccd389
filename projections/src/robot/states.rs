//! Reads the state of robots, now or at a past moment.

use std::collections::HashMap;

use chrono::TimeDelta;
use futures::future::BoxFuture;
use retrace_domain::{
    DateTime,
    robot::{Report, Robot, RobotState},
};
use retrace_eventlog::Sample;
use sqlx::PgConnection;

use super::SPEC;
use crate::{Result, Views, projection::Schema};

/// How far back from a past moment telemetry is searched. Periodic reports come far more often.
const LOOK_BACK: TimeDelta = TimeDelta::seconds(30);

#[derive(sqlx::FromRow)]
struct StateRow {
    id: String,
    state: String,
}

impl Views {
    /// Each robot's state, in the same order: now, or at a past moment at which the robots stood as
    /// given.
    pub fn states<'a>(
        &'a self,
        robots: &'a [&Robot],
        at: Option<DateTime>,
    ) -> BoxFuture<'a, Result<Vec<RobotState>>> {
        Box::pin(async move {
            self.until_fresh(SPEC).await?;
            let ids: Vec<String> = robots
                .iter()
                .map(|robot| robot.robot_id.to_string())
                .collect();
            let mut reported = self.reported_states(&ids, at).await?;

            let mut states = Vec::with_capacity(robots.len());
            for robot in robots {
                let report = reported.remove(robot.robot_id.as_str());
                let mut state = robot.last_state.clone();
                state.merge(report.unwrap_or_default());
                states.push(state);
            }
            Ok(states)
        })
    }

    pub async fn state(&self, robot: &Robot, at: Option<DateTime>) -> Result<RobotState> {
        let mut states = self.states(&[robot], at).await?;
        Ok(states.pop().unwrap_or_default())
    }

    /// What the facts say of each robot, by id, with its telemetry laid over that.
    async fn reported_states(
        &self,
        ids: &[String],
        at: Option<DateTime>,
    ) -> Result<HashMap<String, RobotState>> {
        let mut connection = self.log.pool().acquire().await?;
        let mut states = stored_states(&mut connection, Schema::Live, ids, at).await?;
        // Reading the samples takes a connection too, and holding two could exhaust the pool.
        drop(connection);

        let samples = self.last_samples(ids, at).await?;
        for sample in samples {
            if let Some(Report::State(reading)) = (self.reader)(&sample.subject, &sample.body) {
                let state = states.entry(sample.robot_id).or_default();
                state.observe(sample.received_at, reading);
            }
        }
        Ok(states)
    }

    /// The robots' last samples on each subject, now or by a past moment.
    async fn last_samples(&self, ids: &[String], at: Option<DateTime>) -> Result<Vec<Sample>> {
        let mut samples = self.log.latest_samples(ids).await?;
        if let Some(at) = at {
            samples.retain(|sample| sample.received_at <= at);
            let just_before = self.log.last_samples(ids, at - LOOK_BACK, at).await?;
            samples.extend(just_before);
        }
        Ok(samples)
    }
}

/// Each robot's last stored state, by id: by a moment, or with `None`, the last of all.
pub(super) async fn stored_states(
    connection: &mut PgConnection,
    schema: Schema,
    robot_ids: &[String],
    at: Option<DateTime>,
) -> Result<HashMap<String, RobotState>> {
    let sql = format!(
        "SELECT id, last.state
           FROM unnest($1::text[]) id,
                LATERAL (SELECT state
                           FROM {schema}.robot_states
                          WHERE robot_id = id AND at <= coalesce($2, 'infinity'::timestamptz)
                          ORDER BY at DESC, position DESC
                          LIMIT 1) last"
    );
    let rows: Vec<StateRow> = sqlx::query_as(&sql)
        .bind(robot_ids)
        .bind(at)
        .fetch_all(connection)
        .await?;

    let mut states = HashMap::with_capacity(rows.len());
    for row in rows {
        states.insert(row.id, serde_json::from_str(&row.state)?);
    }
    Ok(states)
}
