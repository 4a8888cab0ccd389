//! Delivers the feed to each webhook: in order, at least once, and for as long as it takes.
//!
//! One node does so at a time. Each webhook has a task of its own, so a dead receiver delays no
//! other.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use retrace_domain::{
    Entity, WebhookId,
    webhook::{Command, Webhook},
};
use retrace_eventlog::{EventFilter, Events, Follower, Lease};
use retrace_projections::Scope;
use retrace_workflows::Context;
use tokio::{
    task::{AbortHandle, JoinSet},
    time::sleep,
};

use super::receiver::{Receiver, check_url};
use crate::{
    App,
    feed::{Item, Reader, event_types_for},
    http::{Problem, Result},
};

const LEASE: &str = "webhooks";
const BATCH_SIZE: usize = 100;
/// The pause after a failure doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The pause after the database has failed.
const RESTART_PAUSE: Duration = Duration::from_secs(1);

/// Returns when the node stops.
pub(crate) async fn deliver_all(app: Arc<App>) {
    let mut stopping = app.config.stopping.clone();
    tokio::select! {
        _ = stopping.wait_for(|&is_stopping| is_stopping) => {}
        () = take_turns(&app) => {}
    }
}

async fn take_turns(app: &Arc<App>) {
    // A site with no webhook is spared the renewals of a lease.
    let mut changes = follow_webhooks(app);
    while changes.wait_for_batch(1).await.is_err() {
        sleep(RESTART_PAUSE).await;
    }

    loop {
        let lease = app.fleet.log.lease(LEASE).await;
        tokio::select! {
            () = lease.keep() => {}
            () = run_couriers(app, &lease) => {}
        }
    }
}

fn follow_webhooks(app: &App) -> Follower<Events> {
    Follower::events(
        &app.fleet.log,
        &[Webhook::TYPE],
        EventFilter::of_type(Webhook::TYPE, 0),
    )
}

async fn run_couriers(app: &Arc<App>, lease: &Lease) {
    loop {
        let Err(problem) = keep_couriers_running(app, lease).await;
        tracing::debug!(?problem, "the deliveries start over");
        sleep(RESTART_PAUSE).await;
    }
}

/// Keeps one courier running for each webhook, and starts it anew after a seek.
async fn keep_couriers_running(app: &Arc<App>, lease: &Lease) -> Result<Infallible> {
    let mut changes = follow_webhooks(app);
    let mut tasks = JoinSet::new();
    let mut couriers: BTreeMap<(WebhookId, u32), AbortHandle> = BTreeMap::new();
    let key_of = |webhook: &Webhook| (webhook.webhook_id, webhook.seek_count);
    loop {
        changes.move_to(app.fleet.log.head().await?.event_position);
        let webhooks = app.fleet.webhooks.all().await?;

        let is_outdated =
            |key: &_, _: &mut _| webhooks.iter().all(|webhook| key_of(webhook) != *key);
        for (_, courier) in couriers.extract_if(.., is_outdated) {
            courier.abort();
        }
        while tasks.try_join_next().is_some() {}

        for webhook in webhooks {
            couriers.entry(key_of(&webhook)).or_insert_with(|| {
                let courier = Courier {
                    app: app.clone(),
                    lease: lease.clone(),
                    is_failing: webhook.failure.is_some(),
                    webhook,
                };
                tasks.spawn(courier.run())
            });
        }
        changes.wait_for_batch(1).await?;
    }
}

/// Delivers to one webhook.
struct Courier {
    app: Arc<App>,
    lease: Lease,
    webhook: Webhook,
    is_failing: bool,
}

impl Courier {
    async fn run(mut self) {
        loop {
            let Err(problem) = self.deliver_from_saved_position().await;
            tracing::debug!(?problem, "the delivery of a webhook starts over");
            sleep(RESTART_PAUSE).await;
        }
    }

    async fn deliver_from_saved_position(&mut self) -> Result<Infallible> {
        let fleet = self.app.fleet.clone();
        let receiver = self.receiver().await?;
        let event_types = event_types_for(&self.webhook.types).map_err(Problem::internal)?;
        let mut saved = fleet.webhooks.position(&self.webhook).await?;
        let mut reader = Reader::new(&fleet, event_types, saved);
        loop {
            for item in reader.read(&Scope::All, BATCH_SIZE).await? {
                self.deliver(&receiver, &item).await?;
                fleet
                    .webhooks
                    .save_position(&self.webhook, item.position)
                    .await?;
                saved = item.position;
            }
            if reader.position() > saved {
                saved = reader.position();
                fleet.webhooks.save_position(&self.webhook, saved).await?;
            }
            reader.wait().await;
        }
    }

    /// Never returns for a webhook that can't be delivered to until the node is set up otherwise.
    async fn receiver(&mut self) -> Result<Receiver> {
        let secret = self
            .app
            .fleet
            .webhooks
            .secret(self.webhook.webhook_id)
            .await?;
        let secret = secret.ok_or("it came with an imported history, and has no secret".to_owned());
        let url = check_url(&self.webhook.url, &self.app.config.webhook_hosts);
        match secret.and_then(|secret| Receiver::new(url?, &secret)) {
            Ok(receiver) => Ok(receiver),
            Err(error) => {
                self.note(Command::NoteFailure(error)).await?;
                std::future::pending().await
            }
        }
    }

    async fn deliver(&mut self, receiver: &Receiver, item: &Item) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        loop {
            // A node that was paused past its lease would send an old item after newer ones.
            if !self.lease.is_held() {
                return Err(Problem::overloaded("another node may have taken over"));
            }
            match receiver.deliver(item).await {
                Ok(()) if self.is_failing => return self.note(Command::NoteSuccess).await,
                Ok(()) => return Ok(()),
                Err(error) => self.note(Command::NoteFailure(error)).await?,
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn note(&mut self, command: Command) -> Result<()> {
        let webhooks = &self.app.fleet.webhooks;
        let changed = webhooks
            .change(&Context::system(), self.webhook.webhook_id, &command)
            .await?;
        self.is_failing = changed.value.failure.is_some();
        Ok(())
    }
}
