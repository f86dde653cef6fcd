//! Shows a running script: results on standard output, and all else on standard error.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{DecimalBytes, ProgressBar, ProgressState, ProgressStyle};
use skep::{Event, Interrupter, Listener, Notice, Session};

use crate::flags::SessionFlags;
use crate::output::{Format, Layout, ResultWriter};

const TICK: Duration = Duration::from_millis(300);

/// Writes a line to standard error. If that fails there is nobody left to tell.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// The listener of the scripts that the program runs.
pub struct Console {
    pub layout: Layout,
    /// Leaves out summaries and times.
    pub silent: bool,
    /// A bar to keep below all that is written.
    pub progress: Option<ProgressBar>,
    /// The session whose statements each get a bar, if they do.
    watched: Option<Interrupter>,
    verbose: bool,
    result: Option<ResultWriter>,
    /// The rows of the running statement's result.
    rows: Option<usize>,
    /// What is ready for standard output.
    pending: Vec<u8>,
}

impl Console {
    pub fn new(layout: Layout, flags: &SessionFlags) -> Self {
        let (silent, verbose) = (flags.silent, flags.verbose);
        Self { layout, silent, progress: None, watched: None, verbose, result: None, rows: None, pending: Vec::new() }
    }

    /// Aligned tables for a person, and for a program what Hive prints.
    pub fn default_format() -> Format {
        if io::stdout().is_terminal() { Format::Aligned } else { Format::Hive }
    }

    /// Shows how far each statement of `session` has read, if a person is there to see it.
    pub fn watch(&mut self, session: &Session) {
        self.watched = (!self.silent && io::stderr().is_terminal()).then(|| session.interrupter());
    }

    /// Takes the statement's bar off the screen.
    pub fn settle(&mut self) {
        if let Some(bar) = self.progress.take_if(|_| self.watched.is_some()) {
            bar.finish_and_clear();
        }
    }

    fn show(&mut self, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Statement(text) => {
                (self.result, self.rows) = (None, None);
                if self.verbose {
                    writeln!(self.pending, "{text}")?;
                }
            }
            Event::Header(header) => {
                self.result = Some(ResultWriter::begin(header, &self.layout, &mut self.pending));
                self.rows = Some(0);
            }
            Event::Rows(rows) => {
                self.rows = self.rows.map(|count| count + rows.count());
                if let Some(result) = &mut self.result {
                    result.rows(&rows, &mut self.pending)?;
                }
            }
            Event::EndOfRows => self.result.take().into_iter().for_each(|result| result.finish(&mut self.pending)),
            Event::Output(bytes) => self.pending.extend(bytes),
            Event::Notice(Notice::Written { .. } | Notice::Distributed(_)) | Event::Done(_) if self.silent => {}
            Event::Notice(notice) => tell(notice),
            Event::Done(time) => match self.rows {
                Some(1) => tell(format_args!("1 row ({:.3} s)", time.as_secs_f64())),
                Some(rows) => tell(format_args!("{rows} rows ({:.3} s)", time.as_secs_f64())),
                None => tell(format_args!("OK ({:.3} s)", time.as_secs_f64())),
            },
            _ => {}
        }
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(&self.pending).and_then(|()| stdout.flush());
        self.pending.clear();
        written
    }
}

impl Listener for Console {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        let begins = matches!(event, Event::Statement(_));
        self.settle();
        match self.progress.clone() {
            Some(bar) => bar.suspend(|| self.show(event)),
            None => self.show(event),
        }?;
        if begins && let Some(interrupter) = &self.watched {
            self.progress = Some(reading_bar(interrupter.clone()));
        }
        Ok(())
    }
}

/// A line that stays empty until a statement has run for a while.
fn reading_bar(interrupter: Interrupter) -> ProgressBar {
    let report = move |state: &ProgressState, out: &mut dyn fmt::Write| {
        let (read, all) = interrupter.progress();
        if state.elapsed() >= TICK {
            let _ = out.write_str(&progress_line(read, all, state.elapsed()));
        }
    };
    let style = ProgressStyle::with_template("{report}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::new_spinner().with_style(style.with_key("report", report));
    bar.enable_steady_tick(TICK);
    bar
}

/// Only reading can be measured, so the time left is that until all is read.
fn progress_line(read: u64, all: u64, elapsed: Duration) -> String {
    let seconds = elapsed.as_secs();
    if read == 0 {
        format!("{seconds} s: running")
    } else if read >= all {
        format!("{seconds} s: read {}, finishing", DecimalBytes(read))
    } else {
        let (share, left) = (read * 100 / all, (elapsed.as_secs_f64() * (all - read) as f64 / read as f64).ceil());
        format!("{seconds} s: read {} of {} ({share}%), about {left} s left", DecimalBytes(read), DecimalBytes(all))
    }
}
