//! The driver's side: submits a job, waits for it, and fetches its rows.
//!
//! Ballista's own client does not say which job is its own, so it could neither be cancelled nor cleared away.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use ballista_core::client::BallistaClient;
use ballista_core::config::{BALLISTA_CLIENT_IO_RETRY_WAIT_TIME_MS, BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK};
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    CancelJobParams, CleanJobDataParams, ExecuteQueryParams, KeyValuePair, PartitionLocation,
};
use ballista_core::utils::{GrpcClientConfig, create_grpc_client_endpoint};
use futures::channel::mpsc;
use futures::executor::{block_on, block_on_stream};
use futures::future::{Either, select};
use futures::{SinkExt, StreamExt};
use skep_engine::cluster::{Batches, Cluster, Stage};
use skep_engine::{Error, Monitor, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout};
use tonic::codegen::{Service, http};
use tonic::transport::Channel;

use crate::address::Address;
use crate::task::BUFFERED;
use crate::{MAX_MESSAGE_BYTES, codec, failure};

/// How long a scheduler may take over a simple request.
const PATIENCE: Duration = Duration::from_secs(5);
/// How soon a waiting driver notices that it was cancelled.
const WATCH: Duration = Duration::from_millis(50);
/// The pause between the tries at an executor's rows, before they are taken as lost.
const RETRY_MILLISECONDS: u64 = 300;

/// A connection to a scheduler, for `Session::set_cluster`.
pub struct Ballista {
    /// `None` once it is dropped.
    runtime: Option<Runtime>,
    link: Link,
}

#[derive(Clone)]
struct Link {
    address: Address,
    channel: Channel,
}

impl Ballista {
    /// Connects to the scheduler at `address`, such as `http://10.0.0.5:50050`.
    pub fn connect(address: &str) -> Result<Self> {
        let address = Address::parse(address)?;
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| address.unreachable(&error))?;
        // Pings find out a scheduler that falls silent in the middle of a job.
        let seconds = PATIENCE.as_secs();
        let config = GrpcClientConfig {
            connect_timeout_seconds: seconds,
            http2_keepalive_interval_seconds: seconds,
            ..GrpcClientConfig::default()
        };
        let endpoint = create_grpc_client_endpoint(address.to_string(), Some(&config));
        let endpoint = endpoint.map_err(|error| address.unreachable(&error))?;
        let channel = {
            let _within = runtime.enter();
            endpoint.connect_lazy()
        };
        let link = Link { address, channel };
        let mut trial = link.clone();
        let answer = block_on(runtime.spawn(async move { trial.has_executors().await }));
        let connected = Self { runtime: Some(runtime), link };
        answer.map_err(|error| connected.link.address.unreachable(&error))??;
        Ok(connected)
    }
}

impl Drop for Ballista {
    /// Unlike waiting for it, this is allowed on a thread of another runtime.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Cluster for Ballista {
    fn run(&self, stages: &[Stage], monitor: &Arc<Monitor>) -> Result<Batches> {
        let plan = codec::job(stages)?;
        let (sender, receiver) = mpsc::channel(BUFFERED);
        let job = Job { link: self.link.clone(), id: None, sender };
        if let Some(runtime) = &self.runtime {
            runtime.spawn(job.run(plan, Arc::clone(monitor)));
        }
        Ok(Box::new(block_on_stream(receiver)))
    }
}

impl Link {
    fn scheduler(&self) -> SchedulerGrpcClient<Channel> {
        let most = MAX_MESSAGE_BYTES as usize;
        SchedulerGrpcClient::new(self.channel.clone()).max_encoding_message_size(most).max_decoding_message_size(most)
    }

    /// Asks the scheduler's probe of readiness.
    async fn has_executors(&mut self) -> Result<bool> {
        let Self { address, channel } = self;
        let mut request = http::Request::new(tonic::body::Body::empty());
        *request.uri_mut() = http::Uri::from_static("/readyz");
        let ask = async {
            std::future::poll_fn(|context| channel.poll_ready(context)).await?;
            channel.call(request).await
        };
        let answer = timeout(PATIENCE, ask).await.map_err(|error| address.unreachable(&error))?;
        Ok(answer.map_err(|error| address.unreachable(&error))?.status().is_success())
    }

    fn failed(&self, cause: &str) -> Error {
        let own = || format!("the cluster at {} failed: {cause}", self.address);
        Error::Execution(failure::unwrap(cause).unwrap_or_else(own))
    }
}

