//! Everything in one run, and the loop that steps it.

use std::{collections::VecDeque, ops::Range, time::Duration};

use chrono::TimeDelta;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::{
    DateTime, Refusal, UserId,
    control::{Delivery, Inputs, Message, Settings, Transaction},
    map::Spot,
    traffic::CLEARANCE_METERS,
};
use retrace_robot::{BatteryConfig, TICK_SECONDS};
use retrace_robot_link::{adapter_for, preview};
use uuid::Uuid;

use crate::{
    FaultMix, Outcome, Scenario, Site, Workload,
    checker::Checker,
    device::SimDevice,
    duration_of,
    faults::FaultState,
    guards::Guards,
    leader::{Leader, Tick},
    link::{Lane, Packet, ReceivedPacket},
    log::Log,
    robot::{SimRobot, dialect_of, index_of},
};

/// The controllers tick once for so many steps of the robots.
const STEPS_PER_TICK: usize = 5;
/// How long the open tasks get to end, once all faults are mended.
const TIME_TO_DRAIN: TimeDelta = TimeDelta::seconds(900);
/// Every run begins this long after the Unix epoch.
const START_AFTER_EPOCH: TimeDelta = TimeDelta::days(20_000);
/// The links lose nothing at first. A robot whose first messages are lost is never known, and
/// nothing can keep clear of it.
const RELIABLE_START: TimeDelta = TimeDelta::seconds(1);
/// A shift begins with batteries in this range.
const SHIFT_START_PCT: Range<f64> = 30.0..100.0;
/// A second on a charger makes up for this much driving.
const METERS_PER_SECOND_OF_CHARGE: f64 = 5.0;
const OPERATOR: UserId = UserId(Uuid::from_u128(1));

pub(crate) struct World<'a> {
    pub(crate) site: &'a Site,
    pub(crate) scenario: Scenario,
    pub(crate) now: DateTime,
    pub(crate) random: SmallRng,
    /// Orders have their own generator, so that a seed gives the same ones whatever else differs.
    pub(crate) order_random: SmallRng,
    pub(crate) next_burst_at: DateTime,
    /// In order of id. A `robot: usize` anywhere in this crate is an index into them.
    pub(crate) robots: Vec<SimRobot>,
    /// In the order of the map's.
    pub(crate) devices: Vec<SimDevice>,
    pub(crate) transports_ordered: usize,
    pub(crate) last_ordered_at: DateTime,
    /// What NATS has received and ingestion has not yet stored.
    stream: VecDeque<ReceivedPacket>,
    pub(crate) log: Log,
    /// `None` while it restarts.
    pub(crate) leader: Option<Leader>,
    pub(crate) faults: FaultState,
    pub(crate) guards: Guards,
    pub(crate) checker: Checker<'a>,
    /// The real time that traffic control took under the leaders that have stopped.
    traffic_time: Duration,
}

/// Runs a scenario to its end.
pub fn run(site: &Site, scenario: Scenario) -> Outcome {
    let mut world = World::new(site, scenario, DateTime::UNIX_EPOCH + START_AFTER_EPOCH);
    let began_at = world.now;
    let orders_end_at = began_at + duration_of(scenario.seconds);
    world.activate(site.first_version());
    world.register_robots();
    if matches!(scenario.workload, Workload::Shift { .. }) {
        world.set_policy();
    }

    while world.now < orders_end_at && !world.has_run_its_course() {
        world.place_orders();
        if scenario.has_faults {
            world.maybe_inject_fault();
        }
        world.tick();
    }

    let is_finite = matches!(
        scenario.workload,
        Workload::Bursts | Workload::Transports { .. }
    );
    if scenario.has_faults || is_finite {
        let given_up_at = world.now + TIME_TO_DRAIN;
        world.mend_all_faults();
        while (world.checker.has_open_orders() || world.has_loaded_robots())
            && world.now < given_up_at
        {
            world.tick();
        }
    }

    world.stop_leader();
    let simulated_seconds = (world.now - began_at).as_seconds_f64();
    world.checker.outcome(
        &world.log,
        &world.robots,
        &world.devices,
        simulated_seconds,
        world.traffic_time,
    )
}

impl<'a> World<'a> {
    pub(crate) fn new(site: &'a Site, scenario: Scenario, now: DateTime) -> Self {
        let mut random = SmallRng::seed_from_u64(scenario.seed);
        let robots = place_robots(site, &scenario, now, &mut random);
        let log = Log::new(site);
        Self {
            leader: Some(Leader::take_over(&log, &scenario, now)),
            checker: Checker::new(site, &scenario, &robots, now),
            guards: Guards::new(scenario.unguarded, site),
            faults: FaultState::new(now),
            order_random: SmallRng::seed_from_u64(!scenario.seed),
            next_burst_at: now + RELIABLE_START,
            devices: place_devices(site, &scenario),
            transports_ordered: 0,
            last_ordered_at: now,
            stream: VecDeque::new(),
            traffic_time: Duration::ZERO,
            site,
            scenario,
            now,
            random,
            robots,
            log,
        }
    }

    /// One tick of everything but the checker.
    pub(crate) fn advance(&mut self) {
        for _ in 0..STEPS_PER_TICK {
            self.step_robots();
        }
        self.step_devices();
        self.apply_due_recoveries();
        self.unload_stranded_robots();
        self.step_leader();
        self.send_outbox();
    }

    fn tick(&mut self) {
        self.advance();
        if !self.is_backend_up() {
            self.checker.note_outage(self.now);
        }
        self.checker
            .check(self.now, &mut self.log, &self.robots, &self.devices);
    }

