//! Sorts what came from NATS into facts, telemetry and dead letters, and notes what it says of each
//! robot.
//!
//! Telemetry takes effect as it is added. A fact takes effect when its batch is taken, because only
//! the log can tell whether it is a repeat.

use std::{borrow::Cow, collections::HashMap, mem, sync::Arc};

use retrace_domain::{
    DateTime,
    control::{Observations, Received},
    robot::{Reading, Report},
    vehicle_order::{OrderStatus, Sent},
};
use retrace_eventlog::{Fact, Sample};
use retrace_vda5050::Passage;

use crate::{
    device,
    dialect::{self, Channel, Class},
    rate_limit::{Admission, FLOOD_FAULT, RateLimiter},
    repeats::{EarlierFacts, REPEAT_WINDOW},
    vehicle_ids::{self, INTRODUCTION},
};

/// One batch, on its way to the log.
pub struct IngestBatch {
    pub facts: Vec<Fact>,
    pub samples: Vec<Sample>,
    /// The facts that report a state, and take effect.
    pub states: Vec<Sample>,
}

/// Collects the next batch of one stream.
#[derive(Default)]
pub struct Intake {
    facts: Vec<PendingFact>,
    samples: Vec<Sample>,
    /// The size of the bodies in this batch.
    bytes: usize,
    rate_limiter: RateLimiter,
    /// Each robot's last status without what changes all the time. A repeat of it is telemetry.
    last_statuses: HashMap<String, Reading>,
}

struct PendingFact {
    fact: Fact,
    /// What it says, unless it is a dead letter or a device's.
    received: Option<Received>,
}

/// A message as it came from NATS.
struct RawMessage<'a> {
    subject: &'a str,
    kind: &'a str,
    robot_id: &'a str,
    /// It is a vehicle's first.
    is_introduction: bool,
    received_at: DateTime,
    body: &'a [u8],
}

struct Sender<'a> {
    robot_id: Cow<'a, str>,
    /// It is a vehicle that has got its id just now.
    is_new: bool,
}

impl<'a> Sender<'a> {
    /// `None` for one vehicle too many, and for what we have sent to a vehicle.
    fn on(channel: &Channel<'a>, observations: &mut Observations) -> Option<Self> {
        let name = match channel {
            Channel::Nats(subject) => {
                return Some(Self {
                    robot_id: subject.robot_id.into(),
                    is_new: false,
                });
            }
            Channel::Mqtt(subject) if subject.passage == Passage::Out => return None,
            Channel::Mqtt(subject) => vehicle_ids::name_in(subject),
        };
        let known = observations.id_of_vehicle(&name).cloned();
        let is_new = known.is_none();
        let robot_id = known.or_else(|| observations.name_vehicle(name))?;
        Some(Self {
            robot_id: robot_id.to_string().into(),
            is_new,
        })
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
        if let Some(name) = device::name_in(&subject) {
            let message = RawMessage {
                subject: &subject,
                kind: device::STATE_KIND,
                robot_id: &device::sender_id(&name),
                is_introduction: false,
                received_at,
                body,
            };
            self.add_device_state(&name, &message, observations);
            return;
        }
        let Some(channel) = Channel::of(&subject) else {
            return;
        };
        let Some(sender) = Sender::on(&channel, observations) else {
            return;
        };
        let message = RawMessage {
            subject: &subject,
            kind: channel.kind(),
            robot_id: &sender.robot_id,
            is_introduction: sender.is_new,
            received_at,
            body,
        };
        self.bytes += body.len();

        let class = dialect::classify(&channel, body);
        match self.demote(class, &message) {
            Class::Own => {}
            Class::Sample => self.samples.push(message.to_sample()),
            Class::Telemetry(received) => {
                observations.record(message.robot_id, received_at, received);
                self.samples.push(message.to_sample());
            }
            Class::Fact(received) => {
                let mut fact = message.to_fact();
                dialect::describe(&mut fact, &received);
                self.facts.push(PendingFact {
                    fact,
                    received: Some(received),
                });
            }
            Class::DeadLetter(fault) => {
                let mut fact = message.to_fact();
                fact.fault = Some(fault);
                self.facts.push(PendingFact {
                    fact,
                    received: None,
                });
            }
        }
    }

    /// A device's state takes effect at once, because a repeat of one does no harm. It is a fact if
    /// it is news, and otherwise telemetry.
    fn add_device_state(
        &mut self,
        device_name: &str,
        message: &RawMessage<'_>,
        observations: &mut Observations,
    ) {
        self.bytes += message.body.len();
        let mut fact = message.to_fact();
        let mut is_news = true;
        match device::read_report(message.body) {
            Ok(report) => {
                let known = observations.of_device(device_name);
                is_news = known.is_none_or(|known| known.report != report);
                fact.correlation_id.clone_from(&report.request_id);
                observations.record_device(device_name, message.received_at, report);
            }
            Err(fault) => fact.fault = Some(fault),
        }

        let rate_limiter = &mut self.rate_limiter;
        let mut is_within_limit = || {
            let admission = rate_limiter.admit(message.subject, message.received_at);
            matches!(admission, Admission::Allowed)
        };
        if is_news && is_within_limit() {
            self.facts.push(PendingFact {
                fact,
                received: None,
            });
        } else {
            self.samples.push(message.to_sample());
        }
    }

