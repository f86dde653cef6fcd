//! A session: a warehouse, and all that lasts from one statement to the next.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use skep_engine::cluster::{Cluster, Executor};
use skep_engine::{Environment, Macro, Options};
use skep_functions::{Context, Function, Registry};
use skep_hiveql::ast::{Ident, Span};
use skep_store::{Stores, is_secret};
use skep_text::{Rewrite, TextFormat};
use skep_warehouse::{Classes, DEFAULT_DATABASE, Observer, Warehouse, WriteOptions};

use crate::backfill::Checkpoint;
use crate::commands::Resource;
use crate::settings::{INPUT_FORMAT, Switch};
use crate::{Interrupter, Result, Settings, rewrites};

/// Runs HiveQL on a warehouse. Temporary tables, macros and settings last as long as it does.
///
/// Any number of sessions, in one process or several, may use a warehouse at once.
pub struct Session {
    pub(crate) warehouse: Warehouse,
    pub(crate) settings: Settings,
    pub(crate) database: String,
    pub(crate) functions: Arc<Registry>,
    pub(crate) macros: HashMap<String, Macro>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) interrupter: Interrupter,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) source_depth: usize,
    pub(crate) has_quit: bool,
    classes: Classes,
    observer: Option<Arc<dyn Observer>>,
    cluster: Option<Arc<dyn Cluster>>,
}

impl Session {
    /// Starts a session on the warehouse in `folder`, which is created when something is first stored.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            warehouse: Warehouse::open(folder)?,
            settings: Settings::default(),
            database: DEFAULT_DATABASE.to_owned(),
            functions: Arc::default(),
            macros: HashMap::new(),
            resources: Vec::new(),
            interrupter: Interrupter::default(),
            checkpoint: None,
            source_depth: 0,
            has_quit: false,
            classes: Classes::default(),
            observer: None,
            cluster: None,
        })
    }

    /// Tells `observer` when a statement has to wait for another process.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { warehouse: self.warehouse.with_observer(Arc::clone(&observer)), observer: Some(observer), ..self }
    }

    /// A new session with this one's settings, functions and interrupter, but none of its temporary tables.
    pub fn fork(&self) -> Result<Self> {
        let fork = Self {
            settings: self.settings.clone(),
            database: self.database.clone(),
            functions: Arc::clone(&self.functions),
            macros: self.macros.clone(),
            resources: self.resources.clone(),
            interrupter: self.interrupter.clone(),
            classes: self.classes.clone(),
            cluster: self.cluster.clone(),
            ..Self::open(self.warehouse.root())?
        };
        Ok(self.observer.iter().cloned().fold(fork, Self::with_observer))
    }

    /// Has `cluster` run the queries that read files. This session still keeps the catalog, and commits.
    pub fn set_cluster(&mut self, cluster: Arc<dyn Cluster>) {
        self.cluster = Some(cluster);
    }

    /// What runs other sessions' tasks with this one's settings. Each of `skep.threads` tasks gets its share of memory.
    pub fn executor(&self) -> Executor {
        let Environment { warehouse, options, .. } = self.environment();
        Executor { warehouse, memory: options.memory / options.threads }
    }

    /// The catalog and its files.
    pub fn warehouse(&self) -> &Warehouse {
        self.pass_on_settings();
        &self.warehouse
    }

    /// `text` with asterisks in the place of the credentials for S3, byte for byte.
    pub fn mask(&self, text: &str) -> String {
        self.stores().mask(text)
    }

    pub(crate) fn stores(&self) -> &Stores {
        self.warehouse().stores()
    }

    /// The settings can be changed at any time, so this comes before each use of the warehouse.
    fn pass_on_settings(&self) {
        self.warehouse.stores().configure(self.settings.values());
        self.warehouse.set_home(self.home_in_bucket());
    }

    /// Readies the session for a statement or a tool.
    pub(crate) fn begin(&self) -> Result<()> {
        self.pass_on_settings();
        self.interrupter.begin()
    }

    /// The settings and variables.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The settings and variables, to change them.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    /// The current database.
    pub fn database(&self) -> &str {
        &self.database
    }

    /// Does what USE does.
    pub fn use_database(&mut self, name: &str) -> Result<()> {
        if name != DEFAULT_DATABASE {
            self.existing_database(&Ident { name: name.to_lowercase(), span: Span::default() })?;
        }
        self.database = name.to_lowercase();
        Ok(())
    }

    /// Whether a script has said QUIT, after which no statement of a script runs.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// A handle that stops this session's statements from another thread.
    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    /// Makes `function` callable by the name that its usage starts with.
    pub fn register_function(&mut self, function: Function) {
        Arc::make_mut(&mut self.functions).register(function.name(), function.clone());
    }

    /// Lets `function` stand in for the Java class that scripts name in `CREATE FUNCTION f AS 'class'`.
    pub fn register_function_class(&mut self, class: &str, function: Function) {
        Arc::make_mut(&mut self.functions).register_class(class, function);
    }

    /// Lets `rewrite` stand in for the class that tables name in `STORED AS INPUTFORMAT 'class'`. It changes each
    /// line before the SerDe sees it, or returns `false` to leave the line out.
    pub fn register_input_format(
        &mut self,
        class: &str,
        rewrite: impl Fn(&mut String) -> bool + Send + Sync + 'static,
    ) {
        self.classes.input_formats.insert(class.to_owned(), vec![Rewrite::Custom(Arc::new(rewrite))]);
    }

    /// Lets `format` stand in for the class that tables name in `ROW FORMAT SERDE 'class'`.
    pub fn register_serde(&mut self, class: &str, format: TextFormat) {
        self.classes.serdes.insert(class.to_owned(), format);
    }

    /// What stands in for Java classes, whether it was registered or set.
    pub(crate) fn classes(&self) -> Classes {
        let set = self
            .settings
            .values()
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(INPUT_FORMAT)?.to_owned(), rewrites::parse(value)?)));
        let mut classes = self.classes.clone();
        classes.input_formats.extend(set);
        classes
    }

    /// What the queries of the next statement see.
    pub(crate) fn environment(&self) -> Environment {
        let settings = &self.settings;
        let context = Context {
            time_zone: settings.time_zone(),
            now: jiff::Timestamp::now(),
            database: self.database.clone(),
            user: settings.user(),
        };
        let by_position = |switch| settings.is_on(switch) || settings.is_on(Switch::BothPositions);
        let mut environment = Environment::new(self.warehouse().clone(), context);
        environment.functions = Arc::clone(&self.functions);
        environment.macros = self.macros.clone();
        environment.classes = self.classes();
        environment.resources = self.resources.iter().filter_map(|added| added.file.clone()).collect();
        environment.monitor = Arc::clone(&self.interrupter.monitor);
        environment.cluster = self.cluster.clone();
        environment.options = Options {
            task_bytes: settings.task_size().unwrap_or(environment.options.task_bytes),
            distributes: self.cluster.is_some(),
            threads: settings.threads(),
            memory: settings.memory(),
            group_by_position: by_position(Switch::GroupByPosition),
            order_by_position: by_position(Switch::OrderByPosition),
            ..environment.options
        };
        environment
    }

    /// How files are written. The engine adds its shares of the threads and the memory.
    pub(crate) fn write_options(&self) -> WriteOptions {
        let defaults = WriteOptions::default();
        WriteOptions {
            file_size: self.settings.file_size().unwrap_or(defaults.file_size),
            settings: self.settings.values().clone().into_iter().filter(|(key, _)| !is_secret(key)).collect(),
            classes: self.classes(),
            cores: self.settings.threads(),
            ..defaults
        }
    }
}
