//! Turns a query into stages, has the cluster run them, and takes in the result.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::LogicalPlan;
use skep_text::Loss;
use skep_warehouse::{Receipt, Target, Transaction, WriteOptions};

use super::accounts::Account;
use super::audit::Audit;
use super::cut::{Fragment, cut};
use super::deal::deal;
use super::recipe::{Goal, Recipe, Statement, decode, encode, fingerprint};
use super::task::{Orders, Report, Sink, Task};
use super::{Cluster, Exchange, Inbox, Placement, Route, Stage, wire};
use crate::execute::distinct_losses;
use crate::nodes::Transform;
use crate::scan::{Listed, Piece, list_files};
use crate::{Environment, Error, Monitor, Result};

/// Past this, tasks get larger.
const MAX_SCAN_TASKS: u64 = 10_000;
/// A shuffle costs a little for each pair of a sender and a reader.
const MAX_READING_TASKS: usize = 512;
/// How often an INSERT is run before a cluster that loses its work is given up on.
const RUNS: usize = 3;

pub(crate) struct Driver {
    cluster: Arc<dyn Cluster>,
    monitor: Arc<Monitor>,
    recipe: Recipe,
    stages: Vec<Stage>,
    /// The columns of the plan.
    schema: SchemaRef,
    /// They keep the files for the tasks.
    scans: Vec<Arc<Listed>>,
    /// By scan.
    accounts: HashMap<usize, Account>,
    audit: Audit,
    receipts: Vec<Receipt>,
}

impl Driver {
    /// `None` if the optimized `plan` is to run in this process.
    pub fn new(plan: &LogicalPlan, statement: &Statement, goal: &Goal, from: &Environment) -> Result<Option<Self>> {
        let Some(cluster) = from.cluster.clone() else { return Ok(None) };
        let (listed, scans) = list_files(plan.clone(), from)?;
        if let Some(is_small) = scans.iter().find_map(|scan| scan.private_text_is_small()) {
            let reason = "it reads a stream, which only this process has";
            (!is_small).then(|| from.monitor.add_placement(Placement::Here(reason.into())));
            return Ok(None);
        } else if !scans.iter().any(|scan| scan.has_files()) {
            return Ok(None);
        }
        let sizes = scans.iter().map(|scan| scan.bytes).collect();
        let recipe = Recipe::new(statement.clone(), goal.clone(), sizes, fingerprint(plan), from);
        if let Some(reason) = obstacle(plan, &recipe)? {
            from.monitor.add_placement(Placement::Here(reason));
            return Ok(None);
        }
        let (monitor, (stages, accounts, audit, receipts)) = (Arc::clone(&from.monitor), Default::default());
        let schema = Arc::clone(plan.schema().inner());
        let mut driver = Self { cluster, monitor, recipe, stages, schema, scans, accounts, audit, receipts };
        for fragment in cut(&listed, from.options.task_bytes, goal)? {
            driver.add_stage(&fragment, from)?;
        }
        Ok(Some(driver))
    }

    fn add_stage(&mut self, fragment: &Fragment, environment: &Environment) -> Result<()> {
        let inputs: Vec<_> = fragment.inboxes()?.iter().map(|inbox| inbox.exchange.clone()).collect();
        let leaves = fragment.scans()?;
        let is_own = |scan: &Arc<Listed>| scan.has_files() && leaves.iter().any(|leaf| Arc::ptr_eq(leaf, scan));
        let scans: Vec<_> = self.scans.iter().enumerate().filter(|(_, scan)| is_own(scan)).collect();

        let senders = inputs.iter().filter(|input| input.route != Route::Everywhere);
        let for_inputs = senders.map(|input| self.stages[input.stage].tasks.len().min(MAX_READING_TASKS)).max();
        let bytes: u64 = scans.iter().map(|(_, scan)| scan.bytes).sum();
        let for_files =
            usize::try_from(bytes.div_ceil(environment.options.task_bytes).min(MAX_SCAN_TASKS)).unwrap_or(1);
        let least = for_inputs.filter(|_| fragment.is_divided()).unwrap_or(1);
        let most = if fragment.is_divided() { for_files.max(least) } else { 1 };
        let dealt =
            scans.iter().map(|(_, scan)| deal(&scan.extents(), most, |file| scan.is_divisible(file, environment)));
        let dealt = dealt.collect::<Result<Vec<Vec<Vec<Piece>>>>>()?;

        // Files that cannot be divided leave some tasks without work.
        let has_work = |task: &usize| dealt.iter().any(|hands| !hands[*task].is_empty());
        let (mut kept, idle): (Vec<_>, Vec<_>) = (0..most).partition(has_work);
        kept.extend(idle.into_iter().take(least.saturating_sub(kept.len())));
        let mut tasks: Vec<_> = (0..kept.len()).map(|number| Task { number, shares: Vec::new() }).collect();
        for ((index, scan), mut hands) in scans.into_iter().zip(dealt) {
            let hands: Vec<_> = kept.iter().map(|&task| std::mem::take(&mut hands[task])).collect();
            tasks.iter_mut().zip(&hands).for_each(|(task, hand)| task.shares.push((index, scan.share(hand))));
            self.accounts.insert(index, Account::new(Arc::clone(scan), hands));
        }
        self.stages.push(Stage {
            orders: encode(&Orders { recipe: &self.recipe, stage: self.stages.len(), sink: None })?,
            tasks: tasks.iter().map(encode).collect::<Result<_>>()?,
            inputs,
            schema: wire::schema(fragment.plan.schema().as_arrow()),
        });
        Ok(())
    }

