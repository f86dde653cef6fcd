//! Makes the target known to the warehouse, as an external table.

use std::path::Path;

use skep_warehouse::{Table, TableColumn, TableKind, TableName};

use super::Convert;
use crate::{Error, Result, Session};

impl Session {
    /// The job's table. A job without a folder gets the table's, or the one that a new table would have.
    pub(super) fn find_table(&self, job: &mut Convert) -> Result<Option<TableName>> {
        let Some(written) = &job.table else { return Ok(None) };
        let (database, table) = written.split_once('.').unwrap_or((&self.database, written));
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name(database) || !is_name(table) {
            let help = "help: write NAME or DATABASE.NAME, in letters, digits and underscores";
            return Err(Error::invalid(format!("--table {written} is no table's name\n{help}")));
        }
        let name = TableName::new(database, table);
        if job.to.as_os_str().is_empty() {
            job.to = match (self.warehouse.table(&name)?, self.warehouse.database(&name.database)?) {
                (Some(table), _) => table.location,
                (_, Some(_)) => self.warehouse.default_location(&name, false)?,
                (_, None) => self.warehouse.new_database(&name.database).location.join(&name.table),
            };
        }
        Ok(Some(name))
    }

    /// Refuses a table of that name which would not read the new files as `target` describes them.
    pub(super) fn check_table(&self, name: &TableName, target: &Table) -> Result<()> {
        let Some(table) = self.warehouse.table(name)? else { return Ok(()) };
        let real = |path: &Path| skep_store::Stores::real_path(path).unwrap_or_else(|_| path.into());
        let listed = |table: &Table| -> Vec<_> {
            let shown = |column: &TableColumn| format!("`{} {}`", column.name, column.ty).to_lowercase();
            let keys = table.partition_columns.iter().map(|key| format!("the partition column `{}`", key.name));
            table.columns.iter().map(shown).chain(keys).chain(["no more columns".into()]).collect()
        };
        let reason = if table.view().is_some() {
            "it is a view".into()
        } else if real(&table.location) != real(&target.location) {
            format!("its folder is {}", table.location.display())
        } else if table.storage.serde != target.storage.serde || table.storage.bucketing.is_some() {
            "it has another format, or buckets".into()
        } else if let Some((its, ours)) = listed(&table).into_iter().zip(listed(target)).find(|(its, ours)| its != ours)
        {
            format!("it has {its} where this load has {ours}")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!(
            "`{name}` exists, and {reason}\nhelp: give --table another name, or drop the table"
        )))
    }

    /// Creates the database and the table if they are new, and adds the partitions that are. A run that is cut short
    /// before this is made up for by the next.
    pub(super) fn register(&self, name: TableName, target: &Table) -> Result<()> {
        if self.warehouse.database(&name.database)?.is_none() {
            self.warehouse.create_database(&self.warehouse.new_database(&name.database))?;
        }
        let table = match self.warehouse.table(&name)? {
            Some(table) => table,
            None => {
                let table = Table { name, kind: TableKind::External, ..target.clone() };
                self.warehouse.create_table(&table).map(|()| table)?
            }
        };
        if !table.partition_columns.is_empty() {
            let found = self.warehouse.discover_partitions(&table)?;
            self.warehouse.add_partitions(&table, &found.unregistered, true)?;
        }
        Ok(())
    }
}
