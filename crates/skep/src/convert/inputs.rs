//! Finds the inputs' files, and opens them again and again as the same files.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use skep_store::{Entry, FoundFile, OpenFile, Stores, absolute, is_remote};
use skep_text::Codec;
use skep_warehouse::parse_folder_name;
use tempfile::TempPath;

use super::ConvertInput;
use super::content::Content;
use super::sources::{Point, Stamp};
use crate::paths::checked;
use crate::{Error, Result};

/// A regular file among the inputs.
#[derive(Clone)]
pub(super) struct InputFile {
    /// For messages.
    pub name: String,
    pub path: PathBuf,
    pub found: Entry,
    pub stores: Stores,
    /// The `key=value` folders between the folder that was named and this file.
    pub keys: Vec<(String, Option<String>)>,
    /// Whether to leave what has been added since `found` for a later run, as the columns were inferred without it.
    pub ends_as_found: bool,
    /// Whether `found` was old enough that any later change will show in the file's times.
    is_settled: bool,
    /// Holds the file if it is our copy of a stream.
    spool: Option<Arc<TempPath>>,
}

pub(super) struct InputStream {
    pub name: String,
    pub content: Content,
}

/// The files and the streams. What lies in the target is left out of a folder that holds it.
pub(super) fn find(
    stores: &Stores,
    inputs: Vec<ConvertInput>,
    target: &Path,
) -> Result<(Vec<InputFile>, Vec<InputStream>)> {
    let (mut files, mut streams) = (Vec::new(), Vec::new());
    let target = Stores::real_path(checked(target)?).ok();
    let is_in_target = |path: &Path| {
        target.as_ref().is_some_and(|target| Stores::real_path(path).is_ok_and(|path| path.starts_with(target)))
    };
    for input in inputs {
        let named = match input {
            ConvertInput::Path(path) => path,
            ConvertInput::Stream { name, reader } => {
                streams.push(InputStream::new(name, reader)?);
                continue;
            }
        };
        if is_in_target(checked(&named)?) {
            let help = "help: convert into a folder of its own";
            return Err(Error::invalid(format!("the input {} lies in the target\n{help}", named.display())));
        }
        let expanded = stores.tree().expand(&named).map_err(Error::io("read", &named))?;
        // A file that is no link lies where its folder does.
        let mut folders = HashMap::new();
        let mut is_outside = |path: &Path| match path.parent().filter(|it| it.has_root() && !path.is_symlink()) {
            Some(folder) => *folders.entry(folder.to_owned()).or_insert_with(|| !is_in_target(folder)),
            None => !is_in_target(path),
        };
        for (path, found) in expanded.into_iter().filter(|(path, _)| is_outside(path)) {
            let name = path.display().to_string();
            if found.is_file() {
                let is_fresh = |local: &std::fs::Metadata| local.ctime() + 2 >= jiff::Timestamp::now().as_second();
                let is_settled = !matches!(&found, Entry::Local(local) if is_fresh(local));
                files.push(InputFile {
                    name,
                    keys: keys_between(&named, &path),
                    path,
                    found,
                    stores: stores.clone(),
                    ends_as_found: false,
                    is_settled,
                    spool: None,
                });
            } else {
                streams.push(InputStream::new(name, stores.open(&path).map_err(Error::io("read", &path))?)?);
            }
        }
    }
    Ok((files, streams))
}

fn keys_between(named: &Path, file: &Path) -> Vec<(String, Option<String>)> {
    let literal = named.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '['])).count();
    let folders = file.parent().into_iter().flatten().skip(literal);
    folders.filter_map(|name| parse_folder_name(&name.to_string_lossy())).collect()
}

impl InputFile {
    /// What the source list calls it.
    pub fn full_name(&self) -> String {
        match if is_remote(&self.path) { Stores::real_path(&self.path) } else { absolute(&self.path) } {
            Ok(path) if self.spool.is_none() => path.display().to_string(),
            _ => self.name.clone(),
        }
    }

    /// What lets the next run pass over the file unread, once it is wholly loaded. A small local one is as quickly read.
    pub fn stamp(&self) -> Option<(String, Stamp)> {
        (self.is_settled && (self.found.len() >= 64 << 10 || is_remote(&self.path)))
            .then(|| (self.full_name(), Stamp::of(&self.found)))
    }

    /// Opens the file later, and fails if rotation has by then given its name to another.
    pub fn opener(&self) -> impl FnOnce() -> io::Result<OpenFile> + Send + use<> {
        let (file, stores) = (self.as_found(), self.stores.clone());
        move || file.open(&stores)
    }

    pub fn as_found(&self) -> FoundFile {
        FoundFile::new(&self.path, &self.found)
    }

    /// Whether it is our own copy of a stream, which no other machine can read.
    pub fn is_spooled(&self) -> bool {
        self.spool.is_some()
    }

    /// Its text, decompressed.
    pub fn content(&self) -> io::Result<Content> {
        Ok(Content::new(skep_text::decompress(&self.name, self.opener()()?)?, Point::default()))
    }

    /// The bytes of an ORC or Parquet file. Its folders' names are part of its rows, and so of its identity.
    pub fn raw_content(&self) -> io::Result<Content> {
        let keys = self.keys.iter().map(|(key, value)| format!("{key}={}/", value.as_deref().unwrap_or_default()));
        Ok(Content::new(Box::new(io::Cursor::new(keys.collect::<String>()).chain(self.opener()()?)), Point::default()))
    }

    pub fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.opener()().and_then(|file| file.read_exact_at(&mut bytes, offset)).map_err(self.failed())?;
        Ok(bytes)
    }

    /// Whether a program could be appending lines to it: it is not compressed, and was changed within `span`.
    pub fn may_grow(&self, span: Duration) -> Result<bool> {
        let age = self.found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        if self.spool.is_some() || age > span {
            return Ok(false);
        }
        Ok(!self.is_compressed()?)
    }

    pub fn is_compressed(&self) -> Result<bool> {
        let head = self.read_at(0, usize::try_from(self.found.len().min(16)).unwrap_or_default())?;
        Ok(Codec::detect(&self.name, &head).map_err(self.failed())?.is_some())
    }

    pub fn failed(&self) -> impl FnOnce(io::Error) -> Error + use<> {
        Error::io("read", self.name.clone())
    }
}

impl InputStream {
    fn new(name: String, reader: impl Read + Send + 'static) -> Result<Self> {
        let reader = skep_text::decompress(&name, reader).map_err(Error::io("read", &name))?;
        // The name must no longer end as that of a compressed file does.
        Ok(Self { name: format!("<{name}>"), content: Content::new(reader, Point::default()) })
    }

    /// Copies the stream to a temporary file, for when it has to be read twice.
    pub fn into_file(self) -> Result<InputFile> {
        let failed = || Error::io("copy the input to", std::env::temp_dir());
        let (mut file, spool) = tempfile::NamedTempFile::new().map_err(failed())?.into_parts();
        io::copy(&mut self.content.into_reader(), &mut file).map_err(failed())?;
        let found = Entry::Local(file.metadata().map_err(failed())?);
        Ok(InputFile {
            name: self.name,
            path: spool.to_path_buf(),
            found,
            stores: Stores::default(),
            keys: Vec::new(),
            ends_as_found: false,
            is_settled: false,
            spool: Some(Arc::new(spool)),
        })
    }
}
