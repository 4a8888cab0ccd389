//! The leader: ingestion and the controllers, stepped as its jobs would run them. All of this is lost in a restart.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use rand::{RngExt, rngs::SmallRng};
use retrace_domain::{
    DateTime, RobotId,
    control::{
        Decision, Dispatcher, Fact, Floor, FloorKey, Inputs, Message, Observations, Settings,
        TrafficController, TrafficReport, Vehicles, Watchdog, Watched,
    },
    robot::{Report, Robot, RobotState},
};
use retrace_robot_link::{Intake, adapter_for, news_of, read};

use crate::{guards::Guards, link::Packet, log::Log};

/// What one tick works with.
pub(crate) struct Tick<'a> {
    pub(crate) now: DateTime,
    pub(crate) log: &'a mut Log,
    pub(crate) guards: &'a Guards,
    pub(crate) random: &'a mut SmallRng,
}

/// A ghost has a traffic controller to itself.
type TrafficKey = (FloorKey, Option<RobotId>);

pub(crate) struct Leader {
    began_at: DateTime,
    robots_are_ghosts: bool,
    intake: Intake,
    pub(crate) observations: Observations,
    watched: Option<Watched>,
    vehicles: Vehicles,
    dispatcher: Dispatcher,
    watchdog: Watchdog,
    traffic: BTreeMap<TrafficKey, TrafficController>,
    traffic_report: TrafficReport,
    /// Traffic control does not wait for its decisions to commit.
    uncommitted: Vec<Decision>,
    pub(crate) traffic_time: Duration,
}

impl Leader {
    pub(crate) fn take_over(log: &Log, now: DateTime, robots_are_ghosts: bool) -> Self {
        let mut observations = Observations::default();
        for robot in log.fleet.all::<Robot>() {
            observations.recall(&robot.robot_id, robot.last_state.clone());
        }
        for sample in log.latest.values() {
            let (Some(Report::State(reading)), Ok(id)) =
                (read(&sample.subject, &sample.body), sample.robot_id.parse())
            else {
                continue;
            };
            let mut state = RobotState::default();
            state.observe(sample.received_at, reading);
            observations.recall(&id, state);
        }
        Self {
            began_at: now,
            robots_are_ghosts,
            intake: Intake::default(),
            observations,
            watched: None,
            vehicles: Vehicles::default(),
            dispatcher: Dispatcher::default(),
            watchdog: Watchdog::default(),
            traffic: BTreeMap::new(),
            traffic_report: TrafficReport::default(),
            uncommitted: Vec::new(),
            traffic_time: Duration::ZERO,
        }
    }

    fn inputs(&self, tick: &mut Tick<'_>) -> Inputs {
        let mut inputs = Inputs::new(
            tick.log.fleet.clone(),
            Settings::default(),
            adapter_for,
            tick.now,
            tick.random.random(),
        );
        inputs.observations = self.observations.clone();
        inputs.watched = self.watched;
        inputs.traffic = self.traffic_report.clone();
        inputs
    }

    /// All that needs the database. `stream` is what NATS has received and ingestion has not yet stored.
    pub(crate) fn work(&mut self, tick: &mut Tick<'_>, stream: &mut VecDeque<(DateTime, Packet)>) {
        for decision in std::mem::take(&mut self.uncommitted) {
            tick.log.commit(decision);
        }
        self.ingest(tick.log, stream);
        self.react(tick);
        self.watched = Some(Watched {
            since: self.began_at,
            until: tick.now,
        });

        // The jobs run side by side, so each may decide on what another is just changing.
        let inputs = self.inputs(tick);
        let mut decisions = self.vehicles.tick(&inputs);
        decisions.extend(self.watchdog.tick(&inputs, &[]));
        let inputs = tick.guards.inputs_for_dispatch(self.inputs(tick));
        decisions.extend(self.dispatcher.tick(&inputs));
        for decision in decisions {
            tick.log.commit(tick.guards.filter(decision));
        }
    }

    fn ingest(&mut self, log: &mut Log, stream: &mut VecDeque<(DateTime, Packet)>) {
        for (received_at, packet) in stream.drain(..) {
            self.intake.add(
                &packet.subject,
                received_at,
                &packet.body,
                &mut self.observations,
            );
        }
        let stored = log.facts_with_ids(&self.intake.message_ids().0);
        log.store(self.intake.take(stored, &mut self.observations));
    }

    fn react(&mut self, tick: &mut Tick<'_>) {
        let facts: Vec<Fact> = tick
            .log
            .unreacted
            .drain(..)
            .filter_map(|fact| news_of(&fact))
            .collect();
        if facts.is_empty() {
            return;
        }
        let inputs = self.inputs(tick);
        let decision = self.vehicles.react(&inputs, &facts);
        assert!(
            tick.log.commit(tick.guards.filter(decision)),
            "nothing else has committed since the facts were read"
        );
    }

    /// Returns the grants to send.
    pub(crate) fn control_traffic(&mut self, tick: &mut Tick<'_>) -> Vec<Message> {
        if self.watched.is_none() {
            return Vec::new();
        }
        let inputs = tick.guards.inputs_for_traffic(self.inputs(tick));
        let started = Instant::now();
        let mut grants = Vec::new();
        let mut reports = Vec::new();
        for (key, floor) in self.floors(&inputs) {
            let controller = self.traffic.entry(key).or_insert_with_key(|(floor, _)| {
                TrafficController::new(floor.clone(), self.began_at)
            });
            let output = controller.tick(&inputs, &floor);
            grants.extend(output.grants);
            self.uncommitted.extend(output.decisions);
            reports.push(output.report);
        }
        self.traffic_report = TrafficReport::combining(&reports);
        self.traffic_time += started.elapsed();
        grants
    }

    fn floors(&self, inputs: &Inputs) -> Vec<(TrafficKey, Floor)> {
        let mut floors = Vec::new();
        for (key, floor) in inputs.fleet.floors() {
            if !self.robots_are_ghosts {
                floors.push(((key, None), floor));
                continue;
            }
            for robot in &floor.robots {
                let alone = Floor {
                    robots: vec![robot.clone()],
                    version: floor.version,
                    other_versions: floor.other_versions.clone(),
                };
                floors.push(((key.clone(), Some(robot.clone())), alone));
            }
        }
        floors
    }
}
