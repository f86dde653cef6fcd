//! Takes URLs apart as `java.net.URL` does, which decodes and normalizes nothing.

mod search;
mod tiled;

use std::net::Ipv6Addr;

use arrow::array::ArrayRef;
use skep_types::HiveType;

use crate::collections::struct_of;
use crate::function::Builtin;
use crate::generators::{constant_names, text_struct, text_tuple, tuple_columns, tuple_type};
use crate::json::only_field;
use crate::kernel::tile::WIDTH;
use crate::kernel::{Inputs, Text, TextBuilder};
use crate::{Call, Generator, Result, Scalar, Value};
use search::{Portable, Search};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar(
        "parse_url",
        "parse_url(url, part[, key])",
        "The URL's PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE or REF, or one key's value in its QUERY.",
        parse_url,
    ),
    Builtin::generator(
        "parse_url_tuple",
        "parse_url_tuple(url, part, ...)",
        "One row with several parts of a URL; `QUERY:key` names one key's value.",
        parse_url_tuple,
    ),
];

fn parse_url(call: &Call) -> Result<Scalar> {
    let count = call.arity(2..=3)?;
    if let Some(names) = (1..count).map(|index| call.constant_text(index)).collect::<Option<Vec<_>>>() {
        let parameters =
            if count == 2 { <(Text, Text)>::parameters(call)? } else { <(Text, Text, Text)>::parameters(call)? };
        return Ok(only_field(parameters, url_parts(&[(names[0], names.get(1).copied())])));
    }
    let scalar = match count {
        2 => call.map_text::<(Text, Text)>(|(url, part), _| Url::parse(url, Portable)?.get(&Part::named(part)?)),
        _ => call.map_text::<(Text, Text, Text)>(|(url, part, key), _| {
            if part == "QUERY" { Url::parse(url, Portable)?.value(key) } else { None }
        }),
    };
    Ok(scalar?.memoized())
}

fn parse_url_tuple(call: &Call) -> Result<Generator> {
    let names = constant_names(call)?;
    let parts: Vec<_> = names
        .iter()
        .map(|name| name.unwrap_or_default())
        .map(|name| name.split_once(':').map_or((name, None), |(part, key)| (part, Some(key))))
        .collect();
    Ok(text_tuple(call, url_parts(&parts)))
}

/// Several calls of `parse_url` on one STRING, which is parsed once. Each of `parts` is a call's second and third
/// argument. The result is a struct, never NULL, of the strings `c0`, `c1`…
pub fn url_parts(parts: &[(&str, Option<&str>)]) -> Scalar {
    let parts: Vec<_> = parts
        .iter()
        .map(|&(name, key)| match key {
            Some(key) => (name == "QUERY").then(|| Part::Value(key.to_owned())),
            None => Part::named(name),
        })
        .collect();
    let is_unusual = |part: &Part| matches!(part, Part::Value(key) if key.len() >= WIDTH || key.contains('&'));
    let for_tiles = (!parts.iter().flatten().any(is_unusual)).then(|| parts.clone());
    let plain = Scalar::new(vec![HiveType::String], tuple_type(parts.len()), move |arguments, rows| {
        #[cfg(target_arch = "x86_64")]
        if let Some(wide) = search::Wide::new() {
            // SAFETY: `wide` shows that the processor has the instructions.
            return unsafe { take_apart_widely(&parts, arguments, rows, wide) };
        }
        take_apart(&parts, arguments, rows, Portable)
    })
    .memoized();
    let Some(parts) = for_tiles else { return plain };
    plain.tiled(move |tiles| {
        let columns = tiles.parts(parts.len(), &mut |tile| tiled::take_apart(&parts, tile));
        struct_of(&tuple_columns(parts.len()), columns, tiles.texts.len())
    })
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn take_apart_widely(parts: &[Option<Part>], arguments: &[Value], rows: usize, wide: search::Wide) -> Result<ArrayRef> {
    take_apart(parts, arguments, rows, wide)
}

/// All that searches is inlined, and uses no closure, so that it gets the instructions of its caller.
#[inline(always)]
fn take_apart(parts: &[Option<Part>], arguments: &[Value], rows: usize, search: impl Search) -> Result<ArrayRef> {
    let urls = Text::columns(arguments)?;
    let mut columns: Vec<_> = parts.iter().map(|_| TextBuilder::sharing(&arguments[0], rows)).collect();
    for row in 0..rows {
        let url = if let Some(text) = Text::row(&urls, row) { Url::parse(text, search) } else { None };
        for (column, part) in columns.iter_mut().zip(parts) {
            column.push_from(row, if let (Some(url), Some(part)) = (&url, part) { url.get(part) } else { None });
        }
    }
    text_struct(columns, rows)
}

#[derive(Clone)]
enum Part {
    Protocol,
    Authority,
    UserInfo,
    Host,
    Path,
    Query,
    File,
    Ref,
    /// The value of this key in the query.
    Value(String),
}

impl Part {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "PROTOCOL" => Self::Protocol,
            "AUTHORITY" => Self::Authority,
            "USERINFO" => Self::UserInfo,
            "HOST" => Self::Host,
            "PATH" => Self::Path,
            "QUERY" => Self::Query,
            "FILE" => Self::File,
            "REF" => Self::Ref,
            _ => return None,
        })
    }
}

