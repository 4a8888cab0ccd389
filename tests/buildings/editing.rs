//! Levels, zones and floor plans through the API, and the routes that follow from a building.

use super::house::house;
use crate::harness::*;

/// A PNG of one pixel, up to the end of its header.
const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

async fn draft(api: &Api) -> String {
    let map = api.post("/maps", json!({"name": "Hall"})).await;
    format!("/maps/{}", id_of(&map, "mapVersionId"))
}

#[tokio::test]
async fn a_bad_polygon_and_an_unknown_level_are_refused() {
    let node = Node::start().await;
    let map = draft(&node).await;
    let bow_tie = [(0, 0), (2, 2), (2, 0), (0, 2)].map(|(x, y)| json!({"x": x, "y": y}));

    for (kind, element, code) in [
        (
            "zones",
            json!({"name": "Z", "polygon": bow_tie}),
            "invalid_polygon",
        ),
        (
            "zones",
            json!({"name": "Z", "polygon": bow_tie[..2]}),
            "invalid_polygon",
        ),
        (
            "zones",
            json!({"name": "Z", "polygon": bow_tie[..3], "level": "Attic"}),
            "unknown_level",
        ),
        (
            "nodes",
            json!({"x": 0, "y": 0, "level": "Attic"}),
            "unknown_level",
        ),
    ] {
        let answer = node.try_post(&format!("{map}/{kind}"), element).await;
        answer.refused(422, code);
    }

    let attic = node
        .post(&format!("{map}/levels"), json!({"name": "Attic"}))
        .await;
    node.post(
        &format!("{map}/nodes"),
        json!({"x": 0, "y": 0, "level": "attic"}),
    )
    .await;
    let attic = format!("{map}/levels/{}", id_of(&attic, "levelId"));
    let removal = node.call("DELETE", &attic, Value::Null).await;
    removal.refused(409, "level_in_use");
}

#[tokio::test]
async fn a_floor_plan_comes_back_as_it_went_in_and_is_in_no_event() {
    let node = Node::start().await;
    let map = draft(&node).await;
    let level = node
        .post(&format!("{map}/levels"), json!({"name": "Ground"}))
        .await;
    let image = format!("{map}/levels/{}/image", id_of(&level, "levelId"));
    let upload = async |file: Vec<u8>| {
        let path = format!("{image}?metersPerPixel=0.05&originX=-2&originY=7");
        Api::send(node.request("PUT", &path).body(file)).await
    };

    let stored = upload(PNG.to_vec()).await.ok();

    let placed = json!({"metersPerPixel": 0.05, "origin": {"x": -2, "y": 7}});
    assert_has(&stored["floorPlan"], placed);
    let download = node.request("GET", &image).send().await.unwrap();
    assert_eq!(download.headers()["content-type"], "image/png");
    assert_eq!(download.bytes().await.unwrap(), PNG);
    assert_eq!(node.count("images").await, 1);

    upload(b"<svg onload='x'/>".to_vec())
        .await
        .refused(422, "unknown_format");
    let too_large = [PNG, &vec![0; 8 * 1024 * 1024]].concat();
    upload(too_large).await.refused(422, "too_large");
}

#[tokio::test]
async fn a_route_counts_the_waits_at_a_door_and_a_lift() {
    let node = Node::start().await;
    let site = house(&node).await;
    let request = json!({
        "mapVersionId": site.id,
        "start": {"x": 0, "y": 0, "level": "Ground"},
        "goal": {"x": 2, "y": 0, "level": "Upper"},
    });

    let route = node.post("/routes/plan", request).await;

    // 6 m, 2 s at each device, 3 m of lift, and the turn in the cabin.
    let seconds = route["etaSecondsTotal"].as_f64().unwrap();
    assert!((13.0..18.0).contains(&seconds), "{route}");
}

#[tokio::test]
async fn a_wide_robot_goes_round_a_narrow_path_and_waits_for_a_held_zone() {
    let node = Node::start().await;
    let file = with_paths(&grid(&["..B", "..."], 1.0), |ends| {
        let is_short_cut = ends.contains(&(1, 0));
        json!({"maxWidthMeters": if is_short_cut { 0.8 } else { 2.0 }})
    });
    let mut file: Value = file.parse().unwrap();
    let corner = json!({"name": "Corner", "members": [{"nodeId": "2,1"}]});
    file["retrace"] = json!({"zones": [corner]});
    let site = Site::import(&node, file.to_string()).await;
    let _robot = site.robot_at(&node, "wide", (0, 0)).await;
    let size = json!({"footprint": {"lengthMeters": 1, "widthMeters": 0.9}});
    node.call("PATCH", "/robots/wide", size).await.ok();

    let zone = &node.items(&format!("/maps/{}/zones", site.id)).await[0];
    let hold = json!({"mapVersionId": site.id, "zoneId": zone["zoneId"], "reason": "A spill"});
    let hold = node.post("/traffic/holds", hold).await;
    let task = site.task(&node, Some("wide"), "GO_TO_POINT", &["B"]).await;

    node.until_waiting(&task, "traffic_blocked").await;
    let hold = format!("/traffic/holds/{}", id_of(&hold, "holdId"));
    node.call("DELETE", &hold, Value::Null).await.ok();
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
}
