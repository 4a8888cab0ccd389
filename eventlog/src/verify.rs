//! Checks that every chain is whole: no row changed, moved, inserted or removed.

use std::{cmp::Ordering, fmt};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{Batch, Error, Extent, Head, Log, Record, Result};

/// No more bad rows than this are reported.
const MAX_ROW_FINDINGS: usize = 100;

/// A place where a chain is not as it was written.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// `events`, `facts` or `telemetry`.
    pub chain: &'static str,
    pub position: i64,
    pub problem: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            chain,
            position,
            problem,
        } = self;
        write!(formatter, "{chain}, position {position}: {problem}")
    }
}

/// What a verification found, and how much it read.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VerificationReport {
    pub ok: bool,
    /// `POSITION:HASH` of the last event. Keep it elsewhere, to expect it later.
    pub head: String,
    pub events: i64,
    pub facts: i64,
    pub telemetry_batches: i64,
    pub telemetry_expired_before: Option<DateTime<Utc>>,
    pub findings: Vec<Finding>,
}

impl Log {
    /// Checks every chain, and calls `progress` for each record.
    ///
    /// `expected` is the position and the hexadecimal hash that an event had in an earlier run.
    /// Only that can show a log which was cut off or rewritten together with its head.
    pub async fn verify(
        &self,
        expected: Option<(i64, String)>,
        progress: impl Fn(),
    ) -> Result<VerificationReport> {
        let mut verification = Verification::new(expected);
        let scanned = self
            .scan(Extent::History, |record| {
                verification.check(&record);
                progress();
                Ok(())
            })
            .await;
        match scanned {
            Ok(()) => {}
            Err(Error::Unreadable(problem)) => verification.add_stray_chunk(problem),
            Err(error) => return Err(error),
        }
        Ok(verification.finish())
    }
}

/// Gathers the findings of one run over the whole log.
struct Verification {
    verifier: Verifier,
    findings: Vec<Finding>,
    /// The event from an earlier run, until it is met.
    unmet: Option<ExpectedEvent>,
}

struct ExpectedEvent {
    position: i64,
    hex_hash: String,
}

impl Verification {
    fn new(expected: Option<(i64, String)>) -> Self {
        Self {
            verifier: Verifier::default(),
            findings: Vec::new(),
            unmet: expected.map(|(position, hex_hash)| ExpectedEvent { position, hex_hash }),
        }
    }

    fn check(&mut self, record: &Record) {
        if let Some(finding) = self.verifier.check(record)
            && self.findings.len() < MAX_ROW_FINDINGS
        {
            self.findings.push(finding);
        }
        if let Record::Event(event) = record
            && let Some(expected) = &self.unmet
            && event.position == expected.position
            && hex::encode(&event.hash).eq_ignore_ascii_case(&expected.hex_hash)
        {
            self.unmet = None;
        }
    }

    fn add_stray_chunk(&mut self, problem: String) {
        let telemetry = &self.verifier.telemetry;
        let finding = telemetry.finding(telemetry.position + 1, problem);
        self.findings.push(finding);
    }

    fn finish(self) -> VerificationReport {
        let verifier = self.verifier;
        let mut findings = self.findings;
        findings.extend(verifier.check_ends());

        // Position 0 is the head of an empty log, which every log carries on from.
        if let Some(expected) = self.unmet
            && expected.position > 0
        {
            let problem = if expected.position > verifier.events.position {
                "the log ends before the expected event: its tail was cut off"
            } else {
                "the hash is not the expected one: history was rewritten at or before it"
            };
            findings.push(verifier.events.finding(expected.position, problem.into()));
        }

        VerificationReport {
            ok: findings.is_empty(),
            head: verifier.head.mark(),
            events: verifier.events.position,
            facts: verifier.facts.position,
            telemetry_batches: verifier.telemetry.position,
            telemetry_expired_before: verifier.expired_before,
            findings,
        }
    }
}

