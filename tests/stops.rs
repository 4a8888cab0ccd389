//! A stop wins over all motion that was asked for before it.

use chrono::{DateTime, TimeDelta, Utc};

use crate::harness::*;

fn jog(expires_at: DateTime<Utc>) -> Value {
    json!({"action": "jog", "axis": "move", "direction": 1, "speed": 0.3, "expiresAt": expires_at})
}

async fn server_time(api: &Api) -> DateTime<Utc> {
    api.try_get("/auth/me")
        .await
        .header("retrace-time")
        .parse()
        .unwrap()
}

#[tokio::test]
async fn a_jog_is_refused_once_it_has_expired_or_a_stop_has_overtaken_it() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let control = format!("{}/control", node.recording("sim-001").await);
    let now = server_time(&node).await;
    let in_a_minute = now + TimeDelta::minutes(1);

    node.try_post(&control, jog(now))
        .await
        .refused(409, "command_expired");
    node.post(
        &control,
        json!({"action": "stop", "expiresAt": in_a_minute}),
    )
    .await;
    node.try_post(&control, jog(in_a_minute))
        .await
        .refused(409, "stopped");

    assert_eq!(
        node.count("history.facts WHERE message->>'type' = 'teach.jog'")
            .await,
        0
    );
    node.post(&control, jog(in_a_minute + TimeDelta::seconds(1)))
        .await;
}

#[tokio::test]
async fn the_last_word_that_a_robot_gets_is_the_stop() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let control = format!("{}/control", node.recording("sim-001").await);
    let commands = Tap::on(&node.nats_url(), &["robots.teach.control.sim-001"]).await;

    for _ in 0..20 {
        let expires_at = server_time(&node).await + TimeDelta::seconds(30);
        let drive = json!({"action": "goToPose", "x": 50, "y": 0, "headingRad": 0, "expiresAt": expires_at});
        let stop = json!({"action": "stop", "expiresAt": expires_at});
        tokio::join!(node.try_post(&control, drive), node.post(&control, stop));

        eventually(async || {
            let (_, last) = commands.heard().pop().ok_or(Value::Null)?;
            if last["type"] == "teach.halt" {
                Ok(())
            } else {
                Err(last)
            }
        })
        .await;
    }
    node.until("/robots/sim-001/state", json!({"motionState": "STOPPED"}))
        .await;
}
