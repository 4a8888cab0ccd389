//! Robots wait for space that is closed to them, by an operator's hold or by a teach session.

use chrono::{TimeDelta, Utc};

use super::fleet::{Fleet, Floor, in_both_dialects};
use crate::harness::*;

#[tokio::test]
async fn a_hold_on_a_route_in_use_is_waited_for_and_raised_as_an_incident() {
    let floor = Floor {
        name: "hold",
        map: grid(&["............B"], 1.0),
        starts: &[(0, 0)],
    };

    in_both_dialects(floor, async |node, fleet| {
        let task = fleet.send(node, 0, "B").await;
        until_told_to_drive(node, &fleet.robot_ids[0]).await;

        let hold = fleet.site.hold(node, "nodeId", "11,0").await;

        assert_an_incident_is_raised(node, fleet).await;
        let waiting = node.get(&task).await;
        assert_eq!(waiting["waitingReason"]["code"], "traffic_blocked");
        assert!(fleet.poses().iter().all(|pose| pose.x < 10.1));

        // A console sees the hold, and then sees it go with its incident.
        let map = &fleet.site.id;
        let mut hub = HubClient::connect(node).await;
        hub.join("JoinFleet", json!([])).await;
        let held = json!({"mapVersionId": map, "holds": [{}]});
        hub.message("traffic.overview.snapshot", held).await;

        node.call("DELETE", &hold, Value::Null).await.ok();

        let clear = json!({"mapVersionId": map, "holds": [], "incidents": []});
        hub.message("traffic.overview.updated", clear).await;
        fleet.assert_completes_safely(node, &[task]).await;
    })
    .await;
}

async fn until_told_to_drive(node: &Node, robot: &str) {
    node.until_that(&format!("/robots/{robot}/schedule"), |schedule| {
        schedule["points"][0]["targetVel"].as_f64() > Some(0.0)
    })
    .await;
    node.until_that("/traffic/grants", |grants| {
        let mut granted = grants["routes"].as_array().unwrap().iter();
        granted
            .any(|grant| grant["robotId"] == robot && grant["grantedSegments"].as_u64() > Some(0))
    })
    .await;
}

/// The incident blames no other robot, and the waiting robot counts as congestion at its node.
async fn assert_an_incident_is_raised(node: &Node, fleet: &Fleet) {
    let path = format!("/traffic/overview?mapVersionId={}", fleet.site.id);
    let blocked = json!({
        "holds": [{"reason": "a spill"}],
        "incidents": [{"robotId": fleet.robot_ids[0], "blockedBy": []}],
    });
    let overview = node.until(&path, blocked).await;

    let incident_node = id_of(&overview["incidents"][0], "nodeId");
    assert_eq!(overview["congestion"][incident_node], 1);
}

#[tokio::test]
async fn a_hold_on_a_path_lasts_from_its_start_to_its_end() {
    let floor = Floor {
        name: "timed",
        map: grid(&["..B"], 1.0),
        starts: &[(0, 0)],
    };

    in_both_dialects(floor, async |node, fleet| {
        let now = Utc::now();
        let end = now + TimeDelta::seconds(8);
        let not_yet_begun = json!({
            "mapVersionId": fleet.site.id,
            "pathId": fleet.site.named["0,0>1,0"],
            "reason": "cleaning",
            "startTime": now + TimeDelta::hours(1),
            "endTime": null,
        });
        let soon_over = json!({
            "mapVersionId": fleet.site.id,
            "pathId": fleet.site.named["1,0>2,0"],
            "reason": "cleaning",
            "startTime": now,
            "endTime": end,
        });
        node.post("/traffic/holds", not_yet_begun).await;
        node.post("/traffic/holds", soon_over).await;

        fleet.drive_to(node, &["B"]).await;

        let poses = fleet.poses();
        let on_second_path = poses.iter().find(|pose| pose.x > 1.1).unwrap();
        let entered_at = on_second_path.at;
        assert!(entered_at > end, "{entered_at} is before {end}");
    })
    .await;
}

#[tokio::test]
async fn a_teach_session_locks_the_area_around_its_robot_until_it_ends() {
    const DRIVER: usize = 0;
    const TAUGHT: usize = 1;
    #[rustfmt::skip]
    let rows = [
        ".......B",
        "TTTT.TTT",
    ];
    let floor = Floor {
        name: "lock",
        map: grid(&rows, 1.0),
        starts: &[(0, 0), (4, 1)],
    };

    in_both_dialects(floor, async |node, fleet| {
        let session = node.recording(&fleet.robot_ids[TAUGHT]).await;
        assert!(node.get(&session).await["trafficLockId"].is_string());

        // The taught robot is in the siding, yet the driver stops well short of it.
        let task = fleet.send(node, DRIVER, "B").await;
        node.until_waiting(&task, "traffic_blocked").await;
        for pose in fleet.poses() {
            let is_short_of_the_lock = pose.x < 2.1;
            let is_in_the_siding = pose.y > 0.9;
            assert!(is_short_of_the_lock || is_in_the_siding);
        }

        node.post(&format!("{session}/stop"), Value::Null).await;
        fleet.assert_completes_safely(node, &[task]).await;
    })
    .await;
}
