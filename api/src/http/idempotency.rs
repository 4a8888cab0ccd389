//! Tells a retry of a request from another request that comes under the same `Idempotency-Key`.

use axum::http::request::Parts;
use retrace_domain::UserId;
use retrace_workflows::Idempotency;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// A key is its user's own, so nobody can get another user's answer with it.
pub(super) struct IdempotencyKey {
    pub(super) user: UserId,
    pub(super) key: String,
}

impl IdempotencyKey {
    /// The body counts by its values, so a retry may differ in its spacing.
    pub(super) fn for_json(self, request: &Parts, body: &Value) -> Idempotency {
        let mut body = body.clone();
        // A fast hash of a password must not be stored.
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| name != "password");
        }
        self.for_bytes(request, body.to_string().as_bytes())
    }

    pub(super) fn for_bytes(self, request: &Parts, body: &[u8]) -> Idempotency {
        let mut hasher = Sha256::new();
        hasher.update(format!("{} {} ", request.method, request.uri));
        hasher.update(body);
        Idempotency {
            key: format!("{}:{}", self.user, self.key),
            fingerprint: hex::encode(hasher.finalize()),
        }
    }
}
