//! PARTITION clauses, and the statements that add, drop, empty, merge and discover partitions.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringViewArray, make_comparator};
use arrow::compute::SortOptions;
use skep_hiveql::ast::{self, BinaryOp, Ident, PartitionSpec, PartitionValue};
use skep_types::print::{Printer, Style};
use skep_types::{HiveType, Mode, cast};
use skep_warehouse::{NULL_PARTITION, Partition, PartitionValues, Table, Written};

use super::lookup::position;
use crate::listing::{Listing, send};
use crate::settings::Switch;
use crate::{Error, Event, Listener, Notice, Result, ResultKind, Session};

type Comparison = (Ident, BinaryOp, PartitionValue);

impl Session {
    /// The values that `spec` gives the leading partition columns. The other columns are dynamic.
    pub(super) fn static_values(&self, table: &Table, spec: &PartitionSpec) -> Result<PartitionValues> {
        let mut given = vec![None; table.partition_columns.len()];
        for entry @ (key, _) in spec {
            if given[key_position(table, key)?].replace(entry).is_some() {
                return Err(Error::invalid(format!("the partition column `{}` is named twice", key.name)).at(key.span));
            }
        }
        let mut values = Vec::new();
        for (index, (entry, column)) in given.into_iter().zip(&table.partition_columns).enumerate() {
            match entry {
                None if !spec.is_empty() => {
                    let message = format!("the PARTITION clause leaves out `{}`", column.name);
                    return Err(Error::invalid(message).at(spec[0].0.span));
                }
                Some((key, Some(_))) if values.len() < index => {
                    let above = &table.partition_columns[values.len()].name;
                    let message =
                        format!("`{}` cannot be static below the dynamic partition column `{above}`", key.name);
                    return Err(Error::invalid(message).at(key.span));
                }
                Some((key, Some(value))) => values.push(self.partition_value(key, value, &column.ty)?),
                _ => {}
            }
        }
        Ok(values)
    }

    /// The values of one partition.
    pub(super) fn whole_spec(&self, table: &Table, spec: &PartitionSpec) -> Result<PartitionValues> {
        let values = self.static_values(table, spec)?;
        match table.partition_columns.get(values.len()) {
            None => Ok(values),
            Some(column) => Err(Error::invalid(format!(
                "the partition column `{0}` of `{1}` needs a value\nhelp: write PARTITION ({0}='...')",
                column.name, table.name
            ))),
        }
    }

    /// A value as its partition's name has it: `01` is `1` in an INT column.
    fn partition_value(&self, key: &Ident, value: &PartitionValue, ty: &HiveType) -> Result<Option<String>> {
        let text = match value {
            PartitionValue::Text(text) if text == NULL_PARTITION => return Ok(None),
            PartitionValue::Text(text) => text.clone(),
            PartitionValue::CurrentDate => {
                self.settings.time_zone().to_datetime(jiff::Timestamp::now()).date().to_string()
            }
        };
        let typed = typed_values([Some(text.as_str())], ty, Mode::Store).map_err(|error| error.at(key.span))?;
        if text.is_empty() {
            let message = format!("the value of `{}` is empty\nhelp: is a variable set to nothing?", key.name);
            return Err(Error::invalid(message).at(key.span));
        }
        if typed.is_null(0) {
            return Err(
                Error::invalid(format!("`{text}` is not a value of `{}`, whose type is {ty}", key.name)).at(key.span)
            );
        }
        Ok(Some(Printer::new(&typed, ty, Style::Hive)?.text(0)))
    }

    /// Each partition must keep its name, since a value is found by its spelling in the column's type.
    pub(super) fn retype_partition_column(&self, table: &mut Table, column: &ast::ColumnDefinition) -> Result<()> {
        let index = key_position(table, &column.name)?;
        for partition in self.warehouse.partitions(table)? {
            let Some(old) = &partition.values[index] else { continue };
            let new = self.partition_value(&column.name, &PartitionValue::Text(old.clone()), &column.ty)?;
            if let Some(new) = new.filter(|new| new != old) {
                let message = format!("as {}, `{old}` is `{new}`\nhelp: rename that partition first", column.ty);
                return Err(Error::invalid(message).at(column.name.span));
            }
        }
        let key = &mut table.partition_columns[index];
        key.ty = column.ty.clone();
        key.comment = column.comment.clone().or(key.comment.take());
        Ok(())
    }

