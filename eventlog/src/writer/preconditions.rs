//! Checks the appends of a group in order, against the log and against each other.

use std::{collections::HashMap, iter::zip};

use sqlx::PgConnection;

use crate::{Append, CheckpointUpdate, Claim, Conflict, Head, Result, Stream, cache::StreamId};

/// What the group's appends depend on, as it will be once those admitted so far have committed.
///
/// Each map has an entry for every key that an append of the group names.
pub(super) struct Preconditions {
    sequences: HashMap<StreamId, i64>,
    /// `None` for a key that nobody holds.
    claim_owners: HashMap<String, Option<String>>,
    checkpoints: HashMap<String, i64>,
    has_receipt: HashMap<String, bool>,
}

/// The keys that a group's appends name, as the arrays that the query takes.
#[derive(Default)]
struct Keys {
    aggregate_types: Vec<&'static str>,
    aggregate_ids: Vec<String>,
    claims: Vec<String>,
    checkpoints: Vec<String>,
    receipts: Vec<String>,
}

/// What the database has for those keys, in the same order.
#[derive(sqlx::FromRow)]
struct StoredValues {
    head: Head,
    sequences: Vec<i64>,
    claim_owners: Vec<Option<String>>,
    checkpoint_positions: Vec<i64>,
    receipts_exist: Vec<bool>,
}

impl Keys {
    fn of(appends: &[Append]) -> Self {
        let mut keys = Self::default();
        for append in appends {
            for stream in &append.streams {
                keys.aggregate_types.push(stream.aggregate_type);
                keys.aggregate_ids.push(stream.aggregate_id.clone());
            }
            for claim in &append.claims {
                keys.claims.push(claim.key().to_owned());
            }
            for update in &append.checkpoints {
                keys.checkpoints.push(update.name.clone());
            }
            if let Some(receipt) = &append.receipt {
                keys.receipts.push(receipt.key.clone());
            }
        }
        keys
    }
}

impl Preconditions {
    /// Reads them for a group, with the head at which they hold.
    pub(super) async fn read(
        connection: &mut PgConnection,
        appends: &[Append],
    ) -> Result<(Head, Self)> {
        let keys = Keys::of(appends);
        let stored: StoredValues = sqlx::query_as(include_str!("../sql/preconditions.sql"))
            .bind(&keys.aggregate_types)
            .bind(&keys.aggregate_ids)
            .bind(&keys.claims)
            .bind(&keys.checkpoints)
            .bind(&keys.receipts)
            .fetch_one(connection)
            .await?;

        let streams =
            zip(keys.aggregate_types, keys.aggregate_ids).map(|(aggregate_type, aggregate_id)| {
                StreamId {
                    aggregate_type,
                    aggregate_id,
                }
            });
        let preconditions = Self {
            sequences: zip(streams, stored.sequences).collect(),
            claim_owners: zip(keys.claims, stored.claim_owners).collect(),
            checkpoints: zip(keys.checkpoints, stored.checkpoint_positions).collect(),
            has_receipt: zip(keys.receipts, stored.receipts_exist).collect(),
        };
        Ok((stored.head, preconditions))
    }

    /// Takes on all the changes of `append`, or if it conflicts, none.
    pub(super) fn admit(&mut self, append: &Append) -> Result<(), Conflict> {
        if let Some(receipt) = &append.receipt
            && self.has_receipt[&receipt.key]
        {
            return Err(Conflict::Receipt);
        }
        self.check_checkpoints(&append.checkpoints)?;
        let sequences = self.sequences_after(&append.streams)?;
        let claim_owners = self.claim_owners_after(&append.claims)?;

        self.sequences.extend(sequences);
        self.claim_owners.extend(claim_owners);
        for update in &append.checkpoints {
            self.checkpoints.insert(update.name.clone(), update.to);
        }
        if let Some(receipt) = &append.receipt {
            self.has_receipt.insert(receipt.key.clone(), true);
        }
        Ok(())
    }

    fn check_checkpoints(&self, updates: &[CheckpointUpdate]) -> Result<(), Conflict> {
        for update in updates {
            if self.checkpoints[&update.name] != update.from {
                return Err(Conflict::Fenced(update.name.clone()));
            }
        }
        Ok(())
    }

    /// Where the streams will stand, if each is at the sequence that it expects.
    fn sequences_after(&self, streams: &[Stream]) -> Result<HashMap<StreamId, i64>, Conflict> {
        let mut changed = HashMap::new();
        for stream in streams {
            let id = StreamId::new(stream.aggregate_type, &stream.aggregate_id);
            let sequence = *changed.get(&id).unwrap_or(&self.sequences[&id]);
            if sequence != stream.expected {
                let name = format!("{} {}", id.aggregate_type, id.aggregate_id);
                return Err(Conflict::Stream(name));
            }
            changed.insert(id, sequence + stream.events.len() as i64);
        }
        Ok(changed)
    }

    /// Who will hold the keys, if none is taken from another owner.
    fn claim_owners_after(
        &self,
        claims: &[Claim],
    ) -> Result<HashMap<String, Option<String>>, Conflict> {
        let mut changed = HashMap::new();
        for claim in claims {
            match claim {
                Claim::Take { key, owner } => {
                    let holder = changed.get(key).unwrap_or(&self.claim_owners[key]);
                    if let Some(holder) = holder
                        && holder != owner
                    {
                        return Err(Conflict::Claim {
                            key: key.clone(),
                            owner: holder.clone(),
                        });
                    }
                    changed.insert(key.clone(), Some(owner.clone()));
                }
                Claim::Release { key } => {
                    changed.insert(key.clone(), None);
                }
            }
        }
        Ok(changed)
    }
}