/// Java refuses any protocol that it has no handler for.
const PROTOCOLS: [&str; 7] = ["http", "https", "ftp", "file", "mailto", "jar", "netdoc"];

struct Url<'a, S> {
    search: S,
    protocol: &'static str,
    authority: Option<&'a str>,
    user_info: Option<&'a str>,
    host: &'a str,
    /// The path and the query.
    file: &'a str,
    path_length: usize,
    fragment: Option<&'a str>,
}

impl<'a, S: Search> Url<'a, S> {
    #[inline(always)]
    fn parse(text: &'a str, search: S) -> Option<Self> {
        let (protocol, rest) = split_protocol(text)?;
        let path_end = search.find(rest, *b"?#");
        let file_end = search.find(rest, *b"#");
        let mut url = Self {
            search,
            protocol,
            authority: None,
            user_info: None,
            host: "",
            file: &rest[..file_end],
            path_length: path_end,
            fragment: rest.get(file_end + 1..),
        };
        if let Some(after) = rest[..path_end].strip_prefix("//").filter(|after| !after.starts_with("//")) {
            let stop = search.find(after, *b"/:@[");
            let authority = &after[..search.find(after, *b"/")];
            (url.user_info, url.host) =
                if stop == authority.len() { (None, authority) } else { split_authority(authority)? };
            url.authority = Some(authority);
            url.file = &url.file[2 + authority.len()..];
            url.path_length -= 2 + authority.len();
        }
        Some(url)
    }

    #[inline(always)]
    fn get(&self, part: &Part) -> Option<&'a str> {
        match part {
            Part::Protocol => Some(self.protocol),
            Part::Authority => self.authority,
            Part::UserInfo => self.user_info,
            Part::Host => Some(self.host),
            Part::Path => Some(&self.file[..self.path_length]),
            Part::Query => self.query(),
            Part::File => Some(self.file),
            Part::Ref => self.fragment,
            Part::Value(key) => self.value(key),
        }
    }

    fn query(&self) -> Option<&'a str> {
        self.file.get(self.path_length + 1..)
    }

    #[inline(always)]
    fn value(&self, key: &str) -> Option<&'a str> {
        let mut rest = self.query()?;
        loop {
            let end = self.search.find(rest, *b"&");
            if key.len() < end && rest.as_bytes()[key.len()] == b'=' && rest.starts_with(key) {
                return Some(&rest[key.len() + 1..end]);
            }
            rest = rest.get(end + 1..)?;
        }
    }
}

#[inline(always)]
fn split_protocol(text: &str) -> Option<(&'static str, &str)> {
    let is_bare = matches!(text.as_bytes(), [first, .., last] if *first.min(last) > b' ');
    let text = if is_bare { text } else { text.trim_matches(|c| c <= ' ') };
    if let Some(rest) = text.strip_prefix("https:") {
        return Some(("https", rest));
    }
    if let Some(rest) = text.strip_prefix("http:") {
        return Some(("http", rest));
    }
    let (mut name, mut rest) = text.split_once(':')?;
    if name.eq_ignore_ascii_case("url") {
        (name, rest) = rest.split_once(':')?;
    }
    Some((PROTOCOLS.into_iter().find(|known| known.eq_ignore_ascii_case(name))?, rest))
}

/// The user and the host, if the port is a number.
fn split_authority(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user_info, address) = match authority.split_once('@') {
        Some((_, address)) if address.contains('@') => return Some((None, "")),
        Some((user_info, address)) => (Some(user_info), address),
        None => (None, authority),
    };
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => {
            let (literal, _) = bracketed.split_once(']')?;
            literal.split('%').next()?.parse::<Ipv6Addr>().ok()?;
            address.split_at(literal.len() + 2)
        }
        None => address.split_at(address.find(':').unwrap_or(address.len())),
    };
    let valid = matches!(port, "" | ":") || port.strip_prefix(':')?.parse::<i32>().ok()? >= -1;
    valid.then_some((user_info, host))
}
