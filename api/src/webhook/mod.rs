//! Webhooks: the feed, sent to a URL.

mod delivery;
mod receiver;

use std::collections::BTreeSet;

use retrace_domain::{
    DateTime, Refusal, WebhookId,
    user::Role,
    webhook::{Command, Webhook},
};
use retrace_workflows::{Fleet, webhook::NewWebhook};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    feed::{check_position, event_types_for},
    http::{Call, Problem, Reply, Result, Routes},
    resource::{self, Resource},
};
pub(crate) use delivery::deliver_all;

const MAX_TYPES: usize = 50;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Webhook>(routes, Role::Admin);
    routes
        .post("/webhooks", Role::Admin, create)
        .operation("createWebhook", "Have the feed sent to a URL")
        .creates();
    routes
        .post("/webhooks/{id}/seek", Role::Admin, seek)
        .operation("seekWebhook", "Deliver from another position on");
    routes
        .delete("/webhooks/{id}", Role::Admin, delete)
        .operation("deleteWebhook", "End its deliveries");
}

impl Resource for Webhook {
    const PATH: &'static str = "/webhooks";
    type View = WebhookView;

    /// Only the present position is kept.
    async fn views(
        fleet: &Fleet,
        webhooks: Vec<Self>,
        at: Option<DateTime>,
    ) -> Result<Vec<WebhookView>> {
        let mut views = Vec::new();
        for webhook in webhooks {
            let position = match at {
                Some(_) => webhook.after,
                None => fleet.webhooks.position(&webhook).await?,
            };
            views.push(WebhookView {
                position,
                ..webhook.into()
            });
        }
        Ok(views)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WebhookRequest {
    url: String,
    /// Such as `task.completed` or `alert.*`. The default is all.
    types: Option<BTreeSet<String>>,
    /// The position after which it begins. The default is now.
    after: Option<i64>,
}

async fn create(call: Call, body: WebhookRequest) -> Result<Reply<WebhookView>> {
    if call.scope().robots().is_some() {
        return Err(Problem::forbidden(
            "only an Admin with access to all robots has webhooks",
        ));
    }
    let url = receiver::check_url(&body.url, &call.app.config.webhook_hosts);
    let url = url.map_err(|detail| invalid("/url", detail))?;
    let types = body.types.unwrap_or_default();
    if types.len() > MAX_TYPES {
        return Err(invalid("/types", format!("give up to {MAX_TYPES}")));
    }
    event_types_for(&types).map_err(|detail| invalid("/types", detail))?;
    let new = NewWebhook {
        url: url.into(),
        types,
        after: position_or_now(&call, body.after).await?,
        secret: receiver::new_secret(),
    };

    let webhooks = &call.fleet().webhooks;
    let created = webhooks.create(&call.context, &new).await?;
    let id = created.value.webhook_id;
    // A retry under the same Idempotency-Key gets the first request's secret.
    let view = WebhookView {
        secret: webhooks.secret(id).await?,
        ..created.value.into()
    };
    Ok(Reply::new(view)
        .with_etag(created.sequence)
        .created_at(&format!("{}/{id}", Webhook::PATH)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WebhookSeek {
    /// The next delivery is the first item after this position.
    after: i64,
}

async fn seek(call: Call, body: WebhookSeek) -> Result<Reply<WebhookView>> {
    let after = position_or_now(&call, Some(body.after)).await?;
    change(&call, Command::Seek(after)).await
}

async fn delete(call: Call) -> Result<Reply<WebhookView>> {
    change(&call, Command::Delete).await
}

async fn change(call: &Call, command: Command) -> Result<Reply<WebhookView>> {
    let webhook = call
        .fleet()
        .webhooks
        .change(&call.context, call.id()?, &command)
        .await?;
    resource::changed(call, webhook).await
}

async fn position_or_now(call: &Call, given: Option<i64>) -> Result<i64> {
    let head = call.fleet().log.head().await?.event_position;
    let position = given.unwrap_or(head);
    check_position(position, head).map_err(|detail| invalid("/after", detail))?;
    Ok(position)
}

fn invalid(pointer: &str, detail: String) -> Problem {
    Refusal::invalid(pointer, "invalid_value", detail).into()
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Webhook)]
pub(crate) struct WebhookView {
    webhook_id: WebhookId,
    url: String,
    types: BTreeSet<String>,
    /// What its deliveries are signed with. It is shown only when the webhook is created.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    /// Its items up to here have been delivered.
    position: i64,
    /// Present until a delivery succeeds again.
    last_error: Option<String>,
    failing_since: Option<DateTime>,
    created_at: DateTime,
    deleted_at: Option<DateTime>,
}

impl From<Webhook> for WebhookView {
    fn from(webhook: Webhook) -> Self {
        Self {
            webhook_id: webhook.webhook_id,
            url: webhook.url,
            types: webhook.types,
            secret: None,
            position: webhook.after,
            failing_since: webhook.failure.as_ref().map(|failure| failure.since),
            last_error: webhook.failure.map(|failure| failure.error),
            created_at: webhook.created_at,
            deleted_at: webhook.deleted_at,
        }
    }
}
