//! The catalog: one SQLite file in the warehouse, opened on first use and created on the first change.

mod ledger;
mod records;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
pub(crate) use records::Records;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::disk::{Disk, Operation};
use crate::error::{Error, Result};

pub(crate) const FILE_NAME: &str = "_catalog.sqlite";
/// The mark that tells this catalog from all others.
pub(crate) const ID: &str = "catalog id";
const VERSION: u32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);

/// Whether a change must be on the device before the call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// Files depend on it.
    Now,
    /// It is atomic, and reaches the device with the next durable change or when the catalog is closed.
    Soon,
}

#[derive(Debug)]
pub(crate) struct Catalog {
    root: PathBuf,
    pub path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Catalog {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), path: root.join(FILE_NAME), connection: Mutex::new(None) }
    }

    /// Looks at one consistent state. A catalog that does not exist yet is empty.
    pub fn read<T>(&self, look: impl FnOnce(&Records<'_>) -> Result<T>) -> Result<T> {
        let mut cached = self.connection.lock();
        let mut passing = None;
        let connection = match &mut *cached {
            Some(connection) => connection,
            None if !self.path.exists() => passing.insert(self.blame(empty())?),
            None if !self.is_writable() => passing.insert(self.blame(self.open_read_only())?),
            None => match self.open() {
                Ok(connection) => cached.insert(connection),
                // Even reading through the log takes room.
                Err(Error::Catalog { .. }) if self.is_disk_full() => passing.insert(self.blame(self.open_read_only())?),
                Err(error) => return self.blame(Err(error)),
            },
        };
        self.blame(connection.transaction().map_err(Error::from).and_then(|sql| look(&Records::new(&sql, &self.root))))
    }

    /// Makes all the changes of `edit`, or none.
    pub fn write<T>(
        &self,
        disk: &Disk,
        durability: Durability,
        edit: impl FnOnce(&Records<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut cached = self.connection.lock();
        let connection = match &mut *cached {
            Some(connection) => connection,
            None => cached.insert(disk.create_folders(&self.root).and_then(|()| self.blame(self.open()))?),
        };
        let run = || {
            let level = if durability == Durability::Now { "FULL" } else { "NORMAL" };
            connection.pragma_update(None, "synchronous", level)?;
            let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let outcome = edit(&Records::new(&sql, &self.root))?;
            disk.run(Operation::Record, &self.path, || Ok(()))?;
            sql.commit()?;
            Ok(outcome)
        };
        self.blame(run())
    }

    /// Tries `edit` and takes it back. Says whether it changed anything.
    pub fn would_change(&self, edit: impl FnOnce(&Records<'_>) -> Result<()>) -> Result<bool> {
        let Some(connection) = &mut *self.connection.lock() else { return Ok(true) };
        let run = || {
            let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let before = sql.total_changes();
            edit(&Records::new(&sql, &self.root)).map(|()| sql.total_changes() != before)
        };
        self.blame(run())
    }

    pub fn is_writable(&self) -> bool {
        [&self.root, &self.path].iter().all(|path| rustix::fs::access(*path, rustix::fs::Access::WRITE_OK).is_ok())
    }

    fn open(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        if self.version(&connection)? == 0 {
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            use_write_ahead_log(&connection)?;
            let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if self.version(&sql)? == 0 {
                create_tables(&sql)?;
            }
            sql.commit()?;
        }
        Ok(connection)
    }

    /// SQLite reads a logged database only where it can create the log, unless told that nobody is writing.
    fn open_read_only(&self) -> Result<Connection> {
        let at_rest = !log_of(&self.path).metadata().is_ok_and(|log| log.len() > 0);
        let path = self.path.to_string_lossy().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        let uri = format!("file:{path}?immutable={}", u8::from(at_rest));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(uri, flags)?;
        if self.version(&connection)? == 0 { empty() } else { Ok(connection) }
    }

    fn version(&self, connection: &Connection) -> Result<u32> {
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            found if found > VERSION => Err(Error::NewerFormat { path: self.path.clone(), found, supported: VERSION }),
            found => Ok(found),
        }
    }

    fn is_disk_full(&self) -> bool {
        rustix::fs::statvfs(&self.root).is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < 64 << 10)
    }

    /// Names the file in SQLite's errors, and the cause if that is a full disk, which SQLite may call an I/O error.
    fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Catalog { .. } if self.is_disk_full() => {
                Error::Io { action: "write", path: self.path.clone(), source: rustix::io::Errno::NOSPC.into() }
            }
            Error::Catalog { source, .. } => Error::Catalog { path: self.path.clone(), source },
            other => other,
        })
    }
}

/// The file in which the changes to the catalog at `path` wait. To sync it makes them all durable. SQLite takes no lock
/// on it, so none is lost when we close it.
pub(crate) fn log_of(path: &Path) -> PathBuf {
    path.with_file_name(format!("{FILE_NAME}-wal"))
}

/// Whether the catalog at `path` holds the commit of a transaction.
pub(crate) fn has_committed(path: &Path, transaction: &str) -> Result<bool> {
    Catalog::new(path.parent().unwrap_or(path)).read(|records| records.has_committed(transaction))
}

fn empty() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    create_tables(&connection).map(|()| connection)
}

fn create_tables(connection: &Connection) -> Result<()> {
    connection.execute_batch(include_str!("schema.sql"))?;
    Ok(connection.pragma_update(None, "user_version", VERSION)?)
}

/// When two processes make this switch at once, SQLite fails one of them without waiting.
fn use_write_ahead_log(connection: &Connection) -> Result<()> {
    let start = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            other => return Ok(other?),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Catalog { path: PathBuf::new(), source: Box::new(error) }
    }
}
