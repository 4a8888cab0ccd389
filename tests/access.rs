//! Roles, scopes, tokens and the audit trail.

use futures::future::join_all;

use crate::harness::*;

pub(crate) const ROLES: [&str; 4] = ["Viewer", "Operator", "Planner", "Admin"];

/// The table of roles, written apart from the routes. An operation that it does not cover fails the test.
fn least_role(method: &str, path: &str) -> &'static str {
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    match (method, segments.as_slice()) {
        (_, ["users" | "audit" | "events" | "ops", ..]) => "Admin",
        (
            "get",
            [
                "missions" | "teach" | "executions" | "tasks" | "robots" | "fleet" | "traces"
                | "maps" | "routes" | "traffic" | "sim" | "alerts",
                ..,
            ],
        ) => "Viewer",
        (
            _,
            ["auth", "me" | "logout"]
            | ["replay", ..]
            | ["missions", _, "dry-run"]
            | ["routes", "plan"],
        ) => "Viewer",
        (
            _,
            ["missions", _, "publish" | "archive" | "restore"]
            | ["missions", "import"]
            | ["maps" | "sim", ..],
        ) => "Planner",
        (
            _,
            ["missions"]
            | ["missions", _]
            | ["missions", _, "draft"]
            | ["teach" | "executions" | "tasks", ..]
            | ["robots", _, "commands", _]
            | ["robots", _, "remove-from-floor"]
            | ["alerts", _, "acknowledge"]
            | ["traffic", "holds", ..],
        ) => "Operator",
        (_, ["robots"] | ["robots", _] | ["robots", _, "settings" | "config", ..]) => "Admin",
        _ => panic!("{method} {path} has no rule"),
    }
}

async fn operations(api: &Api) -> Vec<(String, String)> {
    let document = Api::send(api.http.get(format!("{}/openapi.json", api.url)))
        .await
        .ok();
    let paths = document["paths"].as_object().unwrap().iter();
    paths
        .flat_map(|(path, item)| {
            item.as_object()
                .unwrap()
                .keys()
                .map(move |method| (method.clone(), path["/api/v1".len()..].to_owned()))
        })
        .collect()
}

fn filled(path: &str, id: &str) -> String {
    path.split('/')
        .map(|segment| match segment {
            "{n}" => "1",
            _ if segment.starts_with('{') => id,
            _ => segment,
        })
        .collect::<Vec<_>>()
        .join("/")
}

#[tokio::test]
async fn every_operation_admits_exactly_the_roles_of_the_table() {
    let node = Node::start().await;
    let mut operations = operations(&node).await;
    operations.retain(|(_, path)| path != "/auth/login");
    operations.sort_by_key(|(_, path)| path == "/auth/logout");
    let users = join_all(ROLES.map(async |role| node.user(&format!("a {role}"), role).await)).await;
    let nobody = Api {
        token: String::new(),
        ..node.api.clone()
    };
    for (method, path) in operations {
        let least = ROLES
            .iter()
            .position(|role| *role == least_role(&method, &path))
            .unwrap();
        let (method, url) = (
            method.to_uppercase(),
            filled(&path, &uuid::Uuid::nil().to_string()),
        );
        nobody
            .call(&method, &url, Value::Null)
            .await
            .refused(401, "unauthenticated");
        for (rank, (_, user)) in users.iter().enumerate() {
            let status = user.call(&method, &url, Value::Null).await.status;
            assert!(
                status != 401 && status < 500 && (status == 403) == (rank < least),
                "{method} {path} as {} gave {status}",
                ROLES[rank]
            );
        }
    }
}

