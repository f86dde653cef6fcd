//! Joins what the tasks say of their pieces of text into the account that one scan of all the files would give.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_text::{Counts, Loss, Report};

use crate::Result;
use crate::scan::{Findings, Listed, Piece};

pub(super) struct Account {
    scan: Arc<Listed>,
    /// The pieces of each task.
    hands: Vec<Vec<Piece>>,
    /// A task knows its lines only by their distance from its own start, so tasks are entered in order.
    early: BTreeMap<usize, Findings>,
    entered: usize,
    total: Report,
}

impl Account {
    pub fn new(scan: Arc<Listed>, hands: Vec<Vec<Piece>>) -> Self {
        let total = Report { inputs: vec![Counts::default(); scan.extents().len()], losses: Vec::new() };
        Self { scan, hands, early: BTreeMap::new(), entered: 0, total }
    }

    pub fn losses(&self) -> &[Loss] {
        &self.total.losses
    }

    /// A task that was entered before, in an earlier run of the same job, is passed over.
    pub fn enter(&mut self, task: usize, findings: Findings) -> Result<()> {
        self.early.extend((task >= self.entered).then_some((task, findings)));
        while let Some(Findings { report, rejects }) = self.early.remove(&self.entered) {
            let hand = &self.hands[self.entered];
            self.entered += 1;
            let Some(first) = hand.first() else { continue };
            let (in_task, lines_before) = (self.scan.name_of(first), self.total.inputs[first.file].lines);
            let in_whole = self.scan.name_of(&Piece { part: None, ..*first });
            let placed = |input: String, line| {
                if input == in_task { (in_whole.clone(), line + lines_before) } else { (input, line) }
            };
            for mut reject in rejects {
                (reject.input, reject.line) = placed(reject.input, reject.line);
                self.scan.reject(&reject)?;
            }
            for mut loss in report.losses {
                (loss.input, loss.line) = placed(loss.input, loss.line);
                match self.total.losses.iter_mut().find(|known| known.fault == loss.fault) {
                    Some(known) => known.count += loss.count,
                    None => self.total.losses.push(loss),
                }
            }
            hand.iter().zip(report.inputs).for_each(|(piece, counts)| self.total.inputs[piece.file].append(counts));
            if self.hands[self.entered..].iter().all(Vec::is_empty) {
                self.total.losses.sort_by_key(|loss| loss.fault);
                self.scan.settle(&self.total);
            }
        }
        Ok(())
    }
}
