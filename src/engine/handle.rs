//! The handle through which a front end talks to an engine.

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// Sends commands `C` to an engine and receives its events `E`. The defaults are those of the campaign's engine.
pub struct Handle<C = super::Command, E = super::Event> {
    /// The channel can be unbounded, since commands come only from key presses and arguments.
    commands: mpsc::UnboundedSender<C>,
    pub events: mpsc::Receiver<E>,
    quit: CancellationToken,
    task: JoinHandle<()>,
}

impl<C, E> Handle<C, E> {
    /// Spawns `serve`, which gets the command receiver, the event sender, and a token that tells it to quit.
    pub fn spawn<F>(serve: impl FnOnce(mpsc::UnboundedReceiver<C>, mpsc::Sender<E>, CancellationToken) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let ((commands, inbox), (outbox, events)) = (mpsc::unbounded_channel(), mpsc::channel(256));
        let quit = CancellationToken::new();
        Self { commands, events, task: tokio::spawn(serve(inbox, outbox, quit.clone())), quit }
    }

    pub fn send(&self, command: C) {
        // An engine that has stopped also closes the event channel, which the front end notices.
        let _ = self.commands.send(command);
    }

    /// Ends every process that the engine started, and waits until the engine has cleaned up.
    pub async fn stop(mut self) {
        self.quit.cancel();
        self.events.close();
        let _ = self.task.await;
    }
}
