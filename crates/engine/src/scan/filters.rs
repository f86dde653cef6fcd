//! Finds the filters that a columnar file's statistics can answer.

use arrow::array::ArrayRef;
use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use skep_types::read::{Comparison, Constant, Test};

/// The position in `schema` of the column that `filter` tests, and a test that every row passing `filter` passes.
pub(super) fn statistics_test(filter: &Expr, schema: &Schema) -> Option<(usize, Test)> {
    let position = |expr: &Expr| schema.index_of(&expr.try_as_col()?.name).ok();
    match filter {
        Expr::IsNull(column) => Some((position(column)?, Test::IsNull)),
        Expr::IsNotNull(column) => Some((position(column)?, Test::IsNotNull)),
        Expr::InList(list) if !list.negated => {
            Some((position(&list.expr)?, Test::In(list.list.iter().map(constant).collect::<Option<_>>()?)))
        }
        // The optimizer spells a short IN list this way.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            let ((column, left), (other, right)) = (statistics_test(left, schema)?, statistics_test(right, schema)?);
            (column == other).then_some((column, Test::In([left.members()?, right.members()?].concat())))
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (column, op, value) =
                if position(left).is_some() { (left, *op, right) } else { (right, op.swap()?, left) };
            Some((position(column)?, Test::Compare(comparison(op)?, constant(value)?)))
        }
        _ => None,
    }
}

fn comparison(op: Operator) -> Option<Comparison> {
    Some(match op {
        Operator::Eq => Comparison::Equal,
        Operator::NotEq => Comparison::NotEqual,
        Operator::Lt => Comparison::Less,
        Operator::LtEq => Comparison::LessOrEqual,
        Operator::Gt => Comparison::Greater,
        Operator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

/// The binder gave both sides of a comparison one type, so a decimal is at the column's scale.
fn constant(expr: &Expr) -> Option<Constant> {
    constant_of(expr.as_literal()?)
}

/// The value of a row, unless it is NULL or of a type that has no statistics.
pub(crate) fn constant_at(array: &ArrayRef, row: usize) -> Option<Constant> {
    constant_of(&ScalarValue::try_from_array(array, row).ok()?)
}

fn constant_of(value: &ScalarValue) -> Option<Constant> {
    Some(match value {
        ScalarValue::Boolean(value) => Constant::Boolean((*value)?),
        ScalarValue::Int8(value) => Constant::Integer((*value)?.into()),
        ScalarValue::Int16(value) => Constant::Integer((*value)?.into()),
        ScalarValue::Int32(value) | ScalarValue::Date32(value) => Constant::Integer((*value)?.into()),
        ScalarValue::Int64(value) => Constant::Integer((*value)?.into()),
        ScalarValue::Decimal128(value, ..) => Constant::Integer((*value)?),
        ScalarValue::Float32(value) => Constant::Float((*value)?.into()),
        ScalarValue::Float64(value) => Constant::Float((*value)?),
        ScalarValue::Utf8View(value) => Constant::Bytes(value.clone()?.into_bytes()),
        ScalarValue::BinaryView(value) => Constant::Bytes(value.clone()?),
        _ => return None,
    })
}
