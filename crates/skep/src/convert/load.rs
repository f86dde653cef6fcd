//! Runs the query over the new parts of the inputs, into one transaction, and notes the segments that it loaded.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use skep_engine::{Plan, TextFile, TextPass};
use skep_text::{Counts, Input, Layout, LogFormat, Policy, ReadOptions, TextFormat, Watcher};
use skep_types::{Column, on_threads};
use skep_warehouse::{Destination, Table, Target, Transaction, WriteMode};

use super::census::Census;
use super::content::is_line_end;
use super::inputs::InputStream;
use super::query::{INPUT, Shape};
use super::recognize::Frontier;
use super::rejects::Rejects;
use super::repeats::{Past, Search, Start, is_marked};
use super::sources::{Point, Segment, SourceList, Stamp, Unended};
use super::survey::Pending;
use super::watch::Watch;
use super::{Convert, Converted, MaxRejects};
use crate::{Error, Notice, Result, Session};

pub(super) const REJECTS: &str = "_rejects";

/// A file that has rested this long is finished, and so is its last line even without an end.
pub(super) const FINISHED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// A log that has grown between runs, and was written this recently, is still being written.
const BUSY_FOR: Duration = Duration::from_secs(5 * 60);
/// Each unended line costs a file of its own, so only those of the newest inputs are treated as provisional.
const MAX_UNENDED: usize = 8;

pub(super) struct Load<'a> {
    pub session: &'a Session,
    pub job: &'a Convert,
    pub columns: &'a [Column],
    pub shape: &'a Shape,
    pub table: &'a Table,
    pub transaction: Transaction,
    pub summary: Converted,
    /// Each new segment, with the transaction's target that holds only its line, if it is unended.
    pub segments: Vec<(Segment, Option<usize>)>,
    pub stamps: Vec<(String, Stamp)>,
    pub targets: usize,
}

/// What a pass over text has read.
struct Pass {
    inputs: Vec<Counts>,
    total: Counts,
    rejects: Arc<Rejects>,
    reject_file: Option<PathBuf>,
}

struct Watchers(Arc<Watch>, Census);

impl Watcher for Watchers {
    fn see(&self, input: usize, block: u64, text: &[u8]) {
        self.0.see(input, block, text);
        self.1.see(input, block, text);
    }
}

