//! Aggregate functions: Hive's types for the common ones, and accumulators for the rest. All pass over NULLs.

mod histogram;
mod moments;
mod ngrams;
mod percentile;
mod summary;

use std::sync::Arc;

use skep_aggregate::{AggregateFunction, Avg, Collect, Count, Distinct, MinMax, Sum};
use skep_types::HiveType;
use skep_types::decimal::MAX_PRECISION;

use crate::function::Builtin;
use crate::{Aggregate, Call, Result};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::aggregate("count", "count(* | value, ...)", "The number of rows in which no argument is NULL.", count),
    Builtin::aggregate("sum", "sum(number)", "The sum.", sum),
    Builtin::aggregate("avg", "avg(number)", "The mean.", avg),
    Builtin::aggregate("min", "min(value)", "The least value.", |call| extreme(call, MinMax::min)),
    Builtin::aggregate("max", "max(value)", "The greatest value.", |call| extreme(call, MinMax::max)),
    Builtin::aggregate("collect_list", "collect_list(value)", "An array of the values, in order.", |call| {
        collect(call, call.distinct)
    }),
    Builtin::aggregate(
        "collect_set",
        "collect_set(value)",
        "An array of the distinct values, in order of first appearance.",
        |call| collect(call, true),
    ),
    Builtin::aggregate(
        "percentile",
        "percentile(integer, fraction_or_array)",
        "The exact percentile, interpolated between values.",
        percentile::percentile,
    ),
    Builtin::aggregate(
        "percentile_approx",
        "percentile_approx(number, fraction_or_array[, bins])",
        "The percentile of a histogram with so many bins (10,000).",
        histogram::percentile_approx,
    ),
    Builtin::aggregate(
        "histogram_numeric",
        "histogram_numeric(number, bins)",
        "An array of bins, each a centre x and a height y.",
        histogram::histogram_numeric,
    ),
    Builtin::aggregate(
        "ngrams",
        "ngrams(sentences, n, k[, precision])",
        "The k most frequent runs of n words, with their counts.",
        ngrams::ngrams,
    ),
    Builtin::aggregate(
        "context_ngrams",
        "context_ngrams(sentences, context, k[, precision])",
        "The k most frequent fillings of the NULLs in an array of words, with their counts.",
        ngrams::context_ngrams,
    ),
];

pub(crate) use moments::FUNCTIONS as STATISTICS;

/// Finishes a binding, and applies DISTINCT if the call has it.
fn aggregate(
    call: &Call,
    parameters: Vec<HiveType>,
    returns: HiveType,
    function: impl AggregateFunction + 'static,
) -> Result<Aggregate> {
    let mut function: Arc<dyn AggregateFunction> = Arc::new(function);
    if call.distinct {
        call.arity(1..)?;
        function = Arc::new(Distinct::new(function, parameters.iter().map(HiveType::arrow).collect())?);
    }
    Ok(Aggregate { parameters, returns, function })
}

/// An argument's own type, or STRING for a bare NULL.
fn concrete(ty: &HiveType) -> HiveType {
    if *ty == HiveType::Void { HiveType::String } else { ty.clone() }
}

/// Checks that an argument can be read as a DOUBLE, as strings and timestamps can.
fn double(call: &Call, index: usize) -> Result<HiveType> {
    if *call.ty(index) == HiveType::Timestamp { Ok(HiveType::Double) } else { call.parameter::<f64>(index) }
}

fn count(call: &Call) -> Result<Aggregate> {
    aggregate(call, call.types().iter().map(concrete).collect(), HiveType::BigInt, Count)
}

fn sum(call: &Call) -> Result<Aggregate> {
    call.arity(1..=1)?;
    match *call.ty(0) {
        HiveType::Decimal(precision, scale) => {
            let precision = (precision + 10).min(MAX_PRECISION);
            let function = Sum::decimal(precision, scale.cast_signed());
            aggregate(call, call.types(), HiveType::Decimal(precision, scale), function)
        }
        ref ty if ty.is_integer() => aggregate(call, vec![HiveType::BigInt], HiveType::BigInt, Sum::int64()),
        _ => aggregate(call, vec![double(call, 0)?], HiveType::Double, Sum::float64()),
    }
}

fn avg(call: &Call) -> Result<Aggregate> {
    call.arity(1..=1)?;
    let HiveType::Decimal(precision, input_scale) = *call.ty(0) else {
        return aggregate(call, vec![double(call, 0)?], HiveType::Double, Avg::float64());
    };
    let whole = precision - input_scale;
    let scale = (input_scale + 4).min(MAX_PRECISION - whole);
    let function = Avg::decimal(input_scale.cast_signed(), whole + scale, scale.cast_signed());
    aggregate(call, call.types(), HiveType::Decimal(whole + scale, scale), function)
}

fn collect(call: &Call, distinct: bool) -> Result<Aggregate> {
    call.arity(1..=1)?;
    let item = concrete(call.ty(0));
    let function = Arc::new(Collect::new(HiveType::item_field(item.arrow()), distinct));
    Ok(Aggregate { parameters: vec![item.clone()], returns: HiveType::array(item), function })
}

fn extreme(call: &Call, function: fn(arrow::datatypes::DataType) -> MinMax) -> Result<Aggregate> {
    call.arity(1..=1)?;
    if matches!(call.ty(0), HiveType::Map(..)) {
        return Err(call.wrong_type(0, "a value that has an order"));
    }
    let ty = concrete(call.ty(0));
    // DISTINCT changes nothing here.
    Ok(Aggregate { parameters: vec![ty.clone()], function: Arc::new(function(ty.arrow())), returns: ty })
}
