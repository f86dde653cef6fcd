//! Looks through all of an input for signs that a flag is wrong or missing, though every line fits the columns.

use std::collections::BTreeSet;

use memchr::memmem;
use parking_lot::{Mutex, MutexGuard};
use skep_text::{Charset, Delimited, Layout, TextFormat, Watcher};
use skep_types::{Column, HiveType};

use super::Convert;
use super::ends::Lines;
use super::rejects::shown;
use super::repeats::Start;
use crate::{Error, Result};

/// A few characters of GBK can be valid UTF-8 by chance, and a log that has grown must not be held up for that.
const SURE_UTF8_BYTES: usize = 24;
/// In a character set of several bytes each, one or two characters often are, even in all of a file.
const LIKELY_UTF8_BYTES: usize = 6;
const MULTI_BYTE_CHARSETS: [&str; 6] = ["GBK", "gb18030", "Big5", "Shift_JIS", "EUC-JP", "EUC-KR"];
/// What people put between the items of a list.
const USUAL_SEPARATORS: &[u8] = b",;|";
/// What spreadsheets call the row of sums.
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "合计", "总计"];

pub(super) struct Census {
    /// The declared character set, if it is one that UTF-8 could be misread as.
    charset: Option<Charset>,
    /// The format, if it leaves the delimiter of items at its default, and the lists and maps with their places.
    lists: Option<(Delimited, Vec<(usize, String)>)>,
    /// The delimiter, if the text is a table that may end with its sums.
    table: Option<Vec<u8>>,
    inputs: Vec<Mutex<Signs>>,
}

#[derive(Default)]
struct Signs {
    /// Some of the different characters beyond ASCII in the blocks that are valid UTF-8.
    utf8: BTreeSet<char>,
    has_other_than_utf8: bool,
    has_item_delimiter: bool,
    /// A column, a value of it, and what seems to be between that value's items.
    unsplit: Option<(String, String, char)>,
    /// The last block that has a line, and that line if it is a row of sums.
    last: (u64, Option<String>),
}

impl Census {
    pub fn new(job: &Convert, format: &TextFormat, columns: &[Column], inputs: usize) -> Self {
        let charset = Some(format.charset).filter(|charset| !charset.name().starts_with("UTF-") && !job.force);
        let is_list = |(_, column): &(usize, &Column)| matches!(column.ty, HiveType::Array(_) | HiveType::Map(..));
        let places: Vec<_> = columns.iter().enumerate().filter(is_list).map(|(at, it)| (at, it.name.clone())).collect();
        let (lists, table) = match &format.layout {
            Layout::Delimited(delimited) => {
                let is_open = !job.knows_items && delimited.collection == Delimited::default().collection;
                ((is_open && !places.is_empty()).then(|| (delimited.clone(), places)), Some(delimited.field.clone()))
            }
            Layout::Csv(csv) => (None, Some(vec![csv.separator])),
            _ => (None, None),
        };
        let table = table.filter(|_| format.header_lines > 0 && format.footer_lines == 0 && !job.force);
        Self { charset, lists, table, inputs: (0..inputs).map(|_| Mutex::default()).collect() }
    }

