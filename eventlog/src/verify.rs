//! Checks that every chain is whole: no row changed, moved, inserted or removed.

use std::{cmp::Ordering, collections::BTreeMap, fmt};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{Batch, ChainEnd, ChainName, Record};

/// A place where a chain is not as it was written.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub chain: ChainName,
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

/// Follows the four chains through a sequence of records.
pub struct Verifier {
    /// Where the first record says that the chains end.
    pub(crate) stated_ends: BTreeMap<ChainName, ChainEnd>,
    pub(crate) expired_before: Option<DateTime<Utc>>,
    events: Chain,
    facts: Chain,
    telemetry: Chain,
    audit: Chain,
}

impl Default for Verifier {
    fn default() -> Self {
        Self {
            stated_ends: BTreeMap::new(),
            expired_before: None,
            events: Chain::new(ChainName::Events),
            facts: Chain::new(ChainName::Facts),
            telemetry: Chain::new(ChainName::Telemetry),
            audit: Chain::new(ChainName::Audit),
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
                audit,
            } => {
                self.stated_ends = head.chain_ends();
                self.stated_ends
                    .extend(audit.clone().map(|end| (ChainName::Audit, end)));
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
            Record::Audit(row)
                if row.hash.is_empty() && !self.stated_ends.contains_key(&ChainName::Audit) =>
            {
                None
            }
            Record::Audit(row) => {
                let computed = row.hash_after(&self.audit.hash);
                self.audit.extend(row.position, &row.hash, &computed)
            }
            Record::Claim { .. } | Record::SideRow { .. } => None,
        }
    }

    pub(crate) fn chain(&self, name: ChainName) -> &Chain {
        match name {
            ChainName::Events => &self.events,
            ChainName::Facts => &self.facts,
            ChainName::Telemetry => &self.telemetry,
            ChainName::Audit => &self.audit,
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
        let ends = self.stated_ends.iter();
        ends.filter_map(|(&name, end)| self.chain(name).check_end(end.position, &end.hash))
            .collect()
    }
}

/// The last row that was seen of one chain.
pub(crate) struct Chain {
    name: ChainName,
    pub(crate) position: i64,
    pub(crate) hash: Vec<u8>,
}

impl Chain {
    fn new(name: ChainName) -> Self {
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

    pub(crate) fn finding(&self, position: i64, problem: String) -> Finding {
        Finding {
            chain: self.name,
            position,
            problem,
        }
    }
}
