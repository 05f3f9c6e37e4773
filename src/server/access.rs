//! Who may talk to the server.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, Uri, header};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

#[derive(Debug, Default)]
pub struct Access {
    pub token: Option<String>,
    /// The origins of the web pages that may connect, such as `https://lab.example`.
    pub origins: Vec<String>,
}

/// Compares in constant time, so that timing does not reveal where the two differ.
fn is_same_secret(given: &[u8], secret: &[u8]) -> bool {
    given.len() == secret.len()
        && given.iter().zip(secret).fold(0, |differences, (left, right)| differences | left ^ right) == 0
}

/// Returns the bearer token, or the password of basic authentication, which a client can carry in its URL.
fn credential(authorization: &str) -> Option<Vec<u8>> {
    let (scheme, value) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    let pair = BASE64_STANDARD.decode(value.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    pair.splitn(2, |&byte| byte == b':').nth(1).map(<[u8]>::to_vec)
}

/// Some client libraries send the server's own address as their origin. A name other than
/// `localhost` does not count, since DNS rebinding lets a page make its own name lead to this machine.
fn is_own_origin(origin: &str, host: Option<&str>) -> bool {
    origin.parse::<Uri>().ok().and_then(|uri| uri.into_parts().authority).is_some_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        Some(authority.as_str()) == host && (name == "localhost" || name.parse::<IpAddr>().is_ok())
    })
}

impl Access {
    /// Returns why a request is refused, if it is.
    pub fn refusal(&self, path: &str, headers: &HeaderMap) -> Option<(StatusCode, &'static str)> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let is_foreign = |origin: &str| {
            !is_own_origin(origin, text(header::HOST))
                && !self.origins.iter().any(|allowed| allowed.trim_end_matches('/') == origin)
        };
        if text(header::ORIGIN).is_some_and(is_foreign) {
            let detail = "a web page may not connect; start the server with --allow-origin to let it";
            return Some((StatusCode::FORBIDDEN, detail));
        }
        // A container's health check has no token.
        let token = self.token.as_ref().filter(|_| path != "/health")?;
        let given = text(header::AUTHORIZATION).and_then(credential);
        let is_known = given.is_some_and(|given| is_same_secret(&given, token.as_bytes()));
        let detail = "this server needs its token; send the header `Authorization: Bearer TOKEN`";
        (!is_known).then_some((StatusCode::UNAUTHORIZED, detail))
    }
}
