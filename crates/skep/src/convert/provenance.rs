//! Keeps the source list true when a target's files are merged.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use skep_store::{Stores, Tree};
use skep_warehouse::{DataFile, Transaction};

use super::load::FINISHED_AFTER;
use super::sources::SourceList;
use crate::{Error, Result};

/// A folder's source list, if it is a target of `convert`.
pub(crate) struct Provenance {
    root: PathBuf,
    list: Option<SourceList>,
}

impl Provenance {
    /// Waits for a running load, and holds back others until `transaction` ends.
    pub fn hold(transaction: &mut Transaction, root: &Path) -> Result<Self> {
        let bytes = transaction.hold_sources(root)?;
        let list = bytes.map(|bytes| SourceList::parse(Some(bytes), root)).transpose()?;
        Ok(Self { root: root.to_owned(), list })
    }

    /// The real paths of the files that hold a last line without an end, while its log may still go on.
    pub fn provisional(&self, tree: &Tree) -> Result<HashSet<PathBuf>> {
        let unended = self.list.iter().flat_map(|list| &list.segments).filter_map(|it| it.unended.as_ref());
        let paths = unended.flat_map(|it| &it.files).filter_map(|file| Stores::real_path(&self.root.join(file)).ok());
        let mut recent = HashSet::new();
        for path in paths {
            let found = tree.entry(&path).map_err(Error::io("read", &path))?;
            let age = found.and_then(|found| found.modified().ok()?.elapsed().ok());
            recent.extend(age.is_none_or(|age| age < FINISHED_AFTER).then_some(path));
        }
        Ok(recent)
    }

    /// Records that the file called `name` has the rows of `sources`.
    pub fn note_merge(&mut self, sources: &[&DataFile], name: &str) {
        let Some(list) = &mut self.list else { return };
        let with_rows = sources.iter().filter(|file| file.size > 0);
        let loads: BTreeSet<_> = with_rows.flat_map(|file| list.loads_of(file)).map(str::to_owned).collect();
        list.forget_files(sources);
        // A bucket's name is not unique. No load gives such names, so its rows go on counting as foreign.
        if name.starts_with("part-") {
            list.merged.insert(name.to_owned(), loads);
        }
    }

    pub fn save(self, transaction: &mut Transaction) -> Result<()> {
        self.list.iter().try_for_each(|list| Ok(transaction.put_sources(&self.root, &list.to_bytes()?)?))
    }
}
