//! How rows are laid out in files and in the pipes of TRANSFORM.

use serde::{Deserialize, Serialize};

use super::Ident;

/// Keys and values in the order written, as in `TBLPROPERTIES ('a' = 'b')`.
pub type Properties = Vec<(String, String)>;

/// The class that `ROW FORMAT DELIMITED` stands for.
pub const DELIMITED_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

/// A `ROW FORMAT` clause. `DELIMITED` arrives as Hive stores it: [`DELIMITED_SERDE`] with `field.delim`,
/// `serialization.format`, `escape.delim`, `collection.delim`, `mapkey.delim`, `line.delim` and
/// `serialization.null.format` for the parts that were written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowFormat {
    /// The SerDe's class name.
    pub serde: String,
    /// Its properties.
    pub properties: Properties,
}

/// What follows `STORED AS`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileFormat {
    /// A word such as `orc`, not checked yet.
    Named(Ident),
    /// `INPUTFORMAT '...' OUTPUTFORMAT '...'`.
    Classes {
        /// The class that reads.
        input: String,
        /// The class that writes.
        output: String,
    },
}

/// The `ROW FORMAT` and `STORED AS` clauses, which go together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StorageClauses {
    /// ROW FORMAT.
    pub row_format: Option<RowFormat>,
    /// STORED AS.
    pub file_format: Option<FileFormat>,
}

/// `CLUSTERED BY (...) [SORTED BY (...)] INTO n BUCKETS`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buckets {
    /// The columns that are hashed.
    pub columns: Vec<Ident>,
    /// The columns that each file is sorted by, and whether descending.
    pub sorted_by: Vec<(Ident, bool)>,
    /// The number of buckets, at least 1.
    pub count: u32,
}
