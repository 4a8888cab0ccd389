//! The messages of doors, lifts and stations. They take the same ways through the log as a robot's,
//! under the name of their device in the place of a robot's id.

use retrace_contracts::{decode, device as wire};
use retrace_domain::{
    control::{DeviceMessage, Observations},
    device::{DeviceAction, DeviceReport, DeviceState, REQUEST_LIFETIME, SENDER_PREFIX},
};
use retrace_eventlog::{Fact, Log, Sample};

use crate::{Link, Result, dialect::clean, nats, outbox::MOTION};

const REQUEST_KIND: &str = "device.request";
pub(crate) const STATE_KIND: &str = "device.state";

/// What a device's messages are stored under.
pub(crate) fn sender_id(device_name: &str) -> String {
    format!("{SENDER_PREFIX}{device_name}")
}

/// The name of the device, if this is the subject of a state.
pub(crate) fn name_in(subject: &str) -> Option<String> {
    wire::name_in_state_subject(subject).map(|name| clean(&name))
}

/// A request as a row of the log. It is sent at most once, because a late one could close a door.
pub fn fact_of_request(message: &DeviceMessage) -> Fact {
    let request = &message.request;
    let request_id = request.request_id.to_string();
    let body = wire::Request {
        request_id: request_id.clone(),
        action: write_action(request.action),
        level: request.level.clone(),
    };
    Fact {
        robot_id: sender_id(&request.device_name),
        subject: wire::request_subject(&request.device_name),
        kind: REQUEST_KIND.into(),
        outgoing: true,
        lane: Some(MOTION.into()),
        message_id: Some(request_id.clone()),
        correlation_id: Some(request_id),
        about: request.task_id.map(|id| id.to_string()),
        received_at: message.sent_at,
        expires_at: Some(message.sent_at + REQUEST_LIFETIME),
        body: serde_json::to_vec(&body).expect("texts and words are JSON"),
        ..Fact::default()
    }
}

pub fn write_action(action: DeviceAction) -> wire::Action {
    match action {
        DeviceAction::Open => wire::Action::Open,
        DeviceAction::Close => wire::Action::Close,
        DeviceAction::Call => wire::Action::Call,
        DeviceAction::Release => wire::Action::Release,
        DeviceAction::Prepare => wire::Action::Prepare,
    }
}

/// An error says why the message is a dead letter.
pub(crate) fn read_report(body: &[u8]) -> Result<DeviceReport, String> {
    let status: wire::Status = decode(body).map_err(|error| clean(&error.to_string()))?;
    let text = |field: Option<String>| {
        field
            .filter(|text| !text.is_empty())
            .map(|text| clean(&text))
    };
    Ok(DeviceReport {
        request_id: text(status.request_id),
        level: text(status.level),
        state: match status.state {
            wire::State::Ready => DeviceState::Ready,
            wire::State::Busy => DeviceState::Busy,
            wire::State::Closed => DeviceState::Closed,
            wire::State::Fault => DeviceState::Fault,
        },
    })
}

/// Takes in a stored sample, if it is a device's state.
pub fn recall_device(sample: &Sample, observations: &mut Observations) {
    if let Some(name) = name_in(&sample.subject)
        && let Ok(report) = read_report(&sample.body)
    {
        observations.record_device(&name, sample.received_at, report);
    }
}

/// The last state that is stored of each of these devices, oldest first.
pub async fn last_states(log: &Log, device_names: &[String]) -> Result<Vec<Sample>> {
    let ids: Vec<String> = device_names.iter().map(|name| sender_id(name)).collect();
    let mut samples = log.latest_samples(&ids).await?;
    samples.sort_by_key(|sample| sample.received_at);
    Ok(samples)
}

impl Link {
    /// Publishes a state for a device that does not speak NATS, and returns once a stream has it.
    pub async fn publish_device_state(
        &self,
        device_name: &str,
        status: &wire::Status,
    ) -> Result<()> {
        self.require_connected()?;
        let subject = wire::state_subject(device_name);
        let body = serde_json::to_vec(status).map_err(nats)?;
        let sent = self
            .connection
            .jetstream
            .publish(subject, body.into())
            .await;
        sent.map_err(nats)?.await.map_err(nats)?;
        Ok(())
    }
}