    pub(super) fn existing_partition(&self, table: &Table, spec: &PartitionSpec) -> Result<Partition> {
        let values = self.whole_spec(table, spec)?;
        self.warehouse.partition(table, &values)?.ok_or_else(|| {
            let partition = table.partition_name(&values);
            skep_warehouse::Error::NoSuchPartition { table: table.name.clone(), partition }.into()
        })
    }

    /// The partitions that have the values which `spec` gives for some of the columns.
    pub(super) fn partitions_matching(&self, table: &Table, spec: &PartitionSpec) -> Result<Vec<Partition>> {
        let given = spec.iter().filter_map(|(key, value)| Some((key.clone(), BinaryOp::Equal, value.clone()?)));
        self.filter_partitions(table, &[given.collect()])
    }

    /// The partitions that pass all the comparisons of any one filter.
    fn filter_partitions(&self, table: &Table, filters: &[Vec<Comparison>]) -> Result<Vec<Partition>> {
        table.check_partitioned()?;
        let partitions = self.warehouse.partitions(table)?;
        let mut chosen = vec![false; partitions.len()];
        for filter in filters {
            let tests = filter.iter().map(|comparison| self.compare(table, &partitions, comparison));
            let tests = tests.collect::<Result<Vec<_>>>()?;
            for (index, chosen) in chosen.iter_mut().enumerate() {
                *chosen |= tests.iter().all(|passed| passed[index]);
            }
        }
        Ok(partitions.into_iter().zip(chosen).filter_map(|(partition, chosen)| chosen.then_some(partition)).collect())
    }

    /// Compares by the column's type. The NULL partition is only ever equal or unequal to its own name.
    fn compare(&self, table: &Table, partitions: &[Partition], (key, op, value): &Comparison) -> Result<Vec<bool>> {
        let index = key_position(table, key)?;
        let ty = &table.partition_columns[index].ty;
        let values = partitions.iter().map(|partition| partition.values[index].as_deref());
        let Some(wanted) = self.partition_value(key, value, ty)? else {
            let passes =
                |value: Option<&str>| *op == if value.is_none() { BinaryOp::Equal } else { BinaryOp::NotEqual };
            return Ok(values.map(passes).collect());
        };
        let values = typed_values(values, ty, Mode::Explicit)?;
        let wanted = typed_values([Some(wanted.as_str())], ty, Mode::Explicit)?;
        let order = make_comparator(&values, &wanted, SortOptions::default())?;
        let passes = match op {
            BinaryOp::Less => Ordering::is_lt,
            BinaryOp::LessOrEqual => Ordering::is_le,
            BinaryOp::Greater => Ordering::is_gt,
            BinaryOp::GreaterOrEqual => Ordering::is_ge,
            BinaryOp::NotEqual => Ordering::is_ne,
            _ => Ordering::is_eq,
        };
        Ok((0..values.len()).map(|row| values.is_valid(row) && passes(order(row, 0))).collect())
    }

    pub(super) fn add_partitions(
        &self,
        table: &Table,
        added: &[(PartitionSpec, Option<String>)],
        if_not_exists: bool,
    ) -> Result<()> {
        let mut partitions = Vec::new();
        for (spec, location) in added {
            let mut partition = table.partition(self.whole_spec(table, spec)?);
            partition.location = match location {
                // A relative location is inside the table's folder.
                Some(path) if !path.is_empty() && !path.starts_with('/') && !path.contains(":/") => {
                    crate::paths::normalized(&table.location.join(path))
                }
                Some(path) => self.resolve(path)?,
                None => partition.location,
            };
            partitions.push(partition);
        }
        Ok(self.warehouse.add_partitions(table, &partitions, if_not_exists)?)
    }

    pub(super) fn drop_partitions(&self, table: &Table, filters: &[Vec<Comparison>], if_exists: bool) -> Result<()> {
        let doomed = self.filter_partitions(table, filters)?;
        if doomed.is_empty() && !if_exists && !self.settings.is_on(Switch::DropIgnoresMissing) {
            return Err(no_such_partition(table));
        }
        Ok(self.warehouse.drop_partitions(table, &values_of(doomed))?)
    }