    pub fn rows(self, schema: SchemaRef) -> Rows {
        Rows { driver: Box::new(self), schema, inbox: None, has_ended: false }
    }

    /// Has the tasks stage their files, and gives the transaction those of the attempts that counted.
    pub fn write(mut self, transaction: &mut Transaction, target: Target, options: WriteOptions) -> Result<Vec<Loss>> {
        self.scans.iter().filter_map(|scan| scan.snapshot.as_ref()).for_each(|files| transaction.has_read(files));
        if self.recipe.goal.is_written_here {
            let mut worker = transaction.writer(target, WriteOptions { keep_order: true, ..options })?.worker();
            let inbox = self.start(Arc::clone(&self.schema))?;
            while let Some(batch) = self.next(&inbox)? {
                worker.write(&batch)?;
            }
            worker.finish()?;
            return Ok(self.losses());
        }
        let (file_size, settings) = (options.file_size, options.encoding_settings());
        let delegation = transaction.delegate(target, options)?;
        let (stage, sink) = (self.stages.len() - 1, Some(Sink { delegation: delegation.clone(), file_size, settings }));
        self.stages[stage].orders = encode(&Orders { recipe: &self.recipe, stage, sink })?;
        self.stages[stage].schema = wire::schema(&Schema::empty());
        let is_lost = |outcome: &Result<()>| matches!(outcome, Err(Error::Lost(_)));
        let settled = (1..RUNS).map(|_| self.run_to_the_end()).find(|outcome| !is_lost(outcome));
        settled.unwrap_or_else(|| self.run_to_the_end())?;
        self.receipts.drain(..).try_for_each(|receipt| transaction.adopt(&delegation, receipt))?;
        Ok(self.losses())
    }

    fn run_to_the_end(&mut self) -> Result<()> {
        let inbox = self.start(Arc::new(Schema::empty()))?;
        while self.next(&inbox)?.is_some() {}
        Ok(())
    }

    fn start(&mut self, schema: SchemaRef) -> Result<Inbox> {
        (self.audit, self.receipts) = Default::default();
        let inbox = Inbox::new(Exchange { stage: self.stages.len() - 1, route: Route::By(Vec::new()) }, schema);
        inbox.connect(self.cluster.run(&self.stages, &self.monitor)?);
        Ok(inbox)
    }

    /// The next rows of the last stage. After the last of them, the job is audited.
    fn next(&mut self, inbox: &Inbox) -> Result<Option<RecordBatch>> {
        loop {
            self.monitor.check()?;
            let batch = inbox.next()?;
            inbox.take_reports().iter().try_for_each(|report| self.enter(decode(report)?))?;
            match batch {
                Some(batch) if batch.num_rows() == 0 => {}
                Some(batch) => return Ok(Some(batch)),
                None => break,
            }
        }
        self.audit.receive(&inbox.finish()?);
        self.monitor.add_placement(std::mem::take(&mut self.audit).close(&self.stages)?);
        Ok(None)
    }

    fn enter(&mut self, report: Report) -> Result<()> {
        if !self.audit.enter(&report) {
            return Ok(());
        }
        self.receipts.extend(report.receipt);
        report.findings.into_iter().try_for_each(|(scan, findings)| {
            self.accounts.get_mut(&scan).map_or(Ok(()), |account| account.enter(report.task, findings))
        })
    }

    fn losses(&self) -> Vec<Loss> {
        let accounts = (0..self.scans.len()).filter_map(|scan| self.accounts.get(&scan));
        distinct_losses(accounts.flat_map(Account::losses).cloned())
    }
}

/// Why other processes cannot run `plan`, if they cannot.
fn obstacle(plan: &LogicalPlan, recipe: &Recipe) -> Result<Option<String>> {
    let is_script =
        |step: &LogicalPlan| Ok(matches!(step, LogicalPlan::Extension(step) if step.node.as_any().is::<Transform>()));
    Ok(if plan.exists(is_script)? {
        Some("the script of a TRANSFORM is on this machine".into())
    } else if recipe.statement.has_user_function {
        Some("it calls a function that only this program has".into())
    } else {
        encode(recipe).err().map(|error| error.to_string())
    })
}

/// The result of a query on a cluster, which starts when it is first read.
pub(crate) struct Rows {
    driver: Box<Driver>,
    schema: SchemaRef,
    inbox: Option<Inbox>,
    has_ended: bool,
}

impl Rows {
    pub fn losses(&self) -> Vec<Loss> {
        self.driver.losses()
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if std::mem::replace(&mut self.has_ended, true) {
            return Ok(None);
        }
        let inbox = match &mut self.inbox {
            Some(inbox) => inbox,
            none => none.insert(self.driver.start(Arc::clone(&self.schema))?),
        };
        self.driver.next(inbox).inspect(|batch| self.has_ended = batch.is_none())
    }
}
