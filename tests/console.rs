//! The console, in the system's Chromium. Screenshots go to `RETRACE_SCREENSHOTS`, if that names a folder.

use crate::harness::*;

#[tokio::test]
async fn a_user_teaches_publishes_runs_looks_back_and_rebuilds() {
    let node = Node::start().await;
    let _robots = node.simulate("sim", 4, &[]).await;
    let site = Site::import(
        &node,
        grid(&["......", "..A.B.", "C.....", "..D.E."], 2.0).replace("Grid", "Hall"),
    )
    .await;
    for robot in ["sim-002", "sim-003", "sim-004"] {
        site.admit(&node, robot).await;
    }
    for ends in [["A", "E"], ["D", "B"], ["E", "A"], ["B", "D"]]
        .iter()
        .cycle()
        .take(12)
    {
        site.task(&node, None, "PICK_DROP", ends).await;
    }
    browse(&node, "console.js").await;
    assert_eq!(
        node.items("/audit?action=rebuildProjection&outcome=OK")
            .await
            .len(),
        1
    );
    assert!(
        node.count("history.facts WHERE message ->> 'type' = 'teach.halt'")
            .await
            >= 2,
        "letting go, and losing focus, stop the robot"
    );
}
