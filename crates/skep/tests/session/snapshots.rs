//! A statement sees each table as it was at one moment, however often it scans it.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::{rows, session};

#[test]
fn scans_of_one_table_agree_while_another_session_overwrites_it() {
    let (mut session, _folder) = session();
    let overwrite =
        |n: u32| format!("insert overwrite table t partition (p) values ({n}, 'a'), ({n}, 'b'), ({n}, 'c')");
    let tables = "create table t (n int) partitioned by (p string); create table a (n int); create table b (n int)";
    session.execute(&format!("{tables}; {}", overwrite(0))).unwrap();
    let (mut writer, done) = (session.fork().unwrap(), AtomicBool::new(false));
    let scripts = [
        "select n from t where p = 'a' union all select n from t where p = 'b'",
        "from t insert overwrite table a select n where p = 'a' insert overwrite table b select n where p = 'b';
         select n from a union all select n from b",
    ];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for n in 1..20 {
                writer.execute(&overwrite(n)).inspect_err(|_| done.store(true, Ordering::SeqCst)).unwrap();
            }
            done.store(true, Ordering::SeqCst);
        });
        while !done.load(Ordering::SeqCst) {
            for script in scripts {
                let seen = rows(&mut session, script);
                assert!(seen.len() == 2 && seen[0] == seen[1], "{script}: {seen:?}");
            }
        }
    });
}
