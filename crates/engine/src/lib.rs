//! Binds HiveQL queries and runs them on DataFusion. Only the cluster's tool names DataFusion too.
//!
//! A [`Plan`] is a query bound in an [`Environment`]. Running it takes these steps:
//!
//! 1. `order` drops the sorts that nothing above them can observe.
//! 2. DataFusion's optimizer pushes filters and projections down, and `sharing` computes once what it copied.
//! 3. `scan` prunes partitions and lists files, which tells how many threads the query deserves.
//! 4. `operators` puts skep's own grouping, windows, sorts, unnesting and joins in the place of DataFusion's.
//! 5. `execute` makes the physical plan, and hands each thread's batches to the caller or to a table's writer.
//!
//! With a [`cluster`], the plan is cut after step 3, and the last two are taken by tasks on other machines.

mod batches;
mod bind;
mod bridge;
pub mod cluster;
mod environment;
mod error;
mod execute;
mod logical;
mod nodes;
mod operators;
mod order;
mod plan;
mod pushdown;
mod scan;
mod sharing;

pub use environment::{Environment, Input, Macro, Monitor, Options};
pub use error::{Error, Result};
pub use plan::{Plan, Rows};
pub use scan::{TableViews, TextFile, TextPass};
