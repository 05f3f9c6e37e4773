//! A front end's end of an engine.

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// Takes commands `C`, and gives events `E`. By default they are a campaign's.
pub struct Handle<C = super::Command, E = super::Event> {
    /// Keys and arguments make commands, so there are never many.
    commands: mpsc::UnboundedSender<C>,
    pub events: mpsc::Receiver<E>,
    quit: CancellationToken,
    task: JoinHandle<()>,
}

impl<C, E> Handle<C, E> {
    /// Starts the engine that `serve` makes of its commands, its events, and the token that tells it to end.
    pub fn spawn<F>(serve: impl FnOnce(mpsc::UnboundedReceiver<C>, mpsc::Sender<E>, CancellationToken) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let ((commands, inbox), (outbox, events)) = (mpsc::unbounded_channel(), mpsc::channel(256));
        let quit = CancellationToken::new();
        Self { commands, events, task: tokio::spawn(serve(inbox, outbox, quit.clone())), quit }
    }

    pub fn send(&self, command: C) {
        // An engine that has stopped also closes the events, which the front end notices.
        let _ = self.commands.send(command);
    }

    /// Ends every process that the engine started, and waits until it has tidied up.
    pub async fn stop(mut self) {
        self.quit.cancel();
        self.events.close();
        let _ = self.task.await;
    }
}
