//! Cuts a plan into fragments, each of which many tasks can run on their own shares of the rows.
//!
//! The cut depends on nothing but the plan and the sizes of its scans, so every process makes the same.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, FetchType, GroupingSet, Join, JoinType, LogicalPlan, LogicalPlanBuilder,
    Partitioning, Projection, Repartition, SkipType, Window, try_cast,
};

use super::halves::Halves;
use super::{Exchange, Goal, Inbox, Route};
use crate::logical::{all_columns, node_of};
use crate::nodes::InOrder;
use crate::operators::estimated_rows;
use crate::scan::{BYTES_A_VALUE, Listed, Scan};

/// The plan of one stage, or the beginning of one.
#[derive(Clone)]
pub(super) struct Fragment {
    pub plan: LogicalPlan,
    spread: Spread,
}

#[derive(Clone, PartialEq)]
enum Spread {
    /// One task has all rows.
    Whole,
    /// Each task has some. Rows that agree in these columns, if there are any, are with the same task.
    Divided(Vec<Column>),
}

const ANYHOW: Spread = Spread::Divided(Vec::new());

impl Fragment {
    pub fn is_divided(&self) -> bool {
        self.spread != Spread::Whole
    }

    /// Its leaves, which read files or other stages.
    pub fn scans(&self) -> Result<Vec<Arc<Listed>>> {
        let mut scans = Vec::new();
        self.plan.apply(|step| {
            scans.extend(Scan::of(step).map(|scan| Arc::clone(&scan.listed.0)));
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(scans)
    }

    pub fn inboxes(&self) -> Result<Vec<Arc<Inbox>>> {
        Ok(self.scans()?.iter().filter_map(|scan| scan.inbox().cloned()).collect())
    }

    /// Whether every attempt at a task gives the same rows. What takes rows as they come does not.
    pub fn is_repeatable(&self) -> Result<bool> {
        use LogicalPlan::{Aggregate, Filter, Projection, Union, Unnest};
        let varies = self.plan.exists(|step| {
            Ok(match step {
                Aggregate(_) | Filter(_) | Projection(_) | Union(_) | Unnest(_) => {
                    step.expressions().iter().any(Expr::is_volatile)
                }
                _ => Scan::of(step).is_none_or(|scan| scan.listed.0.inbox().is_some()),
            })
        });
        Ok(!varies?)
    }

    /// Whether rows that agree in `keys` are with one task already.
    fn has_together(&self, keys: &[Expr]) -> bool {
        let is_key = |column: &Column| keys.iter().any(|key| key.try_as_col() == Some(column));
        matches!(&self.spread, Spread::Divided(by) if !by.is_empty() && by.iter().all(is_key))
    }
}

/// The stages in the order in which they can run.
pub(super) fn cut(plan: &LogicalPlan, task_bytes: u64, goal: &Goal) -> Result<Vec<Fragment>> {
    let mut cutter = Cutter { task_bytes, done: Vec::new() };
    let last = cutter.place(plan, goal.is_written && !goal.is_bucketed)?;
    let last = if goal.is_bucketed { cutter.gather(last)? } else { last };
    cutter.done.push(last);
    Ok(cutter.done)
}

/// `plan` for one process, in which DISTRIBUTE BY has nothing to do.
pub(crate) fn undistributed(plan: LogicalPlan) -> Result<LogicalPlan> {
    let stripped = plan.transform_up(|step| match step {
        LogicalPlan::Repartition(step) => Ok(Transformed::yes(Arc::unwrap_or_clone(step.input))),
        other => Ok(Transformed::no(other)),
    });
    Ok(stripped?.data)
}

struct Cutter {
    task_bytes: u64,
    done: Vec<Fragment>,
}

impl Cutter {
    /// If its rows go `straight_to_files`, nobody can tell whether SORT BY sorted them all or each task's.
    #[recursive::recursive]
    fn place(&mut self, step: &LogicalPlan, straight_to_files: bool) -> Result<Fragment> {
        if Scan::of(step).is_some_and(|scan| scan.listed.0.can_be_dealt(self.task_bytes)) {
            return Ok(Fragment { plan: step.clone(), spread: ANYHOW });
        }
        let below = straight_to_files && matches!(step, LogicalPlan::Projection(_));
        let mut inputs = step.inputs().into_iter().map(|input| self.place(input, below)).collect::<Result<Vec<_>>>()?;
        if let LogicalPlan::Repartition(Repartition { partitioning_scheme: Partitioning::DistributeBy(keys), .. }) =
            step
        {
            let input = inputs.remove(0);
            let keys: Vec<_> = keys.iter().filter_map(|key| routing_key(key, &input.plan)).collect();
            let stays = !input.is_divided() || keys.is_empty() || input.has_together(&keys);
            return if stays { Ok(input) } else { self.send(input, Some(&keys)) };
        }
        if !inputs.iter().any(Fragment::is_divided) {
            return over(step, inputs, Spread::Whole);
        }
        let spread = inputs[0].spread.clone();
        match step {
            LogicalPlan::Filter(_) => over(step, inputs, spread),
            LogicalPlan::Projection(projection) => over(step, inputs, projected(spread, projection)),
            LogicalPlan::Unnest(_) => over(step, inputs, ANYHOW),
            LogicalPlan::Union(_) => {
                let once = |input: Fragment| if input.is_divided() { Ok(input) } else { self.send(input, Some(&[])) };
                over(step, inputs.into_iter().map(once).collect::<Result<_>>()?, ANYHOW)
            }
            LogicalPlan::Window(window) => self.together(step, inputs.remove(0), window_keys(window)),
            LogicalPlan::Aggregate(aggregate) => self.group(step, aggregate, inputs.remove(0)),
            LogicalPlan::Join(join) => self.join(step, join, inputs.remove(0), inputs.remove(0)),
            _ if straight_to_files && is_sort_by(step) => over(step, inputs, spread),
            _ => {
                let gathered = inputs.into_iter().map(|input| self.gather(fewer_rows(step, input)?));
                over(step, gathered.collect::<Result<_>>()?, Spread::Whole)
            }
        }
    }

    /// `step` over an input in which the rows that agree in `keys` are with one task.
    fn together(&mut self, step: &LogicalPlan, input: Fragment, keys: Vec<Expr>) -> Result<Fragment> {
        let keys = keys.iter().filter(|key| !key.is_volatile());
        let keys: Vec<_> = keys.filter_map(|key| routing_key(key, &input.plan)).collect();
        let input = match keys.as_slice() {
            [] => self.gather(input)?,
            keys if input.has_together(keys) => input,
            keys => self.send(input, Some(keys))?,
        };
        let spread = input.spread.clone();
        over(step, vec![input], spread)
    }

    fn group(&mut self, step: &LogicalPlan, aggregate: &Aggregate, input: Fragment) -> Result<Fragment> {
        let keys = group_keys(aggregate);
        let halves = if input.has_together(&keys) { None } else { Halves::of(aggregate, &input.plan)? };
        let Some(Halves { first, second }) = halves else { return self.together(step, input, keys) };
        let (first, keys) = (Fragment { plan: first, spread: ANYHOW }, group_keys(&second));
        self.together(&LogicalPlan::Aggregate(second), first, keys)
    }

    fn join(&mut self, step: &LogicalPlan, join: &Join, left: Fragment, right: Fragment) -> Result<Fragment> {
        use JoinType::{Inner, Left, LeftAnti, LeftMark, LeftSemi, Right, RightAnti, RightMark, RightSemi};
        let routes = |(one, other): &(Expr, Expr)| {
            let is_alike = one.get_type(join.left.schema()).ok() == other.get_type(join.right.schema()).ok();
            let keys = routing_key(one, &join.left).zip(routing_key(other, &join.right));
            keys.filter(|_| is_alike && !one.is_volatile() && !other.is_volatile())
        };
        let (left_keys, right_keys): (Vec<_>, Vec<_>) = join.on.iter().filter_map(routes).unzip();
        // A side can go to every task only if its rows are never given for lack of a match.
        let copies_right = matches!(join.join_type, Inner | Left | LeftSemi | LeftAnti | LeftMark) && left.is_divided();
        let copies_left =
            matches!(join.join_type, Inner | Right | RightSemi | RightAnti | RightMark) && right.is_divided();
        let (left_bytes, right_bytes) = (estimated_bytes(&join.left), estimated_bytes(&join.right));
        let most = if left_keys.is_empty() { u64::MAX } else { self.task_bytes };
        let inputs = if copies_right && right_bytes <= most && !(copies_left && left_bytes < right_bytes) {
            vec![left, self.send(right, None)?]
        } else if copies_left && left_bytes <= most {
            vec![self.send(left, None)?, right]
        } else if left_keys.is_empty() {
            return over(step, vec![self.gather(left)?, self.gather(right)?], Spread::Whole);
        } else {
            vec![self.send(left, Some(&left_keys))?, self.send(right, Some(&right_keys))?]
        };
        over(step, inputs, ANYHOW)
    }

    fn gather(&mut self, input: Fragment) -> Result<Fragment> {
        Ok(if input.is_divided() { Fragment { spread: Spread::Whole, ..self.send(input, Some(&[]))? } } else { input })
    }

    /// Ends a stage, and starts the one that gets its rows by `keys`, or without keys everywhere.
    fn send(&mut self, Fragment { mut plan, spread }: Fragment, keys: Option<&[Expr]>) -> Result<Fragment> {
        let (schema, rows) = (Arc::clone(plan.schema()), estimated_rows(&plan));
        let mut sent = all_columns(&plan);
        let position = |key: &Expr| {
            key.try_as_col().and_then(|column| schema.maybe_index_of_column(column)).unwrap_or_else(|| {
                sent.push(key.clone().alias(format!("route#{}", sent.len())));
                sent.len() - 1
            })
        };
        let route = keys.map_or(Route::Everywhere, |keys| Route::By(keys.iter().map(position).collect()));
        if sent.len() > schema.fields().len() {
            plan = LogicalPlan::Projection(Projection::try_new(sent, Arc::new(plan))?);
        }
        let inbox = Inbox::new(Exchange { stage: self.done.len(), route }, Arc::clone(schema.inner()));
        self.done.push(Fragment { plan, spread });
        let by: Option<_> = keys.and_then(|keys| keys.iter().map(|key| key.try_as_col().cloned()).collect());
        Ok(Fragment { plan: Scan::received(inbox, schema, rows), spread: Spread::Divided(by.unwrap_or_default()) })
    }
}

fn over(step: &LogicalPlan, inputs: Vec<Fragment>, spread: Spread) -> Result<Fragment> {
    let mut inputs = inputs.into_iter();
    let plan = step.clone().map_children(|old| Ok(Transformed::yes(inputs.next().map_or(old, |input| input.plan))))?;
    Ok(Fragment { plan: plan.data, spread })
}

/// Drops early the rows that a LIMIT in `step` cannot keep.
fn fewer_rows(step: &LogicalPlan, input: Fragment) -> Result<Fragment> {
    match step {
        LogicalPlan::Sort(sort) if sort.fetch.is_some() => over(step, vec![input], ANYHOW),
        LogicalPlan::Limit(limit)
            if let (SkipType::Literal(skip), FetchType::Literal(Some(fetch))) =
                (limit.get_skip_type()?, limit.get_fetch_type()?) =>
        {
            let plan = LogicalPlanBuilder::new(input.plan).limit(0, Some(skip + fetch))?.build()?;
            Ok(Fragment { plan, spread: ANYHOW })
        }
        _ => Ok(input),
    }
}

/// What has equal bytes where the values of `key` count as equal. Zeros and NaNs do not, and they may be nested.
fn routing_key(key: &Expr, input: &LogicalPlan) -> Option<Expr> {
    match key.get_type(input.schema()).ok()? {
        ty if ty.is_floating() => Some(try_cast(key.clone(), DataType::Decimal128(38, 9))),
        ty if ty.is_nested() || ty.is_null() => None,
        _ => Some(key.clone()),
    }
}

/// Whether `step` sorts what has just been distributed.
fn is_sort_by(step: &LogicalPlan) -> bool {
    let Some(mut below) = node_of::<InOrder>(step).map(|order| &order.input) else { return false };
    while let LogicalPlan::Projection(projection) = below {
        below = &projection.input;
    }
    matches!(below, LogicalPlan::Repartition(_))
}

fn projected(spread: Spread, projection: &Projection) -> Spread {
    let Spread::Divided(by) = spread else { return spread };
    let copy = |column: &Column| {
        let position = projection.expr.iter().position(|expr| expr.clone().unalias().try_as_col() == Some(column));
        Some(Column::from(projection.schema.qualified_field(position?)))
    };
    Spread::Divided(by.iter().map(copy).collect::<Option<_>>().unwrap_or_default())
}

/// The keys that all the grouping sets have.
fn group_keys(aggregate: &Aggregate) -> Vec<Expr> {
    match aggregate.group_expr.as_slice() {
        [Expr::GroupingSet(GroupingSet::GroupingSets(sets))] => common(sets.iter().cloned()),
        keys => keys.iter().cloned().map(Expr::unalias).collect(),
    }
}

fn window_keys(window: &Window) -> Vec<Expr> {
    common(window.window_expr.iter().map(|call| match call.clone().unalias_nested().data {
        Expr::WindowFunction(call) => call.params.partition_by,
        _ => Vec::new(),
    }))
}

fn common(lists: impl Iterator<Item = Vec<Expr>>) -> Vec<Expr> {
    lists.reduce(|all, list| all.into_iter().filter(|key| list.contains(key)).collect()).unwrap_or_default()
}

fn estimated_bytes(plan: &LogicalPlan) -> u64 {
    estimated_rows(plan).saturating_mul(BYTES_A_VALUE * plan.schema().fields().len() as u64)
}
