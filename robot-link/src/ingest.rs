//! Follows each stream into the log. The cursor commits with the messages, so each is stored once.

use retrace_eventlog::Lease;
use tokio::task::JoinSet;

use crate::{
    Link, Result,
    batch_writer::BatchWriter,
    intake::{IngestBatch, Intake},
    nats,
    reader::{ReadOutcome, Reader},
    restart_on_failure,
};

impl Link {
    /// Never returns.
    pub(crate) async fn ingest(&self, lease: &Lease) {
        restart_on_failure("ingestion", || async {
            let outcome = self.follow_all_streams(lease).await;
            if let Err(error) = &outcome {
                self.monitor.record_ingestion_failure(error);
            }
            outcome
        })
        .await;
    }

    /// Ends, and stops the others, as soon as one stream's follower does.
    async fn follow_all_streams(&self, lease: &Lease) -> Result<()> {
        self.presence.forget_streams();
        self.require_connected()?;
        let streams = self.ensure_streams().await?;
        self.load_vehicle_ids().await?;
        self.presence.expect_streams(&streams);

        let mut followers = JoinSet::new();
        for stream in streams {
            let link = self.clone();
            let lease = lease.clone();
            followers.spawn(async move { link.follow(&stream, &lease).await });
        }

        let first_ended = followers.join_next().await;
        self.presence.forget_streams();
        match first_ended {
            Some(Ok(outcome)) => outcome,
            Some(Err(join_error)) => Err(nats(join_error)),
            None => Ok(()),
        }
    }

    /// Returns when anything is amiss. Starting over from the cursor mends every such case.
    async fn follow(&self, name: &str, lease: &Lease) -> Result<()> {
        let jetstream = &self.connection.jetstream;
        let stream = jetstream.get_stream(name).await.map_err(nats)?;
        let cursor = self.reconcile(name, &stream, lease).await?;
        let mut writer = BatchWriter::new(self, lease, name, &stream, cursor);
        let mut reader = Reader::open(self, &stream, cursor).await?;
        let mut intake = Intake::default();

        let mut outcome = reader.read(&mut intake).await?;
        loop {
            outcome = match outcome {
                ReadOutcome::Drained(at) => {
                    writer.stored_until(at).await?;
                    reader.read(&mut intake).await?
                }
                // One batch is stored while the next is read.
                ReadOutcome::Batch(end) => {
                    let batch = self.take_batch(&mut intake).await?;
                    let storing = writer.store(batch, end);
                    let reading = reader.read(&mut intake);
                    let ((), next) = tokio::try_join!(biased; storing, reading)?;
                    next
                }
            };
        }
    }

    /// The batch before must be stored, or repeats of its messages would not be found.
    async fn take_batch(&self, intake: &mut Intake) -> Result<IngestBatch> {
        let (message_ids, since) = intake.message_ids();
        let stored = self.log.facts_with_ids(&message_ids, since).await?;
        let batch = intake.take(stored, &mut self.presence.observations());
        record_metrics(&batch);
        Ok(batch)
    }
}

fn record_metrics(batch: &IngestBatch) {
    let facts = batch.facts.len() as u64;
    let samples = batch.samples.len() as u64;
    let dead_letters = batch.facts.iter().filter(|fact| fact.fault.is_some());

    metrics::counter!("retrace_ingested_total", "class" => "fact").increment(facts);
    metrics::counter!("retrace_ingested_total", "class" => "telemetry").increment(samples);
    metrics::counter!("retrace_dead_letters_total").increment(dead_letters.count() as u64);
}
