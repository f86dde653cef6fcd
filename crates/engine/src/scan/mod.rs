//! Reading stored rows.
//!
//! While DataFusion optimizes, a scan is its `TableScan` over [`TableRows`], which collects the filters and the columns
//! that are needed. Then `listing` prunes the partitions and lists the files, and the scan becomes a [`Scan`]. All its
//! streams pull work from one queue, so a block of text or a row group stays on one thread from here to the sink.

mod columnar;
mod common;
mod exec;
mod filters;
mod listing;
mod node;
mod reader;
mod share;
mod tee;
mod text_pass;
mod views;

pub(crate) use common::{Company, share_scans};
pub(crate) use exec::describe;
pub(crate) use filters::constant_at;
pub(crate) use listing::list_files;
pub(crate) use node::{BYTES_A_VALUE, Listed, Scan};
pub(crate) use reader::Reader;
pub(crate) use share::{Findings, Piece, Share, list_shares};
pub use text_pass::{TextFile, TextPass};
pub use views::TableViews;

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableScan, TableSource};
use skep_store::is_remote;
use skep_types::Column;
use skep_warehouse::Table;

use crate::cluster::Inbox;
use crate::order::Want;

pub(crate) enum Source {
    /// The columns of VALUES.
    Rows(Vec<ArrayRef>),
    /// Has the columns `data`, then the partition columns, then the file's name.
    Table {
        table: Box<Table>,
        data: Vec<Column>,
        in_catalog: bool,
    },
    Text(Box<TextPass>),
    /// What an earlier stage on a cluster sends, with a guess at how much.
    Received {
        inbox: Arc<Inbox>,
        rows: u64,
    },
    Columnar {
        files: Vec<skep_store::FoundFile>,
        columns: Vec<Column>,
    },
}

#[derive(Clone)]
pub(crate) struct TableRows {
    source: Arc<Source>,
    schema: SchemaRef,
    want: Want,
}

impl TableRows {
    pub fn new(source: Source, schema: SchemaRef) -> Self {
        Self { source: Arc::new(source), schema, want: Want::Nothing }
    }

    fn of(scan: &TableScan) -> Option<&Self> {
        scan.source.downcast_ref()
    }

    /// Notes what the consumer of `scan` can observe of its order.
    pub fn wanted(mut scan: TableScan, want: Want) -> TableScan {
        if let Some(rows) = Self::of(&scan) {
            scan.source = Arc::new(Self { want, ..rows.clone() });
        }
        scan
    }

    /// Whether `scan` reads no pipe and no bucket, for which a thread could wait without noticing that it is cancelled.
    pub fn is_local(scan: &TableScan) -> bool {
        Self::of(scan).is_some_and(|rows| match rows.source.as_ref() {
            Source::Rows(_) => true,
            Source::Table { table, .. } => !is_remote(&table.location),
            Source::Text(pass) => pass.size.is_some() && !pass.files.iter().any(|file| is_remote(&file.found.path)),
            Source::Columnar { files, .. } => !files.iter().any(|file| is_remote(&file.path)),
            Source::Received { .. } => false,
        })
    }

    /// Whether a partition's values decide `filter` for all its rows.
    fn is_about_partitions(&self, filter: &Expr) -> bool {
        let Source::Table { table, data, .. } = self.source.as_ref() else { return false };
        let partition_columns = data.len()..data.len() + table.partition_columns.len();
        let is_one = |name| self.schema.index_of(name).is_ok_and(|index| partition_columns.contains(&index));
        !partition_columns.is_empty() && !filter.is_volatile() && filter.column_refs().iter().all(|c| is_one(&c.name))
    }
}

impl TableSource for TableRows {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Exact, Inexact};
        Ok(filters.iter().map(|filter| if self.is_about_partitions(filter) { Exact } else { Inexact }).collect())
    }
}
