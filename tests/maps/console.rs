//! The first map, drawn in the console.

use crate::harness::*;

#[tokio::test]
async fn a_planner_and_an_admin_take_an_empty_installation_to_its_first_task() {
    let node = Node::start().await;
    browse(&node.url, "console/empty.js").await;

    let _robot = node.simulate("sim", 1, &[]).await;
    browse(&node.url, "console/planner.js").await;
}
