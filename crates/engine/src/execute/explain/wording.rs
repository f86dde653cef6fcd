//! Spells a plan's expressions as a query would, without the names that the binder made up.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use skep_types::HiveType;
use skep_types::print::{Printer, Style};

type Expr = Arc<dyn PhysicalExpr>;

/// An expression is cut at this length, which also keeps a chain of definitions from doubling at each link.
const MAX_CHARS: usize = 300;

/// What the binder calls the columns that a query has no name for.
const MADE_UP: &[&str] = &["", "copy", "generated", "grouping", "key", "shared", "value"];

/// How the columns met so far are spelt.
pub(crate) struct Wording {
    columns: HashMap<String, String>,
    /// Whether a column needs its table's name.
    pub has_several_tables: bool,
}

impl Wording {
    pub(super) fn new(has_several_tables: bool) -> Self {
        let own = [("__grouping_id".to_owned(), "GROUPING__ID".to_owned())];
        Self { columns: own.into(), has_several_tables }
    }

    /// The name in the query of the plan's column `name#number`.
    pub fn plain(name: &str) -> &str {
        name.rsplit_once('#').map_or(name, |(plain, _)| plain)
    }

    pub fn define(&mut self, name: &str, text: String) {
        self.columns.insert(name.to_owned(), text);
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.columns.remove(name);
    }

    pub fn column(&self, name: &str) -> String {
        self.columns.get(name).cloned().unwrap_or_else(|| Self::plain(name).to_owned())
    }

