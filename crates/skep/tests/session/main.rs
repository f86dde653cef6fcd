//! The library's front door, tested as a caller uses it.
#![cfg(test)]

mod compact;
mod convert;
mod definitions;
mod embedding;
mod explain;
mod extending;
mod results;
mod scans;
mod snapshots;
mod threads;

use skep::Session;
use tempfile::TempDir;

/// A session on a scratch warehouse. `${folder}` is a folder beside it.
fn session() -> (Session, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Session::open(folder.path().join("warehouse")).unwrap();
    session.settings_mut().set("hivevar:folder", folder.path().to_str().unwrap()).unwrap();
    (session, folder)
}

/// The rows of a script's last result, with a tab between values.
#[track_caller]
fn rows(session: &mut Session, script: &str) -> Vec<String> {
    let outcome = session.execute(script).unwrap_or_else(|error| panic!("{error}"));
    outcome.results.last().unwrap().to_text().unwrap().iter().map(|row| row.join("\t")).collect()
}
