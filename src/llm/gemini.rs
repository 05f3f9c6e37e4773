//! Gemini's `generateContent`.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ApiError, Completion, Prompt, Usage};

pub const DEFAULT_BASE_URL: &str = "https://generativelanguage.googleapis.com";
/// This alias is never retired. It exists only under `v1beta`.
pub const DEFAULT_MODEL: &str = "gemini-flash-latest";
/// The model's thinking tokens count against this limit too.
const DEFAULT_MAX_TOKENS: u32 = 32_768;

/// Returns the path of the request's URL. `base` may already end in an API version.
pub fn path(base: &str, model: &str) -> String {
    let version =
        if ["/v1", "/v1beta", "/v1alpha"].iter().any(|version| base.ends_with(version)) { "" } else { "/v1beta" };
    format!("{base}{version}/models/{}:generateContent", model.trim_start_matches("models/"))
}

pub fn body(question: &Prompt, max_tokens: Option<u32>) -> Value {
    let turns = question.turns.iter().zip(["user", "model"].iter().cycle());
    json!({
        "contents": turns.map(|(text, role)| json!({"role": role, "parts": [{"text": text}]})).collect::<Value>(),
        "systemInstruction": {"parts": [{"text": question.system}]},
        "generationConfig": {
            "maxOutputTokens": max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            "responseMimeType": "application/json",
            "responseJsonSchema": question.schema,
        },
    })
}

/// Gemini refuses a schema that is too complex, often with no more than "invalid argument". Bounds on lists and long
/// enums are the known causes, and the prompt says the same in words. Returns whether it took any out.
pub fn simplify_schema(body: &mut Value, error: &ApiError) -> bool {
    fn simplify(schema: &mut Value) -> bool {
        let Some(keys) = schema.as_object_mut() else { return false };
        let had_bound = ["maxItems", "minItems", "enum"].map(|key| keys.shift_remove(key).is_some()).contains(&true);
        keys.values_mut().fold(had_bound, |had_bound, inner| simplify(inner) | had_bound)
    }
    let may_mean_schema = ["schema", "invalid argument"].iter().any(|words| error.message.contains(words));
    may_mean_schema && simplify(&mut body["generationConfig"]["responseJsonSchema"])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn answer(reply: &Value) -> Completion {
    let candidate = &reply["candidates"][0];
    let answer_parts = items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true);
    let tokens = |name: &str| reply["usageMetadata"][name].as_u64().unwrap_or(0);
    let interruption = match (reply["promptFeedback"]["blockReason"].as_str(), candidate["finishReason"].as_str()) {
        (Some(reason), _) => Some(format!("the prompt was blocked ({reason})")),
        (None, None | Some("STOP")) => None,
        (None, Some("MAX_TOKENS")) => Some("it was cut off at `llm.max_tokens`".to_owned()),
        (None, Some(reason)) => Some(format!("it was blocked ({reason})")),
    };
    let answer_tokens = tokens("candidatesTokenCount") + tokens("thoughtsTokenCount");
    let usage = Usage { prompt_tokens: tokens("promptTokenCount"), answer_tokens, ..Usage::default() };
    Completion { text: answer_parts.filter_map(|part| part["text"].as_str()).collect(), interruption, usage }
}

pub fn api_error(error: &Value) -> ApiError {
    let details = || items(&error["details"]);
    let mut quotas =
        details().flat_map(|detail| items(&detail["violations"])).filter_map(|violation| violation["quotaId"].as_str());
    let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
    ApiError {
        is_bad_key: details().any(|detail| detail["reason"] == "API_KEY_INVALID")
            || error["message"].as_str().is_some_and(|message| message.starts_with("API key")),
        is_quota_spent: quotas.any(|quota| quota.contains("PerDay")),
        delay: delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        ..ApiError::default()
    }
}
