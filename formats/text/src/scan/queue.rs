//! Hands the inputs' blocks to the workers.
//!
//! A worker borrows an open input just long enough to claim blocks. If all the open ones are lent, it opens the
//! next, so few more files are open than there are workers.
//!
//! Of a plain file it claims a long stretch: neighbouring lines of a log share values, and compress much better if
//! one thread encodes them together. At the end, idle workers take over halves of the others' stretches.
//!
//! Once a worker has had to wait for a stream, decompression is the bottleneck. From then on whoever borrows it reads
//! ahead for all, so that it goes on while the others are busy with something long, such as writing a row group.

use std::collections::VecDeque;
use std::io;
use std::iter::Enumerate;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::vec;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::cutter::{Claim, Cutter};
use super::framer::Framer;
use super::ledger::Place;
use crate::parse::Block;
use crate::{Error, Input, Result};

/// The most blocks that a worker claims at once.
const STRETCH_BLOCKS: usize = 128;

const READ_AHEAD_BYTES: usize = 16 << 20;

type Stretch = VecDeque<(Place, Claim)>;

pub(super) struct Queue {
    state: Mutex<State>,
    returned: Condvar,
    names: Vec<String>,
    framer: Framer,
    progress: Arc<AtomicU64>,
}

struct State {
    unopened: Enumerate<vec::IntoIter<Input>>,
    open: VecDeque<(Place, Box<Cutter>)>,
    /// The blocks that each worker has claimed and not yet read.
    stretches: Vec<Stretch>,
    ahead: ReadAhead,
    lent: usize,
    waiting: usize,
    closed: bool,
}

/// The blocks of streams that have been read for whoever asks next.
#[derive(Default)]
struct ReadAhead {
    wanted: bool,
    blocks: Stretch,
    bytes: usize,
    /// The buffers of workers that took such a block instead of reading one.
    spare: Vec<Vec<u8>>,
}

enum Work {
    Read(Claim),
    Unopened(Input),
    Open(Box<Cutter>),
}

/// Ends a loan even if the borrower fails or panics, so that nobody waits for ever.
struct Loan<'a> {
    queue: &'a Queue,
    rest: Option<(Place, Box<Cutter>)>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        state.open.extend(self.rest.take());
        state.lent -= 1;
        if state.waiting > 0 {
            self.queue.returned.notify_one();
        }
    }
}

impl State {
    fn take_work(&mut self) -> Option<(Place, Work)> {
        if self.ahead.bytes < READ_AHEAD_BYTES
            && let Some((place, cutter)) = self.open.pop_front()
        {
            return Some((place, Work::Open(cutter)));
        }
        if let Some((place, claim)) = self.ahead.blocks.pop_front() {
            self.ahead.bytes -= claim.memory();
            return Some((place, Work::Read(claim)));
        }
        self.unopened.next().map(|(index, input)| (Place { input: index, block: 0 }, Work::Unopened(input)))
    }

    fn take_claimed(&mut self, worker: usize, earliest: bool) -> Option<(Place, Claim)> {
        let stretch = match earliest {
            _ if self.closed => return None,
            true => {
                self.stretches.iter_mut().filter(|stretch| !stretch.is_empty()).min_by_key(|stretch| stretch[0].0)?
            }
            false => &mut self.stretches[worker],
        };
        stretch.pop_front()
    }

    /// Gives `worker` the later half of the longest stretch, if any is left.
    fn share_longest(&mut self, worker: usize) -> bool {
        let longest = self.stretches.iter_mut().max_by_key(|stretch| stretch.len());
        self.stretches[worker] = longest.map(|longest| longest.split_off(longest.len() / 2)).unwrap_or_default();
        !self.closed && !self.stretches[worker].is_empty()
    }
}

