//! An alert: something that a person should act on. One cause makes one alert, which resolves when the cause goes.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumIter, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{AlertId, DateTime, Entity, Refusal, RobotId, Stamp, TaskId, UnknownWord, UserId};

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

    /// It tells of something that has happened. That never goes away, so acknowledging it resolves it.
    pub fn is_about_the_past(self) -> bool {
        matches!(self, Self::TaskFailed | Self::PositionMismatch)
    }
}

/// What an alert is about. No two open alerts have the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub kind: AlertKind,
    pub robot_id: Option<RobotId>,
    pub task_id: Option<TaskId>,
}

impl Cause {
    pub fn of_robot(kind: AlertKind, robot_id: &RobotId) -> Self {
        Self {
            kind,
            robot_id: Some(robot_id.clone()),
            task_id: None,
        }
    }

    pub fn of_task(kind: AlertKind, task: &crate::task::Task) -> Self {
        Self {
            kind,
            robot_id: task.robot_id.clone(),
            task_id: Some(task.task_id),
        }
    }
}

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

#[derive(Clone, Copy)]
pub enum Command {
    Acknowledge,
    Resolve,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::AsRefStr, strum::VariantNames)]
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

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let mut events = Vec::new();
        let resolves = match command {
            Command::Resolve => true,
            Command::Acknowledge => {
                if self.acknowledged_at.is_none() {
                    events.push(Event::AlertAcknowledged {});
                }
                self.cause.kind.is_about_the_past()
            }
        };
        if resolves && self.is_open() {
            events.push(Event::AlertResolved {});
        }
        Ok(events)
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

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (self.cause.robot_id.as_ref(), self.task_creator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entity::testing::*;

    fn raised(kind: AlertKind) -> Alert {
        let cause = Cause::of_robot(kind, &"r1".parse().unwrap());
        given(
            Event::AlertRaised {
                alert_id: id(1),
                cause,
                message: String::new(),
                task_creator: None,
            },
            [],
        )
    }

    #[test]
    fn acknowledging_leaves_an_alert_open_while_its_cause_lasts() {
        let mut alert = raised(AlertKind::Estop);
        assert_eq!(
            when(&mut alert, Command::Acknowledge),
            Ok(vec!["AlertAcknowledged".into()])
        );
        assert_eq!(when(&mut alert, Command::Acknowledge), Ok(vec![]));
        assert!(alert.is_open());
    }

    #[test]
    fn acknowledging_resolves_an_alert_about_the_past() {
        let mut alert = raised(AlertKind::TaskFailed);
        when(&mut alert, Command::Acknowledge).unwrap();
        assert!(!alert.is_open());
    }
}
