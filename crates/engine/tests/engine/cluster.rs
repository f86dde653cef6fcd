//! Queries that are cut into stages, on a cluster that runs its tasks one after another in this process.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::util::display::array_value_to_string;
use fastrand::Rng;
use skep_engine::cluster::{Batches, Cluster, Executor, Placement, Route, Stage};
use skep_engine::{Environment, Error, Monitor, Options, Plan, Result};

use crate::operators::Fixture;

pub struct InProcess {
    executor: Executor,
    /// Whether each reader gets the rows of another attempt, as if the senders' executor had died in between.
    loses_executors: bool,
}

impl InProcess {
    /// `environment` with a cluster on which its one file makes several tasks.
    pub fn added_to(environment: &Environment, loses_executors: bool) -> Environment {
        let executor = Executor { warehouse: environment.warehouse.clone(), memory: 1 << 30 };
        let options = Options { task_bytes: 100 << 10, distributes: true, ..Options::default() };
        Environment { cluster: Some(Arc::new(Self { executor, loses_executors })), options, ..environment.clone() }
    }

    fn stage(&self, stages: &[Stage], index: usize) -> Result<Vec<RecordBatch>> {
        let Stage { orders, tasks, inputs, schema } = &stages[index];
        let run_inputs = || inputs.iter().map(|input| self.stage(stages, input.stage)).collect::<Result<Vec<_>>>();
        let (mut sent, mut given) = (run_inputs()?, Vec::new());
        for (number, task) in tasks.iter().enumerate() {
            let inputs = inputs.iter().zip(&sent).map(|(input, batches)| {
                let own: Vec<_> =
                    batches.iter().map(|batch| Ok(routed(batch, &input.route, number, tasks.len()))).collect();
                Box::new(own.into_iter()) as Batches
            });
            self.executor.run(orders, task, inputs.collect(), Arc::default(), &mut |batch| {
                assert_eq!(batch.schema_ref(), schema);
                given.push(batch);
                Ok(())
            })?;
            if self.loses_executors {
                sent = run_inputs()?;
            }
        }
        Ok(given)
    }
}

fn routed(batch: &RecordBatch, route: &Route, task: usize, tasks: usize) -> RecordBatch {
    let Route::By(keys) = route else { return batch.clone() };
    let is_own = |row| {
        let mut hasher = DefaultHasher::new();
        keys.iter().for_each(|&key| array_value_to_string(batch.column(key), row).unwrap().hash(&mut hasher));
        Some(hasher.finish() % tasks as u64 == task as u64)
    };
    filter_record_batch(batch, &BooleanArray::from_iter((0..batch.num_rows()).map(is_own))).unwrap()
}

impl Cluster for InProcess {
    fn run(&self, stages: &[Stage], _: &Arc<Monitor>) -> Result<Batches> {
        Ok(Box::new(self.stage(stages, stages.len() - 1)?.into_iter().map(Ok)))
    }
}

/// The number of rows, and of stages.
fn run(environment: &Environment, query: &str) -> Result<(usize, usize)> {
    let batches = Plan::query(&skep_hiveql::parse_query(query).unwrap(), environment)?.rows()?;
    let rows = batches.map(|batch| Ok(batch?.num_rows())).sum::<Result<_>>()?;
    let [Placement::Cluster(work)] = &environment.monitor.take_placements()[..] else { panic!("{query} ran here") };
    Ok((rows, work.stages))
}

#[test]
fn rows_are_shuffled_only_where_they_must_be() {
    let fixture = Fixture::new(&mut Rng::with_seed(1), 500);
    let environment = InProcess::added_to(&fixture.environment, false);
    let check = |query, expected| assert_eq!(run(&environment, query).unwrap(), expected, "{query}");
    check("SELECT * FROM t WHERE id >= 0", (500, 1));
    // Groups that are printed come in the order of their keys, which takes a last stage.
    check("SELECT id % 7, count(*) FROM t GROUP BY id % 7", (7, 3));
    check("SELECT id FROM t ORDER BY id DESC LIMIT 3", (3, 2));
    check(
        "SELECT s, max(r) FROM (SELECT s, rank() OVER (PARTITION BY s ORDER BY id) r FROM t) w GROUP BY s, r",
        (500, 3),
    );
    check("SELECT a.id FROM t a JOIN (SELECT 3 AS id) b ON a.id > b.id", (496, 2));
    check("SELECT DISTINCT id FROM (SELECT id FROM t UNION ALL SELECT count(*) AS id FROM t) u", (501, 5));
}

#[test]
fn a_task_that_runs_twice_never_doubles_or_loses_a_row() {
    let fixture = Fixture::new(&mut Rng::with_seed(1), 500);
    let environment = InProcess::added_to(&fixture.environment, true);
    assert_eq!(run(&environment, "SELECT id, count(*) FROM t GROUP BY id").unwrap(), (500, 3));
    let salted = "SELECT id, count(*) FROM (SELECT id, cast(rand() * 100 AS int) salt FROM t) s GROUP BY id, salt";
    assert!(matches!(run(&environment, salted), Err(Error::Lost(_))));
}
