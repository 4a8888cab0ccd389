//! The leader: ingestion and the controllers, stepped as its jobs would run them. All of this is
//! lost in a restart.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use rand::{RngExt, rngs::SmallRng};
use retrace_domain::{
    DateTime, RobotId,
    activity::Note,
    control::{
        ActivityRecorder, Decision, Dispatcher, Fact, Floor, FloorKey, Inputs, Message,
        Observations, Settings, TrafficController, TrafficReport, Vehicles, Watchdog, WatchedSpan,
        advance_runs,
    },
    robot::{Report, Robot, RobotState},
};
use retrace_robot_link::{
    Intake, adapter_for, controller_fact, device::recall_device, read, recall_vehicle_ids,
};

use crate::{Rule, Scenario, Workload, guards::Guards, link::ReceivedPacket, log::Log};

/// What one tick works with.
pub(crate) struct Tick<'a> {
    pub(crate) now: DateTime,
    pub(crate) log: &'a mut Log,
    pub(crate) guards: &'a Guards,
    pub(crate) random: &'a mut SmallRng,
}

/// What one traffic controller is in charge of.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TrafficKey {
    floor: FloorKey,
    /// A robot that passes through the others has a controller to itself.
    ghost: Option<RobotId>,
}

pub(crate) struct Leader {
    began_at: DateTime,
    robots_are_ghosts: bool,
    /// Traffic control takes every device to be ready.
    ignores_devices: bool,
    intake: Intake,
    pub(crate) observations: Observations,
    /// The time that ingestion has covered. `None` until it has run once.
    watched: Option<WatchedSpan>,
    vehicles: Vehicles,
    dispatcher: Dispatcher,
    watchdog: Watchdog,
    /// Only a study has reports.
    activities: Option<ActivityRecorder>,
    traffic: BTreeMap<TrafficKey, TrafficController>,
    traffic_report: TrafficReport,
    /// Traffic control does not wait for its decisions to commit.
    uncommitted: Vec<Decision>,
    /// The real time that traffic control has taken.
    pub(crate) traffic_time: Duration,
}

impl Leader {
    pub(crate) fn take_over(log: &Log, scenario: &Scenario, now: DateTime) -> Self {
        Self {
            began_at: now,
            robots_are_ghosts: scenario.robots_are_ghosts,
            ignores_devices: scenario.robots_are_ghosts
                || scenario.unguarded == Some(Rule::OneFloor),
            intake: Intake::default(),
            observations: recall_observations(log),
            watched: None,
            vehicles: Vehicles::default(),
            dispatcher: Dispatcher::new(scenario.matching),
            watchdog: Watchdog::default(),
            activities: matches!(scenario.workload, Workload::Given { .. })
                .then(|| ActivityRecorder::new(now, now)),
            traffic: BTreeMap::new(),
            traffic_report: TrafficReport::default(),
            uncommitted: Vec::new(),
            traffic_time: Duration::ZERO,
        }
    }

    fn inputs(&self, tick: &mut Tick<'_>) -> Inputs {
        let id_seed = tick.random.random();
        let mut inputs = Inputs::new(
            tick.log.fleet.clone(),
            Settings::default(),
            adapter_for,
            tick.now,
            id_seed,
        );
        inputs.observations = self.observations.clone();
        inputs.watched = self.watched;
        inputs.traffic = self.traffic_report.clone();
        inputs
    }

    /// Runs all that needs the database. `stream` is what NATS has received and ingestion has not
    /// yet stored.
    pub(crate) fn run_database_jobs(
        &mut self,
        tick: &mut Tick<'_>,
        stream: &mut VecDeque<ReceivedPacket>,
    ) {
        for decision in std::mem::take(&mut self.uncommitted) {
            tick.log.commit(decision);
        }
        self.ingest(tick.log, stream);
        self.react(tick);
        self.watched = Some(WatchedSpan {
            since: self.began_at,
            until: tick.now,
        });
        self.run_controllers(tick);
    }

    /// The jobs run side by side, so each may decide on what another is just changing.
    fn run_controllers(&mut self, tick: &mut Tick<'_>) {
        let inputs = self.inputs(tick);
        let mut decisions = self.vehicles.tick(&inputs);
        decisions.extend(self.watchdog.tick(&inputs, &[]));
        decisions.extend(advance_runs(&inputs));
        if let Some(activities) = &mut self.activities {
            decisions.extend(activities.tick(&inputs));
        }

        let inputs = self.inputs(tick);
        let inputs = tick.guards.filter_dispatch_inputs(inputs);
        decisions.extend(self.dispatcher.tick(&inputs));

        for decision in decisions {
            let decision = tick.guards.filter_decision(decision);
            tick.log.commit(decision);
        }
    }

