//! Shows all the rows of the inputs to an observer, on several threads.

use std::io;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use skep_types::{Column, HiveType};

use super::{Given, Reopen};
use crate::{Delimited, Error, Layout, Policy, ReadOptions, Reject, RejectSink, Result, TextFormat, TextScan};

pub(super) struct Pass<'a> {
    pub inputs: &'a [Reopen<'a>],
    pub given: &'a Given,
}

/// A line that the load will reject has no say in the columns.
struct Ignore;

impl RejectSink for Ignore {
    fn reject(&self, _: &Reject<'_>) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn strictly(format: TextFormat, columns: Vec<Column>) -> ReadOptions {
    ReadOptions { policy: Policy::Strict(Arc::new(Ignore)), ..ReadOptions::new(format, columns) }
}

/// The format and the column with which each line of `format` is one value.
pub(super) fn whole_lines(format: &TextFormat) -> (TextFormat, Vec<Column>) {
    let layout = Layout::Delimited(Delimited { last_takes_rest: true, ..Delimited::default() });
    (TextFormat { layout, null: None, ..format.clone() }, vec![Column::new("line", HiveType::String)])
}

impl Pass<'_> {
    /// What each thread has gathered. `observe` is also told the number of the batch, in the order of the text.
    pub fn run<T: Default + Send>(
        &self,
        format: &TextFormat,
        columns: Vec<Column>,
        observe: impl Fn(&mut T, usize, &RecordBatch) + Sync,
    ) -> Result<Vec<T>> {
        let batches = Mutex::new(self.scan(format, columns)?.worker().enumerate());
        let next = || batches.lock().next();
        self.on_each_thread(|gathered| {
            std::iter::from_fn(next).try_for_each(|(number, batch)| {
                observe(gathered, number, &batch?.1);
                self.check()
            })
        })
    }

    /// The same without numbers, for which all threads can parse at once.
    pub fn run_in_any_order<T: Default + Send>(
        &self,
        format: &TextFormat,
        columns: Vec<Column>,
        observe: impl Fn(&mut T, &RecordBatch) + Sync,
    ) -> Result<Vec<T>> {
        let scan = self.scan(format, columns)?;
        self.on_each_thread(|gathered| {
            scan.worker().try_for_each(|batch| {
                observe(gathered, &batch?.1);
                self.check()
            })
        })
    }

    fn scan(&self, format: &TextFormat, columns: Vec<Column>) -> Result<TextScan> {
        TextScan::new(self.inputs.iter().map(|open| open()).collect(), strictly(format.clone(), columns))
    }

    fn check(&self) -> Result<()> {
        if (self.given.is_stopped)() { Err(Error::Sink(io::ErrorKind::Interrupted.into())) } else { Ok(()) }
    }

    fn on_each_thread<T: Default + Send>(&self, gather: impl Fn(&mut T) -> Result<()> + Sync) -> Result<Vec<T>> {
        let work = || {
            let mut gathered = T::default();
            gather(&mut gathered).map(|()| gathered)
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.given.threads).map(|_| scope.spawn(work)).collect();
            let own = work();
            let others =
                others.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            std::iter::once(own).chain(others).collect()
        })
    }
}
