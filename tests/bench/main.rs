//! Benchmarks, each beside its baseline in one run. `scripts/bench` runs them, and
//! docs/performance.md has the method.
#![allow(clippy::unwrap_used)]

mod commands;
mod console;
mod figures;
mod fleet;
mod flood;
mod grant_waits;
mod growth;
#[allow(dead_code, unused_imports)]
#[path = "../harness/mod.rs"]
mod harness;
mod history;
mod in_process;
mod live;
mod load;
mod missions;
mod rebuild;
mod reports;
mod shift;
mod swarm;
mod telemetry;
mod traffic;
mod vehicles;

use serde_json::Value;

use crate::{
    figures::Row,
    harness::{public_grid, public_map},
};

/// The same allocator as in the binary. The baselines use it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// The public maps, by their paths under `RETRACE_TEST_DATA`.
const PLANT: &str = "opentcs/Demo-01.xml";
const KIVA: &str = "grid/kiva-21x35.map";
const WAREHOUSE: &str = "grid/warehouse-10-20-10-2-1.map";

struct Benchmark {
    name: &'static str,
    needs_public_maps: bool,
    run: fn() -> Row,
}

/// Every benchmark, in the order in which they run.
const BENCHMARKS: &[Benchmark] = &[
    Benchmark {
        name: "commands_http",
        needs_public_maps: false,
        run: || block_on(commands::over_http()),
    },
    Benchmark {
        name: "commands",
        needs_public_maps: false,
        run: || block_on(commands::direct(64)),
    },
    Benchmark {
        name: "command_single",
        needs_public_maps: false,
        run: || block_on(commands::direct(1)),
    },
    Benchmark {
        name: "http",
        needs_public_maps: false,
        run: || block_on(commands::http()),
    },
    Benchmark {
        name: "ingest",
        needs_public_maps: false,
        run: || block_on(telemetry::ingest()),
    },
    Benchmark {
        name: "storage",
        needs_public_maps: false,
        run: || block_on(telemetry::storage()),
    },
    Benchmark {
        name: "rebuild",
        needs_public_maps: false,
        run: || block_on(rebuild::rebuild()),
    },
    Benchmark {
        name: "growth",
        needs_public_maps: false,
        run: || block_on(growth::times()),
    },
    Benchmark {
        name: "memory",
        needs_public_maps: false,
        run: || block_on(growth::memory()),
    },
    Benchmark {
        name: "live",
        needs_public_maps: false,
        run: || block_on(live::live()),
    },
    Benchmark {
        name: "flood",
        needs_public_maps: false,
        run: || block_on(flood::flood()),
    },
    Benchmark {
        name: "console",
        needs_public_maps: true,
        run: || block_on(console::frames()),
    },
    Benchmark {
        name: "fleet",
        needs_public_maps: true,
        run: || block_on(fleet::fleet()),
    },
    Benchmark {
        name: "traffic_plant",
        needs_public_maps: true,
        run: || traffic::throughput(&public_map(PLANT), 4),
    },
    Benchmark {
        name: "traffic_kiva",
        needs_public_maps: true,
        run: || traffic::throughput(&public_grid(KIVA), 50),
    },
    Benchmark {
        name: "traffic_warehouse",
        needs_public_maps: true,
        run: || traffic::throughput(&public_grid(WAREHOUSE), 200),
    },
    Benchmark {
        name: "traffic_kiva_100",
        needs_public_maps: true,
        run: || traffic::throughput(&public_grid(KIVA), 100),
    },
    Benchmark {
        name: "traffic_kiva_150",
        needs_public_maps: true,
        run: || traffic::throughput(&public_grid(KIVA), 150),
    },
    Benchmark {
        name: "traffic_warehouse_500",
        needs_public_maps: true,
        run: || traffic::throughput(&public_grid(WAREHOUSE), 500),
    },
    Benchmark {
        name: "traffic_warehouse_1000",
        needs_public_maps: true,
        run: || traffic::throughput(&public_grid(WAREHOUSE), 1000),
    },
    Benchmark {
        name: "dispatch",
        needs_public_maps: true,
        run: || shift::dispatch(&public_grid(KIVA)),
    },
    Benchmark {
        name: "shift",
        needs_public_maps: true,
        run: || shift::shift(&public_grid(KIVA)),
    },
    Benchmark {
        name: "rules_plant",
        needs_public_maps: true,
        run: || traffic::rules(&public_map(PLANT), 4),
    },
    Benchmark {
        name: "rules_kiva",
        needs_public_maps: true,
        run: || traffic::rules(&public_grid(KIVA), 12),
    },
    Benchmark {
        name: "rules_warehouse",
        needs_public_maps: true,
        run: || traffic::rules(&public_grid(WAREHOUSE), 8),
    },
    Benchmark {
        name: "rules_vehicles",
        needs_public_maps: true,
        run: || traffic::rules_with_vehicles(&public_grid(KIVA), 8),
    },
    Benchmark {
        name: "rules_crowd",
        needs_public_maps: true,
        run: || traffic::rules_in_a_crowd(&public_grid(KIVA), 50),
    },
    Benchmark {
        name: "rules_forklift",
        needs_public_maps: true,
        run: traffic::rules_with_a_forklift,
    },
    Benchmark {
        name: "rules_hotel",
        needs_public_maps: true,
        run: traffic::rules_in_the_hotel,
    },
    Benchmark {
        name: "vehicles",
        needs_public_maps: false,
        run: || block_on(vehicles::lag()),
    },
    Benchmark {
        name: "reports",
        needs_public_maps: false,
        run: || block_on(reports::year_against_month()),
    },
    Benchmark {
        name: "study",
        needs_public_maps: true,
        run: || block_on(reports::study_speed()),
    },
    Benchmark {
        name: "study_replay",
        needs_public_maps: false,
        run: || block_on(reports::replay_against_the_real_run()),
    },
];

