//! Runs the script of a TRANSFORM.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::StreamExt;
use skep_text::{Decoder, ReadOptions, TextEncoder, TextFormat};
use skep_types::Column;
use tempfile::TempDir;

use crate::{Error, Monitor, Result};

/// How much is kept of a script's standard error. It is the end, where a failure is explained.
const ERROR_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Script {
    pub command: String,
    /// The files of ADD FILE.
    pub resources: Vec<PathBuf>,
    /// Takes what the script writes to its standard error.
    pub monitor: Arc<Monitor>,
    pub input: (TextFormat, Vec<Column>),
    pub output: (TextFormat, Vec<Column>),
}

/// Ends the script when the query ends early.
struct Running {
    child: Child,
    errors: Option<JoinHandle<()>>,
    _folder: Option<TempDir>,
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the script has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Script {
    /// Feeds the script from one thread and reads it from another, since either pipe may fill up.
    pub fn run(
        self: &Arc<Self>,
        rows: SendableRecordBatchStream,
        schema: SchemaRef,
    ) -> Result<SendableRecordBatchStream> {
        let mut running = self.start().map_err(|error| self.failure(format_args!("cannot be started: {error}")))?;
        let mut threads = RecordBatchReceiverStreamBuilder::new(Arc::clone(&schema), 2);
        let (script, stdin) = (Arc::clone(self), running.child.stdin.take());
        threads.spawn_blocking(move || Ok(stdin.map_or(Ok(()), |stdin| script.feed(rows, stdin))?));
        let (script, sender) = (Arc::clone(self), threads.tx());
        threads.spawn_blocking(move || {
            let send = |batch: RecordBatch| {
                let renamed = RecordBatch::try_new(Arc::clone(&schema), batch.columns().to_vec());
                sender.blocking_send(renamed.map_err(Into::into)).is_ok()
            };
            Ok(script.read(&mut running, send)?)
        });
        Ok(threads.build())
    }

    /// As on a cluster, no shell is involved, and the added files lie in the working folder.
    fn start(&self) -> io::Result<Running> {
        let words = skep_hiveql::split_words(&self.command, |character| character == ' ');
        let (program, arguments) = words.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let folder = (!self.resources.is_empty()).then(TempDir::new).transpose()?;
        let mut program = PathBuf::from(program);
        if let Some(folder) = &folder {
            for (resource, name) in self.resources.iter().filter_map(|path| Some((path, path.file_name()?))) {
                let link = folder.path().join(name);
                if !link.is_symlink() {
                    std::os::unix::fs::symlink(std::path::absolute(resource)?, link)?;
                }
            }
            program = Some(folder.path().join(&program)).filter(|added| added.is_file()).unwrap_or(program);
        }
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(folder) = &folder {
            command.current_dir(folder.path());
        }
        let mut running = Running { child: command.spawn()?, errors: None, _folder: folder };
        if let Some(stderr) = running.child.stderr.take() {
            let monitor = Arc::clone(&self.monitor);
            running.errors = Some(std::thread::Builder::new().spawn(move || monitor.add_script_errors(&tail(stderr)))?);
        }
        Ok(running)
    }

    fn feed(&self, mut rows: SendableRecordBatchStream, mut stdin: ChildStdin) -> Result<()> {
        let mut encoder = TextEncoder::new(Vec::new(), &self.input.0, &self.input.1, None)?.verbatim();
        while let Some(batch) = tokio::runtime::Handle::current().block_on(rows.next()) {
            encoder.write(&batch?)?;
            encoder.flush()?;
            // A script may stop reading, as `head` does. Its exit status says whether it failed.
            if stdin.write_all(&std::mem::take(encoder.get_mut())).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Stops early when `send` returns false.
    fn read(&self, running: &mut Running, send: impl Fn(RecordBatch) -> bool) -> Result<()> {
        let broken = |error: io::Error| self.failure(format_args!("cannot be read from: {error}"));
        let options = ReadOptions::new(self.output.0.clone(), self.output.1.clone());
        let mut decoder = Decoder::new(&format!("the output of `{}`", self.command), options)?;
        let mut buffer = vec![0; 1 << 16];
        while let Some(stdout) = &mut running.child.stdout {
            let length = stdout.read(&mut buffer).map_err(broken)?;
            if length == 0 {
                break;
            }
            if !decoder.push(&buffer[..length])?.into_iter().all(&send) {
                return Ok(());
            }
        }
        let status = running.child.wait().map_err(broken)?;
        let _ = running.errors.take().map(JoinHandle::join);
        if !status.success() {
            return Err(self.failure(format_args!("failed ({status})")));
        }
        decoder.finish()?.into_iter().all(&send);
        Ok(())
    }

    fn failure(&self, what: std::fmt::Arguments) -> Error {
        Error::Value(format!("the script `{}` of TRANSFORM {what}", self.command))
    }
}

/// Reads `stderr` to its end, and gives its last [`ERROR_BYTES`].
fn tail(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::new();
    while (&mut stderr).take(ERROR_BYTES as u64).read_to_end(&mut kept).is_ok_and(|length| length > 0) {
        kept.drain(..kept.len().saturating_sub(ERROR_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
