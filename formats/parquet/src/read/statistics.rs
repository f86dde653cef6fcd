//! Reads what a chunk's statistics say, where they can be trusted.

use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics as Stored;
use skep_types::HiveType;
use skep_types::calendar::NANOS_PER_DAY;
use skep_types::read::{Constant, Statistics};

use super::clock::Clock;
use super::convert::big_endian;
use super::schema::Meaning;

/// Of a column that is not nested.
pub fn statistics(chunk: &ColumnChunkMetaData, meaning: &Meaning, clock: &Clock) -> Statistics {
    let Some(stored) = chunk.statistics() else { return Statistics::default() };
    let bound = |bytes: Option<&[u8]>, outwards| bound(stored, bytes?, meaning, clock, outwards);
    // A writer that let NaN into one bound may have spoilt the other.
    let bounds = bound(stored.min_bytes_opt(), -1).zip(bound(stored.max_bytes_opt(), 1));
    let (min, max) = bounds.filter(|(min, max)| min <= max).unzip();
    let nulls = stored.null_count_opt().map(u64::cast_signed);
    Statistics { min, max, no_nulls: nulls == Some(0), only_nulls: nulls == Some(chunk.num_values()) }
}

/// `outwards` is the direction in which a bound that is not exact is widened.
pub fn bound(stored: &Stored, bytes: &[u8], meaning: &Meaning, clock: &Clock, outwards: i128) -> Option<Constant> {
    let int32 = || bytes.try_into().ok().map(i32::from_le_bytes);
    let int64 = || bytes.try_into().ok().map(i64::from_le_bytes);
    Some(match (stored, meaning) {
        (_, Meaning::Plain(HiveType::Void)) => return None,
        (Stored::Boolean(_), _) => Constant::Boolean(*bytes.first()? != 0),
        (Stored::Float(_), _) => Constant::Float(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        (Stored::Double(_), _) => Constant::Float(f64::from_le_bytes(bytes.try_into().ok()?)),
        (Stored::Int32(_), Meaning::Plain(HiveType::Date)) => Constant::Integer(clock.date(int32()?).into()),
        (Stored::Int32(_), Meaning::Plain(_)) => Constant::Integer(int32()?.into()),
        (Stored::Int64(_), Meaning::Plain(_)) => Constant::Integer(int64()?.into()),
        (Stored::Int64(_), &Meaning::Timestamp { nanos_per_unit, is_instant }) => {
            // Clocks are sometimes set back, so the least instant need not show the least time.
            let slack = if is_instant { 2 * NANOS_PER_DAY } else { 0 };
            let time = clock.int64(is_instant).ok()?(i128::from(int64()?) * i128::from(nanos_per_unit));
            Constant::Integer(time + outwards * i128::from(slack))
        }
        // The old fields ordered bytes as signed.
        _ if stored.is_min_max_deprecated() => return None,
        (_, Meaning::Plain(HiveType::Decimal(..))) => Constant::Integer(big_endian(bytes)?),
        (_, Meaning::Plain(HiveType::String)) => Constant::Bytes(str::from_utf8(bytes).ok()?.into()),
        (_, Meaning::Plain(HiveType::Binary)) => Constant::Bytes(bytes.to_vec()),
        _ => return None,
    })
}
