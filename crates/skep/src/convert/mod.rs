//! `convert`: files to a folder of partitioned Parquet or ORC, each line once.
//!
//! It is an INSERT in other words: `query` builds the query and `load` runs it. Before that, `complete` infers
//! what the job leaves open, and `survey` follows each input along the target's source list to find what is new. While
//! that is loaded, `repeats` looks in it for lines that came from another source. The list is committed with the data.

mod census;
mod complete;
mod content;
mod ends;
mod inputs;
mod kinship;
mod load;
mod opening;
mod options;
mod overlap;
mod preview;
mod provenance;
mod publish;
mod query;
mod recognize;
mod register;
mod rejects;
mod repeats;
mod seam;
mod sources;
mod survey;
mod target;
mod watch;

use std::collections::HashSet;

use complete::Completed;
use inputs::InputFile;
use load::Load;
use opening::Opening;
pub use options::{Convert, ConvertInput, Converted, MaxRejects, OutputFormat, Repeats};
pub(crate) use provenance::Provenance;
use query::Shape;
use skep_text::{Layout, LogFormat, ReadOptions, TextFormat, TextScan};
use skep_types::{Column, on_threads};
use skep_warehouse::Table;
use sources::SourceList;
use survey::{Survey, Surveyor};

use crate::run::on_deep_stack;
use crate::{Error, Result, Session};

