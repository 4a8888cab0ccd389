//! The fleet simulator. It steps the real controllers, the real adapters and real robot runtimes in
//! simulated time, with no Postgres or NATS. Everything that happens follows from one seed.
//!
//! It loses, delays and repeats messages, stalls the database, restarts robots and the leader, and
//! plays operators who change maps and tasks at the worst moments. A checker that sees only true
//! positions and the log reports each breach of a [`Rule`].
//!
//! Build a [`Site`], describe a [`Scenario`], and [`run`] it for its [`Outcome`]. A user's study
//! is the same with given orders, no faults and no checker: see [`run_study`].

mod chance;
mod checker;
mod device;
mod faults;
mod guards;
mod leader;
mod link;
mod log;
mod manual_control;
mod operator;
mod orders;
mod robot;
mod shift;
mod site;
mod study;
mod world;

use std::time::Duration;

use chrono::TimeDelta;
use retrace_domain::robot::Footprint;

pub use checker::WorkFigures;
pub use checker::{Breach, Rule};
pub use retrace_domain::control::Matching;
pub use site::Site;
pub use study::run_study;
pub use world::run;

/// What a run is to be like. The same scenario on the same site always goes the same way.
#[derive(Debug, Clone, Copy)]
pub struct Scenario {
    pub seed: u64,
    pub robots: usize,
    /// For how long orders come in.
    pub seconds: f64,
    /// With faults, all is mended after `seconds`, and the run goes on until the open tasks have
    /// ended.
    pub has_faults: bool,
    pub fault_mix: FaultMix,
    /// Each robot has a floor to itself, and passes through the others.
    pub robots_are_ghosts: bool,
    /// The controllers are kept from enforcing this rule, to show that the checker notices.
    pub unguarded: Option<Rule>,
    /// Every other robot is a VDA 5050 vehicle, whose grants are permanent.
    pub has_vehicles: bool,
    /// The first robot has this footprint. All others are discs of the default size.
    pub large_footprint: Option<Footprint>,
    pub workload: Workload,
    pub matching: Matching,
}

/// What goes wrong in a run with faults. In either, devices fail and lose messages.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FaultMix {
    /// Something new about every two seconds, of every kind.
    Everything,
    /// The leader restarts or the database stalls, every minute or so. Neither may fail a task.
    Outages,
}

/// Which orders come in. All but `Anywhere` need a site that has points, or
/// [gets some](Site::with_stations).
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Workload {
    /// Between any two nodes.
    Anywhere,
    /// A queue that is always full, with batteries that run down, and both policies.
    Shift { drain_pct_per_meter: f64 },
    /// Transports come in bursts, and some have deadlines. The run goes on until they have ended.
    Bursts,
    /// Those of a study. Batteries run down only where a policy charges them.
    Given { drains_batteries: bool },
    /// So many transports, a few at a time. The run goes on until they have ended.
    Transports { count: usize },
}

impl Scenario {
    pub fn with_faults(seed: u64, robots: usize, seconds: f64) -> Self {
        Self {
            seed,
            robots,
            seconds,
            has_faults: true,
            fault_mix: FaultMix::Everything,
            robots_are_ghosts: false,
            unguarded: None,
            has_vehicles: false,
            large_footprint: None,
            workload: Workload::Anywhere,
            matching: Matching::Joint,
        }
    }

    pub fn undisturbed(seed: u64, robots: usize, seconds: f64) -> Self {
        Self {
            has_faults: false,
            ..Self::with_faults(seed, robots, seconds)
        }
    }
}

/// How a run went.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The first few of each rule.
    pub breaches: Vec<Breach>,
    /// How the tasks that were ordered have ended.
    pub completed: usize,
    pub failed: usize,
    pub canceled: usize,
    /// Why each of the others is still open.
    pub open: Vec<String>,
    /// The message of each alert that was raised.
    pub alerts: Vec<String>,
    /// How often a vehicle has picked for a task that had been picked for already.
    pub repeated_picks: usize,
    /// How often a lift has taken a robot to another level.
    pub rides: usize,
    pub figures: WorkFigures,
    /// The least distance that there was between two robots' true centres.
    pub closest_meters: f64,
    pub simulated_seconds: f64,
    /// The real time that traffic control took.
    pub traffic_time: Duration,
    /// A hash of every event and every robot's last position. Two runs with the same one went the
    /// same way.
    pub digest: u64,
}

/// Simulated time goes in whole milliseconds, so any fraction of one is dropped.
fn duration_of(seconds: f64) -> TimeDelta {
    TimeDelta::milliseconds((seconds * 1000.0) as i64)
}
