//! Everything in one run, and the loop that steps it.

use std::{collections::VecDeque, time::Duration};

use chrono::TimeDelta;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::{
    DateTime, Refusal, RobotId, UserId,
    control::{Delivery, Inputs, Message, Settings, Transaction},
};
use retrace_robot::TICK_SECONDS;
use retrace_robot_link::{adapter_for, preview};
use uuid::Uuid;

use crate::{
    Outcome, Scenario, Site,
    body::Body,
    checker::Checker,
    faults::Troubles,
    guards::Guards,
    leader::{Leader, Tick},
    link::{Lane, Packet},
    log::Log,
};

/// The controllers tick once for so many steps of the robots.
const STEPS_PER_TICK: usize = 5;
/// How long the open tasks get to end, once all faults are mended.
const DRAIN: TimeDelta = TimeDelta::seconds(900);
const OPERATOR: UserId = UserId(Uuid::from_u128(1));

pub(crate) struct World<'a> {
    pub(crate) site: &'a Site,
    pub(crate) scenario: Scenario,
    pub(crate) now: DateTime,
    pub(crate) random: SmallRng,
    /// Orders have their own, so that a seed gives the same ones whatever else differs.
    pub(crate) order_random: SmallRng,
    pub(crate) bodies: Vec<Body>,
    /// What NATS has received and ingestion has not yet stored.
    pub(crate) stream: VecDeque<(DateTime, Packet)>,
    pub(crate) log: Log,
    pub(crate) leader: Option<Leader>,
    pub(crate) troubles: Troubles,
    pub(crate) guards: Guards,
    pub(crate) checker: Checker<'a>,
    pub(crate) traffic_time: Duration,
}

pub fn run(site: &Site, scenario: Scenario) -> Outcome {
    let mut world = World::new(site, scenario);
    let began_at = world.now;
    let orders_end_at = began_at + TimeDelta::milliseconds((scenario.seconds * 1000.0) as i64);
    world.activate(site.first_version());
    world.register_classic_robots();
    while world.now < orders_end_at {
        world.place_orders();
        if scenario.has_faults {
            world.make_trouble();
        }
        world.tick();
    }
    if scenario.has_faults {
        world.mend_everything();
        while world.checker.has_open_orders() && world.now < orders_end_at + DRAIN {
            world.tick();
        }
    }
    world.retire_leader();
    world.checker.outcome(
        &world.log,
        &world.bodies,
        (world.now - began_at).as_seconds_f64(),
        world.traffic_time,
    )
}

impl<'a> World<'a> {
    fn new(site: &'a Site, scenario: Scenario) -> Self {
        let now = DateTime::UNIX_EPOCH + TimeDelta::days(20_000);
        let mut random = SmallRng::seed_from_u64(scenario.seed);
        let starts = site.versions[0].starting_spots(scenario.robots, &[], |choices| {
            random.random_range(0..choices)
        });
        let mut bodies: Vec<Body> = starts
            .into_iter()
            .enumerate()
            .map(|(number, start)| Body::new(number, start, site.first_version(), now, &mut random))
            .collect();
        for body in &mut bodies {
            body.link.is_unreliable = scenario.has_faults;
            // A robot whose first words are lost is never known, and nothing can keep clear of it.
            body.link.calm_until = now + TimeDelta::seconds(1);
        }
        let log = Log::new(site);
        Self {
            leader: Some(Leader::take_over(&log, now, scenario.robots_are_ghosts)),
            checker: Checker::new(site, &bodies, now),
            guards: Guards::new(scenario.unguarded, site),
            troubles: Troubles::new(now),
            order_random: SmallRng::seed_from_u64(!scenario.seed),
            stream: VecDeque::new(),
            traffic_time: Duration::ZERO,
            site,
            scenario,
            now,
            random,
            bodies,
            log,
        }
    }

    fn tick(&mut self) {
        for _ in 0..STEPS_PER_TICK {
            self.step_robots();
        }
        self.end_troubles_that_are_over();
        self.step_leader();
        for message in std::mem::take(&mut self.log.outbox) {
            let lane = if message.delivery == Delivery::Motion {
                Lane::Motion
            } else {
                Lane::Tasks
            };
            self.send(lane, message);
        }
        if !self.is_backend_up() {
            self.checker.note_outage(self.now);
        }
        self.checker.check(self.now, &mut self.log, &self.bodies);
    }

    fn step_robots(&mut self) {
        self.now += TimeDelta::milliseconds((TICK_SECONDS * 1000.0) as i64);
        let is_ingestion_held_up = self.now < self.troubles.database_stalled_until;
        for body in &mut self.bodies {
            body.step(self.now, &mut self.random);
            for packet in body.link.arriving_at_nats(self.now) {
                if let Some(leader) = self
                    .leader
                    .as_mut()
                    .filter(|_| is_ingestion_held_up && packet.subject.contains("telemetry"))
                {
                    preview(
                        &packet.subject,
                        &packet.body,
                        self.now,
                        &mut leader.observations,
                    );
                }
                self.stream.push_back((self.now, packet));
            }
        }
    }

    fn step_leader(&mut self) {
        let is_database_up = self.now >= self.troubles.database_stalled_until;
        let Some(leader) = &mut self.leader else {
            return;
        };
        let mut tick = Tick {
            now: self.now,
            log: &mut self.log,
            guards: &self.guards,
            random: &mut self.random,
        };
        if is_database_up {
            leader.work(&mut tick, &mut self.stream);
        }
        for grant in leader.control_traffic(&mut tick) {
            self.send(Lane::Grants, grant);
        }
    }

    pub(crate) fn is_backend_up(&self) -> bool {
        self.leader.is_some() && self.now >= self.troubles.database_stalled_until
    }

    pub(crate) fn retire_leader(&mut self) {
        if let Some(leader) = self.leader.take() {
            self.traffic_time += leader.traffic_time;
        }
    }

    pub(crate) fn index_of(&self, robot: &RobotId) -> Option<usize> {
        self.bodies.binary_search_by(|body| body.id.cmp(robot)).ok()
    }

    pub(crate) fn send(&mut self, lane: Lane, message: Message) {
        let Some(index) = self.index_of(&message.robot_id) else {
            return;
        };
        self.bodies[index].link.send(
            lane,
            Packet {
                subject: message.subject,
                body: message.body,
            },
            self.now,
            &mut self.random,
        );
    }

    /// An operator's request, on any node. Says whether it was accepted.
    pub(crate) fn request<T>(
        &mut self,
        steps: impl FnOnce(&mut Transaction) -> Result<T, Refusal>,
    ) -> bool {
        if self.now < self.troubles.database_stalled_until {
            return false;
        }
        let inputs = Inputs::new(
            self.log.fleet.clone(),
            Settings::default(),
            adapter_for,
            self.now,
            self.random.random(),
        );
        let mut transaction = inputs.begin(Some(OPERATOR));
        steps(&mut transaction).is_ok() && self.log.commit(transaction.finish())
    }
}
