//! A door, a lift or a station that is only simulated. Like the [`Runtime`](crate::Runtime) it has
//! no I/O and no clock.

use chrono::{DateTime, TimeDelta, Utc};
use retrace_contracts::device::{Action, Request, State, Status};
use serde::Deserialize;

/// A slow device takes this many times as long.
const SLOW_FACTOR: i32 = 4;
/// Closing and releasing take this long.
const RELEASE_TIME: TimeDelta = TimeDelta::milliseconds(500);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceFault {
    /// It stops where it is, and says so.
    Fault,
    /// It stops where it is, and neither hears nor says anything.
    Silent,
    Slow,
}

/// Give it requests with [`receive`](Self::receive) and time with [`step`](Self::step), and publish
/// what [`take_outgoing`](Self::take_outgoing) returns.
pub struct SimulatedDevice {
    /// How long a door takes to open, and a lift to get to another level.
    time_to_get_ready: TimeDelta,
    request: Option<Request>,
    /// When it will have done what it was asked. `None` once it has.
    done_at: Option<DateTime<Utc>>,
    is_open: bool,
    /// Where a lift is, or has last been.
    level: Option<String>,
    fault: Option<DeviceFault>,
    outbox: Vec<Status>,
}

impl SimulatedDevice {
    pub fn new(time_to_get_ready: TimeDelta) -> Self {
        Self {
            time_to_get_ready,
            request: None,
            done_at: None,
            is_open: false,
            level: None,
            fault: None,
            outbox: Vec::new(),
        }
    }

    /// Whether a robot can really pass it.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Where a lift really is, or has last been.
    pub fn level(&self) -> Option<&str> {
        self.level.as_deref()
    }

    pub fn receive(&mut self, request: Request, now: DateTime<Utc>) {
        if self.fault == Some(DeviceFault::Silent) {
            return;
        }
        let is_new = self.request.as_ref() != Some(&request);
        if is_new && self.fault != Some(DeviceFault::Fault) {
            self.begin(request, now);
        }
        self.report();
    }

    fn begin(&mut self, request: Request, now: DateTime<Utc>) {
        let is_there = request.level.is_none() || request.level == self.level;
        let mut duration = match request.action {
            Action::Close | Action::Release => RELEASE_TIME,
            Action::Open | Action::Call | Action::Prepare => self.time_to_get_ready,
        };
        if self.fault == Some(DeviceFault::Slow) {
            duration = duration * SLOW_FACTOR;
        }

        self.is_open &= is_there && opens(request.action);
        self.done_at = (!self.is_open).then(|| now + duration);
        self.request = Some(request);
    }

    pub fn step(&mut self, now: DateTime<Utc>) {
        let is_stopped = matches!(self.fault, Some(DeviceFault::Fault | DeviceFault::Silent));
        if is_stopped || self.done_at.take_if(|done_at| *done_at <= now).is_none() {
            return;
        }
        if let Some(request) = &self.request {
            self.is_open = opens(request.action);
            self.level = request.level.clone().or(self.level.take());
        }
        self.report();
    }

    /// Starts a fault, or with none, ends it.
    pub fn set_fault(&mut self, fault: Option<DeviceFault>) {
        if fault != self.fault {
            self.fault = fault;
            self.report();
        }
    }

    fn report(&mut self) {
        let state = match self.fault {
            Some(DeviceFault::Silent) => return,
            Some(DeviceFault::Fault) => State::Fault,
            Some(DeviceFault::Slow) | None if self.done_at.is_some() => State::Busy,
            Some(DeviceFault::Slow) | None if self.is_open => State::Ready,
            Some(DeviceFault::Slow) | None => State::Closed,
        };
        self.outbox.push(Status {
            request_id: self
                .request
                .as_ref()
                .map(|request| request.request_id.clone()),
            state,
            level: self.level.clone(),
            simulated: true,
        });
    }

    /// What it has to publish, in order.
    pub fn take_outgoing(&mut self) -> Vec<Status> {
        std::mem::take(&mut self.outbox)
    }
}

fn opens(action: Action) -> bool {
    match action {
        Action::Open | Action::Call | Action::Prepare => true,
        Action::Close | Action::Release => false,
    }
}
