//! FROM: what each name in it stands for.

use skep_hiveql::ast::{self, Ident};
use skep_warehouse::{Table, TableName, View};

use super::scope::Visibility;
use super::{Binder, Named, Relation};
use crate::error::refuse;
use crate::{Error, Result};

impl Binder<'_> {
    pub(super) fn relation(&mut self, relation: &ast::Relation) -> Result<Relation> {
        match relation {
            ast::Relation::Table { name, sample, alias } => {
                let alias = alias.as_ref().map_or(&name.name, |alias| &alias.name);
                let mut bind = || {
                    let (rows, table) = self.named(name)?;
                    let rows = aliased(rows, alias);
                    match sample {
                        Some(sample) => self.sample(rows, sample, table.as_ref()),
                        None => Ok(rows),
                    }
                };
                bind().map_err(|error| error.at(name.span))
            }
            ast::Relation::Path { path, sample, alias, span } => {
                let Some(table) = self.environment.paths.get(path) else {
                    return Err(Error::UnknownPath { path: path.clone(), span: Some(*span) });
                };
                let rows = self.table(table, false).map_err(|error| error.at(*span))?;
                let rows = match alias {
                    Some(alias) => aliased(rows, &alias.name),
                    None => rows,
                };
                match sample {
                    Some(sample) => self.sample(rows, sample, None).map_err(|error| error.at(*span)),
                    None => Ok(rows),
                }
            }
            ast::Relation::Subquery { query, alias, columns } => {
                Ok(aliased(renamed(self.query(query)?, alias, columns)?, &alias.name))
            }
            ast::Relation::Join(join) => self.join(join).map_err(|error| error.at(join.span)),
            ast::Relation::LateralView(view) => self.lateral_view(view).map_err(|error| error.at(view.alias.span)),
        }
    }

    /// The rows that a name stands for, and their table if they come straight from one.
    fn named(&mut self, name: &ast::TableName) -> Result<(Relation, Option<Table>)> {
        if name.database.is_none() {
            if let Some(index) = self.ctes.iter().rposition(|cte| cte.name.name == name.name) {
                return Ok((self.expand(|binder| binder.cte(index))?, None));
            }
            if let Some(input) = self.environment.inputs.get(&name.name) {
                return Ok((self.input(input)?, None));
            }
        }
        let name = TableName::new(name.database.as_ref().unwrap_or(&self.database), &name.name);
        let table = self.look_up(&name)?;
        match table.view() {
            Some(view) => {
                let rows = self.expand(|binder| binder.view(&table, view));
                Ok((rows.map_err(|error| error.within(&format!("view {name}")))?, None))
            }
            None => Ok((self.table(&table, true)?, Some(table))),
        }
    }

    /// Asks the catalog once for each name.
    fn look_up(&mut self, name: &TableName) -> Result<Table> {
        if let Some(table) = self.tables.iter().find(|table| table.name == *name) {
            return Ok(table.clone());
        }
        let warehouse = &self.environment.warehouse;
        let Some(table) = warehouse.table(name)? else {
            if warehouse.database(&name.database)?.is_none() {
                refuse!("unknown database `{}`\nhelp: SHOW DATABASES lists them", name.database);
            }
            let known = warehouse.table_names(&name.database)?;
            match known.iter().min_by_key(|known| strsim::levenshtein(known, &name.table)) {
                Some(nearest) => refuse!("unknown table `{name}`\nhelp: the nearest there is `{nearest}`"),
                None => refuse!("unknown table `{name}`: that database has no tables"),
            }
        };
        self.tables.push(table.clone());
        Ok(table)
    }

    /// Binds an entry of WITH anew, seeing only the entries before it.
    fn cte(&mut self, index: usize) -> Result<Relation> {
        let later = self.ctes.split_off(index);
        let rows = self.query(&later[0].query).and_then(|rows| renamed(rows, &later[0].name, &later[0].columns));
        self.ctes.extend(later);
        rows
    }

    fn view(&mut self, table: &Table, view: &View) -> Result<Relation> {
        let column_patterns = view.context.contains_key("hive.support.quoted.identifiers");
        let dialect = skep_hiveql::Dialect { column_patterns, reserved_words_as_names: true };
        let query = dialect.parse_query(&view.text).map_err(|error| Error::query(error.to_string()))?;
        let outer_database = std::mem::replace(&mut self.database, view.database.clone());
        let outer_ctes = std::mem::take(&mut self.ctes);
        let rows = self.query(&query);
        (self.database, self.ctes) = (outer_database, outer_ctes);
        let Relation { plan, columns } = rows?;

        // A view keeps the columns that it was made with, though a `*` in it may stand for more by now.
        let declared: Vec<_> = table.columns.iter().chain(&table.partition_columns).collect();
        let kept = declared.iter().enumerate().map(|(position, column)| {
            let queried = column.former_names.first().unwrap_or(&column.name);
            let by_name = || columns.iter().find(|own| own.name == *queried);
            match if columns.len() == declared.len() { columns.get(position) } else { by_name() } {
                Some(own) => Ok(Named::new(&column.name, own.value.clone())),
                None => refuse!("its tables have changed, and it lost column `{}`\nhelp: create it again", column.name),
            }
        });
        Ok(Relation { plan, columns: kept.collect::<Result<_>>()? })
    }
}

fn aliased(mut rows: Relation, alias: &str) -> Relation {
    for column in &mut rows.columns {
        column.table = Some(alias.to_owned());
    }
    rows
}

/// Names the columns of a subquery, which must differ.
fn renamed(mut rows: Relation, table: &Ident, names: &[Ident]) -> Result<Relation> {
    if !names.is_empty() && names.len() != rows.columns.len() {
        refuse!(at table.span, "`{}` has {} columns, but {} names are given", table.name, rows.columns.len(), names.len());
    }
    for (column, name) in rows.columns.iter_mut().zip(names) {
        column.name.clone_from(&name.name);
    }
    let mut seen = std::collections::HashSet::new();
    let shown = rows.columns.iter().filter(|column| column.visibility == Visibility::Plain);
    if let Some(repeated) = shown.map(|column| &column.name).find(|name| !seen.insert(*name)) {
        refuse!(at table.span, "`{}` has two columns named `{repeated}`\nhelp: give one an alias", table.name);
    }
    Ok(rows)
}
