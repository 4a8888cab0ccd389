//! Checks the seven rules. It sees where robots truly are and what is in the log, and nothing of
//! the controllers.

mod building;
mod figures;
mod motion;
mod work;

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use retrace_domain::{DateTime, control::WorkingSet, map::Spot, task::Task};

use crate::{Outcome, Scenario, Site, device::SimDevice, log::Log, robot::SimRobot};
use building::BuildingChecks;
use figures::Meter;
pub use figures::WorkFigures;
use motion::MotionChecks;
use work::WorkChecks;

const MAX_BREACHES_PER_RULE: usize = 3;

/// What must hold in every run, whatever goes wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// No robot enters what is held or closed, whichever version is active. That includes a door or
    /// a lift that is not open, a zone that is full, and a path that is too narrow.
    OneFloor,
    /// True centres stay the stated clearance apart, and no true footprints overlap.
    SpaceIsKept,
    /// No robot that is in manual mode, e-stopped or out of service gets a task.
    OnlyFitRobots,
    /// A task is completed only at its places, or an alert says otherwise.
    EvidenceBeatsReport,
    /// Whatever stands still says why within 15 s.
    NoSilentWait,
    /// No robot moves after a stop, a pause or a cancellation.
    StopWins,
    /// No robot gets a mission that was taught on another map.
    MissionKnowsItsMap,
}

impl Rule {
    pub const ALL: [Self; 7] = [
        Self::OneFloor,
        Self::SpaceIsKept,
        Self::OnlyFitRobots,
        Self::EvidenceBeatsReport,
        Self::NoSilentWait,
        Self::StopWins,
        Self::MissionKnowsItsMap,
    ];
}

#[derive(Debug, Clone)]
pub struct Breach {
    pub rule: Rule,
    /// When it happened, counted from the beginning of the run.
    pub seconds: f64,
    pub detail: String,
}

/// The first few breaches of each rule.
struct Breaches {
    began_at: DateTime,
    list: Vec<Breach>,
}

impl Breaches {
    fn add(&mut self, rule: Rule, at: DateTime, detail: String) {
        let of_same_rule = self.list.iter().filter(|breach| breach.rule == rule);
        if of_same_rule.count() < MAX_BREACHES_PER_RULE {
            self.list.push(Breach {
                rule,
                seconds: (at - self.began_at).as_seconds_f64(),
                detail,
            });
        }
    }
}

/// What the checks see at the end of one tick.
struct Snapshot<'a> {
    now: DateTime,
    /// The fleet as the log has it.
    fleet: &'a WorkingSet,
    /// The robots as they truly are.
    robots: &'a [SimRobot],
    devices: &'a [SimDevice],
}

pub(crate) struct Checker<'a> {
    breaches: Breaches,
    motion: MotionChecks<'a>,
    /// Robots that pass through each other also pass through doors.
    building: Option<BuildingChecks>,
    work: WorkChecks<'a>,
    meter: Meter,
    digest: DefaultHasher,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(
        site: &'a Site,
        scenario: &Scenario,
        robots: &[SimRobot],
        now: DateTime,
    ) -> Self {
        Self {
            breaches: Breaches {
                began_at: now,
                list: Vec::new(),
            },
            motion: MotionChecks::new(site, robots, now),
            building: (!scenario.robots_are_ghosts)
                .then(|| BuildingChecks::new(&site.first_graph().map)),
            work: WorkChecks::new(site, now),
            meter: Meter::new(site, robots, now),
            digest: DefaultHasher::new(),
        }
    }

    /// No task can say why it waits while the backend is down, so the time for that begins anew.
    pub(crate) fn note_outage(&mut self, now: DateTime) {
        self.work.backend_up_since = now;
    }

    pub(crate) fn note_halt(&mut self, robot: usize, now: DateTime) {
        self.motion.note_halt(robot, now);
    }

    /// Whether a robot that a person put at a spot could break a rule of the building there.
    pub(crate) fn is_near_restriction(&self, spot: Spot) -> bool {
        self.building
            .as_ref()
            .is_some_and(|building| building.is_near_restriction(spot))
    }

    pub(crate) fn open_orders(&self) -> usize {
        self.work.open_orders()
    }

    pub(crate) fn has_open_orders(&self) -> bool {
        self.open_orders() > 0
    }

    pub(crate) fn check(
        &mut self,
        now: DateTime,
        log: &mut Log,
        robots: &[SimRobot],
        devices: &[SimDevice],
    ) {
        let snapshot = Snapshot {
            now,
            fleet: &log.fleet,
            robots,
            devices,
        };
        self.motion.check(&snapshot, &mut self.breaches);
        if let Some(building) = &self.building {
            building.check(&snapshot, &mut self.breaches);
        }

        for event in std::mem::take(&mut log.new_events) {
            event.payload.hash(&mut self.digest);
            self.work.read_event(now, &event, &mut self.breaches);
        }
        // These come after the events, because a report that has only just been stored can't have
        // had a part in them.
        for sample in std::mem::take(&mut log.new_states) {
            if let Some(battery_pct) = self.work.read_state(&sample) {
                self.meter.note_battery(battery_pct);
            }
        }
        self.meter.measure(&snapshot);
        self.work.check(&snapshot, &self.motion, &mut self.breaches);
    }

    pub(crate) fn outcome(
        mut self,
        log: &Log,
        robots: &[SimRobot],
        devices: &[SimDevice],
        simulated_seconds: f64,
        traffic_time: Duration,
    ) -> Outcome {
        for spot in robots.iter().map(SimRobot::true_spot) {
            [spot.x.to_bits(), spot.y.to_bits()].hash(&mut self.digest);
        }

        let open_orders = log
            .fleet
            .all::<Task>()
            .filter(|task| task.origin().is_none());
        Outcome {
            breaches: self.breaches.list,
            completed: self.work.completed,
            failed: self.work.failed,
            canceled: self.work.canceled,
            open: open_orders.map(describe_open_task).collect(),
            alerts: self.work.alerts,
            repeated_picks: count_repeated_picks(robots),
            rides: devices.iter().map(|device| device.rides).sum(),
            figures: self.meter.finish(),
            closest_meters: self.motion.closest_meters,
            simulated_seconds,
            traffic_time,
            digest: self.digest.finish(),
        }
    }
}

fn count_repeated_picks(robots: &[SimRobot]) -> usize {
    let picks: Vec<&String> = robots.iter().flat_map(|robot| &robot.picks).collect();
    let distinct: BTreeSet<&String> = picks.iter().copied().collect();
    picks.len() - distinct.len()
}

fn describe_open_task(task: &Task) -> String {
    format!(
        "{} {} of {:?}: {:?}",
        task.status, task.task_type, task.robot_id, task.waiting_reason
    )
}
