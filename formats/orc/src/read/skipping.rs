//! Decides which rows need not be read, trusting no statistic that some writer is known to get wrong.

use orc_rust::proto;
use skep_types::calendar::NANOS_PER_SECOND;
use skep_types::read::{Constant, GREGORIAN_START, JAVA_ZONES_START, Projection, Statistics, Test};
use skep_types::{HiveType, parse};

use super::stripe::Stripe;
use super::tail::Tail;
use crate::UNREGISTERED_WRITER;
use crate::bloom::{BloomFilter, hash_bytes, hash_integer};
use crate::timestamp::NANOS_PER_MILLI;

/// Before this version, Java merged the bounds of strings, dates and decimals wrongly (HIVE-8732).
const SOUND_MERGES: u32 = 1;
/// Before this version, Java recorded wrong bounds for decimals of up to 18 digits (ORC-517).
const SOUND_DECIMALS: u32 = 7;

pub fn stripe_may_match(tail: &Tail, stripe: usize, projection: &Projection) -> bool {
    projection.may_match(|column| statistics(tail, column, tail.stripe_statistics(stripe, tail.ids[column])))
}

/// Makes a test of whether a row group may match, by its statistics and its Bloom filters.
pub fn group_test<'a>(stripe: &'a Stripe, projection: &'a Projection) -> impl Fn(usize) -> bool + 'a {
    let tail = &stripe.tail;
    let lookups: Vec<_> = projection.tests().filter_map(|(column, test)| lookup(stripe, column, test)).collect();
    move |group| {
        let recorded = |column: usize| stripe.index_entry(tail.ids[column], group)?.statistics.as_ref();
        let may_hold = |(filters, hashes): &(Vec<BloomFilter>, Vec<u64>)| {
            filters.get(group).is_none_or(|filter| hashes.iter().any(|&hash| filter.may_contain(hash)))
        };
        projection.may_match(|column| statistics(tail, column, recorded(column))) && lookups.iter().all(may_hold)
    }
}

/// The Bloom filters that can decide `test`, and the hashes of which one must be in them.
fn lookup(stripe: &Stripe, column: usize, test: &Test) -> Option<(Vec<BloomFilter>, Vec<u64>)> {
    let constants = test.members()?;
    let (tail, ty) = (&stripe.tail, &stripe.tail.columns[column].ty);
    // The C++ library long hashed integers differently (ORC-1024).
    let is_trusted = tail.is_java() || tail.footer.writer == UNREGISTERED_WRITER;
    let hash = |constant: &Constant| match (constant, ty) {
        (Constant::Integer(value), _) if ty.is_integer() && is_trusted => i64::try_from(*value).ok().map(hash_integer),
        (Constant::Bytes(bytes), HiveType::String | HiveType::Varchar(_) | HiveType::Binary) => Some(hash_bytes(bytes)),
        _ => None,
    };
    let hashes = constants.iter().map(hash).collect::<Option<_>>()?;
    Some((stripe.bloom_filters(tail.ids[column]), hashes))
}

fn statistics(tail: &Tail, column: usize, recorded: Option<&proto::ColumnStatistics>) -> Statistics {
    let Some(recorded) = recorded else { return Statistics::default() };
    let (min, max) = bounds(tail, &tail.columns[column].ty, recorded).unzip();
    Statistics {
        min,
        max,
        no_nulls: recorded.has_null == Some(false),
        only_nulls: recorded.number_of_values == Some(0),
    }
}

pub fn bounds(tail: &Tail, ty: &HiveType, recorded: &proto::ColumnStatistics) -> Option<(Constant, Constant)> {
    let integers = |min: i128, max: i128| Some((Constant::Integer(min), Constant::Integer(max)));
    let java_before = |version| tail.is_java() && tail.writer_version < version;
    match *ty {
        HiveType::Boolean => {
            let trues = *recorded.bucket_statistics.as_ref()?.count.first()?;
            Some((Constant::Boolean(trues == recorded.number_of_values?), Constant::Boolean(trues > 0)))
        }
        _ if ty.is_integer() => {
            let recorded = recorded.int_statistics.as_ref()?;
            integers(recorded.minimum?.into(), recorded.maximum?.into())
        }
        HiveType::Float | HiveType::Double => {
            let recorded = recorded.double_statistics.as_ref()?;
            Some((Constant::Float(recorded.minimum?), Constant::Float(recorded.maximum?)))
        }
        _ if java_before(SOUND_MERGES) => None,
        HiveType::String | HiveType::Varchar(_) => {
            let recorded = recorded.string_statistics.as_ref()?;
            let bound = |exact: &Option<String>, loose: &Option<String>| {
                Some(Constant::Bytes(exact.as_ref().or(loose.as_ref())?.as_bytes().to_vec()))
            };
            Some((bound(&recorded.minimum, &recorded.lower_bound)?, bound(&recorded.maximum, &recorded.upper_bound)?))
        }
        HiveType::Decimal(precision, scale) if precision > 18 || !java_before(SOUND_DECIMALS) => {
            let recorded = recorded.decimal_statistics.as_ref()?;
            let bound = |text: &Option<String>| parse::decimal(text.as_ref()?.as_bytes(), precision, scale);
            integers(bound(&recorded.minimum)?, bound(&recorded.maximum)?)
        }
        HiveType::Date => {
            let recorded = recorded.date_statistics.as_ref()?;
            let min = recorded.minimum.filter(|&min| !tail.is_hybrid() || i64::from(min) >= GREGORIAN_START)?;
            integers(min.into(), recorded.maximum?.into())
        }
        HiveType::Timestamp => {
            // Writers disagree about zones and calendars before 1900, and about how to round.
            let recorded = recorded.timestamp_statistics.as_ref()?;
            let min = recorded.minimum_utc.filter(|&min| min / 1000 > JAVA_ZONES_START)?;
            let nanos = |millis: i64| i128::from(millis) * i128::from(NANOS_PER_MILLI);
            let margin =
                i128::from(NANOS_PER_SECOND) * if tail.footer.writer == UNREGISTERED_WRITER { 1 } else { 7200 };
            integers(nanos(min) - margin, nanos(recorded.maximum_utc?) + margin)
        }
        _ => None,
    }
}
