//! Prunes partitions and lists the files that each scan of an optimized plan reads.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, TableScan, lit};
use skep_types::{HiveType, Mode};
use skep_warehouse::{NULL_PARTITION, Partition, Table};

use super::node::Listed;
use super::{Scan, Source, TableRows, TableViews, filters};
use crate::order::Want;
use crate::{Environment, Error, Result};

/// Up to this size, one thread reads a table whose order can be observed.
const ORDERED_BYTES: u64 = 16 << 20;

/// Replaces each `TableScan` with a [`Scan`], and returns those too.
pub(crate) fn list_files(plan: LogicalPlan, environment: &Environment) -> Result<(LogicalPlan, Vec<Arc<Listed>>)> {
    let views = environment.views.clone().with(&[&plan], environment)?;
    replace_scans(plan, |_, scan, rows| list(scan, rows, &views))
}

/// The same with what `list` says of each scan, which it is told by its place among all.
pub(super) fn replace_scans(
    plan: LogicalPlan,
    mut list: impl FnMut(usize, &TableScan, &TableRows) -> Result<Listed>,
) -> Result<(LogicalPlan, Vec<Arc<Listed>>)> {
    let mut all = Vec::new();
    let plan = plan.transform_up(|node| {
        let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
        let Some(rows) = TableRows::of(scan) else { return Ok(Transformed::no(node)) };
        let listed = Arc::new(list(all.len(), scan, rows)?);
        all.push(Arc::clone(&listed));
        Ok(Transformed::yes(Scan::plan(listed, Arc::clone(&scan.projected_schema))))
    })?;
    Ok((plan.data, all))
}

fn list(scan: &TableScan, rows: &TableRows, views: &TableViews) -> Result<Listed> {
    let snapshot = views.snapshot(scan)?;
    let bytes = match rows.source.as_ref() {
        Source::Rows(_) | Source::Received { .. } => 0,
        Source::Text(pass) => pass.bytes(),
        Source::Columnar { files, .. } => files.iter().map(|file| file.size).sum(),
        Source::Table { .. } => snapshot.iter().flat_map(|taken| taken.files()).map(|file| file.size).sum(),
    };
    Ok(Listed { snapshot, ..of_size(scan, rows, bytes) })
}

/// What `scan` reads of files with this many `bytes`, whichever they are.
pub(super) fn of_size(scan: &TableScan, rows: &TableRows, bytes: u64) -> Listed {
    let filters_rows = scan.filters.iter().any(|filter| !rows.is_about_partitions(filter));
    let in_order = match rows.want {
        Want::Nothing | Want::Declared => false,
        Want::Accidental => bytes <= ORDERED_BYTES,
        Want::Printed => bytes <= ORDERED_BYTES || !filters_rows,
    };
    Listed {
        source: Arc::clone(&rows.source),
        snapshot: None,
        projection: scan.projection.clone().unwrap_or_else(|| (0..rows.schema.fields().len()).collect()),
        tests: scan.filters.iter().filter_map(|filter| filters::statistics_test(filter, &rows.schema)).collect(),
        bytes,
        in_order,
        dealt: Default::default(),
        tap: Default::default(),
    }
}

/// Which of `partitions` the scan's filters leave.
pub(super) fn prune(
    scan: &TableScan,
    rows: &TableRows,
    table: &Table,
    first: usize,
    partitions: &[Partition],
) -> Result<Vec<bool>> {
    let Some(condition) = scan.filters.iter().map(|filter| partition_part(filter, rows)).reduce(Expr::and) else {
        return Ok(vec![true; partitions.len()]);
    };
    let columns: Vec<_> = (first..first + table.partition_columns.len()).collect();
    let verdicts = |null_text| {
        let values = typed_values(table, partitions, null_text)?;
        let values = RecordBatch::try_new(Arc::new(rows.schema.project(&columns)?), values)?;
        let schema = DFSchema::try_from_qualified_schema(scan.table_name.clone(), values.schema_ref())?;
        crate::execute::evaluate(&condition, &schema, &values)
    };
    // Hive prunes the NULL partition of a STRING as a NULL, and then filters its rows by its name. So it passes
    // neither IS NULL nor IS NOT NULL.
    let (as_null, by_name) = (verdicts(None)?, verdicts(Some(NULL_PARTITION))?);
    let both = as_null.as_boolean().iter().zip(by_name.as_boolean());
    Ok(both.map(|(as_null, by_name)| as_null != Some(false) && by_name == Some(true)).collect())
}

/// What `filter` implies about a partition: the terms about single rows are taken to hold.
fn partition_part(filter: &Expr, rows: &TableRows) -> Expr {
    match filter {
        _ if rows.is_about_partitions(filter) => filter.clone(),
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
            datafusion::logical_expr::binary_expr(partition_part(left, rows), *op, partition_part(right, rows))
        }
        _ => lit(true),
    }
}

/// One array for each partition column, with a row for each partition.
pub(super) fn partition_values(table: &Table, partitions: &[Partition]) -> Result<Vec<ArrayRef>> {
    typed_values(table, partitions, Some(NULL_PARTITION))
}

/// `null_text` is what the NULL partition of a text column reads as.
fn typed_values(table: &Table, partitions: &[Partition], null_text: Option<&str>) -> Result<Vec<ArrayRef>> {
    let columns = table.partition_columns.iter().enumerate().map(|(index, column)| {
        let null = null_text.filter(|_| column.ty.is_text());
        let texts: StringViewArray =
            partitions.iter().map(|partition| partition.values[index].as_deref().or(null)).collect();
        skep_types::cast(&(Arc::new(texts) as ArrayRef), &HiveType::String, &column.ty, Mode::Explicit)
            .map_err(|error| Error::Value(format!("partition column `{}`: {error}", column.name)))
    });
    columns.collect()
}
