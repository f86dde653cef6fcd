//! A scan whose files are known, as a step of a logical plan.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::DFSchemaRef;
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNodeCore};
use skep_types::read::Test;
use skep_warehouse::Snapshot;

use super::Source;
use super::share::Dealt;
use super::tee::Tap;
use crate::bridge::Uncompared;
use crate::cluster::Inbox;
use crate::execute::{counted, size};
use crate::logical::{extension, node_of};

/// For guesses from the size of files.
pub(crate) const BYTES_A_VALUE: u64 = 8;

/// What one scan reads.
pub(crate) struct Listed {
    pub(super) source: Arc<Source>,
    /// The files, if the source is a table.
    pub snapshot: Option<Arc<Snapshot>>,
    /// The source's columns to give.
    pub(super) projection: Vec<usize>,
    /// What lets a reader skip, each with its column of the source.
    pub(super) tests: Vec<(usize, Test)>,
    /// The size of the files.
    pub bytes: u64,
    /// Whether one thread must read them.
    pub(super) in_order: bool,
    pub(super) dealt: Dealt,
    /// Set if its rows come from a pass that other queries share.
    pub tap: OnceLock<Tap>,
}

impl Listed {
    /// A guess from the size alone, good enough to tell the small side of a join from the large one.
    pub fn estimated_rows(&self) -> u64 {
        match self.source.as_ref() {
            Source::Received { rows, .. } => *rows,
            Source::Rows(columns) => columns.first().map_or(0, |column| column.len() as u64),
            _ => self.bytes_a_column() / BYTES_A_VALUE,
        }
    }

    /// A guess at the bytes of the columns that it gives. It is at least a quarter of all, as columns differ in size.
    pub fn decoded_bytes(&self) -> u64 {
        self.bytes_a_column().saturating_mul(self.projection.len() as u64).clamp(self.bytes / 4, self.bytes)
    }

    fn bytes_a_column(&self) -> u64 {
        let columns = match self.source.as_ref() {
            Source::Table { data: columns, .. } | Source::Columnar { columns, .. } => columns.len(),
            Source::Text(pass) => pass.options.columns.len(),
            Source::Received { .. } | Source::Rows(_) => 1,
        };
        self.bytes.div_ceil(columns.max(1) as u64)
    }

    /// Whether a read may block for long, as one from a pipe or over a network can.
    pub fn may_wait(&self) -> bool {
        match (self.source.as_ref(), &self.snapshot) {
            (Source::Rows(_), _) => false,
            (Source::Table { .. }, Some(snapshot)) => {
                self.tap.get().is_some() || snapshot.files().iter().any(|file| skep_store::is_remote(&file.path))
            }
            _ => true,
        }
    }

    pub fn can_be_read_twice(&self) -> bool {
        self.tap.get().is_none() && !matches!(self.source.as_ref(), Source::Text(_) | Source::Received { .. })
    }

    pub fn inbox(&self) -> Option<&Arc<Inbox>> {
        if let Source::Received { inbox, .. } = self.source.as_ref() { Some(inbox) } else { None }
    }
}

impl fmt::Debug for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.source.as_ref(), &self.snapshot) {
            (Source::Table { table, .. }, Some(snapshot)) => {
                write!(f, "Scan {} (", table.name)?;
                if !table.partition_columns.is_empty() {
                    write!(f, "{}, ", counted(snapshot.partitions().len(), "partition"))?;
                }
                write!(f, "{}, {})", counted(snapshot.files().len(), "file"), size(self.bytes))
            }
            (Source::Rows(_), _) => f.write_str("Values"),
            _ => write!(f, "Scan ({})", size(self.bytes)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct Scan {
    pub listed: Uncompared<Arc<Listed>>,
    pub schema: Uncompared<DFSchemaRef>,
    /// For each column, whether its consumer also takes batches in which it is a `Dictionary(UInt32, Utf8View)`.
    pub dictionaries: Vec<bool>,
}

impl Scan {
    pub(super) fn plan(listed: Arc<Listed>, schema: DFSchemaRef) -> LogicalPlan {
        let dictionaries = vec![false; listed.projection.len()];
        let node = Self { listed: Uncompared(listed), schema: Uncompared(schema), dictionaries };
        extension(node)
    }

    /// Reads about `rows` from an earlier stage on a cluster.
    pub fn received(inbox: Inbox, schema: DFSchemaRef, rows: u64) -> LogicalPlan {
        let source = Arc::new(Source::Received { inbox: Arc::new(inbox), rows });
        let (projection, (snapshot, tests, dealt)) = ((0..schema.fields().len()).collect(), Default::default());
        Self::plan(
            Arc::new(Listed {
                source,
                snapshot,
                projection,
                tests,
                bytes: 0,
                in_order: true,
                dealt,
                tap: OnceLock::new(),
            }),
            schema,
        )
    }

    pub fn of(step: &LogicalPlan) -> Option<&Self> {
        node_of(step)
    }
}

impl UserDefinedLogicalNodeCore for Scan {
    fn name(&self) -> &'static str {
        "Scan"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        Vec::new()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema.0
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.listed.0)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, _: Vec<LogicalPlan>) -> datafusion::error::Result<Self> {
        Ok(self.clone())
    }
}
