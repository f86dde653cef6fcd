//! Databases, tables and partitions as rows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_store::is_remote;

use crate::error::{Error, Result};
use crate::guard::Claim;
use crate::layout::parse_folder_name;
use crate::model::{DEFAULT_DATABASE, Database, Partition, Properties, Table, TableColumn, TableKind, TableName};
use crate::storage::Storage;

/// The catalog, within one SQLite transaction.
pub(crate) struct Records<'a> {
    pub(super) sql: &'a Connection,
    root: &'a Path,
}

#[derive(Serialize, Deserialize)]
struct Definition {
    kind: TableKind,
    columns: Vec<TableColumn>,
    partition_columns: Vec<TableColumn>,
    storage: Storage,
    properties: Properties,
}

impl<'a> Records<'a> {
    pub(super) fn new(sql: &'a Connection, root: &'a Path) -> Self {
        Self { sql, root }
    }

    pub fn database_names(&self) -> Result<Vec<String>> {
        self.rows("SELECT name FROM databases UNION SELECT ? ORDER BY 1", [DEFAULT_DATABASE], |row| Ok(row.get(0)?))
    }

    pub fn database(&self, name: &str) -> Result<Option<Database>> {
        let mut found =
            self.rows("SELECT comment, location, properties FROM databases WHERE name = ?", [name], |row| {
                let (comment, location) = (row.get(0)?, self.load_path(row.get(1)?));
                Ok(Database { name: name.into(), comment, location, properties: from_json(row.get(2)?)? })
            })?;
        Ok(found.pop().or_else(|| {
            (name == DEFAULT_DATABASE).then(|| Database {
                name: name.into(),
                comment: Some("Default Hive database".into()),
                location: self.root.into(),
                properties: Properties::new(),
            })
        }))
    }

    pub fn existing_database(&self, name: &str) -> Result<Database> {
        self.database(name)?.ok_or_else(|| Error::NoSuchDatabase(name.into()))
    }

    pub fn put_database(&self, Database { name, comment, location, properties }: &Database) -> Result<()> {
        let row = (name, comment, self.store_path(location)?, to_json(properties)?);
        self.run("INSERT OR REPLACE INTO databases VALUES (?, ?, ?, ?)", row)
    }

    pub fn delete_database(&self, name: &str) -> Result<()> {
        self.run("DELETE FROM databases WHERE name = ?", [name])
    }

