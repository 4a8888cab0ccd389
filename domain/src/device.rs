//! What doors, lifts and stations are asked, and what their answers mean.
//!
//! A device has one request at a time, which is in the log. It is ready only by an answer to that
//! request, so nothing that it said before can let a robot through.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, Display, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, DeviceRequestId, Entity, Refusal, RobotId, Stamp, TaskId,
    map::{DeviceKind, MapName, is_same_name},
};

/// Facts and telemetry of a device are stored under its name with this in front, which no robot's
/// id can have.
pub const SENDER_PREFIX: &str = "device:";
/// A request that has waited this long to be sent is dropped, and its next repeat goes instead.
pub const REQUEST_LIFETIME: TimeDelta = TimeDelta::seconds(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum DeviceAction {
    Open,
    Close,
    Call,
    Release,
    Prepare,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeviceState {
    Ready,
    Busy,
    Closed,
    Fault,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceRequest {
    pub request_id: DeviceRequestId,
    pub device_name: String,
    pub action: DeviceAction,
    /// Where a lift is called to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// The map whose traffic control has asked.
    pub map: MapName,
    /// For whom, and for which of its tasks.
    pub robot_id: RobotId,
    pub task_id: Option<TaskId>,
    /// That of the task, so that the request shows in its trace.
    pub correlation_id: Option<String>,
}

/// A device's last request.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceRequests {
    pub last: DeviceRequest,
    pub asked_at: DateTime,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
pub enum Event {
    DeviceAsked(DeviceRequest),
}

/// What a device has said of itself.
#[derive(Debug, Clone, PartialEq)]
pub struct DeviceReport {
    pub request_id: Option<String>,
    pub state: DeviceState,
    pub level: Option<String>,
}

/// A device's last report.
#[derive(Debug, Clone)]
pub struct DeviceObservation {
    pub report: DeviceReport,
    pub heard_at: DateTime,
    /// Since when it has said the same.
    pub unchanged_since: DateTime,
}

impl DeviceAction {
    /// What makes a device of some kind ready.
    pub(crate) fn to_open(kind: DeviceKind) -> Self {
        match kind {
            DeviceKind::Door => Self::Open,
            DeviceKind::Lift => Self::Call,
            DeviceKind::Station => Self::Prepare,
        }
    }

    /// What tells a device of some kind that no robot needs it.
    pub(crate) fn to_release(kind: DeviceKind) -> Self {
        match kind {
            DeviceKind::Door => Self::Close,
            DeviceKind::Lift | DeviceKind::Station => Self::Release,
        }
    }

    pub fn opens(self) -> bool {
        match self {
            Self::Open | Self::Call | Self::Prepare => true,
            Self::Close | Self::Release => false,
        }
    }
}

impl DeviceRequests {
    /// A report that names no request answers the last one, if it came after that.
    pub(crate) fn is_answered_by(&self, observed: &DeviceObservation) -> bool {
        match &observed.report.request_id {
            Some(id) => id.parse() == Ok(self.last.request_id),
            None => observed.heard_at >= self.asked_at,
        }
    }

    /// Whether the device says that it has done what it was asked.
    pub(crate) fn is_done_by(&self, observed: &DeviceObservation) -> bool {
        let report = &observed.report;
        let is_as_asked = match report.state {
            DeviceState::Ready if self.last.action.opens() => self.is_at_asked_level(report),
            DeviceState::Ready => self.last.action == DeviceAction::Release,
            DeviceState::Closed => !self.last.action.opens(),
            DeviceState::Busy | DeviceState::Fault => false,
        };
        is_as_asked && self.is_answered_by(observed)
    }

    /// A lift has to name its level, or else the request.
    fn is_at_asked_level(&self, report: &DeviceReport) -> bool {
        match (&self.last.level, &report.level) {
            (Some(asked), Some(reported)) => is_same_name(asked, reported),
            (Some(_), None) => report.request_id.is_some(),
            (None, _) => true,
        }
    }
}

impl Entity for DeviceRequests {
    const TYPE: &'static str = "DeviceRequests";
    /// A request names a robot, so only users with access to all robots see it.
    const CONFINED: bool = true;
    type Id = String;
    type Command = DeviceRequest;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::DeviceAsked(last) = event;
        Some(Self {
            last,
            asked_at: stamp.at,
        })
    }

    fn decide(&self, request: DeviceRequest, _: DateTime) -> Result<Vec<Event>, Refusal> {
        Ok(vec![Event::DeviceAsked(request)])
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        let Event::DeviceAsked(request) = event;
        self.last = request;
        self.asked_at = stamp.at;
    }

    fn id(&self) -> String {
        self.last.device_name.clone()
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    const ASKED_AT: DateTime = DateTime::UNIX_EPOCH;

    fn call_to(level: &str) -> DeviceRequests {
        let last = DeviceRequest {
            request_id: Uuid::from_u128(2).into(),
            device_name: "lift".into(),
            action: DeviceAction::Call,
            level: Some(level.into()),
            map: MapName::new("Site"),
            robot_id: "r1".parse().unwrap(),
            task_id: None,
            correlation_id: None,
        };
        DeviceRequests {
            last,
            asked_at: ASKED_AT,
        }
    }

    fn ready(request: Option<u128>, level: Option<&str>, seconds_later: i64) -> DeviceObservation {
        let heard_at = ASKED_AT + TimeDelta::seconds(seconds_later);
        DeviceObservation {
            report: DeviceReport {
                request_id: request.map(|number| Uuid::from_u128(number).to_string()),
                state: DeviceState::Ready,
                level: level.map(str::to_owned),
            },
            heard_at,
            unchanged_since: heard_at,
        }
    }

    #[test]
    fn a_lift_has_come_when_it_is_ready_at_the_level_or_for_the_request() {
        let call = call_to("L2");

        assert!(call.is_done_by(&ready(Some(2), None, 1)));
        assert!(call.is_done_by(&ready(None, Some("l2"), 1)));
    }

    #[test]
    fn a_lift_has_not_come_by_an_old_answer_or_at_another_level() {
        let call = call_to("L2");

        assert!(!call.is_done_by(&ready(Some(1), Some("L2"), 1)));
        assert!(!call.is_done_by(&ready(None, Some("L2"), -1)));
        assert!(!call.is_done_by(&ready(Some(2), Some("L1"), 1)));
        assert!(!call.is_done_by(&ready(None, None, 1)));
    }
}
