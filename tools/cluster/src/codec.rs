//! Serializes a stage's step, and leaves the others to Ballista.

use std::fmt;
use std::sync::Arc;

use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::exec_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use prost::Message;

use crate::stage::{Description, StageExec};
use crate::task::Runner;

/// No protobuf message starts with a zero.
const OURS: &[u8] = b"\0skep";

#[derive(Message)]
struct Encoded {
    #[prost(bytes, tag = "1")]
    orders: Vec<u8>,
    #[prost(bool, repeated, tag = "2")]
    gets_all: Vec<bool>,
    /// An Arrow stream without batches.
    #[prost(bytes, tag = "3")]
    schema: Vec<u8>,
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
        let Some(bytes) = bytes.strip_prefix(OURS) else {
            return self.ballista.try_decode(bytes, inputs, context, converter);
        };
        let Encoded { orders, gets_all, schema } =
            Encoded::decode(bytes).map_err(|error| exec_datafusion_err!("cannot read a stage: {error}"))?;
        let schema = StreamReader::try_new(schema.as_slice(), None)?.schema();
        StageExec::over(
            Arc::new(Description { orders, gets_all, schema, runner: self.runner.clone() }),
            inputs.to_vec(),
        )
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
        let Description { orders, gets_all, schema, .. } = stage.description.as_ref();
        let schema = StreamWriter::try_new(Vec::new(), schema)?.into_inner()?;
        bytes.extend(OURS);
        bytes.extend(Encoded { orders: orders.clone(), gets_all: gets_all.clone(), schema }.encode_to_vec());
        Ok(())
    }
}
