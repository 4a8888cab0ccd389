//! Logging in and out, and telling from a token who is asking.

use std::{
    net::IpAddr,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use axum::http::{HeaderMap, StatusCode, header};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use quick_cache::unsync::Cache;
use retrace_domain::{
    DateTime, Root, UserId,
    user::{Command, Role, User},
};
use retrace_eventlog::{Log, now};
use retrace_projections::Scope;
use retrace_workflows::{
    Error,
    user::{Users, generate_secret},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    App,
    http::{Call, Nothing, Problem, Reply, Result, Routes},
    user::UserView,
};

const WINDOW: Duration = Duration::from_secs(60);
const FAILURES_PER_NAME: u32 = 10;
const FAILURES_PER_ADDRESS: u32 = 50;

pub(crate) fn routes(routes: &mut Routes) {
    routes.json(
        None,
        "POST /auth/login login Trade a name and a password for a token",
        login,
    );
    routes.plain(
        Role::Viewer,
        "POST /auth/logout logout Make this token void",
        logout,
    );
    routes.plain(
        Role::Viewer,
        "GET /auth/me getMe The user of this token",
        async |call| Ok(Reply::new(UserView::from(call.principal()?.user.clone()))),
    );
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LoginRequest {
    username: String,
    password: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LoginResponse {
    access_token: String,
    expires_at: DateTime,
    user: UserView,
}

async fn login(
    call: Call,
    LoginRequest { username, password }: LoginRequest,
) -> Result<Reply<LoginResponse>> {
    let (app, users) = (&call.app, Users(&call.fleet().log));
    let username: String = username.trim().to_lowercase().chars().take(400).collect();
    app.logins.reserve(call.client, &username)?;
    // Only a real user's id is noted: what was typed as a name may be a password.
    let known = users.named(&username).await?;
    call.note(|notes| notes.audit.target_id = known.map(|user| user.user_id.to_string()));
    let outcome = users.authenticate(&username, &password).await;
    if !matches!(outcome, Ok(None)) {
        app.logins.refund(call.client, &username);
    }
    let user = outcome?.ok_or_else(|| {
        Problem::new(
            StatusCode::UNAUTHORIZED,
            "invalid_credentials",
            "the name or the password is wrong",
        )
    })?;
    call.note(|notes| notes.audit.by(&user));
    let (access_token, expires_at) = app.tokens.issue(&user, app.config.token_lifetime)?;
    Ok(Reply::new(LoginResponse {
        access_token,
        expires_at,
        user: user.into(),
    }))
}

async fn logout(call: Call) -> Result<Reply<Nothing>> {
    let claims = call.principal()?.claims;
    Users(&call.fleet().log)
        .change(
            &call.context,
            claims.sub,
            &Command::LogOut {
                token_id: claims.jti,
                expires_at: claims.expires_at(),
            },
        )
        .await?;
    Ok(Reply::new(Nothing {}))
}

/// A token says only who. What they may do is looked up on every request.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Claims {
    sub: UserId,
    jti: Uuid,
    exp: i64,
    generation: u32,
}

impl Claims {
    pub(crate) fn expires_at(&self) -> DateTime {
        DateTime::from_timestamp(self.exp, 0).unwrap_or_default()
    }
}

#[derive(Clone)]
pub(crate) struct Principal {
    pub(crate) user: User,
    pub(crate) scope: Scope,
    pub(crate) claims: Claims,
}

pub struct Tokens {
    signing: EncodingKey,
    checking: DecodingKey,
    /// Each limited user's last scope, for a stop while Postgres is away.
    scopes: quick_cache::sync::Cache<UserId, (DateTime, Scope)>,
}

impl Tokens {
    /// All nodes share the key that the first one made.
    pub async fn load(log: &Log) -> retrace_workflows::Result<Self> {
        let key = log.agree_on_secret("jwt", &generate_secret(64)).await?;
        let (signing, checking) = (
            EncodingKey::from_secret(key.as_bytes()).map_err(broken)?,
            DecodingKey::from_secret(key.as_bytes()).map_err(broken)?,
        );
        Ok(Self {
            signing,
            checking,
            scopes: quick_cache::sync::Cache::new(1000),
        })
    }

    pub fn issue(
        &self,
        user: &User,
        lifetime: Duration,
    ) -> retrace_workflows::Result<(String, DateTime)> {
        let claims = Claims {
            sub: user.user_id,
            jti: Uuid::now_v7(),
            exp: (now() + lifetime).timestamp(),
            generation: user.generation,
        };
        Ok((
            jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing)
                .map_err(broken)?,
            claims.expires_at(),
        ))
    }
}

fn broken(error: jsonwebtoken::errors::Error) -> Error {
    Error::Broken(error.to_string())
}

fn unauthenticated() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthenticated",
        "the token is missing, expired or void",
    )
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}

