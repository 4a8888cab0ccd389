//! A site cannot lock itself out.

use crate::harness::*;

#[tokio::test]
async fn the_last_admin_stays_and_the_shell_recovers_access() {
    let node = Node::start().await;
    let admin = node.get("/auth/me").await;
    let admin_path = format!("/users/{}", id_of(&admin, "userId"));
    let disable = json!({"isDisabled": true});

    // The only admin cannot disable themselves.
    node.call("PATCH", &admin_path, disable.clone())
        .await
        .refused(409, "last_admin");

    // Of two admins who disable each other at the same moment, exactly one succeeds.
    let (rival_path, rival) = node.user("rival", "Admin").await;
    let (by_admin, by_rival) = tokio::join!(
        node.call("PATCH", &rival_path, disable.clone()),
        rival.call("PATCH", &admin_path, disable)
    );
    let admin_won = by_admin.status == 200;
    let rival_won = by_rival.status == 200;
    assert_ne!(admin_won, rival_won, "{by_admin:?} {by_rival:?}");

    assert_command_gives_admin_access(&node, "reset-password", "admin").await;
    assert_command_gives_admin_access(&node, "add", "spare").await;
}

/// Runs `retrace user COMMAND USERNAME`, and uses the password that it prints as only an admin may.
async fn assert_command_gives_admin_access(node: &Node, command: &str, username: &str) {
    let printed = node.cli_ok(&["user", command, username, "--json"]).await;
    let account: Value = serde_json::from_str(&printed).unwrap();

    let admin = Api::log_in(&node.url, username, &id_of(&account, "password")).await;
    admin.get("/users").await;
}
