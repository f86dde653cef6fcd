//! Runs one task of a stage.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use serde::{Deserialize, Serialize};
use skep_warehouse::{Delegation, Properties, Receipt, Warehouse, WriteOptions};

use super::Batches;
use super::cut::{Fragment, cut};
use super::recipe::{Recipe, decode, encode, fingerprint, other_build};
use super::wire::{self, Attempt, Tally};
use crate::execute::{Execution, Optimized};
use crate::scan::{Findings, Listed, Share, list_shares};
use crate::{Environment, Monitor, Plan, Result};

/// What all tasks of a stage are told. The driver lends the recipe.
#[derive(Serialize, Deserialize)]
pub(super) struct Orders<R> {
    pub recipe: R,
    pub stage: usize,
    pub sink: Option<Sink>,
}

/// Where the last stage of an INSERT writes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sink {
    pub delegation: Delegation,
    pub file_size: u64,
    pub settings: Properties,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    pub number: usize,
    /// Its files, by the scan's place among all those of the plan.
    pub shares: Vec<(usize, Share)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub stage: usize,
    pub task: usize,
    pub attempt: Attempt,
    /// What it sent on.
    pub rows: u64,
    pub bytes: u64,
    pub received: Tally,
    /// By scan, as in [`Task`].
    pub findings: Vec<(usize, Findings)>,
    pub receipt: Option<Receipt>,
}

/// Runs the tasks that a [`Cluster`](super::Cluster) brings to this machine.
#[derive(Clone)]
pub struct Executor {
    /// Gives the way to the stores. Its catalog is not used.
    pub warehouse: Warehouse,
    /// The bytes that one task may hold.
    pub memory: usize,
}

impl Executor {
    /// The stack that a thread needs to [`run`](Self::run) any task.
    pub const STACK_BYTES: usize = crate::execute::STACK_BYTES;

    /// Runs one of a [`Stage`](super::Stage)'s tasks on one thread, and gives its rows to `send`.
    pub fn run(
        &self,
        orders: &[u8],
        task: &[u8],
        inputs: Vec<Batches>,
        monitor: Arc<Monitor>,
        send: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (Orders::<Recipe> { recipe, stage, sink }, Task { number, shares }) = (decode(orders)?, decode(task)?);
        let mut environment = Environment { monitor, ..recipe.environment(self.warehouse.clone())? };
        (environment.options.threads, environment.options.memory) = (1, self.memory);
        let writer_memory = if sink.is_some() { environment.options.set_aside_for_writer() } else { 0 };
        let own_scans: Vec<_> = shares.iter().map(|(scan, _)| *scan).collect();
        let (optimized, scans, fragment) = plan_again(&recipe, stage, shares, &environment)?;

        let inboxes = fragment.inboxes()?;
        inboxes.iter().zip(inputs).for_each(|(inbox, batches)| inbox.connect(batches));
        let mut report = Report { stage, task: number, ..Report::default() };
        report.attempt = attempt(&fragment, stage, number)?;
        let rows = if sink.is_some() { &Schema::empty() } else { fragment.plan.schema().as_arrow() };
        let wire = wire::schema(rows);
        let execution = Execution::new(optimized.with_plan(fragment.plan.clone()), &scans, &environment, true)?;
        let readers = execution.readers().to_vec();
        if let Some(Sink { delegation, file_size, settings }) = sink {
            let options = WriteOptions { file_size, settings, classes: environment.classes, ..WriteOptions::default() };
            let writer = delegation.writer(execution.shape(options, writer_memory), self.warehouse.stores())?;
            execution.write(&writer)?;
            report.receipt = Some(writer.receipt()?);
        } else {
            for batch in execution.all_columns() {
                let batch = wire::pack_rows(&wire, &batch?, report.attempt)?;
                report.rows += batch.num_rows() as u64;
                for column in &batch.columns()[..rows.fields().len()] {
                    report.bytes += column.to_data().get_slice_memory_size()? as u64;
                }
                send(batch)?;
            }
        }
        for scan in own_scans {
            let read = readers.iter().find(|reader| reader.reads(&scans[scan])).map(|reader| reader.report());
            report.findings.push((scan, scans[scan].findings(read.unwrap_or_default())));
        }
        for inbox in inboxes {
            report.received.extend(inbox.finish()?);
            inbox.take_reports().iter().try_for_each(|earlier| send(wire::pack_report(&wire, earlier)?))?;
        }
        send(wire::pack_report(&wire, &encode(&report)?)?)
    }
}

/// Takes the steps that the driver took, up to the fragment of `stage`.
fn plan_again(
    recipe: &Recipe,
    stage: usize,
    shares: Vec<(usize, Share)>,
    environment: &Environment,
) -> Result<(Optimized, Vec<Arc<Listed>>, Fragment)> {
    let bound = Plan::of_statement(&recipe.statement, environment)?;
    let optimized = bound.optimized(&recipe.goal)?;
    let differs = || other_build("it plans the query differently");
    if fingerprint(&optimized.plan) != recipe.fingerprint {
        return Err(differs());
    }
    let (plan, scans) = list_shares(optimized.plan.clone(), &recipe.scan_bytes, shares, environment)?;
    let fragments = cut(&plan, environment.options.task_bytes, &recipe.goal)?;
    Ok((optimized, scans, fragments.into_iter().nth(stage).ok_or_else(differs)?))
}

/// Attempts that give the same rows count as one.
fn attempt(fragment: &Fragment, stage: usize, task: usize) -> Result<Attempt> {
    let random = || uuid::Uuid::new_v4().as_u64_pair().1 | 1 << 63;
    Ok(if fragment.is_repeatable()? { (stage as u64) << 32 | task as u64 } else { random() })
}
