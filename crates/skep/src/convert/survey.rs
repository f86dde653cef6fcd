//! Decides what is left to load of each input.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use skep_text::TextFormat;

use super::complete::reopen;
use super::content::Content;
use super::inputs::{InputFile, InputStream};
use super::kinship::{Identity, Kinship, Likeness, Origin, Relatives, Verdict, is_rotated_name, split_extension};
use super::recognize::{Chains, Frontier, Recognized};
use super::repeats::{Past, Search, Start, is_marked};
use super::sources::{Segment, SourceList, Stamp};
use super::{Convert, Repeats};
use crate::{Error, Interrupter, Result};

/// How many of the inputs that begin alike are compared with each, to find copies within one run.
const COMPARED: usize = 16;

/// A file with something to load.
pub(super) struct Pending {
    pub file: InputFile,
    pub frontier: Frontier,
    pub is_utf16: bool,
    pub is_marked: bool,
    pub past: Past,
}

impl Pending {
    pub fn start(&self) -> Start {
        let (frontier, past) = (self.frontier.clone(), self.past.clone());
        Start { name: self.file.full_name(), shown: self.file.name.clone(), frontier, past, is_marked: self.is_marked }
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub files: Vec<Pending>,
    /// Streams of which nothing is known, each with its probe.
    pub streams: Vec<(InputStream, Frontier)>,
    pub known: Vec<String>,
    pub notes: Vec<String>,
    /// The segments whose ends are out of date once the input of this name has a new one.
    pub outgrown: Vec<(usize, String)>,
    /// The segments that the inputs have, and those to take back, as indices into the list.
    pub own: BTreeSet<usize>,
    pub retracted: BTreeSet<usize>,
    /// What is to be remembered of the inputs that are earlier copies of other inputs.
    pub copies: Vec<Segment>,
    /// The files that are wholly loaded.
    pub stamps: Vec<(String, Stamp)>,
}

pub(super) struct Surveyor<'a> {
    pub job: &'a Convert,
    pub list: &'a SourceList,
    pub load: &'a str,
    pub interrupter: &'a Interrupter,
}

/// What each input is compared with.
struct Surroundings<'a> {
    chains: Chains<'a>,
    relatives: Relatives,
    /// The inputs, and the segments in the list, by full name.
    files: BTreeMap<String, InputFile>,
    segments: HashMap<&'a str, Vec<usize>>,
}

