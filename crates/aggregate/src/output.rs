//! The work that remains when the input has ended, shared among the threads that ask for rows.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::error::Result;
use parking_lot::{Condvar, Mutex};

use crate::Resources;
use crate::chunk::{BATCH_ROWS, Chunk, Footprint};
use crate::sort::{Arrangement, SortKey, Turns};

/// [`Output::sorted_if_small`] sorts no more rows than this.
const SMALL_ROWS: usize = 1 << 19;

/// Rows that are produced as they are asked for.
pub(crate) type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

type Task = Box<dyn FnOnce(&Queue) -> Result<Chunks> + Send>;

/// What a task returns when it only prepares other tasks.
pub(crate) fn no_rows() -> Result<Chunks> {
    Ok(Box::new(std::iter::empty()))
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The newest goes first, so that what a task split up is finished and freed before more is begun.
    ready: Vec<Task>,
    later: VecDeque<Task>,
    running: usize,
    failed: bool,
}

impl Queue {
    /// Adds a task that any thread may start at once.
    pub fn add(&self, task: impl FnOnce(&Queue) -> Result<Chunks> + Send + 'static) {
        self.state.lock().ready.push(Box::new(task));
        self.changed.notify_one();
    }

    /// Adds a task that starts when no other is ready or running.
    pub fn then(&self, task: impl FnOnce(&Queue) -> Result<Chunks> + Send + 'static) {
        self.state.lock().later.push_back(Box::new(task));
    }

    /// Maps each of `items` in a task of its own, and then hands the results, in any order, to `next`.
    pub fn map_then<T: Send + 'static, U: Send + 'static>(
        &self,
        items: Vec<T>,
        map: fn(T) -> Result<U>,
        next: impl FnOnce(Vec<U>, &Queue) -> Result<Chunks> + Send + 'static,
    ) {
        let results = Arc::new(Mutex::new(Vec::new()));
        for item in items {
            let results = Arc::clone(&results);
            self.add(move |_| {
                let result = map(item)?;
                results.lock().push(result);
                no_rows()
            });
        }
        self.then(move |queue| next(std::mem::take(&mut results.lock()), queue));
    }

    /// Waits only for tasks that other threads are in the middle of, so a reader that is never read blocks nobody.
    fn run_next(&self) -> Option<Result<Chunks>> {
        let is_stuck = |state: &mut State| !state.failed && state.ready.is_empty() && state.running > 0;
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, is_stuck);
        if state.failed {
            return None;
        }
        let task = state.ready.pop().or_else(|| state.later.pop_front())?;
        state.running += 1;
        drop(state);
        let mut running = Running { queue: self, succeeded: false };
        let chunks = task(self);
        running.succeeded = chunks.is_ok();
        Some(chunks)
    }
}

/// Wakes the waiting threads however a task ends.
struct Running<'a> {
    queue: &'a Queue,
    succeeded: bool,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.running -= 1;
        state.failed |= !self.succeeded;
        self.queue.changed.notify_all();
    }
}

/// An operator's rows, in no particular order unless the operator names one.
///
/// A clone is another reader of the same rows: each batch goes to one of them. So does an error, after which the
/// others end early.
pub struct Output {
    schema: SchemaRef,
    queue: Arc<Queue>,
    current: Option<Chunks>,
    turns: Option<Arc<Turns>>,
}

impl Output {
    pub(crate) fn new(schema: SchemaRef, start: impl FnOnce(&Queue) -> Result<Chunks> + Send + 'static) -> Self {
        let queue = Arc::<Queue>::default();
        queue.add(start);
        Self { schema, queue, current: None, turns: None }
    }

    pub(crate) fn with_turns(self, turns: Option<Arc<Turns>>) -> Self {
        Self { turns, ..self }
    }

    /// Work for a spare thread, where the rows go to one reader and are many. It prepares the next rows, waits when
    /// it is too far ahead, and returns when the rows have ended or are dropped.
    pub fn helper(&self) -> Option<impl FnOnce() + Send + use<>> {
        self.turns.clone().map(|turns| move || turns.help())
    }

    /// The same rows as one batch, stably sorted by `keys`, unless they are over half a million or do not fit in
    /// memory. Then they come as they are.
    pub fn sorted_if_small(mut self, keys: Vec<SortKey>, resources: &Resources) -> Self {
        let most_bytes = resources.joint_share();
        Self::new(Arc::clone(&self.schema), move |_| {
            let (mut held, mut rows, mut footprint) = (Vec::new(), 0, Footprint::default());
            while let Some(chunk) = self.next_chunk().transpose()? {
                rows += chunk.rows;
                footprint.add(&chunk.columns);
                held.push(chunk);
                if rows > SMALL_ROWS || (rows > BATCH_ROWS && footprint.bytes() > most_bytes) {
                    return Ok(Box::new(held.into_iter().map(Ok).chain(std::iter::from_fn(move || self.next_chunk()))));
                }
            }
            if held.is_empty() {
                return no_rows();
            }
            let all = Chunk::concat(&held)?;
            Ok(Box::new(std::iter::once(Arrangement::sorted(&all, &keys)?.take(&all, 0..all.rows))))
        })
    }

    fn next_chunk(&mut self) -> Option<Result<Chunk>> {
        loop {
            if let Some(chunk) = self.current.as_mut().and_then(Iterator::next) {
                return Some(chunk);
            }
            self.current = None;
            match self.queue.run_next()? {
                Ok(chunks) => self.current = Some(chunks),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl Clone for Output {
    fn clone(&self) -> Self {
        Self {
            schema: Arc::clone(&self.schema),
            queue: Arc::clone(&self.queue),
            current: None,
            turns: self.turns.clone(),
        }
    }
}

impl Iterator for Output {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_chunk()?.and_then(|chunk| chunk.into_batch(&self.schema)))
    }
}
