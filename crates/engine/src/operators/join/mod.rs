//! Puts the hash join of `skep-aggregate` in the place of DataFusion's joins, which cannot spill.
//!
//! A join without equal keys is one with a single, empty key.

mod estimate;
mod exec;
mod narrowing;
mod order;
mod run;
mod translate;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, Projection, UserDefinedLogicalNodeCore};

pub(crate) use self::estimate::rows as estimated_rows;
pub(super) use self::exec::JoinExec;
use crate::bridge::Uncompared;
use crate::execute::{Wording, physical_expr};
use crate::logical::extension;

/// With `is_parallel` false, joins stay in order and the left side streams, so that a small result comes in its order.
pub(super) fn install(plan: LogicalPlan, is_parallel: bool) -> Result<LogicalPlan> {
    let ours = |join: &Join, needed: Option<HashSet<&Column>>| -> Result<LogicalPlan> {
        let is_needed =
            |column: &Column| needed.as_ref().is_none_or(|needed| needed.iter().any(|c| c.name == column.name));
        let output: Vec<_> = (0..).zip(join.schema.columns()).filter(|(_, c)| is_needed(c)).map(|(i, _)| i).collect();
        let fields = output.iter().map(|&index| join.schema.qualified_field(index));
        let fields = fields.map(|(table, field)| (table.cloned(), Arc::clone(field))).collect();
        let schema = Uncompared(Arc::new(DFSchema::new_with_metadata(fields, Default::default())?));
        let (left_rows, right_rows) = (estimate::rows(&join.left), estimate::rows(&join.right));
        let builds_left = is_parallel && left_rows < right_rows;
        let held_rows = if builds_left { left_rows } else { right_rows };
        let node = JoinStep { join: join.clone(), output, schema, builds_left, held_rows, dictionaries: Vec::new() };
        Ok(extension(node))
    };
    let plan = if is_parallel { order::filters_first(plan)? } else { plan };
    let rewritten = plan.transform_down(|step| match &step {
        LogicalPlan::Join(join) => ours(join, None).map(Transformed::yes),
        LogicalPlan::Projection(Projection { expr, input, schema, .. })
            if let LogicalPlan::Join(join) = input.as_ref() =>
        {
            let input = Arc::new(ours(join, Some(expr.iter().flat_map(Expr::column_refs).collect()))?);
            let projection = Projection::try_new_with_schema(expr.clone(), input, Arc::clone(schema))?;
            Ok(Transformed::yes(LogicalPlan::Projection(projection)))
        }
        _ => Ok(Transformed::no(step)),
    });
    Ok(rewritten?.data)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct JoinStep {
    join: Join,
    /// The columns of `join` to give. The keys are often not among them.
    output: Vec<usize>,
    schema: Uncompared<DFSchemaRef>,
    builds_left: bool,
    /// A guess.
    held_rows: u64,
    /// The positions in `schema` that may come as dictionaries.
    dictionaries: Vec<usize>,
}

impl JoinStep {
    fn most_held_rows(&self) -> usize {
        // The guess is a rough one, and too much room costs less than too little.
        usize::try_from(self.held_rows.saturating_mul(8)).unwrap_or(usize::MAX)
    }

    /// The join for a consumer that takes the columns at these positions as dictionaries. `ask` gets the side that
    /// streams, and which of its columns may then be ones.
    pub(super) fn with_dictionaries(
        &self,
        dictionaries: Vec<usize>,
        ask: impl FnOnce(&LogicalPlan, Vec<bool>) -> Option<LogicalPlan>,
    ) -> Self {
        let (mut join, output) = (self.join.clone(), self.schema.0.columns());
        let terms = self.join.on.iter().flat_map(|(left, right)| [left, right]).chain(&self.join.filter);
        let compared: HashSet<_> = terms.flat_map(Expr::column_refs).collect();
        let is_free =
            |column: &Column| !compared.contains(column) && dictionaries.iter().any(|&at| output[at] == *column);
        let streaming = if self.builds_left { &mut join.right } else { &mut join.left };
        if let Some(asked) = ask(streaming, streaming.schema().columns().iter().map(is_free).collect()) {
            *streaming = Arc::new(asked);
        }
        Self { join, dictionaries, ..self.clone() }
    }

    /// Its line in EXPLAIN, where the side that is held is listed first.
    pub(super) fn describe(&self, wording: &Wording) -> crate::Result<String> {
        let Join { left, right, on, filter, join_type, .. } = &self.join;
        let both = left.schema().join(right.schema())?;
        let spell = |expr| crate::Result::<_>::Ok(wording.expr(&physical_expr(expr, &both)?));
        let keys = on.iter().map(|(left, right)| Ok(format!("{} = {}", spell(left)?, spell(right)?)));
        let terms = keys.chain(filter.iter().map(spell)).collect::<crate::Result<Vec<_>>>()?;
        let kind = match join_type {
            JoinType::Inner if terms.is_empty() => "Cross join",
            JoinType::Inner => "Join",
            JoinType::Left => "Left outer join",
            JoinType::Right => "Right outer join",
            JoinType::Full => "Full outer join",
            JoinType::LeftSemi | JoinType::RightSemi => "Semi join",
            JoinType::LeftAnti | JoinType::RightAnti => "Anti join",
            JoinType::LeftMark | JoinType::RightMark => "Subquery join",
        };
        let on = if terms.is_empty() { String::new() } else { format!(" on {}", terms.join(" AND ")) };
        Ok(format!("{kind}{on}; holds the {} side", if self.builds_left { "left" } else { "right" }))
    }
}

impl UserDefinedLogicalNodeCore for JoinStep {
    fn name(&self) -> &'static str {
        "Join"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.join.left, &self.join.right]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema.0
    }

    /// None are shown, as no optimizer runs after these nodes are made.
    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Join")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let join = Join { left: Arc::new(inputs.remove(0)), right: Arc::new(inputs.remove(0)), ..self.join.clone() };
        Ok(Self { join, ..self.clone() })
    }
}
