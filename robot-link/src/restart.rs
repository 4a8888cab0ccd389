//! Keeps a background job running.

use std::{fmt::Display, time::Duration};

const RESTART_DELAY: Duration = Duration::from_millis(500);

/// Runs a job again whenever it ends, and logs each new reason once.
pub async fn restart_on_failure<E: Display, F: Future<Output = Result<(), E>>>(
    name: &str,
    job: impl Fn() -> F,
) {
    let mut last_error = String::new();
    loop {
        if let Err(error) = job().await {
            log_if_new(name, error.to_string(), &mut last_error);
        }
        tokio::time::sleep(RESTART_DELAY).await;
    }
}

fn log_if_new(job: &str, error: String, last_error: &mut String) {
    if error != *last_error {
        tracing::warn!(job, %error, "interrupted, and will carry on");
        *last_error = error;
    }
}
