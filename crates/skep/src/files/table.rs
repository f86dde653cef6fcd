//! A file or folder as a table, for a query that names it in quotes.

use std::path::{Path, PathBuf};

use skep_text::infer::Inferred;
use skep_types::{Column, HiveType};
use skep_warehouse::{Storage, Table, TableColumn, TableName, parse_folder_name};

use super::{Files, open_columnar};
use crate::{Convert, ConvertInput, Error, Result, Session};

impl Session {
    /// ORC and Parquet files have the columns of all their footers, and text those that inference gives it.
    pub(crate) fn table_at(&self, location: &str) -> Result<Table> {
        let mut files = self.list_files(&self.resolve(location)?)?;
        let paths: Vec<_> = match &files.snapshot {
            Some(snapshot) => snapshot.files().iter().filter(|it| it.size > 0).map(|it| it.path.clone()).collect(),
            None => Vec::from_iter((files.found.len() > 0).then(|| files.root.clone())),
        };
        let Some(first) = paths.first() else {
            let help = "help: a table has columns even without rows; CREATE one with this LOCATION";
            return Err(Error::invalid(format!("{} has no data to take columns from\n{help}", files.root.display())));
        };
        let keys = files.common_keys(&paths)?;
        let file = self.stores().open(first).map_err(Error::io("read", first))?;
        let (columns, storage) = match open_columnar(file, first, &files.zone) {
            Ok(file) => {
                let storage = Storage::stored_as(file.describe()?.format)?;
                files.find_columns()?;
                (std::mem::take(&mut files.data), storage)
            }
            Err(error) => match (self.text_at(&files.root), error.kind()) {
                // Text may begin as these formats do. If it is no text, it is one of them and damaged.
                (Err(_), crate::ErrorKind::Read(_)) => return Err(error),
                (text, _) => text?,
            },
        };

        let name = TableName::new("folder", &files.root.to_string_lossy());
        let mut table = Table::new(name, columns.iter().map(TableColumn::from).collect(), storage, files.root.clone());
        table.partition_columns = keys.iter().map(|key| TableColumn::new(key, HiveType::String)).collect();
        // As in Hive, a folder's name overrules a column of its files. A field of text must still hold its place.
        for column in table.columns.iter_mut().filter(|column| keys.contains(&column.name)) {
            column.name += "_in_file";
        }
        Ok(table)
    }

    fn text_at(&self, path: &Path) -> Result<(Vec<Column>, Storage)> {
        let job = Convert { inputs: vec![ConvertInput::Path(path.to_owned())], ..Convert::default() };
        let (Inferred { format, columns, .. }, _) = self.infer(job, "input")?;
        let (class, properties) = format.to_serde();
        let serde_properties = properties.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Ok((columns, Storage { serde: class.into(), serde_properties, ..Storage::text() }))
    }
}

impl Files {
    /// The keys of the folders that lead to each of `paths`. A table would pass over a file that lies elsewhere.
    fn common_keys(&self, paths: &[PathBuf]) -> Result<Vec<String>> {
        let key = |name: &std::ffi::OsStr| Some(parse_folder_name(name.to_str()?)?.0);
        let leading = |path: &Path| self.folder_of(path).iter().map_while(key).collect::<Vec<_>>();
        let keys = paths.first().map(|first| leading(first)).unwrap_or_default();
        let is_odd = |path: &&PathBuf| leading(path) != keys || self.partition_values(path).len() != keys.len();
        match paths.iter().find(is_odd) {
            None => Ok(keys),
            Some(odd) => Err(Error::invalid(format!(
                "{} is not one table: its files do not all lie right under the same `key=value` folders, as {} shows\n\
                 help: name a folder further down",
                self.root.display(),
                odd.display()
            ))),
        }
    }
}
