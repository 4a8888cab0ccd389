use futures::{SinkExt, StreamExt};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{Message, Utf8Bytes},
};

use super::{Api, PATIENCE, Value, has, json};

/// Speaks just enough SignalR.
pub(crate) struct HubClient {
    socket: WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>,
    pub(crate) frames: Vec<Value>,
}

impl HubClient {
    pub(crate) async fn connect(api: &Api) -> Self {
        let url = format!(
            "{}/hubs/realtime?access_token={}",
            api.url.replace("http", "ws"),
            api.token
        );
        let mut client = Self {
            socket: tokio_tungstenite::connect_async(url).await.unwrap().0,
            frames: Vec::new(),
        };
        client.send(json!({"protocol": "json", "version": 1})).await;
        client.frame(json!({})).await;
        client
    }

    async fn send(&mut self, frame: Value) {
        self.socket
            .send(Message::text(format!("{frame}\x1e")))
            .await
            .unwrap();
    }

    /// Returns the error, if there is one.
    pub(crate) async fn invoke(&mut self, method: &str, arguments: Value) -> Option<String> {
        let id = uuid::Uuid::now_v7();
        self.send(json!({"type": 1, "invocationId": id, "target": method, "arguments": arguments}))
            .await;
        self.frame(json!({"type": 3, "invocationId": id})).await["error"]
            .as_str()
            .map(Into::into)
    }

    pub(crate) async fn join(&mut self, method: &str, arguments: Value) {
        assert_eq!(self.invoke(method, arguments).await, None);
    }

    /// The next frame, unless the connection has ended. A ping is returned, or the server would take us for gone.
    pub(crate) async fn text(&mut self) -> Option<Utf8Bytes> {
        let Message::Text(text) = self.socket.next().await?.ok()? else {
            return None;
        };
        if text.as_str() == "{\"type\":6}\x1e" {
            self.send(json!({"type": 6})).await;
        }
        Some(text)
    }

    /// Reads on until a frame has all of `expected`, unless one has already come.
    pub(crate) async fn frame(&mut self, expected: Value) -> Value {
        if let Some(frame) = self.frames.iter().find(|frame| has(frame, &expected)) {
            return frame.clone();
        }
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let Ok(Some(text)) = tokio::time::timeout_at(deadline, self.text()).await else {
                panic!(
                    "no {expected}; the last were {}",
                    json!(self.frames.iter().rev().take(5).collect::<Vec<_>>())
                )
            };
            let frame: Value = serde_json::from_str(text.trim_end_matches('\x1e')).unwrap();
            self.frames.push(frame.clone());
            if has(&frame, &expected) {
                return frame;
            }
        }
    }

    pub(crate) async fn message(&mut self, topic: &str, payload: Value) -> Value {
        self.frame(json!({"target": topic, "arguments": [{"topic": topic, "payload": payload}]}))
            .await["arguments"][0]
            .take()
    }

    pub(crate) fn messages(&self, topic: &str) -> Vec<&Value> {
        self.frames
            .iter()
            .filter(|frame| frame["target"] == topic)
            .map(|frame| &frame["arguments"][0])
            .collect()
    }

    /// Reads to the end, and says whether the server ended it within the test's patience.
    pub(crate) async fn is_closed(&mut self) -> bool {
        tokio::time::timeout(PATIENCE, async {
            while let Some(Ok(_)) = self.socket.next().await {}
        })
        .await
        .is_ok()
    }
}
