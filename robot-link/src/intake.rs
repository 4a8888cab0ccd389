//! Sorts what came from NATS into facts, telemetry and dead letters, and notes what it says of each robot.

use std::collections::HashMap;

use retrace_contracts::Subject;
use retrace_domain::{
    DateTime,
    control::{Observations, Received},
    robot::{Reading, Report},
};
use retrace_eventlog::{Fact, Sample};

use crate::{
    allowance::{Allowance, FLOOD, Verdict},
    dialect::{self, Class},
    repeats::{REPEAT_WINDOW, repeats},
};

/// One batch, on its way to the log.
pub struct IngestBatch {
    pub facts: Vec<Fact>,
    pub samples: Vec<Sample>,
    /// The facts that report a state, and take effect.
    pub states: Vec<Sample>,
}

#[derive(Default)]
pub struct Intake {
    /// Each with what it says, unless it is a dead letter.
    facts: Vec<(Fact, Option<Received>)>,
    samples: Vec<Sample>,
    bytes: usize,
    allowance: Allowance,
    /// Each robot's last status without its battery. One that repeats it is telemetry.
    statuses: HashMap<String, Reading>,
}

fn status_of(kind: &str, received: &Received) -> Option<Reading> {
    match &received.report {
        Report::State(reading) if kind == "status" => Some(Reading {
            battery_pct: None,
            ..reading.clone()
        }),
        _ => None,
    }
}

impl Intake {
    pub(crate) fn has_facts(&self) -> bool {
        !self.facts.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn add(
        &mut self,
        subject: &str,
        received_at: DateTime,
        body: &[u8],
        observations: &mut Observations,
    ) {
        let subject = dialect::clean(subject);
        // A customer's stream may hold other subjects too.
        let Some(parsed) = Subject::parse(&subject) else {
            return;
        };
        self.bytes += body.len();
        let sample = || Sample {
            robot_id: parsed.robot_id.into(),
            subject: subject.clone(),
            received_at,
            body: body.to_vec(),
        };
        let fact = |described: Fact| Fact {
            robot_id: parsed.robot_id.into(),
            subject: subject.clone(),
            kind: parsed.kind.into(),
            received_at,
            body: body.to_vec(),
            ..described
        };
        match self.demote(
            dialect::classify(parsed, body),
            parsed,
            &subject,
            received_at,
        ) {
            Class::Own => {}
            Class::Sample => self.samples.push(sample()),
            Class::Telemetry(received) => {
                observations.record(parsed.robot_id, received_at, received);
                self.samples.push(sample());
            }
            Class::Fact(received) => self
                .facts
                .push((fact(dialect::described(&received)), Some(received))),
            Class::DeadLetter(fault) => self.facts.push((
                fact(Fact {
                    fault: Some(fault),
                    ..Fact::default()
                }),
                None,
            )),
        }
    }

    /// A status that changes only the battery is telemetry, and so is a flood.
    fn demote(&mut self, class: Class, parsed: Subject<'_>, subject: &str, at: DateTime) -> Class {
        match class {
            Class::Own | Class::Sample | Class::Telemetry(_) => class,
            Class::DeadLetter(_) => match self.allowance.spend(subject, at) {
                Verdict::Within => class,
                Verdict::FirstBeyond => Class::DeadLetter(FLOOD.into()),
                Verdict::Beyond => Class::Sample,
            },
            Class::Fact(received) => {
                let status = status_of(parsed.kind, &received);
                if status.is_some() && self.statuses.get(parsed.robot_id) == status.as_ref() {
                    return Class::Telemetry(received);
                }
                match self.allowance.spend(subject, at) {
                    Verdict::Within => {
                        self.statuses
                            .extend(status.map(|status| (parsed.robot_id.to_owned(), status)));
                        Class::Fact(received)
                    }
                    Verdict::FirstBeyond => Class::DeadLetter(FLOOD.into()),
                    Verdict::Beyond => Class::Telemetry(received),
                }
            }
        }
    }

    /// The ids of the facts that were added, and from when on a fact under one of them may have been repeated.
    pub fn message_ids(&self) -> (Vec<&str>, DateTime) {
        let ids = self
            .facts
            .iter()
            .filter_map(|(fact, _)| fact.message_id.as_deref())
            .collect();
        let first_at = self
            .facts
            .first()
            .map(|(fact, _)| fact.received_at)
            .unwrap_or_default();
        (ids, first_at - REPEAT_WINDOW)
    }

    /// Takes out all that was added. `stored` are the facts in the log that [`Self::message_ids`] describes.
    pub fn take(&mut self, stored: Vec<Fact>, observations: &mut Observations) -> IngestBatch {
        let mut earlier: HashMap<(String, Option<String>), Vec<Fact>> = HashMap::new();
        for fact in stored {
            earlier
                .entry((fact.subject.clone(), fact.message_id.clone()))
                .or_default()
                .push(fact);
        }
        let mut batch = IngestBatch {
            facts: Vec::new(),
            samples: std::mem::take(&mut self.samples),
            states: Vec::new(),
        };
        for (mut fact, received) in std::mem::take(&mut self.facts) {
            if fact.message_id.is_some() {
                let namesakes = earlier
                    .entry((fact.subject.clone(), fact.message_id.clone()))
                    .or_default();
                fact.repeated = namesakes.iter().any(|namesake| repeats(&fact, namesake));
                namesakes.extend((!fact.repeated).then(|| fact.clone()));
            }
            if fact.repeated {
                // A repeat takes no effect, so it is nothing to compare the next status with.
                self.statuses.remove(&fact.robot_id);
            }
            match received.filter(|_| !fact.repeated) {
                Some(received) => {
                    batch.states.extend(
                        matches!(received.report, Report::State(_)).then(|| sample_of(&fact)),
                    );
                    observations.record(&fact.robot_id, fact.received_at, received);
                }
                None => observations.hear(&fact.robot_id, fact.received_at),
            }
            batch.facts.push(fact);
        }
        self.bytes = 0;
        self.allowance.forget_restored();
        batch
    }
}

fn sample_of(fact: &Fact) -> Sample {
    Sample {
        robot_id: fact.robot_id.clone(),
        subject: fact.subject.clone(),
        received_at: fact.received_at,
        body: fact.body.clone(),
    }
}