    pub fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.rows("SELECT name FROM tables WHERE database = ? ORDER BY name", [database], |row| Ok(row.get(0)?))
    }

    pub fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let query = "SELECT location, definition FROM tables WHERE database = ? AND name = ?";
        let mut found = self.rows(query, (&name.database, &name.table), |row| {
            let location = row.get::<_, Option<_>>(0)?.map(|stored| self.load_path(stored)).unwrap_or_default();
            let Definition { kind, columns, partition_columns, storage, properties } = from_json(row.get(1)?)?;
            let name = name.clone();
            Ok(Table { name, kind, temporary: false, columns, partition_columns, storage, location, properties })
        })?;
        Ok(found.pop())
    }

    pub fn existing_table(&self, name: &TableName) -> Result<Table> {
        self.table(name)?.ok_or_else(|| Error::NoSuchTable(name.clone()))
    }

    /// Fails unless a table of this name could be created.
    pub fn check_vacant(&self, name: &TableName) -> Result<()> {
        self.existing_database(&name.database)?;
        self.table(name)?.map_or(Ok(()), |_| Err(Error::TableExists(name.clone())))
    }

    /// Adds the table, or replaces its namesake and keeps the partitions.
    pub fn put_table(&self, table: &Table) -> Result<()> {
        let Table { name, kind, columns, partition_columns, storage, location, properties, .. } = table.clone();
        let location = table.view().is_none().then(|| self.store_path(&location)).transpose()?;
        let managed = kind == TableKind::Managed;
        let definition = to_json(&Definition { kind, columns, partition_columns, storage, properties })?;
        self.run(
            "INSERT INTO tables (database, name, managed, location, definition) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET managed = ?3, location = ?4, definition = ?5",
            (name.database, name.table, managed, location, definition),
        )
    }

    /// Deletes the table and its partitions.
    pub fn delete_table(&self, name: &TableName) -> Result<()> {
        let id = self.table_id(name)?;
        self.run("DELETE FROM partitions WHERE table_id = ?", [id])?;
        self.run("DELETE FROM tables WHERE id = ?", [id])
    }

    fn table_id(&self, name: &TableName) -> Result<i64> {
        let query = "SELECT id FROM tables WHERE database = ? AND name = ?";
        let mut ids = self.rows(query, (&name.database, &name.table), |row| Ok(row.get(0)?))?;
        ids.pop().ok_or_else(|| Error::NoSuchTable(name.clone()))
    }

    pub fn partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        self.select_partitions(table, "?2 = ''", "")
    }

    pub fn partition(&self, table: &Table, name: &str) -> Result<Option<Partition>> {
        Ok(self.select_partitions(table, "name = ?2", name)?.pop())
    }

    /// The partitions that are not both in their default folder and stored as the table is.
    pub fn unusual_partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        let condition = "(location IS NOT NULL OR storage_id IS NOT (SELECT id FROM storages WHERE definition = ?2))";
        self.select_partitions(table, condition, &to_json(&table.storage)?)
    }

    fn select_partitions(&self, table: &Table, condition: &str, argument: &str) -> Result<Vec<Partition>> {
        let query = format!(
            "SELECT name, location, storage_id FROM partitions WHERE table_id = ?1 AND {condition} ORDER BY name"
        );
        let mut storages = HashMap::<i64, Storage>::new();
        self.rows(&query, (self.table_id(&table.name)?, argument), |row| {
            let (name, location, id): (String, Option<String>, i64) = (row.get(0)?, row.get(1)?, row.get(2)?);
            let storage = match storages.entry(id) {
                std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
                std::collections::hash_map::Entry::Vacant(new) => new.insert(self.storage(id)?),
            };
            Ok(Partition {
                values: name.split('/').map(|folder| parse_folder_name(folder).and_then(|(_, value)| value)).collect(),
                location: location.map_or_else(|| table.location.join(&name), |stored| self.load_path(stored)),
                storage: storage.clone(),
            })
        })
    }

    fn storage(&self, id: i64) -> Result<Storage> {
        from_json(
            self.sql
                .prepare_cached("SELECT definition FROM storages WHERE id = ?")?
                .query_row([id], |row| row.get(0))?,
        )
    }

    fn storage_id(&self, storage: &Storage) -> Result<i64> {
        let definition = to_json(storage)?;
        self.run("INSERT OR IGNORE INTO storages (definition) VALUES (?)", [&definition])?;
        Ok(self.sql.query_row("SELECT id FROM storages WHERE definition = ?", [definition], |row| row.get(0))?)
    }

    /// Adds the partitions, or replaces their namesakes.
    pub fn put_partitions(&self, table: &Table, partitions: &[Partition]) -> Result<()> {
        let table_id = self.table_id(&table.name)?;
        for alike in partitions.chunk_by(|a, b| a.storage == b.storage) {
            let storage_id = self.storage_id(&alike[0].storage)?;
            for Partition { values, location, .. } in alike {
                let name = table.checked_partition_name(values)?;
                let placed =
                    (*location != table.location.join(&name)).then(|| self.store_path(location)).transpose()?;
                self.run(
                    "INSERT INTO partitions VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
                     SET location = ?3, storage_id = ?4 WHERE location IS NOT ?3 OR storage_id != ?4",
                    (table_id, name, placed, storage_id),
                )?;
            }
        }
        Ok(())
    }

    pub fn delete_partitions(&self, table: &Table, partitions: &[Partition]) -> Result<()> {
        let id = self.table_id(&table.name)?;
        let delete = "DELETE FROM partitions WHERE table_id = ? AND name = ?";
        partitions.iter().try_for_each(|partition| self.run(delete, (id, table.partition_name(&partition.values))))
    }

    /// The folder of every table, and of every partition that has a location of its own.
    pub fn claims(&self) -> Result<Vec<(PathBuf, Claim)>> {
        let query = "SELECT location, database, name, managed, NULL FROM tables WHERE location IS NOT NULL
                     UNION ALL
                     SELECT p.location, database, t.name, managed, p.name
                     FROM partitions p INDEXED BY placed_partitions JOIN tables t ON t.id = table_id
                     WHERE p.location IS NOT NULL";
        self.rows(query, (), |row| {
            let table = TableName { database: row.get(1)?, table: row.get(2)? };
            Ok((self.load_path(row.get(0)?), Claim { table, managed: row.get(3)?, partition: row.get(4)? }))
        })
    }

    pub(super) fn run(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.sql.prepare_cached(statement)?.execute(parameters)?;
        Ok(())
    }

    pub(super) fn rows<T>(
        &self,
        query: &str,
        parameters: impl Params,
        convert: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.sql.prepare_cached(query)?.query_and_then(parameters, convert)?.collect()
    }

    pub(super) fn store_path<'p>(&self, path: &'p Path) -> Result<&'p str> {
        let stored =
            path.strip_prefix(self.root).unwrap_or(path).to_str().filter(|_| path.is_absolute() || is_remote(path));
        stored.ok_or_else(|| Error::Invalid(format!("the location {path:?} is not an absolute path in UTF-8")))
    }

    pub(super) fn load_path(&self, stored: String) -> PathBuf {
        match stored {
            _ if stored.is_empty() => self.root.into(),
            _ if is_remote(Path::new(&stored)) => stored.into(),
            _ => self.root.join(stored),
        }
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(damaged)
}

fn from_json<T: DeserializeOwned>(text: String) -> Result<T> {
    serde_json::from_str(&text).map_err(damaged)
}

fn damaged(error: serde_json::Error) -> Error {
    Error::Catalog { path: PathBuf::new(), source: Box::new(error) }
}
