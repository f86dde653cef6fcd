//! Finds the queries of a multi-insert that read the same files, and gives them one pass.
//!
//! A query shares only its largest scan. With two, it could wait at one for a query that waits for it at the other.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;
use skep_types::read::Test;
use skep_warehouse::FileFormat;

use super::exec::SHARED_BYTES;
use super::node::Listed;
use super::tee::{Tap, Tee};
use super::{Scan, Source};
use crate::bridge::Uncompared;
use crate::{Environment, Result};

/// So many queries divide the memory among them. More make another pass.
const MOST_TOGETHER: usize = 16;

/// Queries that must run at once.
pub(crate) struct Company {
    /// Their places among all. The tee numbers them in this order.
    pub queries: Vec<usize>,
    pub tee: Option<Arc<Tee>>,
}

/// Puts each of `plans`, whose files are listed, in one company.
pub(crate) fn share_scans<'a>(
    plans: impl Iterator<Item = &'a LogicalPlan>,
    environment: &Environment,
) -> Result<Vec<Company>> {
    let scans = plans.map(largest_scan).collect::<Result<Vec<_>>>()?;
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (query, scan) in scans.iter().enumerate() {
        let fits = |group: &&mut Vec<usize>| match (&scans[group[0]], scan) {
            (Some(first), Some(scan)) => group.len() < MOST_TOGETHER && reads_the_same(&first.listed.0, &scan.listed.0),
            _ => false,
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(query),
            None => groups.push(vec![query]),
        }
    }
    let mut companies = Vec::new();
    for queries in groups {
        let own: Vec<_> = queries.iter().filter_map(|&query| scans[query].as_ref()).collect();
        match (own.len() > 1).then(|| common_tests(&own, environment)).flatten() {
            Some(tests) => companies.push(Company { tee: Some(tee(&own, tests, environment)?), queries }),
            None => companies.extend(queries.into_iter().map(|query| Company { queries: vec![query], tee: None })),
        }
    }
    Ok(companies)
}

/// Unless it is too small to matter.
fn largest_scan(plan: &LogicalPlan) -> Result<Option<Scan>> {
    let (mut largest, mut least_bytes) = (None, SHARED_BYTES);
    plan.apply(|step| {
        if let Some(scan) = Scan::of(step).filter(|scan| scan.listed.0.bytes > least_bytes) {
            (largest, least_bytes) = (Some(scan.clone()), scan.listed.0.bytes);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(largest)
}

fn reads_the_same(a: &Listed, b: &Listed) -> bool {
    let is_one_table = matches!(
        (a.source.as_ref(), b.source.as_ref()),
        (Source::Table { table: a, .. }, Source::Table { table: b, .. }) if a == b
    );
    let files = a.snapshot.as_ref().zip(b.snapshot.as_ref());
    is_one_table && a.in_order == b.in_order && files.is_some_and(|(a, b)| a.files() == b.files())
}

/// The tests by which one pass may skip rows. `None` where the scans may each skip much that it could not.
fn common_tests(scans: &[&Scan], environment: &Environment) -> Option<Vec<(usize, Test)>> {
    let all: Vec<_> = scans.iter().map(|scan| &scan.listed.0.tests).collect();
    let is_common = |test: &(usize, Test)| all.iter().all(|tests| tests.contains(test));
    let mut common: Vec<_> = all[0].iter().filter(|test| is_common(test)).cloned().collect();
    // As where each target takes one kind of event.
    let any_of = all[0].iter().filter(|test| !is_common(test)).find_map(|&(column, _)| {
        let values = |tests: &&Vec<(usize, Test)>| {
            tests.iter().filter(|test| test.0 == column).find_map(|test| test.1.members().map(<[_]>::to_vec))
        };
        Some((column, Test::In(all.iter().map(values).collect::<Option<Vec<_>>>()?.concat())))
    });
    let one_needs_all = all.iter().any(|tests| tests.iter().all(|test| test.1 == Test::IsNotNull || is_common(test)));
    let pays = one_needs_all || any_of.is_some() || is_text(&scans[0].listed.0, environment);
    common.extend(any_of);
    pays.then_some(common)
}

fn is_text(listed: &Listed, environment: &Environment) -> bool {
    matches!(
        listed.source.as_ref(),
        Source::Table { table, .. } if matches!(table.storage.format(table, &environment.classes), Ok(FileFormat::Text(_)))
    )
}

/// Makes one pass with the columns of all `scans`, and ties each to it.
fn tee(scans: &[&Scan], tests: Vec<(usize, Test)>, environment: &Environment) -> Result<Arc<Tee>> {
    let fields = scans.iter().flat_map(|scan| scan.listed.0.projection.iter().zip(scan.schema.0.fields()));
    let fields: BTreeMap<_, _> =
        fields.map(|(&column, field)| (column, field.as_ref().clone().with_name(column.to_string()))).collect();
    let (projection, fields): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let first = &scans[0].listed.0;
    let listed = Listed {
        source: Arc::clone(&first.source),
        snapshot: first.snapshot.clone(),
        projection: projection.clone(),
        tests,
        dealt: Default::default(),
        tap: Default::default(),
        ..**first
    };
    let schema = Uncompared(Arc::new(DFSchema::try_from(Schema::new(fields))?));
    let scan = Scan { listed: Uncompared(Arc::new(listed)), schema, dictionaries: vec![true; projection.len()] };
    let tee = Arc::new(Tee::new(scan, scans.len(), environment.options.threads));
    for (query, scan) in scans.iter().enumerate() {
        let columns = scan.listed.0.projection.iter().filter_map(|column| projection.binary_search(column).ok());
        scan.listed.0.tap.get_or_init(|| Tap { tee: Arc::clone(&tee), query, columns: columns.collect() });
    }
    Ok(tee)
}
