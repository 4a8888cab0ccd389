//! The feed: the public account of what has happened, in order, from any position on.

mod event_stream;
mod item;
mod reader;

use std::{collections::BTreeSet, time::Duration};

use axum::response::Response;
use retrace_domain::user::Role;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use utoipa::ToSchema;

use crate::{
    auth::Urgency,
    http::{Answer, Call, Param, Problem, Reply, Result, Routes, Schemas},
};
pub(crate) use item::{Item, event_types_for};
pub(crate) use reader::Reader;

const MAX_WAIT_SECONDS: u64 = 50;
/// A read that has found nothing in this time answers with how far it has come.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(5);

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/feed", Role::Viewer, read)
        .operation("readFeed", "What has happened after a position")
        .takes(&[
            Param::integer("after", "The last answer's `position`. The default is 0"),
            Param::text(
                "types",
                "Joined by commas, such as `task.completed,alert.*`",
            ),
            Param::integer("waitSeconds", "How long to wait for an item, up to 50"),
            Param::LIMIT,
        ]);
}

#[derive(Serialize, ToSchema)]
struct FeedPage {
    items: Vec<Item>,
    /// The `after` of the next request.
    position: i64,
}

enum FeedAnswer {
    Page(FeedPage),
    Stream(Response),
}

impl Answer for FeedAnswer {
    fn content(schemas: &mut Schemas) -> Value {
        let mut content = Reply::<FeedPage>::content(schemas);
        content["text/event-stream"] = json!({});
        content
    }

    fn into_response(self) -> Result<Response> {
        match self {
            Self::Page(page) => Reply::new(page).into_response(),
            Self::Stream(response) => Ok(response),
        }
    }
}

async fn read(call: Call) -> Result<FeedAnswer> {
    let given_types = call.query_text("types").map(|text| text.split(','));
    let patterns: BTreeSet<String> = given_types
        .into_iter()
        .flatten()
        .map(str::to_owned)
        .collect();
    let event_types =
        event_types_for(&patterns).map_err(|detail| Problem::parameter("types", detail))?;
    let reader = Reader::new(call.fleet(), event_types, starting_position(&call).await?);

    if call.event_stream.is_some() {
        return Ok(FeedAnswer::Stream(event_stream::open(&call, reader)?));
    }
    Ok(FeedAnswer::Page(next_page(&call, reader).await?))
}

async fn starting_position(call: &Call) -> Result<i64> {
    let last_event_id = call
        .event_stream
        .as_ref()
        .and_then(|stream| stream.last_event_id.as_ref());
    let after = match last_event_id {
        Some(id) => id
            .parse()
            .map_err(|_| Problem::malformed("Last-Event-ID must be a position"))?,
        None => call.query_value("after")?.unwrap_or(0),
    };
    let head = call.fleet().log.head().await?.event_position;
    check_position(after, head).map_err(|detail| Problem::parameter("after", detail))?;
    Ok(after)
}

/// A client from before a restore may be past the end, and would silently miss what comes next.
pub(crate) fn check_position(position: i64, head: i64) -> Result<(), String> {
    if !(0..=head).contains(&position) {
        return Err(format!("must be from 0 to {head}, where the log ends"));
    }
    Ok(())
}

async fn next_page(call: &Call, mut reader: Reader) -> Result<FeedPage> {
    let limit = call.fetch_limit()? - 1;
    let wait_seconds = call.query_value("waitSeconds")?.unwrap_or(0);
    if wait_seconds > MAX_WAIT_SECONDS {
        return Err(Problem::parameter(
            "waitSeconds",
            format!("must be from 0 to {MAX_WAIT_SECONDS}"),
        ));
    }
    let wait_ends_at = Instant::now() + Duration::from_secs(wait_seconds);
    let search_ends_at = wait_ends_at.max(Instant::now() + MAX_SEARCH_TIME);

    let mut stopping = call.app.config.stopping.clone();
    let mut principal = call.principal()?.clone();
    loop {
        let items = reader.read(&principal.scope, limit).await?;
        let ends_at = if reader.is_at_the_end() {
            wait_ends_at
        } else {
            search_ends_at
        };
        if !items.is_empty() || Instant::now() >= ends_at || *stopping.borrow() {
            return Ok(FeedPage {
                items,
                position: reader.position(),
            });
        }
        tokio::select! {
            () = reader.wait() => {}
            () = sleep_until(ends_at) => {}
            _ = stopping.changed() => {}
        }
        // The caller's key may have been ended, or their access changed, while they waited.
        principal = call
            .app
            .principal_of(principal.claims, Urgency::Ordinary)
            .await?;
    }
}
