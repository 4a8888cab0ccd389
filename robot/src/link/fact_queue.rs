//! Holds a robot's facts until JetStream has confirmed them.
//!
//! Only one is on its way at a time, and one that fails is tried again first, so they arrive in
//! order.

use std::{collections::VecDeque, future, time::Duration};

use async_nats::{
    Client,
    jetstream::{self, context::PublishError, message::PublishMessage},
};
use futures::{FutureExt, future::BoxFuture};
use tokio::time::sleep;

use crate::outgoing::Outgoing;

/// Beyond this many unsent facts, the oldest are given up.
const MAX_HELD_FACTS: usize = 10_000;
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_millis(250);

pub(super) struct FactQueue {
    jetstream: jetstream::Context,
    held: VecDeque<Outgoing>,
    /// The delivery of the fact that is on its way. It gives the fact back if it fails.
    delivery: Option<BoxFuture<'static, Result<(), Outgoing>>>,
}

impl FactQueue {
    pub(super) fn new(client: Client) -> Self {
        let mut jetstream = jetstream::new(client);
        jetstream.set_timeout(CONFIRMATION_TIMEOUT);
        Self {
            jetstream,
            held: VecDeque::new(),
            delivery: None,
        }
    }

    /// Whether no fact waits for its turn. One may still be on its way.
    pub(super) fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub(super) fn push(&mut self, fact: Outgoing) {
        if self.held.len() >= MAX_HELD_FACTS {
            self.held.pop_front();
        }
        self.held.push_back(fact);
    }

    /// Sends the oldest fact, unless one is already on its way.
    pub(super) fn start_delivery(&mut self) {
        if self.delivery.is_none()
            && let Some(fact) = self.held.pop_front()
        {
            self.delivery = Some(deliver(self.jetstream.clone(), fact).boxed());
        }
    }

    /// Drives the delivery to its end, and never returns if there is none. If this is canceled, the
    /// next call carries on with the same delivery.
    pub(super) async fn finish_delivery(&mut self) {
        let Some(delivery) = &mut self.delivery else {
            return future::pending().await;
        };
        let result = delivery.await;

        self.delivery = None;
        if let Err(fact) = result {
            self.held.push_front(fact);
        }
    }
}

async fn deliver(jetstream: jetstream::Context, fact: Outgoing) -> Result<(), Outgoing> {
    if publish(&jetstream, &fact).await.is_ok() {
        return Ok(());
    }
    sleep(RETRY_DELAY).await;
    Err(fact)
}

/// The id lets JetStream drop the copy if an earlier try did arrive.
async fn publish(jetstream: &jetstream::Context, fact: &Outgoing) -> Result<(), PublishError> {
    let message = PublishMessage::build()
        .payload(fact.body.clone().into())
        .message_id(fact.fact_id.clone().unwrap_or_default());

    let confirmation = jetstream
        .send_publish(fact.subject.clone(), message)
        .await?;
    confirmation.await?;
    Ok(())
}
