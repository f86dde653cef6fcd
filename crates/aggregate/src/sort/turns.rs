//! Steps whose rows must come in the steps' order, though any thread may work on the next few.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::error::{ArrowError, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::chunk::Chunk;
use crate::output::Chunks;

pub(super) type Step = Box<dyn FnOnce() -> Result<Outcome> + Send>;

pub(super) enum Outcome {
    Rows(Chunks),
    /// These take the place of the step.
    Steps(Vec<Step>),
}

enum Turn {
    Waiting(Step),
    /// With the number by which its thread finds it again.
    Running(u64),
    Done(Result<Chunks>),
}

struct State {
    turns: VecDeque<Turn>,
    started: u64,
}

pub(crate) struct Turns {
    state: Mutex<State>,
    changed: Condvar,
    /// How many steps may be running or done, and so hold rows, before the reader has come to them.
    ahead: usize,
}

impl Turns {
    /// Works until no step is left, or the reader is gone.
    pub fn help(&self) {
        let mut state = self.state.lock();
        while !state.turns.is_empty() {
            state = self.work_or_wait(state);
        }
    }

    fn work_or_wait<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.started += 1;
        let number = state.started;
        let waiting = state.turns.iter_mut().take(self.ahead).find(|turn| matches!(turn, Turn::Waiting(_)));
        let Some(Turn::Waiting(step)) = waiting.map(|turn| std::mem::replace(turn, Turn::Running(number))) else {
            self.changed.wait(&mut state);
            return state;
        };
        drop(state);
        let mut running = Running { turns: self, number, outcome: None };
        running.outcome = Some(step());
        drop(running);
        self.state.lock()
    }
}

/// Fills in a step's turn however the step ends, so that a panic leaves nobody waiting.
struct Running<'a> {
    turns: &'a Turns,
    number: u64,
    outcome: Option<Result<Outcome>>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let turns = &mut self.turns.state.lock().turns;
        let Some(place) = turns.iter().position(|turn| matches!(turn, Turn::Running(own) if *own == self.number))
        else {
            return;
        };
        match self.outcome.take().unwrap_or_else(|| Err(ArrowError::ComputeError("a sorting thread broke off".into())))
        {
            Ok(Outcome::Rows(rows)) => turns[place] = Turn::Done(Ok(rows)),
            Ok(Outcome::Steps(steps)) => {
                turns.remove(place);
                steps.into_iter().rev().for_each(|step| turns.insert(place, Turn::Waiting(step)));
            }
            Err(error) => turns[place] = Turn::Done(Err(error)),
        }
        self.turns.changed.notify_all();
    }
}

/// The rows of all steps. It does any step that no helper has begun, so it needs none.
pub(super) struct Reader {
    pub turns: Arc<Turns>,
    current: Chunks,
}

impl Reader {
    pub fn new(steps: Vec<Step>, ahead: usize) -> Self {
        let state = Mutex::new(State { turns: steps.into_iter().map(Turn::Waiting).collect(), started: 0 });
        Self { turns: Arc::new(Turns { state, changed: Condvar::new(), ahead }), current: Box::new(std::iter::empty()) }
    }

    fn next_turn(&self) -> Option<Result<Chunks>> {
        let mut state = self.turns.state.lock();
        while !state.turns.is_empty() {
            if let Some(Turn::Done(rows)) = state.turns.pop_front_if(|turn| matches!(turn, Turn::Done(_))) {
                self.turns.changed.notify_all();
                return Some(rows);
            }
            state = self.turns.work_or_wait(state);
        }
        None
    }

    fn close(&self) {
        self.turns.state.lock().turns.clear();
        self.turns.changed.notify_all();
    }
}

impl Iterator for Reader {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(chunk) = self.current.next() {
                return Some(chunk);
            }
            match self.next_turn()? {
                Ok(rows) => self.current = rows,
                Err(error) => {
                    self.close();
                    return Some(Err(error));
                }
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.close();
    }
}
