//! From DataFusion's description of a join to ours.

use std::sync::Arc;

use datafusion::common::cast::as_boolean_array;
use datafusion::common::{Column, DFSchema, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, JoinType};
use datafusion::physical_plan::ExecutionPlan;
use skep_aggregate::{Alone, Join, JoinColumn, JoinCondition, JoinSide, Resources};

use super::run::Runner;
use super::{JoinExec, JoinStep};
use crate::batches::batch_like;
use crate::execute::physical_expr;
use crate::operators::feed::Feed;
use crate::operators::translate::Inputs;

/// The expressions of the side that is held and of the side that streams, as they are asked for.
struct Sides<'a> {
    schemas: [&'a DFSchema; 2],
    exprs: [Inputs; 2],
}

impl Sides<'_> {
    /// A column that neither side has is the mark.
    fn column(&mut self, column: &Column) -> JoinColumn {
        let side = self.schemas.iter().position(|schema| schema.has_column(column));
        side.map_or(JoinColumn::Matched, |side| JoinColumn::Input {
            side,
            column: self.exprs[side].position(&column.clone().into()),
        })
    }

    fn condition(&mut self, condition: &Expr) -> Result<JoinCondition> {
        let both = self.schemas[0].join(self.schemas[1])?;
        let read: Vec<_> = condition.column_refs().into_iter().collect();
        let fields = read.iter().map(|column| {
            let (table, field) = both.qualified_field_from_column(column)?;
            Ok((table.cloned(), Arc::clone(field)))
        });
        let schema = DFSchema::new_with_metadata(fields.collect::<Result<_>>()?, Default::default())?;
        let condition = physical_expr(condition, &schema)?;
        let test = move |columns, rows| {
            let passed = condition.evaluate(&batch_like(schema.inner(), columns, rows)?)?.into_array(rows)?;
            Ok(as_boolean_array(&passed)?.clone())
        };
        Ok(JoinCondition {
            columns: read.into_iter().map(|column| self.column(column)).collect(),
            test: Arc::new(test),
        })
    }
}

/// Whether pairs are given, and which rows of the left and the right side alone.
fn outcome(kind: JoinType) -> (bool, [Alone; 2]) {
    use Alone::{Always, Matched, Never, Unmatched};
    match kind {
        JoinType::Inner => (true, [Never, Never]),
        JoinType::Left => (true, [Unmatched, Never]),
        JoinType::Right => (true, [Never, Unmatched]),
        JoinType::Full => (true, [Unmatched, Unmatched]),
        JoinType::LeftSemi => (false, [Matched, Never]),
        JoinType::RightSemi => (false, [Never, Matched]),
        JoinType::LeftAnti => (false, [Unmatched, Never]),
        JoinType::RightAnti => (false, [Never, Unmatched]),
        JoinType::LeftMark => (false, [Always, Never]),
        JoinType::RightMark => (false, [Never, Always]),
    }
}

impl JoinStep {
    pub fn to_physical(
        &self,
        inputs: &[Arc<dyn ExecutionPlan>],
        resources: &Arc<Resources>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let logical = &self.join;
        // For each of the join's sides, 0 if it is the left input and 1 if it is the right.
        let order = if self.builds_left { [0, 1] } else { [1, 0] };
        let schemas = order.map(|input| [&logical.left, &logical.right][input].schema().as_ref());
        let mut sides = Sides { schemas, exprs: Default::default() };
        let keys: [Vec<_>; 2] = [0, 1]
            .map(|side| sides.exprs[side].positions(logical.on.iter().map(|(left, right)| [left, right][order[side]])));
        let output = self.schema.0.columns().iter().map(|column| sides.column(column)).collect();
        let condition = logical.filter.as_ref().map(|condition| sides.condition(condition)).transpose()?;
        let feeds = [Feed::new(&sides.exprs[0].0, schemas[0])?, Feed::new(&sides.exprs[1].0, schemas[1])?];
        let (pairs, alone) = outcome(logical.join_type);
        let side = |side: usize| JoinSide {
            schema: Arc::clone(&feeds[side].schema),
            keys: keys[side].clone(),
            alone: alone[order[side]],
        };
        let nulls_match = logical.null_equality == NullEquality::NullEqualsNull;
        let join = Join { sides: [side(0), side(1)], pairs, nulls_match, condition, output };
        let (schema, resources) = (Arc::clone(self.schema.0.inner()), Arc::clone(resources));
        let runner = Runner { join, feeds, schema, resources, step: self.clone() };
        Ok(JoinExec::plan(Arc::new(runner), order.map(|input| Arc::clone(&inputs[input]))))
    }
}
