//! The rows that a group of appends writes, with their positions and hashes.

use std::collections::{BTreeSet, HashMap};

use sqlx::{PgConnection, types::Json};

use crate::{
    Append, Batch, Claim, Event, FACTS, Fact, Head, NewAuditRow, PersonalNames, Receipt, Result,
    Sample, Stream, TELEMETRY,
    telemetry::{BatchRow, Chunk},
};

const WRITE: &str = "
    SELECT CASE WHEN append_group($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
                THEN append_beside($12, $13, $14)
                ELSE false
           END";

/// Changes to a table of keys and values. `None` deletes a key.
type Changes = HashMap<String, Option<String>>;

/// One of those changes, as Postgres takes it.
#[derive(sqlx::Type)]
#[sqlx(type_name = "new_entry")]
struct Entry {
    key: String,
    value: Option<String>,
}

#[derive(Default)]
pub(crate) struct Group {
    /// Where the logs end with this group. Its revision stays the one that the group builds on.
    pub(crate) head: Head,
    pub(crate) events: Vec<Event>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) batches: Vec<BatchRow>,
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) claims: Changes,
    latest_by_subject: HashMap<String, Sample>,
    checkpoints: Changes,
    secrets: Changes,
    receipts: Vec<Receipt>,
    names: Vec<PersonalNames>,
    audit_rows: Vec<NewAuditRow>,
}

pub(crate) enum WriteOutcome {
    Written,
    /// Another node has appended since the head was read. Nothing was written.
    HeadMoved,
}

impl Group {
    /// An empty group that carries on from a head.
    pub(crate) fn after(head: Head) -> Self {
        Self {
            head,
            ..Self::default()
        }
    }

    /// Adds an append that has passed its checks, and returns the event position that includes it.
    pub(super) fn add(&mut self, append: &Append) -> i64 {
        let position_before = self.head.event_position;
        for stream in &append.streams {
            self.chain_events(stream);
        }
        for fact in &append.facts {
            self.chain_fact(fact, position_before);
        }
        for batch in &append.telemetry {
            self.chain_telemetry(batch);
        }
        for sample in &append.latest {
            self.keep_if_latest(sample);
        }
        self.add_key_changes(append);
        self.names.extend_from_slice(&append.names);
        self.audit_rows.extend(append.audit.clone());

        let position = self.head.event_position;
        if let Some(receipt) = &append.receipt {
            self.receipts.push(Receipt {
                position,
                ..receipt.clone()
            });
        }
        position
    }

    fn chain_events(&mut self, stream: &Stream) {
        let sequences = stream.expected + 1..;
        for (sequence, new) in sequences.zip(&stream.events) {
            self.head.event_position += 1;
            let mut event = Event {
                aggregate_type: stream.aggregate_type.to_owned(),
                aggregate_id: stream.aggregate_id.clone(),
                sequence,
                event_type: new.event_type.clone(),
                event_version: new.event_version.clone(),
                payload: new.payload.clone(),
                metadata: new.metadata.clone(),
                position: self.head.event_position,
                recorded_at: self.head.recorded_at,
                hash: Vec::new(),
            };
            event.hash = event.hash_after(&self.head.event_hash);
            self.head.event_hash.clone_from(&event.hash);
            self.events.push(event);
        }
    }

    /// The fact's `cause` counts the events of its append, which come after `position_before`.
    fn chain_fact(&mut self, fact: &Fact, position_before: i64) {
        self.head.fact_position += 1;
        let mut fact = Fact {
            position: self.head.fact_position,
            cause: fact.cause.map(|nth_event| position_before + nth_event),
            ..fact.clone()
        };
        fact.hash = fact.hash_after(&self.head.fact_hash);
        self.head.fact_hash.clone_from(&fact.hash);
        self.facts.push(fact);
    }

    fn chain_telemetry(&mut self, batch: &Batch) {
        self.head.telemetry_position += 1;
        let mut row = BatchRow {
            position: self.head.telemetry_position,
            ..batch.row.clone()
        };
        row.hash = row.hash_after(&self.head.telemetry_hash);
        self.head.telemetry_hash.clone_from(&row.hash);

        for chunk in &batch.chunks {
            self.chunks.push(Chunk {
                batch: row.position,
                ..chunk.clone()
            });
        }
        self.batches.push(row);
    }

    fn add_key_changes(&mut self, append: &Append) {
        for claim in &append.claims {
            let owner = match claim {
                Claim::Take { owner, .. } => Some(owner.clone()),
                Claim::Release { .. } => None,
            };
            self.claims.insert(claim.key().to_owned(), owner);
        }
        for update in &append.checkpoints {
            // An update that stays in place is a fence, which only has to be checked.
            if update.from != update.to {
                let position = update.to.to_string();
                self.checkpoints.insert(update.name.clone(), Some(position));
            }
        }
        for (name, value) in &append.secrets {
            self.secrets.insert(name.clone(), Some(value.clone()));
        }
    }

    /// Makes the sample the latest on its subject, unless the group has a newer one.
    pub(crate) fn keep_if_latest(&mut self, sample: &Sample) {
        if sample.supersedes(self.latest_by_subject.get(&sample.subject)) {
            self.latest_by_subject
                .insert(sample.subject.clone(), sample.clone());
        }
    }

    /// What followers should be woken for.
    pub(super) fn topics(&self) -> BTreeSet<&str> {
        let mut topics = BTreeSet::new();
        for event in &self.events {
            topics.insert(event.aggregate_type.as_str());
        }
        if !self.facts.is_empty() {
            topics.insert(FACTS);
        }
        if !self.batches.is_empty() {
            topics.insert(TELEMETRY);
        }
        topics
    }

    /// Writes it all with one statement, which also sends the notification to the other nodes.
    pub(crate) async fn write(
        &self,
        connection: &mut PgConnection,
        notification: Option<String>,
    ) -> Result<WriteOutcome> {
        let latest: Vec<Sample> = self.latest_by_subject.values().cloned().collect();
        let is_written: bool = sqlx::query_scalar(WRITE)
            .bind(&self.head)
            .bind(&self.events)
            .bind(&self.facts)
            .bind(&self.batches)
            .bind(&self.chunks)
            .bind(latest)
            .bind(entries(&self.claims))
            .bind(entries(&self.checkpoints))
            .bind(entries(&self.secrets))
            .bind(&self.receipts)
            .bind(notification)
            .bind(Json(&self.names))
            .bind(Vec::from_iter(self.audit_rows.iter().map(|row| row.at)))
            .bind(Vec::from_iter(self.audit_rows.iter().map(|row| &row.entry)))
            .fetch_one(connection)
            .await?;
        if is_written {
            Ok(WriteOutcome::Written)
        } else {
            Ok(WriteOutcome::HeadMoved)
        }
    }
}

fn entries(changes: &Changes) -> Vec<Entry> {
    changes
        .iter()
        .map(|(key, value)| Entry {
            key: key.clone(),
            value: value.clone(),
        })
        .collect()
}
