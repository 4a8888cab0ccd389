//! How a device stands, by its last request and its last report. Every request goes through here,
//! so that it is stored with its message.

use chrono::TimeDelta;

use super::{DeviceMessage, Entry, Inputs, Transaction};
use crate::{
    Refusal,
    device::{DeviceRequest, DeviceRequests, DeviceState, Event},
    map::Device,
};

/// A device that has said nothing for this long after a request is silent.
const ANSWER_TIMEOUT: TimeDelta = TimeDelta::seconds(5);
/// A device is stuck when it has been at a request for this long, and for so many times its usual
/// wait.
const MIN_STUCK_TIME: TimeDelta = TimeDelta::seconds(60);
const USUAL_WAITS_UNTIL_STUCK: f64 = 8.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// It has done what it was last asked, if anything.
    Done,
    Unanswered,
    /// It has answered, and is not done yet.
    Working,
    Silent,
    Stuck,
    ReportsFault,
}

impl Standing {
    /// How an alert goes on after the device's name, if a person should act.
    pub(super) fn complaint(self) -> Option<&'static str> {
        match self {
            Self::Done | Self::Unanswered | Self::Working => None,
            Self::Silent => Some("does not answer"),
            Self::Stuck => Some("does not finish what it was asked"),
            Self::ReportsFault => Some("reports a fault"),
        }
    }
}

impl Inputs {
    pub(super) fn standing_of(&self, device: &Device) -> Standing {
        let observed = self.observations.of_device(&device.name);
        if observed.is_some_and(|observed| observed.report.state == DeviceState::Fault) {
            return Standing::ReportsFault;
        }
        let Some(requests) = self.fleet.get::<DeviceRequests>(&device.name) else {
            return Standing::Done;
        };

        let Some(answer) = observed.filter(|observed| requests.is_answered_by(observed)) else {
            // A late copy of an old answer may have taken the place of the right one just now.
            let since = observed.map(|observed| observed.unchanged_since);
            let since = since.map_or(requests.asked_at, |since| since.max(requests.asked_at));
            return if self.has_outlasted(since, ANSWER_TIMEOUT) {
                Standing::Silent
            } else {
                Standing::Unanswered
            };
        };

        let usual_waits = device.wait_seconds() * USUAL_WAITS_UNTIL_STUCK;
        let limit = MIN_STUCK_TIME.max(TimeDelta::seconds(usual_waits as i64));
        if requests.is_done_by(answer) {
            Standing::Done
        } else if self.has_outlasted(answer.unchanged_since.max(requests.asked_at), limit) {
            Standing::Stuck
        } else {
            Standing::Working
        }
    }
}

impl Transaction {
    /// Makes a request the device's last, and sends it.
    pub(super) fn ask_device(&mut self, request: DeviceRequest) -> Result<(), Refusal> {
        self.origin.correlation_id = request.correlation_id.clone();
        let name = &request.device_name;
        match self.fleet.get::<DeviceRequests>(name) {
            Some(_) => self.execute::<DeviceRequests>(name, request.clone())?,
            None => self.create(Event::DeviceAsked(request.clone()))?,
        };
        self.send_to_device(request);
        Ok(())
    }

    /// Sends a request again, unless another has taken its place meanwhile.
    pub(super) fn ask_device_again(&mut self, request: &DeviceRequest) -> Result<(), Refusal> {
        self.origin.correlation_id = request.correlation_id.clone();
        self.rely_on::<DeviceRequests>(&request.device_name)?;
        self.send_to_device(request.clone());
        Ok(())
    }

    fn send_to_device(&mut self, request: DeviceRequest) {
        let sent_at = self.now();
        self.add(Entry::DeviceMessage(DeviceMessage { request, sent_at }));
    }
}