    pub(super) fn truncate(&self, name: &ast::TableName, spec: &PartitionSpec) -> Result<()> {
        let table = self.stored_table(name)?;
        let chosen = if spec.is_empty() { None } else { Some(values_of(self.partitions_matching(&table, spec)?)) };
        let names_one = spec.iter().filter(|(_, value)| value.is_some()).count() == table.partition_columns.len();
        if names_one && chosen.as_ref().is_some_and(Vec::is_empty) {
            return Err(no_such_partition(&table));
        }
        Ok(self.warehouse.truncate(&table, chosen.as_deref())?)
    }

    pub(super) fn concatenate(
        &self,
        name: &ast::TableName,
        spec: &PartitionSpec,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let table = self.stored_table(name)?;
        let chosen = (!spec.is_empty()).then(|| self.partitions_matching(&table, spec)).transpose()?;
        if chosen.as_ref().is_some_and(Vec::is_empty) {
            return Err(no_such_partition(&table));
        }
        let target = table.name.to_string();
        let done = self.compact_table(table, chosen.as_deref())?;
        let written =
            Written { rows: done.rows, files: done.files_after, bytes: done.bytes_after, partitions: Vec::new() };
        let summary = (written.files > 0).then_some(Notice::Written { target, written });
        let mut notices = summary.into_iter().chain(done.notes.into_iter().map(Notice::Warning));
        notices.try_for_each(|notice| send(listener, Event::Notice(notice)))
    }

    /// MSCK, which reports in Hive's words.
    pub(super) fn msck(&self, name: &ast::TableName, add: bool, drop: bool) -> Result<Listing> {
        let table = self.stored_table(name)?;
        let found = self.warehouse.discover_partitions(&table)?;
        let label = |owner: &str, partition: &Partition| format!("{owner}:{}", table.partition_name(&partition.values));
        let mut lines = Vec::new();
        for (what, partitions) in
            [("not in metastore", &found.unregistered), ("missing from filesystem", &found.missing)]
        {
            let labels: Vec<_> = partitions.iter().map(|partition| label(&name.name, partition)).collect();
            lines.extend((!labels.is_empty()).then(|| format!("Partitions {what}:\t{}", labels.join("\t"))));
        }
        let repaired =
            |what: &str, partition| format!("Repair: {what} metastore {}", label(&name.to_string(), partition));
        if add {
            self.warehouse.add_partitions(&table, &found.unregistered, true)?;
            lines.extend(found.unregistered.iter().map(|partition| repaired("Added partition to", partition)));
        }
        if drop {
            self.warehouse.drop_partitions(&table, &values_of(found.missing.clone()))?;
            lines.extend(found.missing.iter().map(|partition| repaired("Dropped partition from", partition)));
        }
        Ok(Listing::of(ResultKind::Reply, &["repair"], lines))
    }
}

fn key_position(table: &Table, key: &Ident) -> Result<usize> {
    table.check_partitioned().map_err(|error| Error::from(error).at(key.span))?;
    position(&table.name, &table.partition_columns, "partition column", key)
}

fn no_such_partition(table: &Table) -> Error {
    Error::invalid(format!("`{}` has no such partition", table.name))
}

fn values_of(partitions: Vec<Partition>) -> Vec<PartitionValues> {
    partitions.into_iter().map(|partition| partition.values).collect()
}

fn typed_values<'a>(values: impl IntoIterator<Item = Option<&'a str>>, ty: &HiveType, mode: Mode) -> Result<ArrayRef> {
    // CAST would take any word, such as `maybe`, for true.
    if *ty == HiveType::Boolean {
        let truths = values.into_iter().map(|value| skep_types::parse::boolean(value?.as_bytes()));
        return Ok(Arc::new(truths.collect::<arrow::array::BooleanArray>()));
    }
    let text: ArrayRef = Arc::new(values.into_iter().collect::<StringViewArray>());
    Ok(cast(&text, &HiveType::String, ty, mode)?)
}
