//! The JSON schema of the config file, for editors.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Settings;

/// The schema accepts what [`Settings::read`] takes without a warning, blanks and quoted numbers included.
pub fn schema() -> Value {
    // Editors know draft 7 best.
    let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<Settings>().to_value();
    for key in schema["properties"].as_object_mut().into_iter().flat_map(|keys| keys.values_mut()) {
        let is_number = ["integer", "number"].iter().any(|kind| key["type"][0] == *kind);
        let text = if is_number { r"^\s*([0-9]+(\.[0-9]+)?)?\s*$" } else { r"^\s*$" };
        let [description, _] = ["description", "default"].map(|name| key.as_object_mut()?.shift_remove(name));
        *key = json!({"description": description, "anyOf": [key, {"type": ["string", "null"], "pattern": text}]});
    }
    schema["title"] = json!("bitmoth config");
    schema["description"] = json!("Relative paths start at this file's folder.");
    schema["required"] = json!(["target_files"]);
    schema["patternProperties"] = json!({"^[$_/]": {}});
    schema["additionalProperties"] = json!(false);
    schema
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_key_is_described() {
        let schema = super::schema();
        let keys = schema["properties"].as_object().unwrap();
        assert!(keys.contains_key("sim_command"));
        for (name, key) in keys {
            assert!(key["description"].is_string(), "`{name}` has no doc comment");
        }
    }
}
