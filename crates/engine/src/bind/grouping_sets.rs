//! The keys of GROUP BY, the sets of them that ROLLUP, CUBE and GROUPING SETS name, and `grouping`.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, cast, lit};
use skep_functions::Scalar;
use skep_hiveql::ast::{self, GroupingSets, Span};
use skep_types::HiveType;

use super::scope::Scope;
use super::{Binder, Named, Typed};
use crate::Result;
use crate::error::refuse;
use crate::logical::all_columns;

/// GROUPING__ID has one bit for each key, and a few go to telling repeated sets apart.
const MAX_KEYS_OF_SETS: usize = 56;
const MAX_GROUPING_SETS: usize = 1 << 16;

/// `grouping(keys)`, or GROUPING__ID, which asks about all keys.
pub(super) struct DeferredGrouping {
    keys: Option<Vec<Typed>>,
    pub column: Typed,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Keys {
    pub values: Vec<Typed>,
    /// Indexes into `values`, if there are grouping sets.
    pub sets: Option<Vec<Vec<usize>>>,
    pub is_distinct: bool,
}

impl Keys {
    pub fn distinct(values: Vec<Typed>) -> Self {
        Self { values, sets: None, is_distinct: true }
    }
}

impl Binder<'_> {
    pub(super) fn defer_grouping(&mut self, keys: Option<Vec<Typed>>, span: Span) -> Typed {
        let column = self.new_column("grouping", HiveType::BigInt);
        self.deferred.groupings.push(DeferredGrouping { keys, column: column.clone(), span });
        column
    }

    pub(super) fn keys(&mut self, group_by: &ast::GroupBy, output: &[Named], scope: &Scope) -> Result<Keys> {
        let positions = self.environment.options.group_by_position.then_some(output);
        let mut bind = |key| self.plain("GROUP BY", |binder| binder.position_or_expr(key, positions, scope));
        let values = group_by.keys.iter().map(&mut bind).collect::<Result<Vec<_>>>()?;
        let count = values.len();
        let too_many = match &group_by.sets {
            GroupingSets::Plain => false,
            GroupingSets::Rollup => count > MAX_KEYS_OF_SETS,
            GroupingSets::Cube => count > MAX_GROUPING_SETS.ilog2() as usize,
            GroupingSets::Listed(sets) => count > MAX_KEYS_OF_SETS || sets.len() > MAX_GROUPING_SETS,
        };
        if too_many {
            refuse!(
                "more than {MAX_GROUPING_SETS} grouping sets, or more than {MAX_KEYS_OF_SETS} keys in them\n\
                 help: list the sets that you need with GROUPING SETS"
            );
        }
        let mut index = |member: &'_ ast::Expr| {
            let value = self.plain("GROUP BY", |binder| binder.position_or_expr(member, positions, scope))?;
            match values.iter().position(|key| *key == value) {
                Some(index) => Ok(index),
                None => refuse!(at member.span, "this member of a grouping set is not among the keys of GROUP BY"),
            }
        };
        let sets = match &group_by.sets {
            GroupingSets::Plain => None,
            GroupingSets::Rollup => Some((0..=count).rev().map(|length| (0..length).collect()).collect()),
            GroupingSets::Cube => {
                let set = |absent: usize| (0..count).filter(|key| absent >> (count - 1 - key) & 1 == 0).collect();
                Some((0..1 << count).map(set).collect())
            }
            GroupingSets::Listed(sets) => {
                // A set that is listed twice gives its groups once.
                let sets = sets.iter().map(|set| set.iter().map(&mut index).collect::<Result<BTreeSet<_>>>());
                Some(sets.collect::<Result<BTreeSet<_>>>()?.into_iter().map(Vec::from_iter).collect())
            }
        };
        Ok(Keys { values, sets, is_distinct: false })
    }
}

pub(super) fn internal_grouping_id() -> Expr {
    Expr::Column(Aggregate::INTERNAL_GROUPING_ID.into())
}

/// Both Hive and DataFusion set a bit for each key that a row's set leaves out, the first key highest. But DataFusion
/// lists the keys in the order in which the sets first name them, so the bits are picked out of its number.
pub(super) fn grouping_bits(
    grouping: &DeferredGrouping,
    keys: &Keys,
    columns: &[Option<Expr>],
    plan: &LogicalPlan,
) -> Result<Expr> {
    if keys.sets.is_none() {
        refuse!("grouping and GROUPING__ID need ROLLUP, CUBE or GROUPING SETS");
    }
    let grouped = all_columns(plan);
    let id_place = grouped.iter().position(|column| *column == internal_grouping_id());
    let mut shifts = Vec::new();
    for asked in grouping.keys.as_ref().unwrap_or(&keys.values) {
        let Some(key) = keys.values.iter().position(|key| key == asked) else {
            refuse!("the arguments of grouping must be keys of GROUP BY");
        };
        let place = grouped.iter().position(|column| Some(column) == columns[key].as_ref());
        shifts.push(id_place.zip(place).map(|(id_place, place)| id_place - 1 - place));
    }
    let name = format!("grouping_bits{shifts:?}");
    let pick = move |id: i64| shifts.iter().fold(0, |bits, shift| bits << 1 | shift.map_or(1, |shift| id >> shift & 1));
    let function = Scalar::new(vec![HiveType::BigInt], HiveType::BigInt, move |arguments, rows| {
        let bits: Int64Array = arguments[0].to_rows(rows)?.as_primitive::<Int64Type>().unary(&pick);
        Ok(Arc::new(bits))
    });
    let id = if id_place.is_some() { cast(internal_grouping_id(), DataType::Int64) } else { lit(0_i64) };
    Ok(Typed::call(name, &function, vec![Typed::new(id, HiveType::BigInt)])?.expr)
}
