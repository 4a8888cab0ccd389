//! A stop wins over all motion that was asked for before it.
//!
//! Requests can overtake each other, so the node tells which was asked for first by their
//! `expiresAt`, which a client reckons from the server's clock.

use chrono::{DateTime, TimeDelta, Utc};

use crate::harness::*;

fn jog(expires_at: DateTime<Utc>) -> Value {
    json!({"action": "jog", "axis": "move", "direction": 1, "speed": 0.3, "expiresAt": expires_at})
}

fn drive_far_away(expires_at: DateTime<Utc>) -> Value {
    json!({"action": "goToPose", "x": 50, "y": 0, "headingRad": 0, "expiresAt": expires_at})
}

fn stop(expires_at: DateTime<Utc>) -> Value {
    json!({"action": "stop", "expiresAt": expires_at})
}

async fn server_time(api: &Api) -> DateTime<Utc> {
    let answer = api.try_get("/auth/me").await;
    answer.header("retrace-time").parse().unwrap()
}

#[tokio::test]
async fn a_jog_is_refused_once_it_has_expired_or_a_stop_has_overtaken_it() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let session = node.recording("sim-001").await;
    let control = format!("{session}/control");
    let now = server_time(&node).await;
    let in_a_minute = now + TimeDelta::minutes(1);

    node.try_post(&control, jog(now))
        .await
        .refused(409, "command_expired");

    // This jog expires no later than the stop, so it was not asked for after it.
    node.post(&control, stop(in_a_minute)).await;
    node.try_post(&control, jog(in_a_minute))
        .await
        .refused(409, "stopped");

    let jogs_sent = "history.facts WHERE message->>'type' = 'teach.jog'";
    assert_eq!(node.count(jogs_sent).await, 0);

    // A jog that was asked for after the stop is taken.
    let after_the_stop = in_a_minute + TimeDelta::seconds(1);
    node.post(&control, jog(after_the_stop)).await;
}

#[tokio::test]
async fn the_last_word_that_a_robot_gets_is_the_stop() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let session = node.recording("sim-001").await;
    let control = format!("{session}/control");
    let commands = Tap::on(&node.nats_url(), &["robots.teach.control.sim-001"]).await;

    // The two race, so the drive may be either sent or refused.
    for _ in 0..20 {
        let expires_at = server_time(&node).await + TimeDelta::seconds(30);
        tokio::join!(
            node.try_post(&control, drive_far_away(expires_at)),
            node.post(&control, stop(expires_at)),
        );
        until_the_last_command_is_a_halt(&commands).await;
    }

    node.until("/robots/sim-001/state", json!({"motionState": "STOPPED"}))
        .await;
}

async fn until_the_last_command_is_a_halt(commands: &Tap) {
    eventually(async || match commands.heard().pop() {
        Some((_, command)) if command["type"] == "teach.halt" => Ok(()),
        other => Err(other),
    })
    .await;
}
