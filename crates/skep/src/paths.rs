//! From the paths and URLs that scripts name to folders of this machine or in a bucket.

use std::path::{Component, Path, PathBuf};

pub(crate) use skep_store::url_of;
use skep_store::{absolute, check_url, is_remote};

use crate::settings::{DEFAULT_FS, REPLACED_FS, WAREHOUSE_DIR};
use crate::{Error, Result, Session};

impl Session {
    /// Where a LOCATION lies. A path without a scheme is under `fs.defaultFS`, as is one with a prefix that
    /// `skep.fs.replaces` lists.
    pub fn resolve(&self, location: &str) -> Result<PathBuf> {
        if location.is_empty() {
            return Err(Error::invalid("the path is empty\nhelp: is a variable set to nothing?"));
        }
        if let Some(path) = file_url(location) {
            return local_path(path);
        }
        let path = match has_scheme(location).then(|| self.replaced(location)) {
            None => location,
            Some(Ok(path)) => path,
            Some(Err(_)) if is_remote(Path::new(location)) => return full_path(Path::new(location)),
            Some(Err(error)) => return Err(checked(Path::new(location)).err().unwrap_or(error)),
        };
        let root = self.default_fs()?;
        if root == Path::new("/") {
            return local_path(path);
        }
        // As in HDFS, a relative path starts in the user's home, and `..` stops at the root.
        let inside = normalized(&Path::new("/user").join(self.settings.user()).join(path));
        Ok(root.join(inside.strip_prefix("/").unwrap_or(&inside)))
    }

    /// The same for a path that may be marked LOCAL.
    pub(crate) fn resolve_either(&self, local: bool, location: &str) -> Result<PathBuf> {
        if local && !location.is_empty() && !has_scheme(location) {
            local_path(location)
        } else {
            self.resolve(location)
        }
    }

    /// The folder that stands for the root of the cluster's file system.
    pub(crate) fn default_fs(&self) -> Result<PathBuf> {
        let url = self.settings.get(DEFAULT_FS).unwrap_or("file:///");
        match file_url(url) {
            Some(path) => local_path(path),
            None if is_remote(checked(Path::new(url))?) => full_path(Path::new(url)),
            None => Err(Error::invalid(format!(
                "{DEFAULT_FS} is {url}, but skep reads only local and mounted folders, and S3\n\
                 help: SET {DEFAULT_FS}=file:///the/folder or s3://BUCKET"
            ))),
        }
    }

    /// The folder in a bucket that `hive.metastore.warehouse.dir` names, if it names one.
    pub(crate) fn home_in_bucket(&self) -> Option<PathBuf> {
        self.resolve(self.settings.get(WAREHOUSE_DIR)?).ok().filter(|folder| is_remote(folder))
    }

    /// The path of a URL whose file system `fs.defaultFS` stands in for.
    fn replaced<'a>(&self, url: &'a str) -> Result<&'a str> {
        let after_prefix = |prefix: &str| {
            let rest = url.strip_prefix(if prefix.ends_with("://") { prefix } else { prefix.trim_end_matches('/') })?;
            if rest.is_empty() { Some("/") } else { rest.starts_with('/').then_some(rest) }
        };
        self.settings.list(REPLACED_FS).find_map(after_prefix).ok_or_else(|| {
            let server = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
            Error::invalid(format!(
                "{url} is not on this machine, and skep reads only local and mounted folders, and S3\n\
                 help: to let a folder stand in for it, SET {REPLACED_FS}={server} and {DEFAULT_FS}=file:///the/folder"
            ))
        })
    }
}

/// Refuses a URL with a login before any message repeats it.
pub(crate) fn checked(path: &Path) -> Result<&Path> {
    check_url(path).map(|()| path).map_err(|error| Error::invalid(error.to_string()))
}

/// A local path from the root, or a URL in its plain form.
pub(crate) fn full_path(path: &Path) -> Result<PathBuf> {
    absolute(checked(path)?).map_err(Error::io("find", path))
}

/// The path of a `file:` URL. Like Hadoop, this leaves percent signs alone.
fn file_url(url: &str) -> Option<&str> {
    let rest = url.get(5..).filter(|_| url[..5].eq_ignore_ascii_case("file:"))?;
    let path = rest.strip_prefix("//localhost").or_else(|| rest.strip_prefix("//")).unwrap_or(rest);
    path.starts_with('/').then_some(path)
}

fn has_scheme(text: &str) -> bool {
    let in_scheme = |character: char| character.is_ascii_alphanumeric() || "+-.".contains(character);
    text.split_once(":/").is_some_and(|(scheme, _)| !scheme.is_empty() && scheme.chars().all(in_scheme))
}

fn local_path(path: &str) -> Result<PathBuf> {
    Ok(normalized(&std::path::absolute(path).map_err(Error::io("find", path))?))
}

/// Resolves `..` by the text alone, as Hadoop does.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
