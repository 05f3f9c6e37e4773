//! The HTTP routes. Those of OpenEnv keep no state: each request is an episode of its own.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Request, State, WebSocketUpgrade};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use schemars::schema_for;
use serde_json::{Value, json};

use super::session::{ClientSession, ErrorCode, RequestError, Reset};
use super::{MAX_MESSAGE_BYTES, ServerState, mcp, session, socket, web};
use crate::play::{Action, Observation, StepResponse};

const DESCRIPTION: &str = "Repair buggy Verilog with Verilator and Yosys, in at most twenty steps, for a reward.";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The version of OpenEnv's HTTP interface, which its validator reads from `info.version`.
const PROTOCOL_VERSION: &str = "1.0.0";

type SharedState = State<Arc<ServerState>>;
type Body = Result<Bytes, BytesRejection>;

pub fn router(shared: Arc<ServerState>) -> Router {
    let schemas = || json!({"action": schema_for!(Action), "observation": schema_for!(Observation), "state": schema_for!(session::SessionState)});
    let (tools, rule) = (&shared.server.tools, shared.server.reward_rule);
    let metadata =
        json!({"name": "bitmoth", "description": DESCRIPTION, "version": VERSION, "tools": tools, "reward_rule": rule});
    web::router()
        .route("/ws", get(upgrade))
        .route("/reset", post(reset))
        .route("/step", post(step))
        .route("/state", get(async || Json(session::SessionState::default())))
        .route("/health", get(async || Json(json!({"status": "healthy"}))))
        .route("/metadata", get(Json(metadata)))
        .route("/schema", get(async move || Json(schemas())))
        .route("/tasks", get(async |State(shared): SharedState| Json(shared.server.task_list())))
        .route("/openapi.json", get(async || Json(openapi())))
        .route("/mcp", post(mcp_message))
        .fallback(async || (StatusCode::NOT_FOUND, Json(json!({"detail": "no such route; /openapi.json lists them"}))))
        .layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
        .layer(middleware::from_fn_with_state(Arc::clone(&shared), check_access))
        .with_state(shared)
}

async fn check_access(State(shared): SharedState, request: Request, next: Next) -> Response {
    match shared.server.access.refusal(request.uri().path(), request.headers()) {
        Some((status, detail)) => {
            let mut response = (status, Json(json!({"detail": detail}))).into_response();
            // A browser then asks its user for the token, as a password.
            if status == StatusCode::UNAUTHORIZED && request.uri().path().starts_with("/web") {
                response
                    .headers_mut()
                    .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"bitmoth\""));
            }
            response
        }
        None => next.run(request).await,
    }
}

async fn upgrade(State(shared): SharedState, upgrade: WebSocketUpgrade) -> Response {
    // The protocol cannot skip a message, so one that is far too large ends the connection.
    let limit = 8 * MAX_MESSAGE_BYTES;
    let upgrade = upgrade.read_buffer_size(16 << 10).max_message_size(limit).max_frame_size(limit);
    upgrade.on_upgrade(|socket| socket::serve_client(socket, shared))
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        let status = match self.code {
            ErrorCode::ExecutionError => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        (status, Json(json!({"detail": [{"loc": ["body"], "msg": self.message, "type": self.code}]}))).into_response()
    }
}

fn parse_body(body: Body) -> Result<Value, RequestError> {
    let too_large =
        |error| RequestError::invalid(format!("{error}; a body may have at most {MAX_MESSAGE_BYTES} bytes"));
    match &*body.map_err(too_large)? {
        [] => Ok(Value::Null),
        body => serde_json::from_slice(body)
            .map_err(|error| RequestError::new(ErrorCode::InvalidJson, format!("the body is not JSON: {error}"))),
    }
}

async fn reset(State(shared): SharedState, body: Body) -> Result<Json<StepResponse>, RequestError> {
    ClientSession::new(&shared).reset(parse_body(body)?).map(Json)
}

/// Takes the first step of a new episode. Beside the action, the body names the task as it does for a reset.
async fn step(State(shared): SharedState, body: Body) -> Result<Json<StepResponse>, RequestError> {
    let (mut body, mut session) = (parse_body(body)?, ClientSession::new(&shared));
    let action = body.get_mut("action").ok_or_else(|| RequestError::invalid("the body needs an `action`"))?.take();
    let note = session::unknown_keys_note(&body);
    session.reset(body)?;
    let mut step = session.step(action).await?;
    step.observation.action_result += &note;
    Ok(Json(step))
}

async fn mcp_message(State(shared): SharedState, body: Body) -> Response {
    let answer = match parse_body(body) {
        Ok(request) => mcp::answer(&shared, &request).await,
        Err(error) => Some(json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": error.message}})),
    };
    answer.map_or(StatusCode::ACCEPTED.into_response(), |answer| Json(answer).into_response())
}

fn openapi() -> Value {
    let mut schemas = schemars::generate::SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let (answer, reset) =
        (schemas.subschema_for::<StepResponse>().to_value(), schemas.subschema_for::<Reset>().to_value());
    let step =
        json!({"allOf": [reset], "required": ["action"], "properties": {"action": schemas.subschema_for::<Action>()}});
    let responses = json!({"200": {"description": "What came of it", "content": content(answer)}, "422": {"description": "Bad input"}});
    let post_route = |summary: &str, body: Value| json!({"post": {"summary": summary, "requestBody": {"content": content(body)}, "responses": responses}});
    let simple_route = |method: &str, summary: &str| json!({method: {"summary": summary, "responses": {"200": {"description": summary}}}});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "bitmoth", "description": DESCRIPTION, "version": PROTOCOL_VERSION},
        "paths": {
            "/reset": post_route("The start of an episode", reset),
            "/step": post_route("The first step of a new episode; whole episodes are played on the WebSocket /ws", step),
            "/state": simple_route("get", "The state of no episode"),
            "/health": simple_route("get", "Whether the server is up"),
            "/metadata": simple_route("get", "The environment's name and version"),
            "/schema": simple_route("get", "The schemas of an action, an observation and a state"),
            "/tasks": simple_route("get", "The tasks"),
            "/mcp": simple_route("post", "The actions as tools of the Model Context Protocol"),
            "/web": simple_route("get", "The page on which a person plays"),
        },
        "components": {"schemas": schemas.take_definitions(true)},
    })
}
