//! Turns many small requests into few round trips: a worker takes whatever queued while it was busy.

use std::time::Duration;

use sqlx::{PgConnection, PgPool, Postgres, pool::PoolConnection};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{Error, Result, health_monitor::HealthMonitor};

const QUEUE_LENGTH: usize = 4096;
const GROUP_SIZE: usize = 512;
const DEADLINE: Duration = Duration::from_secs(8);
/// The connection is kept between groups that follow each other this closely.
const LINGER: Duration = Duration::from_millis(100);

pub(crate) trait Worker: Send + 'static {
    type Request: Send + Sync;
    type Answer: Send;

    /// Gives one answer for each request, in order.
    fn serve(
        &mut self,
        connection: &mut PgConnection,
        group: &[Self::Request],
    ) -> impl Future<Output = Result<Vec<Result<Self::Answer>>>> + Send;
}

type Waiting<Q, A> = (Q, oneshot::Sender<Result<A>>);

pub(crate) struct Queue<Q, A> {
    sender: mpsc::Sender<Waiting<Q, A>>,
    health_monitor: HealthMonitor,
}

impl<Q, A> Clone for Queue<Q, A> {
    fn clone(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            health_monitor: self.health_monitor.clone(),
        }
    }
}

impl<Q: Send + Sync + 'static, A: Send + 'static> Queue<Q, A> {
    pub(crate) fn start<W: Worker<Request = Q, Answer = A>>(
        pool: PgPool,
        health_monitor: HealthMonitor,
        worker: W,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        tokio::spawn(
            BatchWorker {
                pool,
                worker,
                connection: None,
            }
            .run(receiver),
        );
        Self {
            sender,
            health_monitor,
        }
    }

    pub(crate) async fn submit(&self, request: Q) -> Result<A> {
        if self.health_monitor.is_away() {
            return Err(Error::Away);
        }
        let (reply, answer) = oneshot::channel();
        self.sender
            .try_send((request, reply))
            .map_err(|_| Error::Overloaded)?;
        tokio::select! {
            biased;
            answer = timeout(DEADLINE, answer) => answer.ok().and_then(Result::ok).unwrap_or(Err(Error::Timeout)),
            () = self.health_monitor.stopped() => Err(Error::Away),
        }
    }
}

struct BatchWorker<W> {
    pool: PgPool,
    worker: W,
    connection: Option<PoolConnection<Postgres>>,
}

impl<W: Worker> BatchWorker<W> {
    async fn run(mut self, mut receiver: mpsc::Receiver<Waiting<W::Request, W::Answer>>) {
        let mut waiting = Vec::new();
        loop {
            match timeout(LINGER, receiver.recv_many(&mut waiting, GROUP_SIZE)).await {
                Ok(0) => return,
                Ok(_) => {}
                Err(_) => {
                    self.connection = None;
                    continue;
                }
            }
            // A command whose caller gave up must not take effect late.
            let (group, replies): (Vec<_>, Vec<_>) = waiting
                .drain(..)
                .filter(|(_, reply)| !reply.is_closed())
                .unzip();
            for (reply, answer) in replies.into_iter().zip(self.answers(&group).await) {
                let _ = reply.send(answer);
            }
        }
    }

    async fn answers(&mut self, group: &[W::Request]) -> Vec<Result<W::Answer>> {
        match self.attempt(group).await {
            Ok(answers) => answers,
            Err(error) if error.is_transient() || group.len() == 1 => {
                group.iter().map(|_| Err(error.clone())).collect()
            }
            // Postgres refused something in the group. Only the request that holds it should fail.
            Err(_) => {
                let mut answers = Vec::new();
                for request in group.chunks(1) {
                    answers.extend(
                        self.attempt(request)
                            .await
                            .unwrap_or_else(|error| vec![Err(error)]),
                    );
                }
                answers
            }
        }
    }

    async fn attempt(&mut self, group: &[W::Request]) -> Result<Vec<Result<W::Answer>>> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.pool.acquire().await?,
        };
        let answers = timeout(DEADLINE, self.worker.serve(&mut connection, group))
            .await
            .unwrap_or(Err(Error::Timeout));
        match answers {
            Ok(_) => self.connection = Some(connection),
            Err(_) => drop(connection.detach()),
        }
        answers
    }
}
