//! Tells from a token who is asking, and which robots they may see.

use std::time::Duration;

use axum::http::StatusCode;
use quick_cache::sync::Cache;
use retrace_domain::{DateTime, Root, UserId, user::User};
use retrace_projections::Scope;
use tokio::time::timeout;

use super::{KeyText, token::Claims};
use crate::{
    App,
    http::{Problem, Result},
};

/// How long a vital request waits for Postgres before it goes by what this node remembers.
const VITAL_TIMEOUT: Duration = Duration::from_millis(300);
const REMEMBERED_USERS: usize = 1000;

#[derive(Clone)]
pub(crate) struct Principal {
    pub(crate) user: User,
    pub(crate) scope: Scope,
    pub(crate) claims: Claims,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Urgency {
    Ordinary,
    /// The request may stop a robot, so it has to get through while Postgres is away.
    Vital,
}

/// The last scope of each user who is limited to some robots.
pub(crate) struct RememberedScopes {
    by_user: Cache<UserId, RememberedScope>,
}

#[derive(Clone)]
struct RememberedScope {
    scope: Scope,
    user_updated_at: DateTime,
}

impl Default for RememberedScopes {
    fn default() -> Self {
        Self {
            by_user: Cache::new(REMEMBERED_USERS),
        }
    }
}

impl RememberedScopes {
    fn remember(&self, user: &User, scope: &Scope) {
        let remembered = RememberedScope {
            scope: scope.clone(),
            user_updated_at: user.updated_at,
        };
        self.by_user.insert(user.user_id, remembered);
    }

    /// A scope counts only while its user has not changed since.
    fn recall(&self, user: &User) -> Option<Scope> {
        let remembered = self.by_user.get(&user.user_id)?;
        (remembered.user_updated_at == user.updated_at).then_some(remembered.scope)
    }
}

impl App {
    pub(crate) async fn authenticate(
        &self,
        token: Option<&str>,
        urgency: Urgency,
    ) -> Result<Principal> {
        if let Some(key) = token.and_then(KeyText::parse) {
            return self.authenticate_key(&key, urgency).await;
        }
        let claims = token.and_then(|token| self.tokens.verify(token));
        let claims = claims.ok_or_else(unauthenticated)?;
        self.principal_of(claims, urgency).await
    }

    async fn authenticate_key(&self, key: &KeyText, urgency: Urgency) -> Result<Principal> {
        let users = &self.fleet.users;
        if !self.known_keys.is_genuine(users, key).await? {
            return Err(unauthenticated());
        }
        let user = self.load_user(key.user_id, urgency).await?;
        let user = user.ok_or_else(unauthenticated)?;
        let expires_at = user
            .keys
            .get(&key.key_id)
            .and_then(|stored| stored.expires_at);

        let claims = Claims::of_key(key.user_id, key.key_id, expires_at);
        let principal = self.admit(user, claims, urgency).await?;
        self.known_keys.note_use(users, key.key_id);
        Ok(principal)
    }

    /// Looks up the holder of a verified token, as they stand now.
    pub(crate) async fn principal_of(&self, claims: Claims, urgency: Urgency) -> Result<Principal> {
        let user = self.load_user(claims.user_id, urgency).await?;
        let user = user.ok_or_else(unauthenticated)?;
        self.admit(user, claims, urgency).await
    }

    async fn admit(&self, user: User, claims: Claims, urgency: Urgency) -> Result<Principal> {
        if !claims.are_accepted_by(&user) {
            return Err(unauthenticated());
        }

        let scope = self.load_scope(&user, urgency).await?;
        if scope != Scope::All {
            self.remembered_scopes.remember(&user, &scope);
        }
        Ok(Principal {
            user,
            scope,
            claims,
        })
    }

    async fn load_user(&self, id: UserId, urgency: Urgency) -> Result<Option<User>> {
        match urgency {
            Urgency::Vital => Ok(self.fleet.users.recall(id).await?),
            Urgency::Ordinary => {
                let loaded = self.fleet.log.load::<Root<User>>(&id.to_string()).await?;
                Ok(loaded.aggregate.into_entity())
            }
        }
    }

    async fn load_scope(&self, user: &User, urgency: Urgency) -> Result<Scope> {
        let lookup = self.fleet.views.scope_of(user);
        if urgency == Urgency::Vital
            && let Some(remembered) = self.remembered_scopes.recall(user)
        {
            return match timeout(VITAL_TIMEOUT, lookup).await {
                Ok(Ok(current)) => Ok(current),
                Ok(Err(_)) | Err(_) => Ok(remembered),
            };
        }
        Ok(lookup.await?)
    }
}

fn unauthenticated() -> Problem {
    let detail = "the token is missing, expired or void";
    Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail)
}