    /// A status that changes only the battery or the position is telemetry, and so is a flood.
    fn demote(&mut self, class: Class, message: &RawMessage<'_>) -> Class {
        match class {
            Class::Telemetry(received) if message.is_introduction => Class::Fact(received),
            Class::Own | Class::Sample | Class::Telemetry(_) => class,
            Class::Fact(received) => self.demote_fact(received, message),
            Class::DeadLetter(_) => match self
                .rate_limiter
                .admit(message.subject, message.received_at)
            {
                Admission::Allowed => class,
                Admission::FloodBegins => Class::DeadLetter(FLOOD_FAULT.into()),
                Admission::Flooding => Class::Sample,
            },
        }
    }

    fn demote_fact(&mut self, received: Received, message: &RawMessage<'_>) -> Class {
        let status = lasting_part_of(message.kind, &received);
        if let Some(status) = &status
            && self.last_statuses.get(message.robot_id) == Some(status)
        {
            return Class::Telemetry(received);
        }

        match self
            .rate_limiter
            .admit(message.subject, message.received_at)
        {
            Admission::Allowed => {
                if let Some(status) = status {
                    self.last_statuses
                        .insert(message.robot_id.to_owned(), status);
                }
                Class::Fact(received)
            }
            Admission::FloodBegins => Class::DeadLetter(FLOOD_FAULT.into()),
            Admission::Flooding => Class::Telemetry(received),
        }
    }

    /// The ids of the facts that were added, and from when on a fact under one of them may have
    /// been repeated.
    pub fn message_ids(&self) -> (Vec<&str>, DateTime) {
        let ids = self
            .facts
            .iter()
            .filter_map(|pending| pending.fact.message_id.as_deref());
        let first_at = match self.facts.first() {
            Some(first) => first.fact.received_at,
            None => DateTime::UNIX_EPOCH,
        };
        (ids.collect(), first_at - REPEAT_WINDOW)
    }

    /// Takes out all that was added. `stored` are the facts in the log that [`Self::message_ids`]
    /// describes.
    pub fn take(&mut self, stored: Vec<Fact>, observations: &mut Observations) -> IngestBatch {
        let mut earlier_facts = EarlierFacts::new(stored);
        let mut batch = IngestBatch {
            facts: Vec::new(),
            samples: mem::take(&mut self.samples),
            states: Vec::new(),
        };

        for PendingFact { mut fact, received } in mem::take(&mut self.facts) {
            earlier_facts.mark_if_repeated(&mut fact);
            if fact.repeated {
                // A repeat takes no effect, so it is nothing to compare the next status with.
                self.last_statuses.remove(&fact.robot_id);
            }

            if fact.kind == device::STATE_KIND && fact.takes_effect() {
                batch.states.push(sample_of(&fact));
            }
            match received {
                Some(received) if !fact.repeated => {
                    if matches!(received.report, Report::State(_)) {
                        batch.states.push(sample_of(&fact));
                    }
                    observations.record(&fact.robot_id, fact.received_at, received);
                }
                Some(_) | None => observations.hear(&fact.robot_id, fact.received_at),
            }
            batch.facts.push(fact);
        }

        self.bytes = 0;
        self.rate_limiter.forget_full_buckets();
        batch
    }
}

impl RawMessage<'_> {
    fn to_sample(&self) -> Sample {
        Sample {
            robot_id: self.robot_id.to_owned(),
            subject: self.subject.to_owned(),
            received_at: self.received_at,
            body: self.body.to_vec(),
        }
    }

    fn to_fact(&self) -> Fact {
        Fact {
            robot_id: self.robot_id.to_owned(),
            subject: self.subject.to_owned(),
            kind: self.kind.to_owned(),
            about: self.is_introduction.then(|| INTRODUCTION.to_owned()),
            received_at: self.received_at,
            body: self.body.to_vec(),
            ..Fact::default()
        }
    }
}

/// `None` unless the message is the status of a `v1` robot, or the state of a vehicle.
fn lasting_part_of(kind: &str, received: &Received) -> Option<Reading> {
    let Report::State(reading) = &received.report else {
        return None;
    };
    if kind == "status" {
        return Some(Reading {
            battery_pct: None,
            ..reading.clone()
        });
    }

    let status = OrderStatus {
        sent: Sent::default(),
        ..OrderStatus::clone(reading.order.as_ref()?)
    };
    Some(Reading {
        pose: None,
        linear_mps: None,
        angular_rps: None,
        localization_confidence: None,
        battery_pct: None,
        voltage: None,
        order: Some(Arc::new(status)),
        ..reading.clone()
    })
}

fn sample_of(fact: &Fact) -> Sample {
    Sample {
        robot_id: fact.robot_id.clone(),
        subject: fact.subject.clone(),
        received_at: fact.received_at,
        body: fact.body.clone(),
    }
}
