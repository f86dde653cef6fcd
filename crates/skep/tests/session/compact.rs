//! Merging while others write, and when the disk fails.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use skep::Session;
use skep::warehouse::{Observer, Operation};

use crate::{rows, session};

const TWO_FILES: &str = "create table t (n int) stored as orc; insert into t values (1); insert into t values (2)";

/// Runs a script in another session when the merged file is first written, which is after its sources were listed.
struct Meanwhile(Mutex<Option<(Session, &'static str)>>);

impl Observer for Meanwhile {
    fn before(&self, operation: Operation, path: &Path) -> io::Result<()> {
        if operation == Operation::Write
            && path.ends_with("warehouse/t")
            && let Some((mut other, script)) = self.0.lock().unwrap().take()
        {
            other.execute(script).unwrap();
        }
        Ok(())
    }
}

#[test]
fn what_another_job_does_meanwhile_stands() {
    for (script, merges, wanted) in [
        ("insert into t values (3)", true, &["1", "2", "3"][..]),
        ("insert overwrite table t values (3)", false, &["3"]),
    ] {
        let (mut session, folder) = session();
        session.execute(TWO_FILES).unwrap();
        let meanwhile = Meanwhile(Mutex::new(Some((session.fork().unwrap(), script))));
        let merger = session.fork().unwrap().with_observer(Arc::new(meanwhile));
        let outcome = merger.compact(folder.path().join("warehouse/t"), &Default::default());
        assert_eq!(outcome.map(|done| done.files_before).ok(), merges.then_some(2));
        assert_eq!(rows(&mut session, "select n from t order by n"), wanted);
    }
}

/// Lets so many operations pass, and fails all after them.
struct FailsAfter(usize, AtomicUsize);

impl Observer for FailsAfter {
    fn before(&self, _: Operation, _: &Path) -> io::Result<()> {
        if self.1.fetch_add(1, SeqCst) < self.0 { Ok(()) } else { Err(io::Error::other("the disk is gone")) }
    }
}

#[test]
fn a_failure_at_any_step_leaves_each_row_once() {
    let (mut session, folder) = session();
    session.execute(TWO_FILES).unwrap();
    let merged = (0..200).find_map(|passed| {
        let merger = session.fork().unwrap().with_observer(Arc::new(FailsAfter(passed, AtomicUsize::new(0))));
        let outcome = merger.compact(folder.path().join("warehouse/t"), &Default::default());
        assert_eq!(rows(&mut session, "select n from t"), ["1", "2"], "after {passed} operations");
        outcome.ok()
    });
    assert!(merged.is_some());
    assert_eq!(rows(&mut session, "select count(distinct input__file__name) from t"), ["1"]);
}

#[test]
fn rows_keep_their_order_when_threads_share_a_merge() {
    let (mut session, folder) = session();
    session.execute("set skep.threads=3; create table t (n int) stored as parquet").unwrap();
    let numbers = "select explode(split(space(999), ' ')) as x";
    for file in 0..5 {
        let rows = format!("select {file} from ({numbers}) a lateral view explode(split(space(89), ' ')) b as y");
        session.execute(&format!("insert into t {rows}")).unwrap();
    }
    let done = session.compact(folder.path().join("warehouse/t"), &Default::default()).unwrap();
    assert_eq!((done.files_before, done.files_after), (5, 1));
    let found = rows(&mut session, "select n from t");
    assert!(found.len() == 450_000 && found.is_sorted());
}
