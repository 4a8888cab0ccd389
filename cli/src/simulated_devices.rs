//! Plays doors, lifts and stations on NATS, for `sim` and `demo`.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use async_nats::{Client, Message};
use chrono::{DateTime, TimeDelta, Utc};
use futures::{StreamExt, stream::select};
use retrace_contracts::{decode, device as wire};
use retrace_domain::map::Device;
use retrace_robot::{DeviceFault, SimulatedDevice};
use retrace_robot_link::Credentials;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

const TICK: Duration = Duration::from_millis(50);
/// A simulated device is ready in this share of the wait that its map expects.
const SHARE_OF_EXPECTED_WAIT: f64 = 0.5;

/// A device that is to be played.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Part {
    pub(crate) name: String,
    expected_wait_seconds: f64,
}

#[derive(Clone)]
pub(crate) struct ScheduledDeviceFault {
    pub(crate) device_name: String,
    pub(crate) fault: DeviceFault,
    pub(crate) after_seconds: f64,
    pub(crate) for_seconds: Option<f64>,
}

impl From<&Device> for Part {
    fn from(device: &Device) -> Self {
        Self {
            name: device.name.clone(),
            expected_wait_seconds: device.wait_seconds(),
        }
    }
}

impl ScheduledDeviceFault {
    fn is_active(&self, seconds: f64) -> bool {
        let ends_after_seconds = self.after_seconds + self.for_seconds.unwrap_or(f64::INFINITY);
        (self.after_seconds..ends_after_seconds).contains(&seconds)
    }
}

/// The devices run until the result is dropped. `speed` is how much faster than the clock they live.
pub(crate) async fn launch(
    credentials: &Credentials,
    parts: Vec<Part>,
    faults: Vec<ScheduledDeviceFault>,
    speed: f64,
) -> Result<JoinSet<()>> {
    let client = credentials.connect().await?;
    let requests = client.subscribe(wire::REQUEST_SUBJECTS).await?;
    let states = client.subscribe(wire::STATE_SUBJECTS).await?;

    let mut cast = Cast::new(client, parts, faults, speed);
    let mut running = JoinSet::new();
    running.spawn(async move {
        let mut messages = select(requests, states);
        let mut ticks = tokio::time::interval(TICK);
        loop {
            tokio::select! {
                Some(message) = messages.next() => cast.hear(&message),
                _ = ticks.tick() => cast.step().await,
            }
        }
    });
    Ok(running)
}

/// All devices that are played.
struct Cast {
    client: Client,
    devices: BTreeMap<String, SimulatedDevice>,
    faults: Vec<ScheduledDeviceFault>,
    speed: f64,
    began_at: DateTime<Utc>,
}

impl Cast {
    fn new(
        client: Client,
        parts: Vec<Part>,
        faults: Vec<ScheduledDeviceFault>,
        speed: f64,
    ) -> Self {
        let mut devices = BTreeMap::new();
        for part in parts {
            let seconds = part.expected_wait_seconds * SHARE_OF_EXPECTED_WAIT / speed;
            let time_to_get_ready = TimeDelta::milliseconds((seconds * 1000.0) as i64);
            devices.insert(part.name, SimulatedDevice::new(time_to_get_ready));
        }
        Self {
            client,
            devices,
            faults,
            speed,
            began_at: Utc::now(),
        }
    }

    fn hear(&mut self, message: &Message) {
        if let Some(name) = wire::name_in_request_subject(&message.subject)
            && let Some(device) = self.devices.get_mut(&name)
            && let Ok(request) = decode(&message.payload)
        {
            device.receive(request, Utc::now());
        }

        // Nobody may say that a real door is open but that door.
        if let Some(name) = wire::name_in_state_subject(&message.subject)
            && decode::<wire::Status>(&message.payload).is_ok_and(|status| !status.simulated)
            && self.devices.remove(&name).is_some()
        {
            tracing::warn!(
                device = name,
                "a real device has this name, so it is no longer played"
            );
        }
    }

    async fn step(&mut self) {
        let now = Utc::now();
        let seconds = (now - self.began_at).as_seconds_f64() * self.speed;
        for (name, device) in &mut self.devices {
            let mut faults = self
                .faults
                .iter()
                .filter(|fault| fault.device_name == *name);
            let active = faults.find(|fault| fault.is_active(seconds));
            device.set_fault(active.map(|active| active.fault));
            device.step(now);

            for status in device.take_outgoing() {
                let body = serde_json::to_vec(&status).unwrap_or_default();
                // A request that stays unanswered comes again.
                if let Err(error) = self
                    .client
                    .publish(wire::state_subject(name), body.into())
                    .await
                {
                    tracing::warn!(%error, device = name, "a state was not sent");
                }
            }
        }
    }
}
