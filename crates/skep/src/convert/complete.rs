//! Fills in the format and the columns that a job leaves open.

use std::path::Path;
use std::sync::Arc;

use skep_text::infer::{Given, Guess, Inferred, Reopen, infer, infer_layout};
use skep_text::{Input, Layout, LogFormat, Source};
use skep_types::Column;
use skep_warehouse::first_file;

use super::inputs::{self, InputFile, InputStream};
use super::{Convert, OutputFormat};
use crate::{Error, Result, Session};

/// A job's inputs, and what was inferred from them.
pub(super) struct Completed {
    pub files: Vec<InputFile>,
    pub streams: Vec<InputStream>,
    pub inferred: Option<Inferred>,
}

impl Session {
    /// Finds the inputs, and gives `job` its format and columns. `None` if that takes a line and there is none.
    pub(super) fn complete(&self, job: &mut Convert, root: &Path) -> Result<Option<Completed>> {
        let (mut files, mut streams) = inputs::find(self.stores(), std::mem::take(&mut job.inputs), root)?;
        if let Some(text) = &mut job.text {
            text.times.zone.get_or_insert_with(|| self.settings.time_zone());
        }
        job.guess.layout |= job.text.is_none();
        let layout = job.text.as_ref().map(|text| &text.layout);
        let has_columns = !job.columns.is_empty() || matches!(layout, Some(Layout::Log(log)) if *log != LogFormat::W3c);
        if has_columns && !job.guess.layout {
            return Ok(Some(Completed { files, streams, inferred: None }));
        }
        for stream in streams.drain(..) {
            files.push(stream.into_file()?);
        }
        let first = files.iter().find(|file| file.found.len() > 0);
        if job.guess.layout && first.map(is_columnar).transpose()? == Some(true) {
            job.text = None;
            return Ok(Some(Completed { files, streams, inferred: None }));
        }
        let inferred = match self.infer_text(job, root, &files) {
            Err(error) if matches!(error.kind(), crate::ErrorKind::Text(skep_text::Error::NothingToInfer)) => {
                return Ok(None);
            }
            result => self.interrupter.check().and(result)?,
        };
        job.text = Some(inferred.format.clone());
        if !has_columns && !matches!(inferred.format.layout, Layout::Log(log) if log != LogFormat::W3c) {
            job.columns.clone_from(&inferred.columns);
            files.iter_mut().for_each(|file| file.ends_as_found = true);
        }
        Ok(Some(Completed { files, streams, inferred: Some(inferred) }))
    }

    fn infer_text(&self, job: &Convert, root: &Path, files: &[InputFile]) -> Result<Inferred> {
        let inputs: Vec<_> = files.iter().map(reopen).collect();
        let interrupter = self.interrupter.clone();
        let mut format = job.text.clone().unwrap_or(Given::default().format);
        format.times.zone.get_or_insert_with(|| self.settings.time_zone());
        let given = Given {
            format,
            guess: job.guess,
            threads: self.settings.threads(),
            is_stopped: Arc::new(move || interrupter.is_interrupted()),
            ..Given::default()
        };
        if !job.columns.is_empty() {
            let format = infer_layout(&inputs, &given)?;
            return Ok(Inferred { format, columns: job.columns.clone(), has_header: false, notes: Vec::new() });
        }
        let (target, elsewhere) = self.target_columns(job, root)?;
        match infer(&inputs, Given { target, elsewhere, ..given.clone() }) {
            // It may replace all the files that have the old columns; if not, it is refused before it publishes.
            Err(skep_text::Error::Misfit(_)) if job.overwrite => Ok(infer(&inputs, given)?),
            other => Ok(other?),
        }
    }

    /// The columns of the files that the new ones will lie beside, and the keys of their folders.
    fn target_columns(&self, job: &Convert, root: &Path) -> Result<(Vec<Column>, Vec<String>)> {
        let first = if job.to.as_os_str().is_empty() { None } else { first_file(self.stores(), root)? };
        match first {
            Some((keys, file)) if !job.overwrite || !keys.is_empty() => {
                Ok((self.open_files(file)?.header().columns, keys))
            }
            _ => Ok(Default::default()),
        }
    }
}

pub(super) fn reopen(file: &InputFile) -> Reopen<'_> {
    Box::new(|| {
        let open = file.opener();
        Input::new(&file.name, || open().map(Source::File))
    })
}

/// Text may start with the same letters, but does not end in a binary footer.
fn is_columnar(file: &InputFile) -> Result<bool> {
    let length = usize::try_from(file.found.len().min(32)).unwrap_or_default();
    let (head, tail) = (file.read_at(0, length)?, file.read_at(file.found.len() - length as u64, length)?);
    Ok(OutputFormat::of_head(&head).is_some() && tail.iter().any(|&byte| byte < b'\t'))
}

/// Whether the first lines are still to be checked against the columns, as inference has not looked at them.
pub(super) fn needs_checking(guess: Guess, inferred: Option<&Inferred>, had_columns: bool) -> bool {
    had_columns || inferred.is_none_or(|it| !guess.layout && matches!(it.format.layout, Layout::Delimited(_)))
}

pub(super) fn nothing_to_infer() -> Error {
    skep_text::Error::NothingToInfer.into()
}
