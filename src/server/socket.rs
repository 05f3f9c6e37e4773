//! OpenEnv's WebSocket protocol.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use serde::Serialize;
use serde_json::{Value, json};

use super::session::{Code, Refusal, Session};
use super::{LARGEST_MESSAGE, Shared};
use crate::tools::text::excerpt;

/// How many messages a client may send ahead while a tool runs.
const AHEAD: usize = 8;

fn reply(kind: &str, data: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Reply<'r, T> {
        r#type: &'r str,
        data: T,
    }
    serde_json::to_string(&Reply { r#type: kind, data }).unwrap_or_default()
}

/// The reply to one message; `None` if it asks to close.
async fn answer(session: &mut Session<'_>, message: &[u8]) -> Result<Option<String>, Refusal> {
    if message.len() > LARGEST_MESSAGE {
        let text =
            format!("the message has {} bytes, and the most is {LARGEST_MESSAGE}; send a smaller edit", message.len());
        return Err(Refusal::new(Code::ValidationError, text));
    }
    let mut message: Value = serde_json::from_slice(message)
        .map_err(|error| Refusal::new(Code::InvalidJson, format!("the message is not JSON: {error}")))?;
    let data = message.get_mut("data").map(Value::take).unwrap_or_default();
    Ok(Some(match message["type"].as_str() {
        Some("reset") => reply("observation", session.reset(data)?),
        Some("step") => reply("observation", session.step(data).await?),
        Some("state") => reply("state", session.state()),
        Some("close") => return Ok(None),
        other => {
            let text = format!(
                "the message's `type` is `{}`; expected reset, step, state or close",
                excerpt(other.unwrap_or_default())
            );
            return Err(Refusal::new(Code::UnknownType, text));
        }
    }))
}

/// The next message with content; `None` once the client has gone. Reading is also what answers a ping.
async fn receive(socket: &mut WebSocket) -> Option<Bytes> {
    loop {
        match socket.recv().await? {
            Ok(message @ (Message::Text(_) | Message::Binary(_))) => return Some(message.into_data()),
            Ok(_) => {}
            Err(error) => {
                let refusal = Refusal::new(Code::ValidationError, format!("the connection ends: {error}"));
                let _ = socket.send(Message::text(reply("error", refusal))).await;
                return None;
            }
        }
    }
}

async fn close(mut socket: WebSocket, code: u16) {
    if socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await.is_ok() {
        // Hanging up on unread data would reset the connection, and the client could lose our last message.
        let drained = async { while let Some(Ok(_)) = socket.recv().await {} };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), drained).await;
    }
}

pub async fn converse(mut socket: WebSocket, shared: Arc<Shared>) {
    let Ok(seat) = shared.sessions.try_acquire() else {
        let most = shared.server.max_sessions;
        let message = format!("the server has {most} sessions already; wait, or raise --max-sessions");
        let data =
            json!({"message": message, "code": Code::CapacityReached, "active_sessions": most, "max_sessions": most});
        let _ = socket.send(Message::text(reply("error", data))).await;
        return close(socket, close_code::AGAIN).await;
    };
    let (mut session, mut waiting) = (Session::new(&shared.server), VecDeque::new());
    loop {
        let message = match waiting.pop_front() {
            Some(message) => message,
            None => match receive(&mut socket).await {
                Some(message) => message,
                None => return,
            },
        };
        let mut answering = std::pin::pin!(answer(&mut session, &message));
        let answered = loop {
            tokio::select! {
                biased;
                answered = &mut answering => break answered,
                // A client that leaves takes its tools with it.
                next = receive(&mut socket), if waiting.len() < AHEAD => match next {
                    Some(next) => waiting.push_back(next),
                    None => return,
                },
            }
        };
        let Some(text) = answered.unwrap_or_else(|refusal| Some(reply("error", refusal))) else {
            drop(seat);
            return close(socket, close_code::NORMAL).await;
        };
        if socket.send(Message::text(text)).await.is_err() {
            return;
        }
    }
}
