//! Turns many small requests into few round trips: a worker takes whatever queued while it was
//! busy, and serves it as one group.

use std::{slice, time::Duration};

use sqlx::{PgConnection, PgPool, Postgres, pool::PoolConnection};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{Error, Result, health_monitor::HealthMonitor};

const MAX_QUEUED_REQUESTS: usize = 4096;
const MAX_GROUP_SIZE: usize = 512;
/// How long a caller waits for its answer, and a worker for Postgres.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);
/// The connection is kept between groups that follow each other this closely.
const KEEP_CONNECTION_FOR: Duration = Duration::from_millis(100);

/// Serves one kind of request, a group at a time.
pub(crate) trait Worker: Send + 'static {
    type Request: Send + Sync;
    type Answer: Send;

    /// Gives one answer for each request, in order. The outer error fails the whole group.
    fn serve(
        &mut self,
        connection: &mut PgConnection,
        group: &[Self::Request],
    ) -> impl Future<Output = Result<Vec<Result<Self::Answer>>>> + Send;
}

/// A request whose caller waits for the answer.
struct Pending<W: Worker> {
    request: W::Request,
    reply: oneshot::Sender<Result<W::Answer>>,
}

/// The callers' end of a worker's queue.
pub(crate) struct Queue<W: Worker> {
    sender: mpsc::Sender<Pending<W>>,
    health_monitor: HealthMonitor,
}

// A derived `Clone` would require the worker to be `Clone`.
impl<W: Worker> Clone for Queue<W> {
    fn clone(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            health_monitor: self.health_monitor.clone(),
        }
    }
}

impl<W: Worker> Queue<W> {
    /// Runs the worker until the last clone of the queue is dropped.
    pub(crate) fn start(worker: W, pool: &PgPool, health_monitor: &HealthMonitor) -> Self {
        let (sender, receiver) = mpsc::channel(MAX_QUEUED_REQUESTS);
        let batch_worker = BatchWorker {
            worker,
            pool: pool.clone(),
            connection: None,
        };
        tokio::spawn(batch_worker.run(receiver));
        Self {
            sender,
            health_monitor: health_monitor.clone(),
        }
    }

    /// Waits for the answer. It fails at once if the queue is full, or when Postgres is away.
    pub(crate) async fn submit(&self, request: W::Request) -> Result<W::Answer> {
        if self.health_monitor.is_unreachable() {
            return Err(Error::Unreachable);
        }
        let (reply, answer) = oneshot::channel();
        self.sender
            .try_send(Pending { request, reply })
            .map_err(|_| Error::Overloaded)?;

        tokio::select! {
            biased;
            waited = timeout(ANSWER_TIMEOUT, answer) => match waited {
                Ok(Ok(answer)) => answer,
                Ok(Err(_)) | Err(_) => Err(Error::Timeout),
            },
            () = self.health_monitor.until_unreachable() => Err(Error::Unreachable),
        }
    }
}

/// The task that takes groups off the queue and has the worker serve them.
struct BatchWorker<W> {
    worker: W,
    pool: PgPool,
    connection: Option<PoolConnection<Postgres>>,
}

impl<W: Worker> BatchWorker<W> {
    async fn run(mut self, mut receiver: mpsc::Receiver<Pending<W>>) {
        let mut queued = Vec::new();
        loop {
            let receive = receiver.recv_many(&mut queued, MAX_GROUP_SIZE);
            match timeout(KEEP_CONNECTION_FOR, receive).await {
                // The queue is closed.
                Ok(0) => return,
                Ok(_) => self.reply_to_all(&mut queued).await,
                Err(_) => self.connection = None,
            }
        }
    }

    async fn reply_to_all(&mut self, queued: &mut Vec<Pending<W>>) {
        let mut group = Vec::new();
        let mut replies = Vec::new();
        for Pending { request, reply } in queued.drain(..) {
            // A command whose caller gave up must not take effect late.
            if !reply.is_closed() {
                group.push(request);
                replies.push(reply);
            }
        }

        let answers = self.answer_group(&group).await;
        for (reply, answer) in replies.into_iter().zip(answers) {
            // The caller may have given up since.
            let _ = reply.send(answer);
        }
    }

    async fn answer_group(&mut self, group: &[W::Request]) -> Vec<Result<W::Answer>> {
        match self.attempt(group).await {
            Ok(answers) => answers,
            Err(error) if error.is_transient() || group.len() == 1 => {
                group.iter().map(|_| Err(error.clone())).collect()
            }
            // Postgres refused something in the group. Only the request that holds it should fail.
            Err(_) => self.answer_one_by_one(group).await,
        }
    }

    async fn answer_one_by_one(&mut self, group: &[W::Request]) -> Vec<Result<W::Answer>> {
        let mut answers = Vec::new();
        for request in group {
            match self.attempt(slice::from_ref(request)).await {
                Ok(answer) => answers.extend(answer),
                Err(error) => answers.push(Err(error)),
            }
        }
        answers
    }

    async fn attempt(&mut self, group: &[W::Request]) -> Result<Vec<Result<W::Answer>>> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.pool.acquire().await?,
        };
        let serve = self.worker.serve(&mut connection, group);
        let answers = timeout(ANSWER_TIMEOUT, serve)
            .await
            .unwrap_or(Err(Error::Timeout));

        if answers.is_ok() {
            self.connection = Some(connection);
        } else {
            // It may be in the middle of a statement or a transaction, so it never returns to the
            // pool.
            drop(connection.detach());
        }
        answers
    }
}
