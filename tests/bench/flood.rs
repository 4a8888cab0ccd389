//! What a robot that floods NATS with alarms does to the commands of another robot.

use std::time::Duration;

use tokio::time::{interval, timeout};

use crate::{
    figures::{Row, Samples, maximum, median, peak_mib},
    harness::*,
    load::{pace_motion_commands, pooled_client},
};

const PHASE_DURATION: Duration = Duration::from_secs(20);
const BURST_INTERVAL: Duration = Duration::from_millis(10);
const ALARMS_PER_BURST: usize = 200;

/// The time to one robot's acks while another floods their stream, against the time before.
pub(crate) async fn flood() -> Row {
    let servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let client = servers.client().await;
    let _robot = node.simulate("sim", 1, &[]).await;

    let calm_ms = time_acks(&node).await;

    let flood = tokio::spawn(send_alarms(client));
    let flooded_ms = time_acks(&node).await;
    flood.abort();

    Row {
        ours: median(&flooded_ms),
        baseline: median(&calm_ms),
        unit: "ms",
        details: json!({
            "slowestMs": maximum(&flooded_ms),
            "peakMiB": peak_mib(node.process.id()),
        }),
    }
}

/// Sends motion commands for one phase, and returns how many milliseconds each took.
async fn time_acks(node: &Node) -> Vec<f64> {
    let durations_ms = Samples::default();
    let commands = pace_motion_commands(pooled_client(node), durations_ms.clone());
    // Only the timeout ends the commands.
    let _ = timeout(PHASE_DURATION, commands).await;
    durations_ms.take()
}

async fn send_alarms(client: async_nats::Client) {
    let mut ticks = interval(BURST_INTERVAL);
    loop {
        ticks.tick().await;
        for _ in 0..ALARMS_PER_BURST {
            let alarm = json!({
                "messageId": uuid::Uuid::now_v7(),
                "payload": {"severity": "WARN", "code": "LOUD"},
            });
            client
                .publish("robots.alarm.loud", alarm.to_string().into())
                .await
                .unwrap();
        }
    }
}
