//! The date patterns of Java's `SimpleDateFormat`, in English and with weeks that begin on Sunday.

mod fixed;
mod read;
mod write;

use arrow::array::StringViewArray;
use arrow::buffer::NullBuffer;

use crate::{Error, Result, Zone};

/// A compiled pattern such as `dd/MMM/yyyy:HH:mm:ss Z`.
///
/// ```
/// use skep_types::{DatePattern, Zone};
///
/// let pattern = DatePattern::new("dd/MMM/yyyy:HH:mm:ss Z")?;
/// let time = pattern.parse(b"01/Jan/1970:08:00:05 +0800").unwrap();
/// assert_eq!(time.instant(&Zone::default()), 5000);
/// # Ok::<(), skep_types::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DatePattern {
    items: Vec<Item>,
    fixed: Option<fixed::Layout>,
    /// The earliest year that two digits can mean.
    century_start: i64,
}

#[derive(Clone, Debug)]
enum Item {
    Literal(String),
    Field { letter: u8, width: usize },
}

/// A time as some text gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParsedTime {
    /// The date and time as written, in milliseconds from 1970.
    pub wall: i64,
    /// How many seconds that is ahead of UTC, if the text said.
    pub offset: Option<i32>,
}

impl ParsedTime {
    /// Milliseconds from 1970 in UTC. A time without an offset is read on the clocks of `zone`.
    #[inline]
    pub fn instant(self, zone: &Zone) -> i64 {
        let seconds = self.wall.div_euclid(1000);
        self.wall - 1000 * self.offset.map_or_else(|| seconds - zone.to_instant(seconds), i64::from)
    }
}

impl DatePattern {
    /// Compiles a pattern. Letters stand for fields, unless they are between single quotes.
    pub fn new(pattern: &str) -> Result<Self> {
        let items = items(pattern).map_err(|problem| Error::Pattern { pattern: pattern.to_owned(), problem })?;
        let this_year = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).year();
        Ok(Self { fixed: fixed::Layout::of(&items), items, century_start: i64::from(this_year) - 80 })
    }

    /// Reads the start of `text`, as leniently as Java does: month 13 is January of the next year.
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Option<ParsedTime> {
        let fast = self.fixed.as_ref().and_then(|layout| layout.parse(text));
        fast.or_else(|| read::parse(self, text))
    }

    /// Appends a time on the clocks of `zone`, or gives `None` if it is millions of years away.
    #[inline]
    pub fn write(&self, seconds: i64, nanos: u32, zone: &Zone, out: &mut String) -> Option<()> {
        let time = write::Time::new(seconds, nanos)?;
        if self.fixed.as_ref().and_then(|layout| layout.write(&time, out)).is_none() {
            write::write(&self.items, &time, zone, out);
        }
        Some(())
    }

    /// Writes a column of wall times at once, if the pattern has only numbers from the year to the second, at fixed
    /// places, and all the times lie in the years 1 to 9999.
    pub fn write_all(&self, seconds: &[i64], nulls: Option<&NullBuffer>) -> Option<StringViewArray> {
        self.fixed.as_ref()?.write_all(seconds, nulls)
    }
}

fn items(pattern: &str) -> Result<Vec<Item>, String> {
    let mut items = Vec::new();
    let (mut characters, mut quoted) = (pattern.chars().peekable(), false);
    while let Some(character) = characters.next() {
        if character == '\'' && characters.next_if_eq(&'\'').is_none() {
            quoted = !quoted;
        } else if !quoted && character.is_ascii_alphabetic() {
            let width = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
            items.push(field(character, width)?);
        } else if let Some(Item::Literal(text)) = items.last_mut() {
            text.push(character);
        } else {
            items.push(Item::Literal(character.into()));
        }
    }
    if quoted { Err("has a quote that is never closed; write '' for a quote".into()) } else { Ok(items) }
}

fn field(character: char, width: usize) -> Result<Item, String> {
    match u8::try_from(character) {
        Ok(b'X') if width > 3 => Err("has more than three X; write XXX for an offset like +08:00".into()),
        Ok(letter) if b"GyYMLwWDdFEuaHkKhmsSzZX".contains(&letter) => Ok(Item::Field { letter, width }),
        _ => Err(format!(
            "has the unknown letter {character}; put plain text between single quotes, as in '{character}'"
        )),
    }
}
