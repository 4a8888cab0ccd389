//! The table of each aggregate, and the columns that it can be listed by.

use std::collections::BTreeSet;

use retrace_domain::{
    alert::{Alert, AlertKind, AlertSeverity},
    execution::{Execution, ExecutionStatus},
    map::{MapHeader, MapStatus, Route},
    mission::{Mission, MissionStatus},
    replay::{ReplaySession, ReplayStatus},
    robot::{Robot, Service},
    schedule::Schedule,
    sim::{SimSession, SimStatus},
    study::{Study, StudyStatus},
    task::{AssignmentMode, Task, TaskOrigin, TaskStatus, TaskType},
    teach::{Ask, TeachSession, TeachStatus},
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::{Role, User},
    webhook::Webhook,
};
use strum::VariantNames;

use super::{Column, Listed, Match};

const FLAG: Match = Match::Word(&["true", "false"]);

const fn column<E>(
    name: &'static str,
    matching: Match,
    value: fn(&E) -> Option<String>,
) -> Column<E> {
    Column {
        name,
        matching,
        value,
    }
}

/// A value that is not null.
fn text(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

/// The ids of the missions that any version of this one pins, in order and joined by spaces.
fn pinned_missions(mission: &Mission) -> Option<String> {
    let mut ids = BTreeSet::new();
    for version in mission.versions.values() {
        for pin in version.pins() {
            ids.insert(pin.mission_id.to_string());
        }
    }
    if ids.is_empty() {
        return None;
    }
    let ids: Vec<String> = ids.into_iter().collect();
    Some(ids.join(" "))
}

impl Listed for Mission {
    const TABLE: &'static str = "missions";
    const COLUMNS: &'static [Column<Self>] = &[
        column("name", Match::Substring, |mission| {
            text(&mission.details.name)
        }),
        column("status", Match::Word(MissionStatus::VARIANTS), |mission| {
            text(mission.status())
        }),
        column("pins", Match::Any, pinned_missions),
    ];
}

impl Listed for TeachSession {
    const TABLE: &'static str = "teach_sessions";
    const VERSION: i32 = 2;
    const COLUMNS: &'static [Column<Self>] = &[
        column("robotId", Match::Exact, |session| text(&session.robot_id)),
        column("status", Match::Word(TeachStatus::VARIANTS), |session| {
            text(session.status)
        }),
        column("awaiting", Match::Word(Ask::VARIANTS), |session| {
            text(session.ask()?)
        }),
    ];
}

impl Listed for Execution {
    const TABLE: &'static str = "executions";
    const COLUMNS: &'static [Column<Self>] = &[
        column("robotId", Match::Exact, |execution| {
            text(execution.robot_id.as_ref()?)
        }),
        column(
            "status",
            Match::Word(ExecutionStatus::VARIANTS),
            |execution| text(execution.status),
        ),
        column("missionId", Match::Exact, |execution| {
            text(execution.mission_id)
        }),
        column("taskId", Match::Exact, |execution| text(execution.task_id)),
    ];
}

impl Listed for Task {
    const TABLE: &'static str = "tasks";
    const VERSION: i32 = 3;
    const COLUMNS: &'static [Column<Self>] = &[
        column("robotId", Match::Exact, |task| {
            text(task.robot_id.as_ref()?)
        }),
        column("status", Match::Word(TaskStatus::VARIANTS), |task| {
            text(task.status)
        }),
        column("taskType", Match::Word(TaskType::VARIANTS), |task| {
            text(task.task_type)
        }),
        column(
            "assignmentMode",
            Match::Word(AssignmentMode::VARIANTS),
            |task| text(task.assignment_mode),
        ),
        column("missionId", Match::Exact, |task| text(task.mission_id?)),
        column("mapVersionId", Match::Exact, |task| {
            text(task.map_version_id?)
        }),
        column("held", FLAG, |task| text(task.is_held())),
        column("externalId", Match::Exact, |task| {
            task.terms.external_id.clone()
        }),
        column("loadId", Match::Exact, |task| task.terms.load_id.clone()),
        column("retryOf", Match::Exact, |task| text(task.terms.retry_of?)),
        column("scheduleId", Match::Exact, |task| {
            text(task.terms.schedule_id?)
        }),
        column("origin", Match::Word(TaskOrigin::VARIANTS), |task| {
            text(task.origin()?)
        }),
    ];
}

impl Listed for Robot {
    const TABLE: &'static str = "robots";
    const VERSION: i32 = 2;
    const DEFAULT_FILTERS: &'static [(&'static str, &'static str)] = &[("retired", "false")];
    const COLUMNS: &'static [Column<Self>] = &[
        column("robotId", Match::Exact, |robot| text(&robot.robot_id)),
        column("name", Match::Substring, |robot| text(robot.name())),
        column("connected", FLAG, |robot| text(robot.connected)),
        column("siteId", Match::Exact, |robot| {
            robot.registration.site_id.clone()
        }),
        column("mapVersionId", Match::Exact, |robot| text(robot.map()?)),
        column("service", Match::Word(Service::VARIANTS), |robot| {
            text(robot.service)
        }),
        column("retired", FLAG, |robot| text(robot.retired_at.is_some())),
        column("simulated", FLAG, |robot| text(robot.simulation.is_some())),
    ];
}

