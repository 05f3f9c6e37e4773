//! The chat-completions protocol, as OpenAI, llama.cpp and others speak it.

use serde_json::{Value, json};

use super::{ApiError, Completion, Prompt, Usage};

pub fn body(question: &Prompt, model: Option<&str>, max_tokens: Option<u32>) -> Value {
    let turns = question.turns.iter().map(String::as_str).zip(["user", "assistant"].into_iter().cycle());
    let messages = [(question.system, "system")].into_iter().chain(turns);
    let mut body = json!({
        "messages": messages.map(|(content, role)| json!({"role": role, "content": content})).collect::<Value>(),
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": question.schema}},
    });
    // Both keys are optional: a server with one model needs no name, and every server has a limit of its own.
    model.into_iter().for_each(|model| body["model"] = model.into());
    max_tokens.into_iter().for_each(|limit| body["max_tokens"] = limit.into());
    body
}

/// OpenAI's reasoning models want the limit under another name, which many other servers ignore without a word.
/// So it is renamed only once an `error` asks for that.
pub fn rename_limit(body: &mut Value, error: &ApiError) -> bool {
    const NEWER_NAME: &str = "max_completion_tokens";
    let keys = body.as_object_mut().filter(|_| error.message.contains(NEWER_NAME));
    keys.and_then(|keys| keys.remove("max_tokens").map(|limit| keys.insert(NEWER_NAME.to_owned(), limit))).is_some()
}

pub fn answer(reply: &Value) -> Completion {
    let choice = &reply["choices"][0];
    let tokens = |name: &str| reply["usage"][name].as_u64().unwrap_or(0);
    let interruption = match choice["finish_reason"].as_str() {
        _ if choice["message"]["refusal"].is_string() => Some("it was blocked (a refusal)".to_owned()),
        None | Some("stop") => None,
        Some("length") => Some("it was cut off at `llm.max_tokens`, or at the model's own limit".to_owned()),
        Some(reason) => Some(format!("it was blocked ({reason})")),
    };
    let (prompt_tokens, answer_tokens) = (tokens("prompt_tokens"), tokens("completion_tokens"));
    let usage = Usage { prompt_tokens, answer_tokens, ..Usage::default() };
    Completion { text: choice["message"]["content"].as_str().unwrap_or_default().to_owned(), interruption, usage }
}

pub fn api_error(error: &Value) -> ApiError {
    ApiError {
        is_bad_key: error["code"] == "invalid_api_key",
        is_quota_spent: error["code"] == "insufficient_quota",
        ..ApiError::default()
    }
}
