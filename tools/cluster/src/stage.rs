//! A stage as a step of a DataFusion plan.
//!
//! Its first input is a table in memory with one partition for each task, which holds what that task is told. Ballista
//! divides such a table among tasks, and any other leaf it would give to all. The other inputs are earlier stages.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, LargeBinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::internal_err;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::{Column, lit};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PlanProperties,
};
use futures::TryStreamExt;
use skep_engine::cluster::{Exchange, Route, Stage};

use crate::task::Runner;

/// The plan of `stages[index]` and of all that it reads.
pub(crate) fn plan(stages: &[Stage], index: usize) -> Result<Arc<dyn ExecutionPlan>> {
    let Some(Stage { orders, tasks, inputs, schema }) = stages.get(index) else {
        return internal_err!("a job lacks one of its stages");
    };
    let table = Arc::new(Schema::new(vec![Field::new("task", DataType::LargeBinary, false)]));
    let row = |task: &Vec<u8>| {
        let column: ArrayRef = Arc::new(LargeBinaryArray::from_vec(vec![task]));
        Ok(vec![RecordBatch::try_new(Arc::clone(&table), vec![column])?])
    };
    let rows = tasks.iter().map(row).collect::<Result<Vec<_>>>()?;
    let mut children: Vec<Arc<dyn ExecutionPlan>> = vec![MemorySourceConfig::try_new_exec(&rows, table, None)?];
    for input in inputs {
        let sender = plan(&stages[..index], input.stage)?;
        let sent = sender.schema();
        let column = |&key: &usize| Arc::new(Column::new(sent.field(key).name(), key)) as Arc<dyn PhysicalExpr>;
        let partitioning = match &input.route {
            Route::By(keys) if !keys.is_empty() => Partitioning::Hash(keys.iter().map(column).collect(), tasks.len()),
            Route::By(_) => Partitioning::Hash(vec![lit(0)], tasks.len()),
            Route::Everywhere => Partitioning::Hash(vec![lit(0)], 1),
        };
        children.push(Arc::new(RepartitionExec::try_new(sender, partitioning)?));
    }
    let description =
        Description { orders: orders.clone(), inputs: inputs.clone(), schema: Arc::clone(schema), runner: None };
    StageExec::over(Arc::new(description), children)
}

pub(crate) struct Description {
    pub orders: Vec<u8>,
    pub inputs: Vec<Exchange>,
    pub schema: SchemaRef,
    /// Only an executor has one.
    pub runner: Option<Arc<Runner>>,
}

impl Description {
    /// For each earlier stage, whether every task gets all its rows.
    fn gets_all(&self) -> impl Iterator<Item = bool> {
        self.inputs.iter().map(|input| input.route == Route::Everywhere)
    }
}

pub(crate) struct StageExec {
    pub description: Arc<Description>,
    children: Vec<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
}

impl StageExec {
    pub fn over(
        description: Arc<Description>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if children.len() != 1 + description.inputs.len() {
            return internal_err!("a stage has the wrong number of inputs");
        }
        let tasks = Partitioning::UnknownPartitioning(children[0].output_partitioning().partition_count());
        let columns = EquivalenceProperties::new(Arc::clone(&description.schema));
        let properties = Arc::new(PlanProperties::new(columns, tasks, EmissionType::Incremental, Boundedness::Bounded));
        Ok(Arc::new(Self { description, children, properties }))
    }
}

impl fmt::Debug for StageExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for StageExec {
    fn name(&self) -> &'static str {
        "Stage"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.children.iter().collect()
    }

    /// Ballista does not divide an input that is required as one partition.
    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let gets_all = std::iter::once(false).chain(self.description.gets_all());
        let required = |all| if all { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        InputDistributionRequirements::new(gets_all.map(required).collect())
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.children.len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Self::over(Arc::clone(&self.description), children)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let description = Arc::clone(&self.description);
        let Some(runner) = description.runner.clone() else { return internal_err!("only an executor runs a stage") };
        let inputs = self.children[1..].iter().zip(description.gets_all());
        let inputs = inputs.map(|(input, all)| input.execute(if all { 0 } else { partition }, Arc::clone(&context)));
        let inputs = inputs.collect::<Result<_>>()?;
        let task = self.children[0].execute(partition, context)?;
        let started =
            futures::stream::once(
                async move { runner.start(description, &task.try_collect::<Vec<_>>().await?, inputs) },
            );
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), started.try_flatten())))
    }
}
