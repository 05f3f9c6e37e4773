//! The actions as tools of the Model Context Protocol. The transport has no sessions: `reset` returns the id of an
//! episode, and every other tool takes it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::ServerState;
use super::session::{ClientSession, ErrorCode, RequestError};
use crate::play::{ActionType, MAX_STEPS};
use crate::pool::lock;
use crate::tools::text::excerpt;

/// The revisions of the protocol that are spoken here, the newest first.
const REVISIONS: [&str; 3] = ["2025-11-25", "2025-06-18", "2025-03-26"];
/// An episode that has been idle for this long gives way when the server is full.
const PATIENCE: Duration = Duration::from_secs(600);

type SharedSession = Arc<tokio::sync::Mutex<ClientSession>>;

struct OpenEpisode {
    session: SharedSession,
    last_used: Instant,
    _place: OwnedSemaphorePermit,
}

/// The unfinished episodes that have no connection of their own, by their ids.
#[derive(Default)]
pub struct OpenEpisodes(Mutex<HashMap<String, OpenEpisode>>);

impl OpenEpisodes {
    pub fn find(&self, id: &str) -> Result<SharedSession, RequestError> {
        let mut all = lock(&self.0);
        let unknown = || RequestError::invalid("no open episode has this `episode_id`; start one with `reset`");
        let episode = all.get_mut(id).ok_or_else(unknown)?;
        episode.last_used = Instant::now();
        Ok(Arc::clone(&episode.session))
    }

    pub fn close(&self, id: &str) {
        lock(&self.0).remove(id);
    }

    /// Ends the episode that has been idle for longest, if it has been for long enough.
    pub fn make_room(&self) {
        let mut all = lock(&self.0);
        let oldest = all.values().map(|episode| episode.last_used).min().filter(|used| used.elapsed() > PATIENCE);
        all.retain(|_, episode| Some(episode.last_used) != oldest);
    }
}

fn tools() -> Value {
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties, "required": required}});
    let action = |&(action, effect): &(ActionType, &str)| {
        let mut properties =
            json!({"episode_id": {"type": "string", "description": "The id that `reset` has returned."}});
        let fields = [("line_number", "integer"), ("end_line_number", "integer"), ("new_content", "string")];
        let fields = Vec::from_iter(fields.into_iter().filter(|(field, _)| effect.contains(&format!("`{field}`"))));
        fields.iter().for_each(|(field, kind)| properties[field] = json!({"type": kind}));
        if action.is_edit() {
            properties["target"] = json!({"type": "string", "enum": ["design", "testbench"], "default": "design"});
        }
        tool(
            &action.to_string(),
            effect,
            properties,
            &Vec::from_iter(["episode_id"].into_iter().chain(fields.iter().map(|(field, _)| *field))),
        )
    };
    let start = format!(
        "Start an episode of at most {MAX_STEPS} steps, on a task that is named or drawn. Each other tool is a step, and costs 0.01."
    );
    let others = [
        tool("list_tasks", "List the tasks.", json!({}), &[]),
        tool("reset", &start, json!({"task_name": {"type": "string"}, "seed": {"type": "integer", "minimum": 0}}), &[]),
    ];
    others.into_iter().chain(ActionType::EXPLAINED.iter().map(action)).collect()
}

async fn call(shared: &Arc<ServerState>, name: &str, mut arguments: Value) -> Result<Value, RequestError> {
    let (id, step) = match name {
        "list_tasks" => return Ok(json!({"tasks": shared.server.task_list()})),
        "reset" => {
            let full = || RequestError::new(ErrorCode::CapacityReached, shared.why_full());
            let (_place, mut session) = (shared.take_place().ok_or_else(full)?, ClientSession::new(shared));
            // The id is all that guards an episode, so a client may not choose it.
            let id = uuid::Uuid::new_v4().to_string();
            arguments["episode_id"] = id.clone().into();
            let step = session.reset(arguments)?;
            let episode = OpenEpisode { session: Arc::new(session.into()), last_used: Instant::now(), _place };
            lock(&shared.episodes.0).insert(id.clone(), episode);
            (id, step)
        }
        _ => {
            let id = arguments["episode_id"].as_str().unwrap_or_default().to_owned();
            arguments["action_type"] = name.into();
            let step = shared.episodes.find(&id)?.lock().await.step(arguments).await?;
            if step.done {
                shared.episodes.close(&id);
            }
            (id, step)
        }
    };
    Ok(json!({"episode_id": id, "observation": step.observation, "reward": step.reward, "done": step.done}))
}

/// Returns what a model reads of a `result`. That leaves out empty fields, and those that repeat another.
fn for_reading(mut result: Value) -> String {
    if let Some(observation) = result.get_mut("observation").and_then(Value::as_object_mut) {
        observation.retain(|key, value| *value != "" && !matches!(key.as_str(), "design_code" | "waveform"));
    }
    result.to_string()
}

/// Returns the answer to a message of JSON-RPC, or `None` if it is a notification.
pub async fn answer(shared: &Arc<ServerState>, request: &Value) -> Option<Value> {
    let (parameters, error) =
        (&request["params"], |code: i32, message: String| ("error", json!({"code": code, "message": message})));
    let (key, value) = match request["method"].as_str() {
        None => error(-32600, "the request has no `method`".to_owned()),
        Some(method) if method.starts_with("notifications/") => return None,
        Some("initialize") => {
            let revision =
                REVISIONS.into_iter().find(|known| parameters["protocolVersion"] == *known).unwrap_or(REVISIONS[0]);
            let server = json!({"name": "bitmoth", "version": env!("CARGO_PKG_VERSION")});
            ("result", json!({"protocolVersion": revision, "capabilities": {"tools": {}}, "serverInfo": server}))
        }
        Some("ping") => ("result", json!({})),
        Some("tools/list") => ("result", json!({"tools": tools()})),
        Some("tools/call") => {
            let name = parameters["name"].as_str().unwrap_or_default();
            let arguments = Value::Object(parameters["arguments"].as_object().cloned().unwrap_or_default());
            let content = |text: String| json!([{"type": "text", "text": text}]);
            if tools().as_array().into_iter().flatten().all(|tool| tool["name"] != name) {
                error(-32602, format!("there is no tool `{}`; `tools/list` has them all", excerpt(name)))
            } else {
                match call(shared, name, arguments).await {
                    Ok(result) => (
                        "result",
                        json!({"content": content(for_reading(result.clone())), "structuredContent": result, "isError": false}),
                    ),
                    Err(refusal) => ("result", json!({"content": content(refusal.message), "isError": true})),
                }
            }
        }
        Some(method) => error(-32601, format!("there is no method `{}`", excerpt(method))),
    };
    Some(json!({"jsonrpc": "2.0", "id": request["id"], key: value}))
}
