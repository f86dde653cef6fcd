//! What a join does with batches.
//!
//! The first stream to be read starts a task for each stream of the side that is held. Then each stream probes with
//! its own share of the other side, and the last to end gives the rest. If that is much, as when the held side had
//! to be split, the streams that end earlier wait and share it. None waits for one that is not being read.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::Time;
use futures::channel::oneshot;
use futures::future::{self, BoxFuture};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use skep_aggregate::{Alone, BuiltJoin, HashJoin, Join, JoinSink, Output, Resources};

use super::JoinStep;
use super::narrowing::{HeldKeys, origins};
use crate::operators::feed::Feed;
use crate::operators::streams::{Batches, fill, spread_out, still_in_use, timed};

type Answers = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

pub(super) struct Runner {
    pub join: Join,
    pub feeds: [Feed; 2],
    pub schema: SchemaRef,
    pub resources: Arc<Resources>,
    pub step: JoinStep,
}

/// What the streams share while they probe.
pub(super) struct Probing {
    /// Taken by the last stream to end.
    built: Option<Arc<BuiltJoin>>,
    streams: usize,
    begun: usize,
    ended: Vec<JoinSink>,
    waiting: Vec<oneshot::Sender<Output>>,
}

impl Probing {
    /// Notes that a stream has ended, and gives its share of the rest of the output.
    fn end(&mut self, sink: JoinSink) -> Result<BoxFuture<'static, Option<Output>>> {
        self.ended.push(sink);
        if self.ended.len() == self.streams {
            let built = self.built.take().and_then(Arc::into_inner).ok_or_else(still_in_use)?;
            let rest = built.finish(std::mem::take(&mut self.ended));
            self.waiting.drain(..).for_each(|stream| _ = stream.send(rest.clone()));
            return Ok(spread_out().map(|()| Some(rest)).boxed());
        }
        if self.begun < self.streams || !self.built.as_ref().is_some_and(|built| built.has_much_left()) {
            return Ok(future::ready(None).boxed());
        }
        // If the others are dropped instead, so is the sender.
        let (sender, receiver) = oneshot::channel();
        self.waiting.push(sender);
        Ok(receiver.map(Result::ok).boxed())
    }
}

impl Runner {
    /// Reads the side that is held, and then narrows the scans of the one that is `streaming`.
    pub async fn build(
        self: Arc<Self>,
        inputs: Vec<Batches>,
        streaming: Arc<dyn ExecutionPlan>,
        streams: usize,
        time: Time,
    ) -> Result<Probing> {
        let [held, other] = &self.join.sides;
        let may_narrow = !self.join.nulls_match && matches!(other.alone, Alone::Never | Alone::Matched);
        let keys = held.keys.iter().zip(&other.keys).filter(|_| may_narrow);
        let keys = keys.map(|(&own, &other)| (own, origins(&self.feeds[1].exprs[other], &streaming)));
        let (watched, scans): (Vec<_>, Vec<_>) = keys.filter(|(_, scans)| !scans.is_empty()).unzip();
        let seen = Arc::new(Mutex::new(Vec::from_iter(watched.iter().map(|_| Some(HeldKeys::none())))));

        let (runner, known) = (Arc::clone(&self), Arc::clone(&seen));
        let push = move |join: &HashJoin, sink: &mut JoinSink, batch| {
            let batch = runner.feeds[0].evaluate(&batch)?;
            let fresh: Vec<_> = watched.iter().map(|&key| HeldKeys::of(batch.column(key))).collect();
            for (known, fresh) in known.lock().iter_mut().zip(fresh) {
                *known = known.take().zip(fresh).map(|(known, fresh)| known.union(fresh));
            }
            Ok(join.gather(sink, &batch)?)
        };
        let dictionaries = self.step.dictionaries.iter().map(|&column| self.join.output[column]);
        let join = HashJoin::new(self.join.clone(), &self.resources)?.with_dictionaries(dictionaries);
        let join = join.expecting(self.step.most_held_rows());
        let (join, sinks) = fill(join, inputs, &time, HashJoin::sink, push).await?;

        let _timer = time.timer();
        for (keys, scans) in seen.lock().drain(..).zip(scans) {
            let tests = keys.map_or_else(Vec::new, HeldKeys::into_tests);
            scans.iter().for_each(|(reader, column)| reader.narrow(*column, &tests));
        }
        let built = Some(Arc::new(join.build(sinks)?));
        Ok(Probing { built, streams, begun: 0, ended: Vec::new(), waiting: Vec::new() })
    }

    pub fn probe(
        self: Arc<Self>,
        shared: Arc<Mutex<Probing>>,
        input: SendableRecordBatchStream,
        time: Time,
    ) -> Result<impl Stream<Item = Result<RecordBatch>>> {
        let built = {
            let mut shared = shared.lock();
            shared.begun += 1;
            shared.built.clone().ok_or_else(still_in_use)?
        };
        let mut running = Some((built.sink(), built, shared));
        let reading = time.clone();
        // `None` stands for the end of the input.
        let answers = input.map(Some).chain(stream::iter([None])).map(move |batch| -> Result<BoxFuture<Answers>> {
            let _timer = time.timer();
            if let Some(batch) = batch {
                let (sink, built, _) = running.as_mut().ok_or_else(still_in_use)?;
                let answers = built.probe(sink, &self.feeds[1].evaluate(&batch?)?)?;
                return Ok(future::ready(Box::new(answers) as Answers).boxed());
            }
            let (sink, built, shared) = running.take().ok_or_else(still_in_use)?;
            drop(built);
            let rest = shared.lock().end(sink)?;
            Ok(rest.map(|rest| Box::new(rest.into_iter().flatten()) as Answers).boxed())
        });
        let answers = answers.and_then(|answers| answers.map(Ok));
        Ok(answers.map_ok(move |answers| timed(answers, reading.clone())).try_flatten())
    }
}
