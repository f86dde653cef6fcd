//! VALUES, whose rows are computed as they are bound.

use arrow::array::ArrayRef;
use skep_hiveql::ast;
use skep_types::Column;

use super::insert::store;
use super::scope::Scope;
use super::set_operation::unify;
use super::table::scan;
use super::typed::evaluate;
use super::{Binder, Named, Relation, Typed};
use crate::Result;
use crate::scan::Source;

impl Binder<'_> {
    /// Each value is converted straight to the column of `targets` that it is inserted into.
    pub(super) fn values(&mut self, rows: &[Vec<ast::Expr>], targets: Option<&[Column]>) -> Result<Relation> {
        let mut by_column: Vec<Vec<Typed>> = vec![Vec::new(); rows.first().map_or(0, Vec::len)];
        for row in rows {
            let cells = self.plain("VALUES", |binder| binder.exprs(row, &Scope::default()))?;
            by_column.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        }
        let (mut columns, mut arrays) = (Vec::new(), Vec::new());
        for (index, cells) in by_column.into_iter().enumerate() {
            let cells = match targets.and_then(|targets| targets.get(index)) {
                Some(target) => cells.into_iter().map(|cell| store(cell, target)).collect::<Result<_>>()?,
                None => unify(cells, index)?,
            };
            let name = format!("col{}", index + 1);
            columns.push(Named::new(&name, self.new_column(&name, cells[0].ty.clone())));
            arrays.push(computed(&cells)?);
        }
        Ok(Relation { plan: scan(Source::Rows(arrays), &columns)?, columns })
    }
}

fn computed(cells: &[Typed]) -> Result<ArrayRef> {
    let values = cells.iter().map(|cell| Ok(evaluate(&cell.expr)?.to_array()?)).collect::<Result<Vec<_>>>()?;
    Ok(arrow::compute::concat(&Vec::from_iter(values.iter().map(AsRef::as_ref)))?)
}
