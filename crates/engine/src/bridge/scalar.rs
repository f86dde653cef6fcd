//! A bound scalar function as a DataFusion function.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use skep_functions::{Kernel, Scalar, Value};
use skep_types::HiveType;

use super::{Identity, Uncompared};
use crate::Error;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct HiveScalar {
    identity: Identity,
    kernel: Uncompared<Arc<dyn Kernel>>,
    /// How deep the calls were nested when this one was bound, and a number that no other call has.
    place: Uncompared<(usize, u64)>,
    /// For each argument, the first constant that it was, and that as an array.
    constants: Uncompared<Vec<OnceLock<(ScalarValue, ArrayRef)>>>,
}

/// DataFusion spells out a call with all its arguments each time it asks for its type, which takes cubic time in a
/// sum of hundreds of terms. So calls deeper than this go by a number.
const MAX_SPELT_DEPTH: usize = 12;

impl HiveScalar {
    /// A call of `function`. Whatever the kernel depends on beside its types and `arguments` must be in `name`.
    pub fn call(name: impl Into<String>, function: &Scalar, arguments: Vec<Expr>) -> Expr {
        let volatility = if function.volatile { Volatility::Volatile } else { Volatility::Immutable };
        let identity = Identity::new(name.into(), &function.parameters, &function.returns, volatility);
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let deepest = arguments.iter().filter_map(Self::of).map(|inner| inner.place.0.0).max().unwrap_or(0);
        let place = Uncompared((deepest + 1, CALLS.fetch_add(1, Ordering::Relaxed)));
        let kernel = Uncompared(Arc::clone(&function.kernel));
        let constants = Uncompared(vec![OnceLock::new(); arguments.len()]);
        ScalarUDF::new_from_impl(Self { identity, kernel, place, constants }).call(arguments)
    }

    /// Making the array anew for each batch would cost as much as a cheap kernel.
    fn constant(&self, index: usize, constant: ScalarValue) -> Result<ArrayRef> {
        let known = self.constants.0.get(index);
        if let Some((_, array)) = known.and_then(OnceLock::get).filter(|(known, _)| *known == constant) {
            return Ok(Arc::clone(array));
        }
        let array = constant.to_array()?;
        if let Some(known) = known {
            known.get_or_init(|| (constant, Arc::clone(&array)));
        }
        Ok(array)
    }

    fn of(expr: &Expr) -> Option<&Self> {
        let Expr::ScalarFunction(call) = expr else { return None };
        call.func.inner().downcast_ref()
    }

    /// The type of `expr`, if it is a call of one of these.
    pub fn return_type_of(expr: &Expr) -> Option<&HiveType> {
        Some(&Self::of(expr)?.identity.returns)
    }
}

impl ScalarUDFImpl for HiveScalar {
    fn name(&self) -> &str {
        &self.identity.name
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        let (depth, number) = self.place.0;
        if depth > MAX_SPELT_DEPTH {
            return Ok(format!("{}#{number}", self.name()));
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.schema_name().to_string()).collect();
        Ok(format!("{}({})", self.name(), arguments.join(",")))
    }

    fn signature(&self) -> &Signature {
        &self.identity.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.identity.returns.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        // With no rows nothing may fail, not even a constant in a branch that no row takes.
        if call.number_rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(call.return_type())));
        }
        let arguments = call.args.into_iter().enumerate().map(|(index, argument)| match argument {
            ColumnarValue::Array(rows) => Ok(Value::Rows(rows)),
            ColumnarValue::Scalar(constant) => self.constant(index, constant).map(Value::Constant),
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let result = self.kernel.0.evaluate(&arguments, call.number_rows);
        Ok(ColumnarValue::Array(result.map_err(|error| Error::Value(error.to_string()))?))
    }
}
