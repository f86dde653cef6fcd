//! The `dfs` commands that only look.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use skep_store::Entry;

use super::Dfs;
use crate::{Error, Result};

#[derive(Default)]
struct Usage {
    folders: u64,
    files: u64,
    bytes: u64,
}

impl Dfs<'_> {
    fn usage(&self, path: &Path) -> Result<Usage> {
        if !self.is_real_folder(path)? {
            return Ok(Usage { folders: 0, files: 1, bytes: self.entry(path)?.len() });
        }
        self.preload(path)?;
        self.entries(path)?.iter().try_fold(Usage { folders: 1, ..Usage::default() }, |sum, entry| {
            let more = self.usage(entry)?;
            Ok(Usage {
                folders: sum.folders + more.folders,
                files: sum.files + more.files,
                bytes: sum.bytes + more.bytes,
            })
        })
    }

    pub(super) fn list(&self) -> Result<String> {
        self.allow(&["-R", "-d", "-h", "-C"])?;
        let recursive = self.has("-R") || self.verb == "-lsr";
        let mut text = String::new();
        for path in self.existing(false, self.paths)? {
            if recursive {
                self.preload(&path)?;
            }
            let mut waiting = vec![path];
            if self.is(&waiting[0], Entry::is_dir)? && !self.has("-d") {
                waiting = self.entries(&waiting[0])?;
                if !recursive && !self.has("-C") && !waiting.is_empty() {
                    text += &format!("Found {} items\n", waiting.len());
                }
            }
            waiting.reverse();
            while let Some(entry) = waiting.pop() {
                text += &self.long_line(&entry)?;
                if recursive && self.is_real_folder(&entry)? {
                    waiting.extend(self.entries(&entry)?.into_iter().rev());
                }
            }
        }
        Ok(text)
    }

    fn long_line(&self, path: &Path) -> Result<String> {
        let shown = self.shown(path)?;
        if self.has("-C") {
            return Ok(shown + "\n");
        }
        let metadata = self.entry(path)?;
        let mode = match &metadata {
            Entry::Local(found) => found.permissions().mode(),
            // As Hadoop shows them.
            Entry::Object(_) => 0o666,
            Entry::Prefix => 0o777,
        };
        let allowed = |(index, letter): (usize, char)| if mode & (0o400 >> index) == 0 { '-' } else { letter };
        let permissions: String = "rwxrwxrwx".chars().enumerate().map(allowed).collect();
        let (kind, copies, size) = if metadata.is_dir() { ('d', '-', 0) } else { ('-', '1', metadata.len()) };
        let modified =
            metadata.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok()).unwrap_or_default();
        let time = self.session.settings.time_zone().to_datetime(modified).strftime("%Y-%m-%d %H:%M").to_string();
        let (user, size) = (self.session.settings.user(), self.size(size));
        Ok(format!("{kind}{permissions}   {copies} {user} {user} {size:>10} {time} {shown}\n"))
    }

    pub(super) fn sizes(&self) -> Result<String> {
        self.allow(&["-s", "-h"])?;
        let mut text = String::new();
        for path in self.existing(false, self.paths)? {
            let summed = self.has("-s") || self.verb == "-dus" || !self.is(&path, Entry::is_dir)?;
            self.preload(&path)?;
            for entry in if summed { vec![path] } else { self.entries(&path)? } {
                let size = self.size(self.usage(&entry)?.bytes);
                text += &format!("{size}  {size}  {}\n", self.shown(&entry)?);
            }
        }
        Ok(text)
    }

    pub(super) fn counts(&self) -> Result<String> {
        self.allow(&["-h"])?;
        let line = |path: &Path| {
            let Usage { folders, files, bytes } = self.usage(path)?;
            Ok(format!("{folders:>12} {files:>12} {:>18} {}\n", self.size(bytes), self.shown(path)?))
        };
        self.existing(false, self.paths)?.iter().map(|path| line(path)).collect()
    }

    fn size(&self, bytes: u64) -> String {
        match bytes.checked_ilog(1024).filter(|power| *power > 0 && self.has("-h")) {
            Some(power) => {
                let unit = char::from(b" KMGTPE"[power as usize]);
                format!("{:.1} {unit}", bytes as f64 / 1024_f64.powf(power.into()))
            }
            None => bytes.to_string(),
        }
    }

    pub(super) fn test(&self) -> Result<()> {
        self.allow(&["-e", "-d", "-f", "-s", "-z"])?;
        for path in self.existing(false, self.paths)? {
            let metadata = self.entry(&path)?;
            let empty = metadata.is_dir() || metadata.len() == 0;
            let tests = [("-d", metadata.is_dir()), ("-f", metadata.is_file()), ("-s", !empty), ("-z", empty)];
            if let Some((flag, _)) = tests.iter().find(|(flag, holds)| self.has(flag) && !holds) {
                return Err(Error::invalid(format!("dfs -test {flag} is false for {}", self.shown(&path)?)));
            }
        }
        Ok(())
    }
}
