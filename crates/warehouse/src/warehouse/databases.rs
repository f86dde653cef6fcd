//! Creating, changing and dropping databases.

use super::Warehouse;
use super::tables::{check_name, check_no_secret};
use crate::catalog::Durability;
use crate::error::{Error, Result};
use crate::model::{DEFAULT_DATABASE, Database, Properties, Table, TableName};
use crate::update::{Update, check_unchanged};

impl Warehouse {
    /// The names of all databases, sorted. `default` always exists.
    pub fn database_names(&self) -> Result<Vec<String>> {
        self.catalog().read(|records| records.database_names())
    }

    /// Looks up a database.
    pub fn database(&self, name: &str) -> Result<Option<Database>> {
        self.catalog().read(|records| records.database(&name.to_lowercase()))
    }

    /// A database in its default folder, to adjust and pass to [`create_database`](Self::create_database).
    pub fn new_database(&self, name: &str) -> Database {
        let name = name.to_lowercase();
        Database {
            location: self.home().join(format!("{name}.db")),
            name,
            comment: None,
            properties: Properties::new(),
        }
    }

    /// Fails with [`Error::DatabaseExists`].
    pub fn create_database(&self, database: &Database) -> Result<()> {
        check_name("database", &database.name)?;
        check_no_secret(&database.properties, &Properties::new())?;
        self.change(Durability::Soon, |records| match records.database(&database.name)? {
            Some(_) => Err(Error::DatabaseExists(database.name.clone())),
            None => records.put_database(database),
        })
    }

    /// Replaces the comment, location and properties. Tables stay where they are.
    ///
    /// Fails with [`Error::Conflict`] unless the database is still `old`.
    pub fn alter_database(&self, old: &Database, database: &Database) -> Result<()> {
        check_no_secret(&database.properties, &old.properties)?;
        self.change(Durability::Soon, |records| {
            if records.existing_database(&database.name)? != *old {
                return Err(Error::Conflict { what: format!("database `{}` was altered", database.name) });
            }
            records.put_database(database)
        })
    }

    /// Fails with [`Error::NoSuchDatabase`], or without `cascade` with [`Error::DatabaseNotEmpty`].
    ///
    /// The managed tables' files go, and the database's folder if that leaves it empty.
    pub fn drop_database(&self, name: &str, cascade: bool) -> Result<()> {
        let name = &name.to_lowercase();
        if name == DEFAULT_DATABASE {
            return Err(Error::Invalid("the default database cannot be dropped".into()));
        }
        let (database, names) =
            self.catalog().read(|records| Ok((records.existing_database(name)?, records.table_names(name)?)))?;
        if !cascade && !self.table_names(name)?.is_empty() {
            return Err(Error::DatabaseNotEmpty(name.clone()));
        }
        let tables: Vec<Table> = self
            .catalog()
            .read(|records| names.iter().map(|table| records.existing_table(&TableName::new(name, table))).collect())?;
        let mut update = Update::new(self, true);
        tables.iter().try_for_each(|table| self.remove_files(&mut update, table))?;
        update.commit(
            |_, _| Ok(()),
            |records| {
                if records.table_names(name)? != names {
                    return Err(Error::Conflict { what: format!("the tables of database `{name}` changed") });
                }
                for table in &tables {
                    check_unchanged(records, table).and_then(|()| records.delete_table(&table.name))?;
                }
                records.delete_database(name)
            },
        )?;
        self.session.temporary_tables.lock().retain(|table, _| table.database != *name);
        let _ = self.disk.remove_if_empty(&database.location);
        Ok(())
    }
}
