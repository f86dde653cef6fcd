//! The time zone in which a file's writer turned wall-clock times into instants.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Cause;
use crate::Zone;
use crate::zone::clamped;

/// The start of 1900 in seconds from 1970, before which Java's old classes know no history of zones.
pub const JAVA_ZONES_START: i64 = -2_208_988_800;

/// A time zone as a writer saw it.
#[derive(Clone, Debug)]
pub struct WriterZone {
    zone: TimeZone,
    /// The offset that Java's old classes use before 1900: today's standard one.
    ancient_offset: Option<i64>,
}

impl WriterZone {
    /// Takes the names of the zone database, and Java's own: `GMT+08:00` and `PST`.
    pub fn find(name: &str) -> Result<TimeZone, Cause> {
        Zone::find(name).ok_or_else(|| Cause::Unsupported(format!("the writer's unknown time zone {name:?}")))
    }

    /// `None` if the zone has always been UTC, so that there is nothing to convert.
    pub fn new(zone: TimeZone, is_old_java: bool) -> Option<Self> {
        const JANUARY_AND_JULY_2036: [i64; 2] = [2_082_758_400, 2_098_483_200];
        if zone.to_offset(Timestamp::UNIX_EPOCH).is_zero() && zone.following(Timestamp::MIN).next().is_none() {
            return None;
        }
        let zone = Self { zone, ancient_offset: None };
        let [january, july] = JANUARY_AND_JULY_2036.map(|instant| zone.offset(instant));
        Some(Self { ancient_offset: is_old_java.then_some(january.min(july)), ..zone })
    }

    /// The seconds by which the wall clock was ahead of UTC at an `instant`, in seconds from 1970.
    pub fn offset(&self, instant: i64) -> i64 {
        match self.ancient_offset {
            Some(offset) if instant < JAVA_ZONES_START => offset,
            _ => self.zone.to_offset(clamped(instant)).seconds().into(),
        }
    }
}