#[tokio::test]
async fn a_limited_user_finds_no_trace_of_another_robot() {
    let node = Node::start().await;
    let _robots = [
        node.simulate("mine", 1, &[]).await,
        node.simulate("hidden", 1, &[]).await,
    ];
    node.call("PATCH", "/robots/mine-001", json!({"siteId": "north"}))
        .await
        .ok();
    let (path, user) = node.user("limited", "Admin").await;
    node.put(
        &format!("{path}/access"),
        json!({"allowedSiteIds": ["north"]}),
    )
    .await;
    let mut hub = HubClient::connect(&user).await;
    for method in ["JoinFleet", "JoinMissions"] {
        hub.join(method, json!([])).await;
    }

    let session = node.recording("hidden-001").await;
    node.post(&format!("{session}/points"), Value::Null).await;
    let mission = id_of(
        &node
            .post(
                &format!("{session}/save-mission"),
                json!({"missionName": "Shared"}),
            )
            .await,
        "missionId",
    );
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    let theirs = node.ended(&node.run(&mission, "hidden-001").await).await;
    let replay = node
        .post(
            "/replay/sessions",
            json!({"robotId": "hidden-001", "fromTime": "1h", "toTime": "now"}),
        )
        .await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    tap.publish("robots.alarm.hidden-001", "rubbish").await;
    node.until("/ops/ingestion", json!({"deadLetters": 1}))
        .await;
    let mine = user
        .ended(&format!(
            "/executions/{}",
            id_of(
                &user
                    .post("/executions", json!({"missionId": mission}))
                    .await,
                "executionId"
            )
        ))
        .await;
    assert_eq!(
        mine["robotId"], "mine-001",
        "a task with no robot goes to one that its creator may use"
    );

    let secrets = [
        "hidden-001".to_owned(),
        session.rsplit('/').next().unwrap().into(),
        id_of(&theirs, "executionId"),
        id_of(&theirs, "taskId"),
        id_of(&replay, "replaySessionId"),
    ];
    let mut seen = String::new();
    for (_, path) in operations(&node)
        .await
        .into_iter()
        .filter(|(method, _)| method == "get")
    {
        for id in secrets.iter().filter(|_| path.contains('{')) {
            user.try_get(&filled(&path, id))
                .await
                .refused(404, "not_found");
        }
        for id in [&mission, &id_of(&mine, "executionId"), "mine-001"]
            .into_iter()
            .filter(|_| path != "/audit")
        {
            seen += &user.try_get(&filled(&path, id)).await.body.to_string();
        }
    }
    seen += &json!(user.items("/audit").await).to_string();
    for (method, id) in [("JoinRobot", 0), ("JoinTeachSession", 1), ("JoinReplay", 4)] {
        assert!(
            hub.invoke(method, json!([secrets[id]]))
                .await
                .unwrap()
                .starts_with("not_found")
        );
    }
    hub.message("teach.execution.updated", json!({"status": "DONE"}))
        .await;
    seen += &json!(
        hub.frames
            .iter()
            .filter(|frame| frame["type"] == 1)
            .collect::<Vec<_>>()
    )
    .to_string();
    for secret in &secrets {
        assert!(
            !seen.contains(secret),
            "{secret} shows in {}",
            &seen[seen.find(secret).unwrap().saturating_sub(300)..][..400]
        );
    }
    assert_has(&user.get("/fleet/summary").await, json!({"robotCount": 1}));
    assert_eq!(user.get("/ops/ingestion").await["deadLetters"], 0);
    user.try_post("/robots/hidden-001/commands/hoist", json!({"target": 1}))
        .await
        .refused(404, "not_found");
    user.call("PUT", &format!("{path}/access"), json!({}))
        .await
        .refused(403, "forbidden");
    assert_has(
        &json!(node.items("/audit?action=commandHoist").await),
        json!([{"outcome": "DENIED", "actorUsername": "limited", "targetId": "hidden-001"}]),
    );
}

