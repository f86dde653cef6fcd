//! Looks at a job's inputs and writes nothing: the table that reads them, and the first rows of a conversion.

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_hiveql::{quote_name, quote_string};
use skep_text::infer::Inferred;
use skep_text::{Layout, Policy, ReadOptions, Reject, RejectSink};
use skep_types::HiveType;

use super::complete::{Completed, nothing_to_infer, reopen};
use super::{Convert, ConvertInput, text_columns};
use crate::listing::send;
use crate::paths::checked;
use crate::run::on_deep_stack;
use crate::{Error, Event, Header, Listener, Notice, Result, ResultKind, Rows, Session};

/// How many rejected lines a preview reports.
const SHOWN_REJECTS: usize = 5;

#[derive(Default)]
struct FirstRejects(Mutex<Vec<String>>);

impl RejectSink for FirstRejects {
    fn reject(&self, Reject { input, line, reason, .. }: &Reject<'_>) -> io::Result<()> {
        let mut shown = self.0.lock();
        if shown.len() < SHOWN_REJECTS {
            shown.push(format!("{input}:{line} would be rejected: {reason}"));
        }
        Ok(())
    }
}

impl Session {
    /// The format and the columns that `job` would read its inputs with, and a CREATE TABLE that reads them the same
    /// way. It is called `name`, and has a LOCATION if the input is one file or folder.
    ///
    /// ```
    /// use skep::{Convert, ConvertInput};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let file = folder.path().join("visits.txt");
    /// std::fs::write(&file, "page||hits\n/||3\n/cart||4\n")?;
    /// let mut session = skep::Session::open(folder.path().join("warehouse"))?;
    /// let job = Convert { inputs: vec![ConvertInput::Path(file)], ..Convert::default() };
    /// let (_, create) = session.infer(job, "visits")?;
    /// session.execute(&create)?;
    /// assert_eq!(session.execute("SELECT sum(hits) FROM visits")?.results[0].to_text()?, [["7"]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn infer(&self, mut job: Convert, name: &str) -> Result<(Inferred, String)> {
        self.begin()?;
        let tree = self.stores().tree();
        let is_stored = |path| tree.is(path, |it| it.is_file() || it.is_dir()).map_err(Error::io("read", path));
        let location = match job.inputs.as_slice() {
            [ConvertInput::Path(path)] if is_stored(checked(path)?)? => {
                Some(skep_store::Stores::real_path(path).map_err(Error::io("read", path))?)
            }
            _ => None,
        };
        let completed = self.complete(&mut job, Path::new(""))?.ok_or_else(nothing_to_infer)?;
        let Some(format) = job.text.clone() else {
            return Err(Error::invalid("ORC and Parquet files state their columns\nhelp: `skep cat` shows their rows"));
        };
        let columns = text_columns(&job, &format)?;
        let inferred = completed.inferred.unwrap_or(Inferred { format, columns, has_header: false, notes: Vec::new() });
        let create = create_table(name, &inferred, location.as_deref());
        Ok((inferred, create))
    }

    /// Gives `listener` the first `rows` that `job` makes of its inputs, loaded before or not, and warns of the first
    /// lines that it would reject. Returns what was inferred.
    pub fn preview(&self, job: Convert, rows: usize, listener: &mut dyn Listener) -> Result<Option<Inferred>> {
        self.begin()?;
        on_deep_stack(|| self.run_preview(job, rows, listener))
    }

    fn run_preview(&self, mut job: Convert, mut left: usize, listener: &mut dyn Listener) -> Result<Option<Inferred>> {
        self.find_table(&mut job)?;
        let root = job.to.clone();
        let Completed { files, streams, inferred } = self.complete(&mut job, &root)?.ok_or_else(nothing_to_infer)?;
        let (columns, shape, _) = self.conversion(&job, &root, &files)?;
        let rejects = Arc::<FirstRejects>::default();
        let (input, folders) = if let Some(format) = &job.text {
            let streams = streams.into_iter().map(|it| skep_text::Input::stream(it.name, it.content.into_reader()));
            let policy = Policy::Strict(rejects.clone());
            let options = ReadOptions { policy, ..ReadOptions::new(format.clone(), columns.clone()) };
            let inputs = files.iter().map(|file| reopen(file)()).chain(streams).collect();
            // So little is read that one thread does it, which keeps the rows in order.
            let text = skep_engine::TextPass::new(self.stores(), Vec::new(), inputs, options)?.private(Some(0));
            (skep_engine::Input::Text(Box::new(text)), &[][..])
        } else {
            let first = files.iter().find(|file| file.found.len() > 0).ok_or_else(nothing_to_infer)?;
            (skep_engine::Input::Columnar { files: vec![first.as_found()], columns }, &first.keys[..])
        };
        let plan = self.plan_over(input, &shape, folders)?;
        let labels = plan.columns().iter().map(|column| column.name.clone()).collect();
        let header = Header { columns: plan.columns().to_vec(), labels, kind: ResultKind::Table, wanted: true };
        send(listener, Event::Header(&header))?;
        let mut batches = plan.rows()?;
        while left > 0
            && let Some(batch) = batches.next().transpose()?
        {
            let batch = batch.slice(0, left.min(batch.num_rows()));
            left -= batch.num_rows();
            send(listener, Event::Rows(Rows { header: &header, arrays: batch.columns() }))?;
        }
        send(listener, Event::EndOfRows)?;
        let rejects = std::mem::take(&mut *rejects.0.lock());
        rejects.into_iter().try_for_each(|reject| send(listener, Event::Notice(Notice::Warning(reject))))?;
        Ok(inferred)
    }
}

fn create_table(name: &str, Inferred { format, columns, .. }: &Inferred, location: Option<&Path>) -> String {
    let (class, mut properties) = format.to_serde();
    if !matches!(format.layout, Layout::Log(_))
        && !columns.iter().any(|column| column.ty.parts().contains(&&HiveType::Timestamp))
    {
        properties.remove("skep.time.zone");
    }
    // Hive looks for these among the table's properties.
    let skipped = ["skip.header.line.count", "skip.footer.line.count"].map(|key| properties.remove_entry(key));
    let entry = |(key, value): (&str, String)| format!("{}={}", quote_string(key), quote_string(&value));
    let listed = |items: Vec<String>| format!("(\n  {}\n)", items.join(",\n  "));
    let name = name.split('.').map(quote_name).collect::<Vec<_>>().join(".");
    let columns = columns.iter().map(|it| format!("{} {}", quote_name(&it.name), it.ty.to_quoted_string())).collect();
    let external = if location.is_some() { "EXTERNAL " } else { "" };
    let mut parts =
        vec![format!("CREATE {external}TABLE {name} {}", listed(columns)), format!("ROW FORMAT SERDE '{class}'")];
    if !properties.is_empty() {
        parts.push(format!("WITH SERDEPROPERTIES {}", listed(properties.into_iter().map(entry).collect())));
    }
    parts.push("STORED AS TEXTFILE".into());
    parts.extend(location.map(|path| format!("LOCATION {}", quote_string(&crate::paths::url_of(path)))));
    let skipped: Vec<_> = skipped.into_iter().flatten().map(entry).collect();
    parts.extend((!skipped.is_empty()).then(|| format!("TBLPROPERTIES ({})", skipped.join(", "))));
    parts.join("\n") + ";"
}
