//! The query that a conversion stands for.

use skep_hiveql::ast::Query;
use skep_hiveql::{parse_expression, parse_query, quote_name, quote_string};
use skep_types::Column;

use super::Convert;
use crate::error::suggestion;
use crate::{Error, Result};

/// The name under which the query reads its input.
pub(super) const INPUT: &str = "input";

/// What to make of the input's rows. Each expression was parsed alone, so none can reach out of its parentheses.
pub(super) struct Shape {
    columns: Vec<String>,
    /// The columns that come from the names of the input's folders.
    folder_keys: Vec<String>,
    /// The partition columns, with the expressions of those that are computed.
    pub keys: Vec<(String, Option<String>)>,
    filter: Option<String>,
    order: Option<String>,
}

impl Shape {
    pub fn new(job: &Convert, columns: &[Column], folder_keys: Vec<String>) -> Result<Self> {
        let columns: Vec<_> = columns.iter().map(|column| column.name.to_lowercase()).collect();
        let all = [columns.as_slice(), &folder_keys].concat();
        let listed = job.partition_by.iter().flat_map(|list| split_list(list));
        let mut keys = listed.map(|item| partition_column(item, &all)).collect::<Result<Vec<_>>>()?;
        if keys.is_empty() {
            keys = folder_keys.iter().map(|key| (key.clone(), None)).collect();
        }
        let filter = job.filter.as_deref().map(|text| expression("--where", text)).transpose()?;
        let order = job.sort_by.as_deref().map(order).transpose()?;
        Ok(Self { columns, folder_keys, keys, filter, order })
    }

    /// The query's columns, if it has no expression and so only picks from `all`.
    pub fn picked(&self, all: &[Column]) -> Option<Vec<Column>> {
        if !self.folder_keys.is_empty() || self.filter.is_some() || self.order.is_some() {
            return None;
        }
        let data = all.iter().filter(|column| self.keys.iter().all(|(key, _)| *key != column.name)).map(Some);
        let keys = self.keys.iter().map(|(key, _)| all.iter().find(|column| column.name == *key));
        data.chain(keys).map(Option::<&Column>::cloned).collect()
    }

    /// The data columns, and then the partition columns. `folders` has the values of the folders' keys.
    pub fn query(&self, folders: &[(String, Option<String>)]) -> Result<Query> {
        let constant = |key: &String| {
            let value = folders.iter().rfind(|(name, _)| name == key).and_then(|(_, value)| value.as_deref());
            format!(", CAST({} AS STRING) AS {}", value.map_or("NULL".into(), quote_string), quote_name(key))
        };
        let computed =
            |(name, text): &(_, Option<_>)| Some(format!(", {} AS {}", text.as_ref()?, quote_name(name as &String)));
        let constants: String = self.folder_keys.iter().map(constant).collect();
        let computed: String = self.keys.iter().filter_map(computed).collect();
        let keys = || self.keys.iter().map(|(name, _)| name);
        let data = self.columns.iter().chain(&self.folder_keys).filter(|name| !keys().any(|key| key == *name));
        let selected: Vec<_> = data.chain(keys()).map(|name| quote_name(name)).collect();
        let added = [constants, computed].into_iter().filter(|more| !more.is_empty());
        let rows = added.fold(quote_name(INPUT), |rows, more| format!("(SELECT *{more} FROM {rows}) `{INPUT}`"));
        let mut text = format!("SELECT {} FROM {rows}", selected.join(", "));
        if let Some(filter) = &self.filter {
            text += &format!(" WHERE {filter}");
        }
        if let Some(order) = &self.order {
            // With one partition after another, the writer never has to spill.
            text += &format!(" ORDER BY {}{order}", keys().map(|key| quote_name(key) + ", ").collect::<String>());
        }
        Ok(parse_query(&text)?)
    }
}

/// Splits at the commas that are outside parentheses and quotes.
fn split_list(list: &str) -> Vec<&str> {
    let (mut depth, mut quote, mut escaped) = (0_i32, None, false);
    let is_separator = |c: char| {
        match (quote, c) {
            (Some(_), _) if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '\'' | '"' | '`') => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            (None, _) => return c == ',' && depth == 0,
        }
        false
    };
    list.split(is_separator).collect()
}

fn partition_column(item: &str, columns: &[String]) -> Result<(String, Option<String>)> {
    let (name, text) = item.split_once('=').map_or((item, None), |(name, text)| (name, Some(text)));
    let name = name.trim().trim_matches('`').to_lowercase();
    let refuse = |reason: String| Err(Error::invalid(format!("--partition-by {}: {reason}", item.trim())));
    match (text, columns.contains(&name)) {
        (None, true) => Ok((name, None)),
        (Some(_), true) => {
            refuse(format!("the input has a column `{name}` already\nhelp: give the new one another name"))
        }
        _ if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            refuse(format!("an expression needs a name\nhelp: write --partition-by 'dt={}'", item.trim()))
        }
        (None, false) => refuse(format!("the input has no such column{}", suggestion(&name, columns))),
        (Some(text), false) => Ok((name, Some(expression("--partition-by", text)?))),
    }
}

/// The line breaks end a comment.
fn expression(flag: &str, text: &str) -> Result<String> {
    parse_expression(text).map_err(|error| Error::invalid(format!("{flag} {text}: {error}")))?;
    Ok(format!("({text}\n)"))
}

fn order(text: &str) -> Result<String> {
    let refuse = |reason: String| Error::invalid(format!("--sort-by {text}: {reason}"));
    match parse_query(&format!("SELECT 1 ORDER BY {text}")).map_err(|error| refuse(error.to_string()))? {
        Query { limit: None, distribute_by, sort_by, .. } if distribute_by.is_empty() && sort_by.is_empty() => {
            Ok(text.into())
        }
        _ => Err(refuse("expected columns or expressions, each perhaps with DESC".into())),
    }
}
