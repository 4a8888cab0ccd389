//! Reads a page of a robot's messages, by merging a page of its facts with one of its telemetry.

use futures::future::BoxFuture;
use retrace_domain::DateTime;
use retrace_eventlog::{FactFilter, Sample};
use serde_json::Value;

use super::{Cursor, Direction, Message, kind_of};
use crate::{History, Result};

/// For how many of one request's commands the answers are looked up.
const MAX_COMMANDS_OF_A_REQUEST: usize = 1000;

#[derive(Debug, Clone, Default)]
pub struct MessageQuery {
    pub robot_id: String,
    pub from: Option<DateTime>,
    /// `None` means until now.
    pub to: Option<DateTime>,
    /// The last message of the page before.
    pub after: Option<Cursor>,
    /// Empty means all.
    pub kinds: Vec<String>,
    pub direction: Option<Direction>,
    /// On the wire, or of the request that sent a command. It then also finds the answers.
    pub correlation_id: Option<String>,
}

impl MessageQuery {
    /// The place that the page starts after.
    fn start(&self) -> Cursor {
        let from = Cursor::before(self.from.unwrap_or(DateTime::UNIX_EPOCH));
        match self.after {
            Some(after) => from.max(after),
            None => from,
        }
    }

    /// Telemetry is stored compressed, so it is filtered here and not by the database.
    fn matches(&self, sample: &Sample) -> bool {
        let kind = kind_of(sample);
        if !self.kinds.is_empty() && !self.kinds.iter().any(|wanted| wanted == kind) {
            return false;
        }
        if let Some(direction) = self.direction
            && direction != Direction::of_kind(kind)
        {
            return false;
        }
        let Some(correlation_id) = &self.correlation_id else {
            return true;
        };
        let json_string = Value::from(correlation_id.as_str()).to_string();
        String::from_utf8_lossy(&sample.body).contains(&json_string)
    }
}

impl History {
    /// The first `limit` messages that match, oldest first. `limit` must be at least 1.
    pub fn messages<'a>(
        &'a self,
        query: &'a MessageQuery,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Message>>> {
        Box::pin(async move {
            let to = query.to.unwrap_or_else(retrace_eventlog::now);
            let mut messages = self.fact_messages(query, to, limit).await?;

            // If the facts fill the page, no telemetry after the last of them can be on it.
            let to = messages.get(limit - 1).map_or(to, |last| last.timestamp);
            let telemetry = self.telemetry_messages(query, to, limit).await?;

            messages.extend(telemetry);
            messages.sort_by_key(|message| message.cursor);
            messages.truncate(limit);
            Ok(messages)
        })
    }

    async fn fact_messages(
        &self,
        query: &MessageQuery,
        to: DateTime,
        limit: usize,
    ) -> Result<Vec<Message>> {
        let mentioning = match &query.correlation_id {
            Some(id) => self.correlated_ids(&query.robot_id, id).await?,
            None => Vec::new(),
        };
        let filter = FactFilter {
            robots: Some(vec![query.robot_id.clone()]),
            mentioning,
            after_time: Some(query.start().among_facts()),
            to: Some(to),
            kinds: query.kinds.clone(),
            outgoing: query.direction.map(|direction| direction == Direction::Out),
            ..FactFilter::default()
        };
        let facts = self.log.facts(&filter, limit).await?;
        Ok(facts.into_iter().map(Message::from).collect())
    }

    /// A correlation id and the message ids of its commands, which is what their answers carry.
    async fn correlated_ids(&self, robot_id: &str, correlation_id: &str) -> Result<Vec<String>> {
        let filter = FactFilter {
            robots: Some(vec![robot_id.to_owned()]),
            mentioning: vec![correlation_id.to_owned()],
            outgoing: Some(true),
            ..FactFilter::default()
        };
        let commands = self.log.facts(&filter, MAX_COMMANDS_OF_A_REQUEST).await?;

        let mut ids = vec![correlation_id.to_owned()];
        ids.extend(commands.into_iter().filter_map(|fact| fact.message_id));
        Ok(ids)
    }

    async fn telemetry_messages(
        &self,
        query: &MessageQuery,
        to: DateTime,
        limit: usize,
    ) -> Result<Vec<Message>> {
        let after = query.start().among_samples();
        let matches = |sample: &Sample| query.matches(sample);
        let samples = self
            .log
            .samples(&query.robot_id, after, to, limit, matches)
            .await?;
        Ok(samples.into_iter().map(Message::from).collect())
    }
}
