//! Tables and other stored rows, and samples of them.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, Operator, lit};
use skep_hiveql::ast::Sample;
use skep_types::{Column, HiveType};
use skep_warehouse::{FileFormat, Table, TableColumn};

use super::comparison::compare;
use super::query::limited;
use super::scope::{Scope, Visibility};
use super::{Binder, Named, Relation, Typed, filter};
use crate::error::refuse;
use crate::scan::{Source, TableRows};
use crate::{Input, Result};

/// The virtual column that follows a table's own.
const FILE_NAME: &str = "input__file__name";

impl Binder<'_> {
    pub(super) fn table(&mut self, table: &Table, in_catalog: bool) -> Result<Relation> {
        let mut data: Vec<_> = table.columns.iter().map(TableColumn::column).collect();
        if let FileFormat::Text(format) = table.storage.format(table, &self.environment.classes)? {
            data = format.table_columns(&data);
        }
        let partition = table.partition_columns.iter().map(TableColumn::column);
        let all = data.iter().cloned().chain(partition).chain([Column::new(FILE_NAME, HiveType::String)]);
        let mut columns = self.new_columns(all);
        if let Some(file_name) = columns.last_mut() {
            file_name.visibility = Visibility::ByName;
        }
        let source = Source::Table { table: Box::new(table.clone()), data, in_catalog };
        Ok(Relation { plan: scan(source, &columns)?, columns })
    }

    pub(super) fn input(&mut self, input: &Input) -> Result<Relation> {
        let (source, columns) = match input {
            Input::Folder(table) => return self.table(table, false),
            Input::Text(pass) => (Source::Text(pass.clone()), &pass.options.columns),
            Input::Columnar { files, columns } => {
                (Source::Columnar { files: files.clone(), columns: columns.clone() }, columns)
            }
        };
        let columns = self.new_columns(columns.iter().cloned());
        Ok(Relation { plan: scan(source, &columns)?, columns })
    }

    pub(super) fn new_columns(&mut self, columns: impl IntoIterator<Item = Column>) -> Vec<Named> {
        columns.into_iter().map(|column| Named::new(&column.name, self.new_column(&column.name, column.ty))).collect()
    }

    pub(super) fn sample(&mut self, rows: Relation, sample: &Sample, table: Option<&Table>) -> Result<Relation> {
        let Relation { plan, columns } = rows;
        let int = |value: u32| Typed::new(lit(i64::from(value)), HiveType::BigInt);
        let (value, op, bound) = match sample {
            Sample::Rows(count) => return Ok(Relation { plan: limited(plan, 0, *count)?, columns }),
            // Hive promises at least that many bytes, and reads whole blocks.
            Sample::Bytes(_) => return Ok(Relation { plan, columns }),
            Sample::Percent(percent) => {
                (self.function("rand", Vec::new())?, Operator::Lt, Typed::new(lit(percent / 100.0), HiveType::Double))
            }
            Sample::Bucket { bucket, buckets, on } => {
                let hash = self.bucket_hash(on, &Scope::of(&columns), table)?;
                let positive = self.function("&", vec![hash, int(i32::MAX.cast_unsigned())])?;
                (self.function("%", vec![positive, int(*buckets)])?, Operator::Eq, int(bucket - 1))
            }
        };
        Ok(Relation { plan: filter(plan, vec![compare(vec![value], op, vec![bound])?.expr])?, columns })
    }

    fn bucket_hash(&mut self, on: &[skep_hiveql::ast::Expr], scope: &Scope, table: Option<&Table>) -> Result<Typed> {
        let keys = match table.and_then(|table| table.storage.bucketing.as_ref()) {
            _ if !on.is_empty() => self.plain("TABLESAMPLE", |binder| binder.exprs(on, scope))?,
            Some(bucketing) => bucketing
                .columns
                .iter()
                .map(|name| Ok(scope.resolve(None, name)?.value.clone()))
                .collect::<Result<_>>()?,
            None => refuse!("the table has no buckets\nhelp: say what to hash, as in BUCKET 1 OUT OF 4 ON id"),
        };
        let version = table.and_then(|table| table.properties.get("bucketing_version"));
        self.function(if version.is_some_and(|version| version == "2") { "murmur_hash" } else { "hash" }, keys)
    }
}

pub(super) fn scan(source: Source, columns: &[Named]) -> Result<LogicalPlan> {
    let schema = Schema::new(columns.iter().map(|column| column.value.field()).collect::<Vec<_>>());
    let scanned =
        LogicalPlanBuilder::scan("?table?", Arc::new(TableRows::new(source, Arc::new(schema))), None)?.build()?;
    // DataFusion qualifies a scan's columns, and the binder's have no qualifier.
    let unqualified =
        columns.iter().zip(super::all_columns(&scanned)).map(|(column, own)| column.value.defined_as(own));
    super::project(scanned.clone(), unqualified)
}
