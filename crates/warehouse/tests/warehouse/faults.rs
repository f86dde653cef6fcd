//! For each kind of statement and every N: fail the Nth file operation, and separately be killed there. Also the order
//! of the syncs.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use skep_warehouse::{Destination, Error, Observer, Operation, Result, Table, Transfer, Warehouse};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// This operation fails.
    Once,
    /// This and all later ones fail, as when a disk goes away.
    Lasting,
    Kill,
}

struct Saboteur {
    at: usize,
    fault: Fault,
    exchange: bool,
    seen: AtomicUsize,
}

impl Observer for Saboteur {
    fn before(&self, operation: Operation, _: &Path) -> io::Result<()> {
        let count = self.seen.fetch_add(1, Ordering::SeqCst);
        if count == self.at && self.fault == Fault::Kill {
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)?;
        }
        if count == self.at || count > self.at && self.fault == Fault::Lasting {
            return Err(io::ErrorKind::StorageFull.into());
        }
        if operation == Operation::Exchange && !self.exchange {
            Err(io::ErrorKind::InvalidInput.into())
        } else {
            Ok(())
        }
    }
}

fn sabotaged(root: &Path, at: usize, fault: Fault, exchange: bool) -> (Warehouse, Arc<Saboteur>) {
    let saboteur = Arc::new(Saboteur { at, fault, exchange, seen: AtomicUsize::new(0) });
    (open(root).with_observer(saboteur.clone()), saboteur)
}

fn bare(warehouse: &Warehouse, root: &Path) -> Table {
    Table { location: root.join("lake/bare"), ..define(warehouse, "bare", &["p"]) }
}

/// `parted` has a partition outside its folder, and `flat` has two files. Each has a hidden file too.
fn populate() -> World {
    let world = World::new();
    let warehouse = &world.warehouse;
    let (parted, flat) = (create(warehouse, "parted", &["p"]), create(warehouse, "flat", &[]));
    let outside =
        skep_warehouse::Partition { location: world.root.join("outside"), ..parted.partition(values(&["o"])) };
    let partitions = [parted.partition(values(&["a"])), parted.partition(values(&["b"])), outside];
    warehouse.add_partitions(&parted, &partitions, false).unwrap();
    let files =
        ["house/parted/p=a/1", "house/parted/p=b/2", "outside/3", "house/flat/4", "house/flat/5", "inbox/6", "inbox/7"];
    for file in files.into_iter().chain(["lake/bare/p=a/part-8"]) {
        world.file(file, &file[file.len() - 1..]);
    }
    world.file("house/flat/_notes", "kept");
    world.file("house/parted/p=a/_notes", "kept");
    assert_eq!(rows(warehouse, &flat), ["4", "5"]);
    world
}

type Statement = fn(&Warehouse, &Path) -> Result<()>;

/// Everything that a user could see: the catalog, each table's rows, and all files and folders.
fn state(root: &Path) -> Vec<String> {
    let warehouse = open(root);
    let mut seen = vec![format!("mark {:?}", warehouse.mark("job").unwrap())];
    for table in warehouse.table_names("default").unwrap() {
        let snapshot = snapshot(&warehouse, &get(&warehouse, &table)).unwrap();
        let partitions: Vec<_> = snapshot.partitions().iter().map(|partition| &partition.values).collect();
        seen.push(format!("{table} {partitions:?} {:?}", rows_of(&snapshot)));
    }
    let folder = warehouse.snapshot_folder(&bare(&warehouse, root), |all| Ok::<_, Error>(vec![true; all.len()]));
    seen.push(format!("bare {:?}", rows_of(&folder.unwrap())));
    // A crash at the very start or end may leave an empty folder, which holds nothing and means nothing.
    seen.extend(tree(root).into_iter().filter(|entry| !entry.ends_with('/') || entry.contains("skep")));
    seen
}

/// Recovers by fits and starts: each attempt is cut off a little later than the last.
fn recover_badly(root: &Path, exchange: bool) {
    for at in (0..12).step_by(3) {
        let (warehouse, _) = sabotaged(root, at, Fault::Lasting, exchange);
        let _ = warehouse.table(&name("flat"));
        let _ = warehouse.snapshot_folder(&bare(&warehouse, root), |_| Ok::<_, Error>(Vec::new()));
    }
}

