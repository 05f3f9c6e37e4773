//! `bitmoth serve` on a free port, and an agent's connection to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use crate::support::{BINARY, Project};

pub struct Server {
    pub child: Child,
    pub address: String,
    /// What it printed before it was ready.
    pub said: String,
}

impl Server {
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        let mut child = project
            .command(BINARY)
            .args(["serve", "--port", "0"])
            .args(arguments)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !said.contains("serving") {
            assert_ne!(output.read_line(&mut said).unwrap(), 0, "{said}");
        }
        let address = format!("127.0.0.1:{}", said.trim().rsplit(':').next().unwrap());
        Self { child, address, said }
    }

    /// For tests of the rules, which are the same in either simulator.
    pub fn quick(project: &Project) -> Self {
        Self::start(project, &["--simulator", "icarus"])
    }

    /// The status of the handshake if it fails.
    pub fn connect_with(&self, headers: &[(&'static str, &str)]) -> Result<Agent, u16> {
        let mut request = format!("ws://{}/ws", self.address).into_client_request().unwrap();
        headers.iter().for_each(|(name, value)| _ = request.headers_mut().insert(*name, value.parse().unwrap()));
        match tungstenite::client(request, TcpStream::connect(&self.address).unwrap()) {
            Ok((socket, _)) => Ok(Agent(socket)),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(response.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }

    pub fn connect(&self) -> Agent {
        self.connect_with(&[]).unwrap()
    }

    pub fn play(&self, task: &str) -> Agent {
        let mut agent = self.connect();
        assert_eq!(agent.ask("reset", json!({"task_name": task}))["observation"]["task_name"], task);
        agent
    }

    /// `request` is a method and a path, perhaps with lines of headers after them.
    pub fn http(&self, request: &str, body: &str) -> (u16, Value) {
        let (line, headers) =
            request.split_once('\n').map_or((request, String::new()), |(line, header)| (line, format!("{header}\r\n")));
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(
            stream,
            "{line} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}",
            self.address,
            body.len()
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(self.child.id() as i32),
            nix::sys::signal::Signal::SIGTERM,
        );
        let _ = self.child.wait();
    }
}

pub struct Agent(pub WebSocket<TcpStream>);

impl Agent {
    pub fn send(&mut self, kind: &str, data: Value) {
        self.0.send(Message::text(json!({"type": kind, "data": data}).to_string())).unwrap();
    }

    /// The `data` of the next message.
    pub fn receive(&mut self) -> Value {
        serde_json::from_str::<Value>(self.0.read().unwrap().to_text().unwrap()).unwrap()["data"].take()
    }

    pub fn ask(&mut self, kind: &str, data: Value) -> Value {
        self.send(kind, data);
        self.receive()
    }

    pub fn act(&mut self, action: &str) -> Value {
        self.ask("step", json!({"action_type": action}))
    }

    #[track_caller]
    pub fn write(&mut self, target: &str, content: &str) -> &mut Self {
        let reply = self.ask("step", json!({"action_type": "write_file", "target": target, "new_content": content}));
        assert!(reply["observation"].is_object(), "{reply}");
        self
    }

    /// The last observation.
    #[track_caller]
    pub fn submit(&mut self) -> Value {
        let mut reply = self.act("submit");
        assert!(reply["done"] == true && reply["reward"] == reply["observation"]["cumulative_reward"], "{reply}");
        reply["observation"].take()
    }
}

pub fn task_file(task: &str, name: &str) -> String {
    std::fs::read_to_string(format!("{}/tasks/{task}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
