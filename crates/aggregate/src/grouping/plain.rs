//! A grouping without sets.
//!
//! `f(DISTINCT x)` is worked out by grouping on the keys and `x` first, and giving those groups to `f` as rows. So a
//! few groups with very many values each still use all threads, and can spill.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Schema};
use arrow::error::Result;
use parking_lot::Mutex;

use super::Aggregate;
use super::stage::{Consumer, Stage, StageSink, drain};
use super::table::{Emit, Functions, Input};
use crate::Resources;
use crate::chunk::{Chunk, column_types, expand_all};
use crate::output::{Chunks, Queue, no_rows};

/// Where a function gets its arguments.
#[derive(PartialEq)]
pub(super) enum Feed {
    /// These columns of the input.
    Rows(Vec<usize>),
    /// An entry of [`Measures::distinct`].
    Distinct(usize),
}

/// The aggregates, with `DISTINCT` taken out of those that allow it.
pub(super) struct Measures {
    pub functions: Functions,
    pub feeds: Vec<Feed>,
    /// Each list of arguments whose distinct rows are needed, as columns of the input and as types.
    pub distinct: Vec<(Vec<usize>, Vec<DataType>)>,
}

impl Measures {
    pub fn new(input: &Schema, aggregates: &[Aggregate]) -> Result<Self> {
        let (mut functions, mut feeds, mut distinct) = (Vec::new(), Vec::new(), Vec::new());
        for Aggregate { function, arguments } in aggregates {
            let list = (arguments.clone(), column_types(input, arguments)?);
            let Some(inner) = function.distinct_of().filter(|inner| inner.ignores_order()) else {
                functions.push(Arc::clone(function));
                feeds.push(Feed::Rows(list.0));
                continue;
            };
            let index = distinct.iter().position(|known| *known == list).unwrap_or(distinct.len());
            if index == distinct.len() {
                distinct.push(list);
            }
            functions.push(inner);
            feeds.push(Feed::Distinct(index));
        }
        Ok(Self { functions: functions.into(), feeds, distinct })
    }

    /// The inputs that give `arguments` to the functions of one distinct list.
    fn distinct_inputs(&self, list: usize, arguments: &[ArrayRef]) -> Vec<Input> {
        let input =
            |feed| if feed == &Feed::Distinct(list) { Input::Arguments(arguments.to_vec()) } else { Input::Nothing };
        self.feeds.iter().map(input).collect()
    }
}

pub(super) struct Plain {
    key_count: usize,
    measures: Arc<Measures>,
    groups: Arc<Stage>,
    distinct: Vec<Arc<Stage>>,
}

pub(super) struct PlainSink {
    measures: Arc<Measures>,
    pub groups: StageSink,
    distinct: Vec<StageSink>,
}

impl Plain {
    pub fn new(key_types: &[DataType], measures: &Arc<Measures>, resources: &Arc<Resources>) -> Result<Self> {
        let distinct = measures
            .distinct
            .iter()
            .map(|(_, types)| Stage::new(&[key_types, types].concat(), Arc::new([]), resources));
        Ok(Self {
            key_count: key_types.len(),
            measures: Arc::clone(measures),
            groups: Stage::new(key_types, Arc::clone(&measures.functions), resources)?,
            distinct: distinct.collect::<Result<_>>()?,
        })
    }

    pub fn sink(&self) -> PlainSink {
        let distinct = self.distinct.iter().map(Stage::sink).collect();
        PlainSink { measures: Arc::clone(&self.measures), groups: self.groups.sink(), distinct }
    }

    /// Queues the work that outputs the keys and the values of each group.
    pub fn finish(&self, sinks: Vec<PlainSink>, queue: &Queue) {
        let (groups, distinct) = self.separate(sinks);
        let (stage, key_count) = (Arc::clone(&self.groups), self.key_count);
        let pool = Pool::new(groups, move || stage.sink());
        let consumer = |list: usize| {
            let measures = Arc::clone(&self.measures);
            pool.consumer(move |sink, rows| {
                let (keys, arguments) = split(rows, key_count);
                sink.push(&keys, &measures.distinct_inputs(list, &arguments))
            })
        };
        let stages = distinct.into_iter().enumerate().map(|(list, sinks)| (sinks, consumer(list))).collect();
        drain_each(stages, queue, move |queue| {
            drain(pool.take_all(), Emit::Values, Arc::new(Ok), queue, |_| no_rows());
            no_rows()
        });
    }

