//! Hashing and checking passwords with Argon2, a few at a time and off the async threads.

use std::time::Duration;

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use rand::distr::{Alphanumeric, SampleString};
use tokio::{
    sync::{OnceCell, Semaphore},
    task::spawn_blocking,
    time::timeout,
};

use crate::{Error, Result};

/// Each hash takes a core and 19 MiB for a moment.
const MAX_CONCURRENT_HASHES: usize = 2;
/// How long a request waits for its turn to hash.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(3);
const DECOY_PASSWORD_LENGTH: usize = 32;

/// Random letters and digits.
pub fn generate_secret(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}

pub(super) async fn hash(password: &str) -> Result<String> {
    let password = password.to_owned();
    let hashing = move || {
        Argon2::default()
            .hash_password(password.as_bytes())
            .map(|hash| hash.to_string())
    };
    let hashed = run_in_turn(hashing).await?;
    hashed.map_err(|error| Error::Broken(error.to_string()))
}

/// A hash that can't be read matches no password.
pub(super) async fn verify(password: &str, stored_hash: String) -> Result<bool> {
    let password = password.to_owned();
    let verifying = move || {
        let Ok(hash) = PasswordHash::new(&stored_hash) else {
            return false;
        };
        Argon2::default()
            .verify_password(password.as_bytes(), &hash)
            .is_ok()
    };
    run_in_turn(verifying).await
}

/// The hash of a password that nobody knows, to check against where there is no real one.
pub(super) async fn decoy_hash() -> Result<&'static String> {
    static DECOY: OnceCell<String> = OnceCell::const_new();
    DECOY
        .get_or_try_init(|| async {
            let password = generate_secret(DECOY_PASSWORD_LENGTH);
            hash(&password).await
        })
        .await
}

/// Waits for a turn, and then does the work on a blocking thread.
async fn run_in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static TURNS: Semaphore = Semaphore::const_new(MAX_CONCURRENT_HASHES);
    let Ok(permit) = timeout(QUEUE_TIMEOUT, TURNS.acquire()).await else {
        let detail = "too many passwords are being checked";
        return Err(Error::unavailable("overloaded", detail));
    };

    let working = spawn_blocking(move || {
        // The thread holds the permit, because it goes on even if the request is dropped.
        let _permit = permit;
        work()
    });
    Ok(working.await?)
}
