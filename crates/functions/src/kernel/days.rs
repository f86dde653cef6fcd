//! Looks up the answer for each day in a table. Days lie close together, so that needs no hashing.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Date32Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Date32Type;
use parking_lot::Mutex;

use crate::{Kernel, Result, Scalar, Value};

impl Scalar {
    /// Computes each day between a batch's first and last once, where those are few. The first argument is a DATE,
    /// NULL gives NULL, and no day may fail.
    pub(crate) fn tabulated(self) -> Self {
        Self { kernel: Arc::new(Tabulated { plain: self.kernel, latest: Mutex::default() }), ..self }
    }
}

#[derive(Debug)]
struct Tabulated {
    plain: Arc<dyn Kernel>,
    /// The next batch is likely to have the same days.
    latest: Mutex<Option<Arc<Table>>>,
}

#[derive(Debug)]
struct Table {
    /// The other arguments.
    constants: Vec<ArrayRef>,
    first: i32,
    last: i32,
    answers: ArrayRef,
}

impl Kernel for Tabulated {
    fn evaluate(&self, arguments: &[Value], rows: usize) -> Result<ArrayRef> {
        if let [Value::Rows(days), others @ ..] = arguments
            && others.iter().all(|other| matches!(other, Value::Constant(_)))
            && let days = days.as_primitive::<Date32Type>()
            && let Some(table) = self.table(days.values(), others)?
        {
            let first = table.first;
            let places = skep_simd::map(days.values().iter(), move |day| day.abs_diff(first));
            return Ok(take(&table.answers, &UInt32Array::new(places.into(), days.nulls().cloned()), None)?);
        }
        self.plain.evaluate(arguments, rows)
    }
}

impl Tabulated {
    /// A table that has all `days`, unless they lie too far apart.
    fn table(&self, days: &[i32], others: &[Value]) -> Result<Option<Arc<Table>>> {
        let is_small = |(first, last): &(i32, i32)| (last.abs_diff(*first) as usize) < days.len() / 3;
        let widen = |(first, last): (i32, i32), &day: &i32| (day.min(first), day.max(last));
        let Some(needed) = Some(skep_simd::widely(|| days.iter().fold((i32::MAX, i32::MIN), widen))).filter(is_small)
        else {
            return Ok(None);
        };
        let latest = || self.latest.lock();
        let known = latest().clone().filter(|known| known.constants.iter().eq(others.iter().map(Value::array)));
        let both = known.as_ref().map(|known| [known.first, known.last].iter().fold(needed, widen));
        if both.is_some() && both == known.as_ref().map(|known| (known.first, known.last)) {
            return Ok(known);
        }
        let (first, last) = both.filter(is_small).unwrap_or(needed);
        let all: ArrayRef = Arc::new(Date32Array::from(Vec::from_iter(first..=last)));
        let answers = self.plain.evaluate(&[&[Value::Rows(Arc::clone(&all))], others].concat(), all.len())?;
        let constants = others.iter().map(|other| Arc::clone(other.array())).collect();
        Ok(Some(Arc::clone(latest().insert(Arc::new(Table { constants, first, last, answers })))))
    }
}