    /// The sinks of the groups' stage, and those of each distinct list's.
    pub fn separate(&self, sinks: Vec<PlainSink>) -> (Vec<StageSink>, Vec<Vec<StageSink>>) {
        let (mut groups, mut distinct): (_, Vec<_>) = (Vec::new(), self.distinct.iter().map(|_| Vec::new()).collect());
        for sink in sinks {
            groups.push(sink.groups);
            distinct.iter_mut().zip(sink.distinct).for_each(|(sinks, sink)| sinks.push(sink));
        }
        (groups, distinct)
    }
}

impl PlainSink {
    pub fn push_rows(&mut self, keys: &Chunk, input: &Chunk) -> Result<()> {
        let measures = Arc::clone(&self.measures);
        for (list, (columns, _)) in measures.distinct.iter().enumerate() {
            self.push_distinct(list, keys, &input.select(columns))?;
        }
        if !measures.feeds.is_empty() && measures.feeds.iter().all(|feed| matches!(feed, Feed::Distinct(_))) {
            // The distinct rows will bring all the keys.
            return Ok(());
        }
        let arguments = |feed: &Feed| match feed {
            Feed::Rows(columns) => Ok(Input::Arguments(expand_all(&input.select(columns))?)),
            Feed::Distinct(_) => Ok(Input::Nothing),
        };
        self.groups.push(keys, &measures.feeds.iter().map(arguments).collect::<Result<Vec<_>>>()?)
    }

    pub fn push_distinct(&mut self, list: usize, keys: &Chunk, arguments: &[ArrayRef]) -> Result<()> {
        self.distinct[list].push(&Chunk { rows: keys.rows, columns: [&keys.columns, arguments].concat() }, &[])
    }

    /// Makes sure of a group for each of `keys`.
    pub fn push_empty_groups(&mut self, keys: &Chunk) -> Result<()> {
        self.groups.push(keys, &vec![Input::Nothing; self.measures.feeds.len()])
    }
}

/// The first `key_count` columns, and the rest.
pub(super) fn split(mut chunk: Chunk, key_count: usize) -> (Chunk, Vec<ArrayRef>) {
    let rest = chunk.columns.split_off(key_count);
    (chunk, rest)
}

/// Drains one stage after another, as keys and states, then queues `next`.
pub(super) fn drain_each(
    mut stages: Vec<(Vec<StageSink>, Consumer)>,
    queue: &Queue,
    next: impl FnOnce(&Queue) -> Result<Chunks> + Send + 'static,
) {
    let Some((sinks, consumer)) = stages.pop() else { return queue.then(next) };
    drain(sinks, Emit::States, consumer, queue, move |queue| {
        drain_each(stages, queue, next);
        no_rows()
    });
}

/// Sinks that tasks borrow, to pass one stage's groups on to the next.
pub(super) struct Pool<S> {
    idle: Mutex<Vec<S>>,
    create: Box<dyn Fn() -> S + Send + Sync>,
}

impl<S: Send + 'static> Pool<S> {
    pub fn new(idle: Vec<S>, create: impl Fn() -> S + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { idle: Mutex::new(idle), create: Box::new(create) })
    }

    pub fn consumer(self: &Arc<Self>, push: impl Fn(&mut S, Chunk) -> Result<()> + Send + Sync + 'static) -> Consumer {
        let pool = Arc::clone(self);
        Arc::new(move |mut chunks| {
            let idle = pool.idle.lock().pop();
            let mut sink = idle.unwrap_or_else(&pool.create);
            chunks.try_for_each(|chunk| push(&mut sink, chunk?))?;
            pool.idle.lock().push(sink);
            no_rows()
        })
    }

    pub fn take_all(&self) -> Vec<S> {
        std::mem::take(&mut self.idle.lock())
    }
}
