//! Opens the session that the flags and the init files describe.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep::warehouse::Observer;
use skep::{Event, Notice, Session};

use crate::console::tell;
use crate::failure::{Result, usage};
use crate::flags::SessionFlags;
use crate::{cluster, interrupt};

struct WaitReporter;

impl Observer for WaitReporter {
    fn waiting(&self, folder: &Path, holder: &str) {
        tell(format_args!("waiting for {holder}, which is writing {}", folder.display()));
    }

    fn unfinished(&self, folder: &Path, error: &skep::warehouse::Error) {
        tell(format_args!(
            "warning: the statement is committed, but its files in {} are not all in place: {error}\n\
             help: do not run it again; the next skep to read or write there finishes it",
            folder.display()
        ));
    }
}

/// A session that has read the init file, and that Ctrl-C interrupts.
pub fn open_session(flags: &SessionFlags) -> Result<Session> {
    let default = || Some(user_folder("XDG_DATA_HOME", ".local/share")?.join("skep/warehouse"));
    let folder = flags.warehouse.clone().or_else(default);
    let folder = folder.ok_or_else(|| usage("there is no home to keep the warehouse in\nhelp: pass --warehouse"))?;
    let mut session = Session::open(folder)?.with_observer(Arc::new(WaitReporter));
    interrupt::on_signals(session.interrupter());
    if let Some(url) = flags.cluster.as_deref().filter(|url| !url.is_empty()) {
        cluster::attach(&mut session, url)?;
    }
    // The init file sees the flags, and cannot override them.
    apply(flags, &mut session)?;
    if let Some(path) = init_file() {
        run_quietly(&mut session, &path)?;
        apply(flags, &mut session)?;
    }
    session.settings_mut().keep();
    if let Some(database) = &flags.database {
        session.use_database(database)?;
    }
    flags.init.iter().try_for_each(|path| run_quietly(&mut session, path))?;
    Ok(session)
}

/// The same, with `.hiverc` read as `hive` reads it.
pub fn open_hive_session(flags: &SessionFlags) -> Result<Session> {
    let mut session = open_session(flags)?;
    if flags.init.is_empty() {
        let folders = [variable("HIVE_HOME").map(|home| home.join("bin")), variable("HIVE_CONF_DIR"), env::home_dir()];
        for path in folders.into_iter().flatten().map(|folder| folder.join(".hiverc")).filter(|path| path.is_file()) {
            run_quietly(&mut session, &path)?;
        }
    }
    Ok(session)
}

fn apply(flags: &SessionFlags, session: &mut Session) -> Result<()> {
    let variables = flags.hivevar.iter().map(|(key, value)| (format!("hivevar:{key}"), value.clone()));
    for (key, value) in variables.chain(flags.hiveconf.iter().cloned()) {
        session.settings_mut().set(&key, &value)?;
    }
    Ok(())
}

fn init_file() -> Option<PathBuf> {
    let default =
        || Some(user_folder("XDG_CONFIG_HOME", ".config")?.join("skep/init.hql")).filter(|path| path.is_file());
    variable("SKEP_INIT").or_else(default)
}

/// Runs a script of which only the warnings and errors are shown.
fn run_quietly(session: &mut Session, path: &Path) -> Result<()> {
    let mut warn = |event: Event<'_>| {
        if let Event::Notice(notice) = event
            && !matches!(notice, Notice::Written { .. } | Notice::Distributed(_))
        {
            tell(notice);
        }
        Ok(())
    };
    Ok(session.run_file(path, &mut warn)?)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// One of the XDG base directories.
pub fn user_folder(name: &str, under_home: &str) -> Option<PathBuf> {
    variable(name).or_else(|| Some(env::home_dir()?.join(under_home)))
}
