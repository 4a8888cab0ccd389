//! What makes a token void, and that no secret is ever written down.

use crate::harness::*;

const CHANGED_PASSWORD: &str = "another secret";

/// `{"alg":"none","typ":"JWT"}`: the header of a token that claims to need no signature.
const UNSIGNED_HEADER: &str = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0";

/// The three parts of a JSON Web Token.
struct Jwt<'a> {
    header: &'a str,
    claims: &'a str,
    signature: &'a str,
}

impl<'a> Jwt<'a> {
    fn split(token: &'a str) -> Self {
        let mut parts = token.split('.');
        Self {
            header: parts.next().unwrap(),
            claims: parts.next().unwrap(),
            signature: parts.next().unwrap(),
        }
    }
}

/// The ways in which a user's token stops counting before it expires.
enum Revocation {
    DisableUser,
    ChangePassword,
    LogOut,
}

#[tokio::test]
async fn a_void_token_gets_401_on_every_node_and_closes_the_hub() {
    // The first node logs all that it can, to be searched for secrets at the end.
    let node = Node::with(&["--log=trace"]).await;
    let peer = node.peer(&["--token-lifetime=3s"]).await;

    a_revocation_reaches_the_peer(&node, &peer, "a", Revocation::DisableUser).await;
    a_revocation_reaches_the_peer(&node, &peer, "b", Revocation::ChangePassword).await;
    a_revocation_reaches_the_peer(&node, &peer, "c", Revocation::LogOut).await;
    let demoted_user = a_demotion_reaches_the_peer(&node, &peer).await;

    let foreign_signature = Jwt::split(&demoted_user.token).signature;
    forged_tokens_are_refused(&node, foreign_signature).await;
    an_expired_token_is_refused(&peer).await;

    no_secret_is_written_down(&node, foreign_signature).await;
}

/// A client with the same token, for another node.
fn client_on(node: &Node, user: &Api) -> Api {
    Api {
        url: node.url.clone(),
        ..user.clone()
    }
}

async fn assert_token_is_refused(client: &Api) {
    let answer = client.try_get("/auth/me").await;
    answer.refused(401, "unauthenticated");
}

async fn a_revocation_reaches_the_peer(
    node: &Node,
    peer: &Node,
    username: &str,
    revocation: Revocation,
) {
    let (user_path, user) = node.user(username, "Operator").await;
    let user_on_peer = client_on(peer, &user);
    let mut hub = HubClient::connect(&user_on_peer).await;

    match revocation {
        Revocation::DisableUser => {
            let change = json!({"isDisabled": true});
            node.call("PATCH", &user_path, change).await.ok();
        }
        Revocation::ChangePassword => {
            let change = json!({"password": CHANGED_PASSWORD});
            node.put(&format!("{user_path}/password"), change).await;
        }
        Revocation::LogOut => {
            user.post("/auth/logout", Value::Null).await;
        }
    }

    assert_token_is_refused(&user_on_peer).await;
    assert!(hub.is_closed().await);
}

/// The token stays good, but for the new role only. Returns the user's client.
async fn a_demotion_reaches_the_peer(node: &Node, peer: &Node) -> Api {
    let (user_path, user) = node.user("d", "Planner").await;
    let mut hub = HubClient::connect(&user).await;

    node.put(&format!("{user_path}/roles"), json!({"roles": ["viewer"]}))
        .await;

    client_on(peer, &user)
        .try_post("/missions", json!({"name": "M"}))
        .await
        .refused(403, "forbidden");
    assert!(hub.is_closed().await);
    user
}

/// Tries the admin's claims with no signature, and with the signature of another user's token.
async fn forged_tokens_are_refused(node: &Node, foreign_signature: &str) {
    let Jwt { header, claims, .. } = Jwt::split(&node.token);
    let unsigned = format!("{UNSIGNED_HEADER}.{claims}.");
    let wrongly_signed = format!("{header}.{claims}.{foreign_signature}");

    for token in [unsigned, wrongly_signed] {
        let client = Api {
            token,
            ..node.api.clone()
        };
        assert_token_is_refused(&client).await;
    }
}

/// The peer's tokens last a few seconds, and the hub closes when this one runs out.
async fn an_expired_token_is_refused(peer: &Node) {
    let admin = Api::log_in(&peer.url, "admin", PASSWORD).await;

    let mut hub = HubClient::connect(&admin).await;
    assert!(hub.is_closed().await);

    assert_token_is_refused(&admin).await;
}

async fn no_secret_is_written_down(node: &Node, foreign_signature: &str) {
    // A request with an idempotency key leaves a receipt, and this one has a password in it.
    let new_user = json!({"username": "e", "password": PASSWORD, "roles": ["Viewer"]});
    let request = node
        .request("POST", "/users")
        .header("Idempotency-Key", "k")
        .json(&new_user);
    Api::send(request).await.ok();

    let database = node.database().await;
    let receipts: String = sqlx::query_scalar("SELECT string_agg(r::text, '') FROM receipts r")
        .fetch_one(&database)
        .await
        .unwrap();
    let node_log = std::fs::read_to_string(&node.log_file).unwrap();
    let exported_history = node.cli_ok(&["log", "export", "-"]).await;
    let written = [node_log, exported_history, receipts].concat();

    let password_hash_prefix = "$argon2";
    let admin_signature = Jwt::split(&node.token).signature;
    let nats_url = url::Url::parse(&node.nats_url()).unwrap();
    let secrets = [
        PASSWORD,
        CHANGED_PASSWORD,
        password_hash_prefix,
        foreign_signature,
        admin_signature,
        nats_url.password().unwrap(),
    ];
    for secret in secrets {
        let leak = written.lines().find(|line| line.contains(secret));
        assert_eq!(leak, None);
    }
}