fn prove(test: &str, exchange: bool, statement: Statement) {
    if let Some(orders) = orders() {
        let root = Path::new(&orders[0]);
        return statement(&sabotaged(root, orders[1].parse().unwrap(), Fault::Kill, exchange).0, root).unwrap();
    }
    let clean = populate();
    let old = state(&clean.root);
    let (warehouse, counter) = sabotaged(&clean.root, usize::MAX, Fault::Once, exchange);
    statement(&warehouse, &clean.root).unwrap();
    let left: Vec<_> = tree(&clean.root).into_iter().filter(|entry| entry.contains("stage-")).collect();
    let new = state(&clean.root);
    assert!(new != old && left.is_empty(), "{left:?}");
    for at in 0..counter.seen.load(Ordering::SeqCst) {
        // A failure must leave everything as it was, so one world serves until the statement succeeds.
        let mut world = populate();
        for fault in [Fault::Once, Fault::Lasting, Fault::Kill] {
            let root = &world.root.clone();
            let outcome = (fault != Fault::Kill).then(|| statement(&sabotaged(root, at, fault, exchange).0, root));
            if fault == Fault::Kill {
                let status = child(test, &[root.to_str().unwrap(), &at.to_string()]).status().unwrap();
                assert!(status.signal() == Some(9) || status.success(), "{status}");
                recover_badly(root, exchange);
            }
            let now = state(root);
            match outcome {
                Some(Ok(()) | Err(Error::NotDurable { .. })) => assert_eq!(now, new, "{fault:?} at {at}"),
                Some(Err(_)) => assert_eq!(now, old, "{fault:?} at {at}"),
                None => assert!(now == old || now == new, "{fault:?} at {at}: {now:#?}\n{old:#?}\n{new:#?}"),
            }
            if now == old && fault == Fault::Kill {
                statement(&sabotaged(root, usize::MAX, fault, exchange).0, root).unwrap();
                assert_eq!(state(root), new, "the run after {fault:?} at {at}");
            } else if now == new && fault != Fault::Kill {
                world = populate();
            }
        }
    }
}

macro_rules! proofs {
    ($($test:ident($exchange:literal): $statement:expr;)*) => {$(
        #[test]
        fn $test() {
            prove(concat!("faults::", stringify!($test)), $exchange, $statement);
        }
    )*};
}

fn overwrite_partitions(warehouse: &Warehouse, _: &Path) -> Result<()> {
    insert(warehouse, &get(warehouse, "parted"), Overwrite, &["10,a", "11,c", "12,o"]).map(drop)
}

fn overwrite_table(warehouse: &Warehouse, _: &Path) -> Result<()> {
    insert(warehouse, &get(warehouse, "flat"), Overwrite, &["10"]).map(drop)
}