    fn ingest(&mut self, log: &mut Log, stream: &mut VecDeque<ReceivedPacket>) {
        for ReceivedPacket {
            received_at,
            packet,
        } in stream.drain(..)
        {
            self.intake.add(
                &packet.subject,
                received_at,
                &packet.body,
                &mut self.observations,
            );
        }

        // The intake tells a repeated message by the stored facts that have its id.
        let (message_ids, _since) = self.intake.message_ids();
        let stored = log.facts_with_ids(&message_ids);
        let batch = self.intake.take(stored, &mut self.observations);
        log.store(batch);
    }

    /// Lets the vehicle controllers act on the facts that were just stored.
    fn react(&mut self, tick: &mut Tick<'_>) {
        let facts: Vec<Fact> = tick
            .log
            .unreacted
            .drain(..)
            .filter_map(|fact| controller_fact(&fact))
            .collect();
        if facts.is_empty() {
            return;
        }
        let inputs = self.inputs(tick);
        let decision = self.vehicles.react(&inputs, &facts);
        let decision = tick.guards.filter_decision(decision);
        let has_committed = tick.log.commit(decision);
        assert!(
            has_committed,
            "nothing else has committed since the facts were read"
        );
    }

    pub(crate) fn closing_notes(&self, now: DateTime) -> Vec<Note> {
        let recorders = self.activities.iter();
        recorders
            .flat_map(|recorder| recorder.closing_notes(now))
            .collect()
    }

    /// Returns the grants to send.
    pub(crate) fn control_traffic(&mut self, tick: &mut Tick<'_>) -> Vec<Message> {
        if self.watched.is_none() {
            return Vec::new();
        }
        let inputs = self.inputs(tick);
        let inputs = tick.guards.filter_traffic_inputs(inputs);

        let started = Instant::now();
        let mut grants = Vec::new();
        let mut reports = Vec::new();
        for (key, floor) in self.floors(&inputs) {
            let controller = self.traffic.entry(key).or_insert_with_key(|key| {
                let controller = TrafficController::new(key.floor.clone(), self.began_at);
                if self.ignores_devices {
                    controller.imagining_devices()
                } else {
                    controller
                }
            });
            // Simulated time stands still during a tick.
            let output = controller.tick(&inputs, &floor, &|| false);
            grants.extend(output.grants);
            self.uncommitted.extend(output.decisions);
            reports.push(output.report);
        }
        self.traffic_report = TrafficReport::combining(&reports);
        self.traffic_time += started.elapsed();
        grants
    }

    /// The floor that each traffic controller sees.
    fn floors(&self, inputs: &Inputs) -> Vec<(TrafficKey, Floor)> {
        let mut floors = Vec::new();
        for (floor_key, floor) in inputs.fleet.floors() {
            if !self.robots_are_ghosts {
                let key = TrafficKey {
                    floor: floor_key,
                    ghost: None,
                };
                floors.push((key, floor));
                continue;
            }
            for robot_id in &floor.robots {
                let key = TrafficKey {
                    floor: floor_key.clone(),
                    ghost: Some(robot_id.clone()),
                };
                let alone = Floor {
                    robots: vec![robot_id.clone()],
                    version: floor.version,
                    other_versions: floor.other_versions.clone(),
                };
                floors.push((key, alone));
            }
        }
        floors
    }
}

/// What a new leader can learn of robots and devices from events and stored telemetry.
fn recall_observations(log: &Log) -> Observations {
    let mut observations = Observations::default();
    recall_vehicle_ids(&log.introductions, &mut observations);
    for robot in log.fleet.all::<Robot>() {
        observations.recall(&robot.robot_id, robot.last_state.clone());
    }
    for sample in log.latest.values() {
        recall_device(sample, &mut observations);
        let Some(Report::State(reading)) = read(&sample.subject, &sample.body) else {
            continue;
        };
        let Ok(robot_id) = sample.robot_id.parse() else {
            continue;
        };
        let mut state = RobotState::default();
        state.observe(sample.received_at, reading);
        observations.recall(&robot_id, state);
    }
    observations
}