struct Job {
    link: Link,
    /// Known once the scheduler has answered.
    id: Option<String>,
    sender: mpsc::Sender<Result<RecordBatch>>,
}

impl Job {
    async fn run(mut self, plan: Vec<u8>, monitor: Arc<Monitor>) {
        let cancelled = async {
            while !monitor.is_cancelled() {
                sleep(WATCH).await;
            }
        };
        let outcome = match select(pin!(self.deliver(plan)), pin!(cancelled)).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(Error::Cancelled),
        };
        if let Some(job_id) = self.id {
            // If the scheduler does not hear of this, it clears the job away by itself in a few minutes.
            let mut scheduler = self.link.scheduler();
            if matches!(outcome, Err(Error::Cancelled)) {
                let _ = timeout(PATIENCE, scheduler.cancel_job(CancelJobParams { job_id: job_id.clone() })).await;
            }
            let all = CleanJobDataParams { job_id, remove_stage_ids: Vec::new() };
            let _ = timeout(PATIENCE, scheduler.clean_job_data(all)).await;
        }
        if let Err(error) = outcome {
            let _ = self.sender.send(Err(error)).await;
        }
    }

    async fn deliver(&mut self, plan: Vec<u8>) -> Result<()> {
        if !self.link.has_executors().await? {
            let address = &self.link.address;
            let help = format!("help: start one with `skep cluster executor --scheduler {address}`");
            return Err(Error::Execution(format!("the scheduler at {address} has no executor\n{help}")));
        }
        let mut results = self.wait_for(plan).await?;
        results.sort_by_key(|location| location.partition_id.as_ref().map(|id| id.partition_id));
        for location in results {
            self.fetch(location).await?;
        }
        Ok(())
    }

    /// Says where the rows of the last stage are.
    async fn wait_for(&mut self, plan: Vec<u8>) -> Result<Vec<PartitionLocation>> {
        let settings = [
            (BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, 1),
            (BALLISTA_CLIENT_IO_RETRY_WAIT_TIME_MS, RETRY_MILLISECONDS),
        ];
        let settings = settings.map(|(key, value)| KeyValuePair { key: key.into(), value: Some(value.to_string()) });
        let mut request = tonic::Request::new(ExecuteQueryParams {
            query: Some(Query::PhysicalPlan(plan)),
            settings: settings.into(),
            session_id: "skep".into(),
            operation_id: uuid::Uuid::new_v4().to_string(),
        });
        ballista_core::version::insert_version_header(request.metadata_mut());
        let failed = |status: tonic::Status| self.link.failed(status.message());
        let mut updates = self.link.scheduler().execute_query_push(request).await.map_err(failed)?.into_inner();
        while let Some(update) = updates.message().await.map_err(failed)? {
            let Some(job) = update.status else { continue };
            self.id = Some(job.job_id);
            match job.status {
                Some(Status::Successful(job)) => return Ok(job.partition_location),
                Some(Status::Failed(job)) => return Err(self.link.failed(&job.error)),
                Some(Status::Queued(_) | Status::Running(_)) | None => {}
            }
        }
        Err(self.link.failed("the scheduler hung up"))
    }

    async fn fetch(&mut self, location: PartitionLocation) -> Result<()> {
        let layout = location.layout();
        let PartitionLocation { executor_meta: Some(executor), partition_id: Some(partition), file_id, .. } = location
        else {
            return Err(self.link.failed("the scheduler did not say where the rows are"));
        };
        let (host, port) = (&executor.host, u16::try_from(executor.port).unwrap_or_default());
        let lost =
            |cause: String| Error::Lost(format!("cannot fetch rows from the executor at {host}:{port}: {cause}"));
        let most = MAX_MESSAGE_BYTES as usize;
        let client = BallistaClient::try_new(host, port, most, false, None, 3, RETRY_MILLISECONDS, 0, 0).await;
        let mut client = client.map_err(|error| lost(error.to_string()))?;
        let batches = client.fetch_partition(&executor.id, &partition.into(), file_id, layout, false).await;
        let mut batches = batches.map_err(|error| lost(error.to_string()))?;
        while let Some(batch) = batches.next().await {
            let batch = batch.map_err(|error| lost(error.to_string()))?;
            self.sender.send(Ok(batch)).await.map_err(|_| Error::Cancelled)?;
        }
        Ok(())
    }
}
