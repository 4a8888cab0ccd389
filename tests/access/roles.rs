//! Which role may call which operation.

use futures::future::join_all;

use super::{
    ROLES, anonymous_client,
    operations::{Operation, all_operations},
};
use crate::harness::*;

/// The table of roles, written apart from the routes. The first rule that matches counts, and an
/// operation that none covers fails the test.
fn least_role(operation: &Operation) -> &'static str {
    let Operation { method, template } = operation;
    let segments: Vec<&str> = template.split('/').skip(1).collect();

    match segments.as_slice() {
        // Administration is closed even to reading.
        [
            "users" | "audit" | "events" | "ops" | "webhooks" | "log",
            ..,
        ] => "Admin",

        // Everyone may read the rest, and call what changes nothing in the fleet.
        [
            "missions" | "teach" | "executions" | "tasks" | "robots" | "fleet" | "traces" | "maps"
            | "routes" | "traffic" | "sim" | "alerts" | "schedules" | "feed" | "devices"
            | "reports",
            ..,
        ] if method == "GET" => "Viewer",
        ["auth", "me" | "logout"]
        | ["replay", ..]
        | ["missions", _, "dry-run"]
        | ["routes", "plan"] => "Viewer",

        // A planner decides what may be run, and where.
        ["missions", _, "publish" | "archive" | "restore"]
        | ["missions", "import"]
        | ["maps" | "sim", ..] => "Planner",

        // Only an admin can know that restored work is still to be done.
        ["tasks", "release"] | ["tasks", _, "release"] => "Admin",

        // An operator does the day's work.
        ["missions"]
        | ["missions", _]
        | ["missions", _, "draft"]
        | ["teach" | "executions" | "tasks" | "schedules", ..]
        | ["robots", _, "commands", _]
        | ["robots", _, "remove-from-floor" | "load"]
        | ["alerts", _, "acknowledge"]
        | ["devices", _, "state"]
        | ["traffic", "holds", ..] => "Operator",

        // An admin registers and configures robots.
        ["robots"] | ["robots", _] | ["robots", _, "settings" | "config", ..] => "Admin",

        _ => panic!("{method} {template} has no rule"),
    }
}

fn rank_of(role: &str) -> usize {
    ROLES.iter().position(|known| *known == role).unwrap()
}

struct User {
    role: &'static str,
    client: Api,
}

async fn add_user(node: &Node, role: &'static str) -> User {
    let (_, client) = node.user(&format!("a {role}"), role).await;
    User { role, client }
}

#[tokio::test]
async fn every_operation_admits_exactly_the_roles_of_the_table() {
    let node = Node::start().await;

    // Logging in needs no role. Logging out voids the token, so it comes last.
    let mut operations = all_operations(&node).await;
    operations.retain(|operation| operation.template != "/auth/login");
    operations.sort_by_key(|operation| operation.template == "/auth/logout");

    let users = join_all(ROLES.map(|role| add_user(&node, role))).await;
    let anonymous = anonymous_client(&node);
    let unknown_id = uuid::Uuid::nil().to_string();

    for operation in operations {
        let Operation { method, template } = &operation;
        let least_rank = rank_of(least_role(&operation));
        let path = operation.path_with(&unknown_id);

        let answer = anonymous.call(method, &path, Value::Null).await;
        answer.refused(401, "unauthenticated");

        // With no body and an unknown id, a call that is admitted may still fail in other ways.
        for User { role, client } in &users {
            let status = client.call(method, &path, Value::Null).await.status;
            let outcome = format!("{method} {template} as {role} gave {status}");
            assert!(status != 401 && status < 500, "{outcome}");

            let role_is_too_weak = rank_of(role) < least_rank;
            assert_eq!(status == 403, role_is_too_weak, "{outcome}");
        }
    }
}
