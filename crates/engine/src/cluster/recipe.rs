//! All that another process needs to arrive at the same plan, without the catalog or the session.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_functions::{Context, Registry};
use skep_hiveql::ast;
use skep_text::{ReadOptions, TextFormat};
use skep_types::Column;
use skep_warehouse::{Classes, Table, Warehouse};

use crate::order::Want;
use crate::{Environment, Error, Input, Macro, Options, Result, TextPass};

/// Starts every message. It is compared before anything else is read, since all else may change.
static VERSION: &str = concat!("skep ", env!("CARGO_PKG_VERSION"), "\n");

/// A query as it was given to the binder, and what that found out.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Statement {
    pub query: ast::Query,
    /// For an INSERT, the columns that are given, and all.
    pub insert: Option<(Vec<Column>, Vec<Column>)>,
    /// The tables and views that it names.
    pub tables: Vec<Table>,
    pub has_user_function: bool,
}

/// What becomes of the rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Goal {
    pub is_written: bool,
    /// Whether the driver writes them, and not the tasks.
    pub is_written_here: bool,
    /// A bucket is one file, so one task writes all.
    pub is_bucketed: bool,
    /// The columns that a bucket is sorted by, and whether each ascends.
    pub sorted_by: Vec<(usize, bool)>,
}

impl Goal {
    pub fn want(&self) -> Want {
        if self.is_written { Want::Declared } else { Want::Printed }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub statement: Statement,
    pub goal: Goal,
    /// The size of each scan's files, which decides how the plan is cut.
    pub scan_bytes: Vec<u64>,
    pub fingerprint: u64,
    options: Options,
    macros: HashMap<String, Macro>,
    /// The names that CREATE FUNCTION gave to built-ins.
    aliases: Vec<(String, String)>,
    classes: Classes,
    inputs: HashMap<String, Outline>,
    paths: HashMap<String, Table>,
    #[serde(with = "skep_types::zone_by_name")]
    time_zone: Option<TimeZone>,
    now: jiff::Timestamp,
    database: String,
    user: String,
}

/// An [`Input`] without its files, of which each task is told its own.
#[derive(Serialize, Deserialize)]
enum Outline {
    Text(Box<TextFormat>, Vec<Column>),
    Columnar(Vec<Column>),
    Folder(Box<Table>),
}

impl Outline {
    fn of(input: &Input) -> Self {
        match input {
            Input::Text(pass) => Self::Text(Box::new(pass.options.format.clone()), pass.options.columns.clone()),
            Input::Columnar { columns, .. } => Self::Columnar(columns.clone()),
            Input::Folder(table) => Self::Folder(table.clone()),
        }
    }

    fn to_input(&self) -> Result<Input> {
        Ok(match self {
            Self::Text(format, columns) => {
                let options = ReadOptions::new(TextFormat::clone(format), columns.clone());
                Input::Text(Box::new(TextPass::new(&skep_store::Stores::default(), Vec::new(), Vec::new(), options)?))
            }
            Self::Columnar(columns) => Input::Columnar { files: Vec::new(), columns: columns.clone() },
            Self::Folder(table) => Input::Folder(table.clone()),
        })
    }
}

impl Recipe {
    pub fn new(statement: Statement, goal: Goal, scan_bytes: Vec<u64>, fingerprint: u64, from: &Environment) -> Self {
        let Context { time_zone, now, database, user } = from.context.clone();
        let aliases = from.functions.registered().filter(|(_, function)| function.is_builtin());
        Self {
            statement,
            goal,
            scan_bytes,
            fingerprint,
            options: from.options.clone(),
            macros: from.macros.clone(),
            aliases: aliases.map(|(name, function)| (name.to_owned(), function.name().to_owned())).collect(),
            classes: from.classes.clone(),
            inputs: from.inputs.iter().map(|(name, input)| (name.clone(), Outline::of(input))).collect(),
            paths: from.paths.clone(),
            time_zone: Some(time_zone),
            now,
            database,
            user,
        }
    }

    /// The driver's environment, as far as the query sees it. The catalog of `warehouse` is never asked.
    pub fn environment(&self, warehouse: Warehouse) -> Result<Environment> {
        let (built_in, mut functions) = (Registry::default(), Registry::default());
        for (name, target) in &self.aliases {
            built_in.find(target).into_iter().for_each(|function| functions.register(name, function));
        }
        let context = Context {
            time_zone: self.time_zone.clone().unwrap_or(TimeZone::UTC),
            now: self.now,
            database: self.database.clone(),
            user: self.user.clone(),
        };
        let inputs = self.inputs.iter().map(|(name, outline)| Ok((name.clone(), outline.to_input()?)));
        Ok(Environment {
            functions: Arc::new(functions),
            macros: self.macros.clone(),
            classes: self.classes.clone(),
            inputs: inputs.collect::<Result<_>>()?,
            paths: self.paths.clone(),
            options: self.options.clone(),
            known_tables: self.statement.tables.clone(),
            ..Environment::new(warehouse, context)
        })
    }
}

/// Tells two builds with one version number apart, if they would answer a query differently.
pub(super) fn fingerprint(plan: &LogicalPlan) -> u64 {
    twox_hash::XxHash3_64::oneshot(plan.display_indent().to_string().as_bytes())
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = VERSION.as_bytes().to_vec();
    rmp_serde::encode::write_named(&mut bytes, value).map_err(|error| Error::Execution(error.to_string()))?;
    Ok(bytes)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let (version, body) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    if version != VERSION.as_bytes() {
        let theirs = String::from_utf8_lossy(version);
        return Err(other_build(&format!("it is {}, and the driver is {}", VERSION.trim(), theirs.trim())));
    }
    let mut decoder = rmp_serde::Deserializer::from_read_ref(body);
    // The parser has limited the nesting.
    decoder.set_max_depth(u16::MAX.into());
    T::deserialize(&mut decoder).map_err(|error| other_build(&format!("it cannot read its orders: {error}")))
}

pub(super) fn other_build(sign: &str) -> Error {
    Error::Execution(format!("an executor has another version: {sign}\nhelp: run the same build of skep everywhere"))
}
