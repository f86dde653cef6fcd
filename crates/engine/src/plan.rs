//! A bound query, and what can be done with it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use skep_hiveql::ast;
use skep_text::Loss;
use skep_types::Column;
use skep_warehouse::{Destination, Target, Transaction, WriteOptions};

use crate::bind::{Binder, Relation};
use crate::cluster::{self, Driver, Goal, Statement};
use crate::execute::{self, Execution, Optimized, Straight, distinct_losses, write_together};
use crate::nodes::{InOrder, Reason};
use crate::{Environment, Result};

/// A query whose names and types are resolved. No data file has been looked at yet.
pub struct Plan {
    relation: Relation,
    columns: Vec<Column>,
    environment: Environment,
    /// What a cluster is told, if there is one.
    statement: Option<Statement>,
    writes_here: bool,
}

impl Plan {
    /// Binds a query.
    pub fn query(query: &ast::Query, environment: &Environment) -> Result<Self> {
        Self::bind(query, None, environment)
    }

    /// Binds the query of an INSERT, whose columns are converted to those of `given` by position. The plan has the
    /// columns `all`; those that `given` does not name are NULL.
    pub fn insert(query: &ast::Query, given: &[Column], all: &[Column], environment: &Environment) -> Result<Self> {
        Self::bind(query, Some((given, all)), environment)
    }

    pub(crate) fn of_statement(Statement { query, insert, .. }: &Statement, environment: &Environment) -> Result<Self> {
        Self::bind(query, insert.as_ref().map(|(given, all)| (given.as_slice(), all.as_slice())), environment)
    }

    fn bind(query: &ast::Query, insert: Option<(&[Column], &[Column])>, environment: &Environment) -> Result<Self> {
        let mut binder = Binder::new(environment);
        let relation = match insert {
            Some((given, all)) => binder.insert(query, given, all)?,
            None => binder.query(query)?,
        };
        let statement = environment.cluster.is_some().then(|| Statement {
            query: query.clone(),
            insert: insert.map(|(given, all)| (given.to_vec(), all.to_vec())),
            has_user_function: binder.has_user_function.get(),
            tables: binder.tables,
        });
        let columns =
            relation.columns.iter().map(|column| Column::new(&column.name, column.value.ty.clone())).collect();
        Ok(Self { relation, columns, environment: environment.clone(), statement, writes_here: false })
    }

    /// Says whether its target is on this machine alone, so that a cluster must send the rows back.
    #[must_use]
    pub fn writes_here(self, writes_here: bool) -> Self {
        Self { writes_here, ..self }
    }

    /// The columns of the result. Their names may repeat.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// What Hive prints above the columns: `t.a` where the query said `t.a` or `*`.
    pub fn headings(&self) -> Vec<String> {
        self.relation.columns.iter().map(|column| column.heading()).collect()
    }

    /// Starts the query. Its batches have the fields of [`Column::field`].
    pub fn rows(self) -> Result<Rows> {
        let schema = Arc::new(Schema::new(self.columns.iter().map(Column::field).collect::<Vec<_>>()));
        let mut optimized = self.optimized(&Goal::default())?;
        Ok(Rows(match self.driver(&mut optimized, &Goal::default())? {
            Some(driver) => Origin::Cluster(driver.rows(schema)),
            None => Origin::Here(Box::new(Execution::prepare(optimized, &self.environment)?.rows(schema))),
        }))
    }

    /// Runs the query into a new target of `transaction`, which the caller then commits. The engine sets the threads,
    /// memory and order in `options`. Returns what was lost in reading text.
    pub fn write(self, transaction: &mut Transaction, target: Target, options: WriteOptions) -> Result<Vec<Loss>> {
        Self::write_all(vec![(self, target)], transaction, &options)
    }

