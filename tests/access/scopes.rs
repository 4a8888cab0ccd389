//! A user who is limited to some sites learns nothing of the robots at others.

use super::operations::all_operations;
use crate::harness::*;

const OWN_ROBOT: &str = "mine-001";
const HIDDEN_ROBOT: &str = "hidden-001";

/// The ids of what was done with the hidden robot.
struct HiddenWork {
    teach_session_id: String,
    execution_id: String,
    task_id: String,
    replay_session_id: String,
    /// This one is no secret: a mission is shared, whichever robot it was taught on.
    shared_mission_id: String,
}

impl HiddenWork {
    fn secret_ids(&self) -> [&str; 5] {
        [
            HIDDEN_ROBOT,
            &self.teach_session_id,
            &self.execution_id,
            &self.task_id,
            &self.replay_session_id,
        ]
    }
}

#[tokio::test]
async fn a_limited_user_finds_no_trace_of_another_robot() {
    let node = Node::start().await;
    let _robots = [
        node.simulate("mine", 1, &[]).await,
        node.simulate("hidden", 1, &[]).await,
    ];

    // The user is an admin, so only the limit to the north site keeps anything from them.
    let at_north = json!({"siteId": "north"});
    node.call("PATCH", "/robots/mine-001", at_north).await.ok();
    let (user_path, user) = node.user("limited", "Admin").await;
    let access_path = format!("{user_path}/access");
    node.put(&access_path, json!({"allowedSiteIds": ["north"]}))
        .await;

    let mut hub = HubClient::connect(&user).await;
    hub.join("JoinFleet", json!([])).await;
    hub.join("JoinMissions", json!([])).await;

    let hidden = work_with_the_hidden_robot(&node).await;
    cause_a_dead_letter_from_the_hidden_robot(&node).await;
    let own_execution_id = run_on_any_robot(&user, &hidden.shared_mission_id).await;

    let visible_ids = [&hidden.shared_mission_id, &own_execution_id, OWN_ROBOT];
    let mut seen = read_every_route(&node, &user, &hidden, &visible_ids).await;
    the_hub_denies_that_hidden_things_exist(&mut hub, &hidden).await;
    seen += &all_that_the_hub_pushed(&mut hub).await;
    for secret in hidden.secret_ids() {
        assert_absent(secret, &seen);
    }

    // Counts give nothing away either.
    let summary = user.get("/fleet/summary").await;
    assert_has(&summary, json!({"robotCount": 1}));
    assert_eq!(user.get("/ops/ingestion").await["deadLetters"], 0);

    // The user can neither command the robot nor lift their own limit.
    user.try_post("/robots/hidden-001/commands/hoist", json!({"target": 1}))
        .await
        .refused(404, "not_found");
    user.call("PUT", &access_path, json!({}))
        .await
        .refused(403, "forbidden");

    let attempts = node.items("/audit?action=commandHoist").await;
    assert_has(
        &json!(attempts),
        json!([{"outcome": "DENIED", "actorUsername": "limited", "targetId": HIDDEN_ROBOT}]),
    );
}

/// Teaches the hidden robot a mission, runs it there, and opens a replay of that.
async fn work_with_the_hidden_robot(node: &Node) -> HiddenWork {
    let session = node.recording(HIDDEN_ROBOT).await;
    node.post(&format!("{session}/points"), Value::Null).await;
    let name = json!({"missionName": "Shared"});
    let saved = node.post(&format!("{session}/save-mission"), name).await;
    let mission_id = id_of(&saved, "missionId");
    node.post(&format!("/missions/{mission_id}/publish"), Value::Null)
        .await;

    let execution_path = node.run(&mission_id, HIDDEN_ROBOT).await;
    let execution = node.ended(&execution_path).await;

    let last_hour = json!({"robotId": HIDDEN_ROBOT, "fromTime": "1h", "toTime": "now"});
    let replay = node.post("/replay/sessions", last_hour).await;

    HiddenWork {
        teach_session_id: session.rsplit('/').next().unwrap().to_owned(),
        execution_id: id_of(&execution, "executionId"),
        task_id: id_of(&execution, "taskId"),
        replay_session_id: id_of(&replay, "replaySessionId"),
        shared_mission_id: mission_id,
    }
}

async fn cause_a_dead_letter_from_the_hidden_robot(node: &Node) {
    let tap = Tap::on(&node.nats_url(), &[]).await;
    tap.publish("robots.alarm.hidden-001", "rubbish").await;
    node.until("/ops/ingestion", json!({"deadLetters": 1}))
        .await;
}

/// Runs a mission without naming a robot, and returns the execution's id.
async fn run_on_any_robot(user: &Api, mission_id: &str) -> String {
    let request = json!({"missionId": mission_id});
    let created = user.post("/executions", request).await;
    let path = format!("/executions/{}", id_of(&created, "executionId"));

    let execution = user.ended(&path).await;
    assert_eq!(
        execution["robotId"], OWN_ROBOT,
        "a task with no robot goes to one that its creator may use"
    );
    id_of(&execution, "executionId")
}

/// Tries every GET as the user, with hidden and with visible ids. Returns all that they were shown.
async fn read_every_route(
    node: &Node,
    user: &Api,
    hidden: &HiddenWork,
    visible_ids: &[&str],
) -> String {
    let mut reads = all_operations(node).await;
    reads.retain(|operation| operation.method == "GET");

    let mut seen = String::new();
    for operation in reads {
        if operation.has_path_parameter() {
            for id in hidden.secret_ids() {
                let answer = user.try_get(&operation.path_with(id)).await;
                answer.refused(404, "not_found");
            }
        }

        // The audit trail is read afterwards, and through all its pages.
        if operation.template != "/audit" {
            for id in visible_ids {
                let answer = user.try_get(&operation.path_with(id)).await;
                seen += &answer.body.to_string();
            }
        }
    }

    let audit_trail = user.items("/audit").await;
    seen += &json!(audit_trail).to_string();
    seen
}

async fn the_hub_denies_that_hidden_things_exist(hub: &mut HubClient, hidden: &HiddenWork) {
    assert_join_is_not_found(hub, "JoinRobot", HIDDEN_ROBOT).await;
    assert_join_is_not_found(hub, "JoinTeachSession", &hidden.teach_session_id).await;
    assert_join_is_not_found(hub, "JoinReplay", &hidden.replay_session_id).await;
}

async fn assert_join_is_not_found(hub: &mut HubClient, method: &str, id: &str) {
    let error = hub.invoke(method, json!([id])).await.unwrap();
    assert!(error.starts_with("not_found"), "{method}: {error}");
}

/// The messages that the hub has pushed, up to the end of the user's own run at least.
async fn all_that_the_hub_pushed(hub: &mut HubClient) -> String {
    /// SignalR's type for a frame that the server pushes. Answers to our calls have another.
    const INVOCATION: u8 = 1;

    hub.message("teach.execution.updated", json!({"status": "DONE"}))
        .await;

    let pushed: Vec<&Value> = hub
        .frames
        .iter()
        .filter(|frame| frame["type"] == INVOCATION)
        .collect();
    json!(pushed).to_string()
}

#[track_caller]
fn assert_absent(secret: &str, seen: &str) {
    if let Some(offset) = seen.find(secret) {
        let surroundings = &seen[offset.saturating_sub(300)..];
        panic!("{secret} shows in {surroundings:.400}");
    }
}
