//! Asks a language model for an answer in JSON, with a rate limit, retries and a cache.

mod cache;
mod endpoint;
mod gemini;
mod openai;
pub mod partial_json;
mod rate_limit;

use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use endpoint::Endpoint;
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::config::{ModelSettings, Provider};
use crate::tools::text::{counted, excerpt, plain};

const DEFAULT_RETRIES: u32 = 10;
/// A server that is unreachable, times out or does not speak the protocol gets fewer retries.
const CONNECTION_RETRIES: u32 = 2;
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// If a server asks for a longer wait than this, the quota counts as spent.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(900);
const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Debug, Clone)]
pub struct Prompt {
    pub system: &'static str,
    /// The messages of the conversation. They alternate between the user and the model, and the user starts.
    pub turns: Vec<String>,
    pub schema: Value,
}

/// Returns the JSON schema of an object that has all of these `properties` and no others.
pub fn object_schema(properties: Value) -> Value {
    let required: Vec<_> =
        properties.as_object().into_iter().flat_map(|properties| properties.keys().cloned()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    /// Why the model stopped before it was done, if it did.
    pub interruption: Option<String>,
    #[serde(skip)]
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub requests: u64,
    /// How many answers came from the cache.
    pub cached: u64,
    pub prompt_tokens: u64,
    /// This count includes the model's thinking tokens.
    pub answer_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.cached += other.cached;
        self.prompt_tokens += other.prompt_tokens;
        self.answer_tokens += other.answer_tokens;
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { requests, cached, prompt_tokens, answer_tokens } = *self;
        let (requests, total) = (counted(requests as usize, "request"), prompt_tokens + answer_tokens);
        write!(out, "{total} tokens ({prompt_tokens} in, {answer_tokens} out) in {requests}")?;
        if cached > 0 { write!(out, ", and {cached} from the cache") } else { Ok(()) }
    }
}

/// What an unsuccessful reply says, in terms that all providers share.
#[derive(Debug, Default)]
struct ApiError {
    message: String,
    is_bad_key: bool,
    is_quota_spent: bool,
    /// How long the server asks us to wait.
    delay: Option<Duration>,
}

/// A callback for each second of a wait. It receives the seconds left, down to 0, and the reason for the wait.
pub type Countdown<'c> = &'c (dyn Fn(u64, &str) + Sync);

pub struct Model {
    pub endpoint: Endpoint,
    client: reqwest::Client,
    settings: ModelSettings,
    cache: Option<PathBuf>,
}

