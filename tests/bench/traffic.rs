//! Traffic control and the seven rules, in the fleet simulator.

use std::{collections::BTreeMap, thread};

use retrace_simulator::{Outcome, Scenario, Site, run};

use crate::{
    figures::{Row, rounded},
    harness::*,
};

const MEASURED_SECONDS: f64 = 600.0;
/// For this long, things go wrong in a run with faults.
const FAULTY_SECONDS: f64 = 60.0;
const SECONDS_PER_HOUR: f64 = 3600.0;
const THROUGHPUT_SEED: u64 = 0;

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
    let seeds = setting("RETRACE_BENCH_SEEDS", 1000);
    let outcomes = run_with_faults(&simulated_site(file), robots, seeds);

    let mut seeds_with_broken_rules = Vec::new();
    let mut seeds_with_open_tasks = Vec::new();
    let mut clean_seeds = 0;
    let mut closest_meters = f64::MAX;
    let mut completed_tasks = 0;
    for (seed, outcome) in outcomes {
        let broke_rules = !outcome.breaches.is_empty();
        let left_tasks_open = !outcome.open.is_empty();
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

/// Shares the seeds out among all cores, and returns the outcome of each seed.
fn run_with_faults(site: &Site, robots: usize, seeds: u64) -> BTreeMap<u64, Outcome> {
    let cores = thread::available_parallelism().unwrap().get();
    let run_share = |first_seed: u64| {
        let mut outcomes = Vec::new();
        for seed in (first_seed..seeds).step_by(cores) {
            let scenario = Scenario::with_faults(seed, robots, FAULTY_SECONDS);
            outcomes.push((seed, run(site, scenario)));
        }
        outcomes
    };

    thread::scope(|scope| {
        let mut threads = Vec::new();
        for first_seed in 0..cores as u64 {
            threads.push(scope.spawn(move || run_share(first_seed)));
        }

        let mut outcomes = BTreeMap::new();
        for thread in threads {
            outcomes.extend(thread.join().unwrap());
        }
        outcomes
    })
}
