//! Runs a [`Runtime`] against the clock and NATS.

use std::{collections::VecDeque, sync::atomic::Ordering, time::Duration};

use async_nats::{
    Client,
    connection::State,
    jetstream::{self, message::PublishMessage},
};
use chrono::Utc;
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::select_all,
};
use serde::Deserialize;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::{Fault, Outgoing, Runtime, TICK_SECONDS};

/// Beyond this many unsent facts, the oldest are given up.
const HELD_FACTS: usize = 10_000;
/// A process that was held up does not make up for more time than this.
const MAX_CATCH_UP: f64 = 1.0;

#[derive(Deserialize)]
struct Injection {
    fault: Fault,
    active: Option<bool>,
}

/// Runs until NATS is closed. `speed` is how much faster than the clock a simulated robot lives.
/// With `takes_faults`, it listens for them on `sim.fault.<robotId>`.
pub async fn run(
    mut robot: Runtime,
    client: Client,
    speed: f64,
    takes_faults: bool,
) -> Result<(), async_nats::SubscribeError> {
    let fault_subject = format!("sim.fault.{}", robot.config.robot_id);
    let mut subscriptions = Vec::new();
    // One subscription for each subject would let a cancellation overtake its assignment, which `control_task` allows for.
    for subject in robot
        .subjects()
        .into_iter()
        .chain(takes_faults.then(|| fault_subject.clone()))
    {
        subscriptions.push(client.subscribe(subject).await?);
    }
    let (mut messages, mut ticks) = (
        select_all(subscriptions),
        interval(Duration::from_secs_f64(TICK_SECONDS)),
    );
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut jetstream = jetstream::new(client.clone());
    jetstream.set_timeout(Duration::from_secs(1));
    let (mut facts, mut sending): (
        VecDeque<Outgoing>,
        Option<BoxFuture<'static, Option<Outgoing>>>,
    ) = (VecDeque::new(), None);
    let (mut stepped, mut owed) = (Instant::now(), 0.0);
    let link = |robot: &Runtime| {
        (client.connection_state() == State::Connected && !robot.link_is_lost())
            .then(|| client.statistics().connects.load(Ordering::Relaxed))
    };
    let mut announced_on = link(&robot);
    loop {
        tokio::select! {
            message = messages.next() => match message {
                None => return Ok(()),
                Some(message) if message.subject.as_str() == fault_subject => match retrace_contracts::decode(&message.payload) {
                    Ok(Injection { fault, active }) => robot.inject(fault, active.unwrap_or(true)),
                    Err(error) => tracing::warn!(%error, "a fault was not understood"),
                },
                Some(message) => if !robot.link_is_lost() { robot.receive(&message.subject, &message.payload, Utc::now()) },
            },
            _ = ticks.tick() => {
                owed += std::mem::replace(&mut stepped, Instant::now()).elapsed().as_secs_f64().min(MAX_CATCH_UP) * speed;
                while owed >= TICK_SECONDS { robot.step(Utc::now()); owed -= TICK_SECONDS; }
            }
            Some(unsent) = OptionFuture::from(sending.as_mut()) => {
                sending = None;
                unsent.into_iter().for_each(|fact| facts.push_front(fact));
            }
        }
        // On disk before any ack or report says so.
        if let Some(file) = robot
            .config
            .state_file
            .as_ref()
            .filter(|_| std::mem::take(&mut robot.unsaved))
            && let Err(error) = robot.memory.save(file)
        {
            tracing::error!(%error, file = %file.display(), "the state could not be saved");
        }
        let linked = link(&robot);
        if std::mem::replace(&mut announced_on, linked) != linked && linked.is_some() {
            robot.announce();
        }
        for message in robot.take_outgoing() {
            if message.fact_id.is_some() {
                if facts.len() >= HELD_FACTS {
                    facts.pop_front();
                }
                facts.push_back(message);
            } else if linked.is_some() && facts.is_empty() {
                // Never ahead of held facts, which would then seem the newer.
                let _ = client.publish(message.subject, message.body.into()).await;
            }
        }
        if sending.is_none() && linked.is_some() {
            sending = facts
                .pop_front()
                .map(|fact| deliver(jetstream.clone(), fact).boxed());
        }
    }
}

/// Gives the fact back if NATS did not confirm it.
async fn deliver(jetstream: jetstream::Context, fact: Outgoing) -> Option<Outgoing> {
    let message = PublishMessage::build()
        .payload(fact.body.clone().into())
        .message_id(fact.fact_id.clone().unwrap_or_default());
    if let Ok(confirmation) = jetstream.send_publish(fact.subject.clone(), message).await
        && confirmation.await.is_ok()
    {
        return None;
    }
    sleep(Duration::from_millis(250)).await;
    Some(fact)
}