    fn step_robots(&mut self) {
        self.now += duration_of(TICK_SECONDS);
        let now = self.now;
        let is_ingestion_held_up = !self.is_database_up();

        for robot in &mut self.robots {
            robot.step(now, &mut self.random);
            for packet in robot.link.arriving_at_nats(now) {
                // The leader still sees where the robots are while it can store nothing.
                if is_ingestion_held_up
                    && (robot.is_vehicle() || packet.subject.contains("telemetry"))
                    && let Some(leader) = &mut self.leader
                {
                    preview(&packet.subject, &packet.body, now, &mut leader.observations);
                }
                self.stream.push_back(ReceivedPacket {
                    received_at: now,
                    packet,
                });
            }
        }
    }

    fn step_devices(&mut self) {
        let map = &self.site.first_graph().map;
        let received_at = self.now;
        for device in &mut self.devices {
            device.step(map, &mut self.robots, self.now, &mut self.random);
            for packet in device.link.arriving_at_nats(self.now) {
                self.stream.push_back(ReceivedPacket {
                    received_at,
                    packet,
                });
            }
        }
    }

    fn step_leader(&mut self) {
        let is_database_up = self.is_database_up();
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
            leader.run_database_jobs(&mut tick, &mut self.stream);
        }
        for grant in leader.control_traffic(&mut tick) {
            self.send(Lane::Grants, grant);
        }
    }

    fn send_outbox(&mut self) {
        for message in std::mem::take(&mut self.log.outbox) {
            let lane = match message.delivery {
                Delivery::Motion => Lane::Motion,
                Delivery::Durable => Lane::Tasks,
            };
            self.send(lane, message);
        }
        for message in std::mem::take(&mut self.log.device_outbox) {
            let name = &message.request.device_name;
            if let Some(device) = self.devices.iter_mut().find(|device| device.name == *name) {
                device.send(&message, self.now, &mut self.random);
            }
        }
    }

    fn send(&mut self, lane: Lane, message: Message) {
        let Some(robot) = index_of(&self.robots, &message.robot_id) else {
            return;
        };
        let lane = if self.robots[robot].is_vehicle() {
            Lane::ToVehicle
        } else {
            lane
        };
        let link = &mut self.robots[robot].link;
        link.send(lane, Packet::from(message), self.now, &mut self.random);
    }

    pub(crate) fn is_database_up(&self) -> bool {
        self.now >= self.faults.database_stalled_until
    }

    pub(crate) fn is_backend_up(&self) -> bool {
        self.leader.is_some() && self.is_database_up()
    }

    pub(crate) fn stop_leader(&mut self) {
        if let Some(leader) = self.leader.take() {
            self.traffic_time += leader.traffic_time;
        }
    }

    /// An operator's request, on any node. Says whether it was accepted.
    pub(crate) fn request<T>(
        &mut self,
        steps: impl FnOnce(&mut Transaction) -> Result<T, Refusal>,
    ) -> bool {
        if !self.is_database_up() {
            return false;
        }
        let id_seed = self.random.random();
        let inputs = Inputs::new(
            self.log.fleet.clone(),
            Settings::default(),
            adapter_for,
            self.now,
            id_seed,
        );

        let mut transaction = inputs.begin(Some(OPERATOR));
        if steps(&mut transaction).is_err() {
            return false;
        }
        self.log.commit(transaction.finish())
    }
}

/// Switches the robots on at random spots of the first version of the map.
fn place_robots(
    site: &Site,
    scenario: &Scenario,
    now: DateTime,
    random: &mut SmallRng,
) -> Vec<SimRobot> {
    let starts = starting_spots(site, scenario, random);

    let mut robots = Vec::new();
    for (number, start) in starts.into_iter().enumerate() {
        let battery = match scenario.workload {
            Workload::Shift {
                drain_pct_per_meter,
            } => BatteryConfig {
                start_pct: random.random_range(SHIFT_START_PCT),
                drain_pct_per_meter,
                charge_pct_per_second: drain_pct_per_meter * METERS_PER_SECOND_OF_CHARGE,
            },
            Workload::Anywhere
            | Workload::Bursts
            | Workload::Given {
                drains_batteries: true,
            } => BatteryConfig::default(),
            Workload::Transports { .. }
            | Workload::Given {
                drains_batteries: false,
            } => BatteryConfig {
                drain_pct_per_meter: 0.0,
                ..BatteryConfig::default()
            },
        };
        let dialect = dialect_of(number, scenario);
        let mut robot = SimRobot::new(
            number,
            dialect,
            start,
            site.first_version(),
            battery,
            now,
            random,
        );
        robot.footprint = scenario.large_footprint.filter(|_| number == 0);
        robot.link.is_unreliable =
            scenario.has_faults && scenario.fault_mix == FaultMix::Everything;
        robot.link.protected_until = now + RELIABLE_START;
        robots.push(robot);
    }
    robots
}

/// The first leaves room for the large robot, if there is one.
fn starting_spots(site: &Site, scenario: &Scenario, random: &mut SmallRng) -> Vec<Spot> {
    let graph = site.first_graph();
    let choose = |choices| random.random_range(0..choices);
    let Some(footprint) = scenario.large_footprint else {
        return graph.starting_spots(scenario.robots, &[], choose);
    };

    let mut spots = graph.starting_spots(usize::MAX, &[], choose);
    let first = spots[0];
    let room_meters = footprint.radius_meters() + CLEARANCE_METERS;
    spots.retain(|&spot| spot == first || spot.distance(first) >= room_meters);
    spots.truncate(scenario.robots);
    spots
}

fn place_devices(site: &Site, scenario: &Scenario) -> Vec<SimDevice> {
    let map = &site.first_graph().map;
    let mut devices: Vec<SimDevice> = map
        .devices()
        .map(|device| SimDevice::new(device, map))
        .collect();
    for device in &mut devices {
        device.link.is_unreliable = scenario.has_faults;
    }
    devices
}
