//! The console, in the system's Chromium. Screenshots go to `RETRACE_SCREENSHOTS`, if that names a
//! folder.
//!
//! A browser and its node fill two cores, and a console that is starved rightly says that its link
//! is lost. So these tests take turns, and `scripts/test` runs them apart from all others.

use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::{sync::Mutex, time::sleep};

use crate::harness::*;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

static TURN: Mutex<()> = Mutex::const_new(());

#[tokio::test]
async fn a_planner_and_an_admin_take_an_empty_installation_to_its_first_task() {
    let _turn = TURN.lock().await;
    let node = Node::start().await;
    browse(&node.url, "console/empty.js").await;

    let _robot = node.simulate("sim", 1, &[]).await;
    browse(&node.url, "console/planner.js").await;
}

#[tokio::test]
async fn no_stalled_link_second_editor_double_click_restart_or_new_role_misleads_a_user() {
    let _turn = TURN.lock().await;
    let mut node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let url = node.url.clone();
    let browsing = tokio::spawn(async move { browse(&url, "console/faults.js").await });

    // The script asks for the restart by creating a mission.
    while !browsing.is_finished() && node.items("/missions?name=Restart").await.is_empty() {
        sleep(POLL_INTERVAL).await;
    }
    node.restart(Signal::SIGINT);

    browsing.await.unwrap();
}

#[tokio::test]
async fn an_operator_teaches_and_runs_and_an_analyst_looks_back() {
    let _turn = TURN.lock().await;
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
