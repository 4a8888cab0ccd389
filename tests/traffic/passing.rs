//! Robots get past each other, and an idle one makes way.

use std::collections::HashMap;

use super::fleet::{Floor, in_both_dialects};
use crate::harness::*;

#[tokio::test]
async fn head_on_in_one_lane_with_a_siding() {
    #[rustfmt::skip]
    let rows = [
        "A.....B",
        "TTT.TTT",
    ];
    let floor = Floor {
        name: "lane",
        map: grid(&rows, 1.0),
        starts: &[(0, 0), (6, 0)],
    };

    in_both_dialects(floor, async |node, fleet| {
        fleet.drive_to(node, &["B", "A"]).await;
    })
    .await;
}

#[tokio::test]
async fn a_four_way_crossing() {
    #[rustfmt::skip]
    let rows = [
        "TTNTT",
        "TT.TT",
        "W...E",
        "TT.TT",
        "TTSTT",
    ];
    let floor = Floor {
        name: "cross",
        map: grid(&rows, 1.0),
        starts: &[(2, 0), (4, 2), (2, 4), (0, 2)],
    };

    // Each robot drives to the arm opposite its own.
    in_both_dialects(floor, async |node, fleet| {
        fleet.drive_to(node, &["S", "W", "N", "E"]).await;
    })
    .await;
}

#[tokio::test]
async fn an_idle_robot_on_the_goal() {
    #[rustfmt::skip]
    let rows = [
        "...B.",
        ".....",
    ];
    let floor = Floor {
        name: "idle",
        map: grid(&rows, 1.0),
        starts: &[(0, 0), (3, 0)],
    };

    in_both_dialects(floor, async |node, fleet| {
        fleet.drive_to(node, &["B"]).await;
    })
    .await;
}

#[tokio::test]
async fn an_idle_robot_at_the_bottom_of_a_dead_end() {
    #[rustfmt::skip]
    let rows = [
        ".....B",
        "T.TTTT",
    ];
    let floor = Floor {
        name: "end",
        map: grid(&rows, 1.0),
        starts: &[(3, 0), (5, 0)],
    };

    // The only siding is behind the driver, which has to back up to let the idle robot out.
    in_both_dialects(floor, async |node, fleet| {
        fleet.drive_to(node, &["B"]).await;
    })
    .await;
}

#[tokio::test]
async fn an_idle_robot_is_followed_at_a_distance_and_passes_a_siding_for_a_rest_path() {
    const REST_PLACE: Cell = (8, 1);
    #[rustfmt::skip]
    let rows = [
        ".........B",
        "TTTTT.TT.T",
    ];
    let map = with_paths(&grid(&rows, 1.0), |ends| {
        let is_along_the_lane = ends.iter().all(|&(_, y)| y == 0);
        if ends.contains(&REST_PLACE) {
            json!({"isRestPath": true})
        } else if is_along_the_lane {
            json!({"minFollowingDistanceMeters": 3})
        } else {
            json!({})
        }
    });
    let floor = Floor {
        name: "rest",
        map,
        starts: &[(0, 0), (3, 0)],
    };

    in_both_dialects(floor, async |node, fleet| {
        fleet.drive_to(node, &["B"]).await;

        // The two keep their distance for as long as both are in the lane.
        let poses = fleet.poses();
        let mut latest = HashMap::new();
        for pose in &poses {
            latest.insert(&pose.subject, pose);
            let in_lane: Vec<_> = latest.values().filter(|pose| pose.y < 0.05).collect();
            if let [one, other, ..] = in_lane[..] {
                assert!((one.x - other.x).abs() > 2.8, "{latest:?}");
            }
        }

        // One has ended up at the rest place.
        let (x, y) = REST_PLACE;
        let one_rests = latest
            .values()
            .any(|pose| pose.meters_from(x.into(), y.into()) < 0.15);
        assert!(one_rests, "{latest:?}");
    })
    .await;
}