proofs! {
    overwrite(true): overwrite_partitions;
    overwrite_without_exchange(false): overwrite_partitions;
    overwrite_whole(true): overwrite_table;
    overwrite_whole_without_exchange(false): overwrite_table;
    append_with_a_mark(true): |warehouse, _| {
        warehouse.mark_next_change(Some(("job".into(), "done".into())));
        insert(warehouse, &get(warehouse, "parted"), Append, &["10,a", "11,c"]).map(drop)
    };
    append_of_one_file(true): |warehouse, _| insert(warehouse, &get(warehouse, "parted"), Append, &["10,a"]).map(drop);
    multi_insert(true): |warehouse, root| {
        let mut transaction = warehouse.begin();
        stage(&mut transaction, Destination::Table(get(warehouse, "parted")), Overwrite, &["10,a"])?;
        stage(&mut transaction, Destination::Table(get(warehouse, "flat")), Append, &["11"])?;
        stage(&mut transaction, export(&root.join("out/deep")), Overwrite, &["12"])?;
        transaction.commit().map(drop)
    };
    create_from_a_query(true): |warehouse, _| {
        write(warehouse, Destination::NewTable(define(warehouse, "made", &[])), Append, &["10"]).map(drop)
    };
    load_by_moving(true): |warehouse, root| {
        warehouse.load(&get(warehouse, "parted"), &values(&["a"]), &root.join("inbox"), Transfer::Move, Overwrite)
    };
    drop_table(true): |warehouse, _| warehouse.drop_table(&name("parted"));
    drop_partition(true): |warehouse, _| warehouse.drop_partitions(&get(warehouse, "parted"), &[values(&["a"])]);
    rename_table(true): |warehouse, _| warehouse.rename_table(&name("parted"), &name("renamed"));
    rename_partition(true): |warehouse, _| {
        warehouse.rename_partition(&get(warehouse, "parted"), &values(&["a"]), &values(&["z"]))
    };
    bare_folder_with_its_source_list(true): |warehouse, root| {
        let (mut transaction, table) = (warehouse.begin(), bare(warehouse, root));
        transaction.hold_sources(&table.location)?;
        transaction.put_sources(&table.location, b"list")?;
        io::Write::write_all(&mut transaction.attach(&table.location, "_rejects", "bad")?, b"line").unwrap();
        stage(&mut transaction, Destination::Folder(table), Overwrite, &["10,a", "11,b"])?;
        transaction.commit().map(drop)
    };
}

/// The system tells of a failed write once, and a large file is first synced while it grows.
#[test]
fn a_large_write_fails_if_only_its_first_sync_does() {
    struct FirstSyncFails(AtomicUsize);
    impl Observer for FirstSyncFails {
        fn before(&self, operation: Operation, _: &Path) -> io::Result<()> {
            let fails = operation == Operation::Sync && self.0.fetch_add(1, Ordering::SeqCst) == 0;
            if fails { Err(io::Error::other("bad sector")) } else { Ok(()) }
        }
    }
    let (world, observer) = (populate(), Arc::new(FirstSyncFails(AtomicUsize::new(0))));
    let (before, warehouse) = (state(&world.root), open(&world.root).with_observer(observer.clone()));
    let mut transaction = warehouse.begin();
    stage(&mut transaction, Destination::Table(get(&warehouse, "flat")), Append, &["1000000000"; 200_000]).unwrap();
    let mut looks = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(looks.any(|_| observer.0.load(Ordering::SeqCst) > 0), "nothing was synced before the commit");
    assert_refused(transaction.commit(), "bad sector");
    assert_eq!(state(&world.root), before);
}

/// Notes the syncs and renames, each with its path.
#[derive(Default)]
struct Witness(Mutex<Vec<(Operation, PathBuf)>>);

impl Observer for Witness {
    fn before(&self, operation: Operation, path: &Path) -> io::Result<()> {
        let matters = matches!(operation, Operation::Sync | Operation::Rename);
        self.0.lock().unwrap().extend(matters.then(|| (operation, path.to_owned())));
        Ok(())
    }
}

#[test]
fn a_file_is_synced_before_it_is_renamed_and_its_folder_afterwards() {
    for (rows, folder, has_intent) in
        [(&["10,a"][..], "p=a", false), (&["10,c"], "p=c", true), (&["10,a", "11,b"], "p=b", true)]
    {
        let (world, witness) = (populate(), Arc::new(Witness::default()));
        let warehouse = open(&world.root).with_observer(witness.clone());
        insert(&warehouse, &get(&warehouse, "parted"), Append, rows).unwrap();
        let seen = witness.0.lock().unwrap();
        let (before, after) = seen.split_at(seen.iter().position(|(it, _)| *it == Operation::Rename).unwrap());
        let synced = |part: &[(Operation, PathBuf)], end: &Path| {
            part.iter().any(|(operation, path)| *operation == Operation::Sync && path.ends_with(end))
        };
        assert!(synced(before, &after[0].1) && synced(after, folder.as_ref()), "{seen:#?}");
        // With an intent, the catalog's own commit syncs its log.
        assert_eq!(
            ["intent", "_catalog.sqlite-wal"].map(|name| synced(before, name.as_ref())),
            [has_intent, !has_intent]
        );
    }
}
