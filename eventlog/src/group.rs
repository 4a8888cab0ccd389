//! A group of appends, checked in order against the log and against each other.

use std::collections::{BTreeSet, HashMap};

use sqlx::PgConnection;

use crate::{
    Append, Claim, Conflict, Event, FACTS, Fact, Head, Receipt, Result, Sample, TELEMETRY,
    telemetry::{BatchRow, Chunk},
};

#[derive(sqlx::Type)]
#[sqlx(type_name = "new_entry")]
struct Entry {
    key: String,
    value: Option<String>,
}

type Entries = HashMap<String, Option<String>>;
type Survey = (Head, Vec<i64>, Vec<Option<String>>, Vec<i64>, Vec<bool>);

/// The log as it will be once the appends admitted so far have committed.
#[derive(Default)]
struct Standing {
    sequences: HashMap<(&'static str, String), i64>,
    owners: Entries,
    checkpoints: HashMap<String, i64>,
    receipts: HashMap<String, bool>,
}

#[derive(Default)]
pub(crate) struct Group {
    pub(crate) head: Head,
    pub(crate) events: Vec<Event>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) batches: Vec<BatchRow>,
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) latest: HashMap<String, Sample>,
    pub(crate) claims: Entries,
    checkpoints: Entries,
    secrets: Entries,
    receipts: Vec<Receipt>,
    standing: Standing,
}

