//! An expression with its Hive type. Constants are folded as they are built, since functions bind to them.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, lit};
use skep_functions::{Argument, Scalar};
use skep_types::{HiveType, Mode};

use crate::Result;
use crate::batches::batch_of;
use crate::bridge::HiveScalar;
use crate::error::refuse;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Typed {
    pub expr: Expr,
    pub ty: HiveType,
}

impl Typed {
    /// Folds `expr` if its operands are constants. One that fails is left to fail when a row reaches it.
    pub fn new(expr: Expr, ty: HiveType) -> Self {
        let mut foldable = !expr.is_volatile_node() && !matches!(expr, Expr::Column(_) | Expr::Literal(..));
        let _ = expr.apply_children(|child| {
            foldable &= child.as_literal().is_some();
            Ok(TreeNodeRecursion::Continue)
        });
        let folded = if foldable { evaluate(&expr).ok() } else { None };
        Self { expr: folded.map_or(expr, lit), ty }
    }

    pub fn column(name: String, ty: HiveType) -> Self {
        Self { expr: Expr::Column(Column::new_unqualified(name)), ty }
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, HiveType::Boolean)
    }

    pub fn null(ty: &HiveType) -> Result<Self> {
        Ok(Self { expr: lit(ScalarValue::try_new_null(&ty.arrow())?), ty: ty.clone() })
    }

    /// Calls a bound function, casting each argument to its parameter.
    pub fn call(name: impl Into<String>, function: &Scalar, arguments: Vec<Typed>) -> Result<Self> {
        let arguments = cast_all(arguments, &function.parameters)?.into_iter().map(|argument| argument.expr);
        Ok(Self::new(HiveScalar::call(name, function, arguments.collect()), function.returns.clone()))
    }

    /// The name of the column that this is.
    pub fn name(&self) -> String {
        self.expr.qualified_name().1
    }

    /// The field of the column that this is.
    pub fn field(&self) -> Field {
        Field::new(self.name(), self.ty.arrow(), true)
    }

    /// The entry of a projection that computes this column.
    pub fn defined_as(&self, expr: Expr) -> Expr {
        expr.alias(self.name())
    }

    pub fn constant(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    /// The value of an integer constant.
    pub fn integer(&self) -> Option<i64> {
        match self.constant().filter(|_| self.ty.is_integer())?.cast_to(&arrow::datatypes::DataType::Int64) {
            Ok(ScalarValue::Int64(value)) => value,
            _ => None,
        }
    }

    pub fn argument(&self) -> Result<Argument> {
        Ok(Argument { ty: self.ty.clone(), constant: self.constant().map(ScalarValue::to_array).transpose()? })
    }

    /// Hive's CAST.
    pub fn cast(self, to: &HiveType) -> Result<Self> {
        if self.ty == *to {
            Ok(self)
        } else if self.ty == HiveType::Void && self.constant().is_some() {
            Self::null(to)
        } else if self.ty.is_text() && *to == HiveType::String {
            // The layout is the same, and a plain column can be compared with a file's statistics.
            Ok(Self { expr: self.expr, ty: HiveType::String })
        } else {
            Self::call(format!("cast_as_{to}"), &skep_functions::cast(&self.ty, to, Mode::Explicit)?, vec![self])
        }
    }

    /// This as the condition of `place`.
    pub fn condition(self, place: &str) -> Result<Expr> {
        if !matches!(self.ty, HiveType::Boolean | HiveType::Void) {
            refuse!("{place} needs a boolean condition, but this is {}\nhelp: compare it with something", self.ty);
        }
        Ok(self.cast(&HiveType::Boolean)?.expr)
    }
}

pub(super) fn cast_all(values: Vec<Typed>, types: &[HiveType]) -> Result<Vec<Typed>> {
    values.into_iter().zip(types).map(|(value, ty)| value.cast(ty)).collect()
}

pub(super) fn arguments(values: &[Typed]) -> Result<Vec<Argument>> {
    values.iter().map(Typed::argument).collect()
}

pub(crate) fn all_of(conditions: Vec<Expr>) -> Expr {
    balanced(conditions, Expr::and).unwrap_or(lit(true))
}

pub(super) fn any_of(conditions: Vec<Expr>) -> Expr {
    balanced(conditions, Expr::or).unwrap_or(lit(false))
}

/// Generated scripts have chains of thousands of terms, and every pass over a plan recurses on their depth.
fn balanced(mut terms: Vec<Expr>, join: fn(Expr, Expr) -> Expr) -> Option<Expr> {
    if terms.len() <= 1 {
        return terms.pop();
    }
    let right = terms.split_off(terms.len().div_ceil(2));
    Some(Typed::boolean(join(balanced(terms, join)?, balanced(right, join)?)).expr)
}

/// The value of an expression that reads no column.
pub(super) fn evaluate(expr: &Expr) -> Result<ScalarValue> {
    if let Some(constant) = expr.as_literal() {
        return Ok(constant.clone());
    }
    let one_row = batch_of(&Arc::new(Schema::empty()), Vec::new(), 1)?;
    Ok(ScalarValue::try_from_array(&crate::execute::evaluate(expr, &DFSchema::empty(), &one_row)?, 0)?)
}
