//! A client for the real-time hub, which speaks just enough of SignalR's JSON protocol.

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{
    net::TcpStream,
    time::{Instant, timeout, timeout_at},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Message, Utf8Bytes},
};

use super::{Api, PATIENCE, has};

/// SignalR ends each frame with this character.
const RECORD_SEPARATOR: char = '\x1e';
const PING_FRAME: &str = "{\"type\":6}\x1e";

// SignalR's frame types.
const INVOCATION: u8 = 1;
const COMPLETION: u8 = 3;
const PING: u8 = 6;
const CLOSE: u8 = 7;

/// How many of the latest frames are printed when a wait fails.
const FRAMES_SHOWN: usize = 5;

/// One connection to the hub. It reads only while the test waits on it.
pub(crate) struct HubClient {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// Every frame that [`HubClient::frame`] has read, oldest first.
    pub(crate) frames: Vec<Value>,
}

impl HubClient {
    /// Connects as the user of `api`, and completes the handshake.
    pub(crate) async fn connect(api: &Api) -> Self {
        let address = api.url.replace("http", "ws");
        let url = format!("{address}/hubs/realtime?access_token={}", api.token);
        let (socket, _response) = connect_async(url).await.unwrap();
        let mut client = Self {
            socket,
            frames: Vec::new(),
        };

        client.send(json!({"protocol": "json", "version": 1})).await;
        client.frame(json!({})).await;
        client
    }

    /// Calls a method of the hub, and returns its error if there is one.
    pub(crate) async fn invoke(&mut self, method: &str, arguments: Value) -> Option<String> {
        let id = uuid::Uuid::now_v7();
        let invocation = json!({
            "type": INVOCATION,
            "invocationId": id,
            "target": method,
            "arguments": arguments,
        });
        self.send(invocation).await;

        let expected = json!({"type": COMPLETION, "invocationId": id});
        let completion = self.frame(expected).await;
        completion["error"].as_str().map(str::to_owned)
    }

    /// Calls a method that must succeed, such as `JoinFleet`.
    pub(crate) async fn join(&mut self, method: &str, arguments: Value) {
        let error = self.invoke(method, arguments).await;
        assert_eq!(error, None);
    }

    /// The text of the next frame, unless the connection has ended. It is not added to `frames`.
    pub(crate) async fn text(&mut self) -> Option<Utf8Bytes> {
        let Some(Ok(Message::Text(text))) = self.socket.next().await else {
            return None;
        };
        // The server closes a connection that stays silent, so a ping is answered.
        if text.as_str() == PING_FRAME {
            self.send(json!({"type": PING})).await;
        }
        Some(text)
    }

    /// The first frame that has all of `expected`. Reads on if none has come yet.
    pub(crate) async fn frame(&mut self, expected: Value) -> Value {
        if let Some(frame) = self.frames.iter().find(|frame| has(frame, &expected)) {
            return frame.clone();
        }

        let deadline = Instant::now() + PATIENCE;
        loop {
            let Ok(Some(text)) = timeout_at(deadline, self.text()).await else {
                let latest: Vec<&Value> = self.frames.iter().rev().take(FRAMES_SHOWN).collect();
                panic!("no {expected}; the last were {}", json!(latest));
            };
            let text = text.trim_end_matches(RECORD_SEPARATOR);
            let frame: Value = serde_json::from_str(text).unwrap();
            self.frames.push(frame.clone());
            if has(&frame, &expected) {
                return frame;
            }
        }
    }

    /// Waits for a message on a topic whose payload has all of `payload`, and returns the message.
    pub(crate) async fn message(&mut self, topic: &str, payload: Value) -> Value {
        let expected = json!({
            "target": topic,
            "arguments": [{"topic": topic, "payload": payload}],
        });
        let mut frame = self.frame(expected).await;
        frame["arguments"][0].take()
    }

    /// The messages on a topic that have been read so far, oldest first.
    pub(crate) fn messages(&self, topic: &str) -> Vec<&Value> {
        self.frames
            .iter()
            .filter(|frame| frame["target"] == topic)
            .map(|frame| &frame["arguments"][0])
            .collect()
    }

    /// Sends any bytes as a frame, and then a sound call. Says whether the server has answered that
    /// call, or else has said why it closes the connection.
    pub(crate) async fn reacts_after(&mut self, frame: &[u8]) -> bool {
        let call = json!({"type": INVOCATION, "invocationId": "last", "target": "Ping"});
        let ending = format!("{RECORD_SEPARATOR}{call}{RECORD_SEPARATOR}");
        let message = Message::binary([frame, ending.as_bytes()].concat());
        self.socket.send(message).await.unwrap();

        while let Ok(Some(text)) = timeout(PATIENCE, self.text()).await {
            let answer: Value = text.trim_end_matches(RECORD_SEPARATOR).parse().unwrap();
            if answer["invocationId"] == "last" || answer["type"] == CLOSE {
                return true;
            }
        }
        false
    }

    /// Reads to the end, and says whether the server ended the connection within [`PATIENCE`].
    pub(crate) async fn is_closed(&mut self) -> bool {
        let read_to_end = async { while let Some(Ok(_)) = self.socket.next().await {} };
        timeout(PATIENCE, read_to_end).await.is_ok()
    }

    async fn send(&mut self, frame: Value) {
        let message = Message::text(format!("{frame}{RECORD_SEPARATOR}"));
        self.socket.send(message).await.unwrap();
    }
}
