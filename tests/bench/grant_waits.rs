//! Measures how long robots wait for grants, by listening on NATS as the robots do.
//!
//! A wait is the time from one of a robot's grants to its next, if the two are for the same route
//! or if the robot has moved in between. Otherwise the robot was idle, and not waiting.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures::{Stream, StreamExt, stream};
use serde::Deserialize;
use tokio::{task::JoinSet, time::sleep};

use crate::{
    figures::{Samples, elapsed_ms, maximum, rounded, spread, time_seconds},
    harness::*,
};

/// The waits in this time after a disturbance are counted with it.
const AFTERMATH: Duration = Duration::from_secs(10);
/// A robot that arrives may take this long to brake after the last grant of its task.
const BRAKING_TIME: Duration = Duration::from_millis(500);

/// Listens until it is dropped.
pub(crate) struct GrantWaits {
    waits_ms: Samples,
    _listener: JoinSet<()>,
}

impl GrantWaits {
    pub(crate) async fn watch(node: &Node) -> Self {
        let client = Tap::on(&node.nats_url(), &[]).await.client;
        let grants = client.subscribe("robots.traffic.control.*").await.unwrap();
        let poses = client.subscribe("robots.telemetry.*").await.unwrap();

        let waits_ms = Samples::default();
        let mut listener = JoinSet::new();
        listener.spawn(listen(stream::select(grants, poses), waits_ms.clone()));
        Self {
            waits_ms,
            _listener: listener,
        }
    }

    /// Forgets the waits so far.
    pub(crate) fn discard(&self) {
        self.waits_ms.take();
    }

    /// Runs a disturbance, and collects the waits up to the end of its aftermath.
    pub(crate) async fn during<T>(&self, disturbance: impl Future<Output = T>) -> Phase {
        let seconds = time_seconds(disturbance).await;
        sleep(AFTERMATH).await;
        Phase {
            seconds,
            waits_ms: self.waits_ms.take(),
        }
    }
}

/// How long a disturbance took, and the waits that are counted with it.
pub(crate) struct Phase {
    seconds: f64,
    waits_ms: Vec<f64>,
}

impl Phase {
    pub(crate) fn longest_wait_ms(&self) -> f64 {
        maximum(&self.waits_ms)
    }

    pub(crate) fn describe(&self) -> Value {
        json!({
            "seconds": rounded(self.seconds),
            "grants": self.waits_ms.len(),
            "waitMs": spread(&self.waits_ms),
        })
    }
}

#[derive(Deserialize)]
struct Envelope {
    payload: Payload,
}

/// The payload of a grant or of a pose. Only a pose has a velocity.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    route_id: Option<String>,
    velocity: Option<Velocity>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Velocity {
    linear_mps: f64,
}

struct LastGrant {
    route_id: Option<String>,
    heard_at: Instant,
    /// The robot has been seen to move since.
    has_moved: bool,
}

async fn listen(mut messages: impl Stream<Item = async_nats::Message> + Unpin, waits_ms: Samples) {
    let mut last_grants: HashMap<String, LastGrant> = HashMap::new();
    while let Some(message) = messages.next().await {
        let robot = message.subject.rsplit('.').next().unwrap();
        let Envelope { payload } = serde_json::from_slice(&message.payload).unwrap();

        if let Some(velocity) = payload.velocity {
            if let Some(last) = last_grants.get_mut(robot)
                && last.heard_at.elapsed() > BRAKING_TIME
                && velocity.linear_mps != 0.0
            {
                last.has_moved = true;
            }
            continue;
        }

        let grant = LastGrant {
            route_id: payload.route_id.clone(),
            heard_at: Instant::now(),
            has_moved: false,
        };
        let previous = last_grants.insert(robot.into(), grant);
        if let Some(previous) = previous
            && (previous.has_moved || previous.route_id == payload.route_id)
        {
            waits_ms.push(elapsed_ms(previous.heard_at));
        }
    }
}
