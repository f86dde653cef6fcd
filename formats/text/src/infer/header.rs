//! Tells a line of names from a line of values, and a title above it from both.

use std::collections::HashSet;

use super::delimiter::{is_blank, records, width};
use super::layout::Sample;
use super::scalar::{Origin, Scalar, Spellings, is_missing};
use super::{Given, Reopen};
use crate::error::excerpt;
use crate::{Layout, Result, TextFormat, names};

const MAX_TITLE_LINES: usize = 30;
/// Words that end headings much more often than values.
const HEADING_WORDS: [&str; 18] = [
    "id",
    "name",
    "key",
    "type",
    "title",
    "code",
    "date",
    "time",
    "url",
    "email",
    "value",
    "description",
    "city",
    "country",
    "status",
    "message",
    "user",
    "comment",
];

pub(super) struct Header {
    /// The lines before the first row.
    pub lines: u64,
    /// As the last of those lines has them; none if it is no header.
    pub headings: Vec<String>,
    pub names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Names,
    Values,
    Unclear,
}

pub(super) fn find(sample: &Sample, format: &TextFormat, given: &Given, spellings: &Spellings) -> Result<Header> {
    let said = given.guess.header;
    let skipped = format.header_lines.saturating_sub(u64::from(said == Some(true)));
    let all = records(sample.after(skipped), &format.layout);
    let (width, _) = width(&all);
    let judge = |at: usize| {
        let is_target = |heading: &String| given.target.iter().any(|column| column.name == names::plain(heading));
        let below: Vec<_> = all[at + 1..].iter().filter(|it| it.len() == width && **it != all[at]).collect();
        if 2 * all[at].iter().filter(|it| is_target(it)).count() > width {
            Verdict::Names
        } else {
            verdict(&all[at], &below, spellings)
        }
    };
    // A spreadsheet pads a title with empty fields, so the search ends with the first line that has its last one.
    let is_wide = |at: &usize| all[*at].len() == width && !is_blank(&all[*at]);
    let is_full = |at: &usize| all[*at].last().is_some_and(|last| !last.is_empty());
    let wide = || (0..all.len().min(MAX_TITLE_LINES)).filter(is_wide);
    let last = wide().find(is_full).unwrap_or(usize::MAX);
    let has_most = |at: &usize| *at == last || 2 * all[*at].iter().filter(|it| !it.is_empty()).count() > width;
    let candidates = wide().filter(|&at| at <= last).filter(has_most);
    let first = candidates.clone().next();
    let headless = Header { lines: skipped, headings: Vec::new(), names: column_names(vec![""; width]) };
    let mut verdicts = candidates.take_while(|_| said.is_none()).map(|at| (at, judge(at)));
    let named =
        verdicts.find(|(_, it)| *it != Verdict::Unclear).filter(|(_, it)| *it == Verdict::Names).map(|(at, _)| at);
    let at = match (said, named, first) {
        (Some(false), ..) | (None, None, None) => return Ok(headless),
        (Some(true), _, first) => first.unwrap_or(0),
        (None, Some(at), _) => at,
        (None, None, Some(at)) => {
            let is_known = given.target.first().is_some_and(|column| headless.names.contains(&column.name));
            if judge(at) == Verdict::Values || is_known {
                return Ok(headless);
            }
            let cause = format!("cannot tell whether {} names the columns", excerpt(all[at].join(", ").as_bytes()));
            return Err(sample.refuse(&cause, "pass --header or --no-header"));
        }
    };
    let headings = all.get(at).cloned().unwrap_or_default();
    if headings.iter().any(|heading| heading.contains(char::REPLACEMENT_CHARACTER)) {
        let cause = format!("the header is not valid {}", format.charset.name());
        return Err(sample.refuse(&cause, "name the file's encoding with --encoding, such as windows-1252 or GBK"));
    }
    if matches!(format.layout, Layout::Csv(_)) && width > 1 && headings.iter().skip(1).all(|it| it.starts_with(' ')) {
        let help = "make the space part of the delimiter, as in --delimiter ', ' without --csv";
        return Err(sample.refuse("a space follows each separator, and would start every value", help));
    }
    Ok(Header { lines: skipped + at as u64 + 1, names: column_names(headings.iter().map(String::as_str)), headings })
}

fn verdict(first: &[String], below: &[&Vec<String>], spellings: &Spellings) -> Verdict {
    let (mut for_names, mut for_values, mut hints) = (false, false, 0);
    for (index, field) in first.iter().map(|field| field.trim()).enumerate() {
        if !field.contains(char::is_alphanumeric) || is_missing(field) {
            continue;
        }
        let values: Vec<_> = below.iter().map(|row| row[index].trim()).filter(|value| !value.is_empty()).collect();
        let is_figure = |text: &str| {
            let mut scalar = Scalar::default();
            scalar.add(text.as_bytes(), Origin::Field, spellings);
            scalar.is_typed() || !text.contains(char::is_alphabetic)
        };
        let most = |test: &dyn Fn(&str) -> bool| 2 * values.iter().filter(|it| test(it)).count() > values.len();
        let is_marked = |text: &str| text.contains(|c: char| c.is_ascii_digit() || "@/:".contains(c));
        if is_figure(field) || values.contains(&field) || field.starts_with('/') || field.contains("://") {
            for_values = true;
        } else if most(&is_figure) && !field.starts_with(|c: char| c.is_ascii_digit()) {
            for_names = true;
        } else {
            let name = names::plain(field);
            let is_usual = HEADING_WORDS.contains(&name.rsplit('_').next().unwrap_or_default());
            let stands_out = !is_marked(field) && values.len() > 2 && values.iter().all(|value| is_marked(value));
            // One usual word proves little: `ann,email` may be a row.
            hints += usize::from(is_usual) + 2 * usize::from(stands_out);
        }
    }
    match (for_names, for_values) {
        (false, true) => Verdict::Values,
        (true, false) => Verdict::Names,
        (false, false) if hints >= first.len().min(2) => Verdict::Names,
        _ => Verdict::Unclear,
    }
}

/// Plain and distinct. A column without a heading is `c1`, `c2`… after its place.
pub(super) fn column_names<'a>(headings: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(heading, place): (&str, usize)| {
        let plain = names::plain(heading);
        let mut name = if plain == "_" { format!("c{place}") } else { plain };
        while !taken.insert(name.clone()) {
            name = format!("{name}_{place}");
        }
        name
    };
    headings.into_iter().zip(1..).map(name).collect()
}

impl Header {
    /// Refuses an input with another header or none, as its values would land in the wrong columns or be skipped.
    pub fn check_others(&self, inputs: &[Reopen<'_>], format: &TextFormat) -> Result<()> {
        for input in inputs.iter().filter(|_| !self.headings.is_empty() && inputs.len() > 1) {
            let sample = Sample::of(input, format)?;
            let place = usize::try_from(self.lines - 1).unwrap_or(usize::MAX);
            let own = records(sample.after(0), &format.layout).into_iter().nth(place).unwrap_or_default();
            if !sample.is_empty() && column_names(own.iter().map(String::as_str)) != self.names {
                let [own, first] = [&own, &self.headings].map(|headings| excerpt(headings.join(", ").as_bytes()));
                let cause = format!("line {} is {own}, where the first input has the header {first}", self.lines);
                return Err(sample.refuse(&cause, "convert files with different columns one by one"));
            }
        }
        Ok(())
    }
}