    /// Like [`Self::write`] for each of a statement's targets. In one process, those that read the same files share a scan.
    pub fn write_all(
        mut writes: Vec<(Self, Target)>,
        transaction: &mut Transaction,
        options: &WriteOptions,
    ) -> Result<Vec<Loss>> {
        if let [(plan, target)] = &writes[..]
            && let Some(straight) = plan.straight(&goal_of(&target.destination))
        {
            let (mut plan, target) = writes.remove(0);
            // No operator needs any memory.
            let memory = 2 * plan.environment.options.set_aside_for_writer();
            return straight.write(&plan.environment, transaction, target, WriteOptions { memory, ..options.clone() });
        }
        let writes = writes.into_iter().map(|(plan, target)| Write::new(plan, target));
        let mut writes = writes.collect::<Result<Vec<_>>>()?;
        if let [first, _, ..] = &writes[..] {
            // The files of all the queries are listed now, so that each sees its tables as the others do.
            let plans: Vec<_> = writes.iter().map(|write| &write.optimized.plan).collect();
            let (views, memory) = (crate::TableViews::default().with(&plans, &first.plan.environment)?, first.memory);
            writes.iter_mut().for_each(|write| write.plan.environment.views = views.clone());
            if writes.iter().all(|write| write.plan.statement.is_none()) {
                let parts = writes.into_iter().map(|write| (write.optimized, write.plan.environment, write.target));
                return write_together(parts.collect(), transaction, options, memory);
            }
        }
        let each = writes.into_iter().map(|write| write.run(transaction, options.clone()));
        Ok(distinct_losses(each.collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    /// The steps that the query takes in one process, last first. With `analyze` it is run, and each shows its figures.
    pub fn explain(self, analyze: bool) -> Result<String> {
        let optimized = self.optimized(&Goal::default())?;
        let plan = cluster::undistributed(optimized.plan.clone())?;
        Execution::prepare(optimized.with_plan(plan), &self.environment)?.explain(analyze)
    }

    fn straight(&self, goal: &Goal) -> Option<Straight> {
        let is_here = self.statement.is_none() && !self.environment.options.stock_operators;
        Straight::of(&self.relation.plan, goal.want()).filter(|_| is_here && goal.sorted_by.is_empty())
    }

    pub(crate) fn optimized(&self, goal: &Goal) -> Result<Optimized> {
        let keys = goal.sorted_by.iter().filter_map(|&(position, ascending)| {
            Some(self.relation.columns.get(position)?.value.expr.clone().sort(ascending, ascending))
        });
        let (plan, keys) = (self.relation.plan.clone(), keys.collect::<Vec<_>>());
        let plan = if keys.is_empty() { plan } else { InOrder::plan(plan, keys, Reason::Declared) };
        Optimized::new(plan, goal.want(), &self.environment.options)
    }

    /// `None` if `optimized` is to run in this process, for which it is then made fit.
    fn driver(&self, optimized: &mut Optimized, goal: &Goal) -> Result<Option<Driver>> {
        let Some(statement) = &self.statement else { return Ok(None) };
        let driver = Driver::new(&optimized.plan, statement, goal, &self.environment)?;
        if driver.is_none() {
            optimized.plan = cluster::undistributed(optimized.plan.clone())?;
        }
        Ok(driver)
    }
}

/// A query that is optimized for its target.
struct Write {
    plan: Plan,
    optimized: Optimized,
    goal: Goal,
    target: Target,
    /// What is set aside for the writer.
    memory: usize,
}

impl Write {
    fn new(mut plan: Plan, target: Target) -> Result<Self> {
        let memory = plan.environment.options.set_aside_for_writer();
        let goal = Goal { is_written_here: plan.writes_here, ..goal_of(&target.destination) };
        Ok(Self { optimized: plan.optimized(&goal)?, plan, goal, target, memory })
    }

    fn run(self, transaction: &mut Transaction, options: WriteOptions) -> Result<Vec<Loss>> {
        let Self { plan, mut optimized, goal, target, memory } = self;
        if let Some(driver) = plan.driver(&mut optimized, &goal)? {
            return driver.write(transaction, target, WriteOptions { memory, ..options });
        }
        let execution = Execution::prepare(optimized, &plan.environment)?;
        execution.snapshots().for_each(|snapshot| transaction.has_read(snapshot));
        let options = execution.shape(options, memory);
        execution.write(&transaction.writer(target, options)?)
    }
}

fn goal_of(destination: &Destination) -> Goal {
    let written = Goal { is_written: true, ..Goal::default() };
    let (Destination::Table(table) | Destination::NewTable(table)) = destination else { return written };
    let Some(bucketing) = &table.storage.bucketing else { return written };
    let keys = bucketing
        .sorted_by
        .iter()
        .filter_map(|key| Some((table.columns.iter().position(|column| column.name == key.name)?, key.ascending)));
    Goal { is_bucketed: true, sorted_by: keys.collect(), ..written }
}

/// The batches of a running query. Dropping it stops the query.
pub struct Rows(Origin);

enum Origin {
    Here(Box<execute::Rows>),
    Cluster(cluster::Rows),
}

impl Rows {
    /// What was lost in reading text, once the last batch has been taken.
    pub fn losses(&self) -> Vec<Loss> {
        match &self.0 {
            Origin::Here(rows) => rows.losses(),
            Origin::Cluster(rows) => rows.losses(),
        }
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.0 {
            Origin::Here(rows) => rows.next(),
            Origin::Cluster(rows) => rows.next_batch().transpose(),
        }
    }
}