/// Follows the three chains through a sequence of records.
pub struct Verifier {
    head: Head,
    expired_before: Option<DateTime<Utc>>,
    events: Chain,
    facts: Chain,
    telemetry: Chain,
}

impl Default for Verifier {
    fn default() -> Self {
        Self {
            head: Head::default(),
            expired_before: None,
            events: Chain::new("events"),
            facts: Chain::new("facts"),
            telemetry: Chain::new("telemetry"),
        }
    }
}

impl Verifier {
    /// Takes the next record, and says what is wrong with it, if anything.
    pub fn check(&mut self, record: &Record) -> Option<Finding> {
        match record {
            Record::Head {
                head,
                expired_before,
            } => {
                self.head = head.clone();
                self.expired_before = *expired_before;
                None
            }
            Record::Event(event) => {
                let computed = event.hash_after(&self.events.hash);
                self.events.extend(event.position, &event.hash, &computed)
            }
            Record::Fact(fact) => {
                let computed = fact.hash_after(&self.facts.hash);
                self.facts.extend(fact.position, &fact.hash, &computed)
            }
            Record::Telemetry(batch) => self.check_telemetry(batch),
            Record::Claim { .. } | Record::Audit(_) | Record::SideRow { .. } => None,
        }
    }

    fn check_telemetry(&mut self, batch: &Batch) -> Option<Finding> {
        let row = &batch.row;
        let computed = row.hash_after(&self.telemetry.hash);
        if let Some(finding) = self.telemetry.extend(row.position, &row.hash, &computed) {
            return Some(finding);
        }

        let is_past_horizon = self
            .expired_before
            .is_some_and(|horizon| row.last_at < horizon);
        let has_expired = is_past_horizon && batch.chunks.is_empty();
        if has_expired || batch.has_its_chunks() {
            return None;
        }
        let problem = "a chunk of this batch was changed, removed or added";
        Some(self.telemetry.finding(row.position, problem.into()))
    }

    /// After the last record, checks that each chain ends where the head says.
    pub fn check_ends(&self) -> Vec<Finding> {
        let head = &self.head;
        let events = self.events.check_end(head.event_position, &head.event_hash);
        let facts = self.facts.check_end(head.fact_position, &head.fact_hash);
        let telemetry = self
            .telemetry
            .check_end(head.telemetry_position, &head.telemetry_hash);
        [events, facts, telemetry].into_iter().flatten().collect()
    }
}

/// The last row that was seen of one chain.
struct Chain {
    name: &'static str,
    position: i64,
    hash: Vec<u8>,
}

impl Chain {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            position: 0,
            hash: Vec::new(),
        }
    }

    /// Takes the next row. It carries on from the stored hash, so that one bad row is one finding.
    fn extend(
        &mut self,
        position: i64,
        stored_hash: &[u8],
        computed_hash: &[u8],
    ) -> Option<Finding> {
        let expected_position = self.position + 1;
        self.position = position;
        self.hash = stored_hash.to_vec();

        match position.cmp(&expected_position) {
            Ordering::Equal if stored_hash == computed_hash => None,
            Ordering::Equal | Ordering::Less => {
                let problem = "the row does not match its hash: it was changed, moved or inserted";
                Some(self.finding(position, problem.into()))
            }
            Ordering::Greater => {
                let missing = position - expected_position;
                let problem = format!("{missing} row(s) are missing from here on");
                Some(self.finding(expected_position, problem))
            }
        }
    }

    fn check_end(&self, head_position: i64, head_hash: &[u8]) -> Option<Finding> {
        if self.position == head_position && self.hash == head_hash {
            return None;
        }
        let first_to_differ = if self.position == head_position {
            head_position
        } else {
            self.position.min(head_position) + 1
        };
        let problem = format!(
            "the rows end at {}, which does not match the head at {head_position}",
            self.position
        );
        Some(self.finding(first_to_differ, problem))
    }

    fn finding(&self, position: i64, problem: String) -> Finding {
        Finding {
            chain: self.name,
            position,
            problem,
        }
    }
}
