//! A program in a pseudo-terminal, and the screen that it has drawn.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::sys::termios::LocalFlags;
use nix::unistd::Pid;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{BINARY, Project, eventually};

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    /// The screen, and every byte that was written.
    seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Terminal {
    pub fn bitmoth(project: &Project, arguments: &[&str]) -> Self {
        Self::start(project, BINARY, arguments)
    }

    pub fn start(project: &Project, program: &str, arguments: &[&str]) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 36, cols: 120, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&project.folder);
        ["NO_COLOR", "COLORTERM", "VISUAL", "TMUX", "DISPLAY", "WAYLAND_DISPLAY", "TERM_PROGRAM"]
            .iter()
            .for_each(|name| command.env_remove(name));
        command.env("TERM", "xterm-256color");
        command.env("XDG_CONFIG_HOME", project.outside.path());
        project.variables.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let seen =
            Arc::new(Mutex::new((vt100::Parser::new(36.try_into().unwrap(), 120.try_into().unwrap(), 0), Vec::new())));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&seen));
        std::thread::spawn(move || {
            let mut piece = [0; 1 << 14];
            while let Ok(length @ 1..) = output.read(&mut piece) {
                let (screen, bytes) = &mut *shared.lock().unwrap();
                screen.process(&piece[..length]);
                bytes.extend(&piece[..length]);
            }
        });
        Self { keys: pair.master.take_writer().unwrap(), master: pair.master, child, seen }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        self.seen.lock().unwrap().0.screen().contents()
    }

    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(eventually(|| self.screen().contains(text)), "no `{text}` on:\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn drops(&mut self, text: &str) -> &mut Self {
        assert!(eventually(|| !self.screen().contains(text)), "still `{text}` on:\n{}", self.screen());
        self
    }

    /// Whether the terminal is as a shell expects it, echo aside.
    pub fn has_normal_screen(&self) -> bool {
        let seen = self.seen.lock().unwrap();
        let screen = seen.0.screen();
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.process_id().unwrap() as i32), signal).unwrap();
    }

    /// Waits for the end, which must leave the terminal as it was found.
    #[track_caller]
    pub fn ends_with(&mut self, status: u32) {
        assert!(eventually(|| self.child.try_wait().unwrap().is_some()), "{}", self.screen());
        assert_eq!(self.child.wait().unwrap().exit_code(), status, "{}", self.screen());
        assert!(eventually(|| self.has_normal_screen()));
        let wanted = (LocalFlags::ECHO | LocalFlags::ICANON).bits();
        assert_eq!(self.master.get_termios().unwrap().local_flags.bits() & wanted, wanted);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
