//! Sorts what came from NATS into facts, telemetry and dead letters.

use std::collections::HashMap;

use retrace_contracts::Subject;
use retrace_domain::{DateTime, robot::Reading};
use retrace_eventlog::{Append, Batch, Fact, Log, Sample};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{
    Result,
    allowance::{Allowance, FLOOD, Verdict},
    dialect::{self, Class},
};

/// One batch, on its way to the log.
pub(crate) struct Haul {
    /// Compressing takes long enough to be worth a thread.
    pub(crate) packing: JoinHandle<Result<Append>>,
    /// When each robot was last heard.
    pub(crate) heard: HashMap<String, DateTime>,
}

#[derive(Default)]
pub(crate) struct Intake {
    facts: Vec<Fact>,
    samples: Vec<Sample>,
    heard: HashMap<String, DateTime>,
    bytes: usize,
    allowance: Allowance,
    /// Each robot's last status without its battery. One that repeats it is telemetry.
    statuses: HashMap<String, Reading>,
}

impl Intake {
    pub(crate) fn has_facts(&self) -> bool {
        !self.facts.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn add(&mut self, subject: &str, received_at: DateTime, body: &[u8]) {
        let subject = dialect::clean(subject);
        // A customer's stream may hold other subjects too.
        let Some(parsed) = Subject::parse(&subject) else { return };
        let robot_id = parsed.robot_id.to_owned();
        self.bytes += body.len();
        let class = match dialect::classify(parsed, body) {
            Class::Status(reading, _) if self.statuses.get(&robot_id) == Some(&*reading) => Class::Telemetry,
            class => class,
        };
        if !matches!(class, Class::Own | Class::OwnTelemetry) && retrace_contracts::is_robot_id(&robot_id) {
            match self.heard.get_mut(&robot_id) {
                Some(at) => *at = received_at,
                None => drop(self.heard.insert(robot_id.clone(), received_at)),
            }
        }
        let verdict =
            matches!(class, Class::Status(..) | Class::Fact(_)).then(|| self.allowance.spend(&subject, received_at));
        let class = match verdict {
            None | Some(Verdict::Within) => class,
            Some(Verdict::FirstBeyond) => Class::Fact(Box::new(Fact { fault: Some(FLOOD.into()), ..Fact::default() })),
            Some(Verdict::Beyond) => Class::Telemetry,
        };
        let fact = match class {
            Class::Own => return,
            Class::Telemetry | Class::OwnTelemetry => {
                return self.samples.push(Sample { robot_id, subject, received_at, body: body.to_vec() });
            }
            Class::Status(reading, fact) => {
                self.statuses.insert(robot_id.clone(), *reading);
                fact
            }
            Class::Fact(fact) => fact,
        };
        self.facts.push(Fact {
            robot_id,
            kind: parsed.kind.to_owned(),
            subject: subject.clone(),
            received_at,
            body: body.to_vec(),
            ..*fact
        });
    }

    /// Takes out all that was added. The batch before must be stored, or its messages would not count as seen.
    pub(crate) async fn take(&mut self, log: &Log) -> Result<Haul> {
        let (mut facts, samples) = (std::mem::take(&mut self.facts), std::mem::take(&mut self.samples));
        self.bytes = 0;
        self.allowance.forget_restored();
        log.mark_repeats(&mut facts).await?;
        // A repeat takes no effect, so it is nothing to compare the next status with.
        facts.iter().filter(|fact| fact.repeated).for_each(|fact| drop(self.statuses.remove(&fact.robot_id)));
        metrics::counter!("retrace_ingested_total", "class" => "fact").increment(facts.len() as u64);
        metrics::counter!("retrace_ingested_total", "class" => "telemetry").increment(samples.len() as u64);
        metrics::counter!("retrace_dead_letters_total")
            .increment(facts.iter().filter(|fact| fact.fault.is_some()).count() as u64);
        let packing = spawn_blocking(move || {
            let latest: HashMap<&str, &Sample> =
                samples.iter().map(|sample| (sample.subject.as_str(), sample)).collect();
            let latest = latest.into_values().cloned().collect();
            Ok(Append { facts, telemetry: Batch::pack(samples.iter().collect())?, latest, ..Append::default() })
        });
        Ok(Haul { packing, heard: std::mem::take(&mut self.heard) })
    }
}
