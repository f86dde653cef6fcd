//! Writing and reading on behalf of another process: all that passes between the two goes through JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_warehouse::{
    Bucketing, Delegation, Destination, Receipt, Result, Stores, Target, Transaction, WriteMode, WriteOptions,
};

use crate::support::*;

fn sent<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn delegate(transaction: &mut Transaction, destination: Destination, mode: WriteMode, keys: &[&str]) -> Delegation {
    let target = Target { destination, mode, static_values: values(keys) };
    sent(&transaction.delegate(target, WriteOptions::default()).unwrap())
}

fn attempt(delegation: &Delegation, rows: &[&str]) -> Result<Receipt> {
    let writer = delegation.writer(WriteOptions::default(), &Stores::default())?;
    let mut worker = writer.worker();
    if !rows.is_empty() {
        worker.write(&batch(rows))?;
    }
    worker.finish()?;
    writer.receipt().map(|receipt| sent(&receipt))
}

#[test]
fn only_adopted_files_are_committed_in_the_order_of_adoption() {
    let world = World::new();
    let table = sent(&create(&world.warehouse, "t", &["p"]));
    let mut transaction = world.warehouse.begin();
    let delegation = delegate(&mut transaction, Destination::Table(table.clone()), Overwrite, &[]);
    let [second, _lost, first, none] =
        [&["3,a"][..], &["9,a", "9,z"], &["1,a", "2,b"], &[]].map(|rows| attempt(&delegation, rows).unwrap());
    let late = delegation.writer(WriteOptions::default(), &Stores::default()).unwrap();
    for receipt in [first.clone(), none, second] {
        transaction.adopt(&delegation, receipt).unwrap();
    }
    assert_refused(transaction.adopt(&delegation, first), "adopted before");
    let written = transaction.commit().unwrap().remove(0);
    assert_eq!((written.rows, written.files, written.bytes), (3, 3, 6));
    assert_eq!(rows(&world.warehouse, &table), ["1,a", "3,a", "2,b"]);

    let mut worker = late.worker();
    worker.write(&batch(&["8,a"])).unwrap();
    assert!(worker.finish().is_err());
    assert_refused(attempt(&delegation, &["8,a"]), "it has ended");
    assert_eq!(tree(&table.location), ["p=a/", "p=a/part: 1", "p=a/part: 3", "p=b/", "p=b/part: 2"]);
}

#[test]
fn exports_buckets_and_empty_partitions_get_hives_files() {
    let world = World::new();
    let plain = create(&world.warehouse, "plain", &["p"]);
    let mut bucketed = define(&world.warehouse, "bucketed", &[]);
    bucketed.storage.bucketing = Some(Bucketing { columns: vec!["n".into()], sorted_by: Vec::new(), buckets: 2 });
    world.warehouse.create_table(&bucketed).unwrap();
    let mut transaction = world.warehouse.begin();
    let exported = delegate(&mut transaction, export(&world.root.join("out")), Overwrite, &[]);
    let hashed = delegate(&mut transaction, Destination::Table(bucketed.clone()), Append, &[]);
    let empty = delegate(&mut transaction, Destination::Table(plain.clone()), Overwrite, &["a"]);
    assert_refused(transaction.adopt(&empty, attempt(&exported, &["9"]).unwrap()), "another statement or target");
    let tasks = [(&exported, &["1"][..]), (&exported, &[]), (&exported, &["2"]), (&hashed, &["3"]), (&empty, &[])];
    for (delegation, rows) in tasks {
        transaction.adopt(delegation, attempt(delegation, rows).unwrap()).unwrap();
    }
    transaction.commit().unwrap();
    assert_eq!(tree(&world.root.join("out")), ["000000_0: 1", "000001_0: 2"]);
    assert_eq!(tree(&bucketed.location), ["000000_0: ", "000001_0: 3"]);
    assert_eq!(tree(&plain.location), ["p=a/"]);
}

#[test]
fn a_shared_snapshot_reads_what_the_original_holds() {
    let world = World::new();
    let table = create(&world.warehouse, "t", &["p"]);
    insert(&world.warehouse, &table, Append, &["1,a", "2,b"]).unwrap();
    let original = snapshot(&world.warehouse, &table).unwrap();
    let copy = sent(&original.share(0..original.files().len())).into_snapshot(&Stores::default());
    insert(&world.warehouse, &table, Overwrite, &["3,a"]).unwrap();
    assert_eq!(rows_of(&copy), ["1,a", "2,b"]);
    drop((copy, original));
    assert_eq!(tree(&table.location), ["p=a/", "p=a/part: 3", "p=b/", "p=b/part: 2"]);
}
