//! OpenEnv's WebSocket protocol.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use serde::Serialize;
use serde_json::{Value, json};

use super::session::{ClientSession, ErrorCode, RequestError};
use super::{MAX_MESSAGE_BYTES, ServerState};
use crate::tools::text::excerpt;

/// How many messages a client may send ahead while a tool runs.
const MAX_QUEUED_MESSAGES: usize = 8;

fn reply(kind: &str, data: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<'r, T> {
        r#type: &'r str,
        data: T,
    }
    serde_json::to_string(&Envelope { r#type: kind, data }).unwrap_or_default()
}

/// Returns the reply to one message, or `None` if the message asks to close.
async fn answer(session: &mut ClientSession, message: &[u8]) -> Result<Option<String>, RequestError> {
    if message.len() > MAX_MESSAGE_BYTES {
        let size = message.len();
        let text = format!("the message has {size} bytes, and the most is {MAX_MESSAGE_BYTES}; send a smaller edit");
        return Err(RequestError::invalid(text));
    }
    let mut message: Value = serde_json::from_slice(message)
        .map_err(|error| RequestError::new(ErrorCode::InvalidJson, format!("the message is not JSON: {error}")))?;
    let data = message.get_mut("data").map(Value::take).unwrap_or_default();
    Ok(Some(match message["type"].as_str() {
        Some("reset") => reply("observation", session.reset(data)?),
        Some("step") => reply("observation", session.step(data).await?),
        Some("state") => reply("state", session.state()),
        Some("close") => return Ok(None),
        other => {
            let kind = excerpt(other.unwrap_or_default());
            let text = format!("the message's `type` is `{kind}`; expected reset, step, state or close");
            return Err(RequestError::new(ErrorCode::UnknownType, text));
        }
    }))
}

/// Returns the next text or binary message, or `None` once the client has gone. Reading also answers pings.
async fn receive(socket: &mut WebSocket) -> Option<Bytes> {
    loop {
        match socket.recv().await? {
            Ok(message @ (Message::Text(_) | Message::Binary(_))) => return Some(message.into_data()),
            Ok(_) => {}
            Err(error) => {
                let error = RequestError::invalid(format!("the connection ends: {error}"));
                let _ = socket.send(Message::text(reply("error", error))).await;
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

pub async fn serve_client(mut socket: WebSocket, shared: Arc<ServerState>) {
    let Some(permit) = shared.take_place() else {
        let (limit, message) = (shared.server.max_sessions, shared.why_full());
        let data = json!({"message": message, "code": ErrorCode::CapacityReached, "active_sessions": limit, "max_sessions": limit});
        let _ = socket.send(Message::text(reply("error", data))).await;
        return close(socket, close_code::AGAIN).await;
    };
    let (mut session, mut queued) = (ClientSession::new(&shared), VecDeque::new());
    loop {
        if queued.is_empty() {
            queued.extend(receive(&mut socket).await);
        }
        let Some(message) = queued.pop_front() else { return };
        let mut answering = std::pin::pin!(answer(&mut session, &message));
        let answered = loop {
            tokio::select! {
                biased;
                answered = &mut answering => break answered,
                // If the client leaves, returning drops the step, which ends its tools.
                next = receive(&mut socket), if queued.len() < MAX_QUEUED_MESSAGES => match next {
                    Some(next) => queued.push_back(next),
                    None => return,
                },
            }
        };
        let Some(text) = answered.unwrap_or_else(|error| Some(reply("error", error))) else {
            drop(permit);
            return close(socket, close_code::NORMAL).await;
        };
        if socket.send(Message::text(text)).await.is_err() {
            return;
        }
    }
}
