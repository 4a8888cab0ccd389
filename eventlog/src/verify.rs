//! Checks that every chain is whole.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{Error, Head, Log, Record, Result, telemetry::digest};

const MAX_FINDINGS: usize = 100;

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub chain: &'static str,
    pub position: i64,
    pub problem: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, position {}: {}",
            self.chain, self.position, self.problem
        )
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub ok: bool,
    /// `POSITION:HASH` of the last event. Keep it elsewhere, to expect it later.
    pub head: String,
    pub events: i64,
    pub facts: i64,
    pub telemetry_batches: i64,
    pub telemetry_expired_before: Option<DateTime<Utc>>,
    pub findings: Vec<Finding>,
}

#[derive(Default)]
struct Chain {
    position: i64,
    hash: Vec<u8>,
}

impl Chain {
    /// Carries on from the stored hash, so that one bad row is one finding.
    fn extend(
        &mut self,
        chain: &'static str,
        position: i64,
        stored: &[u8],
        computed: &[u8],
    ) -> Option<Finding> {
        let expected = self.position + 1;
        *self = Self {
            position,
            hash: stored.to_vec(),
        };
        if position > expected {
            let problem = format!("{} row(s) are missing from here on", position - expected);
            return Some(Finding {
                chain,
                position: expected,
                problem,
            });
        }
        let problem = "the row does not match its hash: it was changed, moved or inserted";
        (position < expected || stored != computed).then(|| Finding {
            chain,
            position,
            problem: problem.into(),
        })
    }

    fn check_end(&self, chain: &'static str, position: i64, hash: &[u8]) -> Option<Finding> {
        (self.position != position || self.hash != hash).then(|| Finding {
            chain,
            position: if self.position == position {
                position
            } else {
                self.position.min(position) + 1
            },
            problem: format!(
                "the rows end at {}, which does not match the head at {position}",
                self.position
            ),
        })
    }
}

#[derive(Default)]
pub(crate) struct Verifier {
    head: Head,
    expired_before: Option<DateTime<Utc>>,
    events: Chain,
    facts: Chain,
    telemetry: Chain,
}

impl Verifier {
    pub(crate) fn check(&mut self, record: &Record) -> Option<Finding> {
        match record {
            Record::Head {
                head,
                expired_before,
            } => {
                (self.head, self.expired_before) = (head.clone(), *expired_before);
                None
            }
            Record::Event(event) => {
                let computed = event.hash_after(&self.events.hash);
                self.events
                    .extend("events", event.position, &event.hash, &computed)
            }
            Record::Fact(fact) => {
                let computed = fact.hash_after(&self.facts.hash);
                self.facts
                    .extend("facts", fact.position, &fact.hash, &computed)
            }
            Record::Telemetry(batch) => {
                let (row, computed) = (&batch.row, batch.row.hash_after(&self.telemetry.hash));
                let expired = batch.chunks.is_empty()
                    && self
                        .expired_before
                        .is_some_and(|horizon| row.last_at < horizon);
                let whole = expired
                    || (digest(&batch.chunks) == row.digest
                        && batch.chunks.iter().all(|chunk| chunk.batch == row.position));
                self.telemetry
                    .extend("telemetry", row.position, &row.hash, &computed)
                    .or_else(|| {
                        let problem = "a chunk of this batch was changed, removed or added".into();
                        (!whole).then_some(Finding {
                            chain: "telemetry",
                            position: row.position,
                            problem,
                        })
                    })
            }
            Record::Claim { .. } | Record::Audit(_) => None,
        }
    }

    pub(crate) fn check_ends(&self) -> Vec<Finding> {
        [
            self.events
                .check_end("events", self.head.event_position, &self.head.event_hash),
            self.facts
                .check_end("facts", self.head.fact_position, &self.head.fact_hash),
            self.telemetry.check_end(
                "telemetry",
                self.head.telemetry_position,
                &self.head.telemetry_hash,
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

impl Log {
    /// Checks every chain, and that the event at `expected.0` still has the hexadecimal hash `expected.1`.
    pub async fn verify(
        &self,
        expected: Option<(i64, String)>,
        progress: impl Fn(),
    ) -> Result<Verdict> {
        let (mut verifier, mut findings, mut met) = (Verifier::default(), Vec::new(), false);
        let scanned = self
            .scan(|record| {
                findings.extend(
                    verifier
                        .check(&record)
                        .filter(|_| findings.len() < MAX_FINDINGS),
                );
                if let (Record::Event(event), Some((position, hash))) = (&record, &expected) {
                    met |= event.position == *position
                        && hex::encode(&event.hash).eq_ignore_ascii_case(hash);
                }
                progress();
                Ok(())
            })
            .await;
        match scanned {
            Err(Error::Unreadable(problem)) => findings.push(Finding {
                chain: "telemetry",
                position: verifier.telemetry.position + 1,
                problem,
            }),
            other => other?,
        }
        findings.extend(verifier.check_ends());
        if let Some((position, _)) = expected.filter(|(position, _)| !met && *position > 0) {
            let problem = if position > verifier.events.position {
                "the log ends before the expected event: its tail was cut off"
            } else {
                "the hash is not the expected one: history was rewritten at or before it"
            };
            findings.push(Finding {
                chain: "events",
                position,
                problem: problem.into(),
            });
        }
        Ok(Verdict {
            ok: findings.is_empty(),
            head: verifier.head.mark(),
            events: verifier.events.position,
            facts: verifier.facts.position,
            telemetry_batches: verifier.telemetry.position,
            telemetry_expired_before: verifier.expired_before,
            findings,
        })
    }
}