    pub fn check(&self, input: usize, Start { shown: name, frontier, is_marked, .. }: &Start) -> Result<()> {
        let (signs, is_fresh) = (self.signs(input), frontier.point.bytes == 0);
        let is_multi_byte = self.charset.is_some_and(|charset| MULTI_BYTE_CHARSETS.contains(&charset.name()));
        let enough = match (is_fresh, is_multi_byte) {
            (true, false) => 1,
            (true, true) => LIKELY_UTF8_BYTES,
            (false, _) => SURE_UTF8_BYTES,
        };
        let is_utf8 = !signs.has_other_than_utf8 && signs.utf8.iter().map(|it| it.len_utf8()).sum::<usize>() >= enough;
        let message = match (self.charset, &signs.unsplit, &signs.last.1) {
            (Some(charset), ..) if is_utf8 && !is_marked => format!(
                "its text is valid UTF-8, and would be garbled if read as {0}\n\
                 help: leave out --encoding, or add --force if it really is {0}",
                charset.name()
            ),
            (_, Some((column, value, separator)), _) if is_fresh && !signs.has_item_delimiter => format!(
                "`{value}` in column `{column}` would be a single item, as items are taken to be separated by \\002\n\
                 help: pass --collection-delimiter '{separator}', or --collection-delimiter '\\002' if it is one item"
            ),
            (.., Some(line)) => format!(
                "its last line looks like the sums of those above: {line}\n\
                 help: pass over it with --skip-last 1, or add --force if it is a row"
            ),
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("{name}: {message}")))
    }

    fn signs(&self, input: usize) -> MutexGuard<'_, Signs> {
        self.inputs[input].lock()
    }

    fn see_encoding(&self, input: usize, text: &[u8]) {
        let Ok(text) = str::from_utf8(text) else {
            self.signs(input).has_other_than_utf8 = true;
            return;
        };
        if !text.is_ascii() {
            let mut seen = BTreeSet::new();
            let different = text.chars().filter(|&it| !it.is_ascii() && seen.insert(it));
            let different: Vec<_> = different.take(SURE_UTF8_BYTES).collect();
            self.signs(input).utf8.extend(different);
        }
    }

    fn see_lists(&self, input: usize, text: &[u8], (format, places): &(Delimited, Vec<(usize, String)>)) {
        let has_item_delimiter = memmem::find(text, &format.collection).is_some();
        let mut signs = self.signs(input);
        signs.has_item_delimiter |= has_item_delimiter;
        if signs.has_item_delimiter || signs.unsplit.is_some() {
            return;
        }
        drop(signs);
        let finder = memmem::Finder::new(&format.field);
        let is_separator = |byte: &&u8| USUAL_SEPARATORS.contains(byte) && !format.map_key.contains(byte);
        let unsplit = Lines(text).find_map(|line| {
            places.iter().find_map(|(place, column)| {
                let value = fields(line, &finder).nth(*place)?;
                let separator = value.iter().find(is_separator).filter(|byte| !format.field.contains(byte))?;
                Some((column.clone(), shown(value), char::from(*separator)))
            })
        });
        let mut signs = self.signs(input);
        signs.unsplit = signs.unsplit.take().or(unsplit);
    }

    fn see_last_line(&self, input: usize, block: u64, text: &[u8], delimiter: &[u8]) {
        let Some(line) = Lines(text).rfind(|line| !line.is_empty()) else { return };
        let finder = memmem::Finder::new(delimiter);
        let mut values = fields(line, &finder).map(|it| it.trim_ascii()).map(|it| if it == b"\"\"" { b"" } else { it });
        let label = values.next().and_then(|it| str::from_utf8(it).ok()).map(|it| it.trim_matches(['"', ':']));
        let is_label = label.is_some_and(|label| TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total)));
        let is_total = is_label && values.any(<[u8]>::is_empty);
        let mut signs = self.signs(input);
        if block >= signs.last.0 {
            signs.last = (block, is_total.then(|| shown(line)));
        }
    }
}

impl Watcher for Census {
    fn see(&self, input: usize, block: u64, text: &[u8]) {
        self.charset.iter().for_each(|_| self.see_encoding(input, text));
        self.lists.iter().for_each(|lists| self.see_lists(input, text, lists));
        self.table.iter().for_each(|delimiter| self.see_last_line(input, block, text, delimiter));
    }
}

/// Without regard to quotes and escapes, which is near enough for a sign.
fn fields<'a>(line: &'a [u8], delimiter: &'a memmem::Finder<'_>) -> impl Iterator<Item = &'a [u8]> {
    let mut start = 0;
    let ends = delimiter.find_iter(line).chain([line.len()]);
    ends.map(move |end| &line[std::mem::replace(&mut start, end + delimiter.needle().len())..end])
}
