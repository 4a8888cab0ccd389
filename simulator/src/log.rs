//! The log, in memory. Like the real one, it commits a decision only if every aggregate and claim stands as expected.

use std::collections::{BTreeMap, HashMap, VecDeque};

use retrace_contracts::Subject;
use retrace_domain::{
    Entity, MapVersionId,
    control::{Applied, Decision, Entry, LoadedMap, Message, Record, WorkingSet},
    map::MapSummary,
};
use retrace_eventlog::{Fact, Sample};
use retrace_robot_link::IngestBatch;

use crate::Site;

/// A map's sequence once it has been created, filled and published.
const PUBLISHED_SEQUENCE: i64 = 3;

/// An event, as the checker reads it.
pub(crate) struct StoredEvent {
    pub(crate) aggregate_type: &'static str,
    pub(crate) aggregate_id: String,
    pub(crate) event_type: String,
    pub(crate) payload: String,
}

#[derive(Default)]
pub(crate) struct Log {
    /// It follows every commit at once.
    pub(crate) fleet: WorkingSet,
    sequences: HashMap<(&'static str, String), i64>,
    claims: HashMap<String, String>,
    /// What the checker has yet to read.
    pub(crate) new_events: Vec<StoredEvent>,
    pub(crate) new_states: Vec<Sample>,
    /// What is yet to be sent, and to be reacted to.
    pub(crate) outbox: Vec<Message>,
    pub(crate) unreacted: VecDeque<Fact>,
    fact_count: i64,
    facts_by_id: HashMap<String, Vec<Fact>>,
    /// The newest report on each subject.
    pub(crate) latest: BTreeMap<String, Sample>,
}

impl Log {
    pub(crate) fn new(site: &Site) -> Self {
        let mut log = Self::default();
        for graph in &site.versions {
            let header = &graph.map.header;
            log.fleet
                .track(MapSummary::from(header), PUBLISHED_SEQUENCE);
            log.fleet.add_graph(graph.clone(), PUBLISHED_SEQUENCE);
            log.sequences.insert(
                (MapSummary::TYPE, header.map_version_id.to_string()),
                PUBLISHED_SEQUENCE,
            );
        }
        for (pin, plan) in site.plans() {
            log.fleet.add_plan(*pin, plan.clone());
        }
        log
    }

    pub(crate) fn map(&self, id: MapVersionId) -> Option<LoadedMap> {
        Some(LoadedMap {
            map: self.fleet.graph(id)?.map.clone(),
            sequence: self.fleet.sequence::<MapSummary>(&id),
        })
    }

    /// Says whether it has committed.
    pub(crate) fn commit(&mut self, decision: Decision) -> bool {
        if !self.admits(&decision) {
            return false;
        }
        for (_, entry) in decision.entries {
            match entry {
                Entry::Record(record) => self.append(record),
                Entry::Message(message) => self.outbox.push(message),
            }
        }
        true
    }

    fn admits(&self, decision: &Decision) -> bool {
        let mut sequences: HashMap<(&str, &str), i64> = HashMap::new();
        let mut claims: HashMap<String, Option<&str>> = HashMap::new();
        for record in decision.records() {
            let stored = self
                .sequences
                .get(&(record.aggregate_type, record.aggregate_id.clone()))
                .copied();
            let sequence = sequences
                .entry((record.aggregate_type, &record.aggregate_id))
                .or_insert(stored.unwrap_or(0));
            if *sequence != record.expected_sequence {
                return false;
            }
            *sequence += record.events.len() as i64;
            claims.extend(
                record
                    .released_claims
                    .iter()
                    .map(|claim| (claim.key(), None)),
            );
            for key in record.taken_claims.iter().map(|claim| claim.key()) {
                let owner = claims
                    .get(&key)
                    .copied()
                    .unwrap_or_else(|| self.claims.get(&key).map(String::as_str));
                if owner.is_some_and(|owner| owner != record.aggregate_id) {
                    return false;
                }
                claims.insert(key, Some(&record.aggregate_id));
            }
        }
        true
    }

    fn append(&mut self, record: Record) {
        let Record {
            aggregate_type,
            aggregate_id,
            ..
        } = record;
        for claim in record.released_claims {
            self.claims.remove(&claim.key());
        }
        self.claims.extend(
            record
                .taken_claims
                .iter()
                .map(|claim| (claim.key(), aggregate_id.clone())),
        );
        for (sequence, event) in (record.expected_sequence + 1..).zip(record.events) {
            self.sequences
                .insert((aggregate_type, aggregate_id.clone()), sequence);
            let applied = self
                .fleet
                .apply(aggregate_type, &aggregate_id, sequence, &event.payload);
            assert_eq!(
                applied.ok(),
                Some(Applied::Yes),
                "{} of {aggregate_id} can't be applied",
                event.event_type
            );
            let aggregate_id = aggregate_id.clone();
            self.new_events.push(StoredEvent {
                aggregate_type,
                aggregate_id,
                event_type: event.event_type,
                payload: event.payload,
            });
        }
    }

    pub(crate) fn facts_with_ids(&self, ids: &[&str]) -> Vec<Fact> {
        ids.iter()
            .filter_map(|&id| self.facts_by_id.get(id))
            .flatten()
            .cloned()
            .collect()
    }

    pub(crate) fn store(&mut self, batch: IngestBatch) {
        for mut fact in batch.facts {
            self.fact_count += 1;
            fact.position = self.fact_count;
            if let Some(id) = fact.message_id.clone().filter(|_| !fact.repeated) {
                self.facts_by_id.entry(id).or_default().push(fact.clone());
            }
            self.unreacted.push_back(fact);
        }
        let mut samples = batch.samples;
        samples.extend(batch.states);
        samples.sort_by_key(|sample| sample.received_at);
        for sample in samples {
            let kind = Subject::parse(&sample.subject).map_or("", |subject| subject.kind);
            if ["status", "teach.state", "state.event", "state.snapshot"].contains(&kind) {
                self.new_states.push(sample.clone());
            }
            self.latest.insert(sample.subject.clone(), sample);
        }
    }
}
