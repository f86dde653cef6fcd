//! The statements that write rows: INSERT in all its forms, CREATE TABLE AS and LOAD DATA.

use std::path::PathBuf;

use skep_engine::{Environment, Input, Plan};
use skep_hiveql::ast::{self, CreateTable, Ident, Insert, InsertTarget, PartitionSpec, Query, StorageClauses};
use skep_hiveql::parse_query;
use skep_types::{Column, HiveType};
use skep_warehouse::{Destination, Storage, Table, TableColumn, TableKind, Target, Transfer, WriteMode};

use super::create::declared_storage;
use super::lookup::position;
use super::query::report_losses;
use crate::listing::send;
use crate::{Error, Event, Listener, Notice, Result, Session};

/// A bound query and where its rows go.
pub(super) struct Write {
    pub plan: Plan,
    target: Target,
}

impl Write {
    fn name(&self) -> String {
        match &self.target.destination {
            Destination::Table(table) | Destination::NewTable(table) | Destination::Folder(table) => {
                table.name.to_string()
            }
            Destination::Export { path, .. } => path.display().to_string(),
        }
    }

    /// The first line of its plan.
    pub fn title(&self) -> String {
        format!("{} {}", if self.target.mode == WriteMode::Append { "Append to" } else { "Overwrite" }, self.name())
    }
}

impl Session {
    pub(super) fn insert(&self, inserts: &[Insert], listener: &mut dyn Listener) -> Result<()> {
        self.write(self.plan_inserts(inserts)?, listener)
    }

    pub(super) fn create_table_as(
        &self,
        create: &CreateTable,
        query: &Query,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        self.write(vec![self.plan_create_as(create, query)?], listener)
    }

    /// Runs the queries, and commits all their rows or none.
    fn write(&self, writes: Vec<Write>, listener: &mut dyn Listener) -> Result<()> {
        if writes.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = writes.iter().map(Write::name).collect();
        let mut transaction = self.warehouse.begin();
        let writes = writes.into_iter().map(|Write { plan, target }| (plan, target)).collect();
        let losses = Plan::write_all(writes, &mut transaction, &self.write_options())?;
        self.interrupter.check()?;
        let summaries = transaction.commit()?;
        report_losses(losses, listener)?;
        let mut notices = names.into_iter().zip(summaries).map(|(target, written)| Notice::Written { target, written });
        notices.try_for_each(|notice| send(listener, Event::Notice(notice)))
    }

    /// Binds every clause before any is run, and leaves out those that IF NOT EXISTS rules out.
    pub(super) fn plan_inserts(&self, inserts: &[Insert]) -> Result<Vec<Write>> {
        let mut environment = self.environment();
        let planned = inserts.iter().map(|insert| self.plan_insert(insert, &mut environment));
        planned.filter_map(Result::transpose).collect()
    }

    fn plan_insert(&self, Insert { target, query }: &Insert, environment: &mut Environment) -> Result<Option<Write>> {
        match target {
            InsertTarget::Directory { local, path, storage } => {
                self.plan_export(*local, path, storage, query, environment).map(Some)
            }
            InsertTarget::Table { name, overwrite, partition, if_not_exists, columns } => {
                let table = self.stored_table(name)?;
                let static_values = self.static_values(&table, partition)?;
                let all = [&table.columns, &table.partition_columns[static_values.len()..]].concat();
                let given = listed_columns(&table, &all, columns)?;
                let all: Vec<_> = all.iter().map(TableColumn::column).collect();
                let bound = self.bind(environment, |environment| Plan::insert(query, &given, &all, environment));
                let plan = bound.map_err(|error| error.at(name.span))?;
                if *if_not_exists && self.is_written(&table, partition)? {
                    return Ok(None);
                }
                let target = Target { destination: Destination::Table(table), mode: mode(*overwrite), static_values };
                Ok(Some(Write { plan, target }))
            }
        }
    }

    fn is_written(&self, table: &Table, spec: &PartitionSpec) -> Result<bool> {
        if spec.is_empty() || spec.iter().any(|(_, value)| value.is_none()) {
            return Err(Error::invalid("IF NOT EXISTS needs a PARTITION clause that gives every value"));
        }
        Ok(self.warehouse.partition(table, &self.whole_spec(table, spec)?)?.is_some())
    }

    fn plan_export(
        &self,
        local: bool,
        path: &str,
        clauses: &StorageClauses,
        query: &Query,
        environment: &mut Environment,
    ) -> Result<Write> {
        let storage = declared_storage(clauses, Storage::text())?;
        let plan = self.bind(environment, |environment| Plan::query(query, environment))?;
        let column = |(index, column): (usize, &Column)| {
            Column::new(
                format!("_col{index}"),
                if column.ty == HiveType::Void { HiveType::String } else { column.ty.clone() },
            )
        };
        let columns: Vec<_> = plan.columns().iter().enumerate().map(column).collect();
        let plan = Plan::insert(query, &columns, &columns, environment)?.writes_here(local);
        let destination = Destination::Export { path: self.resolve_either(local, path)?, columns, storage };
        Ok(Write { plan, target: Target { destination, mode: WriteMode::Overwrite, static_values: Vec::new() } })
    }

