//! The limit on logins, and what the audit trail records.

use futures::future::join_all;

use super::anonymous_client;
use crate::harness::*;

#[tokio::test]
async fn logins_are_limited_and_audited_and_a_flood_leaves_few_entries() {
    let node = Node::start().await;

    wrong_passwords_reveal_nothing_and_are_limited(&node).await;
    each_outcome_is_audited(&node).await;
    a_flood_of_anonymous_requests_leaves_few_entries(&node).await;
}

async fn wrong_passwords_reveal_nothing_and_are_limited(node: &Node) {
    let guess_password_of = async |username: &str| {
        let credentials = json!({"username": username, "password": "wrong"});
        node.try_post("/auth/login", credentials).await
    };

    // The answer does not tell whether the user exists.
    let for_known_user = guess_password_of("admin").await;
    let problem = for_known_user.refused(401, "invalid_credentials");
    let for_unknown_user = guess_password_of("nobody").await;
    assert_eq!(problem, for_unknown_user.body);

    // After ten failures the name is refused for a while, in any case of letters.
    for _ in 0..9 {
        guess_password_of("admin").await;
    }
    let limited = guess_password_of("ADMIN").await;
    let retry_after_seconds: u32 = limited.header("retry-after").parse().unwrap();
    assert!(retry_after_seconds > 0);
    limited.refused(429, "rate_limited");
}

async fn each_outcome_is_audited(node: &Node) {
    let (_, viewer) = node.user("viewer", "Viewer").await;
    viewer.try_post("/missions", json!({"name": "M"})).await;
    let empty_mission = node.draft("M", json!([])).await;
    node.try_post(&format!("/missions/{empty_mission}/publish"), Value::Null)
        .await;
    let mut hub = HubClient::connect(&viewer).await;
    // Only the first join of an hour is recorded.
    for _ in 0..3 {
        hub.join("JoinFleet", json!([])).await;
    }
    drop(hub);

    let newest_first = node.get("/audit?limit=5").await;
    assert_has(
        &newest_first["items"],
        json!([
            {"action": "hub.JoinFleet", "outcome": "OK", "actorRoles": ["Viewer"]},
            {
                "action": "publishMission",
                "outcome": "ERROR",
                "targetId": empty_mission,
                "details": {"code": "mission_empty"},
            },
            {
                "action": "createMission",
                "outcome": "OK",
                "targetType": "Mission",
                "targetId": empty_mission,
                "actorUsername": "admin",
            },
            {"action": "createMission", "outcome": "DENIED", "actorUsername": "viewer"},
            {"action": "login", "outcome": "OK"},
        ]),
    );
}

#[tokio::test]
async fn an_entry_says_what_was_done_to_what_and_commits_with_its_command() {
    let node = Node::start().await;
    let (_, operator) = node.user("operator", "Operator").await;
    let mission = node.mission("M", json!([wait_step(1.0)])).await;
    let run = node
        .post("/executions", json!({"missionId": mission}))
        .await;
    let task_id = id_of(&run, "taskId");

    let control = format!("/tasks/{task_id}/control");
    operator.post(&control, json!({"action": "cancel"})).await;

    let expected = json!([{"verb": "cancel", "targetType": "Task", "targetId": task_id}]);
    for filter in [
        "action=cancel",
        "actor=OPERATOR&targetType=Task",
        &format!("targetId={task_id}"),
    ] {
        let entries = node.items(&format!("/audit?{filter}")).await;
        assert_has(&json!(entries), expected.clone());
    }
    let of_one_transaction = "audit JOIN events ON audit.xmin = events.xmin
                              WHERE entry ->> 'verb' = 'cancel' AND event_type = 'TaskCanceled'";
    assert_eq!(node.count(of_one_transaction).await, 1);
}

/// Only the start of a flood is recorded, so that a stranger cannot fill the table.
async fn a_flood_of_anonymous_requests_leaves_few_entries(node: &Node) {
    const BURSTS: usize = 10;
    const REQUESTS_PER_BURST: usize = 60;

    let anonymous = anonymous_client(node);
    for _ in 0..BURSTS {
        let burst = (0..REQUESTS_PER_BURST).map(|_| anonymous.try_post("/missions", Value::Null));
        join_all(burst).await;
    }

    let entries = node.count("audit").await;
    assert!((200..215).contains(&entries), "{entries}");
}
