//! What robots have reported: their state at any moment, and their alarms.
//!
//! The projection keeps what the facts say of a robot's state after each of them. Telemetry is far
//! too frequent for that, so it is laid over the stored state on reading.

mod alarms;
mod states;

use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{
    DateTime,
    robot::{Alarm, Reader, Reading, Report},
};
use retrace_eventlog::{Fact, Log};
use serde::Serialize;
use sqlx::{PgConnection, types::Json};

pub use alarms::StoredAlarm;
use states::stored_states;

use crate::{
    Result,
    projection::{Projection, Schema, Spec, Table},
    source::{Batch, Source},
};

const SPEC: Spec = Spec {
    name: "robot_states",
    version: 2,
    source: Source::Facts,
};

pub(crate) struct RobotStates {
    pub(crate) reader: Reader,
}

/// What the facts of a batch report.
#[derive(Default)]
struct Reports<'a> {
    states: Vec<StateReport<'a>>,
    alarms: Vec<NewAlarm<'a>>,
}

struct StateReport<'a> {
    fact: &'a Fact,
    reading: Reading,
}

/// A row of `alarms`. It goes to Postgres as JSON, so the fields are named as the columns are.
#[derive(Serialize)]
struct NewAlarm<'a> {
    position: i64,
    robot_id: &'a str,
    at: DateTime,
    severity: String,
    alarm: Alarm,
}

/// Rows of `robot_states`, as one array for each column.
#[derive(Default)]
struct NewStates {
    robot_ids: Vec<String>,
    times: Vec<Option<DateTime>>,
    positions: Vec<i64>,
    states: Vec<String>,
}

impl Projection for RobotStates {
    fn spec(&self) -> Spec {
        SPEC
    }

    fn tables(&self) -> Vec<Table> {
        vec![
            Table {
                name: "robot_states",
                row_key: "position",
            },
            Table {
                name: "alarms",
                row_key: "position",
            },
        ]
    }

    fn create_sql(&self, schema: Schema) -> String {
        format!(
            include_str!("../sql/create_robot_states.sql"),
            schema = schema
        )
    }

    fn apply<'a>(
        &'a self,
        _log: &'a Log,
        connection: &'a mut PgConnection,
        schema: Schema,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        self.apply_facts(connection, schema, batch.facts()).boxed()
    }
}

impl RobotStates {
    async fn apply_facts(
        &self,
        connection: &mut PgConnection,
        schema: Schema,
        facts: &[Fact],
    ) -> Result<()> {
        let reports = self.read_reports(facts);
        let new_states = states_after(connection, schema, reports.states).await?;

        let sql = format!(
            "WITH states AS (
                 INSERT INTO {schema}.robot_states
                 SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::bigint[], $4::text[])
             )
             INSERT INTO {schema}.alarms
             SELECT * FROM jsonb_populate_recordset(NULL::{schema}.alarms, $5)"
        );
        sqlx::query(&sql)
            .bind(new_states.robot_ids)
            .bind(new_states.times)
            .bind(new_states.positions)
            .bind(new_states.states)
            .bind(Json(reports.alarms))
            .execute(connection)
            .await?;
        Ok(())
    }

    fn read_reports<'a>(&self, facts: &'a [Fact]) -> Reports<'a> {
        let mut reports = Reports::default();
        for fact in facts.iter().filter(|fact| fact.takes_effect()) {
            let Some(report) = (self.reader)(&fact.subject, &fact.body) else {
                continue;
            };
            match report {
                Report::State(reading) => reports.states.push(StateReport { fact, reading }),
                Report::Alarm(alarm) => reports.alarms.push(NewAlarm {
                    position: fact.position,
                    robot_id: &fact.robot_id,
                    at: fact.received_at,
                    severity: alarm.severity.clone(),
                    alarm,
                }),
                Report::Identity(..)
                | Report::Settings(_)
                | Report::Undelivered(_)
                | Report::Presence(_)
                | Report::Factsheet(_)
                | Report::Ack { .. }
                | Report::RouteRequest(_)
                | Report::Task { .. } => {}
            }
        }
        reports
    }
}

/// The robot's state after each report, carrying on from the last that is stored.
async fn states_after(
    connection: &mut PgConnection,
    schema: Schema,
    reports: Vec<StateReport<'_>>,
) -> Result<NewStates> {
    let robot_ids: Vec<String> = reports
        .iter()
        .map(|report| report.fact.robot_id.clone())
        .collect();
    let mut current = stored_states(connection, schema, &robot_ids, None).await?;

    let mut rows = NewStates {
        robot_ids,
        ..NewStates::default()
    };
    for StateReport { fact, reading } in reports {
        let state = current.entry(fact.robot_id.clone()).or_default();
        state.observe(fact.received_at, reading);
        rows.times.push(state.at);
        rows.positions.push(fact.position);
        rows.states.push(serde_json::to_string(state)?);
    }
    Ok(rows)
}
