//! Runs a [`Runtime`] that speaks `vda5050` against the clock and an MQTT broker.

use std::{future::pending, time::Duration};

use chrono::Utc;
use retrace_vda5050::{BridgedSubject, Broker, BrokerError, Connection, Incoming, Kind, Passage};
use tokio::{
    task::JoinSet,
    time::{MissedTickBehavior, interval, sleep},
};

use super::{pacer::Pacer, save_memory};
use crate::{dialect::last_will, runtime::Runtime, tick::TICK_SECONDS};

const RECONNECT_DELAY: Duration = Duration::from_millis(500);

/// Never returns. The robot goes on with its base while the broker is away.
pub async fn run_vehicle(mut robot: Runtime, broker: Broker, speed: f64) {
    let mut timer = interval(Duration::from_secs_f64(TICK_SECONDS));
    timer.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut pacer = Pacer::new(speed);
    let mut connection: Option<Connection> = None;
    let mut connecting = JoinSet::new();

    loop {
        if robot.link_is_lost() {
            connection = None;
        } else if connection.is_none() && connecting.is_empty() {
            connecting.spawn(connect(&robot, broker.clone()));
        }

        tokio::select! {
            Some(connected) = connecting.join_next() => {
                connection = connected.ok();
                robot.announce();
            }
            message = next_message(&mut connection) => match message {
                Ok(message) => hand_to_robot(&mut robot, message),
                Err(error) => {
                    tracing::warn!(%error, "the connection has broken");
                    connection = None;
                }
            },
            _ = timer.tick() => {
                for _ in 0..pacer.ticks_due() {
                    robot.step(Utc::now());
                }
            }
        }

        save_memory(&mut robot);
        for message in robot.take_outgoing() {
            if let Some(connection) = &connection
                && let Some(subject) = BridgedSubject::parse(&message.subject)
            {
                // The next state says all that this one does.
                let _ = connection.publish(&subject.topic, message.body);
            }
        }
    }
}

/// Tries until it is connected.
fn connect(robot: &Runtime, broker: Broker) -> impl Future<Output = Connection> + use<> {
    let address = robot.config.address();
    let filters = [Kind::Order, Kind::InstantActions].map(|kind| address.topic(kind).to_string());
    let will = last_will(robot);
    async move {
        let mut has_warned = false;
        loop {
            match broker.connect(&filters, Some(will.clone())).await {
                Ok(connection) => return connection,
                Err(_) if has_warned => {}
                Err(error) => tracing::warn!(%error, "the broker does not answer yet"),
            }
            has_warned = true;
            sleep(RECONNECT_DELAY).await;
        }
    }
}

async fn next_message(connection: &mut Option<Connection>) -> Result<Incoming, BrokerError> {
    match connection {
        Some(connection) => connection.next().await,
        None => pending().await,
    }
}

/// What the broker has kept may be any age, and must move nothing.
fn hand_to_robot(robot: &mut Runtime, message: Incoming) {
    if message.is_retained {
        return;
    }
    let subject = BridgedSubject {
        passage: Passage::Out,
        topic: message.topic,
    };
    robot.receive(&subject.to_string(), &message.body, Utc::now());
}
