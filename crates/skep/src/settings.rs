//! Settings and variables. There is one mechanism, Hive's: keys and values, whether from SET, a flag or an init file.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fmt};

use jiff::tz::TimeZone;
use skep_hiveql::Dialect;
use skep_store::{Stores, is_remote};
use skep_types::Zone;

use crate::error::suggestion;
use crate::{Error, Result, rewrites};

pub(crate) const THREADS: &str = "skep.threads";
pub(crate) const MEMORY: &str = "skep.memory";
pub(crate) const FILE_SIZE: &str = "skep.file.size";
const TASK_SIZE: &str = "skep.cluster.task.size";
pub(crate) const DEFAULT_FS: &str = "fs.defaultFS";
pub(crate) const REPLACED_FS: &str = "skep.fs.replaces";
pub(crate) const WAREHOUSE_DIR: &str = "hive.metastore.warehouse.dir";
pub(crate) const TIME_ZONE: &str = "hive.local.time.zone";
/// Followed by the name of a Java class.
pub(crate) const INPUT_FORMAT: &str = "skep.inputformat.";

/// The setting that lists the HiveServer2 addresses that this warehouse stands in for.
pub const REPLACED_SERVERS: &str = "skep.jdbc.replaces";

const MAX_THREADS: usize = 4096;

/// The switches of Hive's that skep heeds.
#[derive(Clone, Copy)]
pub(crate) enum Switch {
    PrintHeader,
    IgnoreErrors,
    QualifiedLabels,
    Substitute,
    GroupByPosition,
    OrderByPosition,
    BothPositions,
    ReservedWords,
    DropIgnoresMissing,
    CheckTypeChanges,
}

const SWITCHES: [(&str, bool); 10] = [
    ("hive.cli.print.header", false),
    ("hive.cli.errors.ignore", false),
    ("hive.resultset.use.unique.column.names", true),
    ("hive.variable.substitute", true),
    ("hive.groupby.position.alias", false),
    ("hive.orderby.position.alias", true),
    ("hive.groupby.orderby.position.alias", false),
    ("hive.support.sql11.reserved.keywords", true),
    ("hive.exec.drop.ignorenonexistent", true),
    ("hive.metastore.disallow.incompatible.col.type.changes", true),
];

/// A session's settings and variables.
#[derive(Clone, Default)]
pub struct Settings {
    values: BTreeMap<String, String>,
    /// What RESET goes back to.
    baseline: BTreeMap<String, String>,
    /// Under their full names, such as `hivevar:day` and `system:user.dir`.
    variables: BTreeMap<String, String>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stores = Stores::new(&self.values);
        f.debug_list().entries(self.lines().map(|line| stores.mask(&line))).finish()
    }
}

impl Settings {
    /// Does what `SET key=value` does. The key may start with `hivevar:`, `hiveconf:` or `system:`.
    ///
    /// Any key is accepted, but one that skep heeds must get a value that it understands.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if key.starts_with("env:") {
            return Err(Error::invalid("env: variables cannot be set\nhelp: export it before running the script"));
        }
        if key.starts_with("hivevar:") || key.starts_with("system:") {
            self.variables.insert(key.to_owned(), value.to_owned());
            return Ok(());
        }
        let key = plain_key(key);
        if key == WAREHOUSE_DIR && is_remote(Path::new(value)) {
            crate::paths::full_path(Path::new(value))?;
        }
        check(key, value).map_err(|wanted| Error::invalid(format!("{key} must be {wanted}, not `{value}`")))?;
        self.values.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    /// The value that a setting was given.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(plain_key(key)).map(String::as_str)
    }

    /// The entries of a setting that lists them between commas.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
    }

    /// All the settings that were given values.
    pub fn values(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// Makes the present values those that RESET goes back to.
    pub fn keep(&mut self) {
        self.baseline = self.values.clone();
    }

    /// `skep.threads`, by default all cores.
    pub fn threads(&self) -> usize {
        let given = self.get(THREADS).and_then(|count| count.parse().ok());
        given.unwrap_or_else(|| skep_engine::Options::default().threads)
    }

    /// `skep.memory` in bytes, by default half of what the machine, the cgroup or `ulimit` allows.
    pub fn memory(&self) -> usize {
        let bytes = self.get(MEMORY).and_then(parse_size).unwrap_or_else(|| crate::machine::memory() / 2);
        usize::try_from(bytes).unwrap_or(usize::MAX)
    }

    /// `skep.file.size` in bytes, if it is set.
    pub fn file_size(&self) -> Option<u64> {
        self.get(FILE_SIZE).and_then(parse_size)
    }

    /// `skep.cluster.task.size` in bytes, if it is set.
    pub fn task_size(&self) -> Option<u64> {
        self.get(TASK_SIZE).and_then(parse_size)
    }

    /// `hive.local.time.zone`, by default the machine's.
    pub fn time_zone(&self) -> TimeZone {
        self.get(TIME_ZONE).and_then(parse_time_zone).unwrap_or_else(Zone::of_machine)
    }

    /// What `${name}` stands for.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        match name.split_once(':') {
            Some(("env", key)) => env::var(key).ok(),
            Some(("hiveconf", key)) => self.value_or_default(key),
            Some(("hivevar", _)) => self.variables.get(name).cloned(),
            Some(("system", key)) => self.variables.get(name).cloned().or_else(|| system_property(key)),
            _ => self.variables.get(&format!("hivevar:{name}")).cloned(),
        }
    }

    pub(crate) fn value_or_default(&self, key: &str) -> Option<String> {
        self.get(key).map(str::to_owned).or_else(|| match key {
            THREADS => Some(self.threads().to_string()),
            MEMORY => Some(format!("{}MB", self.memory() >> 20)),
            DEFAULT_FS => Some("file:///".to_owned()),
            TIME_ZONE => Some("LOCAL".to_owned()),
            _ => SWITCHES.iter().find(|(known, _)| *known == key).map(|(_, default)| default.to_string()),
        })
    }

    /// Every `key=value` that was set, as a bare SET lists them.
    pub(crate) fn lines(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|(key, value)| format!("{key}={value}")).chain(self.variable_lines())
    }

    pub(crate) fn variable_lines(&self) -> impl Iterator<Item = String> {
        self.variables.iter().map(|(key, value)| format!("{key}={value}"))
    }

    pub(crate) fn reset(&mut self, keys: &[String]) {
        if keys.is_empty() {
            self.values = self.baseline.clone();
        }
        for key in keys {
            self.variables.remove(key);
            self.values.remove(plain_key(key));
            self.values
                .extend(self.baseline.get_key_value(plain_key(key)).map(|(key, value)| (key.clone(), value.clone())));
        }
    }

    pub(crate) fn is_on(&self, switch: Switch) -> bool {
        let (key, default) = SWITCHES[switch as usize];
        self.get(key).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    pub(crate) fn dialect(&self) -> Dialect {
        let quoting = self.get("hive.support.quoted.identifiers");
        Dialect {
            column_patterns: quoting.is_some_and(|value| value.eq_ignore_ascii_case("none")),
            reserved_words_as_names: !self.is_on(Switch::ReservedWords),
        }
    }

    pub(crate) fn user(&self) -> String {
        self.variable("system:user.name").unwrap_or_default()
    }
}

