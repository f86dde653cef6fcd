//! Tells the scans under the streaming side of a join which keys the held side has, so that they skip the partitions,
//! row groups and stripes without any.
//!
//! It is only a hint, found in the physical plan when the join starts. A scan that is out of reach reads all its rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{max, min};
use arrow::datatypes::{
    ArrowNumericType, DataType, Date32Type, Decimal128Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::union::UnionExec;
use skep_dictionary::{Bounds, valid_values};
use skep_types::read::{Comparison, Constant, Test};

use super::JoinExec;
use crate::operators::exec::OperationExec;
use crate::operators::node::Action;
use crate::scan::{Reader, constant_at};

/// The keys of so few rows are listed. Of more, only the least and the greatest are kept.
const MOST_LISTED: usize = 2048;

/// What is known of the values of one key on the held side.
pub(super) struct HeldKeys {
    bounds: Option<Bounds<Constant>>,
    listed: Option<Vec<Constant>>,
}

impl HeldKeys {
    pub fn none() -> Self {
        Self { bounds: None, listed: Some(Vec::new()) }
    }

    /// `None` for a type whose statistics cannot be used. Those of floats know nothing of NaN and negative zero.
    pub fn of(keys: &ArrayRef) -> Option<Self> {
        fn numbers<T: ArrowNumericType<Native: Into<i128>>>(keys: &ArrayRef) -> Option<Bounds<Constant>> {
            let keys = keys.as_primitive::<T>();
            Some(Bounds { min: min(keys)?, max: max(keys)? }.map(|end| Constant::Integer(end.into())))
        }
        let bounds = match keys.data_type() {
            DataType::Int8 => numbers::<Int8Type>(keys),
            DataType::Int16 => numbers::<Int16Type>(keys),
            DataType::Int32 => numbers::<Int32Type>(keys),
            DataType::Int64 => numbers::<Int64Type>(keys),
            DataType::Date32 => numbers::<Date32Type>(keys),
            DataType::Decimal128(..) => numbers::<Decimal128Type>(keys),
            DataType::Utf8View => {
                let views = valid_values(keys.as_string_view().views(), keys.nulls());
                let bounds = Bounds::of_views(&views, keys.as_string_view().data_buffers());
                bounds.map(|bounds| bounds.map(|end| Constant::Bytes(end.to_vec())))
            }
            _ => return None,
        };
        let listed =
            (keys.len() <= MOST_LISTED).then(|| (0..keys.len()).filter_map(|row| constant_at(keys, row)).collect());
        Some(Self { bounds, listed })
    }

    pub fn union(self, other: Self) -> Self {
        let listed = self.listed.zip(other.listed).map(|(mut own, other)| {
            own.extend(other);
            own
        });
        Self { bounds: Bounds::union(self.bounds, other.bounds), listed: listed.filter(|all| all.len() <= MOST_LISTED) }
    }

    /// What a value must pass to be one of the keys.
    pub fn into_tests(self) -> Vec<Test> {
        match (self.bounds, self.listed) {
            (Some(Bounds { min, max }), listed) => {
                let range =
                    [Test::Compare(Comparison::GreaterOrEqual, min), Test::Compare(Comparison::LessOrEqual, max)];
                range.into_iter().chain(listed.map(Test::In)).collect()
            }
            (None, _) => vec![Test::In(Vec::new())],
        }
    }
}

/// The columns of scans that `expr` over `plan` is a copy of, where leaving out a row of the scan changes only rows
/// in which it has that row's value or is NULL.
pub(super) fn origins(expr: &Arc<dyn PhysicalExpr>, plan: &Arc<dyn ExecutionPlan>) -> Vec<(Arc<Reader>, usize)> {
    expr.downcast_ref::<Column>().map_or_else(Vec::new, |column| column_origins(column.index(), plan))
}

#[recursive::recursive]
fn column_origins(column: usize, plan: &Arc<dyn ExecutionPlan>) -> Vec<(Arc<Reader>, usize)> {
    let inputs = plan.children();
    let passed_on = || inputs.iter().flat_map(|input| column_origins(column, input)).collect();
    if let Some(reader) = Reader::of(plan.as_ref()) {
        vec![(Arc::clone(reader), column)]
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        origins(&projection.expr()[column].expr, inputs[0])
    } else if let Some(OperationExec { runner, .. }) = plan.downcast_ref() {
        match runner.step.action {
            Action::Project => origins(&runner.feed.exprs[column], inputs[0]),
            Action::Filter => passed_on(),
            _ => Vec::new(),
        }
    } else if let Some((side, expr)) = plan.downcast_ref::<JoinExec>().and_then(|join| join.source_of(column)) {
        origins(expr, inputs[side])
    } else if plan.is::<CooperativeExec>() || plan.is::<UnionExec>() {
        passed_on()
    } else {
        Vec::new()
    }
}
