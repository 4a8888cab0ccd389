//! Traffic control, with model robots in simulated time.

use std::sync::Arc;

use crate::{
    figures::{REPEATS, median, row},
    harness::{
        floor::{Outcome, Scenario, simulate},
        *,
    },
};

const MEASURED_SECONDS: f64 = 600.0;

/// Tasks an hour, with traffic control and with robots that pass through each other. Then safety, under faults.
pub(crate) fn traffic(file: &str, robots: usize) -> Value {
    let graph = &Arc::new(graph_of(file));
    let [ours, baseline] = [true, false].map(|controlled| -> Vec<Outcome> {
        let endless =
            |seed| Scenario { robots, tasks: usize::MAX, seed, controlled, faults: false, seconds: MEASURED_SECONDS };
        (0..REPEATS as u64).map(|seed| simulate(graph, endless(seed))).collect()
    });
    let speed = median(&Vec::from_iter(ours.iter().map(|run| run.seconds / run.planning.as_secs_f64())));
    let [ours, baseline] = [ours, baseline]
        .map(|runs| median(&Vec::from_iter(runs.iter().map(|run| run.ended as f64 * 3600.0 / run.seconds))));

    let (seeds, cores) = (setting("RETRACE_BENCH_SEEDS", 100), std::thread::available_parallelism().unwrap().get());
    let faulty = |seed| Scenario { robots, tasks: robots * 2, seed, controlled: true, faults: true, seconds: 7200.0 };
    let runs: Vec<Outcome> = std::thread::scope(|scope| {
        let share = |first| (first..seeds).step_by(cores).map(|seed| simulate(graph, faulty(seed))).collect::<Vec<_>>();
        let threads: Vec<_> = (0..cores as u64).map(|first| scope.spawn(move || share(first))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let details = json!({
        "planningTimesRealTime": speed, "seeds": runs.len(),
        "collisions": runs.iter().map(|run| run.collisions).sum::<usize>(),
        "unfinishedTasks": runs.iter().map(|run| robots * 2 - run.ended).sum::<usize>(),
    });
    row(ours, baseline, "tasks/h", details)
}
