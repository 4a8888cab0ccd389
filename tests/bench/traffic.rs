//! Traffic control and the seven rules, in the fleet simulator.

use std::thread;

use retrace_simulator::{Outcome, Scenario, Site, run};

use crate::{
    figures::{Row, rounded},
    harness::*,
    shift::run_all,
};

const MEASURED_SECONDS: f64 = 600.0;
/// For this long, things go wrong in a run with faults.
const FAULTY_SECONDS: f64 = 60.0;
const SECONDS_PER_HOUR: f64 = 3600.0;
const THROUGHPUT_SEED: u64 = 0;
const SEEDS: u64 = 1000;
/// For runs that take long.
const FEWER_SEEDS: u64 = 100;

/// Tasks an hour with traffic control, against robots that pass through each other. A seed always
/// gives the same count.
pub(crate) fn throughput(file: &str, robots: usize) -> Row {
    let site = simulated_site(file);
    let controlled = Scenario::undisturbed(THROUGHPUT_SEED, robots, MEASURED_SECONDS);
    let unobstructed = Scenario {
        robots_are_ghosts: true,
        ..Scenario::undisturbed(THROUGHPUT_SEED, robots, MEASURED_SECONDS)
    };

    let (ours, baseline) = thread::scope(|scope| {
        let baseline = scope.spawn(|| run(&site, unobstructed));
        let ours = run(&site, controlled);
        (ours, baseline.join().unwrap())
    });

    let planning_speed = ours.simulated_seconds / ours.traffic_time.as_secs_f64();
    Row {
        ours: tasks_per_hour(&ours),
        baseline: tasks_per_hour(&baseline),
        unit: "tasks/h",
        details: json!({
            "planningTimesRealTime": rounded(planning_speed),
            "brokenRules": ours.breaches.len(),
            "failedTasks": ours.failed,
            "alerts": ours.alerts,
        }),
    }
}

fn tasks_per_hour(outcome: &Outcome) -> f64 {
    outcome.completed as f64 * SECONDS_PER_HOUR / outcome.simulated_seconds
}

/// The seeds in which no rule broke and every task ended, against all seeds.
pub(crate) fn rules(file: &str, robots: usize) -> Row {
    let scenario = Scenario::with_faults(0, robots, FAULTY_SECONDS);
    clean_seeds(&simulated_site(file), scenario, SEEDS)
}

/// The same, where half the robots are vehicles with permanent grants.
pub(crate) fn rules_with_vehicles(file: &str, robots: usize) -> Row {
    let scenario = Scenario {
        has_vehicles: true,
        ..Scenario::with_faults(0, robots, FAULTY_SECONDS)
    };
    clean_seeds(&simulated_site(file), scenario, SEEDS)
}

/// The same, with so many robots and vehicles that they are planned a stretch at a time.
pub(crate) fn rules_in_a_crowd(file: &str, robots: usize) -> Row {
    let scenario = Scenario {
        has_vehicles: true,
        ..Scenario::with_faults(0, robots, FAULTY_SECONDS)
    };
    clean_seeds(&simulated_site(file), scenario, FEWER_SEEDS)
}

/// The same, where one robot is a forklift for which some paths are too narrow.
pub(crate) fn rules_with_a_forklift() -> Row {
    let scenario = Scenario {
        large_footprint: Some(FORKLIFT),
        ..Scenario::with_faults(0, 4, FAULTY_SECONDS)
    };
    clean_seeds(&plant_with_narrow_paths(), scenario, SEEDS)
}

/// The same for 200 transports across the levels of the hotel.
pub(crate) fn rules_in_the_hotel() -> Row {
    clean_seeds(&simulated_hotel(), hotel_scenario(0, 200), FEWER_SEEDS)
}

fn clean_seeds(site: &Site, scenario: Scenario, default_seeds: u64) -> Row {
    let seeds = setting("RETRACE_BENCH_SEEDS", default_seeds);
    let scenarios = (0..seeds).map(|seed| Scenario { seed, ..scenario });
    let outcomes = run_all(site, scenarios.collect());

    let mut seeds_with_broken_rules = Vec::new();
    let mut seeds_with_open_tasks = Vec::new();
    let mut clean_seeds = 0;
    let mut closest_meters = f64::MAX;
    let mut completed_tasks = 0;
    for (seed, outcome) in outcomes.into_iter().enumerate() {
        let broke_rules = !outcome.breaches.is_empty()
            || outcome.figures.picks_while_loaded > 0
            || outcome.repeated_picks > 0;
        let left_tasks_open = !outcome.open.is_empty() || outcome.figures.loads_left > 0;
        if broke_rules {
            seeds_with_broken_rules.push(seed);
        }
        if left_tasks_open {
            seeds_with_open_tasks.push(seed);
        }
        if !broke_rules && !left_tasks_open {
            clean_seeds += 1;
        }
        closest_meters = closest_meters.min(outcome.closest_meters);
        completed_tasks += outcome.completed;
    }

    Row {
        ours: f64::from(clean_seeds),
        baseline: seeds as f64,
        unit: "seeds",
        details: json!({
            "seedsWithBrokenRules": seeds_with_broken_rules,
            "seedsWithOpenTasks": seeds_with_open_tasks,
            "closestMeters": closest_meters,
            "completedTasks": completed_tasks,
        }),
    }
}
