//! Forms such as BETWEEN read an operand several times, which must not draw a new `rand()` each time.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::DFSchema;
use skep_functions::Scalar;

use super::Typed;
use crate::Result;
use crate::batches::batch_of;

/// What `build` makes of `operands`. If one is volatile, that becomes the body of a function called with them.
pub(super) fn reading_once(operands: Vec<Typed>, build: impl FnOnce(Vec<Typed>) -> Result<Typed>) -> Result<Typed> {
    if !operands.iter().any(|operand| operand.expr.is_volatile()) {
        return build(operands);
    }
    let (mut arguments, mut fields, mut parameters) = (Vec::new(), Vec::new(), Vec::new());
    for operand in operands {
        if operand.constant().is_some() {
            parameters.push(operand);
            continue;
        }
        let parameter = Typed::column(format!("operand{}", arguments.len()), operand.ty.clone());
        fields.push(parameter.field());
        parameters.push(parameter);
        arguments.push(operand);
    }
    let body = build(parameters)?;
    let schema = Arc::new(Schema::new(fields));
    let compiled = crate::execute::physical_expr(&body.expr, &DFSchema::try_from(Arc::clone(&schema))?)?;
    let types = arguments.iter().map(|argument| argument.ty.clone()).collect();
    let function = Scalar::new(types, body.ty, move |values, rows| {
        let columns = values.iter().map(|value| value.to_rows(rows)).collect::<Result<_, _>>()?;
        let batch = batch_of(&schema, columns, rows)?;
        let result = compiled.evaluate(&batch).and_then(|result| result.into_array(rows));
        result.map_err(|error| skep_functions::Error::Value(crate::Error::from(error).to_string()))
    });
    Typed::call(format!("once[{}]", body.expr), &function, arguments)
}
