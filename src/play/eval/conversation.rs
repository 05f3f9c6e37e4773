//! What a model is told in an episode, and how its answers become actions.

use anyhow::Result;
use serde_json::json;

use super::Transcript;
use crate::error::bad_input;
use crate::llm::{Completion, Prompt, object_schema, partial_json};
use crate::play::observation::numbered;
use crate::play::{Action, ActionType, Observation, Target, Task, TaskKind};
use crate::tools::text::excerpt;

/// The model sees this many of its latest turns in full. Of older ones it sees how they begin, so a prompt stays short.
const FULL_TURNS: usize = 3;

pub fn briefing(task: &Task) -> String {
    let actions =
        String::from_iter(ActionType::EXPLAINED.iter().map(|(action, effect)| format!("- {action}: {effect}\n")));
    format!("Actions:\n{actions}\nYour task is to {}.\n\n{}", task.spec.kind.describe(), task.description())
}

/// The message of a view only names a field of the observation, so the model gets what is in that field.
pub fn result(observation: Observation) -> String {
    match observation.testbench_code + &observation.log_output {
        shown if shown.is_empty() => observation.action_result,
        shown => shown,
    }
}

/// Only the last message has the code, as it now is.
pub fn prompt(transcript: &Transcript, task: &Task) -> Prompt {
    let mut turns = vec![transcript.briefing.clone()];
    for (at, turn) in transcript.turns.iter().enumerate() {
        let is_recent = at + FULL_TURNS >= transcript.turns.len();
        turns.extend([&turn.answer, &turn.result].map(|text| if is_recent { text.clone() } else { excerpt(text) }));
    }
    let progress = &transcript.progress;
    let files =
        if task.spec.kind == TaskKind::Repair { &[Target::Design][..] } else { &[Target::Design, Target::Testbench] };
    if let Some(last) = turns.last_mut() {
        last.extend(
            files.iter().map(|&file| format!("\n\n{} is now:\n{}", file.file_name(), numbered(progress.text(file)))),
        );
        *last += &format!("\n\nYou have taken {} of {} steps.", progress.steps, crate::play::MAX_STEPS);
    }
    // A strict schema has to require every key, so those that an action does not need may be null.
    let properties = json!({
        "action_type": {"type": "string", "enum": ActionType::EXPLAINED.map(|(action, _)| action)},
        "target": {"type": "string", "enum": files},
        "line_number": {"type": ["integer", "null"]},
        "end_line_number": {"type": ["integer", "null"]},
        "new_content": {"type": ["string", "null"]},
    });
    Prompt { system: include_str!("../../../assets/prompts/play.md"), turns, schema: object_schema(properties) }
}

pub fn action_in(answer: &Completion) -> Result<Action> {
    let cause = answer.interruption.as_deref().unwrap_or("it is not one JSON object");
    let object =
        partial_json::object(&answer.text).ok_or_else(|| bad_input!("the answer is no action, since {cause}"))?;
    serde_json::from_value(object)
        .map_err(|error| bad_input!("the answer is no action: {}", excerpt(&error.to_string())))
}
