//! Turns stored days and times into the proleptic dates and wall-clock times that their writer meant.

use jiff::tz::TimeZone;
use parquet::file::metadata::FileMetaData;
use skep_types::Zone;
use skep_types::calendar::NANOS_PER_DAY;
use skep_types::read::{GREGORIAN_START, WriterZone, from_hybrid_days};

use super::Result;
use crate::JULIAN_EPOCH;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// What a footer says about its writer's notion of time.
#[derive(Clone, Debug)]
pub struct Clock {
    /// Where instants are read, unless the writer named its own zone.
    pub reader_zone: TimeZone,
    writer_zone: Option<String>,
    /// Hive and Spark store INT96 in UTC. Impala and the other writers store the wall-clock time.
    pub int96_is_instant: bool,
    /// Whether dates and INT64 timestamps are counted in the hybrid calendar, and whether INT96 is.
    is_hybrid: bool,
    int96_is_hybrid: bool,
}

impl Clock {
    pub fn new(file: &FileMetaData) -> Self {
        let entry = |key: &str| file.key_value_metadata()?.iter().find(|entry| entry.key == key);
        let value = |key: &str| entry(key)?.value.as_deref();
        let java = file.created_by().and_then(|writer| writer.strip_prefix("parquet-mr"));
        let is_hive = java.is_some() && file.schema().name() == "hive_schema";
        // Spark began to record its version in 2.4.
        let spark = value("org.apache.spark.version").map(version);
        let spark = spark.or(java.and(entry("org.apache.spark.sql.parquet.row.metadata")).map(|_| (2, 0)));
        let spark_legacy = |before, key| spark.is_some_and(|spark| spark < before || entry(key).is_some());
        // Hive's dates became proleptic in 3.1, which first used parquet-mr 1.10.0 and later named its zone. Its INT96
        // never did.
        let is_hive_3 =
            java.is_some_and(|java| java.starts_with(" version 1.10.0")) || entry("writer.time.zone").is_some();
        let old_hive = is_hive && !is_hive_3;
        let hive_hybrid = value("writer.date.proleptic").map_or(old_hive, |proleptic| proleptic == "false");
        Self {
            reader_zone: Zone::of_machine(),
            writer_zone: value("writer.time.zone").map(str::to_owned),
            int96_is_instant: java.is_some(),
            is_hybrid: hive_hybrid || spark_legacy((3, 0), "org.apache.spark.legacyDateTime"),
            int96_is_hybrid: is_hive || spark_legacy((3, 1), "org.apache.spark.legacyINT96"),
        }
    }

    /// Whether [`date`](Self::date) changes anything.
    pub fn is_hybrid(&self) -> bool {
        self.is_hybrid
    }

    pub fn date(&self, days: i32) -> i32 {
        if self.is_hybrid { from_hybrid_days(days.into()).try_into().unwrap_or(days) } else { days }
    }

    /// The zone to convert to, if there is anything to convert. The hybrid calendar goes with Java's old classes.
    fn zone(&self, is_instant: bool, is_hybrid: bool) -> Result<Option<WriterZone>> {
        if !is_instant {
            return Ok(None);
        }
        let zone = self.writer_zone.as_deref().map_or_else(|| Ok(self.reader_zone.clone()), WriterZone::find)?;
        Ok(WriterZone::new(zone, is_hybrid))
    }

    /// Converts nanoseconds that were stored as INT64.
    pub fn int64(&self, is_instant: bool) -> Result<impl Fn(i128) -> i128> {
        let zone = self.zone(is_instant, self.is_hybrid)?;
        Ok(move |nanos| wall_clock(nanos, zone.as_ref(), self.is_hybrid))
    }

    /// Converts the nanoseconds within a day and the Julian day.
    pub fn int96(&self) -> Result<impl Fn(i64, i32) -> i128> {
        let zone = self.zone(self.int96_is_instant, self.int96_is_hybrid)?;
        Ok(move |nanos, day| {
            // Spark computes the day from microseconds that may overflow, so the way back must overflow likewise.
            let micros = (i64::from(day) - JULIAN_EPOCH).wrapping_mul(NANOS_PER_DAY / 1000).wrapping_add(nanos / 1000);
            wall_clock(i128::from(micros) * 1000 + i128::from(nanos % 1000), zone.as_ref(), self.int96_is_hybrid)
        })
    }
}

#[inline]
fn wall_clock(nanos: i128, zone: Option<&WriterZone>, is_hybrid: bool) -> i128 {
    const DAY: i128 = NANOS_PER_DAY as i128;
    let second = || i64::try_from(nanos.div_euclid(NANOS_PER_SECOND)).unwrap_or_default();
    let local = zone.map_or(nanos, |zone| nanos + NANOS_PER_SECOND * i128::from(zone.offset(second())));
    if !is_hybrid || local >= i128::from(GREGORIAN_START) * DAY {
        return local;
    }
    let days = i64::try_from(local.div_euclid(DAY)).unwrap_or_default();
    local + i128::from(from_hybrid_days(days) - days) * DAY
}

/// The first two numbers in `text`.
fn version(text: &str) -> (u32, u32) {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
