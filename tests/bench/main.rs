//! Benchmarks, each beside its baseline in one run. `scripts/bench` runs them.
#![allow(clippy::unwrap_used)]

#[path = "../harness/floor.rs"]
mod floor;
#[path = "../harness/layouts.rs"]
mod layouts;

use std::sync::Arc;

use floor::{Scenario, simulate};
use serde_json::{Value, json};

const MEASURED_SECONDS: f64 = 600.0;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Tasks an hour, with traffic control and with robots that pass through each other. Then safety, under faults.
fn traffic(file: &str, robots: usize, seeds: u64) -> Value {
    let graph = Arc::new(layouts::graph_of(file));
    let endless = |seed, controlled| {
        simulate(
            &graph,
            Scenario { robots, tasks: usize::MAX, seed, controlled, faults: false, seconds: MEASURED_SECONDS },
        )
    };
    let [ours, baseline] =
        [true, false].map(|controlled| (0..3).map(|seed| endless(seed, controlled)).collect::<Vec<_>>());
    let speed = median(ours.iter().map(|run| run.seconds / run.planning.as_secs_f64()).collect());
    let [ours, baseline] =
        [ours, baseline].map(|runs| median(runs.iter().map(|run| run.ended as f64 * 3600.0 / run.seconds).collect()));
    let faulty: Vec<_> = (0..seeds)
        .map(|seed| {
            simulate(
                &graph,
                Scenario { robots, tasks: robots * 2, seed, controlled: true, faults: true, seconds: 7200.0 },
            )
        })
        .collect();
    json!({
        "ours": ours, "baseline": baseline, "ratio": ours / baseline, "unit": "tasks/h", "planningTimesRealTime": speed, "seeds": seeds,
        "collisions": faulty.iter().map(|run| run.collisions).sum::<usize>(),
        "unfinishedTasks": faulty.iter().map(|run| robots * 2 - run.ended).sum::<usize>(),
    })
}

fn main() {
    let seeds = std::env::var("RETRACE_BENCH_SEEDS")
        .map_or(100, |seeds| seeds.parse().expect("RETRACE_BENCH_SEEDS is a number"));
    let rows: [(&str, &dyn Fn() -> Value); 3] = [
        ("traffic_plant", &|| traffic(&layouts::public_map("opentcs/Demo-01.xml"), 4, seeds)),
        ("traffic_kiva", &|| traffic(&layouts::public_grid("grid/kiva-21x35.map"), 50, seeds)),
        ("traffic_warehouse", &|| traffic(&layouts::public_grid("grid/warehouse-10-20-10-2-1.map"), 200, seeds)),
    ];
    let (flags, names): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    if let Some(unknown) = names.iter().find(|name| rows.iter().all(|(known, _)| known != name)) {
        eprintln!("there is no benchmark {unknown}; there are {}", rows.map(|(name, _)| name).join(", "));
        std::process::exit(2);
    }
    let as_json = flags.iter().any(|flag| flag == "--json");
    let results: Value = rows
        .iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name))
        .map(|(name, run)| {
            let result = run();
            if !as_json {
                println!("{name:<20}{result}");
            }
            (*name, result)
        })
        .collect();
    if as_json {
        println!("{results:#}");
    }
}
