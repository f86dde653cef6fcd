//! skep's queries on an Apache DataFusion Ballista cluster.
//!
//! The engine cuts a query into stages of tasks. Each stage becomes one step of a DataFusion plan, with a hash
//! repartitioning beneath it for each input, and Ballista does the rest: it schedules, shuffles, and runs again what
//! an executor took with it. [`Ballista`] submits such plans to a [`Scheduler`], whose [`Executor`]s run them.
//!
//! ```no_run
//! let cluster = skep_cluster::Ballista::connect("localhost:50050")?;
//! # Ok::<(), skep_engine::Error>(())
//! ```

mod address;
mod client;
mod codec;
mod failure;
mod scratch;
mod services;
mod stage;
mod task;

pub use client::Ballista;
pub use services::{Executor, Scheduler};

/// The largest message. A task's has the names of its files, and a job's those of all.
const MAX_MESSAGE_BYTES: u32 = 1 << 30;
