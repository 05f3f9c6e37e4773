//! Takes the terminal over, and gives it back however we end.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::style::Print;
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use nix::sys::signal::{Signal, killpg, raise};
use nix::unistd::{getpgrp, getsid};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use regex::{Captures, Regex};

use super::colour_depth::ColourDepth;

/// Asks for clicks and the wheel, but not for every movement, which would wake us for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static IS_RAW: AtomicBool = AtomicBool::new(false);

fn enter_raw_screen() -> io::Result<()> {
    enable_raw_mode()?;
    IS_RAW.store(true, Ordering::SeqCst);
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON))
}

/// A terminal that has gone away needs no restoring, so errors are dropped.
pub fn restore() {
    if IS_RAW.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), Print(MOUSE_OFF), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Suspends this process until the shell continues it. Does nothing if there is no shell to do that.
pub fn suspend_self() -> Result<()> {
    if getsid(None)? != getpgrp() {
        raise(Signal::SIGSTOP)?;
    }
    Ok(())
}

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<FrameWriter>>,
    depth: ColourDepth,
}

impl Terminal {
    pub fn enter(depth: ColourDepth) -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        let terminal = Self { screen: Self::blank_screen(depth)?, depth };
        enter_raw_screen()?;
        Ok(terminal)
    }

    fn blank_screen(depth: ColourDepth) -> io::Result<ratatui::Terminal<CrosstermBackend<FrameWriter>>> {
        ratatui::Terminal::new(CrosstermBackend::new(FrameWriter { frame: Vec::new(), depth }))
    }

    pub fn size(&self) -> Result<Size> {
        Ok(self.screen.size()?)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> Result<()> {
        // A panic on another thread has given the terminal back.
        ensure!(IS_RAW.load(Ordering::SeqCst), "bitmoth has met a fault of its own; the results so far are stored");
        self.screen.draw(|frame| {
            paint(frame.buffer_mut());
            self.depth.reduce(frame.buffer_mut());
        })?;
        Ok(())
    }

    /// Forgets what is on the screen, so that the next frame is drawn whole.
    pub fn repaint(&mut self) -> Result<()> {
        self.screen = Self::blank_screen(self.depth)?;
        Ok(execute!(io::stdout(), Clear(ClearType::All))?)
    }

    /// Takes the terminal again, and returns its size, which may have changed meanwhile.
    pub fn resume(&mut self) -> Result<Event> {
        enter_raw_screen()?;
        self.repaint()?;
        self.size().map(|size| Event::Resize(size.width, size.height))
    }

    /// Sends SIGTSTP to the whole job, as Ctrl-Z does, so that a `make` that started us stops too. The caller must call
    /// [`Self::suspend`] once that signal has reached us.
    pub fn request_suspend(&mut self) -> Result<()> {
        restore();
        Ok(killpg(getpgrp(), Signal::SIGTSTP)?)
    }

    pub fn suspend(&mut self) -> Result<Event> {
        restore();
        suspend_self()?;
        self.resume()
    }

    /// Asks the terminal itself to copy, which works over SSH.
    pub fn copy(&self, text: &str) -> Result<()> {
        Ok(execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Collects a frame, and writes it in one piece.
struct FrameWriter {
    frame: Vec<u8>,
    depth: ColourDepth,
}

impl Write for FrameWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes)
    }

    /// A terminal that has gone away is noticed by its signal and its input, so a failed write is no error here.
    fn flush(&mut self) -> io::Result<()> {
        let mut frame = std::mem::take(&mut self.frame);
        if self.depth == ColourDepth::Sixteen {
            frame = with_basic_colour_codes(&String::from_utf8_lossy(&frame)).into_bytes();
        }
        let mut out = io::stdout().lock();
        let _ = out.write_all(&frame).and_then(|()| out.flush());
        Ok(())
    }
}

/// crossterm writes even the first sixteen colours with codes that only a 256-colour terminal knows.
fn with_basic_colour_codes(frame: &str) -> String {
    static SEQUENCE: LazyLock<Regex> = crate::pattern!(r"\x1b\[[\d;]*m");
    static COLOUR: LazyLock<Regex> = crate::pattern!(r"([34])8;5;(\d+)");
    let old = |colour: &Captures<'_>| {
        let (base, index) = (if &colour[1] == "3" { 30 } else { 40 }, colour[2].parse::<u8>().unwrap_or(7) % 16);
        (if index < 8 { base + index } else { base + 52 + index }).to_string()
    };
    let convert = |sequence: &Captures<'_>| COLOUR.replace_all(&sequence[0], old).into_owned();
    SEQUENCE.replace_all(frame, convert).into_owned()
}
