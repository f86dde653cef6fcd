//! Compiles patterns once, and walks over matches as Java's `Matcher` does.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use regex_syntax::hir::HirKind;
use skep_text::java_regex::{JavaRegex, RegexError};

use super::simple::{GaveUp, Simple};
use crate::kernel::{Needle, Piece};
use crate::{Error, Result};

/// How many patterns from a column stay compiled.
const CACHED_PATTERNS: usize = 1024;

impl From<RegexError> for Error {
    fn from(error: RegexError) -> Self {
        Self::Value(error.to_string())
    }
}

/// The patterns of one argument.
pub(super) enum Patterns {
    Constant(Box<Pattern>),
    Varying(RwLock<HashMap<String, Arc<Pattern>>>),
}

impl Patterns {
    pub(super) fn new(constant: Option<&str>) -> Result<Self> {
        match constant.map(Pattern::new) {
            Some(pattern) => {
                Ok(Self::Constant(Box::new(pattern.map_err(|error| Error::Arguments(error.to_string()))?)))
            }
            None => Ok(Self::Varying(RwLock::default())),
        }
    }

    /// The pattern, if it is constant and can be matched on tiles.
    pub(super) fn for_tiles(&self) -> Option<Arc<Simple>> {
        let Self::Constant(pattern) = self else { return None };
        pattern.simple.clone().filter(|simple| !pattern.source.is_empty() && simple.suits_tiles())
    }

    /// Calls `use_pattern` with `source` compiled.
    #[inline]
    pub(super) fn with<T>(&self, source: &str, use_pattern: impl FnOnce(&Pattern) -> Result<T>) -> Result<T> {
        match self {
            Self::Constant(pattern) => use_pattern(pattern),
            Self::Varying(cache) => use_pattern(&*cached(cache, source)?),
        }
    }
}

fn cached(cache: &RwLock<HashMap<String, Arc<Pattern>>>, source: &str) -> Result<Arc<Pattern>> {
    if let Some(pattern) = cache.read().get(source) {
        return Ok(Arc::clone(pattern));
    }
    let pattern = Arc::new(Pattern::new(source)?);
    let mut cache = cache.write();
    if cache.len() == CACHED_PATTERNS {
        cache.clear();
    }
    cache.insert(source.to_owned(), Arc::clone(&pattern));
    Ok(pattern)
}

pub(super) struct Pattern {
    source: String,
    pub(super) regex: JavaRegex,
    /// Most delimiters are plain text, which is found without starting the regex engine.
    literal: Option<Needle>,
    simple: Option<Arc<Simple>>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self, RegexError> {
        let regex = JavaRegex::new(source)?;
        // A group that is repeated zero times is gone from the tree.
        let hir = regex.hir().filter(|hir| hir.properties().explicit_captures_len() == regex.group_count());
        let literal = hir.as_ref().and_then(|hir| match hir.kind() {
            HirKind::Literal(literal) => Some(Needle::new(&literal.0)),
            _ => None,
        });
        Ok(Self { source: source.to_owned(), regex, literal, simple: hir.as_ref().and_then(Simple::new).map(Arc::new) })
    }

    /// The text that is all that the pattern matches.
    pub(super) fn literal(&self) -> Option<&[u8]> {
        self.literal.as_ref().map(Needle::bytes)
    }

    #[inline(always)]
    pub(super) fn on<'a>(&'a self, text: Piece<'a>) -> Search<'a> {
        let simple = self.simple.as_deref().filter(|_| self.literal.is_none() && Simple::takes(text));
        Search { pattern: self, text, simple }
    }

    /// Gives `piece` the text between the first `cuts` matches. An empty match at the start cuts nothing.
    #[inline(always)]
    pub(super) fn split<'a>(&self, text: Piece<'a>, mut cuts: usize, mut piece: impl FnMut(Piece<'a>)) -> Result<()> {
        let mut start = 0;
        if let Some(&[byte]) = self.literal() {
            text.visit_each(byte, |at| {
                piece(text.part(start..at));
                (start, cuts) = (at + 1, cuts - 1);
                cuts > 0
            });
        } else {
            for found in self.on(text).matches().filter(|found| !matches!(found, Ok(Range { end: 0, .. }))).take(cuts) {
                let found = found?;
                piece(text.part(start..found.start));
                start = found.end;
            }
        }
        piece(text.part(start..text.len()));
        Ok(())
    }

    pub(super) fn lacks_group(&self, group: impl Display) -> String {
        format!("the regex `{}` has no group {group}", self.source)
    }
}

/// A pattern and a text, with the quickest engine that takes both.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pattern: &'a Pattern,
    text: Piece<'a>,
    simple: Option<&'a Simple>,
}

impl Search<'_> {
    #[inline]
    pub(super) fn is_match(self) -> Result<bool> {
        match self.quickly(0) {
            Ok(found) => Ok(found.is_some()),
            Err(GaveUp) => Ok(self.pattern.regex.is_match(self.text.as_str())?),
        }
    }

    #[inline]
    fn quickly(self, start: usize) -> Result<Option<Range<usize>>, GaveUp> {
        match &self.pattern.literal {
            Some(literal) => Ok(literal.find(self.text, start).map(|at| at..at + literal.bytes().len())),
            None => Ok(self.simple.ok_or(GaveUp)?.find(self.text, start, 0)?.map(|found| found.whole)),
        }
    }

    #[inline]
    fn find_at(self, start: usize) -> Result<Option<Range<usize>>> {
        self.quickly(start).or_else(|GaveUp| Ok(self.pattern.regex.find_at(self.text.as_str(), start)?))
    }

    /// If there is a match, where one of its groups lies, if that took part.
    #[inline]
    pub(super) fn group(self, group: usize) -> Result<Option<Option<Range<usize>>>> {
        if group == 0 {
            return Ok(self.find_at(0)?.map(Some));
        }
        if let Some(Ok(found)) = self.simple.map(|simple| simple.find(self.text, 0, group)) {
            return Ok(found.map(|found| Some(found.group)));
        }
        let mut groups = self.pattern.regex.groups();
        Ok(self.pattern.regex.captures_at(self.text.as_str(), 0, &mut groups)?.then(|| groups.get(group)))
    }

    /// Every match. Unlike Rust's engines, Java's finds an empty match right after another match.
    #[inline]
    pub(super) fn matches(self) -> impl Iterator<Item = Result<Range<usize>>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self.find_at(next.take()?).transpose()?;
            next = found.as_ref().ok().and_then(|found| match found.is_empty() {
                true => self.text.as_str()[found.end..].chars().next().map(|c| found.end + c.len_utf8()),
                false => Some(found.end),
            });
            Some(found)
        })
    }
}
