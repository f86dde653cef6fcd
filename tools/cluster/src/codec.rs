//! Serializes jobs and stages, and leaves the other steps to Ballista.
//!
//! A job goes to the scheduler as a list of stages, and becomes a tree only there, since protobuf limits nesting.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::exec_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{AsExecutionPlan, PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{PhysicalExtensionNode, PhysicalPlanNode};
use prost::Message;
use skep_engine::cluster::{Exchange, Route, Stage};

use crate::stage::{self, Description, StageExec};
use crate::task::Runner;

/// No message of Ballista's starts with a zero.
const JOB: &[u8] = b"\0skep job";
const STAGE: &[u8] = b"\0skep stage";

#[derive(Message)]
struct EncodedJob {
    #[prost(message, repeated, tag = "1")]
    stages: Vec<EncodedStage>,
}

#[derive(Message)]
struct EncodedStage {
    #[prost(bytes, tag = "1")]
    orders: Vec<u8>,
    /// Only in a job. Later they are rows of the step's first input.
    #[prost(bytes, repeated, tag = "2")]
    tasks: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = "3")]
    inputs: Vec<EncodedExchange>,
    /// An Arrow stream without batches.
    #[prost(bytes, tag = "4")]
    schema: Vec<u8>,
}

#[derive(Message)]
struct EncodedExchange {
    #[prost(uint64, tag = "1")]
    stage: u64,
    #[prost(bool, tag = "2")]
    is_everywhere: bool,
    #[prost(uint64, repeated, tag = "3")]
    keys: Vec<u64>,
}

impl EncodedStage {
    fn new(orders: &[u8], tasks: &[Vec<u8>], inputs: &[Exchange], schema: &Schema) -> Result<Self> {
        let exchange = |Exchange { stage, route }: &Exchange| EncodedExchange {
            stage: *stage as u64,
            is_everywhere: *route == Route::Everywhere,
            keys: if let Route::By(keys) = route { keys.iter().map(|&key| key as u64).collect() } else { Vec::new() },
        };
        let schema = StreamWriter::try_new(Vec::new(), schema)?.into_inner()?;
        Ok(Self { orders: orders.into(), tasks: tasks.into(), inputs: inputs.iter().map(exchange).collect(), schema })
    }

    fn into_stage(self) -> Result<Stage> {
        let index = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let exchange = |EncodedExchange { stage, is_everywhere, keys }| Exchange {
            stage: index(stage),
            route: if is_everywhere { Route::Everywhere } else { Route::By(keys.into_iter().map(index).collect()) },
        };
        let schema: SchemaRef = StreamReader::try_new(self.schema.as_slice(), None)?.schema();
        Ok(Stage {
            orders: self.orders,
            tasks: self.tasks,
            inputs: self.inputs.into_iter().map(exchange).collect(),
            schema,
        })
    }
}

/// The plan that a scheduler is sent.
pub(crate) fn job(stages: &[Stage]) -> Result<Vec<u8>> {
    let stages = stages.iter().map(|it| EncodedStage::new(&it.orders, &it.tasks, &it.inputs, &it.schema));
    let node = [JOB, &EncodedJob { stages: stages.collect::<Result<_>>()? }.encode_to_vec()].concat();
    let step = PhysicalPlanType::Extension(PhysicalExtensionNode { node, inputs: Vec::new() });
    let mut bytes = Vec::new();
    PhysicalPlanNode { physical_plan_type: Some(step) }.try_encode(&mut bytes)?;
    Ok(bytes)
}

fn decode<T: Message + Default>(bytes: &[u8]) -> Result<T> {
    T::decode(bytes).map_err(|error| exec_datafusion_err!("cannot read a job of another version of skep: {error}"))
}

#[derive(Default)]
pub(crate) struct Codec {
    /// An executor's codec gives it to each stage.
    pub runner: Option<Arc<Runner>>,
    pub ballista: BallistaPhysicalExtensionCodec,
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Codec")
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if let Some(bytes) = bytes.strip_prefix(JOB) {
            let stages = decode::<EncodedJob>(bytes)?.stages.into_iter().map(EncodedStage::into_stage);
            let stages = stages.collect::<Result<Vec<_>>>()?;
            stage::plan(&stages, stages.len().wrapping_sub(1))
        } else if let Some(bytes) = bytes.strip_prefix(STAGE) {
            let Stage { orders, inputs: exchanges, schema, .. } = decode::<EncodedStage>(bytes)?.into_stage()?;
            let description = Description { orders, inputs: exchanges, schema, runner: self.runner.clone() };
            StageExec::over(Arc::new(description), inputs.to_vec())
        } else {
            self.ballista.try_decode(bytes, inputs, context, converter)
        }
    }

    fn try_encode(
        &self,
        step: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(stage) = step.downcast_ref::<StageExec>() else {
            return self.ballista.try_encode(step, bytes, converter);
        };
        let Description { orders, inputs, schema, .. } = stage.description.as_ref();
        bytes.extend(STAGE);
        bytes.extend(EncodedStage::new(orders, &[], inputs, schema)?.encode_to_vec());
        Ok(())
    }
}
