//! What the workers of a scan share: its options, checked and compiled.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use skep_types::{Column, HiveType};

use super::regex::Matcher;
use crate::columns::Clock;
use crate::{Csv, Delimited, Error, Layout, LogFormat, Policy, ReadOptions, Result, Rewrite, TextFormat};

pub(crate) struct Plan {
    pub format: TextFormat,
    pub columns: Vec<Column>,
    /// The indexes of the columns to convert, ascending.
    pub wanted: Vec<usize>,
    /// For each column of a batch, its index in `wanted`.
    pub order: Vec<usize>,
    pub schema: SchemaRef,
    pub strict: bool,
    /// How many arrays of plain values a batch has.
    pub leaves: usize,
    /// The delimiter of each level of nesting.
    pub levels: Vec<Vec<u8>>,
    /// Whether a line may rightly hold bytes that are not text, so that only its fields can be checked.
    pub holds_bytes: bool,
    pub matcher: Option<Matcher>,
    pub clock: Clock,
}

impl Plan {
    pub fn new(options: &ReadOptions) -> Result<Self> {
        let ReadOptions { format, columns, .. } = options;
        let projection = options.projection.clone().unwrap_or_else(|| (0..columns.len()).collect());
        if let Some(index) = projection.iter().find(|&&index| index >= columns.len()) {
            return Err(Error::Format(format!("there is no column {index} among {} columns", columns.len())));
        }
        let matcher = check_layout(format, columns)?;
        if format.rewrites.iter().any(|rewrite| matches!(rewrite, Rewrite::Replace { from, .. } if from.is_empty())) {
            return Err(Error::Format("the text to replace in each line is empty".into()));
        }
        let mut wanted = projection.clone();
        wanted.sort_unstable();
        wanted.dedup();
        let levels = match &format.layout {
            Layout::Delimited(delimited) => delimited.levels(depth_of(columns)),
            _ => Vec::new(),
        };
        let binary = columns.iter().flat_map(|column| column.ty.parts()).any(|ty| *ty == HiveType::Binary);
        Ok(Self {
            format: format.clone(),
            columns: columns.clone(),
            order: projection.iter().map(|index| wanted.partition_point(|known| known < index)).collect(),
            schema: Arc::new(Schema::new(projection.iter().map(|&index| columns[index].field()).collect::<Vec<_>>())),
            strict: matches!(options.policy, Policy::Strict(_)),
            leaves: wanted.iter().flat_map(|&index| columns[index].ty.parts()).filter(|ty| !ty.is_nested()).count(),
            holds_bytes: !levels.is_empty() && (binary || levels.iter().any(|level| str::from_utf8(level).is_err())),
            clock: Clock::new(format, matches!(options.policy, Policy::Strict(_)))?,
            wanted,
            levels,
            matcher,
        })
    }

    /// The columns to convert, with their indexes.
    pub fn wanted_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.wanted.iter().map(|&index| (index, &self.columns[index]))
    }
}

impl TextFormat {
    /// Whether files of this format can be read into `columns`.
    pub fn check(&self, columns: &[Column]) -> Result<()> {
        Plan::new(&ReadOptions::new(self.clone(), columns.to_vec())).map(drop)
    }
}

fn check_layout(format: &TextFormat, columns: &[Column]) -> Result<Option<Matcher>> {
    let refuse = |holder: &str, unfit: fn(&HiveType) -> bool| {
        columns.iter().find(|column| column.ty.parts().into_iter().any(unfit)).map_or(Ok(()), |Column { name, ty }| {
            Err(Error::Format(format!(
                "{holder} cannot hold column `{name}` of type {ty}\nhelp: declare it as STRING and take it apart in a query"
            )))
        })
    };
    match &format.layout {
        _ if columns.is_empty() => return Err(Error::Format("a text format needs at least one column".into())),
        Layout::Delimited(delimited) => check_delimiters(delimited, depth_of(columns))?,
        Layout::Csv(csv) => check_csv(*csv).and_then(|()| refuse("a CSV field", HiveType::is_nested))?,
        Layout::Regex(pattern) => {
            refuse("a regex group", HiveType::is_nested)?;
            return Matcher::new(pattern, columns.len()).map(Some);
        }
        Layout::Json(_) => refuse("JSON", |ty| match ty {
            HiveType::Map(key, _) => key.is_nested(),
            other => matches!(other, HiveType::Union(_)),
        })?,
        Layout::Log(log) if *log != LogFormat::W3c && log.columns().len() != columns.len() => {
            return Err(Error::Format(format!("this log has {} columns, not {}", log.columns().len(), columns.len())));
        }
        Layout::Log(_) => refuse("a field of a log", HiveType::is_nested)?,
    }
    Ok(None)
}

fn check_delimiters(delimited: &Delimited, depth: usize) -> Result<()> {
    let levels = delimited.levels(depth);
    let problem = if levels.len() <= depth {
        format!("the columns nest {depth} levels deep, and text has delimiters for only {}", levels.len() - 1)
    } else if levels.iter().any(Vec::is_empty) {
        "a delimiter is empty".to_owned()
    } else if delimited.escape.is_some_and(|escape| !escape.is_ascii() || matches!(escape, b'\n' | b'\r')) {
        "the escape must be an ASCII character other than a line end".to_owned()
    } else if delimited.escape.is_some_and(|escape| levels.iter().any(|level| level.contains(&escape))) {
        "the escape character is also part of a delimiter".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Format(problem))
}

fn check_csv(Csv { separator, quote, escape }: Csv) -> Result<()> {
    let usable = [separator, quote].into_iter().chain(escape).all(|byte| byte.is_ascii() && !b"\r\n".contains(&byte));
    if usable && separator != quote && escape != Some(separator) && escape != Some(quote) {
        return Ok(());
    }
    Err(Error::Format("CSV's separator, quote and escape must be different ASCII characters, and not line ends".into()))
}

/// How many delimiters the values of these columns need within them.
pub(crate) fn depth_of(columns: &[Column]) -> usize {
    fn depth(ty: &HiveType) -> usize {
        let own = usize::from(ty.is_nested()) + usize::from(matches!(ty, HiveType::Map(..)));
        own + ty.children().into_iter().map(depth).max().unwrap_or(0)
    }
    columns.iter().map(|column| depth(&column.ty)).max().unwrap_or(0)
}
