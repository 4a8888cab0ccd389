//! Any aggregate, and the whole fleet, at any past moment.

use futures::{StreamExt, TryStreamExt, stream};
use retrace_domain::{
    Claim, DateTime, Entity, Root,
    alert::Alert,
    execution::Execution,
    map::{MapVersion, Route},
    mission::Mission,
    replay::ReplaySession,
    robot::{Robot, RobotState},
    sim::SimSession,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
};
use retrace_eventlog::{Event, EventFilter};
use retrace_projections::{Query, Scope};
use serde::Serialize;
use serde_json::Value;

use crate::{AsOf, History, Result};

macro_rules! aggregates {
    ($($entity:ty),*) => {
        /// Each type of aggregate, and whether access to it follows access to a robot.
        pub const AGGREGATE_TYPES: &[(&str, bool)] = &[$((<$entity>::TYPE, <$entity>::CONFINED)),*];

        impl History {
            /// The state at a position of an aggregate whose type is only known by name.
            pub async fn state_by_name(&self, aggregate_type: &str, id: &str, position: i64) -> Result<Value> {
                $(if aggregate_type == <$entity>::TYPE {
                    return Ok(serde_json::json!(self.log.load_at::<Root<$entity>>(id, position).await?.aggregate));
                })*
                Ok(Value::Null)
            }
        }
    };
}

aggregates!(
    Mission,
    TeachSession,
    Execution,
    Task,
    Robot,
    User,
    ReplaySession,
    MapVersion,
    Route,
    TrafficHold,
    TrafficIncident,
    Alert,
    SimSession
);

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventRecord {
    pub position: i64,
    pub recorded_at: DateTime,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: i64,
    pub event_type: String,
    pub event_version: String,
    /// `user:ID`, `robot:ID` or `system`.
    pub actor: String,
    pub correlation_id: String,
    /// `fact:POSITION`, if a robot's message caused it.
    pub cause: Option<String>,
    pub robot_id: Option<String>,
    pub payload: Value,
    pub hash: String,
}

impl EventRecord {
    pub fn new(event: Event, scope: &Scope) -> Self {
        let metadata = event.metadata().unwrap_or_default();
        let mut stored: Value = serde_json::from_str(&event.payload).unwrap_or_default();
        let mut payload = stored
            .pointer_mut(&format!("/change/{}", event.event_type))
            .map(Value::take)
            .unwrap_or(stored);
        // A mission is shared by all, but the session that it was taught in belongs to one robot.
        if let Some(fields) = payload.as_object_mut().filter(|_| *scope != Scope::All) {
            fields.remove("taughtIn");
        }
        let hash = event
            .hash
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let Event {
            position,
            recorded_at,
            aggregate_type,
            aggregate_id,
            sequence,
            event_type,
            event_version,
            ..
        } = event;
        Self {
            position,
            recorded_at,
            aggregate_type,
            aggregate_id,
            sequence,
            event_type,
            event_version,
            actor: metadata.actor,
            correlation_id: metadata.correlation_id,
            cause: metadata.cause,
            robot_id: metadata.robot_id,
            payload,
            hash,
        }
    }
}

pub struct RobotMoment {
    pub robot: Robot,
    pub state: RobotState,
    pub task: Option<Task>,
}

pub struct FleetState {
    pub time: DateTime,
    pub position: i64,
    /// Poses are then the last that a fact or an event has.
    pub telemetry_expired: bool,
    pub robots: Vec<RobotMoment>,
}

/// Restricts a search of the whole log to what the user may see.
pub(crate) fn confine(filter: EventFilter, scope: &Scope) -> EventFilter {
    let open = AGGREGATE_TYPES
        .iter()
        .filter(|(_, confined)| !confined)
        .map(|(name, _)| (*name).to_owned());
    EventFilter {
        confined: scope
            .robots()
            .map(|robots| (robots.to_vec(), open.collect())),
        ..filter
    }
}

