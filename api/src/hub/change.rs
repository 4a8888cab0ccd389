//! What each event and each robot message in the logs means for the hub's clients.

use retrace_domain::{
    Entity, RobotId, Root, UserId,
    alert::Alert,
    execution::Execution,
    mission::Mission,
    replay::{self, ReplaySession},
    robot::{self, Reader, Reading, Report, Robot},
    task::Task,
    teach::{self, TeachSession},
    user::User,
};
use retrace_eventlog::{Event, Fact, Log};
use retrace_projections::StoredAlarm;
use serde::Serialize;

use super::{group::Group, protocol::Envelope};
use crate::{
    http::Result,
    resource::{Resource, state_after},
    robot::RobotSession,
    teach::SessionView,
};

pub(super) enum Change {
    /// A frame that is the same for every member of a group.
    Frame {
        group: Group,
        /// It is in the facts for a robot's group, and else in the events.
        position: i64,
        audience: Audience,
        text: String,
    },
    /// A robot has reported a part of its state. Each connection fills in the rest.
    RobotState {
        robot_id: RobotId,
        position: i64,
        envelope: Envelope,
        reading: Box<Reading>,
    },
    Replay {
        session: ReplaySession,
        position: i64,
        was_moved: bool,
    },
    /// This user's access may have changed.
    User(UserId),
    /// A robot may have joined or left a site, which changes the access of users who are limited
    /// to sites.
    RobotSites,
}

pub(super) enum Audience {
    Everybody,
    /// Those who may see this robot, or this user while there is no robot.
    Confined {
        robot_id: Option<RobotId>,
        user_id: Option<UserId>,
    },
}

pub(super) async fn of_event(log: &Log, event: &Event) -> Result<Vec<Change>> {
    match event.aggregate_type.as_str() {
        Mission::TYPE => {
            new_view::<Mission>(log, event, Group::Missions, "teach.mission.updated").await
        }
        Execution::TYPE => {
            new_view::<Execution>(log, event, Group::Missions, "teach.execution.updated").await
        }
        Task::TYPE => new_view::<Task>(log, event, Group::Fleet, "task.status.changed").await,
        Alert::TYPE => new_view::<Alert>(log, event, Group::Fleet, "alert.changed").await,
        Robot::TYPE => of_robot_event(log, event).await,
        TeachSession::TYPE => of_teach_event(log, event).await,
        ReplaySession::TYPE => of_replay_event(log, event).await,
        User::TYPE => Ok(of_user_event(event)),
        // The hub has no topic for the other aggregates.
        _ => Ok(Vec::new()),
    }
}

/// Tells a group how the event's aggregate looks after it.
async fn new_view<E: Resource>(
    log: &Log,
    event: &Event,
    group: Group,
    topic: &str,
) -> Result<Vec<Change>> {
    let Some(entity) = state_after::<E>(log, event).await? else {
        return Ok(Vec::new());
    };
    let audience = audience_of(&entity);
    let view = E::View::from(entity);
    Ok(vec![frame(event, group, audience, topic, &view)])
}

async fn of_robot_event(log: &Log, event: &Event) -> Result<Vec<Change>> {
    let Some(robot) = state_after::<Robot>(log, event).await? else {
        return Ok(Vec::new());
    };
    let mut changes = Vec::new();
    let may_change_its_site = matches!(
        log.decode::<Root<Robot>>(event)?.change,
        robot::Event::RobotRegistered { .. }
            | robot::Event::RegistrationChanged(_)
            | robot::Event::RobotReinstated(_)
    );
    if may_change_its_site {
        changes.push(Change::RobotSites);
    }

    let mut state = robot.last_state.clone();
    if robot.connected {
        state.at = Some(event.recorded_at);
    }
    let session = RobotSession::of(&robot, &state);
    let audience = audience_of(&robot);
    let topic = "robot.session.updated";
    changes.push(frame(event, Group::Fleet, audience, topic, &session));
    Ok(changes)
}

async fn of_teach_event(log: &Log, event: &Event) -> Result<Vec<Change>> {
    let Some(session) = state_after::<TeachSession>(log, event).await? else {
        return Ok(Vec::new());
    };
    let group = Group::Teach(session.id());
    let mut changes = Vec::new();
    let is_new_point = matches!(
        log.decode::<Root<TeachSession>>(event)?.change,
        teach::Event::PointRecorded { capture: None, .. }
    );
    if is_new_point && let Some((point, _)) = session.points.last() {
        let audience = audience_of(&session);
        let topic = "teach.point.created";
        changes.push(frame(event, group.clone(), audience, topic, point));
    }

    let audience = audience_of(&session);
    let view = SessionView::from(session);
    let topic = "teach.session.updated";
    changes.push(frame(event, group, audience, topic, &view));
    Ok(changes)
}

async fn of_replay_event(log: &Log, event: &Event) -> Result<Vec<Change>> {
    let Some(session) = state_after::<ReplaySession>(log, event).await? else {
        return Ok(Vec::new());
    };
    let was_moved = matches!(
        log.decode::<Root<ReplaySession>>(event)?.change,
        replay::Event::ReplayMoved { .. }
    );
    Ok(vec![Change::Replay {
        session,
        position: event.position,
        was_moved,
    }])
}

fn of_user_event(event: &Event) -> Vec<Change> {
    match event.aggregate_id.parse() {
        Ok(user_id) => vec![Change::User(user_id)],
        Err(_) => Vec::new(),
    }
}

fn audience_of<E: Entity>(entity: &E) -> Audience {
    if !E::CONFINED {
        return Audience::Everybody;
    }
    let audience = entity.audience();
    Audience::Confined {
        robot_id: audience.robot_id.cloned(),
        user_id: audience.owner,
    }
}

fn frame(
    event: &Event,
    group: Group,
    audience: Audience,
    topic: &str,
    payload: &impl Serialize,
) -> Change {
    Change::Frame {
        group,
        position: event.position,
        audience,
        text: envelope_of(event).frame(topic, payload),
    }
}

fn envelope_of(event: &Event) -> Envelope {
    let metadata = event.metadata().unwrap_or_default();
    Envelope {
        timestamp: event.recorded_at,
        correlation_id: Some(metadata.correlation_id),
        robot_id: metadata.robot_id,
        position: Some(event.position),
    }
}

pub(super) fn of_fact(fact: Fact, read_report: Reader) -> Option<Change> {
    if !fact.takes_effect() {
        return None;
    }
    let report = read_report(&fact.subject, &fact.body)?;
    let robot_id: RobotId = fact.robot_id.parse().ok()?;
    let envelope = Envelope {
        timestamp: fact.received_at,
        correlation_id: fact.correlation_id,
        robot_id: Some(fact.robot_id.clone()),
        position: Some(fact.position),
    };

    match report {
        Report::State(reading) => Some(Change::RobotState {
            robot_id,
            position: fact.position,
            envelope,
            reading: Box::new(reading),
        }),
        Report::Alarm(alarm) => {
            let alarm = StoredAlarm::new(fact.position, fact.robot_id, fact.received_at, alarm);
            Some(Change::Frame {
                group: Group::Robot(robot_id),
                position: fact.position,
                // Only those who may see the robot have joined its group.
                audience: Audience::Everybody,
                text: envelope.frame("robot.alarm.event", &alarm),
            })
        }
        // What these change is told through the events that they lead to.
        Report::Identity(..)
        | Report::Settings(_)
        | Report::Ack { .. }
        | Report::RouteRequest(_)
        | Report::Undelivered(_)
        | Report::Presence(_)
        | Report::Factsheet(_)
        | Report::Task { .. } => None,
    }
}
