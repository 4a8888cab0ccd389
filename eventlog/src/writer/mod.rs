//! Group commit: one read to check a group of appends, and one statement to write it.
//!
//! The write takes effect only if the head is still at the revision that was read. So positions
//! have no gaps and follow commit order, and normally no lock is held across a round trip. A writer
//! that loses this race to another node tries again with the head locked, so that neither starves.

mod group;
mod preconditions;

use std::time::{Duration, Instant};

use sqlx::{Connection, PgConnection};

pub(crate) use group::Group;
use group::WriteOutcome;
use preconditions::Preconditions;

use crate::{Append, Result, notifier::Notifier, now, queue::Worker};

/// After losing a race for the head, the writer locks it up front for this long.
const LOCK_AFTER_LOST_RACE_FOR: Duration = Duration::from_millis(200);

pub(crate) struct Writer {
    notifier: Notifier,
    locks_head_until: Instant,
}

/// A group in which each append was either written or refused.
struct Settled {
    group: Group,
    /// For each append, the event position that includes it, or its conflict.
    answers: Vec<Result<i64>>,
}

impl Writer {
    pub(crate) fn new(notifier: Notifier) -> Self {
        Self {
            notifier,
            locks_head_until: Instant::now(),
        }
    }

    async fn write_until_settled(
        &mut self,
        connection: &mut PgConnection,
        appends: &[Append],
    ) -> Result<Settled> {
        loop {
            let attempt = if Instant::now() < self.locks_head_until {
                self.try_write_with_head_locked(connection, appends).await?
            } else {
                self.try_write(connection, appends).await?
            };
            if let Some(settled) = attempt {
                return Ok(settled);
            }
            self.locks_head_until = Instant::now() + LOCK_AFTER_LOST_RACE_FOR;
        }
    }

    async fn try_write_with_head_locked(
        &self,
        connection: &mut PgConnection,
        appends: &[Append],
    ) -> Result<Option<Settled>> {
        let mut transaction = connection
            .begin_with("BEGIN; SELECT FROM log_head FOR UPDATE")
            .await?;
        let attempt = self.try_write(&mut transaction, appends).await?;
        transaction.commit().await?;
        Ok(attempt)
    }

    /// Returns `None`, with nothing written, if another node appended between the read and the
    /// write.
    async fn try_write(
        &self,
        connection: &mut PgConnection,
        appends: &[Append],
    ) -> Result<Option<Settled>> {
        let (mut head, mut preconditions) = Preconditions::read(connection, appends).await?;
        // Times never fall as positions rise, even if this node's clock is behind another's.
        head.recorded_at = head.recorded_at.max(now());

        let mut group = Group::after(head);
        let mut answers = Vec::with_capacity(appends.len());
        for append in appends {
            let answer = match preconditions.admit(append) {
                Ok(()) => Ok(group.add(append)),
                Err(conflict) => Err(conflict.into()),
            };
            answers.push(answer);
        }

        if answers.iter().any(Result::is_ok) {
            let notification = self.notifier.payload_for(&group.topics());
            match group.write(connection, notification).await? {
                WriteOutcome::Written => {}
                WriteOutcome::HeadMoved => return Ok(None),
            }
        }
        Ok(Some(Settled { group, answers }))
    }
}

impl Worker for Writer {
    type Request = Append;
    type Answer = i64;

    async fn serve(
        &mut self,
        connection: &mut PgConnection,
        appends: &[Append],
    ) -> Result<Vec<Result<i64>>> {
        let started = Instant::now();
        let settled = self.write_until_settled(connection, appends).await?;
        self.notifier.wake(settled.group.topics());

        metrics::histogram!("retrace_append_seconds").record(started.elapsed());
        metrics::counter!("retrace_appends_total").increment(appends.len() as u64);
        Ok(settled.answers)
    }
}
