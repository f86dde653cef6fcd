//! Ballista's scheduler and executor, set up for skep's stages.

use std::fmt::Display;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ballista_core::extension::SessionConfigExt;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use futures::future::{Either, select};
use skep_engine::{Error, Result, cluster};
use tokio::runtime::{Builder, Runtime};

use crate::address::Address;
use crate::codec::Codec;
use crate::scratch::Scratch;
use crate::task::Runner;
use crate::{Ballista, MAX_MESSAGE_BYTES};

const HEARTBEAT_SECONDS: u64 = 1;

/// Takes jobs from drivers, and gives their tasks to executors. It keeps nothing on disk.
#[derive(Clone, Debug)]
pub struct Scheduler {
    /// Where it listens. Port 0 is any that is free.
    pub address: SocketAddr,
    /// The name by which executors reach it, if not by that address.
    pub host: Option<String>,
    /// How long an executor may be silent before its tasks go to others.
    pub executor_timeout: Duration,
}

impl Scheduler {
    /// Serves until the process ends. `ready` is told its URL.
    pub fn serve(self, ready: impl FnOnce(&str)) -> Result<()> {
        if self.host.is_none() && self.address.ip().is_unspecified() {
            let help = "help: give its name with --host, or listen on one address";
            return Err(Error::Execution(format!("executors cannot reach a scheduler at {}\n{help}", self.address)));
        }
        let listener = listen(self.address)?;
        let port = listener.local_addr().map_err(stopped)?.port();
        let address = Address { host: self.host.unwrap_or_else(|| host_of(self.address.ip())), port };
        let patience = self.executor_timeout.as_secs().max(2 * HEARTBEAT_SECONDS);
        let config = SchedulerConfig {
            external_host: address.host.clone(),
            bind_port: port,
            task_distribution: TaskDistributionPolicy::RoundRobin,
            executor_timeout_seconds: patience,
            no_executors_grace_period_seconds: patience,
            expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
            grpc_server_max_decoding_message_size: MAX_MESSAGE_BYTES,
            grpc_server_max_encoding_message_size: MAX_MESSAGE_BYTES,
            grpc_client_max_message_size: MAX_MESSAGE_BYTES,
            override_physical_codec: Some(Arc::new(Codec::default())),
            ..SchedulerConfig::default()
        };
        runtime()?.block_on(async {
            let cluster = BallistaCluster::new_from_config(&config).await.map_err(stopped)?;
            let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await;
            let listener = listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener));
            let (listener, scheduler) = (listener.map_err(stopped)?, scheduler.map_err(stopped)?);
            ready(&address.to_string());
            start_grpc_service_with_listener(listener, scheduler).await.map_err(stopped)
        })
    }
}

/// Runs tasks for a scheduler, and keeps their rows in the temporary folder until they have been fetched.
#[derive(Clone)]
pub struct Executor {
    /// The scheduler's URL.
    pub scheduler: String,
    /// Where it serves rows; it takes tasks on the next port. Port 0 is any two that are free.
    pub address: SocketAddr,
    /// The name by which others reach it, if not by the address that the scheduler sees.
    pub host: Option<String>,
    /// How many tasks it runs at once.
    pub slots: usize,
    /// What runs each.
    pub engine: cluster::Executor,
}

impl Executor {
    /// Serves until SIGINT or SIGTERM. `ready` is told its address, once the scheduler knows it.
    pub fn serve(self, ready: impl FnOnce(&str)) -> Result<()> {
        let (scheduler, ip) = (Address::parse(&self.scheduler)?, self.address.ip());
        // Ballista would not say why it cannot connect or listen.
        Ballista::connect(&self.scheduler)?;
        let next_port = if self.address.port() == 0 { 0 } else { self.address.port().saturating_add(1) };
        let listeners = [listen(self.address)?, listen(SocketAddr::new(ip, next_port))?];
        let [port, grpc_port] = listeners.map(|listener| listener.local_addr().map_or(0, |address| address.port()));
        let external_host = self.host.or_else(|| (!ip.is_unspecified()).then(|| host_of(ip)));
        let name = format!("{}:{port}", external_host.clone().unwrap_or_else(|| host_of(ip)));
        let runner = Some(Arc::new(Runner { executor: self.engine, name: name.clone() }));
        let folder = Scratch::new().map_err(stopped)?;
        let session = || {
            SessionConfig::new_with_ballista().with_ballista_grpc_client_max_message_size(MAX_MESSAGE_BYTES as usize)
        };
        let config = Arc::new(ExecutorProcessConfig {
            bind_host: host_of(ip),
            external_host,
            port,
            grpc_port,
            scheduler_host: scheduler.host,
            scheduler_port: scheduler.port,
            vcores: self.slots,
            work_dir: Some(folder.path().display().to_string()),
            job_data_clean_up_interval_seconds: 60 * 60,
            job_data_ttl_seconds: 2 * 24 * 60 * 60,
            executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
            grpc_max_decoding_message_size: MAX_MESSAGE_BYTES,
            grpc_max_encoding_message_size: MAX_MESSAGE_BYTES,
            override_config_producer: Some(Arc::new(session)),
            override_physical_codec: Some(Arc::new(Codec { runner, ..Codec::default() })),
            ..ExecutorProcessConfig::default()
        });
        let registered = async {
            while !config.health.is_ready() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let served = runtime()?.block_on(async {
            match select(pin!(start_executor_process(Arc::clone(&config))), pin!(registered)).await {
                Either::Left((outcome, _)) => outcome,
                Either::Right(((), serving)) => {
                    ready(&name);
                    serving.await
                }
            }
        });
        served.map_err(stopped)
    }
}

fn listen(address: SocketAddr) -> Result<TcpListener> {
    let help = "help: choose another with --bind or --port";
    TcpListener::bind(address).map_err(|error| Error::Execution(format!("cannot listen on {address}: {error}\n{help}")))
}

/// An address as a URL has it.
fn host_of(ip: IpAddr) -> String {
    if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() }
}

fn runtime() -> Result<Runtime> {
    // The scheduler's passes over a plan recurse on its depth.
    Builder::new_multi_thread().thread_stack_size(cluster::Executor::STACK_BYTES).enable_all().build().map_err(stopped)
}

fn stopped(cause: impl Display) -> Error {
    Error::Execution(format!("the service stopped: {cause}"))
}
