//! One task's share of a scan on a cluster: the files that the driver gives it, and what it says of them.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_store::FoundFile;
use skep_text::{Fault, Policy, ReadOptions, Reject, RejectSink, Report, TextScan};
use skep_warehouse::{FileFormat, SharedSnapshot};

use super::listing::{of_size, replace_scans};
use super::reader::text_input;
use super::{Listed, Source, TextFile, TextPass};
use crate::{Environment, Result};

/// The most rejected text that a task holds for the driver.
const MAX_REJECTED_BYTES: usize = 512 << 20;

/// A file of a scan, or some of its bytes.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub file: usize,
    pub part: Option<Range<u64>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Share {
    files: Files,
    parts: Vec<Option<Range<u64>>>,
}

#[derive(Serialize, Deserialize)]
enum Files {
    Table(SharedSnapshot),
    Text { files: Vec<TextFile>, is_strict: bool },
    Columnar(Vec<FoundFile>),
}

/// What a scan in a task has beside its files.
#[derive(Default)]
pub(super) struct Dealt {
    parts: Vec<Option<Range<u64>>>,
    rejects: Arc<Rejects>,
}

impl Dealt {
    pub fn part(&self, file: usize) -> Option<Range<u64>> {
        self.parts.get(file)?.clone()
    }
}

/// What became of the lines of a share.
#[derive(Serialize, Deserialize)]
pub(crate) struct Findings {
    pub report: Report,
    pub rejects: Vec<Rejected>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rejected {
    pub input: String,
    pub line: u64,
    fault: Fault,
    reason: String,
    bytes: Vec<u8>,
}

/// With their size.
#[derive(Default)]
struct Rejects(Mutex<(Vec<Rejected>, usize)>);

impl RejectSink for Rejects {
    fn reject(&self, &Reject { input, line, fault, reason, bytes }: &Reject<'_>) -> io::Result<()> {
        let (all, size) = &mut *self.0.lock();
        *size += size_of::<Rejected>() + input.len() + reason.len() + bytes.len();
        if *size > MAX_REJECTED_BYTES {
            let limit = MAX_REJECTED_BYTES >> 20;
            let help = "help: see that the format is right, or lower skep.cluster.task.size";
            let message = format!("a task rejected over {limit} MB, last {input}:{line}: {reason}\n{help}");
            return Err(io::Error::other(message));
        }
        all.push(Rejected { input: input.into(), line, fault, reason: reason.into(), bytes: bytes.into() });
        Ok(())
    }
}

/// What messages call a part of a file whose reading starts at `first`. A later part cannot know its lines' numbers.
pub(super) fn part_name(name: &str, part: Option<&Range<u64>>, first: u64) -> String {
    match part {
        Some(part) if part.start > first => format!("{name} (after byte {})", part.start),
        _ => name.to_owned(),
    }
}

/// The driver's side.
impl Listed {
    /// `None` unless it reads text that only this process has.
    pub fn private_text_is_small(&self) -> Option<bool> {
        let Source::Text(pass) = self.source.as_ref() else { return None };
        pass.is_private.then_some(pass.size.is_some())
    }

    pub fn has_files(&self) -> bool {
        match self.source.as_ref() {
            Source::Table { .. } | Source::Columnar { .. } | Source::Text(_) => true,
            Source::Rows(_) | Source::Received { .. } => false,
        }
    }

    /// Whether it is to be read by several tasks of about `task_bytes`.
    pub fn can_be_dealt(&self, task_bytes: u64) -> bool {
        self.bytes > task_bytes && !self.in_order
    }

    /// The bytes to read of each file.
    pub fn extents(&self) -> Vec<Range<u64>> {
        match self.source.as_ref() {
            Source::Text(pass) => pass.files.iter().map(TextFile::extent).collect(),
            Source::Columnar { files, .. } => files.iter().map(|file| 0..file.size).collect(),
            _ => self.snapshot.iter().flat_map(|snapshot| snapshot.files()).map(|file| 0..file.size).collect(),
        }
    }

    pub fn is_divisible(&self, file: usize, environment: &Environment) -> Result<bool> {
        Ok(match (self.source.as_ref(), &self.snapshot) {
            (Source::Text(pass), _) => pass.files[file].input(&pass.stores, None).is_divisible(&pass.options.format)?,
            (Source::Table { table, .. }, Some(snapshot)) => {
                let storage = &snapshot.partitions()[snapshot.files()[file].partition].storage;
                match storage.format(table, &environment.classes)? {
                    FileFormat::Text(format) => text_input(snapshot, file, None).is_divisible(&format)?,
                    FileFormat::Orc | FileFormat::Parquet => true,
                }
            }
            _ => true,
        })
    }