impl Listed for User {
    const TABLE: &'static str = "users";
    const COLUMNS: &'static [Column<Self>] = &[
        column("username", Match::Substring, |user| text(&user.username)),
        column("role", Match::Word(Role::VARIANTS), |user| {
            text(user.roles.last()?)
        }),
        column("isDisabled", FLAG, |user| text(user.is_disabled)),
    ];
}

impl Listed for ReplaySession {
    const TABLE: &'static str = "replay_sessions";
    const COLUMNS: &'static [Column<Self>] = &[
        column("robotId", Match::Exact, |replay| text(&replay.robot_id)),
        column("status", Match::Word(ReplayStatus::VARIANTS), |replay| {
            text(replay.status)
        }),
    ];
}

impl Listed for MapHeader {
    const TABLE: &'static str = "maps";
    const COLUMNS: &'static [Column<Self>] = &[
        column("name", Match::Substring, |map| text(&map.name)),
        column("status", Match::Word(MapStatus::VARIANTS), |map| {
            text(map.status)
        }),
        column("isActive", FLAG, |map| text(map.is_active)),
    ];
}

impl Listed for Route {
    const TABLE: &'static str = "routes";
    const COLUMNS: &'static [Column<Self>] = &[
        column("robotId", Match::Exact, |route| {
            text(route.robot_id.as_ref()?)
        }),
        column("taskId", Match::Exact, |route| text(route.task_id?)),
    ];
}

impl Listed for TrafficHold {
    const TABLE: &'static str = "traffic_holds";
    const COLUMNS: &'static [Column<Self>] = &[
        column("mapVersionId", Match::Exact, |hold| {
            text(hold.map_version_id)
        }),
        column("released", FLAG, |hold| text(hold.released_at.is_some())),
    ];
}

impl Listed for TrafficIncident {
    const TABLE: &'static str = "traffic_incidents";
    const COLUMNS: &'static [Column<Self>] = &[
        column("mapVersionId", Match::Exact, |incident| {
            text(incident.map_version_id)
        }),
        column("resolved", FLAG, |incident| {
            text(incident.resolved_at.is_some())
        }),
    ];
}

impl Listed for SimSession {
    const TABLE: &'static str = "sim_sessions";
    const COLUMNS: &'static [Column<Self>] = &[
        column("mapVersionId", Match::Exact, |sim| text(sim.map_version_id)),
        column("status", Match::Word(SimStatus::VARIANTS), |sim| {
            text(sim.status)
        }),
    ];
}

impl Listed for Study {
    const TABLE: &'static str = "studies";
    const COLUMNS: &'static [Column<Self>] = &[
        column("mapVersionId", Match::Exact, |study| {
            text(study.question.map_version_id)
        }),
        column("status", Match::Word(StudyStatus::VARIANTS), |study| {
            text(study.status)
        }),
    ];
}

impl Listed for Alert {
    const TABLE: &'static str = "alerts";
    const COLUMNS: &'static [Column<Self>] = &[
        column("open", FLAG, |alert| text(alert.is_open())),
        column("acknowledged", FLAG, |alert| {
            text(alert.acknowledged_at.is_some())
        }),
        column("kind", Match::Word(AlertKind::VARIANTS), |alert| {
            text(alert.cause.kind)
        }),
        column("severity", Match::Word(AlertSeverity::VARIANTS), |alert| {
            text(alert.cause.kind.severity())
        }),
        column("robotId", Match::Exact, |alert| {
            text(alert.cause.robot_id.as_ref()?)
        }),
        column("taskId", Match::Exact, |alert| text(alert.cause.task_id?)),
    ];
}

impl Listed for Schedule {
    const TABLE: &'static str = "schedules";
    const DEFAULT_FILTERS: &'static [(&'static str, &'static str)] = &[("deleted", "false")];
    const COLUMNS: &'static [Column<Self>] = &[
        column("name", Match::Substring, |schedule| {
            text(&schedule.definition.name)
        }),
        column("deleted", FLAG, |schedule| {
            text(schedule.deleted_at.is_some())
        }),
    ];
}

impl Listed for Webhook {
    const TABLE: &'static str = "webhooks";
    const DEFAULT_FILTERS: &'static [(&'static str, &'static str)] = &[("deleted", "false")];
    const COLUMNS: &'static [Column<Self>] = &[column("deleted", FLAG, |webhook| {
        text(webhook.deleted_at.is_some())
    })];
}
