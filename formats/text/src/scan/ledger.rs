//! Adds up what became of each block's lines.
//!
//! A block knows its lines only by their distance from its own start. Its outcome therefore waits here until those of
//! all earlier blocks have come. That is at most a stretch of blocks for each worker.

use std::collections::BTreeMap;

use parking_lot::{Mutex, MutexGuard};

use crate::parse::Outcome;
use crate::{Counts, Error, Fault, Loss, Policy, Reject, Report, Result};

/// Which block of which input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub input: usize,
    pub block: u64,
}

pub(super) struct Ledger {
    policy: Policy,
    books: Mutex<Books>,
}

struct Books {
    accounts: Vec<Account>,
    early: BTreeMap<Place, Outcome>,
    /// With the index of the input that has the first.
    losses: BTreeMap<Fault, (usize, Loss)>,
}

struct Account {
    name: String,
    skipped_lines: u64,
    next_block: u64,
    counts: Counts,
}

impl Ledger {
    /// For inputs with these names, which start after so many lines.
    pub fn new(inputs: impl IntoIterator<Item = (String, u64)>, policy: Policy) -> Self {
        let account = |(name, skipped_lines)| Account { name, skipped_lines, next_block: 0, counts: Counts::default() };
        let accounts = inputs.into_iter().map(account).collect();
        Self { policy, books: Mutex::new(Books { accounts, early: BTreeMap::new(), losses: BTreeMap::new() }) }
    }

    /// Enters a block's outcome, and any that waited for it. The error may therefore be a later block's.
    pub fn settle(&self, place: Place, outcome: Outcome) -> Result<()> {
        let books = &mut *self.lock();
        books.early.insert(place, outcome);
        let account = &mut books.accounts[place.input];
        while let Some(outcome) = books.early.remove(&Place { block: account.next_block, ..place }) {
            let (input, first_line) = (&account.name, account.skipped_lines + account.counts.lines + 1);
            if let Some((line, reason)) = outcome.failure {
                return Err(Error::Line { input: input.clone(), line: first_line + line, reason });
            }
            if let Policy::Strict(sink) = &self.policy {
                for (note, bytes) in &outcome.rejects {
                    let (line, reason) = (first_line + note.line, &note.reason);
                    sink.reject(&Reject { input, line, fault: note.fault, reason, bytes }).map_err(Error::Sink)?;
                }
            }
            for (note, count) in outcome.losses {
                let (fault, line) = (note.fault, first_line + note.line);
                let mut entry = (place.input, Loss { fault, count, input: input.clone(), line, reason: note.reason });
                if let Some(known) = books.losses.remove(&fault) {
                    let count = known.1.count + count;
                    entry = if known.0 <= place.input { known } else { entry };
                    entry.1.count = count;
                }
                books.losses.insert(fault, entry);
            }
            account.counts.append(outcome.counts);
            account.next_block += 1;
        }
        Ok(())
    }

    pub fn adopt(&self, Report { inputs, losses }: Report) {
        let mut books = self.lock();
        books.accounts.iter_mut().zip(inputs).for_each(|(account, counts)| account.counts = counts);
        books.losses = losses.into_iter().map(|loss| (loss.fault, (0, loss))).collect();
    }

    pub fn report(&self) -> Report {
        let books = self.lock();
        Report {
            inputs: books.accounts.iter().map(|account| account.counts).collect(),
            losses: books.losses.values().map(|(_, loss)| loss.clone()).collect(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Books> {
        self.books.lock()
    }
}
