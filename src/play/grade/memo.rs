//! Remembers the latest results of slow work. Two callers with the same key share one run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::OnceCell;

use crate::mutant::Digest;
use crate::pool::lock;

const CAPACITY: usize = 256;

type Slot<T> = Arc<OnceCell<Arc<T>>>;

pub struct Memo<T>(Mutex<HashMap<Digest, Slot<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Memo<T> {
    /// A result is remembered only if it `is_lasting`.
    pub async fn get(
        &self,
        key: Digest,
        work: impl Future<Output = Result<T>>,
        is_lasting: fn(&T) -> bool,
    ) -> Result<Arc<T>> {
        let slot = {
            let mut slots = lock(&self.0);
            if slots.len() >= CAPACITY {
                slots.retain(|_, slot| !slot.initialized() && Arc::strong_count(slot) > 1);
            }
            Arc::clone(slots.entry(key).or_default())
        };
        let result = slot.get_or_try_init(|| async { work.await.map(Arc::new) }).await.cloned()?;
        if !is_lasting(&result) {
            lock(&self.0).remove(&key);
        }
        Ok(result)
    }
}
