//! Reads types as HiveQL writes them, and writes them so that they read back.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Column, Error, HiveType, Result};

/// How deeply arrays, maps, structs and unions may nest.
pub const MAX_NESTING: usize = 100;

impl HiveType {
    /// Like `to_string`, but with backquotes round the field names that need them, so that it parses again.
    pub fn to_quoted_string(&self) -> String {
        self.to_string_with(quoted_if_needed)
    }
}

fn quoted_if_needed(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_word) {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('`', "``"))
    }
}

/// Reads a column list such as `a int, b map<string,int>`. Names keep their case.
pub fn parse_columns(text: &str) -> Result<Vec<Column>> {
    Reader::whole(text, |reader| reader.columns(0))
}

impl FromStr for HiveType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Reader::whole(text, |reader| reader.ty(0))
    }
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Reader::whole(text, |reader| reader.column(0))
    }
}

impl Serialize for HiveType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_quoted_string())
    }
}

impl<'de> Deserialize<'de> for HiveType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{} {}", quoted_if_needed(&self.name), self.ty.to_quoted_string()))
    }
}

impl<'de> Deserialize<'de> for Column {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn fault(offset: usize, message: impl Into<String>) -> Error {
    Error::Syntax { offset, message: message.into() }
}

fn unknown_type(offset: usize, name: &str) -> Error {
    let remedy = match name {
        "text" | "str" | "varchar2" => "write STRING",
        "long" | "int64" => "write BIGINT",
        "bool" => "write BOOLEAN",
        "datetime" => "write TIMESTAMP",
        _ => {
            "the types are BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL(p,s), STRING, VARCHAR(n), \
             CHAR(n), BINARY, DATE, TIMESTAMP, ARRAY<…>, MAP<…>, STRUCT<…> and UNIONTYPE<…>"
        }
    };
    fault(offset, format!("unknown type `{name}`; {remedy}"))
}

/// A cursor that always rests just past the last token that it took.
struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut reader = Self { text, at: 0 };
        let value = read(&mut reader)?;
        if reader.rest().is_empty() { Ok(value) } else { Err(reader.expected("a comma or the end")) }
    }

    /// The text from the next token on.
    fn rest(&self) -> &'a str {
        let mut rest = self.text[self.at..].trim_start();
        while rest.starts_with("--") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after.trim_start());
        }
        rest
    }

    fn next_offset(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    fn expected(&self, what: &str) -> Error {
        let found = match (self.peek_word(), self.rest().chars().next()) {
            (_, None) => "the end".to_owned(),
            ("", Some(symbol)) => format!("`{symbol}`"),
            (word, _) => format!("`{word}`"),
        };
        fault(self.next_offset(), format!("expected {what}, found {found}"))
    }

    fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c| !is_word(c)).unwrap_or(rest.len())]
    }

    fn word(&mut self, what: &str) -> Result<&'a str> {
        let word = self.peek_word();
        if word.is_empty() {
            return Err(self.expected(what));
        }
        self.at = self.next_offset() + word.len();
        Ok(word)
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        self.peek_word().eq_ignore_ascii_case(keyword) && self.word(keyword).is_ok()
    }

    fn take(&mut self, symbol: char) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.at = self.next_offset() + symbol.len_utf8();
        }
        found
    }

    fn require(&mut self, symbol: char) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn number<T: FromStr + PartialOrd + std::fmt::Display>(&mut self, what: &str, least: T, most: T) -> Result<T> {
        let offset = self.next_offset();
        let word = self.word(what)?;
        let number = word.parse().ok().filter(|number| *number >= least && *number <= most);
        number.ok_or_else(|| fault(offset, format!("{what} must be between {least} and {most}, not {word}")))
    }

    fn ty(&mut self, depth: usize) -> Result<HiveType> {
        let offset = self.next_offset();
        if depth > MAX_NESTING {
            return Err(fault(offset, format!("types may nest {MAX_NESTING} deep at most")));
        }
        Ok(match self.word("a type")?.to_ascii_lowercase().as_str() {
            "void" => HiveType::Void,
            "boolean" => HiveType::Boolean,
            "tinyint" => HiveType::TinyInt,
            "smallint" => HiveType::SmallInt,
            "int" | "integer" => HiveType::Int,
            "bigint" => HiveType::BigInt,
            "float" | "real" => HiveType::Float,
            "double" => {
                self.take_keyword("precision");
                HiveType::Double
            }
            "decimal" | "numeric" | "dec" => self.decimal()?,
            "string" => HiveType::String,
            "varchar" => HiveType::Varchar(self.length("VARCHAR", u16::MAX)?),
            "char" => HiveType::Char(self.length("CHAR", 255)?),
            "binary" => HiveType::Binary,
            "date" => HiveType::Date,
            "timestamp" => self.timestamp(offset)?,
            "interval_year_month" => HiveType::IntervalYearMonth,
            "interval_day_time" => HiveType::IntervalDayTime,
            name @ ("array" | "map" | "struct" | "uniontype") => self.nested(name, depth + 1)?,
            name => return Err(unknown_type(offset, name)),
        })
    }

    fn timestamp(&mut self, offset: usize) -> Result<HiveType> {
        let end = self.at;
        if self.take_keyword("with") && self.take_keyword("local") {
            return Err(fault(offset, "TIMESTAMP WITH LOCAL TIME ZONE is not supported; use TIMESTAMP"));
        }
        self.at = end;
        Ok(HiveType::Timestamp)
    }

    fn decimal(&mut self) -> Result<HiveType> {
        if !self.take('(') {
            return Ok(HiveType::Decimal(10, 0));
        }
        let precision = self.number("the precision of a DECIMAL", 1, 38)?;
        let scale = if self.take(',') { self.number("the scale of this DECIMAL", 0, precision)? } else { 0 };
        self.require(')')?;
        Ok(HiveType::Decimal(precision, scale))
    }

    fn length(&mut self, name: &str, most: u16) -> Result<u16> {
        if !self.take('(') {
            return Err(fault(self.at, format!("{name} needs a length, as in {name}(20); or write STRING")));
        }
        let length = self.number(&format!("the length of a {name}"), 1, most)?;
        self.require(')')?;
        Ok(length)
    }

    fn nested(&mut self, name: &str, depth: usize) -> Result<HiveType> {
        self.require('<')?;
        let offset = self.next_offset();
        let ty = match name {
            "array" => HiveType::array(self.ty(depth)?),
            "map" => {
                let key = self.ty(depth)?;
                if key.is_nested() {
                    return Err(fault(offset, format!("the keys of a map must be of a primitive type, not {key}")));
                }
                self.require(',')?;
                HiveType::map(key, self.ty(depth)?)
            }
            "struct" if self.rest().starts_with('>') => HiveType::Struct(Vec::new()),
            "struct" => HiveType::Struct(self.columns(depth)?),
            _ => {
                let mut choices = vec![self.ty(depth)?];
                while self.take(',') {
                    choices.push(self.ty(depth)?);
                }
                if choices.len() > 128 {
                    return Err(fault(offset, "a union may have 128 choices at most"));
                }
                HiveType::Union(choices)
            }
        };
        self.require('>')?;
        Ok(ty)
    }

    fn columns(&mut self, depth: usize) -> Result<Vec<Column>> {
        let mut columns = vec![self.column(depth)?];
        while self.take(',') {
            columns.push(self.column(depth)?);
        }
        Ok(columns)
    }

    fn column(&mut self, depth: usize) -> Result<Column> {
        let name = if self.take('`') { self.backquoted()? } else { self.word("a name")?.to_owned() };
        self.take(':');
        let ty = self.ty(depth)?;
        if self.take_keyword("comment") {
            self.skip_string()?;
        }
        Ok(Column { name, ty })
    }

    fn backquoted(&mut self) -> Result<String> {
        let opening = self.at - 1;
        let mut name = String::new();
        loop {
            let (part, after) =
                self.text[self.at..].split_once('`').ok_or_else(|| fault(opening, "this backquote is never closed"))?;
            name.push_str(part);
            self.at += part.len() + 1;
            if !after.starts_with('`') {
                return Ok(name);
            }
            name.push('`');
            self.at += 1;
        }
    }

    fn skip_string(&mut self) -> Result<()> {
        let opening = self.next_offset();
        let mut bytes = self.rest().bytes().enumerate();
        let Some((_, quote @ (b'\'' | b'"'))) = bytes.next() else { return Err(self.expected("a quoted comment")) };
        while let Some((index, byte)) = bytes.next() {
            if byte == quote {
                self.at = opening + index + 1;
                return Ok(());
            } else if byte == b'\\' {
                bytes.next();
            }
        }
        Err(fault(opening, "this quote is never closed"))
    }
}
