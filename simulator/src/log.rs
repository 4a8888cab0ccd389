//! The log, in memory. Like the real one, it commits a decision only if every aggregate and claim
//! stands as expected.

use std::collections::{BTreeMap, HashMap, VecDeque};

use chrono::TimeDelta;
use retrace_contracts::Subject;
use retrace_domain::{
    DateTime, Entity, MapVersionId,
    control::{Applied, Decision, DeviceMessage, Entry, LoadedMap, Message, Record, WorkingSet},
    map::{MapSummary, Route},
};
use retrace_eventlog::{Fact, Sample};
use retrace_robot_link::{IngestBatch, is_introduction};
use retrace_vda5050::{BridgedSubject, Kind};

use crate::Site;

/// A map's sequence once it has been created, filled and published.
const PUBLISHED_SEQUENCE: i64 = 3;
/// Where no link stalls, a message is repeated within this long or never.
const REMEMBERED_FOR: TimeDelta = TimeDelta::minutes(1);
/// The kinds of telemetry in which a robot reports its state.
const STATE_KINDS: [&str; 4] = ["status", "teach.state", "state.event", "state.snapshot"];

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
    /// How many events each aggregate has, by its type and its id.
    sequences: HashMap<(&'static str, String), i64>,
    /// The id of the aggregate that owns each claim, by the claim's key.
    claims: HashMap<String, String>,
    /// What the checker has yet to read.
    pub(crate) new_events: Vec<StoredEvent>,
    pub(crate) new_states: Vec<Sample>,
    /// What is yet to be sent.
    pub(crate) outbox: Vec<Message>,
    pub(crate) device_outbox: Vec<DeviceMessage>,
    /// What the controllers have yet to react to.
    pub(crate) unreacted: VecDeque<Fact>,
    fact_count: i64,
    /// By message id, without the repeats.
    facts_by_id: HashMap<String, Vec<Fact>>,
    /// Each vehicle's first message.
    pub(crate) introductions: Vec<Fact>,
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
        for mission in site.missions() {
            log.fleet.add_plan(mission.pin, mission.plan.clone());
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
        if !self.sequences_match(&decision) || !self.claims_are_free(&decision) {
            return false;
        }
        for (_, entry) in decision.entries {
            match entry {
                Entry::Record(record) => self.append(record),
                Entry::Message(message) => self.outbox.push(message),
                Entry::DeviceMessage(message) => self.device_outbox.push(message),
            }
        }
        true
    }

    /// Whether each record finds its aggregate as it expects, after the records before it.
    fn sequences_match(&self, decision: &Decision) -> bool {
        let mut pending: HashMap<(&str, &str), i64> = HashMap::new();
        for record in decision.records() {
            let sequence = pending
                .entry((record.aggregate_type, &record.aggregate_id))
                .or_insert_with(|| self.stored_sequence(record));
            if *sequence != record.expected_sequence {
                return false;
            }
            *sequence += record.events.len() as i64;
        }
        true
    }

    fn stored_sequence(&self, record: &Record) -> i64 {
        let key = (record.aggregate_type, record.aggregate_id.clone());
        self.sequences.get(&key).copied().unwrap_or(0)
    }

    /// Whether no record takes a claim that another aggregate owns, after the records before it.
    fn claims_are_free(&self, decision: &Decision) -> bool {
        // A claim that the decision has released has no owner.
        let mut pending_owners: HashMap<String, Option<&str>> = HashMap::new();
        for record in decision.records() {
            for claim in &record.released_claims {
                pending_owners.insert(claim.key(), None);
            }
            for claim in &record.taken_claims {
                let key = claim.key();
                let owner = match pending_owners.get(&key) {
                    Some(&pending_owner) => pending_owner,
                    None => self.claims.get(&key).map(String::as_str),
                };
                if owner.is_some_and(|owner| owner != record.aggregate_id) {
                    return false;
                }
                pending_owners.insert(key, Some(&record.aggregate_id));
            }
        }
        true
    }

    fn append(&mut self, record: Record) {
        let aggregate_type = record.aggregate_type;
        let aggregate_id = record.aggregate_id;

        for claim in record.released_claims {
            self.claims.remove(&claim.key());
        }
        for claim in record.taken_claims {
            self.claims.insert(claim.key(), aggregate_id.clone());
        }

        let first_sequence = record.expected_sequence + 1;
        for (sequence, event) in (first_sequence..).zip(record.events) {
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
            self.new_events.push(StoredEvent {
                aggregate_type,
                aggregate_id: aggregate_id.clone(),
                event_type: event.event_type,
                payload: event.payload,
            });
        }
    }

    /// Drops what no repeat can refer to any more, and the sequences of routes, which never change.
    pub(crate) fn forget_the_past(&mut self, now: DateTime) {
        let is_recent = |fact: &Fact| now - fact.received_at < REMEMBERED_FOR;
        self.facts_by_id
            .retain(|_, facts| facts.iter().any(is_recent));
        self.sequences
            .retain(|(aggregate_type, _), _| *aggregate_type != Route::TYPE);
    }

    pub(crate) fn facts_with_ids(&self, ids: &[&str]) -> Vec<Fact> {
        ids.iter()
            .filter_map(|&id| self.facts_by_id.get(id))
            .flatten()
            .cloned()
            .collect()
    }

    pub(crate) fn store(&mut self, batch: IngestBatch) {
        for fact in batch.facts {
            self.store_fact(fact);
        }

        let mut samples = batch.samples;
        samples.extend(batch.states);
        samples.sort_by_key(|sample| sample.received_at);
        for sample in samples {
            self.store_sample(sample);
        }
    }

    fn store_fact(&mut self, mut fact: Fact) {
        self.fact_count += 1;
        fact.position = self.fact_count;
        if !fact.repeated
            && let Some(id) = &fact.message_id
        {
            let with_same_id = self.facts_by_id.entry(id.clone()).or_default();
            with_same_id.push(fact.clone());
        }
        if is_introduction(&fact) {
            self.introductions.push(fact.clone());
        }
        self.unreacted.push_back(fact);
    }

    fn store_sample(&mut self, sample: Sample) {
        let subject = Subject::parse(&sample.subject);
        let bridged = BridgedSubject::parse(&sample.subject);
        if subject.is_some_and(|subject| STATE_KINDS.contains(&subject.kind))
            || bridged.is_some_and(|subject| subject.topic.kind == Kind::State)
        {
            self.new_states.push(sample.clone());
        }
        self.latest.insert(sample.subject.clone(), sample);
    }
}
