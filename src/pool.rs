//! A pool of workers, each lent to one job at a time. Urgent jobs go ahead of all that wait.
//! The helpers for locks and threads are here too.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

/// Locks `mutex`, even if a thread has panicked while it held the lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for `thread`, and passes on its panic.
pub fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Queued,
    /// The user has just asked for this job.
    Urgent,
}

struct PoolState {
    idle: Vec<usize>,
    urgent_waiting: usize,
}

/// Clones share the same workers.
#[derive(Clone)]
pub struct Pool {
    state: watch::Sender<PoolState>,
    size: usize,
}

impl Pool {
    /// Without a `size`, the pool has one worker for each core. The worker most recently returned is lent first.
    pub fn new(size: Option<usize>) -> Self {
        let size = size.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)).clamp(1, 4096);
        Self { state: watch::Sender::new(PoolState { idle: (0..size).rev().collect(), urgent_waiting: 0 }), size }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Waits for a worker. Dropping the future gives up the place in line.
    pub async fn lease(&self, priority: Priority) -> Lease {
        let _claim = (priority == Priority::Urgent).then(|| UrgentWaiter::new(&self.state));
        let mut changes = self.state.subscribe();
        loop {
            let mut worker = None;
            self.state.send_if_modified(|state| {
                if priority == Priority::Urgent || state.urgent_waiting == 0 {
                    worker = state.idle.pop();
                }
                false
            });
            if let Some(worker) = worker {
                return Lease { worker, pool: self.state.clone() };
            }
            // The pool itself holds a sender, so the channel stays open.
            let _ = changes.changed().await;
        }
    }
}

/// Holds queued jobs back while an urgent one waits.
struct UrgentWaiter<'p>(&'p watch::Sender<PoolState>);

impl<'p> UrgentWaiter<'p> {
    fn new(pool: &'p watch::Sender<PoolState>) -> Self {
        pool.send_modify(|state| state.urgent_waiting += 1);
        Self(pool)
    }
}

impl Drop for UrgentWaiter<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|state| state.urgent_waiting -= 1);
    }
}

/// A worker on loan, which returns to its pool when this is dropped.
pub struct Lease {
    /// The worker's index, counted from 0.
    pub worker: usize,
    pool: watch::Sender<PoolState>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.send_modify(|state| state.idle.push(self.worker));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn an_urgent_job_overtakes_one_that_waited_longer() {
        let pool = Pool::new(Some(1));
        let busy = pool.lease(Priority::Queued).await;
        let mut queued = Box::pin(pool.lease(Priority::Queued));
        let mut urgent = Box::pin(pool.lease(Priority::Urgent));
        assert!((&mut queued).now_or_never().is_none() && (&mut urgent).now_or_never().is_none());
        drop(busy);
        assert!((&mut queued).now_or_never().is_none());
        assert_eq!(urgent.await.worker, 0);
        assert_eq!(queued.await.worker, 0);
    }
}
