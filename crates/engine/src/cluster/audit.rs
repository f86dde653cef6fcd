//! Proves from the tasks' reports that every row that was sent arrived once.
//!
//! When an executor dies, its tasks run again. Some of their readers may have finished with the first attempt's rows,
//! and the others get the second's. If the two differ, as they do with `rand()` or tied ranks, rows are doubled or lost.

use std::collections::BTreeMap;

use super::task::Report;
use super::wire::{Attempt, Tally};
use super::{Placement, Route, Stage, Work};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Audit {
    /// By stage and task.
    sent: BTreeMap<(usize, usize), Sent>,
    received: Tally,
    is_mixed: bool,
}

struct Sent {
    attempt: Attempt,
    rows: u64,
    bytes: u64,
}

impl Audit {
    /// Says whether the report is new. One that went to every task of a stage comes from each of them.
    pub fn enter(&mut self, report: &Report) -> bool {
        if let Some(known) = self.sent.get(&(report.stage, report.task)) {
            self.is_mixed |= known.attempt != report.attempt;
            return false;
        }
        let sent = Sent { attempt: report.attempt, rows: report.rows, bytes: report.bytes };
        self.sent.insert((report.stage, report.task), sent);
        self.receive(&report.received);
        true
    }

    pub fn receive(&mut self, tally: &Tally) {
        tally.iter().for_each(|(&attempt, rows)| *self.received.entry(attempt).or_default() += rows);
    }

    pub fn close(self, stages: &[Stage]) -> Result<Placement> {
        let (mut expected, mut shuffled_bytes) = (Tally::new(), 0);
        for (&(stage, _), sent) in &self.sent {
            let reader = stages.iter().find_map(|reader| {
                reader.inputs.iter().find(|input| input.stage == stage).map(|input| (&input.route, reader.tasks.len()))
            });
            let copies = if let Some((Route::Everywhere, tasks)) = reader { tasks as u64 } else { 1 };
            expected.extend((sent.rows > 0).then_some((sent.attempt, sent.rows * copies)));
            shuffled_bytes += if reader.is_some() { sent.bytes * copies } else { 0 };
        }
        let tasks = stages.iter().map(|stage| stage.tasks.len()).sum();
        if self.is_mixed || self.sent.len() != tasks || expected != self.received {
            return Err(Error::Lost("tasks that ran twice gave different rows each time".into()));
        }
        Ok(Placement::Cluster(Work { stages: stages.len(), tasks, shuffled_bytes }))
    }
}
