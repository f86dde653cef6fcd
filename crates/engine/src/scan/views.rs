//! Takes one snapshot of each table for all the scans of a statement, so that they agree whatever others commit.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{LogicalPlan, TableScan};
use skep_warehouse::{Partition, Snapshot, Table};

use super::listing::prune;
use super::{Source, TableRows};
use crate::{Environment, Error, Result};

/// The tables that a statement reads, each as it was at one moment.
#[derive(Clone, Default)]
pub struct TableViews(Vec<View>);

#[derive(Clone)]
struct View {
    table: Table,
    /// Of the partitions that any scan reads.
    snapshot: Arc<Snapshot>,
    is_shared: bool,
}

impl TableViews {
    /// Adds the tables that the optimized `plans` scan, unless it has them.
    pub(crate) fn with(mut self, plans: &[&LogicalPlan], environment: &Environment) -> Result<Self> {
        let mut scans = Vec::new();
        for plan in plans {
            plan.apply(|node| {
                scans.extend(if let LogicalPlan::TableScan(scan) = node { TableReading::of(scan) } else { None });
                Ok(TreeNodeRecursion::Continue)
            })?;
        }
        for TableReading { table, in_catalog, .. } in &scans {
            if self.0.iter().any(|view| is_same(&view.table, table)) {
                continue;
            }
            let own: Vec<_> = scans.iter().filter(|other| is_same(other.table, table)).collect();
            let keep = |partitions: &[Partition]| {
                own.iter().try_fold(vec![false; partitions.len()], |kept, scan| {
                    Ok::<_, Error>(
                        kept.into_iter().zip(scan.keeps(partitions)?).map(|(one, other)| one || other).collect(),
                    )
                })
            };
            let warehouse = &environment.warehouse;
            let taken =
                if *in_catalog { warehouse.snapshot(table, keep)? } else { warehouse.snapshot_folder(table, keep)? };
            self.0.push(View { table: (*table).clone(), snapshot: Arc::new(taken), is_shared: own.len() > 1 });
        }
        Ok(self)
    }

    /// The files that `scan` reads, if it is one of a table.
    pub(super) fn snapshot(&self, scan: &TableScan) -> Result<Option<Arc<Snapshot>>> {
        let Some(reading) = TableReading::of(scan) else { return Ok(None) };
        let Some(view) = self.0.iter().find(|view| is_same(&view.table, reading.table)) else { return Ok(None) };
        if !view.is_shared || view.table.partition_columns.is_empty() {
            return Ok(Some(Arc::clone(&view.snapshot)));
        }
        Ok(Some(Arc::new(view.snapshot.narrowed(&reading.keeps(view.snapshot.partitions())?))))
    }
}

fn is_same(one: &Table, other: &Table) -> bool {
    (&one.name, &one.location, &one.partition_columns) == (&other.name, &other.location, &other.partition_columns)
}

struct TableReading<'a> {
    scan: &'a TableScan,
    rows: &'a TableRows,
    table: &'a Table,
    data_columns: usize,
    in_catalog: bool,
}

impl<'a> TableReading<'a> {
    fn of(scan: &'a TableScan) -> Option<Self> {
        let rows = TableRows::of(scan)?;
        let Source::Table { table, data, in_catalog } = rows.source.as_ref() else { return None };
        Some(Self { scan, rows, table, data_columns: data.len(), in_catalog: *in_catalog })
    }

    fn keeps(&self, partitions: &[Partition]) -> Result<Vec<bool>> {
        prune(self.scan, self.rows, self.table, self.data_columns, partitions)
    }
}
