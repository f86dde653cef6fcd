//! The clock, and conversions between time zones.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array};
use arrow::datatypes::Decimal128Type;
use skep_types::calendar::{join_seconds, split_seconds};
use skep_types::{HiveType, Zone, can_cast, collect};

use crate::kernel::{Text, any_null};
use crate::{Call, Result, Scalar};

/// When the statement began, on the session's clocks and to the millisecond, as in Hive.
pub(super) fn now(call: &Call) -> Result<Scalar> {
    call.arity(0..=0)?;
    let context = call.context;
    let millis = context.now.as_millisecond() + 1000 * i64::from(context.time_zone.to_offset(context.now).seconds());
    let now = Decimal128Array::from(vec![i128::from(millis) * 1_000_000]).with_data_type(HiveType::Timestamp.arrow());
    Ok(Scalar::constant(Vec::new(), HiveType::Timestamp, Arc::new(now)))
}

/// As in Hive, a name that is no zone means UTC.
fn zone_or_utc(name: &str) -> Zone {
    Zone::named(name).unwrap_or_default()
}

fn convert_all(times: &Decimal128Array, zone: &Zone, from_utc: bool) -> ArrayRef {
    let (seconds, nanos): (Vec<_>, Vec<_>) = times.values().iter().map(|&time| split_seconds(time)).unzip();
    let seconds = if from_utc { zone.to_walls(&seconds) } else { zone.to_instants(&seconds) };
    let shifted = seconds.into_iter().zip(nanos).map(|(seconds, nanos)| Some(join_seconds(seconds, nanos)));
    collect::<Decimal128Type>(shifted, times.nulls(), &HiveType::Timestamp)
}

pub(super) fn convert(call: &Call, from_utc: bool) -> Result<Scalar> {
    call.arity(2..=2)?;
    if !can_cast(call.ty(0), &HiveType::Timestamp) {
        return Err(call.wrong_type(0, "a timestamp"));
    }
    let parameters = vec![HiveType::Timestamp, call.parameter::<Text>(1)?];
    let constant = call.constant_text(1).map(zone_or_utc);
    Ok(Scalar::new(parameters, HiveType::Timestamp, move |arguments, rows| {
        let (times, names) = (arguments[0].to_rows(rows)?, arguments[1].array().as_string_view());
        if let Some(zone) = &constant {
            return Ok(convert_all(times.as_primitive(), zone, from_utc));
        }
        let mut seen = foldhash::HashMap::default();
        let shifted = times.as_primitive::<Decimal128Type>().values().iter().enumerate().map(|(row, time)| {
            let zone = seen.entry(names.value(arguments[1].index(row))).or_insert_with_key(|name| zone_or_utc(name));
            let (seconds, nanos) = split_seconds(*time);
            Some(join_seconds(if from_utc { zone.to_wall(seconds) } else { zone.to_instant(seconds) }, nanos))
        });
        Ok(collect::<Decimal128Type>(shifted, any_null(arguments, rows).as_ref(), &HiveType::Timestamp))
    }))
}
