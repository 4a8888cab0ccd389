//! A robot's state straight from NATS, before it is stored, for whoever watches it on this node.
//!
//! All who watch a robot share one feed, whose task ends when the last of them has left.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use async_nats::{Message, Subscriber};
use futures::{StreamExt, stream::select_all};
use retrace_domain::{
    RobotId,
    robot::{Report, Robot, RobotState},
};
use retrace_eventlog::now;
use retrace_vda5050::BridgedSubject;
use tokio::sync::watch;

use crate::{Link, dialect::address_of, read};

/// All that the robot has said since somebody began to watch it. A slow reader sees only the
/// latest.
pub type Feed = watch::Receiver<RobotState>;
type FeedSender = watch::Sender<RobotState>;

/// The feeds that are being watched.
#[derive(Default)]
pub(crate) struct Feeds {
    by_robot: Mutex<HashMap<RobotId, FeedSender>>,
}

impl Feeds {
    fn lock(&self) -> MutexGuard<'_, HashMap<RobotId, FeedSender>> {
        self.by_robot.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether the feed was removed. Somebody may have begun to watch since the last one left,
    /// so the receivers are counted under the lock.
    fn remove_if_unwatched(&self, robot: &RobotId, sender: &FeedSender) -> bool {
        let mut feeds = self.lock();
        let is_unwatched = sender.receiver_count() == 0;
        if is_unwatched {
            feeds.remove(robot);
        }
        is_unwatched
    }
}

impl Link {
    pub fn watch(&self, robot: &Robot) -> Feed {
        let id = &robot.robot_id;
        let mut feeds = self.feeds.lock();
        if let Some(sender) = feeds.get(id) {
            return sender.subscribe();
        }

        let (sender, feed) = watch::channel(RobotState::default());
        feeds.insert(id.clone(), sender.clone());
        tokio::spawn(
            self.clone()
                .run_feed(id.clone(), subjects_of(robot), sender),
        );
        feed
    }

    async fn run_feed(self, robot: RobotId, subjects: Vec<String>, sender: FeedSender) {
        let subscriptions = self.subscribe_to(subjects).await;
        let mut messages = select_all(subscriptions);
        loop {
            tokio::select! {
                Some(message) = messages.next() => forward_state(&message, &sender),
                () = sender.closed() => {
                    if self.feeds.remove_if_unwatched(&robot, &sender) {
                        return;
                    }
                }
            }
        }
    }

    /// A subscription that fails is left out.
    async fn subscribe_to(&self, subjects: Vec<String>) -> Vec<Subscriber> {
        let mut subscriptions = Vec::new();
        for subject in subjects {
            if let Ok(subscription) = self.connection.client.subscribe(subject).await {
                subscriptions.push(subscription);
            }
        }
        subscriptions
    }
}

/// A robot that speaks NATS may change its dialect while it is watched.
fn subjects_of(robot: &Robot) -> Vec<String> {
    if let Some(vehicle) = robot.vehicle() {
        return vec![BridgedSubject::fresh_from(&address_of(vehicle))];
    }
    let id = &robot.robot_id;
    vec![
        format!("robots.*.{id}"),
        format!("robots.*.state.{id}"),
        format!("robot.{id}.>"),
    ]
}

fn forward_state(message: &Message, sender: &FeedSender) {
    if let Some(Report::State(reading)) = read(&message.subject, &message.payload) {
        sender.send_modify(|state| state.observe(now(), reading));
    }
}
