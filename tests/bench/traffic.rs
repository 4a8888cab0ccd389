//! Traffic control and the seven rules, in the fleet simulator.

use retrace_simulator::{Outcome, Scenario, Site, run};

use crate::{
    figures::{rounded, row},
    harness::*,
};

const MEASURED_SECONDS: f64 = 600.0;
/// For so long, things go wrong in a run with faults.
const FAULTY_SECONDS: f64 = 60.0;

/// Tasks an hour, with traffic control and with robots that pass through each other. A seed always gives the same count.
pub(crate) fn throughput(file: &str, robots: usize) -> Value {
    let site = simulated_site(file);
    let measure = |robots_are_ghosts| {
        run(
            &site,
            Scenario {
                robots_are_ghosts,
                ..Scenario::undisturbed(0, robots, MEASURED_SECONDS)
            },
        )
    };
    let (ours, baseline) = std::thread::scope(|scope| {
        let baseline = scope.spawn(|| measure(true));
        (measure(false), baseline.join().unwrap())
    });

    let tasks_an_hour = |run: &Outcome| run.completed as f64 * 3600.0 / run.simulated_seconds;
    let details = json!({
        "planningTimesRealTime": rounded(ours.simulated_seconds / ours.traffic_time.as_secs_f64()),
        "brokenRules": ours.breaches.len(),
        "failedTasks": ours.failed,
        "alerts": ours.alerts,
    });
    row(
        tasks_an_hour(&ours),
        tasks_an_hour(&baseline),
        "tasks/h",
        details,
    )
}

/// The seeds in which no rule broke and every task ended, beside all seeds.
pub(crate) fn rules(file: &str, robots: usize) -> Value {
    let seeds = setting("RETRACE_BENCH_SEEDS", 1000);
    let runs = run_seeds(&simulated_site(file), seeds, |seed| {
        Scenario::with_faults(seed, robots, FAULTY_SECONDS)
    });
    let seeds_with = |flaw: fn(&Outcome) -> bool| -> Vec<usize> {
        (0..runs.len()).filter(|&seed| flaw(&runs[seed])).collect()
    };
    let details = json!({
        "seedsWithBrokenRules": seeds_with(|run| !run.breaches.is_empty()),
        "seedsWithOpenTasks": seeds_with(|run| !run.open.is_empty()),
        "closestMeters": runs.iter().map(|run| run.closest_meters).fold(f64::MAX, f64::min),
        "completedTasks": runs.iter().map(|run| run.completed).sum::<usize>(),
    });
    let clean = runs
        .iter()
        .filter(|run| run.breaches.is_empty() && run.open.is_empty())
        .count();
    row(clean as f64, seeds as f64, "seeds", details)
}

/// Runs on every core, and returns the outcomes in the order of their seeds.
fn run_seeds(site: &Site, seeds: u64, scenario: impl Fn(u64) -> Scenario + Sync) -> Vec<Outcome> {
    let cores = std::thread::available_parallelism().unwrap().get();
    let run_share = |first: u64| -> Vec<(u64, Outcome)> {
        (first..seeds)
            .step_by(cores)
            .map(|seed| (seed, run(site, scenario(seed))))
            .collect()
    };
    let mut runs: Vec<(u64, Outcome)> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores as u64)
            .map(|first| scope.spawn(move || run_share(first)))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    runs.sort_by_key(|(seed, _)| *seed);
    runs.into_iter().map(|(_, outcome)| outcome).collect()
}
