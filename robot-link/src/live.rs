//! The channel between traffic control and the robots. It has a connection of its own and bypasses
//! the database, so that neither a busy node nor a slow commit holds up a pose or a grant.

use std::sync::Arc;

use async_nats::{Client, connection::State};
use futures::{StreamExt, stream::select_all};
use retrace_domain::{
    DateTime,
    control::{Message, Observations},
};
use retrace_eventlog::now;
use retrace_vda5050::BridgedSubject;

use crate::{
    Link, Presence, Result,
    dialect::{self, Channel},
    nats, vehicle_ids,
};

/// The subjects on which robots say where they are and how they move.
const MOTION_REPORTS: [&str; 6] = [
    "robots.telemetry.*",
    "robots.traffic.state.*",
    "robot.*.telemetry.pose",
    "robot.*.telemetry.motion",
    "robot.*.route.progress",
    BridgedSubject::FRESH,
];

#[derive(Clone)]
pub struct LiveChannel {
    client: Client,
    presence: Arc<Presence>,
}

impl Link {
    /// The connection is served by the runtime that this is called on.
    pub async fn open_live_channel(&self) -> Result<LiveChannel> {
        let client = self.credentials.connect().await?;
        Ok(LiveChannel {
            client,
            presence: self.presence.clone(),
        })
    }
}

/// Notes a robot's report of its state, ahead of ingestion.
pub fn preview(subject: &str, body: &[u8], at: DateTime, observations: &mut Observations) {
    let Some(channel) = Channel::of(subject) else {
        return;
    };
    let Ok(received) = dialect::decode(&channel, body) else {
        return;
    };
    match channel {
        Channel::Nats(subject) => observations.preview(subject.robot_id, at, received),
        Channel::Mqtt(subject) => {
            let name = vehicle_ids::name_in(&subject);
            if let Some(robot_id) = observations.id_of_vehicle(&name).cloned() {
                observations.preview(robot_id.as_str(), at, received);
            }
        }
    }
}

impl LiveChannel {
    /// Notes every robot's motion as it is reported. It is stored as usual, through its stream.
    pub async fn follow_motion(&self) -> Result<()> {
        let mut subscriptions = Vec::new();
        for subject in MOTION_REPORTS {
            let subscription = self.client.subscribe(subject).await.map_err(nats)?;
            subscriptions.push(subscription);
        }

        let mut messages = select_all(subscriptions);
        while let Some(message) = messages.next().await {
            preview(
                &message.subject,
                &message.payload,
                now(),
                &mut self.presence.observations(),
            );
        }
        Err(nats("the connection was closed"))
    }

    /// A grant is stored as telemetry, when it comes back through its stream. While NATS is away it
    /// is dropped, because the client would send it late.
    pub async fn send_grant(&self, grant: Message) -> Result<()> {
        if self.client.connection_state() != State::Connected {
            return Ok(());
        }
        self.client
            .publish(grant.subject, grant.body.into())
            .await
            .map_err(nats)
    }
}
