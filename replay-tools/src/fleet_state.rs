//! The whole fleet, now or at any past moment.

use futures::{StreamExt, TryStreamExt, future::BoxFuture, stream};
use retrace_domain::{
    Claim, DateTime, RobotId, Root,
    robot::{Robot, RobotState},
    task::Task,
};
use retrace_projections::{Query, Scope};

use crate::{AsOf, History, LogPoint, Result};

/// How many robots are read from the log at a time.
const CONCURRENT_LOADS: usize = 8;

pub struct FleetState {
    pub time: DateTime,
    pub position: i64,
    /// The telemetry of that time is gone, so poses are the last that a fact or an event has.
    pub telemetry_expired: bool,
    pub robots: Vec<RobotMoment>,
}

/// One robot at one moment.
pub struct RobotMoment {
    pub robot: Robot,
    /// What it had reported by then.
    pub state: RobotState,
    pub task: Option<Task>,
}

/// What the events say of a robot. Its reported state comes from its messages.
struct RobotWithTask {
    robot: Robot,
    task: Option<Task>,
}

impl History {
    /// The robots that were registered and not retired at a moment. With no moment, it is now.
    pub fn fleet_state<'a>(
        &'a self,
        scope: &'a Scope,
        as_of: Option<AsOf>,
    ) -> BoxFuture<'a, Result<FleetState>> {
        Box::pin(self.read_fleet_state(scope, as_of))
    }

    /// The task that a robot had at a position. With no position, it is the one that it has now.
    pub fn task_at<'a>(
        &'a self,
        robot_id: &'a RobotId,
        position: Option<i64>,
    ) -> BoxFuture<'a, Result<Option<Task>>> {
        Box::pin(async move {
            let task_id = match position {
                Some(position) => self.last_assigned_task_id(robot_id, position).await?,
                None => {
                    let claim = Claim::Robot(robot_id.clone());
                    self.log.claim_owner(&claim.key()).await?
                }
            };
            let Some(task_id) = task_id else {
                return Ok(None);
            };

            let position = position.unwrap_or(i64::MAX);
            let loaded = self.log.load_at::<Root<Task>>(&task_id, position).await?;
            Ok(loaded.aggregate.into_entity().filter(Task::is_active))
        })
    }

    async fn read_fleet_state(&self, scope: &Scope, as_of: Option<AsOf>) -> Result<FleetState> {
        let LogPoint { position, time } = match as_of {
            Some(as_of) => self.resolve(as_of).await?,
            None => {
                let head = self.log.head().await?;
                LogPoint {
                    position: head.event_position,
                    time: retrace_eventlog::now(),
                }
            }
        };
        // The present is read from the projections, and only the past from the log.
        let (past_position, past_time) = match as_of {
            Some(_) => (Some(position), Some(time)),
            None => (None, None),
        };

        let registered = self.robots_registered_by(scope, position).await?;
        let members = self.robots_with_tasks(registered, past_position).await?;
        let robots = self.with_reported_states(members, past_time).await?;

        let horizon = self.log.telemetry_horizon().await?;
        Ok(FleetState {
            time,
            position,
            telemetry_expired: horizon.is_some_and(|horizon| time < horizon),
            robots,
        })
    }

    /// The robots whose first event is no later than the position, as they are now.
    async fn robots_registered_by(&self, scope: &Scope, position: i64) -> Result<Vec<Robot>> {
        let rows = self.views.all::<Robot>(Query::within(scope)).await?;
        let registered = rows.into_iter().filter(|row| row.ordinal <= position);
        Ok(registered.map(|row| row.entity).collect())
    }

    /// Keeps the order of the robots, and leaves out those that were retired.
    async fn robots_with_tasks(
        &self,
        robots: Vec<Robot>,
        position: Option<i64>,
    ) -> Result<Vec<RobotWithTask>> {
        let loads: Vec<_> = robots
            .into_iter()
            .map(|robot| self.robot_with_task(robot, position))
            .collect();
        let loaded: Vec<Option<RobotWithTask>> = stream::iter(loads)
            .buffered(CONCURRENT_LOADS)
            .try_collect()
            .await?;
        Ok(loaded.into_iter().flatten().collect())
    }

    async fn robot_with_task(
        &self,
        current: Robot,
        position: Option<i64>,
    ) -> Result<Option<RobotWithTask>> {
        let id = current.robot_id.clone();
        let robot = match position {
            Some(position) => {
                let loaded = self
                    .log
                    .load_at::<Root<Robot>>(id.as_str(), position)
                    .await?;
                loaded.aggregate.into_entity()
            }
            None => Some(current),
        };
        let task = self.task_at(&id, position).await?;

        match robot {
            Some(robot) if robot.retired_at.is_none() => Ok(Some(RobotWithTask { robot, task })),
            Some(_) | None => Ok(None),
        }
    }

    async fn with_reported_states(
        &self,
        members: Vec<RobotWithTask>,
        time: Option<DateTime>,
    ) -> Result<Vec<RobotMoment>> {
        let robots: Vec<&Robot> = members.iter().map(|member| &member.robot).collect();
        let states = self.views.states(&robots, time).await?;

        let mut moments = Vec::new();
        for (RobotWithTask { robot, task }, state) in members.into_iter().zip(states) {
            moments.push(RobotMoment { robot, state, task });
        }
        Ok(moments)
    }

    /// The task that was last given to a robot by a position. It may have ended since.
    async fn last_assigned_task_id(
        &self,
        robot_id: &RobotId,
        position: i64,
    ) -> Result<Option<String>> {
        let task_id = sqlx::query_scalar(
            "SELECT aggregate_id FROM events
              WHERE event_type = 'TaskAssigned' AND metadata ->> 'robotId' = $1 AND position <= $2
              ORDER BY position DESC
              LIMIT 1",
        )
        .bind(robot_id.as_str())
        .bind(position)
        .fetch_optional(self.log.pool())
        .await
        .map_err(retrace_eventlog::Error::from)?;
        Ok(task_id)
    }
}
