//! Missions that call each other, while their versions move on.

use super::{call_step, hoist_step, republish};
use crate::harness::*;

/// The ids of three missions: "Top" calls "A", which calls "B" twice.
struct Nested {
    top: String,
    middle: String,
    leaf: String,
}

#[tokio::test]
async fn a_pin_holds_while_its_mission_moves_on_and_a_cycle_is_refused_with_its_path() {
    let node = Node::start().await;
    let missions = publish_nested_missions(&node).await;

    needs_and_times_add_up_through_calls(&node, &missions).await;
    a_new_version_does_not_change_its_callers(&node, &missions).await;
    let robot = WireRobot::connect(&node, "r1").await;
    a_robot_gets_the_pinned_version(&node, &robot, &missions).await;
    the_diff_and_the_outdated_callers_are_shown(&node, &missions).await;

    a_cycle_is_refused_with_its_path(&node, &missions).await;
    a_draft_is_discarded_and_begun_from_an_old_version(&node, &missions.leaf).await;
    an_archived_mission_runs_only_through_its_callers(&node, &missions).await;
    a_mission_that_expands_too_far_is_refused(&node, &missions.top).await;
}

async fn publish_nested_missions(node: &Node) -> Nested {
    let steps = json!([hoist_step(10.0), wait_step(2.0)]);
    let leaf = node.mission("B", steps).await;

    let steps = json!([call_step(&leaf, 1), call_step(&leaf, 1)]);
    let middle = node.mission("A", steps).await;

    let steps = json!([call_step(&middle, 1)]);
    let top = node.mission("Top", steps).await;

    Nested { top, middle, leaf }
}

async fn needs_and_times_add_up_through_calls(node: &Node, missions: &Nested) {
    let top = &missions.top;
    let version = node.get(&format!("/missions/{top}/versions/1")).await;

    assert_has(
        &version,
        json!({
            "requiredHasHoist": true,
            "requiredHasGrip": false,
            "estimatedActionTimeSeconds": 4,
        }),
    );
}

async fn a_new_version_does_not_change_its_callers(node: &Node, missions: &Nested) {
    let Nested { middle, leaf, .. } = missions;
    let expanded_caller = format!("/missions/{middle}/versions/1/expanded");
    let expanded_before = node.get(&expanded_caller).await;

    let publication = republish(node, leaf, json!([hoist_step(99.0)])).await;
    assert_eq!(publication.status, 200);

    let versions = node.items(&format!("/missions/{leaf}/versions")).await;
    assert_has(
        &json!(versions),
        json!([{"status": "SUPERSEDED"}, {"status": "PUBLISHED"}]),
    );
    assert_eq!(node.get(&expanded_caller).await, expanded_before);
}

async fn a_robot_gets_the_pinned_version(node: &Node, robot: &WireRobot, missions: &Nested) {
    node.run(&missions.middle, "r1").await;

    let task = robot.assignment().await;
    let first_step = &task["mission"]["steps"][0];
    assert_eq!(first_step["payload"]["targetMm"], 10.0);
}

async fn the_diff_and_the_outdated_callers_are_shown(node: &Node, missions: &Nested) {
    let Nested { middle, leaf, .. } = missions;

    let diff = node
        .get(&format!("/missions/{leaf}/versions/2/diff?against=1"))
        .await;
    assert_has(
        &diff["changes"],
        json!([
            {"change": "REMOVED", "stepId": "step-2"},
            {"change": "CHANGED", "stepId": "step-1"},
        ]),
    );

    let callers = node.items(&format!("/missions/{leaf}/used-by")).await;
    assert_has(
        &json!(callers),
        json!([
            {"name": "A", "depth": 1, "pinnedVersion": 1, "behind": true},
            {"name": "Top", "depth": 2, "via": [{"missionId": middle}]},
        ]),
    );
}

/// A mission may not reach itself, even in an older version.
async fn a_cycle_is_refused_with_its_path(node: &Node, missions: &Nested) {
    let Nested { top, leaf, .. } = missions;

    let refusal = republish(node, leaf, json!([call_step(top, 1)])).await;

    assert_eq!(refusal.status, 422);
    assert_eq!(refusal.body["code"], "mission_cycle");
    assert_has(
        &refusal.body["errors"][0]["path"],
        json!([
            {"name": "B", "version": 3},
            {"name": "Top"},
            {"name": "A"},
            {"name": "B", "version": 1},
        ]),
    );
}

async fn a_draft_is_discarded_and_begun_from_an_old_version(node: &Node, mission: &str) {
    // The draft with the cycle is still there.
    let draft = format!("/missions/{mission}/draft");
    let discarded = node.call("DELETE", &draft, Value::Null).await.ok();
    assert_has(&discarded, json!({"version": 2, "draftVersion": null}));

    let begun = node.post(&draft, json!({"fromVersion": 1})).await;
    assert_has(
        &begun,
        json!({"draftVersion": 3, "steps": [{"type": "hoist"}, {"type": "wait"}]}),
    );

    let versions = node.items(&format!("/missions/{mission}/versions")).await;
    assert_eq!(
        versions[2]["derivedFromMissionVersionId"],
        versions[0]["missionVersionId"]
    );
}

async fn an_archived_mission_runs_only_through_its_callers(node: &Node, missions: &Nested) {
    let Nested { middle, leaf, .. } = missions;
    node.post(&format!("/missions/{leaf}/archive"), Value::Null)
        .await;

    node.try_post("/executions", json!({"missionId": leaf}))
        .await
        .refused(409, "mission_archived");
    node.post("/executions", json!({"missionId": middle})).await;

    let restore = format!("/missions/{leaf}/restore");
    let restored = node.post(&restore, Value::Null).await;
    assert_eq!(restored["status"], "PUBLISHED");
}

async fn a_mission_that_expands_too_far_is_refused(node: &Node, mission: &str) {
    let hundred_waits = json!(vec![wait_step(1.0); 100]);
    let wide = node.mission("Wide", hundred_waits).await;

    let hundred_calls = json!(vec![call_step(&wide, 1); 100]);
    let refusal = republish(node, mission, hundred_calls).await;

    assert_has(
        &refusal.body,
        json!({"code": "mission_too_large", "errors": [{"value": 10_000, "limit": 5000}]}),
    );
}
