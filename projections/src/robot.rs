//! What robots have reported: their state at any moment, and their alarms.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;
use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{
    DateTime,
    robot::{Alarm, Reader, Report, Robot, RobotState},
};
use retrace_eventlog::{FACTS, Fact, Log};
use serde::Serialize;
use sqlx::PgConnection;

use crate::{
    Page, Result, Views,
    projection::{Batch, LIVE, Projection, Spec},
};

const SPEC: Spec = Spec {
    name: "robot_states",
    version: 2,
    source: FACTS,
};
/// How far back from a past moment telemetry is searched. Periodic reports come far more often.
const LOOK_BACK: TimeDelta = TimeDelta::seconds(30);

/// Keeps what the facts say of a robot's state after each of them. Telemetry is laid over that on reading.
pub(crate) struct RobotStates(pub(crate) Reader);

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
    pub fn new(
        position: i64,
        robot_id: String,
        timestamp: DateTime,
        Alarm {
            severity,
            code,
            message,
            detail,
        }: Alarm,
    ) -> Self {
        Self {
            position,
            robot_id,
            timestamp,
            severity,
            code,
            message,
            detail,
        }
    }
}

async fn states_at(
    db: &mut PgConnection,
    schema: &str,
    robots: &[String],
    at: Option<DateTime>,
) -> Result<HashMap<String, RobotState>> {
    let rows: Vec<(String, String)> = sqlx::query_as(&format!(
        "SELECT id, last.state FROM unnest($1::text[]) id, LATERAL (
             SELECT state FROM {schema}.robot_states WHERE robot_id = id AND at <= coalesce($2, 'infinity'::timestamptz)
              ORDER BY at DESC, position DESC LIMIT 1) last",
    ))
    .bind(robots)
    .bind(at)
    .fetch_all(db)
    .await?;
    rows.into_iter()
        .map(|(id, state)| Ok((id, serde_json::from_str(&state)?)))
        .collect()
}

impl RobotStates {
    async fn fold(&self, db: &mut PgConnection, schema: &str, facts: &[Fact]) -> Result<()> {
        let (mut readings, mut alarms) = (Vec::new(), Vec::new());
        for fact in facts.iter().filter(|fact| fact.is_news()) {
            match self.0(&fact.subject, &fact.body) {
                Some(Report::State(reading)) => readings.push((fact, reading)),
                Some(Report::Alarm(alarm)) => alarms.push(serde_json::json!({
                    "position": fact.position, "robot_id": fact.robot_id, "at": fact.received_at, "severity": alarm.severity, "alarm": alarm,
                })),
                _ => {}
            }
        }
        let robots: Vec<String> = readings
            .iter()
            .map(|(fact, _)| fact.robot_id.clone())
            .collect();
        let mut states = states_at(db, schema, &robots, None).await?;
        let (mut times, mut positions, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (fact, reading) in readings {
            let known = states.entry(fact.robot_id.clone()).or_default();
            known.observe(fact.received_at, reading);
            times.push(known.at);
            positions.push(fact.position);
            texts.push(serde_json::to_string(known)?);
        }
        sqlx::query(&format!(
            "WITH states AS (INSERT INTO {schema}.robot_states SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::bigint[], $4::text[]))
             INSERT INTO {schema}.alarms SELECT * FROM jsonb_populate_recordset(NULL::{schema}.alarms, $5)",
        )).bind(robots).bind(times).bind(positions).bind(texts).bind(serde_json::Value::from(alarms)).execute(db).await?;
        Ok(())
    }
}

impl Projection for RobotStates {
    fn spec(&self) -> Spec {
        SPEC
    }

    fn tables(&self) -> Vec<(&'static str, &'static str)> {
        vec![("robot_states", "position"), ("alarms", "position")]
    }

