//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::say;
use crate::campaign::Throughput;
use crate::tools::text::plain;

/// How often a line of progress is printed when standard error is not a terminal.
const LOG_PERIOD: Duration = Duration::from_secs(10);

pub struct Bar {
    bar: ProgressBar,
    logged: Option<Instant>,
    /// The number of seconds that the countdown last showed.
    waiting: u64,
}

impl Default for Bar {
    fn default() -> Self {
        let bar = if std::io::stderr().is_terminal() { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{spinner} {elapsed} {bar:24} {wide_msg}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_millis(120));
        Self { bar, logged: None, waiting: 0 }
    }
}

impl Bar {
    /// Prints a permanent line above the bar.
    pub fn line(&self, text: &str) {
        self.bar.suspend(|| say(plain(text.as_bytes())));
    }

    /// Shows `text` as the bar's message on a terminal, and prints it as a line in a log.
    pub fn announce(&self, text: &str) {
        if self.bar.is_hidden() { self.line(text) } else { self.bar.set_message(text.to_owned()) }
    }

    /// Shows `text` as the bar's message. A log does not get it.
    pub fn set_message(&self, text: String) {
        self.bar.set_message(text);
    }

    /// Shows the time left of a wait. A log gets a line at the start of the wait and at every tenth second.
    pub fn count_down(&mut self, seconds: u64, cause: &str) {
        let text = format!("waiting {seconds} s: {cause}");
        let is_new_wait = seconds >= std::mem::replace(&mut self.waiting, seconds);
        if self.bar.is_hidden() && (is_new_wait || seconds.is_multiple_of(10)) {
            self.line(&text);
        }
        self.set_message(text);
    }

    pub fn advance(&mut self, throughput: &Throughput, status: String) {
        self.bar.set_length((throughput.done + throughput.remaining) as u64);
        self.bar.set_position(throughput.done as u64);
        if throughput.done == 0 {
            return;
        }
        if self.bar.is_hidden() && self.logged.is_none_or(|logged| logged.elapsed() >= LOG_PERIOD) {
            self.logged = Some(Instant::now());
            self.line(&status);
        }
        self.bar.set_message(status);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