    pub(super) fn plan_create_as(&self, create: &CreateTable, query: &Query) -> Result<Write> {
        if let Some(key) = create.partitioned_by.first() {
            let message = "a table made by AS SELECT cannot be partitioned\nhelp: CREATE it first, then INSERT";
            return Err(Error::invalid(message).at(key.name.span));
        }
        let mut environment = self.environment();
        let plan = self.bind(&mut environment, |environment| Plan::query(query, environment))?;
        let table = self.define_table(create, Some(stored_columns(plan.columns())?))?;
        let columns: Vec<_> = table.columns.iter().map(TableColumn::column).collect();
        let plan = Plan::insert(query, &columns, &columns, &environment)?;
        let target =
            Target { destination: Destination::NewTable(table), mode: WriteMode::Overwrite, static_values: Vec::new() };
        Ok(Write { plan, target })
    }

    pub(super) fn load(
        &self,
        local: bool,
        path: &str,
        overwrite: bool,
        name: &ast::TableName,
        spec: &PartitionSpec,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let table = self.stored_table(name)?;
        if spec.is_empty() && !table.partition_columns.is_empty() {
            return self.write(vec![self.plan_load(table, self.resolve_either(local, path)?, overwrite)?], listener);
        }
        let partition = self.whole_spec(&table, spec)?;
        let transfer = if local { Transfer::Copy } else { Transfer::Move };
        Ok(self.warehouse.load(&table, &partition, &self.resolve_either(local, path)?, transfer, mode(overwrite))?)
    }

    /// As in Hive 3, the files are read in the table's format with the partition columns last, and stay where they are.
    fn plan_load(&self, table: Table, source: PathBuf, overwrite: bool) -> Result<Write> {
        self.stores().tree().existing(&source).map_err(Error::io("load", &source))?;
        let mut files = Table { location: source, kind: TableKind::External, ..table.clone() };
        files.columns.append(&mut files.partition_columns);
        let columns: Vec<_> = files.columns.iter().map(TableColumn::column).collect();
        let mut environment = self.environment();
        environment.inputs.insert("loaded".into(), Input::Folder(Box::new(files)));
        let plan = Plan::insert(&parse_query("SELECT * FROM loaded")?, &columns, &columns, &environment)?;
        let target =
            Target { destination: Destination::Table(table), mode: mode(overwrite), static_values: Vec::new() };
        Ok(Write { plan, target })
    }

    pub(crate) fn writes_temporary(&self, insert: &Insert) -> Result<bool> {
        match &insert.target {
            InsertTarget::Table { name, .. } => self.is_temporary(name),
            InsertTarget::Directory { .. } => Ok(false),
        }
    }
}

fn mode(overwrite: bool) -> WriteMode {
    if overwrite { WriteMode::Overwrite } else { WriteMode::Append }
}

/// The columns that the query fills: those of `all` that `listed` names, or all of them without a list.
fn listed_columns(table: &Table, all: &[TableColumn], listed: &[Ident]) -> Result<Vec<Column>> {
    if listed.is_empty() {
        return Ok(all.iter().map(TableColumn::column).collect());
    }
    let mut given = Vec::new();
    for name in listed {
        let column = all[position(&table.name, all, "column to fill called", name)?].column();
        if given.contains(&column) {
            return Err(Error::invalid(format!("column `{}` is listed twice", name.name)).at(name.span));
        }
        given.push(column);
    }
    match all[table.columns.len()..].iter().find(|key| !given.contains(&key.column())) {
        Some(key) => {
            Err(Error::invalid(format!("the list of columns leaves out the dynamic partition column `{}`", key.name)))
        }
        None => Ok(given),
    }
}

/// A query's columns as those of a new table.
fn stored_columns(columns: &[Column]) -> Result<Vec<TableColumn>> {
    if let Some(column) = columns.iter().find(|column| !is_storable(&column.ty)) {
        let (name, ty) = (&column.name, &column.ty);
        return Err(Error::invalid(format!(
            "column `{name}` has the type {ty}, which no table can hold\nhelp: CAST it"
        )));
    }
    distinct_columns(columns)
}

/// A query's columns as those of a table or a view, whose names must differ.
pub(super) fn distinct_columns(columns: &[Column]) -> Result<Vec<TableColumn>> {
    let mut seen = std::collections::HashSet::new();
    if let Some(column) = columns.iter().find(|column| !seen.insert(&column.name)) {
        return Err(Error::invalid(format!(
            "the query has two columns named `{}`\nhelp: give one an alias",
            column.name
        )));
    }
    Ok(columns.iter().map(TableColumn::from).collect())
}

fn is_storable(ty: &HiveType) -> bool {
    match ty {
        HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime => false,
        HiveType::Array(item) => is_storable(item),
        HiveType::Map(key, value) => is_storable(key) && is_storable(value),
        HiveType::Struct(fields) => fields.iter().all(|field| is_storable(&field.ty)),
        _ => true,
    }
}