impl Model {
    /// Sends nothing yet. Answers are kept in the folder `cache`.
    pub fn new(settings: &ModelSettings, cache: Option<PathBuf>) -> Result<Self> {
        let endpoint = Endpoint::of(settings)?;
        // Another call may have installed the crypto provider already.
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but the default provider takes minutes to compile"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry the key, and the design, to a host that the user has not chosen.
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("bitmoth/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(20))
            .timeout(Duration::from_secs(settings.timeout.map_or(600, |seconds| seconds.get().into())));
        if endpoint.is_local() {
            client = client.no_proxy();
        }
        if endpoint.url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let client = client.build().context("cannot set up TLS; are the system's certificates installed?")?;
        Ok(Self { endpoint, client, settings: settings.clone(), cache })
    }

    /// Returns what tells this model's answers from another's: its name, or else its address, and their longest length.
    pub fn identity(&self) -> (String, Option<u32>) {
        (
            self.endpoint.model.clone().unwrap_or_else(|| self.endpoint.describe()),
            self.settings.max_tokens.map(u32::from),
        )
    }

    fn body(&self, question: &Prompt) -> Value {
        let max_tokens = self.settings.max_tokens.map(u32::from);
        match self.settings.provider {
            Provider::Gemini => gemini::body(question, max_tokens),
            Provider::Openai => openai::body(question, self.endpoint.model.as_deref(), max_tokens),
        }
    }

    /// Returns the cached answer to `question`, if there is one.
    pub fn recall(&self, question: &Prompt) -> Result<Option<Completion>> {
        let Some(folder) = &self.cache else { return Ok(None) };
        let answer = cache::read(folder, &self.endpoint.url, &self.body(question))?;
        Ok(answer.map(|answer| Completion { usage: Usage { cached: 1, ..Usage::default() }, ..answer }))
    }

    /// Sends `question`. An answer that is blocked or empty has no text, and is no error.
    pub async fn ask(&self, question: &Prompt, countdown: Countdown<'_>) -> Result<Completion> {
        let (body, retries) = (self.body(question), self.settings.retries.unwrap_or(DEFAULT_RETRIES));
        let mut sent = body.clone();
        let per_minute = self.settings.requests_per_minute.map_or(rate_limit::DEFAULT_PER_MINUTE, u32::from);
        let rate_limited = format!("the limit is {per_minute} a minute");
        for tried in 0.. {
            wait_until(rate_limit::reserve(per_minute), &rate_limited, countdown).await;
            let (cause, delay, max_retries) = match self.post(&sent).await?.map(with_true_status) {
                Ok((StatusCode::BAD_REQUEST, reply, _)) if self.adapt(&mut sent, &self.parse_error(&reply)) => continue,
                Ok((status, reply, _)) if status.is_success() => {
                    if let Some(answer) = self.parse_answer(&reply) {
                        if let Some(folder) = self.cache.as_ref().filter(|_| !answer.text.trim().is_empty()) {
                            cache::write(folder, &self.endpoint.url, &body, &answer)?;
                        }
                        return Ok(answer);
                    }
                    let reply = excerpt(&plain(reply.as_bytes()));
                    (format!("the reply is not the service's JSON: {reply}"), None, CONNECTION_RETRIES)
                }
                Ok((status, reply, retry_after)) => {
                    let error = self.parse_error(&reply);
                    let delay = error.delay.or(retry_after);
                    (self.retry_reason(status, ApiError { delay, ..error })?, delay, retries)
                }
                Err(error) if error.is_timeout() => ("no answer came in time".to_owned(), None, CONNECTION_RETRIES),
                Err(error) => {
                    let max_retries = if error.is_connect() { CONNECTION_RETRIES } else { retries };
                    (format!("the connection failed: {}", anyhow!(error).root_cause()), None, max_retries)
                }
            };
            if tried >= max_retries.min(retries) {
                let model = self.endpoint.describe();
                bail!("{model}: {cause}; check `llm.base_url` and the network, or try again later");
            }
            let backoff = Duration::from_secs(1 << tried.min(6)).min(MAX_BACKOFF).mul_f64(1.0 + fastrand::f64() / 4.0);
            wait_until(Instant::now() + delay.unwrap_or(backoff), &cause, countdown).await;
        }
        bail!("{} does not answer", self.endpoint.describe())
    }

    /// Takes out of a refused `body` what some models do not accept. Returns whether there was any such thing.
    fn adapt(&self, body: &mut Value, error: &ApiError) -> bool {
        match self.settings.provider {
            Provider::Gemini => gemini::simplify_schema(body, error),
            Provider::Openai => openai::rename_limit(body, error),
        }
    }

    /// Sends one request. Returns the status, the reply with our key redacted, and the delay in `Retry-After`.
    async fn post(&self, body: &Value) -> Result<reqwest::Result<(StatusCode, String, Option<Duration>)>> {
        let request = self.endpoint.authorised(self.client.post(self.endpoint.url.clone()))?.json(body);
        Ok(async {
            let (mut response, mut reply) = (request.send().await?, Vec::new());
            while let Some(piece) = response.chunk().await?.filter(|_| reply.len() < MAX_REPLY_BYTES) {
                reply.extend_from_slice(&piece);
            }
            let delay = response.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let text = self.endpoint.without_key(&String::from_utf8_lossy(&reply));
            Ok((response.status(), text, delay.map(Duration::from_secs)))
        }
        .await)
    }

    fn parse_answer(&self, reply: &str) -> Option<Completion> {
        let reply = serde_json::from_str(reply).ok().filter(Value::is_object)?;
        let mut answer =
            if self.settings.provider == Provider::Gemini { gemini::answer(&reply) } else { openai::answer(&reply) };
        answer.usage.requests = 1;
        Some(answer)
    }

    fn parse_error(&self, reply: &str) -> ApiError {
        let parsed = serde_json::from_str::<Value>(reply).unwrap_or_default();
        let error = &parsed["error"];
        let message = excerpt(&plain(error["message"].as_str().or(error.as_str()).unwrap_or(reply).as_bytes()));
        match self.settings.provider {
            Provider::Gemini => ApiError { message, ..gemini::api_error(error) },
            Provider::Openai => ApiError { message, ..openai::api_error(error) },
        }
    }

    /// Describes an error that is worth a retry. Any other error is returned as `Err`, with its remedy.
    fn retry_reason(&self, status: StatusCode, api_error: ApiError) -> Result<String> {
        let ApiError { message, is_bad_key, is_quota_spent, delay } = api_error;
        let model = self.endpoint.describe();
        match status.as_u16() {
            code if is_bad_key || matches!(code, 401 | 403) => {
                bail!("{model} refuses the key ({message}); {}", self.endpoint.key_remedy())
            }
            _ if is_quota_spent || delay.is_some_and(|delay| delay > MAX_RETRY_DELAY) => {
                bail!(
                    "{model}: the key's quota is spent for now ({message}); run again tomorrow, or use another `llm.model` or a paid key"
                )
            }
            404 | 410 => bail!(
                "there is no {model} ({message}); it may be retired, so set `llm.model` to a current one, or check `llm.base_url`"
            ),
            300..400 => bail!("{model} redirects, which is not followed; set `llm.base_url` to where the service is"),
            408 | 429 | 500 | 502..=504 | 529 => Ok(format!("the server answers {}: {message}", status.as_u16())),
            code => bail!("{model} refuses the request with {code}: {message}"),
        }
    }
}

/// Some servers and gateways answer 200 with an error. Such a reply gets the status that its error names, or else 400.
fn with_true_status(
    (status, reply, delay): (StatusCode, String, Option<Duration>),
) -> (StatusCode, String, Option<Duration>) {
    let parsed = serde_json::from_str::<Value>(&reply).unwrap_or_default();
    let error = &parsed["error"];
    if !status.is_success() || !(error.is_object() || error.as_str().is_some_and(|text| !text.is_empty())) {
        return (status, reply, delay);
    }
    let code = error["code"].as_u64().or(error["code"].as_str().and_then(|code| code.parse().ok()));
    let named = code.filter(|code| (400..600).contains(code)).and_then(|code| StatusCode::from_u16(code as u16).ok());
    (named.unwrap_or(StatusCode::BAD_REQUEST), reply, delay)
}

async fn wait_until(end: Instant, cause: &str, countdown: Countdown<'_>) {
    while let Some(left) = end.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
        let seconds = left.as_secs_f64().ceil() as u64;
        countdown(seconds, cause);
        tokio::time::sleep_until(end - Duration::from_secs(seconds - 1)).await;
        if seconds == 1 {
            countdown(0, cause);
        }
    }
}
