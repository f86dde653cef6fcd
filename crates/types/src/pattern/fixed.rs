//! The fast path for patterns whose fields lie at fixed places, as nearly all in logs do.
//!
//! It takes only text of just the pattern's shape with every field in range, and leaves the rest to the general code.

use arrow::array::StringViewArray;
use arrow::buffer::NullBuffer;
use skep_simd::map;

use super::write::Time;
use super::{Item, ParsedTime};
use crate::calendar::{Civil, FIRST_DAY, LAST_DAY, MONTHS, SECONDS_PER_DAY};
use crate::digits::{self, civil_bytes, pair_digits};
use crate::print::two_digits;
use crate::views::end_to_end;

const WORD: usize = 8;

/// A test of eight bytes at once.
#[derive(Clone, Debug)]
struct Check {
    at: usize,
    expected: u64,
    /// Zero in the bytes that may be anything.
    mask: u64,
    /// What carries a byte into its top bit if it is too far from the expected one.
    headroom: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    /// The text, with zeros for digits and question marks for month names and signs.
    template: String,
    checks: Vec<Check>,
    places: Places,
    is_usual: bool,
}

/// Where each field begins.
#[derive(Clone, Debug, Default, PartialEq)]
struct Places {
    year: Option<usize>,
    month: Option<usize>,
    month_name: Option<usize>,
    day: Option<usize>,
    hour: Option<usize>,
    minute: Option<usize>,
    second: Option<usize>,
    milli: Option<usize>,
    offset: Option<usize>,
}

/// `yyyy-MM-dd HH:mm:ss`, which gets a copy of the code with its places as constants.
const USUAL: Places = Places {
    year: Some(0),
    month: Some(5),
    month_name: None,
    day: Some(8),
    hour: Some(11),
    minute: Some(14),
    second: Some(17),
    milli: None,
    offset: None,
};

impl Layout {
    pub(super) fn of(items: &[Item]) -> Option<Self> {
        let mut layout = Self::default();
        // For each byte: 0x76 for a digit, 0x7F for a literal, 0 for anything.
        let mut headroom = Vec::new();
        for item in items {
            let (place, shape) = match *item {
                // Java would take a digit there for part of the number before it.
                Item::Literal(ref text) if text.starts_with(|c: char| c.is_ascii_digit()) => return None,
                Item::Literal(ref text) => {
                    layout.template.push_str(text);
                    headroom.resize(layout.template.len(), 0x7F);
                    continue;
                }
                Item::Field { letter, width } => layout.field(letter, width)?,
            };
            if place.replace(headroom.len()).is_some() {
                return None;
            }
            layout.template.push_str(shape);
            headroom.extend(shape.bytes().map(|byte| if byte == b'0' { 0x76 } else { 0 }));
        }
        let length = headroom.len();
        for at in (0..length).step_by(WORD).filter(|_| length >= WORD).map(|at| at.min(length - WORD)) {
            let headroom: [u8; WORD] = *headroom[at..].first_chunk()?;
            let mask = u64::from_le_bytes(headroom.map(|byte| if byte == 0 { 0 } else { 0xFF }));
            let expected = word(layout.template.as_bytes(), at)?;
            layout.checks.push(Check { at, expected, mask, headroom: u64::from_le_bytes(headroom) });
        }
        layout.is_usual = layout.places == USUAL;
        (layout.places.month.is_none() || layout.places.month_name.is_none()).then_some(layout)
    }

