//! The mutants that wait for a worker. A front end may reorder or pause them while the run goes on.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use tokio::sync::watch;

use crate::mutant::Mutant;

#[derive(Default)]
struct QueueState {
    waiting: VecDeque<Arc<Mutant>>,
    /// The user has asked for this many mutants at the front, so they run even during a pause.
    urgent: usize,
    paused: bool,
    /// The run has ended, and takes no more.
    closed: bool,
}

/// Clones share the same queue.
#[derive(Clone, Default)]
pub struct MutantQueue(watch::Sender<QueueState>);

impl MutantQueue {
    pub fn new(mutants: impl IntoIterator<Item = Arc<Mutant>>) -> Self {
        Self(watch::Sender::new(QueueState { waiting: mutants.into_iter().collect(), ..Default::default() }))
    }

    /// Puts `mutants` ahead of all others. Returns false if the run has ended.
    pub fn prioritise(&self, mutants: &[Arc<Mutant>]) -> bool {
        let ids: HashSet<_> = mutants.iter().map(|mutant| mutant.id).collect();
        self.0.send_if_modified(|state| {
            state.urgent = mutants.len()
                + state.waiting.iter().take(state.urgent).filter(|mutant| !ids.contains(&mutant.id)).count();
            state.waiting.retain(|mutant| !ids.contains(&mutant.id));
            mutants.iter().rev().for_each(|mutant| state.waiting.push_front(Arc::clone(mutant)));
            !state.closed
        })
    }

    /// Sorts the urgent mutants, and then the others, by a `rank`, which also gets each one's place in line.
    pub fn arrange(&self, rank: impl Fn(usize, &Mutant) -> usize) {
        self.0.send_modify(|state| {
            let waiting = state.waiting.drain(..).enumerate();
            let mut ranked: Vec<_> =
                waiting.map(|(at, mutant)| ((at >= state.urgent, rank(at, &mutant)), mutant)).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            state.waiting.extend(ranked.into_iter().map(|(_, mutant)| mutant));
        });
    }

    pub fn set_paused(&self, paused: bool) {
        self.0.send_modify(|state| state.paused = paused);
    }

    pub fn is_paused(&self) -> bool {
        self.0.borrow().paused
    }

    pub fn waiting(&self) -> Vec<Arc<Mutant>> {
        self.0.borrow().waiting.iter().cloned().collect()
    }

    pub fn len(&self) -> usize {
        self.0.borrow().waiting.len()
    }

    pub fn has_urgent(&self) -> bool {
        self.0.borrow().urgent > 0
    }

    /// Waits until there is a mutant to take.
    pub async fn ready(&self) {
        let _ =
            self.0.subscribe().wait_for(|state| state.urgent > 0 || !state.paused && !state.waiting.is_empty()).await;
    }

    pub fn take(&self) -> Option<Arc<Mutant>> {
        let mut next = None;
        self.0.send_if_modified(|state| {
            if state.urgent > 0 || !state.paused {
                state.urgent = state.urgent.saturating_sub(1);
                next = state.waiting.pop_front();
            }
            false
        });
        next
    }

    /// Closes the queue if nothing waits, and says whether it did.
    pub fn close_if_empty(&self) -> bool {
        self.0.send_if_modified(|state| {
            state.closed = state.waiting.is_empty();
            state.closed
        })
    }
}
