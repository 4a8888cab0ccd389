//! Webhooks, with their secrets and how far each has come.

use std::collections::BTreeSet;

use retrace_domain::{
    Entity, Refusal, WebhookId,
    control::Tracked,
    webhook::{Command, Event, Webhook},
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

const MAX_WEBHOOKS: usize = 50;

pub struct NewWebhook {
    pub url: String,
    pub types: BTreeSet<String>,
    pub after: i64,
    pub secret: String,
}

#[derive(Clone)]
pub struct Webhooks {
    pub(crate) log: Log,
}

impl Webhooks {
    pub async fn create(&self, context: &Context, new: &NewWebhook) -> Result<Versioned<Webhook>> {
        if self.all().await?.len() >= MAX_WEBHOOKS {
            let detail = format!("there are {MAX_WEBHOOKS} webhooks; delete one first");
            return Err(Refusal::conflict("too_many_webhooks", detail).into());
        }
        let webhook_id = new_id();
        let created = &Event::WebhookCreated {
            webhook_id,
            url: new.url.clone(),
            types: new.types.clone(),
            after: new.after,
        };
        context
            .run(&self.log, |unit| async move {
                unit.store_secret(secret_name(webhook_id), new.secret.clone());
                unit.create(&webhook_id, created.clone()).await
            })
            .await
    }

    pub async fn change(
        &self,
        context: &Context,
        id: WebhookId,
        command: &Command,
    ) -> Result<Versioned<Webhook>> {
        context.execute(&self.log, &id, &|| command.clone()).await
    }

    /// Those that are not deleted, from the log.
    pub async fn all(&self) -> Result<Vec<Webhook>> {
        let unit = UnitOfWork::unscoped(&self.log);
        let mut webhooks = Vec::new();
        for id in self
            .log
            .open_streams(Webhook::TYPE, Webhook::CLOSING_EVENTS)
            .await?
        {
            if let Ok(id) = id.parse() {
                webhooks.push(unit.get::<Webhook>(&id).await?);
            }
        }
        Ok(webhooks)
    }

    /// A webhook that came with an imported history has none, and so delivers nothing.
    pub async fn secret(&self, id: WebhookId) -> Result<Option<String>> {
        Ok(self.log.secret(&secret_name(id)).await?)
    }

    /// All its items up to this position have been delivered.
    pub async fn position(&self, webhook: &Webhook) -> Result<i64> {
        let saved = self.log.checkpoint(&checkpoint_name(webhook)).await?;
        Ok(saved.max(webhook.after))
    }

    pub async fn save_position(&self, webhook: &Webhook, position: i64) -> Result<()> {
        Ok(self
            .log
            .advance_checkpoint(&checkpoint_name(webhook), position)
            .await?)
    }
}

fn secret_name(id: WebhookId) -> String {
    format!("webhook:{id}")
}

/// Each seek begins another checkpoint, so a delivery that was under way can't undo it.
fn checkpoint_name(webhook: &Webhook) -> String {
    format!("webhook:{}:{}", webhook.webhook_id, webhook.seek_count)
}
