//! Our consumer on a stream. It is made anew at each start, so that it begins at our cursor.
//!
//! | The stream keeps a message | Our consumer |
//! |---|---|
//! | Up to its limits | Sends no acks, so the server tracks nothing for each message |
//! | While a consumer has interest in it | Acks each batch, and is never away without a stand-in |
//! | As a work queue, until it is acked | Acks each one, from the oldest, as NATS demands |

use async_nats::jetstream::{
    consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull},
    stream::{RetentionPolicy, Stream},
};

use crate::{Result, nats};

pub(crate) const NAME: &str = "retrace";
const STAND_IN: &str = "retrace-stand-in";

pub(crate) async fn recreate(stream: &Stream, start_sequence: u64) -> Result<PullConsumer> {
    let from_cursor = DeliverPolicy::ByStartSequence { start_sequence };
    match stream.cached_info().config.retention {
        RetentionPolicy::Limits => replace(stream, from_cursor, AckPolicy::None).await,
        RetentionPolicy::WorkQueue => {
            replace(stream, DeliverPolicy::All, AckPolicy::Explicit).await
        }
        RetentionPolicy::Interest => {
            // One that a crash has left behind may be all that keeps the messages.
            let stand_in = config(STAND_IN, from_cursor, AckPolicy::All);
            let created = stream.get_or_create_consumer(STAND_IN, stand_in).await;
            created.map_err(nats)?;

            let consumer = replace(stream, from_cursor, AckPolicy::All).await?;
            stream.delete_consumer(STAND_IN).await.map_err(nats)?;
            Ok(consumer)
        }
    }
}

async fn replace(
    stream: &Stream,
    deliver_policy: DeliverPolicy,
    ack_policy: AckPolicy,
) -> Result<PullConsumer> {
    // There may be none to delete.
    let _ = stream.delete_consumer(NAME).await;

    let config = config(NAME, deliver_policy, ack_policy);
    stream.create_consumer(config).await.map_err(|error| {
        let stream_name = &stream.cached_info().config.name;
        nats(format!("can't read the stream {stream_name}: {error}"))
    })
}

fn config(name: &str, deliver_policy: DeliverPolicy, ack_policy: AckPolicy) -> pull::Config {
    pull::Config {
        durable_name: Some(name.to_owned()),
        deliver_policy,
        ack_policy,
        ..pull::Config::default()
    }
}
