//! Follows both logs, and broadcasts the changes in them. It does so once for all of a node's
//! clients.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use retrace_eventlog::{EventFilter, Events, Facts, Follower, Head};
use retrace_replay_tools::aggregate_type_names;
use tokio::time::sleep;

use super::change::{self, Change};
use crate::{App, http::Result};

const BATCH_SIZE: usize = 256;
/// Each event needs its aggregate to be loaded. So many are loaded at once.
const CONCURRENT_LOADS: usize = 32;
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// A short pause between rounds lets rows gather under load.
const PAUSE: Duration = Duration::from_millis(5);
/// A longer one spares a hub with no clients a query for each commit.
const IDLE_PAUSE: Duration = Duration::from_millis(100);

struct Relay {
    app: Arc<App>,
    events: Follower<Events>,
    facts: Follower<Facts>,
}

enum Progress {
    CaughtUp,
    Behind,
}

/// Never returns.
pub(crate) async fn relay_changes(app: Arc<App>, start: Head) {
    let mut relay = Relay::new(app, start);
    loop {
        match relay.relay_one_batch().await {
            Ok(Progress::Behind) => {}
            Ok(Progress::CaughtUp) => relay.wait_for_news().await,
            Err(_) => sleep(RETRY_INTERVAL).await,
        }
        let has_clients = relay.app.hub.has_clients();
        sleep(if has_clients { PAUSE } else { IDLE_PAUSE }).await;
    }
}

impl Relay {
    fn new(app: Arc<App>, start: Head) -> Self {
        let log = &app.fleet.log;
        let all_types: Vec<&str> = aggregate_type_names();
        let from_start = EventFilter {
            after: start.event_position,
            ..EventFilter::default()
        };
        Self {
            events: Follower::events(log, &all_types, from_start),
            facts: Follower::facts(log, start.fact_position),
            app,
        }
    }

    async fn wait_for_news(&mut self) {
        tokio::select! {
            () = self.events.wait() => {}
            () = self.facts.wait() => {}
        }
    }

    async fn relay_one_batch(&mut self) -> Result<Progress> {
        let head = self.app.fleet.log.head().await?;
        // Whoever joins after this check takes a snapshot that is newer than this head.
        if !self.app.hub.has_clients() {
            self.events.move_to(head.event_position);
            self.facts.move_to(head.fact_position);
            return Ok(Progress::CaughtUp);
        }

        if self.events.position() < head.event_position {
            self.relay_events().await?;
        }
        if self.facts.position() < head.fact_position {
            self.relay_facts().await?;
        }

        let has_more_events = self.events.position() < head.event_position;
        let has_more_facts = self.facts.position() < head.fact_position;
        if has_more_events || has_more_facts {
            Ok(Progress::Behind)
        } else {
            Ok(Progress::CaughtUp)
        }
    }

    /// If any aggregate can't be loaded, nothing is sent, and the whole batch is tried again.
    async fn relay_events(&mut self) -> Result<()> {
        let log = &self.app.fleet.log;
        let events = self.events.peek(BATCH_SIZE).await?;
        let pending: Vec<_> = events
            .iter()
            .map(|event| change::of_event(log, event))
            .collect();
        let changes: Vec<Change> = stream::iter(pending)
            .buffered(CONCURRENT_LOADS)
            .try_concat()
            .await?;

        for change in changes {
            self.app.hub.broadcast(change);
        }
        if let Some(last) = events.last() {
            self.events.move_to(last.position);
        }
        Ok(())
    }

    async fn relay_facts(&mut self) -> Result<()> {
        let read_report = self.app.fleet.views.reader();
        for fact in self.facts.next_batch(BATCH_SIZE).await? {
            if let Some(change) = change::of_fact(fact, read_report) {
                self.app.hub.broadcast(change);
            }
        }
        Ok(())
    }
}
