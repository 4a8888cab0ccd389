//! Sends the feed as server-sent events, until the client leaves or may no longer read it.

use std::{convert::Infallible, sync::Arc};

use axum::response::{
    IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures::{StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;

use super::Reader;
use crate::{
    App,
    auth::{Principal, Urgency},
    http::{Call, Problem, Result},
};

const BATCH_SIZE: usize = 100;

struct Connection {
    app: Arc<App>,
    principal: Principal,
    reader: Reader,
    _permit: OwnedSemaphorePermit,
}

pub(super) fn open(call: &Call, reader: Reader) -> Result<Response> {
    let permit = call.app.feed_streams.clone().try_acquire_owned();
    let connection = Connection {
        app: call.app.clone(),
        principal: call.principal()?.clone(),
        _permit: permit
            .map_err(|_| Problem::overloaded("too many streams of the feed are open"))?,
        reader,
    };

    // An id with no data is no event, and tells a client where to resume before it has had any.
    let start = Event::default().id(connection.reader.position().to_string());
    let batches = stream::unfold(connection, |mut connection| async {
        let events = connection.next_events().await?;
        Some((stream::iter(events), connection))
    });
    let events = stream::iter([start])
        .chain(batches.flatten())
        .map(Ok::<Event, Infallible>);
    Ok(Sse::new(events)
        .keep_alive(KeepAlive::default())
        .into_response())
}

impl Connection {
    /// `None` ends the stream. A client then connects again, and resumes or is told why it can't.
    async fn next_events(&mut self) -> Option<Vec<Event>> {
        let mut stopping = self.app.config.stopping.clone();
        tokio::select! {
            biased;
            _ = stopping.wait_for(|&is_stopping| is_stopping) => return None,
            () = self.reader.wait() => {}
        }

        let principal = self
            .app
            .principal_of(self.principal.claims, Urgency::Ordinary)
            .await
            .ok()?;
        let items = self.reader.read(&principal.scope, BATCH_SIZE).await.ok()?;
        let events = items.iter().map(|item| {
            Event::default()
                .id(item.position.to_string())
                .json_data(item)
                .ok()
        });
        events.collect()
    }
}
