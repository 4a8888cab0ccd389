//! Issues and verifies bearer tokens. A token says only who its holder is. What they may do is
//! looked up on every request.

use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use retrace_domain::{DateTime, UserId, user::User};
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
}

impl Claims {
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
}

fn broken(error: jsonwebtoken::errors::Error) -> Error {
    Error::Broken(error.to_string())
}
