//! The keys of service accounts.

use chrono::{TimeDelta, Utc};

use super::{service_account, with_token};
use crate::harness::*;

#[tokio::test]
async fn a_key_works_on_rest_and_the_hub_until_it_is_ended() {
    let node = Node::start().await;
    let (user, wms) = service_account(&node, "wms").await;
    let keys = format!("{user}/keys");

    assert_has(&wms.get("/auth/me").await, json!({"kind": "SERVICE"}));
    let mut hub = HubClient::connect(&wms).await;
    let listed = node
        .until_that(&keys, |list| !list["items"][0]["lastUsedAt"].is_null())
        .await;
    let (_, secret) = wms.token.rsplit_once('_').unwrap();
    for table in ["events", "secrets", "receipts"] {
        assert_eq!(
            node.count(&format!("{table} row WHERE row::text LIKE '%{secret}%'"))
                .await,
            0
        );
    }
    let forged = with_token(&node, wms.token.replace(secret, "guess"));
    forged
        .try_get("/robots")
        .await
        .refused(401, "unauthenticated");

    let key = format!("{keys}/{}", id_of(&listed["items"][0], "keyId"));
    node.call("DELETE", &key, Value::Null).await.ok();

    wms.try_get("/robots").await.refused(401, "unauthenticated");
    assert!(hub.is_closed().await);
}

#[tokio::test]
async fn a_key_expires_and_no_account_has_both_keys_and_a_password() {
    let node = Node::start().await;
    let (user, _) = service_account(&node, "wms").await;
    let request = json!({"name": "brief", "expiresAt": Utc::now() + TimeDelta::seconds(3)});
    let issued = node.post(&format!("{user}/keys"), request).await;
    let brief = with_token(&node, id_of(&issued, "key"));

    eventually(async || match brief.try_get("/robots").await.status {
        401 => Ok(()),
        status => Err(status),
    })
    .await;

    let password = json!({"password": PASSWORD});
    node.call("PUT", &format!("{user}/password"), password)
        .await
        .refused(409, "wrong_kind");
    let (person, _) = node.user("someone", "Viewer").await;
    node.try_post(&format!("{person}/keys"), json!({"name": "x"}))
        .await
        .refused(409, "wrong_kind");
    let no_password = json!({"username": "other", "roles": ["Viewer"]});
    node.try_post("/users", no_password)
        .await
        .refused(422, "missing_field");
}
