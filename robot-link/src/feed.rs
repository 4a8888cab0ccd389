//! A robot's state straight from NATS, before it is stored, for whoever watches it on this node.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use futures::{StreamExt, stream::select_all};
use retrace_domain::{
    RobotId,
    robot::{Report, RobotState},
};
use retrace_eventlog::now;
use tokio::sync::watch;

use crate::{Link, read};

/// All that the robot has said since somebody began to watch it. A slow reader sees only the latest.
pub type Feed = watch::Receiver<RobotState>;
pub(crate) type Feeds = Arc<Mutex<HashMap<RobotId, watch::Sender<RobotState>>>>;

impl Link {
    pub fn watch(&self, robot: &RobotId) -> Feed {
        let mut feeds = self.feeds.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(feed) = feeds.get(robot) {
            return feed.subscribe();
        }
        let (sender, feed) = watch::channel(RobotState::default());
        feeds.insert(robot.clone(), sender.clone());
        tokio::spawn(self.clone().relay(robot.clone(), sender));
        feed
    }

    async fn relay(self, robot: RobotId, sender: watch::Sender<RobotState>) {
        let mut subscriptions = Vec::new();
        for subject in [
            format!("robots.*.{robot}"),
            format!("robots.*.state.{robot}"),
            format!("robot.{robot}.>"),
        ] {
            subscriptions.extend(self.client.subscribe(subject).await);
        }
        let mut messages = select_all(subscriptions);
        loop {
            tokio::select! {
                Some(message) = messages.next() => {
                    if let Some(Report::State(reading)) = read(&message.subject, &message.payload) { sender.send_modify(|known| known.observe(now(), reading)); }
                }
                () = sender.closed() => {
                    let mut feeds = self.feeds.lock().unwrap_or_else(PoisonError::into_inner);
                    if sender.receiver_count() == 0 { feeds.remove(&robot); return; }
                }
            }
        }
    }
}
