//! Keeps one job's panic, or its long computation, from touching the others.

use futures::future::BoxFuture;
use tokio::task::{JoinSet, spawn_blocking};

use crate::error::Result;

/// Runs a job as a task of its own, so that a panic comes back as an error. The task ends if this
/// future is dropped.
pub(crate) async fn catch_panic(job: BoxFuture<'static, Result<()>>) -> Result<()> {
    let mut task = JoinSet::new();
    task.spawn(job);
    match task.join_next().await {
        Some(ended) => ended?,
        None => Ok(()),
    }
}

/// A controller that is back from the blocking threads, and what it decided there.
pub(crate) struct Decided<C, T> {
    pub(crate) controller: C,
    pub(crate) output: T,
}

/// Lets a controller decide off the async threads. A panic comes back as an error.
pub(crate) async fn decide_off_thread<C, T>(
    mut controller: C,
    decide: impl FnOnce(&mut C) -> T + Send + 'static,
) -> Result<Decided<C, T>>
where
    C: Send + 'static,
    T: Send + 'static,
{
    let task = spawn_blocking(move || {
        let output = decide(&mut controller);
        Decided { controller, output }
    });
    Ok(task.await?)
}
