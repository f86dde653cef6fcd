//! TRANSFORM, MAP and REDUCE.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::StringViewArray;
use arrow::datatypes::Schema;
use datafusion::logical_expr::LogicalPlan;
use skep_functions::Scalar;
use skep_hiveql::ast::{self, DELIMITED_SERDE};
use skep_text::TextFormat;
use skep_types::print::{Printer, Style};
use skep_types::{Column, HiveType};

use super::{Binder, Named, Relation, Typed};
use crate::Result;
use crate::bridge::Uncompared;
use crate::logical::extension;
use crate::nodes::{Script, Transform};

impl Binder<'_> {
    pub(super) fn transform(
        &mut self,
        plan: LogicalPlan,
        mut sent: Vec<Named>,
        syntax: &ast::Transform,
    ) -> Result<Relation> {
        if syntax.input_format.is_none() {
            for column in sent.iter_mut().filter(|column| column.value.ty.is_nested()) {
                column.value = printed(column.value.clone())?;
            }
        }
        let sent = self.output(plan, sent, Vec::new())?;
        let inputs: Vec<_> =
            sent.columns.iter().map(|column| Column::new(column.value.name(), column.value.ty.clone())).collect();
        let mut outputs: Vec<_> = syntax.columns.iter().map(|(name, ty)| Column::new(&name.name, ty.clone())).collect();
        let key_and_rest = outputs.is_empty();
        if key_and_rest {
            outputs = ["key", "value"].map(|name| Column::new(name, HiveType::String)).into();
        }
        let columns = self.new_columns(outputs.iter().cloned());
        let script = Script {
            command: syntax.command.clone(),
            monitor: Arc::clone(&self.environment.monitor),
            resources: self.environment.resources.clone(),
            input: (pipe_format(syntax.input_format.as_ref(), &inputs, false)?, inputs),
            output: (pipe_format(syntax.output_format.as_ref(), &outputs, key_and_rest)?, outputs),
        };
        let schema =
            Arc::new(Schema::new(columns.iter().map(|column| column.value.field()).collect::<Vec<_>>()).try_into()?);
        let node = Transform { input: sent.plan, script: Uncompared(Arc::new(script)), schema: Uncompared(schema) };
        Ok(Relation { plan: extension(node), columns })
    }
}

fn pipe_format(written: Option<&ast::RowFormat>, columns: &[Column], last_takes_rest: bool) -> Result<TextFormat> {
    let (serde, mut properties): (_, BTreeMap<_, _>) = match written {
        Some(format) => (format.serde.as_str(), format.properties.iter().cloned().collect()),
        None => (DELIMITED_SERDE, [("field.delim".to_owned(), "\t".to_owned())].into()),
    };
    if last_takes_rest {
        properties.insert("serialization.last.column.takes.rest".into(), "true".into());
    }
    Ok(TextFormat::from_serde(serde, &properties, columns)?)
}

/// Without a ROW FORMAT, a script gets a nested value as the command line prints it.
fn printed(value: Typed) -> Result<Typed> {
    let ty = value.ty.clone();
    let print = Scalar::new(vec![ty.clone()], HiveType::String, move |arguments, rows| {
        let values = arguments[0].to_rows(rows)?;
        let printer = Printer::new(&values, &ty, Style::Hive)?;
        let texts: StringViewArray = (0..rows).map(|row| (!printer.is_null(row)).then(|| printer.text(row))).collect();
        Ok(Arc::new(texts))
    });
    Typed::call("printed", &print, vec![value])
}
