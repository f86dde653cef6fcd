//! The guard rails: an overwrite or a drop never removes what is not its own target's data.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use skep_store::{Entry, Tree, is_hidden, is_remote};

use crate::catalog::{self, Records};
use crate::commit::{SOURCES, STATE};
use crate::disk::resolve;
use crate::error::{Context, Error, Result};
use crate::layout::parse_folder_name;
use crate::model::{Table, TableKind, TableName};

/// A table's or a partition's right to a folder.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub table: TableName,
    pub managed: bool,
    pub partition: Option<String>,
}

/// On whose behalf a folder is emptied.
#[derive(Clone, Debug)]
pub(crate) enum Owner {
    /// A table of the catalog, as a whole.
    Table(TableName),
    /// One of its partitions, by name.
    Partition(TableName, String),
    /// A temporary table.
    Temporary,
    /// Nobody: the folder may hold only data files.
    Folder,
    /// Nobody: the folder may hold only an earlier export.
    Export,
}

impl Owner {
    pub fn of(table: &Table, values: &[Option<String>]) -> Self {
        match values {
            _ if table.temporary => Self::Temporary,
            [] => Self::Table(table.name.clone()),
            _ => Self::Partition(table.name.clone(), table.partition_name(values)),
        }
    }
}

/// The folders that one statement would empty, and what it must spare.
#[derive(Debug, Default)]
pub(crate) struct Guard {
    removals: Vec<(PathBuf, Owner)>,
    inputs: Vec<PathBuf>,
}

const MOVE_IT: &str = "give the table a folder of its own, or make it EXTERNAL to drop it and leave the files";
const ELSEWHERE: &str = "write to a folder that holds nothing else";

impl Guard {
    pub fn will_empty(&mut self, folder: &Path, owner: Owner) {
        self.removals.push((folder.into(), owner));
    }

    /// Spares a file or folder that the statement reads raw input from.
    pub fn spare(&mut self, input: &Path) {
        self.inputs.push(input.into());
    }

    pub fn is_idle(&self) -> bool {
        self.removals.is_empty()
    }

    /// Lists what [`check`](Self::check) will look at in a bucket, so that the catalog need not wait for that.
    pub fn preload(&self, tree: &Tree) -> Result<()> {
        let folders: Vec<_> =
            self.removals.iter().map(|(folder, _)| folder.as_path()).filter(|it| is_remote(it)).collect();
        let Some(first) = folders.first() else { return Ok(()) };
        let root = first.ancestors().find(|folder| !is_partition_folder(folder)).unwrap_or(first);
        tree.preload_all(root, &folders).context("list", root)
    }

    pub fn check(&self, records: &Records<'_>, tree: &Tree, warehouse: &Path) -> Result<()> {
        let mut survey = None;
        for (folder, owner) in &self.removals {
            let names = tree.names(folder).context("list", folder)?;
            if names.iter().all(|name| name == STATE) && !tree.is(folder, Entry::is_file).context("inspect", folder)? {
                continue;
            }
            let survey = match &survey {
                Some(survey) => survey,
                None => survey.insert(Survey::new(self, records)?),
            };
            // A link is replaced and not followed, so it is judged where it lies.
            let real = match (folder.parent(), folder.file_name()) {
                (Some(parent), Some(name)) if !is_remote(folder) => resolve(parent)?.join(name),
                _ => folder.clone(),
            };
            let refuse = |holds, help| Err(Error::Guarded { folder: folder.clone(), holds, help });
            if warehouse.starts_with(&real) {
                return refuse("the warehouse".into(), MOVE_IT);
            } else if let Some(claim) = survey.rival(&real, owner) {
                let part = claim.partition.as_ref().map(|name| format!("partition {name} of ")).unwrap_or_default();
                return refuse(format!("data of {part}table `{}`", claim.table), MOVE_IT);
            } else if let Some((input, ())) = below(&survey.inputs, &real).next() {
                return refuse(format!("this job's input, {}", input.display()), ELSEWHERE);
            } else if let Some(inner) = survey.foreign_target(tree, &real).context("list", folder)? {
                return refuse(format!("another table or warehouse, {}", inner.display()), MOVE_IT);
            } else if let Some(name) = names.iter().find(|name| is_unrelated(tree, folder, name, owner)) {
                return refuse(format!("{}, which is not an earlier output", name.display()), ELSEWHERE);
            }
        }
        Ok(())
    }
}

/// Who has a right to which folder.
struct Survey<'a> {
    claims: BTreeMap<PathBuf, Vec<Claim>>,
    inputs: BTreeMap<PathBuf, ()>,
    /// The tables and partitions that the statement itself empties.
    leaving: HashSet<(&'a TableName, Option<&'a str>)>,
}

