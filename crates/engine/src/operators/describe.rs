//! What EXPLAIN says of our operators.

use arrow::datatypes::Fields;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, Metric, MetricValue, MetricsSet};
use skep_aggregate::{Aggregate, GroupBy, Resources, SortKey, Window, WindowCall};

use super::exec::OperationExec;
use super::join::JoinExec;
use super::node::Action;
use super::run::Runner;
use crate::Result;
use crate::execute::{Wording, counted};

pub(crate) fn is_ours(plan: &dyn ExecutionPlan) -> bool {
    plan.is::<OperationExec>() || plan.is::<JoinExec>()
}

/// The step's line, unless it only renames columns.
pub(crate) fn describe(plan: &dyn ExecutionPlan, wording: &mut Wording) -> Result<Option<String>> {
    match plan.downcast_ref::<OperationExec>() {
        Some(operation) => Ok(operation.runner.describe(wording)),
        None => plan.downcast_ref::<JoinExec>().map(|join| join.step().describe(wording)).transpose(),
    }
}

/// `metrics`, and what the step that has `resources` has spilled.
pub(super) fn with_spills(metrics: &ExecutionPlanMetricsSet, resources: &Resources) -> MetricsSet {
    let (mut all, bytes) = (metrics.clone_inner(), Count::new());
    bytes.add(usize::try_from(resources.spilled_bytes()).unwrap_or(usize::MAX));
    all.push(Metric::new(MetricValue::SpilledBytes(bytes), None).into());
    all
}

impl Runner {
    fn describe(&self, wording: &mut Wording) -> Option<String> {
        let text = match &self.step.action {
            Action::Project => wording.projection(self.step.schema.inner(), self.feed.exprs.iter())?,
            Action::Filter => format!("Filter: {}", wording.list(&self.feed.exprs)),
            Action::Group(group_by) => self.grouping(group_by, wording),
            Action::Window(window) => self.window(window, wording),
            Action::Unnest(unnest) => format!("Lateral view: {}", self.list(&[unnest.column], wording)),
            Action::Sort(keys) => format!("Sort: {}", self.ordering(keys, wording)),
        };
        Some(if self.step.adjacent.is_some() { text + "; rows already together" } else { text })
    }

    fn list(&self, positions: &[usize], wording: &Wording) -> String {
        wording.list(positions.iter().map(|&position| &self.feed.exprs[position]))
    }

    fn ordering(&self, keys: &[SortKey], wording: &Wording) -> String {
        wording.ordering(keys.iter().map(|key| (&self.feed.exprs[key.column], key.options)))
    }

    /// Spells the calls whose results are the last of `output`, and defines those columns.
    fn calls(&self, output: &Fields, arguments: Vec<&[usize]>, wording: &mut Wording) -> String {
        let fields = &output[output.len() - arguments.len()..];
        let calls = fields.iter().zip(arguments).map(|(field, arguments)| {
            let (name, arguments) = (Wording::plain(field.name()), self.list(arguments, wording));
            let text = match name.strip_suffix("_distinct") {
                Some(name) => format!("{name}(DISTINCT {arguments})"),
                None if name == "count" && arguments.is_empty() => "count(*)".into(),
                // INTERSECT ALL and EXCEPT ALL number the copies of a row.
                None if name == "copy" => "row_number()".into(),
                None => format!("{name}({arguments})"),
            };
            wording.define(field.name(), text.clone());
            text
        });
        Vec::from_iter(calls).join(", ")
    }

    fn grouping(&self, group_by: &GroupBy, wording: &mut Wording) -> String {
        let mut text = match group_by.keys.as_slice() {
            [] => "Group all rows".to_owned(),
            keys => format!("Group by {}", self.list(keys, wording)),
        };
        text.extend(group_by.sets.iter().map(|sets| format!(" in {}", counted(sets.len(), "grouping set"))));
        let arguments = group_by.aggregates.iter().map(|Aggregate { arguments, .. }| arguments.as_slice());
        let calls = self.calls(self.step.schema.fields(), arguments.collect(), wording);
        if calls.is_empty() { text } else { format!("{text}: {calls}") }
    }

    fn window(&self, window: &Window, wording: &mut Wording) -> String {
        let arguments = window.calls.iter().map(|call| match call {
            WindowCall::Aggregate(aggregate, _) => aggregate.arguments.as_slice(),
            WindowCall::Shift { column, .. }
            | WindowCall::FirstValue { column, .. }
            | WindowCall::LastValue { column, .. } => std::slice::from_ref(column),
            _ => &[],
        });
        let calls = self.calls(self.step.schema.fields(), arguments.collect(), wording);
        let order = self.ordering(&window.order_by, wording);
        let clauses = [("PARTITION BY", self.list(&window.partition_by, wording)), ("ORDER BY", order)];
        let clauses =
            clauses.iter().filter(|(_, keys)| !keys.is_empty()).map(|(words, keys)| format!("{words} {keys}"));
        let top = window.top.as_ref().map(|top| format!(", keeping the top {}", top.limit)).unwrap_or_default();
        format!("Window: {calls} OVER ({}){top}", Vec::from_iter(clauses).join(" "))
    }
}