impl Surveyor<'_> {
    pub fn survey(&self, mut files: Vec<InputFile>, streams: Vec<InputStream>) -> Result<Survey> {
        let chains = Chains::new(&self.list.segments, self.header_lines());
        let mut survey = Survey::default();
        for mut stream in streams {
            let failed = || Error::io("read", &stream.name);
            let frontier = chains.frontier(&mut stream.content, 0).map_err(failed())?;
            let is_read_ahead = self.job.repeats == Repeats::Skip && !self.list.segments.is_empty();
            let is_new = chains.candidates(&mut stream.content).map_err(failed())?.is_empty() && !is_read_ahead;
            match &self.job.text {
                Some(text) if is_new && !is_utf16(text, &frontier.probe) => survey.streams.push((stream, frontier)),
                _ => files.push(stream.into_file()?),
            }
        }
        let relatives = Relatives::new(files.iter().map(InputFile::full_name));
        let by_name = files.iter().map(|file| (file.full_name(), file.clone())).collect();
        let mut around = Surroundings { chains, relatives, files: by_name, segments: HashMap::new() };
        for (index, segment) in self.list.segments.iter().enumerate() {
            around.segments.entry(segment.name.as_str()).or_default().push(index);
        }
        for file in files {
            self.interrupter.check()?;
            self.examine(file, &around, &mut survey)?;
        }
        self.leave_out_copies(&around.relatives, &mut survey)?;
        Ok(survey)
    }

    fn header_lines(&self) -> u64 {
        self.job.text.as_ref().map_or(0, |text| text.header_lines)
    }

    fn content(&self, file: &InputFile) -> io::Result<Content> {
        if self.job.text.is_some() { file.content() } else { file.raw_content() }
    }

    /// Of the segments that were loaded under `name`, those that an input with a rotated name has taken over since.
    fn rotated_away(&self, name: &str, own: &[usize], around: &Surroundings<'_>) -> Result<Vec<&Segment>> {
        let (segments, identity, mut taken) = (&self.list.segments, Identity::of(name), Vec::new());
        let Some(last) = own.last().map(|&index| &segments[index]) else { return Ok(taken) };
        if last.name != name || last.file == identity || self.job.text.is_none() {
            return Ok(taken);
        }
        let stem = split_extension(name).0;
        let alike = around.files.range(stem.to_owned()..).take_while(|(other, _)| other.starts_with(stem));
        for (other, file) in alike.filter(|(other, _)| *other != name && is_rotated_name(other, name)) {
            let copy = Identity::of(other);
            let is_older = |segment: &&Segment| {
                let is_replaced = around.relatives.kinship(segment.origin(), Origin(name, identity)) != Kinship::Same;
                segment.name == name
                    && copy.zip(segment.file).is_some_and(|(it, was)| it.is_newer_than(was, is_replaced))
            };
            if is_older(&last) {
                let found = file.content().and_then(|mut all| around.chains.follow(&mut all, other, true, &|_| true));
                taken.extend(found.map_err(file.failed())?.own.iter().map(|&index| &segments[index]).filter(is_older));
            }
        }
        Ok(taken)
    }

    fn examine(&self, file: InputFile, around: &Surroundings<'_>, survey: &mut Survey) -> Result<()> {
        let (name, Surroundings { chains, relatives, .. }) = (file.full_name(), around);
        if !self.job.overwrite && self.list.unchanged.get(&name) == Some(&Stamp::of(&file.found)) {
            survey.known.push(file.name);
            return Ok(());
        }
        let mut content = self.content(&file).map_err(file.failed())?;
        let start = chains.frontier(&mut content, 0).map_err(file.failed())?;
        let is_utf16 = self.job.text.as_ref().is_some_and(|text| is_utf16(text, &start.probe));
        let is_marked = is_marked(&start.probe);
        let by_lines = self.job.text.is_some() && !is_utf16;
        let (segments, identity) = (&self.list.segments, Identity::of(&name));
        let mut found = chains.follow(&mut content, &name, by_lines, &|_| true).map_err(file.failed())?;
        let rotated = self.rotated_away(&name, &found.own, around)?;
        let kinship = |segment: &Segment| match relatives.kinship(segment.origin(), Origin(&name, identity)) {
            // It was copied, and then it was either emptied and filled with the same lines, or it went on.
            Kinship::Same if rotated.contains(&segment) => Kinship::Unknown,
            Kinship::Replacement if rotated.contains(&segment) => Kinship::Successor,
            kinship => kinship,
        };
        let is_kin = |segment: &Segment| kinship(segment) <= Kinship::Replacement;
        found.leave_out_twins(segments, is_kin);
        let (mut past, mut is_doubted) = (Past::default(), false);
        let namesakes = around.segments.get(name.as_str()).into_iter().flatten().copied();
        past.predecessors = namesakes.filter(|&index| kinship(&segments[index]) == Kinship::Successor).collect();
        let mut with_ends = found.own.iter().rev().copied().filter(|&index| !segments[index].ends.is_empty());
        past.segment = with_ends.find(|&index| is_kin(&segments[index]));
        if let Some(earlier) = found.last_source(segments, kinship).filter(|it| self.has_rows(it.lines)) {
            let goes_on = found.frontier.has_more();
            let likeness =
                Likeness { kinship: kinship(earlier), bytes: earlier.to.bytes, lines: earlier.lines, goes_on };
            match likeness.judge(self.job, &file.name, &earlier.name)? {
                Verdict::Copy(note) => {
                    is_doubted = note.is_some();
                    survey.notes.extend(note);
                }
                Verdict::Distinct => {
                    let own = found.own.iter().map(|&index| &segments[index]).filter(|it| is_kin(it));
                    let kept = own.map(|segment| segment.to.bytes).max().unwrap_or(0);
                    let counts = |segment: &Segment| segment.to.bytes <= kept || is_kin(segment);
                    let again =
                        self.content(&file).and_then(|mut all| chains.follow(&mut all, &name, by_lines, &counts));
                    found = again.map_err(file.failed())?;
                    found.leave_out_twins(segments, is_kin);
                }
            }
        }
        let Recognized { frontier, own, retracted, diverged } = found;
        let diverged = diverged.filter(|index| !past.predecessors.contains(index));
        let holder = own.iter().rev().map(|&index| &segments[index]).find(|segment| !segment.ends.is_empty());
        past.ends = holder.filter(|_| !self.job.overwrite).map(|it| it.ends.clone()).unwrap_or_default();
        let frontier = if self.job.overwrite { start } else { frontier };
        let mut pending = Pending { file, frontier, is_utf16, is_marked, past };
        let has_skipped = by_lines && self.skip_repeats(&mut pending, chains, survey)?;
        let minds_changes = !self.job.overwrite && !self.job.force && self.job.repeats != Repeats::Load;
        if let Some(index) = diverged.filter(|_| minds_changes && !has_skipped) {
            return Err(changed_copy(&pending.file, &segments[index], &pending.frontier));
        }
        survey.retracted.extend(retracted);
        survey.own.extend(&own);
        if pending.frontier.has_more() {
            let moves_on = pending.past.segment.filter(|index| own.contains(index));
            survey.outgrown.extend(moves_on.map(|index| (index, name)));
            survey.files.push(pending);
        } else if !own.is_empty() || has_skipped {
            // Without a stamp it is looked at again when the user has said what it is.
            survey.stamps.extend(pending.file.stamp().filter(|_| !is_doubted));
            survey.known.push(pending.file.name);
        }
        Ok(())
    }

    /// Whether so many lines at the start of a file are more than its header. Those of ORC and Parquet are not counted.
    fn has_rows(&self, lines: u64) -> bool {
        self.job.text.is_none() || lines > self.header_lines()
    }

    /// If the job asks for it, moves the frontier past the lines that other sources have brought. Says whether it did.
    fn skip_repeats(&self, pending: &mut Pending, chains: &Chains<'_>, survey: &mut Survey) -> Result<bool> {
        let Pending { file, frontier, past, .. } = &*pending;
        let is_asked = self.job.repeats == Repeats::Skip && frontier.has_more() && !self.list.segments.is_empty();
        let Some(format) = self.job.text.as_ref().filter(|_| is_asked) else { return Ok(false) };
        let starts = [pending.start()];
        let search = Search::new(self.job, format, self.list, &starts);
        let Some(lines) = search.read_ahead(reopen(file)())? else { return Ok(false) };
        let reached =
            file.content().and_then(|mut all| all.pass_lines(lines).and_then(|()| chains.frontier(&mut all, lines)));
        let reached = reached.map_err(file.failed())?;
        survey.copies.extend(Segment::new(file.full_name(), frontier, reached.point, lines, self.load));
        pending.past = Past { ends: past.ends.then(&search.watch.ends(0)), is_whole: true, ..past.clone() };
        pending.frontier = reached;
        Ok(true)
    }

    /// Rotation leaves a log and its copy side by side for a while. Of two such inputs, the longer is loaded.
    fn leave_out_copies(&self, relatives: &Relatives, survey: &mut Survey) -> Result<()> {
        let files = &survey.files;
        let mut order: Vec<_> = (0..files.len()).collect();
        order.sort_by_key(|&index| (files[index].frontier.point, &files[index].frontier.probe));
        let mut is_copy = vec![false; files.len()];
        for (place, &a) in order.iter().enumerate() {
            let begins_alike = |&&b: &&usize| {
                let (a, b) = (&files[a].frontier, &files[b].frontier);
                a.point == b.point && b.probe.starts_with(&a.probe)
            };
            for &b in order[place + 1..].iter().take(COMPARED).take_while(begins_alike) {
                if is_copy[a] || is_copy[b] || self.are_parts_of_one_table(&files[a].file, &files[b].file) {
                    continue;
                }
                self.interrupter.check()?;
                let compared = self.compare(&files[a], &files[b]).map_err(files[a].file.failed())?;
                let Some((first_is_copy, segment, goes_on)) = compared else { continue };
                let (copy, kept) = if first_is_copy { (a, b) } else { (b, a) };
                let name = files[kept].file.full_name();
                let kinship = relatives.kinship(segment.origin(), Origin(&name, Identity::of(&name)));
                let kinship = if self.has_rows(segment.lines) { kinship } else { Kinship::Same };
                let likeness = Likeness { kinship, bytes: segment.to.bytes, lines: segment.lines, goes_on };
                let (input, other) = if goes_on { (kept, copy) } else { (copy, kept) };
                if let Verdict::Copy(note) =
                    likeness.judge(self.job, &files[input].file.name, &files[other].file.name)?
                {
                    is_copy[copy] = true;
                    survey.notes.extend(note);
                    survey.copies.extend(goes_on.then_some(segment));
                }
            }
        }
        let mut is_copy = is_copy.into_iter();
        let copies = survey.files.extract_if(.., |_| is_copy.next() == Some(true));
        survey.known.extend(copies.map(|copy| copy.file.name));
        Ok(())
    }

    /// Two inserts of the same rows leave equal ORC or Parquet files side by side, and the table has the rows twice.
    fn are_parts_of_one_table(&self, a: &InputFile, b: &InputFile) -> bool {
        self.job.text.is_none() && a.path.parent() == b.path.parent() && a.path != b.path
    }

    /// If one is the start of the other: whether that is `a`, a segment for it, and whether the other is longer.
    fn compare(&self, a: &Pending, b: &Pending) -> io::Result<Option<(bool, Segment, bool)>> {
        let (mut first, mut second) = (self.content(&a.file)?, self.content(&b.file)?);
        let Some(lines) = first.pass_together(&mut second)? else { return Ok(None) };
        let (copy, longer) = if second.is_at_end()? { (b, &mut first) } else { (a, &mut second) };
        let goes_on = !longer.is_at_end()?;
        if goes_on && lines <= self.header_lines() + 1 && longer.is_in_line() && longer.pending_line_end()?.is_empty() {
            return Ok(None);
        }
        let segment = Segment::new(copy.file.full_name(), &copy.frontier, longer.point, lines, self.load);
        Ok(segment.map(|segment| (std::ptr::eq(copy, a), segment, goes_on)))
    }
}

fn is_utf16(text: &TextFormat, head: &[u8]) -> bool {
    text.charset.name().starts_with("UTF-16") || matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

fn changed_copy(file: &InputFile, earlier: &Segment, frontier: &Frontier) -> Error {
    Error::invalid(format!(
        "{} begins like {}, which was loaded before, but is shorter or was changed, so it is not clear which of its \
         lines are new\n\
         help: leave it out, or replace the earlier rows with --overwrite --force, or append it from line {} with --repeats load",
        file.name,
        earlier.name,
        frontier.lines + 1
    ))
}
