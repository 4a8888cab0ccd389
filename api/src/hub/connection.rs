//! One client's WebSocket. Everything that it is sent goes through this one task, which keeps the order.

use std::{sync::Arc, time::Duration};

use axum::extract::ws::{Message, WebSocket};
use futures::{SinkExt, StreamExt, stream};
use retrace_eventlog::now;
use serde_json::json;
use tokio::{
    sync::broadcast::{Receiver, error::RecvError},
    time::{Instant, MissedTickBehavior, interval, timeout},
};

use super::{
    groups::Groups,
    relay::Change,
    wire::{self, Incoming},
};
use crate::{App, auth::Principal};

const TICK: Duration = Duration::from_millis(100);
const PING: Duration = Duration::from_secs(10);
/// The stock client pings every 15 s, but a browser slows the timers of a hidden tab to one a minute.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(90);
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);

/// Why the connection ends.
type End = &'static str;

struct Connection {
    socket: WebSocket,
    groups: Groups,
    /// What has come in of a message that is not whole yet.
    partial: String,
    greeted: bool,
    heard: Instant,
    pinged: Instant,
}

pub(super) async fn serve(
    app: Arc<App>,
    socket: WebSocket,
    principal: Principal,
    mut changes: Receiver<Arc<Change>>,
) {
    let mut stopping = app.config.stopping.clone();
    let mut this = Connection {
        socket,
        groups: Groups::new(app, principal),
        partial: String::new(),
        greeted: false,
        heard: Instant::now(),
        pinged: Instant::now(),
    };
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let end = loop {
        let outcome = tokio::select! {
            message = this.socket.recv() => this.receive(message.and_then(Result::ok)).await,
            change = changes.recv() => match change {
                Ok(change) => this.groups.apply(&change).await,
                Err(RecvError::Lagged(_) | RecvError::Closed) => Err("this client fell too far behind; join again"),
            },
            _ = ticks.tick() => this.tick().await,
            _ = stopping.changed() => Err("the server is shutting down"),
        };
        if let Err(end) = outcome.and(this.flush().await) {
            break end;
        }
    };
    metrics::counter!("retrace_hub_closed_total", "reason" => end).increment(1);
    let _ = timeout(Duration::from_secs(1), async {
        this.socket.send(Message::text(wire::close(end))).await?;
        this.socket.send(Message::Close(None)).await
    })
    .await;
}

impl Connection {
    async fn flush(&mut self) -> Result<(), End> {
        let frames = std::mem::take(&mut self.groups.outbox);
        if frames.is_empty() {
            return Ok(());
        }
        metrics::counter!("retrace_hub_messages_total").increment(frames.len() as u64);
        // Sent together, they take one write.
        let mut frames = stream::iter(frames).map(|frame| Ok(Message::text(frame)));
        timeout(SEND_TIMEOUT, self.socket.send_all(&mut frames))
            .await
            .map_err(|_| "this client stopped reading")?
            .map_err(|_| "the client left")
    }

    async fn tick(&mut self) -> Result<(), End> {
        if now() >= self.groups.principal.claims.expires_at() {
            return Err("the token has expired");
        }
        if self.heard.elapsed()
            > if self.greeted {
                CLIENT_TIMEOUT
            } else {
                HANDSHAKE_TIMEOUT
            }
        {
            return Err("the client has been silent too long");
        }
        if self.greeted && self.pinged.elapsed() >= PING {
            self.groups.outbox.push(wire::ping());
            self.pinged = Instant::now();
        }
        self.groups.tick().await;
        Ok(())
    }

    async fn receive(&mut self, message: Option<Message>) -> Result<(), End> {
        let message = message
            .filter(|message| !matches!(message, Message::Close(_)))
            .ok_or("the client left")?;
        self.heard = Instant::now();
        if matches!(message, Message::Text(_) | Message::Binary(_)) {
            self.partial += message.to_text().map_err(|_| "a message is not text")?;
        }
        while let Some(end) = self.partial.find(wire::SEPARATOR) {
            let incoming: Incoming = serde_json::from_str(&self.partial[..end])
                .map_err(|_| "a message is not SignalR JSON")?;
            self.partial.drain(..=end);
            self.handle(incoming).await?;
        }
        if self.partial.len() > super::MAX_INCOMING {
            Err("a message is too long")
        } else {
            Ok(())
        }
    }

    async fn handle(&mut self, incoming: Incoming) -> Result<(), End> {
        if !self.greeted {
            self.greeted = incoming.protocol.as_deref() == Some("json");
            self.groups.outbox.push(wire::frame(&if self.greeted {
                json!({})
            } else {
                json!({"error": "only the json protocol is spoken"})
            }));
            return if self.greeted {
                Ok(())
            } else {
                Err("only the json protocol is spoken")
            };
        }
        match incoming.r#type {
            wire::INVOCATION => {
                let error = self
                    .groups
                    .invoke(&incoming.target, &incoming.arguments)
                    .await
                    .err()
                    .map(|problem| format!("{}: {}", problem.code, problem.detail));
                self.groups.outbox.extend(
                    incoming
                        .invocation_id
                        .map(|id| wire::completion(&id, error)),
                );
                Ok(())
            }
            wire::CLOSE => Err("the client left"),
            _ => Ok(()),
        }
    }
}
