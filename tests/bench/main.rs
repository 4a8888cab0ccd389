//! Benchmarks, each beside its baseline in one run. `scripts/bench` runs them, and docs/performance.md has the method.
#![allow(clippy::unwrap_used)]

mod commands;
mod console;
mod figures;
mod fleet;
mod growth;
#[allow(dead_code, unused_imports)]
#[path = "../harness/mod.rs"]
mod harness;
mod history;
mod inside;
mod live;
mod rebuild;
mod swarm;
mod telemetry;
mod traffic;

use serde_json::Value;

/// As in the binary. The baselines use it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Benchmark = (&'static str, fn() -> Value);

const PLANT: &str = "opentcs/Demo-01.xml";
const KIVA: &str = "grid/kiva-21x35.map";
const WAREHOUSE: &str = "grid/warehouse-10-20-10-2-1.map";

const BENCHMARKS: [Benchmark; 18] = [
    ("commands", || block_on(commands::direct(64))),
    ("command_single", || block_on(commands::direct(1))),
    ("http", || block_on(commands::http())),
    ("ingest", || block_on(telemetry::ingest())),
    ("storage", || block_on(telemetry::storage())),
    ("rebuild", || block_on(rebuild::rebuild())),
    ("growth", || block_on(growth::times())),
    ("memory", || block_on(growth::memory())),
    ("live", || block_on(live::live())),
    ("flood", || block_on(live::flood())),
    ("console", || block_on(console::frames())),
    ("fleet", || block_on(fleet::fleet())),
    ("traffic_plant", || {
        traffic::throughput(&harness::public_map(PLANT), 4)
    }),
    ("traffic_kiva", || {
        traffic::throughput(&harness::public_grid(KIVA), 50)
    }),
    ("traffic_warehouse", || {
        traffic::throughput(&harness::public_grid(WAREHOUSE), 200)
    }),
    ("rules_plant", || {
        traffic::rules(&harness::public_map(PLANT), 4)
    }),
    ("rules_kiva", || {
        traffic::rules(&harness::public_grid(KIVA), 12)
    }),
    ("rules_warehouse", || {
        traffic::rules(&harness::public_grid(WAREHOUSE), 8)
    }),
];

fn needs_public_maps(name: &str) -> bool {
    ["console", "fleet", "traffic", "rules"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// Each has a runtime of its own, so that nothing of it runs on into the next.
fn block_on(benchmark: impl Future<Output = Value>) -> Value {
    tokio::runtime::Runtime::new().unwrap().block_on(benchmark)
}

fn refuse(reason: &str) -> ! {
    eprintln!(
        "{reason}\nusage: scripts/bench [--json] [NAME...]\nnames: {}",
        BENCHMARKS.map(|(name, _)| name).join(" ")
    );
    std::process::exit(2)
}

fn main() {
    // Cargo adds `--bench`.
    let mut names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let as_json = names
        .extract_if(.., |argument| argument == "--json")
        .count()
        > 0;
    if let Some(unknown) = names
        .iter()
        .find(|name| BENCHMARKS.iter().all(|(known, _)| known != name))
    {
        refuse(&format!("there is no benchmark {unknown}"));
    }
    let has_maps = std::env::var_os("RETRACE_TEST_DATA").is_some();
    let mut results = serde_json::Map::new();
    for (name, run) in BENCHMARKS
        .iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name))
    {
        if needs_public_maps(name) && !has_maps {
            let reason = format!(
                "{name} can't run: set RETRACE_TEST_DATA to the maps that docs/performance.md names"
            );
            if !names.is_empty() {
                refuse(&reason);
            }
            eprintln!("{reason}");
            continue;
        }
        let result = run();
        if !as_json {
            println!("{}", figures::describe(name, &result));
        }
        results.insert((*name).to_owned(), result);
    }
    if as_json {
        println!("{:#}", Value::from(results));
    }
}
