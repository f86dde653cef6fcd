//! The target folder: its description, and whether the new files belong there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use skep_types::Column;
use skep_warehouse::{DataFile, Snapshot, Storage, Table, TableColumn, TableName, first_file};

use super::sources::{Segment, SourceList};
use super::{Convert, OutputFormat};
use crate::{Error, Result, Session};

/// `columns` ends with `keys` partition columns.
pub(super) fn describe(job: &Convert, root: &Path, columns: &[Column], keys: usize) -> Table {
    let mut columns: Vec<_> = columns.iter().map(TableColumn::from).collect();
    let partition_columns = columns.split_off(columns.len() - keys);
    let (storage, property) = match job.format {
        OutputFormat::Parquet => (Storage::parquet(), "parquet.compression"),
        OutputFormat::Orc => (Storage::orc(), "orc.compress"),
    };
    // Each format has its own name for the same codec.
    let codec = job.compression.as_ref().map(|name| match (job.format, name.to_lowercase().as_str()) {
        (OutputFormat::Orc, "gzip") => "zlib".into(),
        (OutputFormat::Orc, "uncompressed") => "none".into(),
        (OutputFormat::Parquet, "zlib") => "gzip".into(),
        _ => name.clone(),
    });
    let properties = codec.map(|codec| (property.into(), codec)).into_iter().collect();
    let name = TableName::new("folder", &root.to_string_lossy());
    Table { partition_columns, properties, ..Table::new(name, columns, storage, root.into()) }
}

impl Session {
    /// Refuses a target that is laid out otherwise, and unless the job overwrites, one with other columns.
    pub(super) fn check_target(&self, job: &Convert, table: &Table) -> Result<()> {
        let Some((keys, file)) = first_file(self.stores(), &table.location)? else { return Ok(()) };
        let wanted: Vec<_> = table.partition_columns.iter().map(|key| key.name.clone()).collect();
        if !job.overwrite {
            self.check_file(job, table, &file)?;
        }
        if keys == wanted {
            return Ok(());
        }
        let layout = |keys: &[String]| {
            if keys.is_empty() { "no partitions".into() } else { format!("partitions by {}", keys.join(", ")) }
        };
        Err(clash(job, format!("it has {}, and this load has {}", layout(&keys), layout(&wanted)), "--partition-by"))
    }

    /// Refuses to put files beside one of another format or other columns, as no reader could take both.
    pub(super) fn check_file(&self, job: &Convert, table: &Table, file: &Path) -> Result<()> {
        let mut magic = [0; 4];
        let read = self.stores().open(file).and_then(|open| open.read_at(&mut magic, 0));
        read.map_err(Error::io("read", file))?;
        if OutputFormat::of_head(&magic) != Some(job.format) {
            return Err(clash(
                job,
                format!("it holds {}, and this load writes {}", file.display(), job.format),
                "--format",
            ));
        }
        let found = self.open_files(file)?.header().columns;
        let wanted: Vec<_> = table.columns.iter().map(TableColumn::column).collect();
        // A file does not record a VARCHAR's length, and names match in any case.
        let stored = |column: &Column| (column.name.to_lowercase(), column.ty.arrow().to_string().to_lowercase());
        let differs = |&index: &usize| found.get(index).map(stored) != wanted.get(index).map(stored);
        let Some(index) = (0..found.len().max(wanted.len())).find(differs) else { return Ok(()) };
        let shown =
            |columns: &[Column]| columns.get(index).map_or("missing".into(), |it| format!("`{} {}`", it.name, it.ty));
        let (there, here) = (shown(&found), shown(&wanted));
        Err(clash(
            job,
            format!("column {} is {there} in {}, but {here} in this load", index + 1, file.display()),
            "--columns",
        ))
    }
}

fn clash(job: &Convert, reason: String, flag: &str) -> Error {
    Error::invalid(format!(
        "this load clashes with what is in {}: {reason}\nhelp: give the same {flag} as before, or another folder to --to",
        job.to.display()
    ))
}

/// The target's files, divided by whether an overwrite replaces them.
pub(super) struct Replacement<'a> {
    pub going: Vec<&'a DataFile>,
    pub staying: Vec<&'a DataFile>,
    pub folders: HashSet<PathBuf>,
}

impl<'a> Replacement<'a> {
    pub fn new(snapshot: &'a Snapshot, table: &Table, partitions: &[String]) -> Self {
        let mut folders: HashSet<_> = partitions.iter().map(|name| table.location.join(name)).collect();
        folders.extend(table.partition_columns.is_empty().then(|| table.location.clone()));
        let is_replaced = |file: &&DataFile| folders.contains(&snapshot.partitions()[file.partition].location);
        let (going, staying) = snapshot.files().iter().partition(is_replaced);
        Self { going, staying, folders }
    }

    /// Refuses to drop a file unless every source of the load that wrote it is among this job's inputs.
    pub fn check(&self, list: &SourceList, own_loads: &HashSet<String>, others: &[&Segment]) -> Result<()> {
        let foreign =
            self.going.iter().filter(|file| file.size > 0).find_map(|file| {
                Some((file, list.loads_of(file).into_iter().find(|load| !own_loads.contains(*load))?))
            });
        let Some((file, load)) = foreign else { return Ok(()) };
        let source = others.iter().find(|segment| segment.load == load);
        Err(Error::invalid(format!(
            "--overwrite would drop {}, which {}\nhelp: give every source of that partition as input, or add --force",
            file.path.display(),
            source.map_or("did not come from these inputs".into(), |source| format!(
                "may hold rows from {}",
                source.name
            )),
        )))
    }
}