/// A warning for a key that would move data in Hive but does not here, or that looks like one of skep's own.
pub(crate) fn warning(key: &str) -> Option<String> {
    if [WAREHOUSE_DIR, "hive.exec.default.partition.name"].contains(&plain_key(key)) {
        return Some(format!("skep does not heed {key}"));
    }
    let known = [THREADS, MEMORY, FILE_SIZE, TASK_SIZE, REPLACED_FS, REPLACED_SERVERS];
    let help = suggestion(key, known);
    (key.starts_with("skep.") && !known.contains(&key) && !help.is_empty())
        .then(|| format!("skep has no setting `{key}`{help}"))
}

fn plain_key(key: &str) -> &str {
    match key.strip_prefix("hiveconf:").unwrap_or(key) {
        "fs.default.name" => DEFAULT_FS,
        key => key,
    }
}

/// Says what the value should be, if it is not that.
fn check(key: &str, value: &str) -> Result<(), &'static str> {
    let (valid, wanted) = match key {
        THREADS => (value.parse().is_ok_and(|count| (1..=MAX_THREADS).contains(&count)), "a number from 1 to 4096"),
        MEMORY => (parse_size(value).is_some_and(|size| size >= 1 << 20), "a size such as 512MB or 4GB"),
        FILE_SIZE | TASK_SIZE => (parse_size(value).is_some_and(|size| size > 0), "a size such as 256MB"),
        TIME_ZONE => (parse_time_zone(value).is_some(), "a zone such as Asia/Shanghai, GMT+8 or LOCAL"),
        _ if key.starts_with(INPUT_FORMAT) => (rewrites::parse(value).is_some(), "like replace(line, '||', '|')"),
        _ if SWITCHES.iter().any(|(known, _)| *known == key) => {
            (value.to_ascii_lowercase().parse::<bool>().is_ok(), "true or false")
        }
        _ => return Ok(()),
    };
    if valid { Ok(()) } else { Err(wanted) }
}

/// The bytes in `512MB`, `1.5g` or `4096`. Each unit is 1024 of the one before, as in Hadoop.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or_else(|| unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let scaled = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(1 << (10 * power))?;
    u64::try_from(scaled / 10_u128.checked_pow(u32::try_from(fraction.len()).ok()?)?).ok()
}

/// A zone's name, an offset such as `GMT+8` or `+05:30`, or `LOCAL`.
fn parse_time_zone(name: &str) -> Option<TimeZone> {
    if name.is_empty() || name.eq_ignore_ascii_case("local") {
        return Some(Zone::of_machine());
    }
    Zone::find(name)
}

/// The Java properties that scripts use.
fn system_property(key: &str) -> Option<String> {
    let path = match key {
        "user.name" => return Some(crate::machine::user()),
        "user.dir" => env::current_dir().ok()?,
        "user.home" => env::home_dir()?,
        "java.io.tmpdir" => env::temp_dir(),
        _ => return None,
    };
    path.into_os_string().into_string().ok()
}
