//! Where requests go, and the key that they carry.

use std::net::IpAddr;

use anyhow::Result;
use reqwest::header::HeaderValue;
use reqwest::{RequestBuilder, Url};

use super::gemini;
use crate::config::{ModelSettings, Provider};
use crate::error::bad_input;
use crate::tools::process::secrets::{GEMINI_KEYS, OPENAI_KEY};

/// This type has no `Debug`, so that the key cannot be printed.
pub struct Endpoint {
    provider: Provider,
    pub url: Url,
    pub model: Option<String>,
    /// The name of the environment variable that held the key, and the key.
    key: Option<(&'static str, String)>,
}

/// An empty value counts as unset.
fn env_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Endpoint {
    pub fn of(settings: &ModelSettings) -> Result<Self> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let (base, model) = (given(&settings.base_url), given(&settings.model));
        let (base, model, keys) = match settings.provider {
            Provider::Gemini => (
                base.or_else(|| env_variable("GOOGLE_GEMINI_BASE_URL")).unwrap_or(gemini::DEFAULT_BASE_URL.to_owned()),
                Some(model.unwrap_or(gemini::DEFAULT_MODEL.to_owned())),
                &GEMINI_KEYS[..],
            ),
            Provider::Openai => {
                let unset =
                    || bad_input!("the provider `openai` needs `llm.base_url`, such as http://127.0.0.1:8080/v1");
                (base.or_else(|| env_variable("OPENAI_BASE_URL")).ok_or_else(unset)?, model, &[OPENAI_KEY][..])
            }
        };
        // The error does not quote the URL, since the URL may contain a secret.
        let is_plain = |url: &Url| {
            let has_credentials = !url.username().is_empty() || url.password().is_some();
            matches!(url.scheme(), "http" | "https") && url.query().is_none() && !has_credentials
        };
        let mut url = Url::parse(&base).ok().filter(is_plain).ok_or_else(|| {
            bad_input!("the model's base URL has to start with http:// or https://, and have no query, user or password; the key goes in {}", keys[0])
        })?;
        let path = url.path().trim_end_matches('/');
        url.set_path(&match settings.provider {
            Provider::Gemini => gemini::path(path, model.as_deref().unwrap_or_default()),
            Provider::Openai => format!("{}/chat/completions", if path.is_empty() { "/v1" } else { path }),
        });
        let key = keys.iter().find_map(|&name| Some((name, env_variable(name)?)));
        Ok(Self { provider: settings.provider, url, model, key })
    }

    pub fn is_local(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// Returns a description such as `gemini-flash-latest at example.com`.
    pub fn describe(&self) -> String {
        let warning = if self.url.scheme() == "http" && !self.is_local() { ", unencrypted" } else { "" };
        format!("{} at {}{warning}", self.model.as_deref().unwrap_or("the model"), self.url.authority())
    }

    /// Fails if a request would need a key and there is none.
    pub fn require_key(&self) -> Result<()> {
        if self.provider == Provider::Gemini && self.key.is_none() {
            return Err(bad_input!("Gemini needs a key; {}", self.key_remedy()));
        }
        Ok(())
    }

    pub fn authorised(&self, request: RequestBuilder) -> Result<RequestBuilder> {
        let Some((name, key)) = &self.key else { return self.require_key().map(|()| request) };
        let (header, value) = match self.provider {
            Provider::Gemini => ("x-goog-api-key", key.clone()),
            Provider::Openai => ("authorization", format!("Bearer {key}")),
        };
        let mut value = HeaderValue::from_str(&value)
            .map_err(|_| bad_input!("{name} has a character that no key has; set it again"))?;
        value.set_sensitive(true);
        Ok(request.header(header, value))
    }

    pub fn key_remedy(&self) -> String {
        match (&self.key, self.provider) {
            (Some((name, _)), _) => format!("set {name} to a valid one"),
            (None, Provider::Gemini) => "get one from Google AI Studio, and set GEMINI_API_KEY".to_owned(),
            (None, Provider::Openai) => format!("set {OPENAI_KEY}"),
        }
    }

    /// Redacts the key, which a server may quote. A key too short to be a secret stays, as it could be a word of code.
    pub fn without_key(&self, text: &str) -> String {
        match &self.key {
            Some((_, key)) if key.len() >= 8 => text.replace(key, "[the key]"),
            _ => text.to_owned(),
        }
    }
}
