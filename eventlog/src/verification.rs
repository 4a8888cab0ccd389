//! One run over a whole history, from a database or from a file.
//!
//! A log that was cut off, or rewritten with all later hashes, is whole in itself. Only a row that
//! was noted elsewhere beforehand can show that.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{ChainEnd, ChainName, Error, Extent, Finding, Log, Record, Result, Verifier};

/// No more bad rows than this are reported.
const MAX_ROW_FINDINGS: usize = 100;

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
    pub audit_entries: i64,
    pub telemetry_expired_before: Option<DateTime<Utc>>,
    pub findings: Vec<Finding>,
}

#[derive(Default)]
pub struct Verification {
    verifier: Verifier,
    findings: Vec<Finding>,
    /// The hashes that rows are known to have had, until they are met.
    unmet: BTreeMap<(ChainName, i64), Vec<Vec<u8>>>,
}

impl Log {
    /// Checks every chain, and calls `progress` for each record.
    pub async fn verify(
        &self,
        mut verification: Verification,
        progress: impl Fn(),
    ) -> Result<VerificationReport> {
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

impl Verification {
    /// Requires a chain to go through a row at which it once ended.
    pub fn expect(&mut self, chain: ChainName, end: ChainEnd) {
        // Every chain carries on from the end of an empty one.
        if end.position > 0 {
            self.unmet
                .entry((chain, end.position))
                .or_default()
                .push(end.hash);
        }
    }

    pub fn check(&mut self, record: &Record) {
        if let Some(finding) = self.verifier.check(record)
            && self.findings.len() < MAX_ROW_FINDINGS
        {
            self.findings.push(finding);
        }

        let name = match record {
            Record::Event(_) => ChainName::Events,
            Record::Fact(_) => ChainName::Facts,
            Record::Telemetry(_) => ChainName::Telemetry,
            Record::Audit(_) => ChainName::Audit,
            Record::Head { .. } | Record::Claim { .. } | Record::SideRow { .. } => return,
        };
        let chain = self.verifier.chain(name);
        if let Some(hashes) = self.unmet.get_mut(&(name, chain.position)) {
            hashes.retain(|hash| *hash != chain.hash);
        }
    }

    fn add_stray_chunk(&mut self, problem: String) {
        let telemetry = self.verifier.chain(ChainName::Telemetry);
        self.findings
            .push(telemetry.finding(telemetry.position + 1, problem));
    }

    pub fn finish(self) -> VerificationReport {
        let verifier = self.verifier;
        let mut findings = self.findings;
        findings.extend(verifier.check_ends());

        let mut unmet: Vec<(ChainName, i64)> = Vec::new();
        for (row, hashes) in self.unmet {
            if !hashes.is_empty() {
                unmet.push(row);
            }
        }
        // The first of each chain says where the damage begins.
        unmet.dedup_by_key(|(name, _)| *name);
        for (name, position) in unmet {
            let chain = verifier.chain(name);
            let problem = if position > chain.position {
                "the log ends before the expected row: its tail was cut off"
            } else {
                "the hash is not the expected one: history was rewritten at or before it"
            };
            findings.push(chain.finding(position, problem.into()));
        }

        let events = verifier
            .stated_ends
            .get(&ChainName::Events)
            .cloned()
            .unwrap_or_default();
        VerificationReport {
            ok: findings.is_empty(),
            head: format!("{}:{}", events.position, hex::encode(events.hash)),
            events: verifier.chain(ChainName::Events).position,
            facts: verifier.chain(ChainName::Facts).position,
            telemetry_batches: verifier.chain(ChainName::Telemetry).position,
            audit_entries: verifier.chain(ChainName::Audit).position,
            telemetry_expired_before: verifier.expired_before,
            findings,
        }
    }
}
