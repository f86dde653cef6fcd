//! Binds a call to a closure over one row's values. A closure that returns `None` gives NULL.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder};
use skep_types::HiveType;

use super::null_rows::NullRows;
use super::{Call, Inputs, Output, TextBuilder};
use crate::{Result, Scalar};

impl Call<'_> {
    /// A function with a result of fixed width: `call.map::<(Text, Text), bool>(|(a, b)| Some(a.contains(b)))`.
    pub fn map<I: Inputs, O: Output>(
        &self,
        f: impl for<'v> Fn(I::Items<'v>) -> Option<O::Item> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        self.try_map_as::<I, O>(O::TYPE, move |values| Ok(f(values)))
    }

    /// As [`Call::map`], for a function that can fail.
    pub fn try_map<I: Inputs, O: Output>(
        &self,
        f: impl for<'v> Fn(I::Items<'v>) -> Result<Option<O::Item>> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        self.try_map_as::<I, O>(O::TYPE, f)
    }

    /// As [`Call::try_map`], for a result type with the layout of `O`, such as a particular DECIMAL.
    pub fn try_map_as<I: Inputs, O: Output>(
        &self,
        returns: HiveType,
        f: impl for<'v> Fn(I::Items<'v>) -> Result<Option<O::Item>> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        Ok(Scalar::new(I::parameters(self)?, returns.clone(), move |arguments, rows| {
            let columns = I::columns(arguments)?;
            let mut values = Vec::with_capacity(rows);
            let mut nulls = NullRows::default();
            for row in 0..rows {
                let value = I::row(&columns, row).map_or(Ok(None), &f)?;
                if value.is_none() {
                    nulls.push(row);
                }
                values.push(value.unwrap_or_default());
            }
            Ok(O::array(values, nulls.finish(rows), &returns))
        }))
    }

    /// A function that gives a STRING. The closure gets an empty buffer, and returns that or any other text.
    /// A part of the first argument is not copied.
    pub fn map_text<I: Inputs>(
        &self,
        f: impl for<'v> Fn(I::Items<'v>, &'v mut String) -> Option<&'v str> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        self.try_map_text::<I>(move |values, buffer| Ok(f(values, buffer)))
    }

    /// As [`Call::map_text`], for a function that can fail.
    pub fn try_map_text<I: Inputs>(
        &self,
        f: impl for<'v> Fn(I::Items<'v>, &'v mut String) -> Result<Option<&'v str>> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        Ok(Scalar::new(I::parameters(self)?, HiveType::String, move |arguments, rows| {
            let columns = I::columns(arguments)?;
            let mut results = TextBuilder::sharing(&arguments[0], rows);
            let mut buffer = String::new();
            for row in 0..rows {
                buffer.clear();
                match I::row(&I::shorten(&columns), row) {
                    Some(values) => results.push_from(row, f(values, &mut buffer)?),
                    None => results.push(None),
                }
            }
            results.finish()
        }))
    }

    /// A function whose closure adds each row's one STRING to the column itself, which saves a copy.
    pub(crate) fn build_text<I: Inputs>(
        &self,
        f: impl for<'v> Fn(I::Items<'v>, &mut TextBuilder) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        Ok(Scalar::new(I::parameters(self)?, HiveType::String, move |arguments, rows| {
            let (columns, mut results) = (I::columns(arguments)?, TextBuilder::sharing(&arguments[0], rows));
            for row in 0..rows {
                match I::row(&columns, row) {
                    Some(values) => f(values, &mut results)?,
                    None => results.push(None),
                }
            }
            results.finish()
        }))
    }

    /// A function that gives a BINARY, with a buffer as in [`Call::map_text`].
    pub fn try_map_binary<I: Inputs>(
        &self,
        f: impl for<'v> Fn(I::Items<'v>, &'v mut Vec<u8>) -> Result<Option<&'v [u8]>> + Send + Sync + 'static,
    ) -> Result<Scalar> {
        Ok(Scalar::new(I::parameters(self)?, HiveType::Binary, move |arguments, rows| {
            let columns = I::columns(arguments)?;
            let mut results = BinaryViewBuilder::with_capacity(rows);
            let mut buffer = Vec::new();
            for row in 0..rows {
                buffer.clear();
                match I::row(&I::shorten(&columns), row) {
                    Some(values) => results.append_option(f(values, &mut buffer)?),
                    None => results.append_null(),
                }
            }
            Ok(Arc::new(results.finish()) as ArrayRef)
        }))
    }
}