impl Load<'_> {
    pub fn text(
        &mut self,
        format: &TextFormat,
        list: &SourceList,
        files: &[Pending],
        streams: Vec<(InputStream, Frontier)>,
    ) -> Result<()> {
        let growing = growing(format, files, self.session.settings.threads())?;
        let described: Vec<_> = files.iter().zip(&growing).map(|(file, &grows)| text_file(file, grows)).collect();
        let is_spooled = files.iter().any(|pending| pending.file.is_spooled());
        let mut inputs = Vec::new();
        let mut starts: Vec<_> = files.iter().map(Pending::start).collect();
        for (InputStream { name, content }, frontier) in streams {
            inputs.push(Input::stream(&name, content.into_reader()).checksummed());
            let is_marked = is_marked(&frontier.probe);
            starts.push(Start { shown: name.clone(), name, frontier, past: Past::default(), is_marked });
        }
        let search = Search::new(self.job, format, list, &starts);
        let watchers =
            Arc::new(Watchers(search.watch.clone(), Census::new(self.job, format, self.columns, starts.len())));
        let text = |options| {
            let options = ReadOptions { watcher: Some(watchers.clone()), ..options };
            let text = TextPass::new(self.session.stores(), described, inputs, options)?;
            Ok(if is_spooled { text.private(None) } else { text })
        };
        let pass = self.pass(format, text, self.job.max_rejects, "")?;
        self.check_rejects(&pass, format)?;
        for (index, (Start { name, frontier, .. }, counts)) in starts.iter().zip(pass.inputs).enumerate() {
            let (pending, first_segment) = (files.get(index), self.segments.len());
            if let Some(pending) = pending.filter(|_| !self.summary.distributed.is_empty()) {
                search.show_ends(index, &pending.file, &*watchers)?;
            }
            let mut end = after_line_end(frontier).then(counts.bytes, counts.checksum);
            if let Some(Pending { file, is_utf16: true, .. }) = pending {
                end = file
                    .content()
                    .and_then(|mut all| all.pass_to(end.bytes).map(|()| all.point))
                    .map_err(file.failed())?;
            }
            self.summary.known_lines += frontier.lines;
            let reached = self.note(name.clone(), frontier, end, counts.lines);
            match pending {
                Some(pending) if counts.unread > 0 => {
                    let line = self.unended_line(format, pending, reached, counts.unread)?;
                    watchers.see(index, u64::MAX, &line);
                }
                Some(pending) if counts.bytes > 0 => self.stamps.extend(pending.file.stamp()),
                _ => {}
            }
            watchers.1.check(index, &starts[index])?;
            let ends = search.conclude(index, &mut self.summary.notes)?;
            if let Some((segment, _)) = self.segments.get_mut(first_segment) {
                segment.ends = ends;
            }
        }
        Ok(())
    }

    /// Notes the segment from `frontier` to `to`, and returns where that leaves the source.
    fn note(&mut self, name: String, frontier: &Frontier, to: Point, more_lines: u64) -> (Point, u64) {
        let lines = frontier.lines + more_lines;
        self.segments.extend(Segment::new(name, frontier, to, lines, self.transaction.id()).map(|it| (it, None)));
        (to, lines)
    }

    /// A last line without an end may be whole or half written. Unless its log is known to be busy, it is loaded, into
    /// files of its own that a later run takes back if the line goes on. Returns what it loaded.
    fn unended_line(
        &mut self,
        format: &TextFormat,
        pending: &Pending,
        (point, lines): (Point, u64),
        length: u64,
    ) -> Result<Vec<u8>> {
        let Pending { file, frontier, .. } = pending;
        if frontier.point.bytes > 0 && file.may_grow(BUSY_FOR)? {
            let note = format!("{}:{}: this line has no end yet, and is left for a later run", file.name, lines + 1);
            self.summary.notes.push(note);
            return Ok(Vec::new());
        }
        let probe = file.read_at(point.bytes, usize::try_from(length).unwrap_or(usize::MAX))?;
        let to = point.then(length, crc32fast::hash(&probe));
        let input = if format.layout == Layout::Log(LogFormat::W3c) {
            // An earlier line names its fields.
            Input::stream(&file.name, file.opener()().map_err(file.failed())?.take(to.bytes)).resume(point.bytes, lines)
        } else {
            Input::stream(&file.name, std::io::Cursor::new(probe.clone())).resume(0, lines)
        };
        let format = TextFormat { header_lines: format.header_lines.saturating_sub(lines), ..format.clone() };
        // Half a line is no reason to stop, but all of a file is, and so is more than one line in an open quote.
        let is_excused =
            lines > 0 && !probe.iter().copied().any(is_line_end) && self.job.max_rejects.allows(1, u64::MAX);
        let limit = if is_excused { MaxRejects::Lines(1) } else { self.job.max_rejects };
        let (target, before) = (self.targets, self.summary.counts);
        let text =
            |options| Ok(TextPass::new(self.session.stores(), Vec::new(), vec![input], options)?.private(Some(length)));
        let pass = self.pass(&format, text, limit, &format!("-{target}"))?;
        let records = before.rows + before.rejects + pass.total.lines;
        if pass.total.rejects > 0 && !is_excused && !limit.allows(before.rejects + pass.total.lines, records) {
            return Err(pass.rejects.too_many(Some(records), &format));
        }
        let (line, probe) = (probe.clone(), probe[..probe.len().min(super::content::PROBE_BYTES)].to_vec());
        self.note(file.full_name(), &Frontier { point, lines, probe, ..Frontier::default() }, to, pass.total.lines);
        if let Some((segment, own_target)) = self.segments.last_mut() {
            segment.unended =
                Some(Unended { rejected: pass.total.rejects > 0, files: pass.reject_file.into_iter().collect() });
            *own_target = Some(target);
        }
        self.stamps.extend(file.stamp());
        Ok(line)
    }

    fn pass(
        &mut self,
        format: &TextFormat,
        text: impl FnOnce(ReadOptions) -> Result<TextPass>,
        limit: MaxRejects,
        suffix: &str,
    ) -> Result<Pass> {
        let name = format!("{}{suffix}.jsonl", self.transaction.id());
        let rejects = Arc::new(Rejects::new(self.transaction.attach(&self.table.location, REJECTS, &name)?, limit));
        let policy = Policy::Strict(rejects.clone());
        let text = text(ReadOptions { policy, ..ReadOptions::new(format.clone(), self.columns.to_vec()) })?;
        let written = self.write(skep_engine::Input::Text(Box::new(text.clone())), &[]);
        if rejects.gave_up() {
            return Err(rejects.too_many(None, format));
        }
        written.and_then(|()| rejects.flush().map_err(Error::io("write the rejected lines to", &self.job.to)))?;
        let report = text.report();
        let total = report.total();
        for loss in &report.losses {
            if loss.count == total.rows && !limit.allows(loss.count, total.rows) {
                let help = "help: give --columns the names of the keys, or allow this with --max-rejects 100%";
                return Err(Error::invalid(format!("every row would be all NULL: {loss}\n{help}")));
            }
            self.summary.notes.push(loss.to_string());
        }
        let reject_file = (total.rejects > 0).then(|| Path::new(REJECTS).join(name));
        self.summary.counts += Counts { unread: 0, ..total };
        self.summary.reject_files.extend(reject_file.iter().map(|file| self.job.to.join(file)));
        self.summary.first_reject = self.summary.first_reject.take().or(rejects.first());
        Ok(Pass { inputs: report.inputs, total, rejects, reject_file })
    }

    fn check_rejects(&self, Pass { total, rejects, .. }: &Pass, format: &TextFormat) -> Result<()> {
        let records = total.rows + total.rejects;
        if self.job.max_rejects.allows(total.rejects, records) {
            Ok(())
        } else {
            Err(rejects.too_many(Some(records), format))
        }
    }

    /// Files whose folders give them the same values are read together.
    pub fn columnar(&mut self, files: &[Pending]) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for Pending { file, frontier, .. } in files {
            self.session.interrupter.check()?;
            let end = file.raw_content().and_then(|mut all| all.pass_to(u64::MAX).map(|()| all.point));
            self.note(file.full_name(), frontier, end.map_err(file.failed())?, 0);
            self.stamps.extend(file.stamp());
            self.summary.counts.bytes += file.found.len();
            groups.entry(&file.keys).or_default().push(file.as_found());
        }
        let columns = self.columns;
        groups.into_iter().try_for_each(|(keys, files)| {
            self.write(skep_engine::Input::Columnar { files, columns: columns.to_vec() }, keys)
        })
    }

    fn write(&mut self, input: skep_engine::Input, folders: &[(String, Option<String>)]) -> Result<()> {
        let plan = self.session.plan_over(input, self.shape, folders)?;
        let mode = if self.job.overwrite { WriteMode::Overwrite } else { WriteMode::Append };
        let target = Target { destination: Destination::Folder(self.table.clone()), mode, static_values: Vec::new() };
        let mut options = self.session.write_options();
        options.file_size = self.job.file_size.unwrap_or(options.file_size);
        plan.write(&mut self.transaction, target, options)?;
        self.targets += 1;
        for notice in self.session.interrupter.take_placements() {
            match notice {
                Notice::Distributed(work) => self.summary.distributed.push(work),
                Notice::Warning(text) => self.summary.notes.push(text),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Session {
    pub(super) fn plan_over(
        &self,
        input: skep_engine::Input,
        shape: &Shape,
        folders: &[(String, Option<String>)],
    ) -> Result<Plan> {
        let (query, mut environment) = (shape.query(folders)?, self.environment());
        environment.inputs.insert(INPUT.into(), input);
        self.bind(&mut environment, |environment| Plan::query(&query, environment))
    }
}

fn after_line_end(frontier: &Frontier) -> Point {
    frontier.point.then(frontier.line_end.len() as u64, crc32fast::hash(frontier.line_end))
}

fn text_file(Pending { file, frontier, .. }: &Pending, whole_lines_only: bool) -> TextFile {
    TextFile {
        name: file.name.clone(),
        found: file.as_found(),
        ends_at_size: file.ends_as_found,
        read_before: (after_line_end(frontier).bytes, frontier.lines),
        whole_lines_only,
    }
}

/// For each file, whether a last line without an end may be only half written.
fn growing(format: &TextFormat, files: &[Pending], threads: usize) -> Result<Vec<bool>> {
    let look = |index: usize| {
        let Pending { file, is_utf16, .. } = &files[index];
        let grows = !is_utf16 && format.footer_lines == 0 && file.found.len() > 0 && file.may_grow(FINISHED_AFTER)?;
        let is_unended = grows && !file.read_at(file.found.len() - 1, 1)?.into_iter().all(is_line_end);
        Ok::<_, Error>((grows, is_unended.then(|| (file.found.modified().ok(), index))))
    };
    let (mut growing, unended): (Vec<_>, Vec<_>) = on_threads(files.len(), threads, look)?.into_iter().unzip();
    let mut unended: Vec<_> = unended.into_iter().flatten().collect();
    unended.sort();
    unended.iter().rev().skip(MAX_UNENDED).for_each(|&(_, index)| growing[index] = false);
    Ok(growing)
}
