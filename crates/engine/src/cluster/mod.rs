//! Runs a query as stages of tasks on other machines. Scheduling, retries and shuffles are a [`Cluster`]'s job.
//!
//! Bound functions are closures, so a plan cannot travel. Its `recipe` does: each task binds the query again, has it
//! `cut` into the same fragments, and runs one of them with the operators that a single machine uses. The `driver`
//! `deal`s the files to the tasks, and their reports come back among the rows, on the `wire`. It `audit`s those before
//! it trusts the result.

mod accounts;
mod audit;
mod cut;
mod deal;
mod driver;
mod halves;
mod recipe;
mod task;
mod wire;

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

pub(crate) use self::cut::undistributed;
pub(crate) use self::driver::{Driver, Rows};
pub(crate) use self::recipe::{Goal, Statement};
pub use self::task::Executor;
pub(crate) use self::wire::Inbox;
use crate::execute::{counted, size};
use crate::{Monitor, Result};

/// Rows on their way between tasks.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Machines that run tasks with an [`Executor`].
pub trait Cluster: Send + Sync {
    /// Runs all tasks, each after the stages that it reads. Gives the rows of the last stage, task by task.
    ///
    /// A task may be run again, but a reader must get all the rows of one attempt at it and none of another.
    fn run(&self, stages: &[Stage], monitor: &Arc<Monitor>) -> Result<Batches>;
}

/// Tasks that do the same with different rows.
#[derive(Clone, Debug)]
pub struct Stage {
    /// What all its tasks are told.
    pub orders: Vec<u8>,
    /// What each is told.
    pub tasks: Vec<Vec<u8>>,
    /// The rows that they get from earlier stages.
    pub inputs: Vec<Exchange>,
    /// The rows that they give.
    pub schema: SchemaRef,
}

/// The way from one stage to the next. No stage has more than one reader.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// The index of the stage that gives the rows.
    pub stage: usize,
    /// Which of the reader's tasks get a row.
    pub route: Route,
}

/// Which tasks get a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// One, and the same for equal values in these columns, whichever input they come by.
    By(Vec<usize>),
    /// All.
    Everywhere,
}

/// Where a query of a session with a cluster ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// On the cluster.
    Cluster(Work),
    /// In this process, for this reason.
    Here(String),
}

/// What a cluster did for one query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    /// How many stages it had.
    pub stages: usize,
    /// The tasks of all stages.
    pub tasks: usize,
    /// The size of the rows that went from one stage to another, before compression.
    pub shuffled_bytes: u64,
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, stages) = (counted(self.tasks, "task"), counted(self.stages, "stage"));
        write!(f, "the cluster ran {tasks} in {stages}, and shuffled {}", size(self.shuffled_bytes))
    }
}
