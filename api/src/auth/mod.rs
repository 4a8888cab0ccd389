//! Logging in and out.

mod key;
mod principal;
mod throttle;
mod token;

use axum::http::StatusCode;
use retrace_domain::{
    DateTime,
    user::{Command, Role},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Nothing, Problem, Reply, Result, Routes},
    user::UserView,
};
pub(crate) use key::{KeyText, KnownKeys};
pub(crate) use principal::{Principal, RememberedScopes, Urgency};
pub(crate) use throttle::LoginThrottle;
pub use token::{IssuedToken, Tokens};

/// The throttle keeps what was typed as a name, so that is cut off. No real name is so long.
const MAX_TYPED_NAME_CHARS: usize = 400;

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .post_without_login("/auth/login", log_in)
        .operation("login", "Trade a name and a password for a token");
    routes
        .post("/auth/logout", Role::Viewer, log_out)
        .operation("logout", "Make this token void");
    routes
        .get("/auth/me", Role::Viewer, get_me)
        .operation("getMe", "The user of this token");
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct LoginRequest {
    username: String,
    password: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct LoginResponse {
    access_token: String,
    expires_at: DateTime,
    user: UserView,
}

async fn log_in(call: Call, request: LoginRequest) -> Result<Reply<LoginResponse>> {
    let app = &call.app;
    let users = &app.fleet.users;
    let typed_name = request.username.trim().to_lowercase();
    let username: String = typed_name.chars().take(MAX_TYPED_NAME_CHARS).collect();
    app.login_throttle.count(call.client_address, &username)?;

    // Only a real user's id is audited, because what was typed as a name may be a password.
    let named_user = users.named(&username).await?;
    call.notes().audit.target_id = named_user.map(|user| user.user_id.to_string());

    let outcome = users.authenticate(&username, &request.password).await;
    let is_wrong_password = matches!(outcome, Ok(None));
    if !is_wrong_password {
        app.login_throttle.refund(call.client_address, &username);
    }
    let user = outcome?.ok_or_else(invalid_credentials)?;
    call.notes().audit.set_actor(&user);

    let issued = app.tokens.issue(&user, app.config.token_lifetime)?;
    Ok(Reply::new(LoginResponse {
        access_token: issued.token,
        expires_at: issued.expires_at,
        user: user.into(),
    }))
}

fn invalid_credentials() -> Problem {
    let detail = "the name or the password is wrong";
    Problem::new(StatusCode::UNAUTHORIZED, "invalid_credentials", detail)
}

async fn log_out(call: Call) -> Result<Reply<Nothing>> {
    let claims = call.principal()?.claims;
    let log_out = match claims.key_id {
        Some(key_id) => Command::EndKey(key_id),
        None => Command::LogOut {
            token_id: claims.token_id,
            expires_at: claims.expires_at(),
        },
    };
    let users = &call.fleet().users;
    users
        .change(&call.context, claims.user_id, &log_out)
        .await?;
    Ok(Reply::new(Nothing {}))
}

async fn get_me(call: Call) -> Result<Reply<UserView>> {
    let user = call.principal()?.user.clone();
    Ok(Reply::new(user.into()))
}
