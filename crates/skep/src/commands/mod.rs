//! The commands that are not SQL: SET, RESET, ADD, SOURCE, `!` and `dfs`.

mod dfs;
mod shell;

use std::path::PathBuf;

use skep_hiveql::{Command, ResourceKind};

use crate::listing::{Listing, send};
use crate::settings::{WAREHOUSE_DIR, warning};
use crate::{Error, Event, Listener, Notice, Result, ResultKind, Session};

/// Something that ADD named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Resource {
    pub kind: ResourceKind,
    /// The path as it was written.
    pub written: String,
    /// The file of an ADD FILE, which the scripts of TRANSFORM find in their working folder.
    pub file: Option<PathBuf>,
}

impl Session {
    pub(crate) fn command(&mut self, command: Command, listener: &mut dyn Listener) -> Result<()> {
        match command {
            Command::Set(key, value) => {
                self.settings.set(&key, &value)?;
                let is_heeded = key.ends_with(WAREHOUSE_DIR) && self.home_in_bucket().is_some();
                warning(&key)
                    .filter(|_| !is_heeded)
                    .map_or(Ok(()), |text| send(listener, Event::Notice(Notice::Warning(text))))
            }
            Command::ShowSetting(key) => {
                let lines = match key {
                    Some(key) => vec![self.setting_line(&key)?],
                    None => self.settings.lines().collect(),
                };
                Listing::of(ResultKind::Reply, &["set"], lines.iter().map(|line| self.mask(line))).send(false, listener)
            }
            Command::Reset(keys) => {
                self.settings.reset(&keys);
                Ok(())
            }
            Command::Add(kind, paths) => paths.into_iter().try_for_each(|path| self.add_resource(kind, path)),
            Command::Delete(kind, paths) => {
                self.resources
                    .retain(|added| added.kind != kind || !(paths.is_empty() || paths.contains(&added.written)));
                Ok(())
            }
            Command::List(kind) => {
                let paths = self.resources.iter().filter(|added| added.kind == kind).map(|added| &added.written);
                Listing::of(ResultKind::Reply, &["resource"], paths).send(false, listener)
            }
            Command::Source(path) => self.run_file(&self.resolve_either(true, &path)?, listener),
            Command::Shell(line) => shell::run(&line, listener),
            Command::Dfs(words) => self.dfs(&words, listener),
            Command::Quit => {
                self.has_quit = true;
                Ok(())
            }
        }
    }

    fn setting_line(&self, key: &str) -> Result<String> {
        let prefixed = key.contains(':');
        let value = if prefixed { None } else { self.settings.value_or_default(key) };
        match value.or_else(|| self.settings.variable(key)) {
            Some(value) => Ok(format!("{key}={value}")),
            // Only with a prefix is this a failure in Hive.
            None if prefixed => Err(Error::invalid(format!("{key} is undefined"))),
            None => Ok(format!("{key} is undefined")),
        }
    }

    fn add_resource(&mut self, kind: ResourceKind, written: String) -> Result<()> {
        let file = match kind {
            ResourceKind::Jar => None,
            ResourceKind::File => {
                let path = self.resolve_either(true, &written)?;
                if skep_store::is_remote(&path) {
                    return Err(Error::invalid("ADD FILE takes a local file\nhelp: fetch it first with dfs -get"));
                }
                path.metadata().map_err(Error::io("add", &path))?;
                Some(path)
            }
            ResourceKind::Archive => {
                return Err(Error::invalid("skep does not unpack archives\nhelp: unpack it, and ADD FILE its folder"));
            }
        };
        self.resources.retain(|added| added.kind != kind || added.written != written);
        self.resources.push(Resource { kind, written, file });
        Ok(())
    }
}
