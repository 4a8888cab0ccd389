//! The console, in the system's Chromium. Screenshots go to `RETRACE_SCREENSHOTS`, if that names a
//! folder.
//!
//! `maps` and `outages` have one more such test each. Tests run in the order of their names, and
//! three browsers at once would starve their servers.

use crate::harness::*;

#[tokio::test]
async fn an_operator_teaches_and_runs_and_an_analyst_looks_back() {
    let node = Node::start().await;
    let _robots = node.simulate("sim", 4, &[]).await;
    keep_three_robots_busy(&node).await;

    browse(&node.url, "console/operator.js").await;

    let halts = node
        .count("history.facts WHERE message ->> 'type' = 'teach.halt'")
        .await;
    assert!(halts >= 2, "letting go, and losing focus, stop the robot");
}

/// Gives the console a working fleet to show. `sim-001` stays free to be taught.
async fn keep_three_robots_busy(node: &Node) {
    const ROUNDS: usize = 3;

    let hall = grid(&["......", "..A.B.", "C.....", "..D.E."], 2.0).replace("Grid", "Hall");
    let site = Site::import(node, hall).await;
    site.activate(node).await;
    for robot in ["sim-002", "sim-003", "sim-004"] {
        site.admit(node, robot).await;
    }

    for _ in 0..ROUNDS {
        for pick_and_drop in [["A", "E"], ["D", "B"], ["E", "A"], ["B", "D"]] {
            site.task(node, None, "PICK_DROP", &pick_and_drop).await;
        }
    }
}
