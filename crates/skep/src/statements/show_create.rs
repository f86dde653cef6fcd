//! The text of SHOW CREATE, laid out as Hive lays it out. Hive 2, Hive 3 and skep can all run it.

use skep_hiveql::{Dialect, quote_name, quote_string};
use skep_warehouse::{Bucketing, Database, Properties, Storage, Table, TableColumn, TableKind, View};

use super::create::{COLLECTION_KEY, OLD_COLLECTION_KEY};
use super::functions::plain_properties;
use crate::paths::url_of;

/// `written` is the table's name as the statement had it, with or without its database.
pub(super) fn create_table(table: &Table, written: &str) -> String {
    let name = written.split('.').map(quote_name).collect::<Vec<_>>().join(".");
    let mut properties = table.properties.clone();
    let comment = properties.remove("comment").map(|comment| format!("COMMENT {}", quote_string(&comment)));
    if let Some(view) = table.view() {
        return create_view(table, &name, view, comment, &properties);
    }
    let temporary = if table.temporary { "TEMPORARY " } else { "" };
    let external = if table.kind == TableKind::External { "EXTERNAL " } else { "" };
    let mut parts = vec![format!("CREATE {temporary}{external}TABLE {name}(\n{})", column_list(&table.columns))];
    parts.extend(comment);
    if !table.partition_columns.is_empty() {
        parts.push(format!("PARTITIONED BY ( \n{})", column_list(&table.partition_columns)));
    }
    parts.extend(table.storage.bucketing.as_ref().map(clustered_by));
    parts.extend(storage_clauses(&table.storage));
    parts.push(format!("LOCATION\n  {}", quote_string(&url_of(&table.location))));
    parts.extend(property_list("TBLPROPERTIES (", &properties));
    parts.join("\n")
}

fn create_view(table: &Table, name: &str, view: &View, comment: Option<String>, properties: &Properties) -> String {
    let columns: Vec<_> = table.columns.iter().map(|column| quote_name(&column.name) + &comment_of(column)).collect();
    let mut parts = vec![format!("CREATE VIEW {name} ({})", columns.join(", "))];
    parts.extend(comment);
    parts.extend(property_list("TBLPROPERTIES (", properties));
    let dialect = Dialect { reserved_words_as_names: true, ..Dialect::default() };
    let query = dialect.qualify_tables(&view.text, &view.database).unwrap_or_else(|_| view.text.clone());
    format!("{} AS {query}", parts.join("\n"))
}

pub(super) fn create_database(database: &Database) -> String {
    let mut parts = vec![format!("CREATE DATABASE {}", quote_name(&database.name))];
    parts.extend(database.comment.as_deref().map(|comment| format!("COMMENT\n  {}", quote_string(comment))));
    parts.push(format!("LOCATION\n  {}", quote_string(&url_of(&database.location))));
    parts.extend(property_list("WITH DBPROPERTIES (", &plain_properties(database)));
    parts.join("\n")
}

fn indented(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("  {item}")).collect::<Vec<_>>().join(", \n")
}

/// The names of struct fields are in backquotes too, since they may be reserved words.
fn column_list(columns: &[TableColumn]) -> String {
    let line = |column: &TableColumn| {
        format!("{} {}{}", quote_name(&column.name), column.ty.to_string_with(quote_name), comment_of(column))
    };
    indented(columns.iter().map(line))
}

fn comment_of(column: &TableColumn) -> String {
    column.comment.as_deref().map_or_else(String::new, |comment| format!(" COMMENT {}", quote_string(comment)))
}

fn clustered_by(bucketing: &Bucketing) -> String {
    let mut text = format!("CLUSTERED BY ( \n{}) \n", indented(bucketing.columns.iter().map(|name| quote_name(name))));
    if !bucketing.sorted_by.is_empty() {
        let keys =
            bucketing.sorted_by.iter().map(|key| quote_name(&key.name) + if key.ascending { " ASC" } else { " DESC" });
        text += &format!("SORTED BY ( \n{}) \n", indented(keys));
    }
    format!("{text}INTO {} BUCKETS", bucketing.buckets)
}

fn storage_clauses(storage: &Storage) -> Vec<String> {
    let mut properties = storage.serde_properties.clone();
    if let Some(delimiter) = properties.get(COLLECTION_KEY).cloned() {
        properties.insert(OLD_COLLECTION_KEY.to_owned(), delimiter);
    }
    let mut parts = vec![format!("ROW FORMAT SERDE \n  {} ", quote_string(&storage.serde))];
    parts.extend(property_list("WITH SERDEPROPERTIES ( ", &properties).map(|list| list + " "));
    parts.push(format!("STORED AS INPUTFORMAT \n  {} ", quote_string(&storage.input_format)));
    parts.push(format!("OUTPUTFORMAT \n  {}", quote_string(&storage.output_format)));
    parts
}

fn property_list(opening: &str, properties: &Properties) -> Option<String> {
    let entries = properties.iter().map(|(key, value)| format!("{}={}", quote_string(key), quote_string(value)));
    (!properties.is_empty()).then(|| format!("{opening}\n{})", indented(entries)))
}