impl Queue {
    pub fn new(inputs: Vec<Input>, framer: Framer, progress: Arc<AtomicU64>) -> Self {
        let names = inputs.iter().map(|input| input.name.clone()).collect();
        let unopened = inputs.into_iter().enumerate();
        let state = State {
            unopened,
            open: VecDeque::new(),
            stretches: Vec::new(),
            ahead: ReadAhead::default(),
            lent: 0,
            waiting: 0,
            closed: false,
        };
        Self { state: Mutex::new(state), returned: Condvar::new(), names, framer, progress }
    }

    /// The number by which a new worker asks for blocks.
    pub fn join(&self) -> usize {
        let mut state = self.lock();
        state.stretches.push(Stretch::new());
        state.stretches.len() - 1
    }

    /// The next block for `worker`, read into `buffer`. With `earliest` it is the first that anybody has claimed.
    pub fn next_block(&self, worker: usize, earliest: bool, mut buffer: Vec<u8>) -> Result<Option<(Place, Block)>> {
        let (place, claim) = loop {
            if let Some(claimed) = self.lock().take_claimed(worker, earliest) {
                break claimed;
            }
            match self.borrow() {
                Some((place, work)) => self.claim_stretch(worker, place, work, &mut buffer)?,
                None if self.lock().share_longest(worker) => {}
                None => return Ok(None),
            }
        };
        Ok(Some((place, claim.read(buffer).map_err(self.failed(place))?)))
    }

    fn claim_stretch(&self, worker: usize, mut place: Place, work: Work, buffer: &mut Vec<u8>) -> Result<()> {
        let mut loan = Loan { queue: self, rest: None };
        let mut cutter = match work {
            Work::Read(claim) => {
                let mut state = self.lock();
                state.stretches[worker].push_back((place, claim));
                state.ahead.spare.extend((!buffer.is_empty()).then(|| std::mem::take(buffer)));
                return Ok(());
            }
            Work::Open(cutter) => cutter,
            Work::Unopened(input) => Box::new(
                Cutter::open(input, self.framer.clone(), Arc::clone(&self.progress)).map_err(self.failed(place))?,
            ),
        };
        let mut stretch = Stretch::new();
        loop {
            let claim = cutter.claim(buffer).map_err(self.failed(place))?;
            let (is_last, is_on_disk) = (claim.is_last(), claim.is_on_disk());
            let goes_on = if cutter.is_stream() && self.lock().ahead.wanted {
                self.offer(place, claim, buffer)
            } else {
                stretch.push_back((place, claim));
                is_on_disk && stretch.len() < STRETCH_BLOCKS
            };
            place.block += 1;
            if is_last || !goes_on {
                loan.rest = (!is_last).then_some((place, cutter));
                self.lock().stretches[worker] = stretch;
                return Ok(());
            }
        }
    }

    /// Leaves a block for any worker, puts another buffer in its place, and says whether to read further ahead.
    fn offer(&self, place: Place, claim: Claim, buffer: &mut Vec<u8>) -> bool {
        let state = &mut *self.lock();
        state.ahead.bytes += claim.memory();
        state.ahead.blocks.push_back((place, claim));
        *buffer = state.ahead.spare.pop().unwrap_or_default();
        if state.waiting > 0 {
            self.returned.notify_one();
        }
        !state.closed && state.ahead.bytes < READ_AHEAD_BYTES
    }

    fn failed(&self, place: Place) -> impl Fn(io::Error) -> Error {
        move |cause| Error::Read { input: self.names[place.input].clone(), cause }
    }

    /// Gives out nothing more.
    pub fn close(&self) {
        self.lock().closed = true;
        self.returned.notify_all();
    }

    fn borrow(&self) -> Option<(Place, Work)> {
        let mut state = self.lock();
        while !state.closed {
            let work = state.take_work();
            if work.is_some() {
                state.lent += 1;
                return work;
            }
            if state.lent == 0 {
                self.returned.notify_all();
                break;
            }
            state.ahead.wanted = true;
            state.waiting += 1;
            self.returned.wait(&mut state);
            state.waiting -= 1;
        }
        None
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}
