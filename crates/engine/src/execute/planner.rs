//! From a bound plan to a physical one.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::error::Result;
use parking_lot::Mutex;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use skep_aggregate::Resources;

use super::rules;
use super::sort_memory::SortMemory;
use crate::nodes::{InOrder, Transform};
use crate::operators::{JoinStep, Operation};

use crate::scan::{Reader, Scan};
use crate::{Environment, Options};

pub(super) fn session(plan: &LogicalPlan, options: &Options) -> Result<SessionState> {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let settings = config.options_mut();
    // Scans use all threads by themselves, and a stream that is alone may be in an order that a script leans on.
    settings.optimizer.enable_round_robin_repartition = false;
    // A scan ignores the filters that a join or a sort would push into it.
    settings.optimizer.enable_dynamic_filter_pushdown = false;
    settings.optimizer.enable_join_dynamic_filter_pushdown = false;
    settings.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // The two schemas may differ in what they know to be never NULL.
    settings.execution.skip_physical_aggregate_schema_check = true;
    settings.execution.sort_spill_reservation_bytes = (options.memory / options.threads / 16).min(10 << 20);
    if rules::need_one_pass(plan)? {
        settings.optimizer.max_passes = 1;
    }
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(SortMemory::new(options.memory))).build_arc()?;
    let session = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime);
    let session = session.with_optimizer_rules(rules::logical(plan)?);
    Ok(session.with_physical_optimizer_rules(vec![Arc::new(rules::Physical)]).build())
}

/// Returns the physical plan and the readers of its scans.
pub(super) async fn physical(
    plan: &LogicalPlan,
    session: &SessionState,
    environment: Environment,
) -> Result<(Arc<dyn ExecutionPlan>, Vec<Arc<Reader>>)> {
    let threads = session.config().target_partitions();
    let resources = Resources::new(environment.options.memory, threads, std::env::temp_dir());
    let ours = Arc::new(OurNodes { environment, resources, readers: Mutex::default() });
    let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::clone(&ours) as _]);
    let plan = planner.create_physical_plan(plan, session).await?;
    Ok((plan, std::mem::take(&mut ours.readers.lock())))
}

struct OurNodes {
    environment: Environment,
    /// Shared by all of the plan's operations.
    resources: Arc<Resources>,
    readers: Mutex<Vec<Arc<Reader>>>,
}

#[async_trait]
impl ExtensionPlanner for OurNodes {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let node = node.as_any();
        Ok(if let Some(scan) = node.downcast_ref::<Scan>() {
            if let Some(tap) = scan.listed.0.tap.get() {
                return tap.to_physical(scan).map(Some);
            }
            let reader = Arc::new(Reader::new(scan, &self.environment)?);
            self.readers.lock().push(Arc::clone(&reader));
            Some(reader.to_physical(session.config().target_partitions()))
        } else if let Some(operation) = node.downcast_ref::<Operation>() {
            let threads = session.config().target_partitions();
            Some(operation.to_physical(Arc::clone(&inputs[0]), &self.resources.counted_apart(), threads)?)
        } else if let Some(join) = node.downcast_ref::<JoinStep>() {
            Some(join.to_physical(inputs, &self.resources.counted_apart())?)
        } else if let Some(order) = node.downcast_ref::<InOrder>() {
            Some(order.to_physical(Arc::clone(&inputs[0]))?)
        } else {
            node.downcast_ref::<Transform>().map(|transform| transform.to_physical(Arc::clone(&inputs[0])))
        })
    }
}