    fn create(&self, schema: &str) -> String {
        format!(
            "CREATE TABLE {schema}.robot_states (robot_id text, at timestamptz, position bigint, state text NOT NULL, PRIMARY KEY (robot_id, at, position));
             CREATE TABLE {schema}.alarms (position bigint PRIMARY KEY, robot_id text, at timestamptz, severity text, alarm jsonb);
             CREATE INDEX ON {schema}.alarms (robot_id, position);
             CREATE INDEX ON {schema}.alarms (at);"
        )
    }

    fn apply<'a>(
        &'a self,
        _: &'a Log,
        db: &'a mut PgConnection,
        schema: &'a str,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        self.fold(db, schema, &batch.facts).boxed()
    }
}

impl Views {
    pub fn reader(&self) -> Reader {
        self.reader
    }

    /// Each robot's state, in the same order: now, or at a past moment at which the robots stood as given.
    pub async fn states(&self, robots: &[&Robot], at: Option<DateTime>) -> Result<Vec<RobotState>> {
        self.fresh(SPEC).await?;
        let ids: Vec<String> = robots
            .iter()
            .map(|robot| robot.robot_id.to_string())
            .collect();
        let mut states = states_at(&mut *self.log.pool().acquire().await?, LIVE, &ids, at).await?;
        let mut samples = self.log.latest_samples(&ids).await?;
        if let Some(at) = at {
            samples.retain(|sample| sample.received_at <= at);
            samples.extend(self.log.last_samples(&ids, at - LOOK_BACK, at).await?);
        }
        for sample in samples {
            if let Some(Report::State(reading)) = (self.reader)(&sample.subject, &sample.body) {
                states
                    .entry(sample.robot_id)
                    .or_default()
                    .observe(sample.received_at, reading);
            }
        }
        Ok(robots
            .iter()
            .map(|robot| {
                let mut known = robot.last_state.clone();
                known.merge(states.remove(robot.robot_id.as_str()).unwrap_or_default());
                known
            })
            .collect())
    }

    pub async fn state(&self, robot: &Robot, at: Option<DateTime>) -> Result<RobotState> {
        Ok(self.states(&[robot], at).await?.pop().unwrap_or_default())
    }

    /// The alarms and log lines of some robots, or of all.
    pub async fn alarms(
        &self,
        robots: Option<&[String]>,
        severity: Option<&str>,
        page: Page,
    ) -> Result<Vec<StoredAlarm>> {
        self.fresh(SPEC).await?;
        let (beyond, order, start) = if page.newest_first {
            ("<", "DESC", i64::MAX)
        } else {
            (">", "ASC", 0)
        };
        let rows: Vec<(i64, String, DateTime, sqlx::types::Json<Alarm>)> = sqlx::query_as(&format!(
            "SELECT position, robot_id, at, alarm FROM read.alarms
              WHERE ($1::text[] IS NULL OR robot_id = ANY($1)) AND ($2::text IS NULL OR severity = upper($2)) AND position {beyond} $3
                AND at BETWEEN coalesce($4, '-infinity'::timestamptz) AND coalesce($5, 'infinity'::timestamptz) ORDER BY position {order} LIMIT $6",
        )).bind(robots).bind(severity).bind(page.cursor.unwrap_or(start)).bind(page.from).bind(page.to).bind(page.limit as i64)
        .persistent(false).fetch_all(self.log.pool()).await?;
        Ok(rows
            .into_iter()
            .map(|(position, robot_id, at, alarm)| {
                StoredAlarm::new(position, robot_id, at, alarm.0)
            })
            .collect())
    }

    pub async fn alarm_counts(
        &self,
        robots: &[String],
        since: DateTime,
    ) -> Result<BTreeMap<String, i64>> {
        self.fresh(SPEC).await?;
        let counts = sqlx::query_as(
            "SELECT severity, count(*) FROM read.alarms WHERE at >= $1 AND robot_id = ANY($2) GROUP BY 1",
        );
        Ok(counts
            .bind(since)
            .bind(robots)
            .fetch_all(self.log.pool())
            .await?
            .into_iter()
            .collect())
    }
}