impl Group {
    pub(crate) async fn survey(connection: &mut PgConnection, appends: &[Append]) -> Result<Self> {
        let (types, ids): (Vec<&'static str>, Vec<String>) = appends
            .iter()
            .flat_map(|append| &append.streams)
            .map(|stream| (stream.aggregate_type, stream.aggregate_id.clone()))
            .unzip();
        let claims: Vec<String> = appends
            .iter()
            .flat_map(|append| &append.claims)
            .map(|claim| claim.key().clone())
            .collect();
        let names: Vec<String> = appends
            .iter()
            .flat_map(|append| &append.checkpoints)
            .map(|step| step.name.clone())
            .collect();
        let keys: Vec<String> = appends
            .iter()
            .flat_map(|append| &append.receipt)
            .map(|receipt| receipt.key.clone())
            .collect();
        let (mut head, sequences, owners, checkpoints, used): Survey =
            sqlx::query_as(include_str!("sql/survey.sql"))
                .bind(&types)
                .bind(&ids)
                .bind(&claims)
                .bind(&names)
                .bind(&keys)
                .fetch_one(connection)
                .await?;
        head.recorded_at = head.recorded_at.max(crate::now());
        let standing = Standing {
            sequences: types.into_iter().zip(ids).zip(sequences).collect(),
            owners: claims.into_iter().zip(owners).collect(),
            checkpoints: names.into_iter().zip(checkpoints).collect(),
            receipts: keys.into_iter().zip(used).collect(),
        };
        Ok(Self {
            head,
            standing,
            ..Self::default()
        })
    }

    /// Gives the append its positions and hashes, unless it conflicts.
    pub(crate) fn admit(&mut self, append: &Append) -> Result<i64> {
        self.standing.advance(append)?;
        let before = self.head.event_position;
        self.chain_events(append);
        self.chain_messages(append, before);
        for claim in &append.claims {
            self.claims.insert(
                claim.key().clone(),
                self.standing.owners[claim.key()].clone(),
            );
        }
        let moved = append
            .checkpoints
            .iter()
            .filter(|step| step.from != step.to);
        self.checkpoints
            .extend(moved.map(|step| (step.name.clone(), Some(step.to.to_string()))));
        self.secrets.extend(
            append
                .secrets
                .iter()
                .map(|(name, value)| (name.clone(), Some(value.clone()))),
        );
        let position = self.head.event_position;
        self.receipts
            .extend(append.receipt.clone().map(|receipt| Receipt {
                position,
                ..receipt
            }));
        Ok(position)
    }

    fn chain_events(&mut self, append: &Append) {
        for stream in &append.streams {
            for (sequence, new) in (stream.expected + 1..).zip(&stream.events) {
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
    }

    fn chain_messages(&mut self, append: &Append, events_before: i64) {
        for fact in &append.facts {
            self.head.fact_position += 1;
            let cause = fact.cause.map(|nth| events_before + nth);
            let mut fact = Fact {
                position: self.head.fact_position,
                cause,
                ..fact.clone()
            };
            fact.hash = fact.hash_after(&self.head.fact_hash);
            self.head.fact_hash.clone_from(&fact.hash);
            self.facts.push(fact);
        }
        for batch in &append.telemetry {
            self.head.telemetry_position += 1;
            let mut row = BatchRow {
                position: self.head.telemetry_position,
                ..batch.row.clone()
            };
            row.hash = row.hash_after(&self.head.telemetry_hash);
            self.head.telemetry_hash.clone_from(&row.hash);
            self.chunks.extend(batch.chunks.iter().map(|chunk| Chunk {
                batch: row.position,
                ..chunk.clone()
            }));
            self.batches.push(row);
        }
        append
            .latest
            .iter()
            .for_each(|sample| self.keep_latest(sample));
    }

    pub(crate) fn keep_latest(&mut self, sample: &Sample) {
        if self
            .latest
            .get(&sample.subject)
            .is_none_or(|kept| kept.received_at <= sample.received_at)
        {
            self.latest.insert(sample.subject.clone(), sample.clone());
        }
    }

    /// What followers should be woken for.
    pub(crate) fn topics(&self) -> BTreeSet<&str> {
        let mut topics: BTreeSet<&str> = self
            .events
            .iter()
            .map(|event| event.aggregate_type.as_str())
            .collect();
        topics.extend((!self.facts.is_empty()).then_some(FACTS));
        topics.extend((!self.batches.is_empty()).then_some(TELEMETRY));
        topics
    }

    /// Returns false, with nothing written, if another node appended since the survey.
    pub(crate) async fn write(
        &self,
        connection: &mut PgConnection,
        notice: Option<String>,
    ) -> Result<bool> {
        let entries = |entries: &Entries| -> Vec<Entry> {
            entries
                .iter()
                .map(|(key, value)| Entry {
                    key: key.clone(),
                    value: value.clone(),
                })
                .collect()
        };
        Ok(
            sqlx::query_scalar("SELECT append_group($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)")
                .bind(&self.head)
                .bind(&self.events)
                .bind(&self.facts)
                .bind(&self.batches)
                .bind(&self.chunks)
                .bind(self.latest.values().cloned().collect::<Vec<_>>())
                .bind(entries(&self.claims))
                .bind(entries(&self.checkpoints))
                .bind(entries(&self.secrets))
                .bind(&self.receipts)
                .bind(notice)
                .fetch_one(connection)
                .await?,
        )
    }
}

impl Standing {
    /// Takes on all the changes of `append`, or none.
    fn advance(&mut self, append: &Append) -> Result<(), Conflict> {
        if append
            .receipt
            .as_ref()
            .is_some_and(|receipt| self.receipts[&receipt.key])
        {
            return Err(Conflict::Receipt);
        }
        if let Some(stale) = append
            .checkpoints
            .iter()
            .find(|step| self.checkpoints[&step.name] != step.from)
        {
            return Err(Conflict::Fenced(stale.name.clone()));
        }
        let mut sequences = HashMap::new();
        for stream in &append.streams {
            let key = (stream.aggregate_type, stream.aggregate_id.clone());
            if *sequences.get(&key).unwrap_or(&self.sequences[&key]) != stream.expected {
                return Err(Conflict::Stream(format!("{} {}", key.0, key.1)));
            }
            sequences.insert(key, stream.expected + stream.events.len() as i64);
        }
        let mut owners = Entries::new();
        for claim in &append.claims {
            let key = claim.key();
            let next = match (claim, owners.get(key).unwrap_or(&self.owners[key])) {
                (Claim::Take { owner, .. }, Some(holder)) if holder != owner => {
                    return Err(Conflict::Claim {
                        key: key.clone(),
                        owner: holder.clone(),
                    });
                }
                (Claim::Take { owner, .. }, _) => Some(owner.clone()),
                (Claim::Release { .. }, _) => None,
            };
            owners.insert(key.clone(), next);
        }
        self.sequences.extend(sequences);
        self.owners.extend(owners);
        self.checkpoints.extend(
            append
                .checkpoints
                .iter()
                .map(|step| (step.name.clone(), step.to)),
        );
        self.receipts.extend(
            append
                .receipt
                .iter()
                .map(|receipt| (receipt.key.clone(), true)),
        );
        Ok(())
    }
}
