//! `skep cluster` and `--cluster`, which only a build with the feature `cluster` can carry out.

use std::net::{IpAddr, Ipv4Addr};

use clap::{Args, Subcommand};

pub use self::services::{attach, run};

#[derive(Subcommand)]
pub enum Service {
    /// Take jobs from scripts that are run with --cluster, and give their tasks to executors
    Scheduler {
        #[command(flatten)]
        network: Network,
        /// The port to listen on, or 0 for any that is free
        #[arg(long, default_value_t = 50050)]
        port: u16,
        /// Give a silent executor's tasks to others after this long
        #[arg(long, value_name = "SECONDS", default_value_t = 15)]
        executor_timeout: u64,
    },
    /// Run a scheduler's tasks, as many at once as skep.threads says, within skep.memory
    Executor {
        /// The scheduler's address
        #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:50050")]
        scheduler: String,
        #[command(flatten)]
        network: Network,
        /// Listen on this port and the next [default: any that are free]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
}

#[derive(Args)]
pub struct Network {
    /// The address to listen on. Whoever can reach it can read and write all that this process can
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// The name by which the other machines reach this one [default: its address]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

#[cfg(feature = "cluster")]
mod services {
    use std::sync::Arc;
    use std::time::Duration;

    use skep::Session;
    use skep_cluster::{Ballista, Executor, Scheduler};

    use super::{Network, Service};
    use crate::console::tell;
    use crate::failure::Result;
    use crate::flags::SessionFlags;
    use crate::startup::open_session;

    pub fn attach(session: &mut Session, url: &str) -> Result<()> {
        session.set_cluster(Arc::new(Ballista::connect(url).map_err(skep::Error::from)?));
        Ok(())
    }

    pub fn run(service: Service, flags: &SessionFlags) -> Result<()> {
        let served = match service {
            Service::Scheduler { network: Network { bind, host }, port, executor_timeout } => Scheduler {
                address: (bind, port).into(),
                host,
                executor_timeout: Duration::from_secs(executor_timeout),
            }
            .serve(|url| tell(format_args!("scheduler listening at {url}"))),
            Service::Executor { scheduler, network: Network { bind, host }, port } => {
                let session = open_session(flags)?;
                let (slots, engine) = (session.settings().threads(), session.executor());
                Executor { scheduler, address: (bind, port).into(), host, slots, engine }
                    .serve(|address| tell(format_args!("executor listening at {address}")))
            }
        };
        Ok(served.map_err(skep::Error::from)?)
    }
}

#[cfg(not(feature = "cluster"))]
mod services {
    use crate::failure::{Result, usage};
    use crate::flags::SessionFlags;

    const LACKING: &str = "this skep was built without the cluster\nhelp: install it with `--features cluster`";

    pub fn attach(_: &mut skep::Session, _: &str) -> Result<()> {
        Err(usage(LACKING))
    }

    pub fn run(_: super::Service, _: &SessionFlags) -> Result<()> {
        Err(usage(LACKING))
    }
}
