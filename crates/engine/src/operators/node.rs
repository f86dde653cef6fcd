//! One of our operators as a step of a logical plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNodeCore};
use skep_aggregate::{GroupBy, SortKey, Window};

use super::unnest::Unnest;
use crate::bridge::Uncompared;
use crate::logical::{extension, node_of};

/// What an operation does with the values of its expressions, which it knows by position.
#[derive(Clone, Debug)]
pub(super) enum Action {
    /// Outputs them. Unlike DataFusion's projection, it lets dictionaries through.
    Project,
    /// Outputs the input's rows where the one expression is true. Unlike DataFusion's filter, it lets dictionaries
    /// through and never moves a row to another batch.
    Filter,
    Group(GroupBy),
    /// The first expressions are the input's columns. It outputs those, and the window's calls.
    Window(Window),
    /// The first expressions are the input's columns. It outputs those, as one stream.
    Sort(Vec<SortKey>),
    /// The expressions are the input's columns.
    Unnest(Unnest),
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub exprs: Vec<Expr>,
    pub action: Action,
    /// If the input's batches hold whole groups or partitions: the expressions whose equal values lie together.
    pub adjacent: Option<Vec<usize>>,
    /// Whether the consumer counts on whole partitions, so that even a huge batch must not be cut.
    pub keeps_batches: bool,
    /// For a filter, the columns that no later step reads. It gives them without values.
    pub unread: Vec<usize>,
    pub schema: DFSchemaRef,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct Operation {
    pub(super) input: Arc<LogicalPlan>,
    pub(super) step: Uncompared<Step>,
}

impl Operation {
    pub(super) fn new(input: &Arc<LogicalPlan>, exprs: Vec<Expr>, action: Action, schema: &DFSchemaRef) -> Self {
        let step = Step {
            exprs,
            action,
            adjacent: None,
            keeps_batches: false,
            unread: Vec::new(),
            schema: Arc::clone(schema),
        };
        Self { input: Arc::clone(input), step: Uncompared(step) }
    }

    /// `plan` as an operation, if it is one already, or is a projection or a filter.
    pub(super) fn of(plan: &LogicalPlan) -> Option<Self> {
        match plan {
            LogicalPlan::Projection(projection) => {
                let exprs = projection.expr.iter().cloned().map(Expr::unalias).collect();
                Some(Self::new(&projection.input, exprs, Action::Project, plan.schema()))
            }
            LogicalPlan::Filter(filter) => {
                Some(Self::new(&filter.input, vec![filter.predicate.clone()], Action::Filter, plan.schema()))
            }
            _ => node_of(plan).cloned(),
        }
    }

    pub(super) fn into_plan(self) -> LogicalPlan {
        extension(self)
    }

    pub(super) fn over(self, input: LogicalPlan) -> Self {
        Self { input: Arc::new(input), ..self }
    }

    /// The column of the input that an expression is, if it is no more than that.
    pub(super) fn input_column(&self, expr: usize) -> Option<usize> {
        self.input.schema().maybe_index_of_column(self.step.0.exprs.get(expr)?.try_as_col()?)
    }
}

impl UserDefinedLogicalNodeCore for Operation {
    fn name(&self) -> &'static str {
        "Operation"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.step.0.schema
    }

    /// None are shown, as no optimizer runs after these nodes are made.
    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.step.0)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> datafusion::error::Result<Self> {
        Ok(self.clone().over(inputs.remove(0)))
    }
}