#[derive(Default)]
struct Arguments {
    /// The benchmarks that were asked for. If there are none, all of them run.
    names: Vec<String>,
    as_json: bool,
}

impl Arguments {
    fn parse() -> Self {
        let mut arguments = Self::default();
        for argument in std::env::args().skip(1) {
            match argument.as_str() {
                // Cargo adds this one.
                "--bench" => {}
                "--json" => arguments.as_json = true,
                name if is_benchmark(name) => arguments.names.push(argument),
                unknown => exit_with_usage(&format!("there is no benchmark {unknown}")),
            }
        }
        arguments
    }
}

fn main() {
    let arguments = Arguments::parse();
    let has_public_maps = std::env::var_os("RETRACE_TEST_DATA").is_some();

    let mut results = serde_json::Map::new();
    for benchmark in BENCHMARKS {
        let name = benchmark.name;
        let was_named = arguments.names.iter().any(|wanted| wanted == name);
        if !was_named && !arguments.names.is_empty() {
            continue;
        }

        if benchmark.needs_public_maps && !has_public_maps {
            let reason = format!(
                "{name} can't run: set RETRACE_TEST_DATA to the maps that docs/performance.md names"
            );
            if was_named {
                exit_with_usage(&reason);
            }
            eprintln!("{reason}");
            continue;
        }

        let row = (benchmark.run)();
        if !arguments.as_json {
            println!("{}", row.describe(name));
        }
        results.insert(name.to_owned(), row.into_json());
    }

    if arguments.as_json {
        println!("{:#}", Value::from(results));
    }
}

fn is_benchmark(name: &str) -> bool {
    BENCHMARKS.iter().any(|benchmark| benchmark.name == name)
}

/// Gives a benchmark a runtime of its own, so that none of its tasks runs on into the next.
fn block_on(benchmark: impl Future<Output = Row>) -> Row {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(benchmark)
}

fn exit_with_usage(reason: &str) -> ! {
    let names: Vec<&str> = BENCHMARKS.iter().map(|benchmark| benchmark.name).collect();
    eprintln!("{reason}");
    eprintln!("usage: scripts/bench [--json] [NAME...]");
    eprintln!("names: {}", names.join(" "));
    std::process::exit(2)
}