    fn field(&mut self, letter: u8, width: usize) -> Option<(&mut Option<usize>, &'static str)> {
        Some(match (letter, width) {
            (b'y', 4) => (&mut self.places.year, "0000"),
            (b'M', 2) => (&mut self.places.month, "00"),
            (b'M', 3) => (&mut self.places.month_name, "???"),
            (b'd', 2) => (&mut self.places.day, "00"),
            (b'H', 2) => (&mut self.places.hour, "00"),
            (b'm', 2) => (&mut self.places.minute, "00"),
            (b's', 2) => (&mut self.places.second, "00"),
            (b'S', 3) => (&mut self.places.milli, "000"),
            (b'Z', 1) => (&mut self.places.offset, "?0000"),
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn parse(&self, text: &[u8]) -> Option<ParsedTime> {
        if text.len() != self.template.len() || self.checks.is_empty() {
            return None;
        }
        let mut faults = 0;
        for check in &self.checks {
            let difference = (word(text, check.at)? ^ check.expected) & check.mask;
            faults |= difference.wrapping_add(check.headroom) | difference;
        }
        if faults & 0x8080_8080_8080_8080 != 0 {
            return None;
        }
        match text.first_chunk::<19>() {
            Some(text) if self.is_usual => USUAL.read(text),
            _ => self.places.read(text),
        }
    }

    #[inline]
    pub(super) fn write(&self, time: &Time, out: &mut String) -> Option<()> {
        let year = u32::try_from(time.date.year).ok().filter(|year| (1..=9999).contains(year))?;
        if self.places.month_name.is_some() || self.places.offset.is_some() {
            return None;
        }
        let start = out.len();
        out.push_str(&self.template);
        // SAFETY: only the template's ASCII zeros are overwritten, and with ASCII digits, as each value is below 100.
        let text = unsafe { &mut out.as_bytes_mut()[start..] };
        match text.first_chunk_mut::<19>() {
            Some(text) if self.is_usual => USUAL.write(time, year, text),
            _ => self.places.write(time, year, text),
        }
        Some(())
    }

    pub(super) fn write_all(&self, seconds: &[i64], nulls: Option<&NullBuffer>) -> Option<StringViewArray> {
        /// The bytes that are written for each row. The next row overwrites those past the pattern's end.
        const SLOT: usize = 32;
        let (places, width) = (&self.places, self.template.len());
        let is_plain = places.month_name.or(places.offset).or(places.milli).is_none();
        if !is_plain || !(1..SLOT).contains(&width) || i32::try_from(seconds.len() * width).is_err() {
            return None;
        }
        let mut template = [0; SLOT];
        template[..width].copy_from_slice(self.template.as_bytes());
        let place = |place: Option<usize>| place.unwrap_or(width) % SLOT;
        let (year_at, pairs_at) =
            (place(places.year), [places.month, places.day, places.hour, places.minute].map(place));
        let (second_at, mut bytes) = (place(places.second), vec![0; seconds.len() * width + 2 * SLOT]);
        for (row, &[year, date, clock, second]) in time_digits(seconds)?.iter().enumerate() {
            let text = bytes[row * width..].first_chunk_mut::<{ SLOT + 4 }>()?;
            text[..SLOT].copy_from_slice(&template);
            text[year_at..][..4].copy_from_slice(&year.to_le_bytes());
            for (at, pair) in pairs_at.into_iter().zip([date, date >> 16, clock, clock >> 16]) {
                text[at % SLOT..][..2].copy_from_slice(&pair.to_le_bytes()[..2]);
            }
            text[second_at..][..2].copy_from_slice(&second.to_le_bytes()[..2]);
        }
        let step = u32::try_from(width).ok()?;
        let offsets = map(0..u32::try_from(seconds.len() + 1).ok()?, move |row| row * step);
        // SAFETY: each row's bytes are the template, with ASCII digits in the place of ASCII zeros.
        Some(unsafe { end_to_end(bytes, &offsets, nulls.cloned()) })
    }
}

/// The digits `yyyy`, `MMdd`, `HHmm` and `ss` of each time, if all lie in the years 1 to 9999.
#[expect(clippy::cast_possible_truncation, reason = "the range is checked first")]
fn time_digits(seconds: &[i64]) -> Option<Vec<[u32; 4]>> {
    const YEARS: std::ops::Range<i64> = FIRST_DAY as i64 * SECONDS_PER_DAY..(LAST_DAY as i64 + 1) * SECONDS_PER_DAY;
    digits::all(seconds, |seconds| YEARS.contains(&seconds)).then(|| {
        // 86,400 is 2^7 × 675, and shifting first keeps the division in 32 bits.
        let days =
            map(seconds.iter(), |seconds| (((seconds - YEARS.start) >> 7) as u32 / 675).cast_signed() + FIRST_DAY);
        let clocks = map(seconds.iter().zip(&days), |(&seconds, day)| {
            let second = (seconds as u32).wrapping_sub(day.cast_unsigned().wrapping_mul(86_400));
            (second / 3600) | (second / 60 % 60) << 8 | (second % 60) << 16
        });
        map(
            civil_bytes(&days).iter().zip(&clocks),
            #[inline(always)]
            |(&date, &clock)| {
                let ([year, date], [clock, second]) = (pair_digits(date), pair_digits(clock));
                [year, date, clock, second]
            },
        )
    })
}

impl Places {
    #[inline(always)]
    fn write(&self, time: &Time, year: u32, text: &mut [u8]) {
        let mut put = |place: Option<usize>, skip: usize, value: u32| {
            if let Some(at) = place {
                text[at + skip..at + skip + 2].copy_from_slice(&two_digits(value));
            }
        };
        put(self.year, 0, year / 100);
        put(self.year, 2, year % 100);
        put(self.month, 0, time.date.month);
        put(self.day, 0, time.date.day);
        put(self.hour, 0, time.second / 3600);
        put(self.minute, 0, time.second / 60 % 60);
        put(self.second, 0, time.second % 60);
        put(self.milli, 0, time.milli / 10);
        put(self.milli, 1, time.milli % 100);
    }

    /// `text` has the pattern's shape.
    #[inline(always)]
    fn read(&self, text: &[u8]) -> Option<ParsedTime> {
        let digit = |at: usize| u32::from(text[at] & 0xF);
        let pair = |at: usize| digit(at) * 10 + digit(at + 1);
        let year = self.year.map_or(1970, |at| pair(at) * 100 + pair(at + 2)).cast_signed();
        let month = match self.month_name {
            Some(at) => month_number(*text[at..].first_chunk()?)?,
            None => self.month.map_or(1, pair),
        };
        let date = Civil { year, month, day: self.day.map_or(1, pair) };
        let (hour, minute, second) =
            (self.hour.map_or(0, pair), self.minute.map_or(0, pair), self.second.map_or(0, pair));
        let is_date = (1..=12).contains(&month) && (1..=date.month_length()).contains(&date.day);
        if !(is_date && hour < 24 && minute < 60 && second < 60) {
            return None;
        }
        let offset = match self.offset {
            Some(at) => Some(super::read::offset(text[at], pair(at + 1), pair(at + 3))?),
            None => None,
        };
        let seconds = date.days() * SECONDS_PER_DAY + i64::from(hour * 3600 + minute * 60 + second);
        let millis = self.milli.map_or(0, |at| pair(at) * 10 + digit(at + 2));
        Some(ParsedTime { wall: seconds * 1000 + i64::from(millis), offset })
    }
}

#[inline]
fn word(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[inline]
fn month_number(name: [u8; 3]) -> Option<u32> {
    (1..).zip(MONTHS).find(|(_, month)| month.as_bytes().first_chunk() == Some(&name)).map(|(number, _)| number)
}
