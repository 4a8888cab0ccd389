//! Dispatch, charging and parking, in the fleet simulator.

use std::thread;

use retrace_simulator::{Matching, Outcome, Scenario, Site, WorkFigures, Workload, run};

use crate::{
    figures::{Row, rounded},
    harness::*,
};

const STATIONS: usize = 60;
const DISPATCH_ROBOTS: usize = 10;
const DISPATCH_SECONDS: f64 = 1200.0;
const SHIFT_ROBOTS: usize = 20;
/// A full battery lasts for 2 km.
const DRAIN_PCT_PER_METER: f64 = 0.05;
const MIN_BATTERY_PCT: f64 = 10.0;

/// The metres that robots drive empty, against those when each task takes its nearest robot.
pub(crate) fn dispatch(file: &str) -> Row {
    let site = simulated_plant(file, STATIONS);
    let seeds = setting("RETRACE_BENCH_SEEDS", 3);
    let scenarios_for = |matching| {
        (0..seeds).map(move |seed| Scenario {
            workload: Workload::Bursts,
            matching,
            ..Scenario::undisturbed(seed, DISPATCH_ROBOTS, DISPATCH_SECONDS)
        })
    };
    let joint = run_all(&site, scenarios_for(Matching::Joint).collect());
    let nearest = run_all(&site, scenarios_for(Matching::NearestRobot).collect());

    let empty_meters = |outcomes: &[Outcome]| {
        outcomes
            .iter()
            .map(|outcome| outcome.figures.empty_meters)
            .sum()
    };
    let counts = |outcomes: &[Outcome]| {
        json!({
            "completed": outcomes.iter().map(|outcome| outcome.completed).sum::<usize>(),
            "late": outcomes.iter().map(|outcome| outcome.figures.late_orders).sum::<usize>(),
            "longestWaitSeconds": highest(outcomes, |figures| figures.longest_wait_seconds),
        })
    };
    Row {
        ours: empty_meters(&joint),
        baseline: empty_meters(&nearest),
        unit: "m empty",
        details: json!({"joint": counts(&joint), "nearestRobot": counts(&nearest)}),
    }
}

/// The seeds with no alert, no broken rule and no battery too low, against all seeds.
pub(crate) fn shift(file: &str) -> Row {
    let seeds = setting("RETRACE_BENCH_SEEDS", 2);
    let minutes = setting("RETRACE_BENCH_MINUTES", 120);
    let scenarios = (0..seeds).map(|seed| Scenario {
        workload: Workload::Shift {
            drain_pct_per_meter: DRAIN_PCT_PER_METER,
        },
        ..Scenario::undisturbed(seed, SHIFT_ROBOTS, minutes as f64 * 60.0)
    });
    let outcomes = run_all(&simulated_plant(file, STATIONS), scenarios.collect());

    let longest_idle = highest(&outcomes, |figures| figures.longest_idle_on_station_seconds);
    let is_clean = |outcome: &&Outcome| {
        outcome.alerts.is_empty()
            && outcome.breaches.is_empty()
            && outcome.figures.lowest_battery_pct >= MIN_BATTERY_PCT
    };
    Row {
        ours: outcomes.iter().filter(is_clean).count() as f64,
        baseline: seeds as f64,
        unit: "seeds",
        details: json!({
            "minutes": minutes,
            "completed": outcomes.iter().map(|outcome| outcome.completed).sum::<usize>(),
            "alerts": outcomes.iter().map(|outcome| outcome.alerts.len()).sum::<usize>(),
            "lowestBatteryPct": -highest(&outcomes, |figures| -figures.lowest_battery_pct),
            "longestIdleOnStationSeconds": longest_idle,
            "longestWaitSeconds": highest(&outcomes, |figures| figures.longest_wait_seconds),
        }),
    }
}

fn highest(outcomes: &[Outcome], figure: fn(&WorkFigures) -> f64) -> f64 {
    let figures = outcomes.iter().map(|outcome| figure(&outcome.figures));
    rounded(figures.fold(f64::MIN, f64::max))
}

/// Shares the scenarios out among all cores, and returns their outcomes in order.
pub(crate) fn run_all(site: &Site, scenarios: Vec<Scenario>) -> Vec<Outcome> {
    let cores = thread::available_parallelism().unwrap().get();
    let run_share = |share: &[Scenario]| {
        share
            .iter()
            .map(|&scenario| run(site, scenario))
            .collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let shares = scenarios.chunks(scenarios.len().div_ceil(cores));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(move || run_share(share)))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    })
}
