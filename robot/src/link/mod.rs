//! Runs a [`Runtime`] against the clock and NATS.

mod fact_queue;
mod mqtt;
mod pacer;

use std::{sync::atomic::Ordering, time::Duration};

use async_nats::{Client, Message, SubscribeError, Subscriber, connection::State};
use chrono::Utc;
use futures::{StreamExt, stream::SelectAll};
use serde::Deserialize;
use tokio::time::{MissedTickBehavior, interval};

use crate::{config::Fault, runtime::Runtime, tick::TICK_SECONDS};
use fact_queue::FactQueue;
pub use mqtt::run_vehicle;
use pacer::Pacer;

/// A message on `sim.fault.<robotId>`.
#[derive(Deserialize)]
struct FaultInjection {
    fault: Fault,
    /// True unless given.
    active: Option<bool>,
}

/// Runs until NATS is closed. `speed` is how much faster than the clock a simulated robot lives.
/// With `takes_faults`, it listens for them on `sim.fault.<robotId>`.
pub async fn run(
    mut robot: Runtime,
    client: Client,
    speed: f64,
    takes_faults: bool,
) -> Result<(), SubscribeError> {
    let fault_subject = format!("sim.fault.{}", robot.config.robot_id);
    let mut subjects = robot.subjects();
    if takes_faults {
        subjects.push(fault_subject.clone());
    }
    let mut messages = subscribe(&client, subjects).await?;

    let mut timer = interval(Duration::from_secs_f64(TICK_SECONDS));
    timer.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut pacer = Pacer::new(speed);
    let mut facts = FactQueue::new(client.clone());
    let mut last_connection = connection_number(&client, &robot);

    loop {
        tokio::select! {
            message = messages.next() => match message {
                Some(message) => hand_to_robot(&mut robot, &message, &fault_subject),
                None => return Ok(()),
            },
            _ = timer.tick() => {
                for _ in 0..pacer.ticks_due() {
                    robot.step(Utc::now());
                }
            }
            () = facts.finish_delivery() => {}
        }

        // What it remembers is on disk before any ack or report says so.
        save_memory(&mut robot);

        let connection = connection_number(&client, &robot);
        let is_connected = connection.is_some();
        if is_connected && connection != last_connection {
            robot.announce();
        }
        last_connection = connection;

        for message in robot.take_outgoing() {
            if message.fact_id.is_some() {
                facts.push(message);
            } else if is_connected && facts.is_empty() {
                // Telemetry never goes ahead of held facts, which would then seem the newer.
                let _ = client.publish(message.subject, message.body.into()).await;
            }
        }
        if is_connected {
            facts.start_delivery();
        }
    }
}

/// There is no order between subscriptions, so a cancellation may overtake its assignment. The
/// runtime allows for that.
async fn subscribe(
    client: &Client,
    subjects: Vec<String>,
) -> Result<SelectAll<Subscriber>, SubscribeError> {
    let mut subscriptions = SelectAll::new();
    for subject in subjects {
        let subscription = client.subscribe(subject).await?;
        subscriptions.push(subscription);
    }
    Ok(subscriptions)
}

/// `None` while the robot can't reach NATS. The number changes with each new connection, so even a
/// reconnect between two looks is noticed.
fn connection_number(client: &Client, robot: &Runtime) -> Option<u64> {
    if client.connection_state() != State::Connected || robot.link_is_lost() {
        return None;
    }
    Some(client.statistics().connects.load(Ordering::Relaxed))
}

fn hand_to_robot(robot: &mut Runtime, message: &Message, fault_subject: &str) {
    if message.subject.as_str() == fault_subject {
        inject_fault(robot, &message.payload);
    } else if !robot.link_is_lost() {
        robot.receive(&message.subject, &message.payload, Utc::now());
    }
}

fn inject_fault(robot: &mut Runtime, body: &[u8]) {
    match retrace_contracts::decode(body) {
        Ok(FaultInjection { fault, active }) => robot.inject(fault, active.unwrap_or(true)),
        Err(error) => tracing::warn!(%error, "a fault was not understood"),
    }
}

fn save_memory(robot: &mut Runtime) {
    let Some(file) = &robot.config.state_file else {
        return;
    };
    if !robot.needs_saving {
        return;
    }

    robot.needs_saving = false;
    if let Err(error) = robot.memory.save(file) {
        tracing::error!(%error, file = %file.display(), "the state could not be saved");
    }
}