    pub fn share(&self, pieces: &[Piece]) -> Share {
        let indexes = pieces.iter().map(|piece| piece.file);
        let files = match (self.source.as_ref(), &self.snapshot) {
            (_, Some(snapshot)) => Files::Table(snapshot.share(indexes)),
            (Source::Text(pass), _) => Files::Text {
                // Every attempt must read the same lines, though the file grows.
                files: indexes.map(|index| TextFile { ends_at_size: true, ..pass.files[index].clone() }).collect(),
                is_strict: matches!(pass.options.policy, Policy::Strict(_)),
            },
            (Source::Columnar { files, .. }, _) => Files::Columnar(indexes.map(|index| files[index].clone()).collect()),
            _ => Files::Columnar(Vec::new()),
        };
        Share { files, parts: pieces.iter().map(|piece| piece.part.clone()).collect() }
    }

    /// What messages about its lines call a piece of text.
    pub fn name_of(&self, Piece { file, part }: &Piece) -> String {
        match (self.source.as_ref(), &self.snapshot) {
            (Source::Text(pass), _) => pass.files[*file].input(&pass.stores, part.clone()).name().into(),
            (_, Some(snapshot)) => text_input(snapshot, *file, part.clone()).name().into(),
            _ => String::new(),
        }
    }

    pub fn reject(&self, Rejected { input, line, fault, reason, bytes }: &Rejected) -> Result<()> {
        if let Source::Text(pass) = self.source.as_ref()
            && let Policy::Strict(sink) = &pass.options.policy
        {
            let reject = Reject { input, line: *line, fault: *fault, reason, bytes };
            sink.reject(&reject).map_err(skep_text::Error::Sink)?;
        }
        Ok(())
    }

    /// Tells whoever gave the text what the tasks made of it.
    pub fn settle(&self, report: &Report) {
        if let Source::Text(pass) = self.source.as_ref() {
            pass.scan.adopt(report.clone());
        }
    }
}

/// The task's side.
impl Listed {
    fn with_share(self, Share { files, parts }: Share, environment: &Environment) -> Result<Self> {
        let dealt = Dealt { parts, rejects: Arc::default() };
        let source = match (files, self.source.as_ref()) {
            (Files::Table(shared), _) => {
                let snapshot = Some(Arc::new(shared.into_snapshot(environment.warehouse.stores())));
                return Ok(Self { snapshot, dealt, ..self });
            }
            (Files::Text { files, is_strict }, Source::Text(pass)) => {
                let policy =
                    if is_strict { Policy::Strict(Arc::clone(&dealt.rejects) as _) } else { Policy::Forgiving };
                let stores = environment.warehouse.stores();
                let inputs =
                    files.iter().enumerate().map(|(index, file)| file.input(stores, dealt.part(index))).collect();
                let scan = TextScan::new(inputs, ReadOptions { policy, ..pass.options.clone() })?;
                Source::Text(Box::new(TextPass { scan, ..TextPass::clone(pass) }))
            }
            (Files::Columnar(files), Source::Columnar { columns, .. }) => {
                Source::Columnar { files, columns: columns.clone() }
            }
            _ => return Err(crate::Error::Execution("a task was given the wrong kind of files".into())),
        };
        Ok(Self { source: Arc::new(source), dealt, ..self })
    }

    pub fn findings(&self, report: Report) -> Findings {
        let mut rejects = self.dealt.rejects.0.lock();
        Findings { report, rejects: std::mem::take(&mut rejects.0) }
    }
}

/// What [`list_files`](super::list_files) does, for a task: each scan has the size that the driver found, and only the
/// files of its share.
pub(crate) fn list_shares(
    plan: LogicalPlan,
    sizes: &[u64],
    shares: Vec<(usize, Share)>,
    environment: &Environment,
) -> Result<(LogicalPlan, Vec<Arc<Listed>>)> {
    let mut shares: HashMap<_, _> = shares.into_iter().collect();
    replace_scans(plan, |index, scan, rows| {
        let listed = of_size(scan, rows, sizes.get(index).copied().unwrap_or_default());
        match shares.remove(&index) {
            Some(share) => listed.with_share(share, environment),
            None => Ok(listed),
        }
    })
}
