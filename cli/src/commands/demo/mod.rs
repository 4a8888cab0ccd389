//! `retrace demo` runs a node with simulated robots. It teaches, nests and runs a first mission.
//! Then it teaches one pick for all shelves of a small warehouse, and keeps the robots at work in
//! it.

mod client;
mod first_mission;
mod shelf_pick;
mod teaching;
mod vehicle;
mod warehouse;
mod workload;

use anyhow::Result;
use clap::Args;
use retrace_robot::Protocol;

use crate::{
    node::{self, Node, NodeArgs},
    output::print_line,
    simulated_devices,
    simulated_robots::{self, REAL_TIME},
    starting_places::devices_to_play,
};
use client::Client;
use first_mission::TAUGHT_ROBOT;

const ROBOT_PREFIX: &str = "sim";

#[derive(Args)]
pub(crate) struct DemoArgs {
    #[command(flatten)]
    options: DemoOptions,
    #[command(flatten)]
    node: NodeArgs,
}

#[derive(Args)]
struct DemoOptions {
    /// How many simulated robots
    #[arg(long, env = "RETRACE_ROBOTS", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    robots: u16,
    /// Stop after the first mission
    #[arg(long, env = "RETRACE_EXIT")]
    exit: bool,
}

pub(super) async fn run(mut args: DemoArgs) -> Result<()> {
    args.node.servers.wants_a_broker = !args.options.exit;
    let options = args.options;
    let foreground: node::Foreground = Box::new(|node| Box::pin(demonstrate(node, options)));
    node::run(&args.node, foreground).await
}

async fn demonstrate(node: Node, options: DemoOptions) -> Result<()> {
    let configs = simulated_robots::configs_in_a_row(ROBOT_PREFIX, options.robots, Protocol::V1);
    let _robots = simulated_robots::launch(&node.credentials, configs, REAL_TIME).await?;
    let api = Client::as_admin(&node).await?;

    // The first robot is taught, and afterwards stays free for whoever wants to teach it more.
    let workers: Vec<String> = (2..=options.robots)
        .map(|number| simulated_robots::robot_id(ROBOT_PREFIX, number))
        .collect();
    let runner = workers.first().map_or(TAUGHT_ROBOT, String::as_str);

    let outcome = first_mission::run_once(&api, runner).await;
    // This is said after a failure too, because a generated password is shown only once.
    node.announce()?;
    outcome?;
    if options.exit {
        return Ok(());
    }

    let map_id = warehouse::open(&api, &workers).await?;
    let graph = node.fleet.maps.graph(map_id.parse()?).await?.value;
    let devices = devices_to_play(&node.fleet, &graph.map).await?;
    let _devices =
        simulated_devices::launch(&node.credentials, devices, Vec::new(), REAL_TIME).await?;
    let vehicle = vehicle::launch(&node, &workers)?;
    if let Some(robot_id) = workers.last() {
        // Somebody may already be using the robot or the map, which is no reason to stop serving.
        if let Err(error) = shelf_pick::teach_once(&api, &map_id, robot_id).await {
            tracing::warn!(%error, "the shelves have no taught pick");
        }
    }
    print_line(format_args!(
        "The other robots now carry totes in the \"{}\". {} is yours to teach.",
        warehouse::NAME,
        TAUGHT_ROBOT
    ))?;
    let vehicle_id = vehicle.as_ref().map(|_| vehicle::ROBOT_ID);
    workload::keep_busy(&api, workers.len(), vehicle_id).await;
    Ok(())
}