#[tokio::test]
async fn a_void_token_gets_401_on_every_node_and_closes_the_hub() {
    let node = Node::with(&["--log=trace"]).await;
    let other = node.peer(&["--token-lifetime=3s"]).await;
    let there = |user: &Api| Api {
        url: other.url.clone(),
        ..user.clone()
    };
    for (name, method, route, body) in [
        ("a", "PATCH", "", json!({"isDisabled": true})),
        (
            "b",
            "PUT",
            "/password",
            json!({"password": "another secret"}),
        ),
        ("c", "POST", "logout", Value::Null),
    ] {
        let (path, user) = node.user(name, "Operator").await;
        let mut hub = HubClient::connect(&there(&user)).await;
        if route == "logout" {
            user.post("/auth/logout", body).await
        } else {
            node.call(method, &format!("{path}{route}"), body)
                .await
                .ok()
        };
        there(&user)
            .try_get("/auth/me")
            .await
            .refused(401, "unauthenticated");
        assert!(hub.is_closed().await);
    }
    let (path, user) = node.user("d", "Planner").await;
    let mut hub = HubClient::connect(&user).await;
    node.put(&format!("{path}/roles"), json!({"roles": ["viewer"]}))
        .await;
    there(&user)
        .try_post("/missions", json!({"name": "M"}))
        .await
        .refused(403, "forbidden");
    assert!(hub.is_closed().await);

    let parts: Vec<&str> = node.token.split('.').collect();
    let foreign_signature = user.token.rsplit('.').next().unwrap();
    for token in [
        format!("eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.{}.", parts[1]),
        format!("{}.{}.{foreign_signature}", parts[0], parts[1]),
    ] {
        Api {
            token,
            ..node.api.clone()
        }
        .try_get("/auth/me")
        .await
        .refused(401, "unauthenticated");
    }
    let brief = Api::log_in(&other.url, "admin", PASSWORD).await;
    assert!(HubClient::connect(&brief).await.is_closed().await);
    brief
        .try_get("/auth/me")
        .await
        .refused(401, "unauthenticated");

    Api::send(
        node.request("POST", "/users")
            .header("Idempotency-Key", "k")
            .json(&json!({"username": "e", "password": PASSWORD, "roles": ["Viewer"]})),
    )
    .await
    .ok();
    let receipts: String = sqlx::query_scalar("SELECT string_agg(r::text, '') FROM receipts r")
        .fetch_one(&node.database().await)
        .await
        .unwrap();
    let written = std::fs::read_to_string(&node.log_file).unwrap()
        + &node.cli_ok(&["log", "export", "-"]).await
        + &receipts;
    for secret in [
        PASSWORD,
        "another secret",
        "$argon2",
        foreign_signature,
        parts[2],
        url::Url::parse(&node.nats_url())
            .unwrap()
            .password()
            .unwrap(),
    ] {
        assert!(
            !written.contains(secret),
            "{}",
            written.lines().find(|line| line.contains(secret)).unwrap()
        );
    }
}

#[tokio::test]
async fn the_last_admin_stays_and_the_shell_recovers_access() {
    let node = Node::start().await;
    let own = format!("/users/{}", id_of(&node.get("/auth/me").await, "userId"));
    node.call("PATCH", &own, json!({"isDisabled": true}))
        .await
        .refused(409, "last_admin");
    let (path, rival) = node.user("rival", "Admin").await;
    let (one, two) = tokio::join!(
        node.call("PATCH", &path, json!({"isDisabled": true})),
        rival.call("PATCH", &own, json!({"isDisabled": true}))
    );
    assert!(
        (one.status == 200) != (two.status == 200),
        "{one:?} {two:?}"
    );
    for command in [["reset-password", "admin"], ["add", "spare"]] {
        let reset: Value = serde_json::from_str(
            &node
                .cli_ok(&["user", command[0], command[1], "--json"])
                .await,
        )
        .unwrap();
        Api::log_in(&node.url, command[1], &id_of(&reset, "password"))
            .await
            .get("/users")
            .await;
    }
}

#[tokio::test]
async fn logins_are_limited_and_audited_and_a_flood_leaves_few_entries() {
    let node = Node::start().await;
    let log_in = async |name: &str| {
        node.try_post(
            "/auth/login",
            json!({"username": name, "password": "wrong"}),
        )
        .await
    };
    assert_eq!(
        log_in("admin").await.refused(401, "invalid_credentials"),
        log_in("nobody").await.body
    );
    for _ in 0..9 {
        log_in("admin").await;
    }
    let limited = log_in("ADMIN").await;
    assert!(limited.header("retry-after").parse::<u32>().unwrap() > 0);
    limited.refused(429, "rate_limited");

    let (_, viewer) = node.user("viewer", "Viewer").await;
    viewer.try_post("/missions", json!({"name": "M"})).await;
    let mission = node.draft("M", json!([])).await;
    node.try_post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    HubClient::connect(&viewer)
        .await
        .join("JoinFleet", json!([]))
        .await;
    assert_has(
        &node.get("/audit?limit=5").await["items"],
        json!([
            {"action": "hub.JoinFleet", "outcome": "OK", "actorRoles": ["Viewer"]},
            {"action": "publishMission", "outcome": "ERROR", "targetId": mission, "details": {"code": "mission_empty"}},
            {"action": "createMission", "outcome": "OK", "targetType": "Mission", "targetId": mission, "actorUsername": "admin"},
            {"action": "createMission", "outcome": "DENIED", "actorUsername": "viewer"},
            {"action": "login", "outcome": "OK"},
        ]),
    );
    let nobody = Api {
        token: String::new(),
        ..node.api.clone()
    };
    for _ in 0..10 {
        join_all((0..60).map(|_| nobody.try_post("/missions", Value::Null))).await;
    }
    assert!((200..215).contains(&node.count("audit").await));
}
