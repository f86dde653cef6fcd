//! What the catalog holds, as plain data. Names are in lower case and locations are absolute.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skep_types::{Column, HiveType};

use crate::error::{Error, Result};
use crate::layout::MAX_NAME_BYTES;
use crate::storage::Storage;

/// The properties of a database, a table or a SerDe.
pub type Properties = BTreeMap<String, String>;

/// One value for each partition column, as Hive prints it. `None` is the NULL partition.
pub type PartitionValues = Vec<Option<String>>;

/// The database that always exists, whose folder is the warehouse itself.
pub const DEFAULT_DATABASE: &str = "default";

/// A namespace of tables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Database {
    /// The name.
    pub name: String,
    /// The COMMENT.
    pub comment: Option<String>,
    /// The folder under which its tables lie by default.
    pub location: PathBuf,
    /// The DBPROPERTIES.
    pub properties: Properties,
}

/// The full name of a table or view.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    /// The database.
    pub database: String,
    /// The name within it.
    pub table: String,
}

impl TableName {
    /// Puts both parts in lower case.
    pub fn new(database: &str, table: &str) -> Self {
        Self { database: database.to_lowercase(), table: table.to_lowercase() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.table)
    }
}

/// Who owns a table's files, if it has any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    /// Dropping the table removes its files.
    Managed,
    /// Dropping the table leaves its files.
    External,
    /// A stored query.
    View(View),
}

/// The definition of a view. Its columns are those of the [`Table`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// The query as the user wrote it.
    pub text: String,
    /// The database that was current then, in which the query's bare names are looked up.
    pub database: String,
    /// Whatever else the binder must keep so that the query's meaning stays fixed, such as what each `*` stood for.
    pub context: Properties,
}

/// A data column or a partition column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableColumn {
    /// The name.
    pub name: String,
    /// The declared type.
    #[serde(rename = "type")]
    pub ty: HiveType,
    /// The COMMENT.
    pub comment: Option<String>,
    /// The names it had before, latest first, under which older ORC and Parquet files hold its values.
    pub former_names: Vec<String>,
}

impl TableColumn {
    /// A column with no comment and no past.
    pub fn new(name: &str, ty: HiveType) -> Self {
        Self { name: name.to_lowercase(), ty, comment: None, former_names: Vec::new() }
    }

    /// The name and the type alone.
    pub fn column(&self) -> Column {
        Column::new(self.name.clone(), self.ty.clone())
    }
}

impl From<&Column> for TableColumn {
    fn from(column: &Column) -> Self {
        Self::new(&column.name, column.ty.clone())
    }
}

/// A table or a view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// The full name.
    pub name: TableName,
    /// Managed, external or a view.
    pub kind: TableKind,
    /// Whether it lasts only as long as the [`Warehouse`](crate::Warehouse) value. It hides a permanent namesake.
    pub temporary: bool,
    /// The columns that the files hold.
    pub columns: Vec<TableColumn>,
    /// The columns that the folder names hold, outermost first.
    pub partition_columns: Vec<TableColumn>,
    /// How its files are written, and those of its new partitions.
    pub storage: Storage,
    /// Its folder. Empty for a view.
    pub location: PathBuf,
    /// The TBLPROPERTIES. As in Hive, the table's COMMENT is the property `comment`.
    pub properties: Properties,
}

impl Table {
    /// A permanent, managed table without partition columns or properties.
    pub fn new(name: TableName, columns: Vec<TableColumn>, storage: Storage, location: PathBuf) -> Self {
        let (partition_columns, properties) = Default::default();
        let kind = TableKind::Managed;
        Self { name, kind, temporary: false, columns, partition_columns, storage, location, properties }
    }

    /// The definition, if this is a view.
    pub fn view(&self) -> Option<&View> {
        match &self.kind {
            TableKind::View(view) => Some(view),
            TableKind::Managed | TableKind::External => None,
        }
    }

    /// Hive's name of a partition, such as `day=2024-05-01/at=08%3A30`, which is also its folder by default.
    pub fn partition_name(&self, values: &[Option<String>]) -> String {
        crate::layout::partition_name(self.partition_columns.iter().map(|column| column.name.as_str()), values)
    }

    /// Fails unless the table has partition columns.
    pub fn check_partitioned(&self) -> Result<()> {
        match self.partition_columns.is_empty() {
            true => Err(Error::Invalid(format!("table `{}` is not partitioned", self.name))),
            false => Ok(()),
        }
    }

    /// The partition's name, after checking that there is a value for each column and that it can be a folder.
    pub(crate) fn checked_partition_name(&self, values: &[Option<String>]) -> Result<String> {
        if values.len() != self.partition_columns.len() {
            self.check_partitioned()?;
            let columns = Vec::from_iter(self.partition_columns.iter().map(|column| column.name.as_str())).join(", ");
            return Err(Error::Invalid(format!("a partition of `{}` needs a value for each of: {columns}", self.name)));
        }
        let name = self.partition_name(values);
        match name.split('/').find(|folder| folder.len() > MAX_NAME_BYTES) {
            None => Ok(name),
            Some(folder) => Err(Error::Limit {
                what: format!("the partition folder `{folder:.60}…`, a name of {} bytes,", folder.len()),
                limit: MAX_NAME_BYTES,
                help: "partition by a shorter value, such as a prefix or a hash",
            }),
        }
    }

    /// A partition in its default folder, stored as the table is.
    pub fn partition(&self, values: PartitionValues) -> Partition {
        let mut location = self.location.clone();
        if !values.is_empty() {
            location.push(self.partition_name(&values));
        }
        Partition { values, location, storage: self.storage.clone() }
    }
}

/// One partition of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    /// The values of the partition columns.
    pub values: PartitionValues,
    /// Its folder, which may lie anywhere.
    pub location: PathBuf,
    /// How its files are written. ALTER TABLE leaves this as it was.
    pub storage: Storage,
}
