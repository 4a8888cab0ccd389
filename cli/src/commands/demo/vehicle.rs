//! The demo's one VDA 5050 vehicle.

use anyhow::Result;
use retrace_robot::Protocol;

use super::warehouse;
use crate::{
    node::Node,
    simulated_robots::{self, REAL_TIME, RunningRobots},
};

const SERIAL_NUMBER: &str = "agv-001";
pub(super) const ROBOT_ID: &str = "Retrace_agv-001";

/// Starts it in the warehouse, if the node has a broker and the warehouse is in use.
pub(super) fn launch(node: &Node, workers: &[String]) -> Result<Option<RunningRobots>> {
    let Some(bridge) = node.mqtt.as_ref().filter(|_| !workers.is_empty()) else {
        return Ok(None);
    };
    let start_pose = simulated_robots::pose_at(warehouse::far_end_of_the_middle_aisle());
    let mut config = simulated_robots::config(SERIAL_NUMBER.into(), Protocol::Vda5050, start_pose);
    config.vda5050.map_id = warehouse::NAME.into();
    config.vda5050.interface = bridge.interfaces.first().cloned();
    simulated_robots::launch_vehicles(&bridge.broker, vec![config], REAL_TIME).map(Some)
}
