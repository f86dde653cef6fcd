//! The steps of a plan that HiveQL needs and DataFusion lacks.

mod in_order;
mod one_stream;
mod script;
mod transform;

pub(crate) use in_order::{InOrder, Reason};
pub(crate) use script::Script;
pub(crate) use transform::Transform;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::{Partitioning, PlanProperties};

/// The properties of a step that gives `streams` finite streams and promises nothing about their rows.
pub(crate) fn plain_properties(schema: SchemaRef, streams: usize) -> Arc<PlanProperties> {
    let (equivalences, partitioning) = (EquivalenceProperties::new(schema), Partitioning::UnknownPartitioning(streams));
    Arc::new(PlanProperties::new(equivalences, partitioning, EmissionType::Incremental, Boundedness::Bounded))
}