    /// Defines the columns of `output`, and describes those that are computed, if any are.
    pub fn projection<'a>(&mut self, output: &Schema, exprs: impl Iterator<Item = &'a Expr>) -> Option<String> {
        let mut computed = Vec::new();
        for (field, expr) in output.fields().iter().zip(exprs) {
            let (name, text) = (Self::plain(field.name()), self.expr(expr));
            let is_made_up = MADE_UP.contains(&name) || name.starts_with('_') || !field.name().contains('#');
            if expr.is::<Column>() {
                self.define(field.name(), text);
            } else if is_made_up {
                self.define(field.name(), self.operand(expr));
                computed.push(text);
            } else {
                self.forget(field.name());
                computed.push(format!("{text} AS {name}"));
            }
        }
        (!computed.is_empty()).then(|| format!("Select: {}", computed.join(", ")))
    }

    pub fn ordering<'a>(&self, keys: impl Iterator<Item = (&'a Expr, SortOptions)>) -> String {
        let key = |(expr, options): (&Expr, SortOptions)| {
            self.expr(expr)
                + match (options.descending, options.nulls_first) {
                    (false, true) => "",
                    (false, false) => " NULLS LAST",
                    (true, false) => " DESC",
                    (true, true) => " DESC NULLS FIRST",
                }
        };
        Vec::from_iter(keys.map(key)).join(", ")
    }

    pub fn list<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
        Vec::from_iter(exprs.into_iter().map(|expr| self.expr(expr))).join(", ")
    }

    #[recursive::recursive]
    pub fn expr(&self, expr: &Expr) -> String {
        let inputs = expr.children();
        let mut text = if let Some(column) = expr.downcast_ref::<Column>() {
            self.column(column.name())
        } else if let Some(constant) = expr.downcast_ref::<Literal>() {
            literal(constant.value())
        } else if let Some(call) = expr.downcast_ref::<ScalarFunctionExpr>() {
            self.call(call.name(), call.args())
        } else if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
            self.binary(binary)
        } else if let Some(case) = expr.downcast_ref::<CaseExpr>() {
            self.case(case)
        } else if let Some(test) = expr.downcast_ref::<InListExpr>() {
            let not = if test.negated() { "NOT " } else { "" };
            format!("{} {not}IN ({})", self.operand(test.expr()), self.list(test.list()))
        } else if expr.is::<IsNullExpr>() {
            self.operand(inputs[0]) + " IS NULL"
        } else if expr.is::<IsNotNullExpr>() {
            self.operand(inputs[0]) + " IS NOT NULL"
        } else if expr.is::<NotExpr>() {
            format!("NOT {}", self.operand(inputs[0]))
        } else {
            // DataFusion's own casts only change a layout.
            self.list(inputs)
        };
        if let Some((end, _)) = text.char_indices().nth(MAX_CHARS) {
            text.replace_range(end.., "…");
        }
        text
    }

    fn operand(&self, expr: &Expr) -> String {
        let is_infix = |call: &ScalarFunctionExpr| is_symbol(call.name()) && call.args().len() == 2;
        if expr.is::<BinaryExpr>() || expr.downcast_ref().is_some_and(is_infix) {
            format!("({})", self.expr(expr))
        } else {
            self.expr(expr)
        }
    }

    fn binary(&self, binary: &BinaryExpr) -> String {
        let op = *binary.op();
        let side = |side: &Expr| match side.downcast_ref::<BinaryExpr>().map(BinaryExpr::op) {
            Some(inner) if op.is_logic_operator() && (*inner == op || !inner.is_logic_operator()) => self.expr(side),
            _ => self.operand(side),
        };
        let symbol = if op == Operator::IsNotDistinctFrom { "<=>".to_owned() } else { op.to_string() };
        format!("{} {symbol} {}", side(binary.left()), side(binary.right()))
    }

    fn case(&self, case: &CaseExpr) -> String {
        let subject = case.expr().map(|subject| format!(" {}", self.expr(subject)));
        let branches = case
            .when_then_expr()
            .iter()
            .map(|(when, then)| format!(" WHEN {} THEN {}", self.expr(when), self.expr(then)));
        let otherwise = case.else_expr().map(|value| format!(" ELSE {}", self.expr(value)));
        format!("CASE{} END", String::from_iter(subject.into_iter().chain(branches).chain(otherwise)))
    }

    fn call(&self, name: &str, arguments: &[Expr]) -> String {
        let is_unwritten =
            ["key_among_", "store_in_", "printed", "more_than_one_row"].iter().any(|p| name.starts_with(p));
        match arguments {
            [value] if is_unwritten => self.operand(value),
            [value] if let Some(ty) = name.strip_prefix("cast_as_") => format!("CAST({} AS {ty})", self.expr(value)),
            [value] if name.starts_with("field_[") => self.operand(value) + name.trim_start_matches("field_"),
            [value] if let Some(field) = name.strip_prefix("field_") => format!("{}.{field}", self.operand(value)),
            [value] if name.starts_with("extract_all") => format!("parts({})", self.expr(value)),
            [branches @ .., otherwise] if name == crate::bind::CHOICE => {
                let branch = |[when, then]: &[Expr; 2]| format!(" WHEN {} THEN {}", self.expr(when), self.expr(then));
                format!(
                    "CASE{} ELSE {} END",
                    String::from_iter(branches.as_chunks().0.iter().map(branch)),
                    self.expr(otherwise)
                )
            }
            [whole @ .., key] if let Some(name) = name.strip_prefix(crate::sharing::ITEM_OF) => {
                format!("index({name}({}), {})", self.list(whole), self.expr(key))
            }
            [_] if name.starts_with("grouping_bits") => "grouping(…)".into(),
            [left, right] if is_symbol(name) => format!("{} {name} {}", self.operand(left), self.operand(right)),
            _ => format!("{}({})", name.trim_start_matches("own_"), self.list(arguments)),
        }
    }
}

fn is_symbol(function: &str) -> bool {
    matches!(function, "div" | "like" | "rlike") || !function.contains(char::is_alphabetic)
}

fn literal(value: &ScalarValue) -> String {
    let Some(array) = value.to_array().ok().filter(|_| !value.is_null()) else { return "NULL".into() };
    if *array.data_type() == HiveType::Timestamp.arrow()
        && let Ok(printer) = Printer::new(&array, &HiveType::Timestamp, Style::Hive)
    {
        return format!("TIMESTAMP '{}'", printer.text(0));
    }
    let text = arrow::util::display::array_value_to_string(&array, 0).unwrap_or_else(|_| value.to_string());
    match array.data_type() {
        DataType::Utf8View | DataType::Utf8 => skep_hiveql::quote_string(&text),
        DataType::Date32 => format!("DATE '{text}'"),
        _ => text,
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn size(bytes: u64) -> String {
    let unit = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| bytes as f64 >= *unit);
    unit.map_or_else(|| format!("{bytes} B"), |(unit, name)| format!("{:.1} {name}", bytes as f64 / unit))
}
