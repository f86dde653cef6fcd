//! A grouping whose functions keep most of their rows, as `collect_list` does.
//!
//! A table for each thread would combine nothing, and its lists are dearer to move than rows. So the rows are split by
//! hash as they are, and each part is grouped at once. This lasts only while it pays and fits in memory. Otherwise the
//! rows go, in their order, to the [`Plain`] grouping.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::AsArray;
use arrow::error::Result;

use super::GroupBy;
use super::plain::{Plain, PlainSink};
use crate::Resources;
use crate::chunk::{Chunk, Staged, warm};
use crate::exchange::{Part, Splitter, gather};
use crate::keys::group_once;
use crate::output::{Chunks, Queue, no_rows};

/// So many rows show whether the functions keep most of them.
const TRIAL_ROWS: usize = 1 << 15;

pub(super) struct Gathering {
    group_by: GroupBy,
    /// Set by any sink, for all.
    is_given_up: AtomicBool,
    resources: Arc<Resources>,
}

pub(super) struct GatheringSink {
    splitter: Splitter,
    /// The first rows, until there are enough for the trial.
    trial: Option<Staged>,
}

impl Gathering {
    /// `None` for a grouping that cannot gain from it.
    pub fn new(group_by: &GroupBy, resources: &Arc<Resources>) -> Option<Arc<Self>> {
        let mut functions = group_by.aggregates.iter().map(|aggregate| &aggregate.function);
        let suits = functions.clone().any(|function| function.lists_values())
            && functions.all(|function| function.distinct_of().is_none())
            && !group_by.keys.is_empty()
            && group_by.sets.is_none();
        let (is_given_up, resources) = (false.into(), Arc::clone(resources));
        suits.then(|| Arc::new(Self { group_by: group_by.clone(), is_given_up, resources }))
    }

    pub fn sink(&self) -> GatheringSink {
        GatheringSink {
            splitter: Splitter::new(&self.group_by.keys, 0, &self.resources),
            trial: Some(Staged::default()),
        }
    }

    /// `sink` becomes `None` once its rows have gone to `plain`.
    pub fn push(&self, sink: &mut Option<GatheringSink>, plain: &mut PlainSink, chunk: Chunk) -> Result<()> {
        let Some(GatheringSink { splitter, trial }) = sink else { return self.pass_on(&chunk, plain) };
        let mut pays = true;
        if let Some(first) = trial {
            first.push(chunk.slice(0..chunk.rows.min(TRIAL_ROWS)));
            if first.rows >= TRIAL_ROWS || first.is_full(&self.resources) {
                pays = first.take()?.map_or(Ok(false), |rows| self.keeps_most(&rows.expanded()?))?;
                *trial = None;
            }
        }
        splitter.push(chunk)?;
        if !pays || self.resources.is_short() {
            self.is_given_up.store(true, Relaxed);
        }
        sink.take_if(|_| self.is_given_up.load(Relaxed)).map_or(Ok(()), |sink| self.pour(sink, plain))
    }

    fn keeps_most(&self, rows: &Chunk) -> Result<bool> {
        let answers = self.answers(rows)?;
        let answers = self.group_by.aggregates.iter().zip(&answers.columns[self.group_by.keys.len()..]);
        let lists = answers.filter(|(aggregate, _)| aggregate.function.lists_values());
        Ok(lists.map(|(_, lists)| lists.as_list::<i32>().values().len()).sum::<usize>() > rows.rows / 2)
    }

    fn answers(&self, rows: &Chunk) -> Result<Chunk> {
        let keys = rows.select(&self.group_by.keys);
        keys.iter().for_each(warm);
        let (groups, count) = group_once(&keys, rows.rows)?;
        self.group_by.answers(rows, &groups, count)
    }

    fn pass_on(&self, rows: &Chunk, plain: &mut PlainSink) -> Result<()> {
        plain.push_rows(&Chunk { rows: rows.rows, columns: rows.select(&self.group_by.keys) }, rows)
    }

    fn pass_on_part(&self, part: Part, plain: &mut PlainSink) -> Result<()> {
        part.into_runs(&self.resources).try_for_each(|rows| self.pass_on(&rows?, plain))
    }

    fn pour(&self, sink: GatheringSink, plain: &mut PlainSink) -> Result<()> {
        let Splitter { scatter, staged, .. } = sink.splitter;
        gather(vec![scatter]).into_iter().try_for_each(|part| self.pass_on_part(part, plain))?;
        staged.chunks.iter().try_for_each(|rows| self.pass_on(rows, plain))
    }

    /// Queues the work that outputs the keys and the values of each group. There is at least one sink.
    pub fn finish(
        self: Arc<Self>,
        plain: Plain,
        mut plain_sinks: Vec<PlainSink>,
        gathered: Vec<Option<GatheringSink>>,
        queue: &Queue,
    ) -> Result<Chunks> {
        if self.is_given_up.load(Relaxed) || gathered.iter().flatten().all(|sink| sink.trial.is_some()) {
            for (sink, plain) in gathered.into_iter().zip(&mut plain_sinks) {
                sink.map_or(Ok(()), |sink| self.pour(sink, plain))?;
            }
            plain.finish(plain_sinks, queue);
            return no_rows();
        }
        let close = |mut sink: GatheringSink| sink.splitter.flush().map(|()| sink.splitter.scatter);
        queue.map_then(gathered.into_iter().flatten().collect(), close, move |scatters, queue| {
            let fits = |part: &Part| part.working_bytes(self.group_by.aggregates.len() + 1) <= self.resources.share();
            let (small, large): (Vec<_>, Vec<_>) = gather(scatters).into_iter().partition(fits);
            for (part, this) in small.into_iter().zip(std::iter::repeat(Arc::clone(&self))) {
                queue.add(move |_| {
                    let rows = Chunk::concat(&part.into_chunks().collect::<Result<Vec<_>>>()?)?.expanded()?;
                    Ok(Box::new(std::iter::once(this.answers(&rows))))
                });
            }
            large.into_iter().try_for_each(|part| self.pass_on_part(part, &mut plain_sinks[0]))?;
            plain.finish(plain_sinks, queue);
            no_rows()
        });
        no_rows()
    }
}