impl<'a> Survey<'a> {
    fn new(guard: &'a Guard, records: &Records<'_>) -> Result<Self> {
        let leaving: HashSet<_> = (guard.removals.iter())
            .filter_map(|(_, owner)| match owner {
                Owner::Table(table) => Some((table, None)),
                Owner::Partition(table, name) => Some((table, Some(name.as_str()))),
                _ => None,
            })
            .collect();
        let mut found = records.claims()?;
        // A partition with a location of its own may lie in or around the default folder of its sibling.
        let placed = found.iter().map(|(_, claim)| claim).filter(|claim| claim.partition.is_some());
        let emptied: HashSet<_> = leaving.iter().map(|&(table, _)| table).collect();
        let tables: HashSet<_> =
            placed.map(|claim| claim.table.clone()).filter(|name| emptied.contains(name)).collect();
        for name in tables {
            let table = records.existing_table(&name)?;
            for partition in records.partitions(&table)? {
                let (managed, own) = (table.kind == TableKind::Managed, table.partition_name(&partition.values));
                found.push((partition.location, Claim { table: name.clone(), managed, partition: Some(own) }));
            }
        }
        let mut claims = BTreeMap::<_, Vec<_>>::new();
        for (path, claim) in found {
            claims.entry(resolve(&path)?).or_default().push(claim.clone());
            claims.entry(path).or_default().push(claim);
        }
        let inputs = guard.inputs.iter().map(|input| Ok((resolve(input)?, ()))).collect::<Result<_>>()?;
        Ok(Self { claims, inputs, leaving })
    }

    /// A claim that emptying `folder` would violate.
    fn rival(&self, folder: &Path, owner: &Owner) -> Option<&Claim> {
        let own = match owner {
            Owner::Table(table) | Owner::Partition(table, _) => Some(table),
            _ => None,
        };
        let stays = |claim: &&Claim| {
            !self.leaving.contains(&(&claim.table, None))
                && !self.leaving.contains(&(&claim.table, claim.partition.as_deref()))
        };
        // An external table at the very same folder is only another way to read the same files.
        let within = below(&self.claims, folder).flat_map(|(path, claims)| {
            let own_partition = move |claim: &Claim| Some(&claim.table) == own && claim.partition.is_some();
            let other_managed = move |claim: &Claim| Some(&claim.table) != own && claim.managed;
            claims.iter().filter(move |claim| path != folder || own_partition(claim) || other_managed(claim))
        });
        // The partitions in default folders have no claims of their own.
        let around = folder.ancestors().take_while(|inner| is_partition_folder(inner)).filter_map(Path::parent);
        let around = around.filter_map(|outer| self.claims.get(outer)).flatten();
        within.chain(around.filter(|claim| claim.managed && Some(&claim.table) != own)).find(stays)
    }

    /// A folder further down that another warehouse, or a load outside the catalog, has marked as its own.
    fn foreign_target(&self, tree: &Tree, folder: &Path) -> std::io::Result<Option<PathBuf>> {
        if folder.is_symlink() {
            return Ok(None);
        }
        for name in tree.names(folder)? {
            let inner = folder.join(&name);
            if name == catalog::FILE_NAME {
                return Ok(Some(folder.into()));
            } else if name == STATE || !tree.is(&inner, Entry::is_dir)? {
                continue;
            } else if tree.is(&inner.join(STATE).join(SOURCES), |_| true)? && !self.claims.contains_key(&inner) {
                return Ok(Some(inner));
            } else if let Some(found) = self.foreign_target(tree, &inner)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// The entries at or under `folder`.
fn below<'a, T>(map: &'a BTreeMap<PathBuf, T>, folder: &Path) -> impl Iterator<Item = (&'a PathBuf, &'a T)> {
    map.range(folder.to_owned()..).take_while(move |(path, _)| path.starts_with(folder))
}

fn is_partition_folder(path: &Path) -> bool {
    path.file_name().and_then(OsStr::to_str).and_then(parse_folder_name).is_some()
}

/// Where no table vouches for a folder's files, only the names that Hive, Spark and skep give their outputs do.
fn is_unrelated(tree: &Tree, folder: &Path, name: &OsStr, owner: &Owner) -> bool {
    let text = name.to_string_lossy();
    let (task, attempt) = text.split_once('_').unwrap_or_default();
    let hives =
        task.len() == 6 && task.bytes().all(|byte| byte.is_ascii_digit()) && attempt.starts_with(char::is_numeric);
    let output = hives || text.strip_prefix("part-").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let related = match owner {
        Owner::Export => output,
        Owner::Folder => output || text.ends_with(".parquet") || text.ends_with(".orc"),
        _ => return false,
    };
    !is_hidden(name) && (!related || tree.is(&folder.join(name), Entry::is_dir).unwrap_or(true))
}
