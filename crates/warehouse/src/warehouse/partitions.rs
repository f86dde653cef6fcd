//! Adding, changing, emptying and dropping partitions.

use std::collections::HashSet;

use skep_store::{Tree, concurrently, is_remote};

use super::Warehouse;
use super::tables::check_no_secret;
use crate::catalog::{Durability, Records};
use crate::commit::{Action, Change, Site};
use crate::error::{Context, Error, Result};
use crate::guard::Owner;
use crate::listing::partition_folders;
use crate::model::{Partition, PartitionValues, Table, TableKind};
use crate::update::{Update, check_unchanged};

/// How the folders of a table differ from the catalog. Both lists are sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    /// Folders that are not partitions yet.
    pub unregistered: Vec<Partition>,
    /// Partitions whose folder is gone.
    pub missing: Vec<Partition>,
}

impl Warehouse {
    /// All partitions, sorted by name as in SHOW PARTITIONS.
    pub fn partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        if table.partition_columns.is_empty() {
            return Ok(Vec::new());
        }
        self.catalog().read(|records| records.partitions(table))
    }

    /// Looks up one partition.
    pub fn partition(&self, table: &Table, values: &[Option<String>]) -> Result<Option<Partition>> {
        let name = table.checked_partition_name(values)?;
        if table.temporary { Ok(None) } else { self.catalog().read(|records| records.partition(table, &name)) }
    }

    /// Adds all (see [`Table::partition`]) or none. One that exists is passed over or is [`Error::PartitionExists`].
    pub fn add_partitions(&self, table: &Table, partitions: &[Partition], if_not_exists: bool) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        table.check_partitioned()?;
        let (mut added, tree) = (Vec::new(), self.stores().tree());
        preload(&tree, table, partitions)?;
        self.change(Durability::Soon, |records| {
            check_unchanged(records, table)?;
            let mut names = HashSet::new();
            for partition in partitions {
                let name = table.checked_partition_name(&partition.values)?;
                if records.partition(table, &name)?.is_none() && names.insert(name.clone()) {
                    added.push(partition.clone());
                } else if !if_not_exists {
                    return Err(Error::PartitionExists { table: table.name.clone(), partition: name });
                }
            }
            records.put_partitions(table, &added)
        })?;
        // Scripts put files into the new folders. A partition without one is merely empty.
        let folders = added.iter().map(|partition| &partition.location);
        let (remote, local): (Vec<_>, Vec<_>) = folders.partition(|folder| is_remote(folder));
        local.iter().for_each(|folder| drop(self.disk.create_folders(folder)));
        let _ = concurrently(&remote, |folder| match tree.entry(folder)? {
            Some(_) => Ok(()),
            None => self.stores().object(folder)?.mark_folder(),
        });
        Ok(())
    }

    /// Replaces the location and storage of a partition. Fails with [`Error::Conflict`] unless it is still `old`.
    pub fn alter_partition(&self, table: &Table, old: &Partition, new: &Partition) -> Result<()> {
        check_no_secret(&new.storage.serde_properties, &old.storage.serde_properties)?;
        self.change(Durability::Soon, |records| {
            check_unchanged(records, table)?;
            check_same(table, &existing(records, table, &new.values)?, old)?;
            records.put_partitions(table, std::slice::from_ref(new))
        })
    }

    /// Gives a partition other values. A managed table's partition in its default folder moves.
    pub fn rename_partition(&self, table: &Table, from: &[Option<String>], to: &[Option<String>]) -> Result<()> {
        table.check_partitioned()?;
        let look_up = |records: &Records<'_>| {
            let name = table.checked_partition_name(to)?;
            match records.partition(table, &name)? {
                Some(_) => Err(Error::PartitionExists { table: table.name.clone(), partition: name }),
                None => existing(records, table, from),
            }
        };
        let old = self.catalog().read(look_up)?;
        let mut new = Partition { values: to.to_vec(), ..old.clone() };
        let mut update = Update::new(self, true);
        if table.kind == TableKind::Managed && old.location == table.partition(from.to_vec()).location {
            new.location = table.partition(to.to_vec()).location;
            let ((stage, path), (_, destination)) = (update.place(table, &old)?, update.place(table, &new)?);
            if !self.disk.names_in(&destination)?.is_empty() {
                let reason =
                    format!("the partition cannot move to {}: that folder is not empty", destination.display());
                return Err(Error::Invalid(reason));
            }
            self.disk.remove_if_empty(&destination)?;
            update.guard.will_empty(&path, Owner::of(table, from));
            update.changes.push(Change { stage, path, action: Action::MoveTo(destination) });
        }
        update.commit(
            |_, _| Ok(()),
            |records| {
                check_unchanged(records, table)?;
                check_same(table, &look_up(records)?, &old)?;
                records.delete_partitions(table, std::slice::from_ref(&old))?;
                records.put_partitions(table, std::slice::from_ref(&new))
            },
        )?;
        self.remove_empty_parents(table, &[old]);
        Ok(())
    }

    /// Drops those that exist, with their files if the table is managed.
    pub fn drop_partitions(&self, table: &Table, partitions: &[PartitionValues]) -> Result<()> {
        table.check_partitioned()?;
        let partitions = self.those_that_exist(table, partitions)?;
        let delete = |records: &Records<'_>| {
            check_unchanged(records, table).and_then(|()| records.delete_partitions(table, &partitions))
        };
        if table.kind != TableKind::Managed {
            return self.change(Durability::Soon, delete);
        }
        let mut update = Update::new(self, true);
        partitions.iter().try_for_each(|partition| update.empty(table, partition, Action::Remove))?;
        update.commit(|_, _| Ok(()), delete)?;
        self.remove_empty_parents(table, &partitions);
        Ok(())
    }

    /// Removes the files of these partitions, or with `None` of the whole table. Refuses an external table.
    pub fn truncate(&self, table: &Table, partitions: Option<&[PartitionValues]>) -> Result<()> {
        if table.kind != TableKind::Managed {
            let reason = format!("cannot truncate `{}`, which is not a managed table", table.name);
            return Err(Error::Invalid(reason));
        }
        let partitions = match partitions {
            Some(values) => self.those_that_exist(table, values)?,
            None if table.partition_columns.is_empty() => vec![table.partition(Vec::new())],
            None => self.partitions(table)?,
        };
        let mut update = Update::new(self, !table.temporary);
        partitions.iter().try_for_each(|partition| update.empty(table, partition, Action::Replace(Vec::new())))?;
        update.commit(|_, _| Ok(()), |records| check_unchanged(records, table))
    }

    /// Compares the table's folders with the catalog, for MSCK. Changes nothing.
    pub fn discover_partitions(&self, table: &Table) -> Result<Discovery> {
        if table.partition_columns.is_empty() {
            return Ok(Discovery::default());
        }
        let compare = || {
            let tree = self.stores().tree();
            let (known, mut unregistered) = (self.partitions(table)?, partition_folders(&tree, table)?);
            let values: HashSet<_> = known.iter().map(|partition| &partition.values).collect();
            let locations: HashSet<_> = known.iter().map(|partition| &partition.location).collect();
            unregistered.retain(|found| !values.contains(&found.values) && !locations.contains(&found.location));
            preload(&tree, table, &known)?;
            let mut missing = Vec::new();
            for partition in known {
                let exists = tree.is(&partition.location, |_| true).context("inspect", &partition.location)?;
                missing.extend((!exists).then_some(partition));
            }
            Ok(Discovery { unregistered, missing })
        };
        Site::new(&table.location, &self.disk)?.read(compare).map(|(found, _)| found)
    }

    fn those_that_exist(&self, table: &Table, partitions: &[PartitionValues]) -> Result<Vec<Partition>> {
        let names = partitions.iter().map(|values| table.checked_partition_name(values));
        let names = names.collect::<Result<std::collections::BTreeSet<_>>>()?;
        self.catalog()
            .read(|records| names.iter().filter_map(|name| records.partition(table, name).transpose()).collect())
    }

    /// Removes `day=1` when its last `zone=…` has gone.
    fn remove_empty_parents(&self, table: &Table, partitions: &[Partition]) {
        let inside = |folder: &&std::path::Path| folder.starts_with(&table.location) && *folder != table.location;
        let parents = partitions.iter().flat_map(|partition| partition.location.ancestors().skip(1).take_while(inside));
        let parents: Vec<_> = parents.filter(|folder| !is_remote(folder)).collect();
        let Some(site) = Site::new(&table.location, &self.disk).ok().filter(|_| !parents.is_empty()) else { return };
        // Sharing the lock keeps out a commit that counts on such a folder.
        let _ = site
            .read(|| Ok::<_, Error>(parents.iter().filter(|folder| self.disk.remove_if_empty(folder).is_ok()).count()));
    }
}

fn preload(tree: &Tree, table: &Table, partitions: &[Partition]) -> Result<()> {
    let folders: Vec<_> = partitions.iter().map(|partition| partition.location.as_path()).collect();
    tree.preload_all(&table.location, &folders).context("list the partitions of", &table.location)
}

fn check_same(table: &Table, now: &Partition, old: &Partition) -> Result<()> {
    if now == old {
        return Ok(());
    }
    Err(Error::Conflict {
        what: format!("partition {} of `{}` was altered", table.partition_name(&old.values), table.name),
    })
}

fn existing(records: &Records<'_>, table: &Table, values: &[Option<String>]) -> Result<Partition> {
    let partition = table.checked_partition_name(values)?;
    records.partition(table, &partition)?.ok_or_else(|| Error::NoSuchPartition { table: table.name.clone(), partition })
}
