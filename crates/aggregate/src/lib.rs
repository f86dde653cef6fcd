//! Vectorized grouping, grouping sets, windows, top-N and sorting on Arrow.
//!
//! There are three [`Operator`]s: [`Grouping`], for `GROUP BY` with or without grouping sets, [`Partitioning`], for
//! a [`Window`], and [`Sorting`]. They start no threads. Each of the caller's threads fills a sink, and then all read
//! one [`Output`].
//! What does not fit in the [`Resources`] goes through temporary files. Functions are [`AggregateFunction`]s, of which
//! the common ones are here. A [`HashJoin`] works the same way, with two inputs.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringViewArray};
//! use arrow::datatypes::Int64Type;
//! use skep_aggregate::{Aggregate, GroupBy, Grouping, Operator, Resources, SortKey, Sum};
//!
//! let visits = RecordBatch::try_from_iter([
//!     ("city", Arc::new(StringViewArray::from(vec!["Oslo", "Lima", "Oslo"])) as ArrayRef),
//!     ("views", Arc::new(Int64Array::from(vec![1, 2, 4]))),
//! ])?;
//! // GROUP BY city WITH ROLLUP
//! let rollup = GroupBy {
//!     keys: vec![0],
//!     sets: Some(vec![vec![0], vec![]]),
//!     aggregates: vec![Aggregate { function: Arc::new(Sum::int64()), arguments: vec![1] }],
//! };
//! let resources = Resources::new(256 << 20, 1, std::env::temp_dir());
//! let grouping = Grouping::new(&visits.schema(), &rollup, &resources)?;
//! let mut sink = grouping.sink();
//! grouping.push(&mut sink, &visits)?;
//! let mut output = grouping.finish(vec![sink]).sorted_if_small(vec![SortKey::ascending(0)], &resources);
//!
//! let totals = output.next().unwrap()?;
//! assert_eq!(Vec::from_iter(totals.column(0).as_string_view()), [None, Some("Lima"), Some("Oslo")]);
//! assert_eq!(totals.column(2).as_primitive::<Int64Type>().values(), &[7, 2, 5]);
//! # Ok::<(), arrow::error::ArrowError>(())
//! ```

mod chunk;
mod exchange;
mod function;
mod functions;
mod grouping;
mod join;
mod keys;
mod operator;
mod output;
mod resources;
mod sort;
mod values;
mod window;

pub use function::{Accumulator, AggregateFunction};
pub use functions::{Avg, Collect, Count, Distinct, MinMax, Sum};
pub use grouping::{Aggregate, GroupBy, Grouping, GroupingSink};
pub use join::{Alone, BuiltJoin, HashJoin, Join, JoinColumn, JoinCondition, JoinSide, JoinSink, PairTest};
pub use operator::Operator;
pub use output::Output;
pub use resources::Resources;
pub use sort::{SortKey, Sorting, SortingSink};
pub use window::{Frame, FrameUnits, Partitioning, PartitioningSink, Top, Window, WindowCall};
