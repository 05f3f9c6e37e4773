//! A stand-in for a hosted model, on loopback: it gives its replies in turn, and remembers what it was asked.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::Project;

pub const KEY: &str = "secret-key-0123456789";

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    /// The last thing that the user says in it.
    pub fn prompt(&self) -> &str {
        self.body["contents"].as_array().unwrap().last().unwrap()["parts"][0]["text"].as_str().unwrap()
    }
}

/// A status, perhaps with a header after it, and a body. An empty status hangs up.
pub type Reply = (&'static str, String);

pub struct Mock {
    pub url: String,
    replies: Arc<Mutex<VecDeque<Reply>>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Gives `project` a key, and this server as Gemini's address.
    pub fn serving(project: &mut Project) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            replies: Arc::default(),
            requests: Arc::default(),
        };
        project.variables.extend([
            ("GEMINI_API_KEY".to_owned(), KEY.to_owned()),
            ("GOOGLE_GEMINI_BASE_URL".to_owned(), mock.url.clone()),
        ]);
        let (replies, requests) = (Arc::clone(&mock.replies), Arc::clone(&mock.requests));
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let head: Vec<_> =
                    (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let headers = head
                    .iter()
                    .filter_map(|line| line.split_once(": "))
                    .map(|(name, value)| (name.to_lowercase(), value.to_owned()));
                let headers: HashMap<_, _> = headers.collect();
                let mut body = vec![0; headers["content-length"].parse().unwrap()];
                stream.read_exact(&mut body).unwrap();
                let path = head[0].split(' ').nth(1).unwrap().to_owned();
                requests.lock().unwrap().push(Request { path, headers, body: serde_json::from_slice(&body).unwrap() });
                let (status, body) =
                    replies.lock().unwrap().pop_front().unwrap_or(("418 No reply is left", String::new()));
                if !status.is_empty() {
                    write!(
                        stream.get_mut(),
                        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    )
                    .unwrap();
                }
            }
        });
        mock
    }

    pub fn will(&self, replies: impl IntoIterator<Item = Reply>) -> &Self {
        self.replies.lock().unwrap().extend(replies);
        self
    }

    /// The requests since the last call.
    pub fn heard(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// `text` as Gemini sends it: in parts, after a thought.
pub fn ending(text: &str, reason: &str) -> Reply {
    let (head, tail) = text.split_at(text.len() / 2);
    let parts = json!([{"text": "[{\"hm\": 1}]", "thought": true}, {"text": head}, {"text": tail}]);
    let usage =
        json!({"promptTokenCount": 100, "candidatesTokenCount": 20, "thoughtsTokenCount": 3, "totalTokenCount": 123});
    ("200 OK", json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}], "usageMetadata": usage}).to_string())
}

pub fn mutations(offers: &[(&str, &str)]) -> String {
    let offer = |(original, mutated): &(&str, &str)| json!({"mutation_type": "TIMING_VIOLATION", "original_code": original, "mutated_code": mutated, "bug_description": format!("now it is {mutated}"), "fix_comment": "undo it"});
    json!({"mutations": offers.iter().map(offer).collect::<Value>()}).to_string()
}

pub fn offering(offers: &[(&str, &str)]) -> Reply {
    ending(&mutations(offers), "STOP")
}

pub fn editing(file: &str, original: &str, new: &str) -> Reply {
    ending(&json!({"explanation": "It checks the flag.", "file": file, "edits": [{"original_code": original, "new_code": new}]}).to_string(), "STOP")
}

pub fn failing(status: &'static str, message: &str, details: Value) -> Reply {
    (status, json!({"error": {"code": status[..3].parse::<u32>().unwrap(), "message": message, "status": "SOME", "details": details}}).to_string())
}
