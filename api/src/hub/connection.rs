//! One client's WebSocket. All that it is sent goes through this one task, which keeps the order.

use std::{sync::Arc, time::Duration};

use axum::extract::ws::{Message, WebSocket};
use futures::{SinkExt, StreamExt, stream};
use retrace_eventlog::now;
use tokio::{
    sync::broadcast::Receiver,
    time::{Instant, MissedTickBehavior, interval, timeout},
};

use super::{
    change::Change,
    close_reason::CloseReason,
    protocol::{self, Incoming},
    subscriptions::Subscriptions,
};
use crate::{App, auth::Principal};

/// How often telemetry and replays are pushed.
const TICK: Duration = Duration::from_millis(100);
const PING_INTERVAL: Duration = Duration::from_secs(10);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
/// The stock client pings every 15 s, but a browser slows the timers of a hidden tab to one a
/// minute.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(90);
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// The most frames in one packed message.
const MAX_PACKED_FRAMES: usize = 256;

/// What one WebSocket message holds. SignalR allows either, but a client of another make may count
/// on one frame.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    OneFrame,
    /// A browser pays far more for each message than for its bytes.
    ManyFrames,
}

struct Connection {
    socket: WebSocket,
    packing: Packing,
    subscriptions: Subscriptions,
    /// What has come in of a frame that is not whole yet.
    partial_frame: String,
    has_shaken_hands: bool,
    last_heard: Instant,
    last_pinged: Instant,
}

pub(super) async fn serve(
    app: Arc<App>,
    socket: WebSocket,
    principal: Principal,
    mut changes: Receiver<Arc<Change>>,
    packing: Packing,
) {
    let mut stopping = app.config.stopping.clone();
    let mut connection = Connection {
        socket,
        packing,
        subscriptions: Subscriptions::new(app, principal),
        partial_frame: String::new(),
        has_shaken_hands: false,
        last_heard: Instant::now(),
        last_pinged: Instant::now(),
    };
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);

    let reason = loop {
        let handled = tokio::select! {
            received = connection.socket.recv() => match received {
                Some(Ok(message)) => connection.receive(message).await,
                Some(Err(_)) | None => Err(CloseReason::ClientLeft),
            },
            received = changes.recv() => match received {
                Ok(change) => connection.subscriptions.apply(&change).await,
                Err(_) => Err(CloseReason::ClientTooFarBehind),
            },
            _ = ticks.tick() => connection.tick().await,
            _ = stopping.changed() => Err(CloseReason::ShuttingDown),
        };
        // What is queued is sent even if the connection ends now.
        let flushed = connection.flush().await;
        if let Err(reason) = handled.and(flushed) {
            break reason;
        }
    };

    metrics::counter!("retrace_hub_closed_total", "reason" => reason.text()).increment(1);
    // The client may be gone already.
    let _ = timeout(CLOSE_TIMEOUT, connection.close(reason)).await;
}

impl Connection {
    async fn receive(&mut self, message: Message) -> Result<(), CloseReason> {
        self.last_heard = Instant::now();
        match message {
            Message::Close(_) => return Err(CloseReason::ClientLeft),
            Message::Ping(_) | Message::Pong(_) => {}
            Message::Text(_) | Message::Binary(_) => {
                let text = message.to_text().map_err(|_| CloseReason::MessageNotText)?;
                self.partial_frame.push_str(text);
            }
        }

        while let Some(incoming) = self.take_whole_frame()? {
            if self.has_shaken_hands {
                self.handle(incoming).await?;
            } else {
                self.shake_hands(&incoming)?;
            }
        }
        if self.partial_frame.len() > protocol::MAX_INCOMING_BYTES {
            return Err(CloseReason::MessageTooLong);
        }
        Ok(())
    }

    fn take_whole_frame(&mut self) -> Result<Option<Incoming>, CloseReason> {
        let Some(end) = self.partial_frame.find(protocol::SEPARATOR) else {
            return Ok(None);
        };
        let incoming = serde_json::from_str(&self.partial_frame[..end])
            .map_err(|_| CloseReason::MessageNotSignalR)?;
        self.partial_frame.drain(..=end);
        Ok(Some(incoming))
    }

    fn shake_hands(&mut self, handshake: &Incoming) -> Result<(), CloseReason> {
        if handshake.protocol.as_deref() != Some("json") {
            let reason = CloseReason::UnknownProtocol;
            self.queue(protocol::handshake_refused(reason.text()));
            return Err(reason);
        }
        self.has_shaken_hands = true;
        self.queue(protocol::handshake_accepted());
        Ok(())
    }

    async fn handle(&mut self, incoming: Incoming) -> Result<(), CloseReason> {
        match incoming.message_type {
            protocol::INVOCATION => self.invoke(incoming).await,
            protocol::CLOSE => return Err(CloseReason::ClientLeft),
            // A ping, for example, only shows that the client is there.
            _ => {}
        }
        Ok(())
    }

    async fn invoke(&mut self, invocation: Incoming) {
        let outcome = self
            .subscriptions
            .invoke(&invocation.target, &invocation.arguments)
            .await;
        if let Some(id) = invocation.invocation_id {
            let problem = outcome.err();
            let error = problem.map(|problem| format!("{}: {}", problem.code, problem.detail));
            self.queue(protocol::completion(&id, error));
        }
    }

    async fn tick(&mut self) -> Result<(), CloseReason> {
        if now() >= self.subscriptions.principal.claims.expires_at() {
            return Err(CloseReason::TokenExpired);
        }
        let allowed_silence = if self.has_shaken_hands {
            SILENCE_TIMEOUT
        } else {
            HANDSHAKE_TIMEOUT
        };
        if self.last_heard.elapsed() > allowed_silence {
            return Err(CloseReason::ClientSilent);
        }

        if self.has_shaken_hands && self.last_pinged.elapsed() >= PING_INTERVAL {
            self.queue(protocol::ping());
            self.last_pinged = Instant::now();
        }
        self.subscriptions.push_latest().await;
        Ok(())
    }

    fn queue(&mut self, frame: String) {
        self.subscriptions.outbox.push(frame);
    }

    async fn flush(&mut self) -> Result<(), CloseReason> {
        let frames = std::mem::take(&mut self.subscriptions.outbox);
        if frames.is_empty() {
            return Ok(());
        }
        metrics::counter!("retrace_hub_messages_total").increment(frames.len() as u64);

        let texts = match self.packing {
            Packing::OneFrame => frames,
            Packing::ManyFrames => frames
                .chunks(MAX_PACKED_FRAMES)
                .map(<[String]>::concat)
                .collect(),
        };

        // Sent together, they take one write.
        let mut messages = stream::iter(texts).map(|text| Ok(Message::text(text)));
        match timeout(SEND_TIMEOUT, self.socket.send_all(&mut messages)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) => Err(CloseReason::ClientLeft),
            Err(_) => Err(CloseReason::ClientNotReading),
        }
    }

    async fn close(&mut self, reason: CloseReason) -> Result<(), axum::Error> {
        let farewell = protocol::close(reason.text());
        self.socket.send(Message::text(farewell)).await?;
        self.socket.send(Message::Close(None)).await
    }
}
