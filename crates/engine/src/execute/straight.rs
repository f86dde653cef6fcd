//! Writes a query that only picks columns from one scan, as most loads do. It needs no optimizer and no runtime, which
//! would take longer than a small load itself.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableScanBuilder};
use skep_text::Loss;
use skep_warehouse::{Target, Transaction, Worker, WriteOptions};

use super::threads::{STACK_BYTES, broke_off};
use crate::order::Want;
use crate::scan::{Reader, Scan, TableRows, list_files};
use crate::{Environment, Error, Result};

pub(crate) struct Straight {
    scan: TableScan,
    /// The scan's column for each of the query's.
    picks: Vec<usize>,
}

impl Straight {
    /// For a bound plan, if it is such a query.
    pub fn of(plan: &LogicalPlan, want: Want) -> Option<Self> {
        let (mut step, mut picks) = (plan, Vec::from_iter(0..plan.schema().fields().len()));
        while let LogicalPlan::Projection(projection) = step {
            step = &projection.input;
            // The binder gives each column a name of its own.
            let places: HashMap<_, _> = step.schema().fields().iter().map(|field| field.name()).zip(0..).collect();
            for pick in &mut picks {
                *pick = *places.get(column_name(&projection.expr[*pick])?)?;
            }
        }
        let LogicalPlan::TableScan(whole) = step else { return None };
        let is_bare = whole.projection.is_none() && whole.filters.is_empty() && whole.fetch.is_none();
        if !is_bare || picks.is_empty() || !TableRows::is_local(whole) {
            return None;
        }
        let mut read = picks.clone();
        read.sort_unstable();
        read.dedup();
        picks.iter_mut().for_each(|pick| *pick = read.partition_point(|column| column < pick));
        let mut scan = TableRows::wanted(whole.clone(), want);
        if read.len() < whole.projected_schema.fields().len() {
            scan = TableScanBuilder::new(scan.table_name, scan.source).with_projection(Some(read)).build().ok()?;
        }
        Some(Self { scan, picks })
    }

    /// Gives the rows to the target, whose writer has all of `options`' memory. The caller is one of the threads.
    pub fn write(
        self,
        environment: &Environment,
        transaction: &mut Transaction,
        target: Target,
        options: WriteOptions,
    ) -> Result<Vec<Loss>> {
        let (plan, _) = list_files(LogicalPlan::TableScan(self.scan), environment)?;
        let scan = Scan::of(&plan).ok_or_else(broke_off)?;
        let (reader, listed) = (Arc::new(Reader::new(scan, environment)?), &scan.listed.0);
        listed.snapshot.iter().for_each(|snapshot| transaction.has_read(snapshot));
        let threads = listed.streams(environment.options.threads);
        let writer = transaction.writer(target, WriteOptions { threads, keep_order: false, ..options })?;
        let has_failed = AtomicBool::new(false);
        let copy = |mut worker: Worker| {
            for batch in Arc::clone(&reader).worker().take_while(|_| !has_failed.load(Relaxed)) {
                worker.write(&batch?.project(&self.picks)?)?;
            }
            if has_failed.load(Relaxed) { Ok(()) } else { Ok(worker.finish()?) }
        };
        let work = |worker| {
            let outcome = catch_unwind(AssertUnwindSafe(|| copy(worker))).unwrap_or_else(|_| Err(broke_off()));
            outcome.inspect_err(|_: &Error| has_failed.store(true, Relaxed))
        };
        std::thread::scope(|scope| {
            let (own, spawn) = (writer.worker(), || std::thread::Builder::new().stack_size(STACK_BYTES));
            // If the system has no more threads, fewer do the work.
            let helpers = (1..threads).filter_map(|_| spawn().spawn_scoped(scope, || work(writer.worker())).ok());
            let helpers: Vec<_> = helpers.collect();
            helpers.into_iter().map(|helper| helper.join().map_err(|_| broke_off())?).fold(work(own), Result::and)
        })?;
        Ok(super::distinct_losses(reader.report().losses.into_iter()))
    }
}

fn column_name(expr: &Expr) -> Option<&String> {
    match expr {
        Expr::Column(column) => Some(&column.name),
        Expr::Alias(alias) => column_name(&alias.expr),
        _ => None,
    }
}
