//! An alert: something that a person should act on. One cause makes one alert, which resolves when
//! the cause goes.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumIter, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    AlertId, Audience, DateTime, Entity, Refusal, RobotId, ScheduleId, Stamp, TaskId, UnknownWord,
    UserId, WebhookId, task::Task,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub alert_id: AlertId,
    pub cause: Cause,
    pub message: String,
    /// Who created its task. They may see it even if it names no robot.
    pub task_creator: Option<UserId>,
    pub raised_at: DateTime,
    pub acknowledged_at: Option<DateTime>,
    pub acknowledged_by: Option<UserId>,
    pub resolved_at: Option<DateTime>,
}

/// What an alert is about. No two open alerts have the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub kind: AlertKind,
    pub robot_id: Option<RobotId>,
    pub task_id: Option<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule_id: Option<ScheduleId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook_id: Option<WebhookId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_name: Option<String>,
}

impl Cause {
    pub fn of_site(kind: AlertKind) -> Self {
        Self {
            kind,
            robot_id: None,
            task_id: None,
            schedule_id: None,
            webhook_id: None,
            device_name: None,
        }
    }

    pub fn of_robot(kind: AlertKind, robot_id: &RobotId) -> Self {
        Self {
            robot_id: Some(robot_id.clone()),
            ..Self::of_site(kind)
        }
    }

    /// It names no robot, because it stays the same cause when the task is given to one.
    pub fn of_late_task(task: &Task) -> Self {
        Self {
            task_id: Some(task.task_id),
            ..Self::of_site(AlertKind::TaskLate)
        }
    }

    pub fn of_task(kind: AlertKind, task: &Task) -> Self {
        Self {
            robot_id: task.robot_id.clone(),
            task_id: Some(task.task_id),
            ..Self::of_site(kind)
        }
    }

    /// The task of a schedule could not be ordered.
    pub fn of_schedule(schedule_id: ScheduleId) -> Self {
        Self {
            schedule_id: Some(schedule_id),
            ..Self::of_site(AlertKind::TaskFailed)
        }
    }

    pub fn of_device(name: &str) -> Self {
        Self {
            device_name: Some(name.to_owned()),
            ..Self::of_site(AlertKind::DeviceFault)
        }
    }

    pub fn of_webhook(webhook_id: WebhookId) -> Self {
        Self {
            webhook_id: Some(webhook_id),
            ..Self::of_site(AlertKind::WebhookFailing)
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr, EnumIter)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum AlertKind {
    Estop,
    RobotFault,
    RobotOffline,
    BatteryLow,
    TaskFailed,
    TaskLate,
    TaskStuck,
    LoadStranded,
    TrafficBlocked,
    PositionMismatch,
    DuplicateRobot,
    ClockSkew,
    RetiredRobot,
    DeviceFault,
    IngestionStopped,
    DiskLow,
    WebhookFailing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum AlertSeverity {
    Warning,
    Error,
    Critical,
}

impl AlertKind {
    pub fn severity(self) -> AlertSeverity {
        match self {
            Self::Estop | Self::DuplicateRobot | Self::IngestionStopped => AlertSeverity::Critical,
            Self::RobotFault
            | Self::RobotOffline
            | Self::TaskFailed
            | Self::TaskStuck
            | Self::LoadStranded
            | Self::TrafficBlocked
            | Self::PositionMismatch
            | Self::DeviceFault => AlertSeverity::Error,
            Self::BatteryLow
            | Self::TaskLate
            | Self::ClockSkew
            | Self::RetiredRobot
            | Self::DiskLow
            | Self::WebhookFailing => AlertSeverity::Warning,
        }
    }

    /// Whether it tells of something that has happened. Such a cause never goes away, so
    /// acknowledging the alert resolves it.
    pub fn is_about_the_past(self) -> bool {
        matches!(self, Self::TaskFailed | Self::PositionMismatch)
    }
}

#[derive(Clone, Copy)]
pub enum Command {
    /// A person has seen it.
    Acknowledge,
    /// Its cause has gone.
    Resolve,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    AlertRaised {
        alert_id: AlertId,
        cause: Cause,
        message: String,
        task_creator: Option<UserId>,
    },
    AlertAcknowledged {},
    AlertResolved {},
}

impl Alert {
    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    /// Makes it as it was at a time after it was raised.
    pub fn rewind_to(&mut self, time: DateTime) {
        self.resolved_at.take_if(|at| *at > time);
        if self.acknowledged_at.take_if(|at| *at > time).is_some() {
            self.acknowledged_by = None;
        }
    }

    fn acknowledge(&self) -> Vec<Event> {
        let mut events = Vec::new();
        if self.acknowledged_at.is_none() {
            events.push(Event::AlertAcknowledged {});
        }
        if self.cause.kind.is_about_the_past() {
            events.extend(self.resolve());
        }
        events
    }

    fn resolve(&self) -> Vec<Event> {
        if !self.is_open() {
            return Vec::new();
        }
        vec![Event::AlertResolved {}]
    }
}

impl Entity for Alert {
    const TYPE: &'static str = "Alert";
    const CONFINED: bool = true;
    type Id = AlertId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::AlertRaised {
            alert_id,
            cause,
            message,
            task_creator,
        } = event
        else {
            return None;
        };
        Some(Self {
            alert_id,
            cause,
            message,
            task_creator,
            raised_at: stamp.at,
            acknowledged_at: None,
            acknowledged_by: None,
            resolved_at: None,
        })
    }

    fn decide(&self, command: Command, _now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Acknowledge => Ok(self.acknowledge()),
            Command::Resolve => Ok(self.resolve()),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        match event {
            Event::AlertRaised { .. } => {}
            Event::AlertAcknowledged {} => {
                self.acknowledged_at = Some(stamp.at);
                self.acknowledged_by = stamp.by;
            }
            Event::AlertResolved {} => self.resolved_at = Some(stamp.at),
        }
    }

    fn id(&self) -> AlertId {
        self.alert_id
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: self.cause.robot_id.as_ref(),
            owner: self.task_creator,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entity::testing::{given, id, when};

    fn raised_alert(kind: AlertKind) -> Alert {
        let robot_id = "r1".parse().unwrap();
        let raised = Event::AlertRaised {
            alert_id: id(1),
            cause: Cause::of_robot(kind, &robot_id),
            message: String::new(),
            task_creator: None,
        };
        given(raised, [])
    }

    #[test]
    fn acknowledging_leaves_an_alert_open_while_its_cause_lasts() {
        let mut alert = raised_alert(AlertKind::Estop);

        let first = when(&mut alert, Command::Acknowledge);
        let second = when(&mut alert, Command::Acknowledge);

        assert_eq!(first, Ok(vec!["AlertAcknowledged".into()]));
        assert_eq!(second, Ok(vec![]));
        assert!(alert.is_open());
    }

    #[test]
    fn acknowledging_resolves_an_alert_about_the_past() {
        let mut alert = raised_alert(AlertKind::TaskFailed);

        when(&mut alert, Command::Acknowledge).unwrap();

        assert!(!alert.is_open());
    }
}
