//! Issues and verifies bearer tokens. A token says only who its holder is. What they may do is
//! looked up on every request.

use std::time::Duration;

use chrono::TimeDelta;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use retrace_domain::{DateTime, KeyId, UserId, user::User};
use retrace_eventlog::{Log, now};
use retrace_workflows::{Error, Result, user::generate_secret};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const ALGORITHM: Algorithm = Algorithm::HS256;
const KEY_NAME: &str = "jwt";
const KEY_LENGTH: usize = 64;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Claims {
    #[serde(rename = "sub")]
    pub(super) user_id: UserId,
    #[serde(rename = "jti")]
    pub(super) token_id: Uuid,
    #[serde(rename = "exp")]
    expiry_unix_seconds: i64,
    /// A new password begins the user's next generation, which voids all earlier tokens.
    pub(super) generation: u32,
    /// Present if they stand for a key, and not for a token that we have signed.
    #[serde(skip)]
    pub(super) key_id: Option<KeyId>,
}

impl Claims {
    /// A connection that was opened with a key that has no expiry lasts this long at the most.
    const KEY_LIFETIME: TimeDelta = TimeDelta::days(365);

    pub(super) fn of_key(user_id: UserId, key_id: KeyId, expires_at: Option<DateTime>) -> Self {
        Self {
            user_id,
            token_id: key_id.0,
            expiry_unix_seconds: expires_at.unwrap_or(now() + Self::KEY_LIFETIME).timestamp(),
            generation: 0,
            key_id: Some(key_id),
        }
    }

    pub(super) fn are_accepted_by(&self, user: &User) -> bool {
        let is_in_force = match self.key_id {
            Some(key_id) => user.accepts_key(key_id),
            None => user.accepts(self.token_id, self.generation),
        };
        is_in_force && now() < self.expires_at()
    }

    pub(crate) fn expires_at(&self) -> DateTime {
        DateTime::from_timestamp(self.expiry_unix_seconds, 0).unwrap_or_default()
    }
}

pub struct IssuedToken {
    pub token: String,
    pub expires_at: DateTime,
}

pub struct Tokens {
    signing_key: EncodingKey,
    verifying_key: DecodingKey,
}

impl Tokens {
    /// All nodes share the key that the first one made.
    pub async fn load(log: &Log) -> Result<Self> {
        let proposed_key = generate_secret(KEY_LENGTH);
        let key = log.agree_on_secret(KEY_NAME, &proposed_key).await?;
        Self::with_key(key.as_bytes())
    }

    fn with_key(key: &[u8]) -> Result<Self> {
        Ok(Self {
            signing_key: EncodingKey::from_secret(key).map_err(broken)?,
            verifying_key: DecodingKey::from_secret(key).map_err(broken)?,
        })
    }

    pub fn issue(&self, user: &User, lifetime: Duration) -> Result<IssuedToken> {
        let claims = Claims {
            user_id: user.user_id,
            token_id: Uuid::now_v7(),
            expiry_unix_seconds: (now() + lifetime).timestamp(),
            generation: user.generation,
            key_id: None,
        };
        let header = Header::new(ALGORITHM);
        let token = jsonwebtoken::encode(&header, &claims, &self.signing_key).map_err(broken)?;
        Ok(IssuedToken {
            token,
            expires_at: claims.expires_at(),
        })
    }

    /// The claims of a token that we have signed.
    pub(super) fn verify(&self, token: &str) -> Option<Claims> {
        let validation = Validation::new(ALGORITHM);
        let decoded = jsonwebtoken::decode(token, &self.verifying_key, &validation).ok()?;
        Some(decoded.claims)
    }

    /// Whom a genuine token was given to, whether or not it is still accepted.
    pub(crate) fn holder_of(&self, token: &str) -> Option<UserId> {
        Some(self.verify(token)?.user_id)
    }
}

fn broken(error: jsonwebtoken::errors::Error) -> Error {
    Error::Broken(error.to_string())
}
