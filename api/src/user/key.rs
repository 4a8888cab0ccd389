//! The keys of service accounts.

use retrace_domain::{
    DateTime, KeyId,
    user::{Command, NewKey, Role, User},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{UserView, change, require_access_to_all_robots};
use crate::{
    auth::KeyText,
    http::{Call, List, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post("/users/{id}/keys", Role::Admin, create)
        .operation("createUserKey", "Make a key, which is shown only this once")
        .creates();
    routes
        .get("/users/{id}/keys", Role::Admin, list)
        .operation("listUserKeys", "A service account's keys")
        .paged();
    routes
        .delete("/users/{id}/keys/{keyId}", Role::Admin, end)
        .operation("deleteUserKey", "End a key at once");
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct KeyRequest {
    name: String,
    expires_at: Option<DateTime>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct IssuedKey {
    key_id: KeyId,
    /// A bearer token.
    key: String,
}

async fn create(call: Call, body: KeyRequest) -> Result<Reply<IssuedKey>> {
    require_access_to_all_robots(&call)?;
    let user_id = call.id()?;
    let key_id = Uuid::now_v7().into();
    let key = NewKey {
        key_id,
        name: body.name,
        expires_at: body.expires_at,
    };
    let text = KeyText::generate(user_id, key_id);

    call.fleet()
        .users
        .issue_key(&call.context, user_id, &key, &text.hash())
        .await?;
    Ok(Reply::new(IssuedKey {
        key_id,
        key: text.into_string(),
    })
    .created())
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Key)]
struct KeyView {
    key_id: KeyId,
    name: String,
    created_at: DateTime,
    expires_at: Option<DateTime>,
    /// To the minute.
    last_used_at: Option<DateTime>,
}

async fn list(call: Call) -> Result<List<KeyView>> {
    let user = resource::find::<User>(&call).await?.entity;
    let mut views = Vec::new();
    for (key_id, key) in user.keys {
        views.push(KeyView {
            key_id,
            name: key.name,
            created_at: key.created_at,
            expires_at: key.expires_at,
            last_used_at: call.fleet().users.last_key_use(key_id).await?,
        });
    }
    Ok(List::from_all_by_time(views, call.page()?, |key| {
        Some(key.created_at)
    }))
}

async fn end(call: Call) -> Result<Reply<UserView>> {
    change(&call, Command::EndKey(call.path_segment("keyId")?)).await
}
