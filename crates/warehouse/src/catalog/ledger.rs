//! The catalog's record of transactions and marks.

use std::path::{Path, PathBuf};

use rusqlite::OptionalExtension;

use super::Records;
use crate::error::{Error, Result};

/// How long a settled commit is remembered: longer than any file system holds back the renaming of its intent.
const REMEMBER_SECONDS: i64 = 24 * 60 * 60;

impl Records<'_> {
    pub fn note_stage(&self, transaction: &str, site: &Path) -> Result<()> {
        self.run("INSERT OR IGNORE INTO stages VALUES (?, ?)", (transaction, self.store_path(site)?))
    }

    pub fn forget_stage(&self, transaction: &str, site: &Path) -> Result<()> {
        self.run("DELETE FROM stages WHERE transaction_id = ? AND site = ?", (transaction, self.store_path(site)?))
    }

    /// Each transaction with a site in which it may have a stage.
    pub fn stages(&self) -> Result<Vec<(String, PathBuf)>> {
        self.rows("SELECT transaction_id, site FROM stages", (), |row| Ok((row.get(0)?, self.load_path(row.get(1)?))))
    }

    pub fn commit(&self, transaction: &str) -> Result<()> {
        if self.has_committed(&revocation(transaction))? {
            return Err(Error::Conflict { what: "another job took this one for dead".into() });
        }
        self.run(
            "DELETE FROM commits
             WHERE time < unixepoch() - ? AND transaction_id NOT IN (SELECT transaction_id FROM stages)",
            [REMEMBER_SECONDS],
        )?;
        self.run("INSERT INTO commits VALUES (?, unixepoch())", [transaction])
    }

    pub fn has_committed(&self, transaction: &str) -> Result<bool> {
        Ok(self.sql.prepare("SELECT 1 FROM commits WHERE transaction_id = ?")?.exists([transaction])?)
    }

    /// Returns whether it has committed. A lock in a bucket can be taken from a process that then wakes up.
    pub fn revoke_unless_committed(&self, transaction: &str) -> Result<bool> {
        let has_committed = self.has_committed(transaction)?;
        if !has_committed {
            self.run("INSERT OR IGNORE INTO commits VALUES (?, unixepoch())", [revocation(transaction)])?;
        }
        Ok(has_committed)
    }

    pub fn mark(&self, key: &str) -> Result<Option<String>> {
        Ok(self.sql.query_row("SELECT value FROM marks WHERE key = ?", [key], |row| row.get(0)).optional()?)
    }

    pub fn set_mark(&self, key: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => self.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", [key, value]),
            None => self.run("DELETE FROM marks WHERE key = ?", [key]),
        }
    }
}

fn revocation(transaction: &str) -> String {
    format!("{transaction} revoked")
}