impl App {
    /// With `vital`, it goes by what this node remembers if Postgres does not answer at once.
    pub(crate) async fn authenticate(&self, token: Option<&str>, vital: bool) -> Result<Principal> {
        let token = jsonwebtoken::decode(
            token.unwrap_or_default(),
            &self.tokens.checking,
            &Validation::new(Algorithm::HS256),
        );
        self.authorise(token.map_err(|_| unauthenticated())?.claims, vital)
            .await
    }

    pub(crate) async fn authorise(&self, claims: Claims, vital: bool) -> Result<Principal> {
        let user = if vital {
            self.fleet.recall(&claims.sub).await?
        } else {
            self.fleet
                .log
                .load::<Root<User>>(&claims.sub.to_string())
                .await?
                .aggregate
                .0
        };
        let user = user
            .filter(|user| {
                user.accepts(claims.jti, claims.generation) && now() < claims.expires_at()
            })
            .ok_or_else(unauthenticated)?;
        let remembered = self
            .tokens
            .scopes
            .get(&user.user_id)
            .filter(|(as_of, _)| vital && *as_of == user.updated_at);
        let scope = match remembered {
            Some((_, scope)) => {
                tokio::time::timeout(Duration::from_millis(300), self.fleet.views.scope_of(&user))
                    .await
                    .ok()
                    .and_then(Result::ok)
                    .unwrap_or(scope)
            }
            None => self.fleet.views.scope_of(&user).await?,
        };
        if scope != Scope::All {
            self.tokens
                .scopes
                .insert(user.user_id, (user.updated_at, scope.clone()));
        }
        Ok(Principal {
            user,
            scope,
            claims,
        })
    }
}

/// Counts failed logins by address, and by address and name, so that nobody can lock another user out.
pub(crate) struct Throttle(Mutex<Cache<Attempter, (Instant, u32)>>);

type Attempter = (IpAddr, Option<String>);

impl Default for Throttle {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(50_000)))
    }
}

impl Throttle {
    /// Counts an attempt as failed before it is checked, so that many at once gain nothing.
    fn reserve(&self, client: IpAddr, username: &str) -> Result<()> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut raised = Vec::new();
        for (key, limit) in [
            ((client, None), FAILURES_PER_ADDRESS),
            ((client, Some(username.to_owned())), FAILURES_PER_NAME),
        ] {
            let (since, count) = counts
                .get(&key)
                .copied()
                .filter(|(since, _)| since.elapsed() < WINDOW)
                .unwrap_or((Instant::now(), 0));
            if count >= limit {
                let wait = WINDOW.saturating_sub(since.elapsed()).as_secs() + 1;
                return Err(Problem::new(
                    StatusCode::TOO_MANY_REQUESTS,
                    "rate_limited",
                    "too many failed logins",
                )
                .retry_after(wait));
            }
            raised.push((key, (since, count + 1)));
        }
        raised
            .into_iter()
            .for_each(|(key, count)| counts.insert(key, count));
        Ok(())
    }

    fn refund(&self, client: IpAddr, username: &str) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for key in [(client, None), (client, Some(username.to_owned()))] {
            if let Some(mut entry) = counts.get_mut(&key) {
                entry.1 = entry.1.saturating_sub(1);
            }
        }
    }
}
