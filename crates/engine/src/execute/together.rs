//! Runs the queries of a multi-insert, and at once those that share a scan.

use std::sync::Arc;

use futures::future::try_join_all;
use skep_text::Loss;
use skep_warehouse::{Target, Transaction, WriteOptions};

use super::{Execution, Optimized, distinct_losses};
use crate::scan::{Company, list_files, share_scans};
use crate::{Environment, Result};

/// Adds the targets to `transaction` in their order. `writer_memory` is set aside already.
pub(crate) fn write_together(
    writes: Vec<(Optimized, Environment, Target)>,
    transaction: &mut Transaction,
    options: &WriteOptions,
    writer_memory: usize,
) -> Result<Vec<Loss>> {
    let Some(shared_environment) = writes.first().map(|(_, environment, _)| environment.clone()) else {
        return Ok(Vec::new());
    };
    let mut listed = Vec::new();
    for (optimized, environment, target) in writes {
        let (plan, scans) = list_files(optimized.plan, &environment)?;
        scans.iter().filter_map(|scan| scan.snapshot.as_ref()).for_each(|snapshot| transaction.has_read(snapshot));
        listed.push((Optimized { plan, ..optimized }, scans, environment, target));
    }
    let companies = share_scans(listed.iter().map(|(optimized, ..)| &optimized.plan), &shared_environment)?;

    let mut ready = Vec::new();
    for (query, (optimized, scans, mut environment, target)) in listed.into_iter().enumerate() {
        let company = companies.iter().find(|company| company.queries.contains(&query));
        let sharers = company.map_or(1, |company| company.queries.len());
        environment.options.memory /= sharers;
        let execution = Execution::new(optimized, &scans, &environment, false)?;
        let writer = transaction.writer(target, execution.shape(options.clone(), writer_memory / sharers))?;
        ready.push(Some((execution, writer)));
    }

    let mut losses = Vec::new();
    for Company { queries, tee } in companies {
        let members: Vec<_> = queries.iter().filter_map(|&query| ready[query].take()).collect();
        let reader = tee.as_ref().map(|tee| tee.start(&shared_environment)).transpose()?;
        let writing = members.iter().enumerate().map(|(query, (execution, writer))| {
            let (writing, tee) = (execution.writing(Arc::clone(writer)), tee.clone());
            async move { writing.await.inspect(|()| tee.iter().for_each(|tee| tee.close(query))) }
        });
        // All use the threads of the first, so that there are no more at work than were asked for.
        let first = &members[0].0;
        first.threads.run(&first.monitor, try_join_all(writing.collect::<Vec<_>>()))?;
        losses.extend(reader.into_iter().flat_map(|reader| reader.report().losses));
        losses.extend(members.iter().flat_map(|(execution, _)| execution.losses()));
    }
    Ok(distinct_losses(losses.into_iter()))
}