impl History {
    /// The position and the time that belong together.
    pub async fn resolve(&self, as_of: AsOf) -> Result<(i64, DateTime)> {
        match as_of {
            AsOf::Time(moment) => Ok((self.log.position_at(moment.time).await?, moment.time)),
            AsOf::Position(position) => {
                let position = position.min(self.log.head().await?.event_position);
                let event = self
                    .log
                    .events(
                        &EventFilter {
                            after: position - 1,
                            until: Some(position),
                            ..EventFilter::default()
                        },
                        1,
                    )
                    .await?
                    .pop();
                Ok((
                    position,
                    event.map_or(DateTime::UNIX_EPOCH, |event| event.recorded_at),
                ))
            }
        }
    }

    pub async fn events(
        &self,
        scope: &Scope,
        filter: EventFilter,
        limit: usize,
    ) -> Result<Vec<EventRecord>> {
        Ok(self
            .log
            .events(&confine(filter, scope), limit)
            .await?
            .into_iter()
            .map(|event| EventRecord::new(event, scope))
            .collect())
    }

    pub async fn fleet_state(&self, scope: &Scope, as_of: Option<AsOf>) -> Result<FleetState> {
        let (position, time) = match as_of {
            Some(as_of) => self.resolve(as_of).await?,
            None => (
                self.log.head().await?.event_position,
                retrace_eventlog::now(),
            ),
        };
        let known = self
            .views
            .all::<Robot>(Query::within(scope))
            .await?
            .into_iter()
            .filter(|row| row.ordinal <= position);
        let moments: Vec<_> = known
            .map(|row| async move {
                let id = row.entity.robot_id.clone();
                let robot = match as_of {
                    Some(_) => {
                        self.log
                            .load_at::<Root<Robot>>(id.as_str(), position)
                            .await?
                            .aggregate
                            .0
                    }
                    None => Some(row.entity),
                };
                let task = self.task_at(&id, as_of.map(|_| position)).await?;
                Ok::<_, crate::Error>(
                    robot
                        .filter(|robot| robot.retired_at.is_none())
                        .map(|robot| (robot, task)),
                )
            })
            .collect();
        let pairs: Vec<_> = stream::iter(moments)
            .buffered(8)
            .try_collect::<Vec<_>>()
            .await?
            .into_iter()
            .flatten()
            .collect();
        let states = self
            .views
            .states(
                &pairs.iter().map(|(robot, _)| robot).collect::<Vec<_>>(),
                as_of.map(|_| time),
            )
            .await?;
        let telemetry_expired = self
            .log
            .telemetry_horizon()
            .await?
            .is_some_and(|horizon| time < horizon);
        let robots = pairs
            .into_iter()
            .zip(states)
            .map(|((robot, task), state)| RobotMoment { robot, state, task })
            .collect();
        Ok(FleetState {
            time,
            position,
            telemetry_expired,
            robots,
        })
    }

    /// The task that a robot has, or had at a position.
    pub async fn task_at(
        &self,
        robot: &retrace_domain::RobotId,
        at: Option<i64>,
    ) -> Result<Option<Task>> {
        let task = match at {
            None => self.log.claim_owner(&Claim::Robot(robot.clone()).key()).await?,
            Some(position) => sqlx::query_scalar(
                "SELECT aggregate_id FROM events WHERE event_type = 'TaskAssigned' AND metadata ->> 'robotId' = $1 AND position <= $2
                  ORDER BY position DESC LIMIT 1",
            ).bind(robot.as_str()).bind(position).fetch_optional(self.log.pool()).await.map_err(retrace_eventlog::Error::from)?,
        };
        let Some(id) = task else { return Ok(None) };
        Ok(self
            .log
            .load_at::<Root<Task>>(&id, at.unwrap_or(i64::MAX))
            .await?
            .aggregate
            .0
            .filter(Task::is_active))
    }
}
