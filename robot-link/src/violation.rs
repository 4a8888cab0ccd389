//! What the server's permissions have refused. NATS tells the connection of that, and not the one
//! who published, who would only see a timeout.

use std::future::{pending, ready};

use async_nats::{ConnectOptions, Event, ServerError};
use tokio::sync::broadcast::{self, error::RecvError};

const MAX_UNREAD: usize = 256;

/// Passes on the server's complaints, in its own words.
#[derive(Clone)]
pub(crate) struct Violations {
    complaints: broadcast::Sender<String>,
}

/// Hears the complaints that come after it was made.
pub(crate) struct Complaints {
    receiver: broadcast::Receiver<String>,
}

impl Violations {
    pub(crate) fn new() -> Self {
        Self {
            complaints: broadcast::Sender::new(MAX_UNREAD),
        }
    }

    pub(crate) fn listen_on(&self, options: ConnectOptions) -> ConnectOptions {
        let complaints = self.complaints.clone();
        options.event_callback(move |event| {
            if let Event::ServerError(ServerError::Other(complaint)) = event {
                tracing::debug!(complaint, "NATS refused something");
                // Nobody may be listening.
                let _ = complaints.send(complaint);
            }
            ready(())
        })
    }

    pub(crate) fn subscribe(&self) -> Complaints {
        Complaints {
            receiver: self.complaints.subscribe(),
        }
    }
}

impl Complaints {
    /// Waits for the next complaint that names one of these subjects, and returns which.
    pub(crate) async fn next_about<'a>(&mut self, subjects: &[&'a str]) -> &'a str {
        loop {
            let complaint = match self.receiver.recv().await {
                Ok(complaint) => complaint,
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => pending().await,
            };
            for subject in subjects {
                if complaint.contains(&format!("\"{subject}\"")) {
                    return subject;
                }
            }
        }
    }
}
