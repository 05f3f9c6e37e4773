//! A headless Chromium, driven through its DevTools socket on the loopback address.

use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use serde_json::{Value, json};
use tungstenite::WebSocket;
use tungstenite::stream::MaybeTlsStream;

use crate::support::eventually;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

pub struct Browser {
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    session: Option<Value>,
    has_loaded: bool,
    /// Every address that the page has asked for.
    pub requests: Vec<String>,
    _process: Process,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// Opens an HTML report.
    pub fn open(page: &Path) -> Self {
        let mut browser = Self::at(&format!("file://{}", page.display()));
        browser.waits_for("#count", " of ");
        browser
    }

    pub fn at(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let child = Command::new("chromium-headless-shell")
            .args(["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
            .args([
                "--disable-component-update",
                "--disable-sync",
                "--remote-debugging-port=0",
                "--window-size=1400,900",
            ])
            .args(geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        let process = Process(child.unwrap());
        let address = || {
            let text = std::fs::read_to_string(profile.path().join("DevToolsActivePort")).ok()?;
            text.split_once('\n').map(|(port, path)| format!("ws://127.0.0.1:{port}{path}"))
        };
        assert!(eventually(|| address().is_some()), "Chromium did not start");
        let socket = tungstenite::connect(address().unwrap()).unwrap().0;
        let mut browser = Self {
            socket,
            session: None,
            has_loaded: false,
            requests: Vec::new(),
            _process: process,
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session = Some(
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take(),
        );
        ["Runtime.enable", "Network.enable", "Log.enable", "Page.enable"]
            .into_iter()
            .for_each(|method| _ = browser.call(method, json!({})));
        browser.load("Page.navigate", json!({"url": url}));
        browser
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    /// Waits for the new page, since a script that is sent sooner can be lost with the old one.
    fn load(&mut self, method: &str, parameters: Value) {
        self.has_loaded = false;
        self.call(method, parameters);
        let has_loaded = eventually(|| {
            // Events are read only during a call, and this one does not go to the page.
            self.call("Browser.getVersion", json!({}));
            self.has_loaded
        });
        assert!(has_loaded, "the page did not load");
    }

    /// Fails on any error that the page has raised meanwhile.
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.socket.send(request.to_string().into()).unwrap();
        loop {
            let mut message: Value = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            match message["method"].as_str() {
                Some("Runtime.exceptionThrown") => panic!("{message}"),
                Some("Log.entryAdded") => assert_ne!(message["params"]["entry"]["level"], "error", "{message}"),
                Some("Network.requestWillBeSent") => {
                    self.requests.push(message["params"]["request"]["url"].to_string())
                }
                Some("Page.loadEventFired") => self.has_loaded = true,
                Some(_) => {}
                None => {
                    assert!(message["error"].is_null() && message["result"]["exceptionDetails"].is_null(), "{message}");
                    return message["result"].take();
                }
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
    }

    /// The text of each element that `selector` matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self
            .evaluate(&format!("[...document.querySelectorAll({})].map(node => node.textContent)", json!(selector)));
        serde_json::from_value(texts).unwrap()
    }

    #[track_caller]
    pub fn waits_for(&mut self, selector: &str, text: &str) {
        let shows = eventually(|| self.texts(selector).iter().any(|found| found.contains(text)));
        assert!(shows, "no `{text}` in {selector}: {:?}", self.texts(selector));
    }

    /// With the mouse, so that it fails on an element that is hidden or covered.
    pub fn click(&mut self, selector: &str) {
        let node = format!("document.querySelector({})", json!(selector));
        self.evaluate(&format!("{node}.scrollIntoView({{block: 'nearest'}}); new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"));
        let middle = self.evaluate(&format!(
            "(box => [box.x + box.width / 2, box.y + box.height / 2])({node}.getBoundingClientRect())"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": middle[0], "y": middle[1], "button": "left", "clickCount": 1}),
            );
        }
    }

    pub fn type_keys(&mut self, text: &str) {
        for key in text.chars() {
            self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key, "text": key}));
        }
    }
}
