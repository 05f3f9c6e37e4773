//! The page on which a person plays. It takes its steps through the tools of `/mcp`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path as Part, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::ServerState;
use super::session::RequestError;
use crate::error::bad_input;
use crate::play::{GradingTool, StepResponse};

/// Debian's package `libjs-codemirror` puts the editor here.
const USUAL_EDITOR: &str = "/usr/share/javascript/codemirror";
/// The page may load nothing from elsewhere, and run no script but its own files. CodeMirror sets styles on elements.
const POLICY: &str =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// CodeMirror 5, with its mode for Verilog. Without it, the page has a plain text area.
#[derive(Default)]
pub struct Editor {
    script: String,
    style: String,
}

impl Editor {
    /// Reads the editor from `folder`, or else from where Debian has it, if it is there.
    pub fn find(folder: Option<&Path>) -> Result<Self> {
        let root = folder.unwrap_or(Path::new(USUAL_EDITOR));
        let read = |name: &str| std::fs::read_to_string(root.join(name)).map_err(|error| format!("{name}: {error}"));
        let found = || {
            Ok::<_, String>(Self {
                script: read("lib/codemirror.js")? + "\n" + &read("mode/verilog/verilog.js")?,
                style: read("lib/codemirror.css")?,
            })
        };
        match (found(), folder) {
            (Err(cause), Some(_)) => Err(bad_input!(
                "{} does not hold CodeMirror 5 ({cause}); `npm install codemirror@5` has it",
                root.display()
            )),
            (found, _) => Ok(found.unwrap_or_default()),
        }
    }
}

fn file(kind: &str, text: &str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8")),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    (headers, text.to_owned()).into_response()
}

/// Returns where an episode stands, with the logs that a person has in front of them anyway. It costs no step.
async fn episode(State(shared): State<Arc<ServerState>>, Part(id): Part<String>) -> Result<Json<Value>, RequestError> {
    let session = shared.episodes.find(&id)?;
    let session = session.lock().await;
    let episode = session.episode().ok_or_else(|| RequestError::invalid("there is no episode"))?;
    let (progress, observation) = (&episode.progress, StepResponse::after(episode, None, "").observation);
    let testbench = progress.has_seen_testbench.then_some(&progress.testbench);
    let logs = GradingTool::ALL.map(|tool| &progress.check(tool).log);
    Ok(Json(json!({"observation": observation, "design": progress.design, "testbench": testbench, "logs": logs})))
}

pub fn router() -> Router<Arc<ServerState>> {
    let page = || get(async || file("html", include_str!("../../assets/web/index.html")));
    let close = async |State(shared): State<Arc<ServerState>>, Part(id): Part<String>| {
        shared.episodes.close(&id);
        StatusCode::NO_CONTENT
    };
    Router::new()
        .route("/web", page())
        .route("/web/", page())
        .route("/web/play.js", get(async || file("javascript", include_str!("../../assets/web/play.js"))))
        .route("/web/waves.js", get(async || file("javascript", include_str!("../../assets/web/waves.js"))))
        .route("/web/play.css", get(async || file("css", include_str!("../../assets/web/play.css"))))
        .route(
            "/web/editor.js",
            get(async |State(shared): State<Arc<ServerState>>| file("javascript", &shared.server.editor.script)),
        )
        .route(
            "/web/editor.css",
            get(async |State(shared): State<Arc<ServerState>>| file("css", &shared.server.editor.style)),
        )
        .route("/web/episodes/{id}", get(episode).delete(close))
}
