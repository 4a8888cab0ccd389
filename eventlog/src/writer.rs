//! Group commit: one read to check a group of appends, and one statement to write it.

use std::time::{Duration, Instant};

use sqlx::{Connection, PgConnection};

use crate::{Append, Result, group::Group, notifier::Notifier, queue::Worker};

/// After losing a race for the head, the writer locks it up front for this long.
const CAUTION: Duration = Duration::from_millis(200);

pub(crate) struct Writer {
    notifier: Notifier,
    cautious_until: Instant,
}

impl Writer {
    pub(crate) fn new(notifier: Notifier) -> Self {
        Self {
            notifier,
            cautious_until: Instant::now(),
        }
    }

    async fn write(
        &self,
        connection: &mut PgConnection,
        appends: &[Append],
    ) -> Result<Option<(Group, Vec<Result<i64>>)>> {
        let mut group = Group::survey(connection, appends).await?;
        let outcomes: Vec<_> = appends.iter().map(|append| group.admit(append)).collect();
        let notice = self.notifier.notice(&group.topics());
        let written =
            outcomes.iter().all(Result::is_err) || group.write(connection, notice).await?;
        Ok(written.then_some((group, outcomes)))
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
        let (group, outcomes) = loop {
            if Instant::now() < self.cautious_until {
                let mut transaction = connection
                    .begin_with("BEGIN; SELECT FROM log_head FOR UPDATE")
                    .await?;
                let written = self.write(&mut transaction, appends).await?;
                transaction.commit().await?;
                if let Some(written) = written {
                    break written;
                }
            } else if let Some(written) = self.write(connection, appends).await? {
                break written;
            }
            self.cautious_until = Instant::now() + CAUTION;
        };
        self.notifier.ring(group.topics());
        metrics::histogram!("retrace_append_seconds").record(started.elapsed());
        metrics::counter!("retrace_appends_total").increment(appends.len() as u64);
        Ok(outcomes)
    }
}
