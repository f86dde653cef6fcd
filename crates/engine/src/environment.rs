//! What a query is bound and run in.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_functions::{Context, Registry};
use skep_hiveql::ast;
use skep_store::FoundFile;
use skep_types::Column;
use skep_warehouse::{Classes, Table, Warehouse};

use crate::bind::Binder;
use crate::cluster::{Cluster, Placement};
use crate::{Error, Result, TableViews, TextPass};

/// Everything that one statement's queries can see.
#[derive(Clone)]
pub struct Environment {
    /// The tables and views.
    pub warehouse: Warehouse,
    /// The functions.
    pub functions: Arc<Registry>,
    /// The macros, by lower-case name. They hide functions.
    pub macros: HashMap<String, Macro>,
    /// What stands in for the Java classes that tables name.
    pub classes: Classes,
    /// Rows from outside the catalog, by the table name under which a query reads them. They hide tables.
    pub inputs: HashMap<String, Input>,
    /// The files and folders that queries name in quotes, by that text, each described as a table.
    pub paths: HashMap<String, Table>,
    /// The files of ADD FILE, which a script of TRANSFORM finds in its working folder.
    pub resources: Vec<PathBuf>,
    /// The time, its zone, and the current database.
    pub context: Context,
    /// The settings.
    pub options: Options,
    /// Watches and cancels the statement from another thread.
    pub monitor: Arc<Monitor>,
    /// Where the queries that read files run, if not in this process.
    pub cluster: Option<Arc<dyn Cluster>>,
    /// Tables and views that the catalog is not asked for.
    pub known_tables: Vec<Table>,
    /// The tables whose files have been listed ahead of the query.
    pub views: TableViews,
}

impl Environment {
    /// The built-in functions and the default options.
    pub fn new(warehouse: Warehouse, context: Context) -> Self {
        Self {
            warehouse,
            functions: Arc::default(),
            macros: HashMap::new(),
            classes: Classes::default(),
            inputs: HashMap::new(),
            paths: HashMap::new(),
            resources: Vec::new(),
            context,
            options: Options::default(),
            monitor: Arc::default(),
            cluster: None,
            known_tables: Vec::new(),
            views: TableViews::default(),
        }
    }

    /// Refuses a macro whose body uses anything but its parameters and known functions.
    pub fn check_macro(&self, definition: &Macro) -> Result<()> {
        Binder::new(self).check_macro(definition)
    }
}

/// The settings that bear on queries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// `skep.threads`.
    pub threads: usize,
    /// `skep.memory`, in bytes: what the operators and the writer may hold together before they spill.
    pub memory: usize,
    /// `skep.cluster.task.size`: about how many bytes of files each task on a cluster reads.
    pub task_bytes: u64,
    /// Whether DISTRIBUTE BY shuffles the rows, as it does only on a cluster.
    pub distributes: bool,
    /// `hive.groupby.position.alias`: whether `GROUP BY 1` means the first column.
    pub group_by_position: bool,
    /// `hive.orderby.position.alias`: whether `ORDER BY 1` means the first column.
    pub order_by_position: bool,
    /// Runs DataFusion's own grouping, windows and joins in place of skep's, to compare the two.
    pub stock_operators: bool,
}

impl Default for Options {
    fn default() -> Self {
        // Finding this out reads several files.
        static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self {
            threads: *CORES,
            memory: 1 << 30,
            task_bytes: 128 << 20,
            distributes: false,
            group_by_position: false,
            order_by_position: true,
            stock_operators: false,
        }
    }
}

impl Options {
    /// Takes the writer's quarter from the operators' memory.
    pub(crate) fn set_aside_for_writer(&mut self) -> usize {
        let quarter = self.memory / 4;
        self.memory -= quarter;
        quarter
    }
}

/// `CREATE TEMPORARY MACRO name(parameters) body`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Macro {
    /// The arguments are cast to these.
    pub parameters: Vec<Column>,
    /// What a call stands for.
    pub body: ast::Expr,
}

/// Rows from outside the catalog.
#[derive(Clone)]
pub enum Input {
    /// Text, which one query can read once.
    Text(Box<TextPass>),
    /// ORC or Parquet files, each of which is told by its first bytes.
    Columnar {
        /// The files.
        files: Vec<FoundFile>,
        /// The columns to read them as.
        columns: Vec<Column>,
    },
    /// A folder in Hive's layout, described as a table.
    Folder(Box<Table>),
}

/// Shows how far a statement has read, and cancels it.
#[derive(Debug, Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    bytes_read: AtomicU64,
    bytes_to_read: AtomicU64,
    script_errors: Mutex<String>,
    placements: Mutex<Vec<Placement>>,
}

impl Monitor {
    /// Makes the running query fail soon with [`Error::Cancelled`]. It is safe in a signal handler.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether [`Monitor::cancel`] was called since the last reset.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// The bytes of files read so far, and of all that are to be read.
    pub fn progress(&self) -> (u64, u64) {
        (self.bytes_read.load(Relaxed), self.bytes_to_read.load(Relaxed))
    }

    /// Takes what the scripts of TRANSFORM wrote to their standard error: the end of it, for each that has ended.
    pub fn take_script_errors(&self) -> String {
        std::mem::take(&mut self.script_errors.lock())
    }

    pub(crate) fn add_script_errors(&self, text: &str) {
        self.script_errors.lock().push_str(text);
    }

    /// Takes what is known of where the queries ran, if there is a cluster.
    pub fn take_placements(&self) -> Vec<Placement> {
        std::mem::take(&mut self.placements.lock())
    }

    pub(crate) fn add_placement(&self, placement: Placement) {
        self.placements.lock().push(placement);
    }

    /// Readies it for the next statement.
    pub fn reset(&self) {
        self.cancelled.store(false, Relaxed);
        self.bytes_read.store(0, Relaxed);
        self.bytes_to_read.store(0, Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn will_read(&self, bytes: u64) {
        self.bytes_to_read.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn has_read(&self, bytes: u64) {
        self.bytes_read.fetch_add(bytes, Relaxed);
    }
}