impl Session {
    /// Loads what is new in the inputs into the target, whole or not at all. Times are read in the session's zone.
    ///
    /// ```
    /// use skep::text::TextFormat;
    /// use skep::{Convert, ConvertInput};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let (log, lake) = (folder.path().join("visits.csv"), folder.path().join("visits"));
    /// std::fs::write(&log, "/,2024-03-01 09:30:00\n/cart,2024-03-02 10:00:00\n")?;
    /// let job = || Convert {
    ///     inputs: vec![ConvertInput::Path(log.clone())],
    ///     text: Some(TextFormat::csv()),
    ///     columns: skep::types::parse_columns("page string, time timestamp").unwrap(),
    ///     partition_by: vec!["dt=to_date(time)".into()],
    ///     to: lake.clone(),
    ///     ..Convert::default()
    /// };
    /// let session = skep::Session::open(folder.path().join("warehouse"))?;
    /// assert_eq!(session.convert(job())?.written.partitions, ["dt=2024-03-01", "dt=2024-03-02"]);
    /// assert_eq!(session.convert(job())?.written.rows, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn convert(&self, job: Convert) -> Result<Converted> {
        self.begin()?;
        on_deep_stack(|| self.run_convert(job))
    }

    fn run_convert(&self, mut job: Convert) -> Result<Converted> {
        let name = self.find_table(&mut job)?;
        let root = skep_store::absolute(crate::paths::checked(&job.to)?).map_err(Error::io("write to", &job.to))?;
        let had_columns = !job.columns.is_empty();
        let Some(Completed { files, streams, inferred }) = self.complete(&mut job, &root)? else {
            return Ok(Converted { to: job.to, ..Converted::default() });
        };
        let (columns, shape, table) = self.conversion(&job, &root, &files)?;

        let mut transaction = self.warehouse.begin();
        let list = SourceList::parse(transaction.hold_sources(&root)?, &job.to)?;
        self.check_target(&job, &table)?;
        name.iter().try_for_each(|name| self.check_table(name, &table))?;
        files.iter().for_each(|file| transaction.spare(&file.path));
        let surveyor = Surveyor { job: &job, list: &list, load: transaction.id(), interrupter: &self.interrupter };
        let mut survey = surveyor.survey(files, streams)?;
        if complete::needs_checking(job.guess, inferred.as_ref(), had_columns) {
            job.text.iter().try_for_each(|format| self.check_openings(&job, format, &columns, &survey))?;
        }

        let (summary, segments, stamps, targets) = Default::default();
        let (session, job, columns, shape, table) = (self, &job, &columns, &shape, &table);
        let mut load = Load { session, job, columns, shape, table, transaction, summary, segments, stamps, targets };
        match &job.text {
            _ if survey.files.is_empty() && survey.streams.is_empty() => {}
            Some(format) => load.text(format, &list, &survey.files, std::mem::take(&mut survey.streams))?,
            None => load.columnar(&survey.files)?,
        }
        let converted = load.publish(list, survey)?;
        name.into_iter().try_for_each(|name| self.register(name, table))?;
        Ok(Converted { inferred, to: job.to.clone(), ..converted })
    }

    /// The input's columns, the query, and the target as a table. All that can be refused without reading is, here.
    fn conversion(
        &self,
        job: &Convert,
        root: &std::path::Path,
        files: &[InputFile],
    ) -> Result<(Vec<Column>, Shape, Table)> {
        let (columns, keys) = match &job.text {
            Some(format) => (text_columns(job, format)?, Vec::new()),
            None => self.stored_columns(job, files)?,
        };
        let shape = Shape::new(job, &columns, keys)?;
        let nothing = || skep_engine::Input::Columnar { files: Vec::new(), columns: columns.clone() };
        let written = match shape.picked(&columns).filter(|picked| !picked.is_empty()) {
            Some(picked) => picked,
            None => self.plan_over(nothing(), &shape, &[])?.columns().to_vec(),
        };
        let table = target::describe(job, root, &written, shape.keys.len());
        Ok((columns, shape, table))
    }

    fn check_openings(&self, job: &Convert, format: &TextFormat, columns: &[Column], survey: &Survey) -> Result<()> {
        let files = survey.files.iter().map(|pending| (&pending.file.name, &pending.frontier));
        let all = files.chain(survey.streams.iter().map(|(stream, frontier)| (&stream.name, frontier)));
        let fresh = all.filter(|(_, frontier)| frontier.point.bytes == 0);
        let fresh: Vec<_> = fresh.map(|(name, it)| Opening { name, bytes: &it.probe, format, columns }).collect();
        let keep_quotes = job.keep_quotes;
        on_threads(fresh.len(), self.settings.threads(), |index| fresh[index].check(keep_quotes)).map(drop)
    }

    /// The columns of all the ORC and Parquet files, and the keys of their `key=value` folders.
    fn stored_columns(&self, job: &Convert, files: &[InputFile]) -> Result<(Vec<Column>, Vec<String>)> {
        let help = "help: say how text is written with --csv, --delimiter, --json, --regex or --log";
        let (mut columns, mut keys) = (Vec::new(), Vec::<String>::new());
        for file in files.iter().filter(|file| file.found.len() > 0) {
            if file.found.len() < 4 || OutputFormat::of_head(&file.read_at(0, 4)?).is_none() {
                return Err(Error::invalid(format!("{} is neither ORC nor Parquet\n{help}", file.name)));
            }
            crate::files::columns::merge(&mut columns, &self.open_files(&file.path)?.header().columns);
            for (key, _) in &file.keys {
                keys.extend((!keys.contains(key)).then(|| key.clone()));
            }
        }
        if columns.is_empty() {
            return Err(Error::invalid(format!("the inputs hold no ORC or Parquet file\n{help}")));
        } else if !job.columns.is_empty() {
            return Err(Error::invalid("ORC and Parquet files have their own columns\nhelp: leave out --columns"));
        }
        // A query knows names in lower case only, and the readers match them in any.
        let mut names = HashSet::new();
        for column in &mut columns {
            column.name = column.name.to_lowercase();
            if !names.insert(column.name.clone()) {
                return Err(Error::invalid(format!("the input has two columns named `{}`, case aside", column.name)));
            }
        }
        // As in Hive, a folder's name overrules a column of its files.
        columns.retain(|column| !keys.contains(&column.name));
        Ok((columns, keys))
    }
}

fn text_columns(job: &Convert, format: &TextFormat) -> Result<Vec<Column>> {
    let columns: Vec<_> = match (&format.layout, job.columns.as_slice()) {
        (Layout::Log(log), []) => log.columns(),
        (Layout::Log(log), _) if *log != LogFormat::W3c => {
            return Err(Error::invalid(format!("a {log} log has its own columns\nhelp: leave out --columns")));
        }
        (_, declared) => {
            declared.iter().map(|column| Column::new(column.name.to_lowercase(), column.ty.clone())).collect()
        }
    };
    let mut names = HashSet::new();
    if let Some(twice) = columns.iter().find(|column| !names.insert(&column.name)) {
        return Err(Error::invalid(format!("--columns names `{}` twice", twice.name)));
    } else if columns.len() > skep_warehouse::MAX_COLUMNS {
        let limit = skep_warehouse::MAX_COLUMNS;
        return Err(Error::invalid(format!("--columns has {} columns, over the limit of {limit}", columns.len())));
    }
    TextScan::new(Vec::new(), ReadOptions::new(format.clone(), columns.clone()))?;
    Ok(columns)
}
