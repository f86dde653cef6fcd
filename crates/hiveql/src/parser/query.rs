//! Queries, from WITH to LIMIT.

use skep_types::HiveType;

use super::terminal::between_quotes;
use super::{Parser, Result};
use crate::ast::{
    Cte, Expr, ExprKind, GroupBy, GroupingSets, Ident, Limit, OrderItem, Query, QueryBody, Relation, Select,
    SelectItem, SetOperator, Transform,
};
use crate::lexer::TokenKind;

const SET_OPERATORS: &[(&str, SetOperator)] = &[
    ("union", SetOperator::Union),
    ("intersect", SetOperator::Intersect),
    ("except", SetOperator::Except),
    ("minus", SetOperator::Except),
];

pub(super) fn ascending(keys: &[Expr]) -> Vec<OrderItem> {
    keys.iter().map(|key| OrderItem { expr: key.clone(), descending: false, nulls_first: true }).collect()
}

/// A query that more clauses can be added to, without their mixing with its own.
fn extensible(query: Query) -> Query {
    let Query { with, body: _, order_by, distribute_by, sort_by, limit } = &query;
    let bare = with.is_empty() && order_by.is_empty() && distribute_by.is_empty() && sort_by.is_empty();
    if bare && limit.is_none() { query } else { QueryBody::Nested(Box::new(query)).into() }
}

impl Parser<'_> {
    /// Whether the next token opens parentheses that hold a query, rather than joins or an expression.
    pub(super) fn at_enclosed_query(&self) -> bool {
        if !self.at("(") {
            return false;
        }
        let mut inner = self.next + 1;
        while self.token(inner).is("(") {
            let follower = self.token(self.closers[inner] + 1);
            if !follower.is_any(&[")", "union", "intersect", "except", "minus", "order", "limit"]) {
                return false;
            }
            inner += 1;
        }
        self.token(inner).is_any(&["select", "with", "from", "values"])
    }

    pub(super) fn enclosed_query(&mut self) -> Result<Box<Query>> {
        self.enclosed(Self::query).map(Box::new)
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let outer_ctes = parser.ctes.len();
            let with = parser.list_after("with", Self::cte)?;
            let query = parser.query_after(with);
            parser.ctes.truncate(outer_ctes);
            query
        })
    }

    /// The rest of a query whose WITH clause has been taken.
    pub(super) fn query_after(&mut self, with: Vec<Cte>) -> Result<Query> {
        let mut query = self.set_operations()?;
        if !with.is_empty() || self.at_ordering() {
            query = extensible(query);
            query.with = with;
            self.ordering(&mut query)?;
        }
        if SET_OPERATORS.iter().any(|(word, _)| self.at(word)) {
            let message = "ORDER BY, SORT BY and LIMIT apply to a whole set operation, so they come last\n\
                           help: put the query before this in parentheses";
            return Err(self.error(self.peek().span, message));
        }
        Ok(query)
    }

    pub(super) fn cte(&mut self) -> Result<Cte> {
        let name = self.new_name()?;
        let columns = self.column_aliases()?;
        self.expect("as")?;
        let query = *self.enclosed_query()?;
        self.ctes.push(name.name.clone());
        Ok(Cte { name, columns, query })
    }

    pub(super) fn column_aliases(&mut self) -> Result<Vec<Ident>> {
        if self.at("(") { self.enclosed_list(Self::new_name) } else { Ok(Vec::new()) }
    }

    /// In Hive, all set operators bind equally and from the left.
    fn set_operations(&mut self) -> Result<Query> {
        let mut left = self.query_term()?;
        let mut previous = None;
        loop {
            let span = self.peek().span;
            let Some(op) = self.choose(SET_OPERATORS) else { return Ok(left) };
            let all = !self.eat("distinct") && self.eat("all");
            let right = self.query_term()?;
            match &mut left.body {
                QueryBody::SetOperation { inputs, .. } if previous == Some((op, all)) => inputs.push(right),
                _ => {
                    left = QueryBody::SetOperation { op, all, inputs: vec![left, right], span }.into();
                    self.deepen()?;
                }
            }
            previous = Some((op, all));
        }
    }

    fn query_term(&mut self) -> Result<Query> {
        if self.at("(") {
            return self.enclosed(Self::query);
        }
        if self.eat("values") {
            return Ok(self.values()?.into());
        }
        let from = self.after("from", Self::relation)?;
        Ok(self.nested(|parser| parser.select(from))?.into())
    }

    fn values(&mut self) -> Result<QueryBody> {
        let mut width = None;
        let rows = self.list(|parser| {
            let start = parser.peek().span;
            let row = parser.enclosed_list(Self::expr)?;
            match *width.get_or_insert(row.len()) {
                first if first == row.len() => Ok(row),
                first => {
                    let message = format!("this row has {} values, but the first has {first}", row.len());
                    Err(parser.error(parser.since(start), message))
                }
            }
        })?;
        Ok(QueryBody::Values(rows))
    }

    /// A SELECT up to its ordering clauses. `from` is given if it came first.
    pub(super) fn select(&mut self, from: Option<Relation>) -> Result<QueryBody> {
        let mut select = self.select_clause()?;
        select.from = match from {
            Some(from) => Some(self.lateral_views(from)?),
            None => self.after("from", Self::relation)?,
        };
        self.filters_and_groups(&mut select)?;
        Ok(QueryBody::Select(select))
    }

    fn select_clause(&mut self) -> Result<Box<Select>> {
        let span = self.peek().span;
        let plain = |expr| SelectItem::Expr { expr, aliases: Vec::new() };
        let input = |parser: &mut Self| parser.expr_or_star().map(plain);
        let mut distinct = false;
        let (items, transform) = if self.eat_any(&["map", "reduce"]) {
            (self.list(input)?, Some(self.transform()?))
        } else if self.eat("select transform") {
            (self.enclosed_list(input)?, Some(self.transform()?))
        } else {
            self.expect("select")?;
            distinct = !self.eat("all") && self.eat("distinct");
            (self.list(Self::select_item)?, None)
        };
        let (from, filter, group_by, having) = (None, None, None, None);
        Ok(Box::new(Select { distinct, items, transform, from, filter, group_by, having, windows: Vec::new(), span }))
    }

    fn filters_and_groups(&mut self, select: &mut Select) -> Result<()> {
        select.filter = self.after("where", Self::expr)?;
        select.group_by = self.after("group", Self::group_by)?;
        select.having = self.after("having", Self::expr)?;
        select.windows = self.list_after("window", Self::window_definition)?;
        Ok(())
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        if let Some(pattern) = self.column_pattern()? {
            return Ok(pattern);
        }
        let expr = self.expr_or_star()?;
        let aliases = if matches!(expr.kind, ExprKind::Star(_)) {
            Vec::new()
        } else if self.at("as (") {
            self.advance();
            self.column_aliases()?
        } else {
            Vec::from_iter(self.alias()?)
        };
        Ok(SelectItem::Expr { expr, aliases })
    }

    fn column_pattern(&mut self) -> Result<Option<SelectItem>> {
        let (start, qualified) = (self.peek().span, self.ahead(1).is("."));
        let token = self.ahead(if qualified { 2 } else { 0 });
        let is_pattern = |text: &str| text.contains(|character: char| !character.is_alphanumeric() && character != '_');
        if !(self.dialect.column_patterns && token.kind == TokenKind::Quoted && is_pattern(between_quotes(token))) {
            return Ok(None);
        }
        let table = if qualified { Some(self.name()?) } else { None };
        self.next += 1 + usize::from(qualified);
        Ok(Some(SelectItem::Pattern { table, pattern: between_quotes(token).to_owned(), span: self.since(start) }))
    }

    /// The alias of a column or a table, with or without AS.
    pub(super) fn alias(&mut self) -> Result<Option<Ident>> {
        if self.eat("as") || (self.at_new_name() && !self.at_ordering() && !self.at_select_after_from()) {
            return self.new_name().map(Some);
        }
        Ok(None)
    }

    fn at_select_after_from(&self) -> bool {
        self.peek().is_any(&["map", "reduce"])
    }

    fn transform(&mut self) -> Result<Transform> {
        let input_format = self.after("row format", Self::row_format)?;
        self.expect("using")?;
        let command = self.string()?;
        let column = |parser: &mut Self| {
            let name = parser.new_name()?;
            let typed = parser.at_name() && !parser.at_ordering() && !parser.at("row format");
            Ok((name, if typed { parser.data_type()? } else { HiveType::String }))
        };
        let columns = if self.at("as (") {
            self.advance();
            self.enclosed_list(column)?
        } else {
            self.list_after("as", column)?
        };
        Ok(Transform { input_format, command, columns, output_format: self.after("row format", Self::row_format)? })
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        self.expect("by")?;
        if self.at("rollup (") || self.at("cube (") {
            let sets = if self.advance().is("cube") { GroupingSets::Cube } else { GroupingSets::Rollup };
            return Ok(GroupBy { keys: self.enclosed_list(Self::expr)?, sets });
        }
        let only_sets = self.at("grouping sets");
        let mut keys = if only_sets || self.eat("( )") { Vec::new() } else { self.keys()? };
        let sets = if self.eat("with rollup") {
            GroupingSets::Rollup
        } else if self.eat("with cube") {
            GroupingSets::Cube
        } else if self.eat("grouping sets") {
            let sets = self.enclosed_list(Self::grouping_set)?;
            for key in sets.iter().flatten().filter(|_| only_sets) {
                if !keys.contains(key) {
                    keys.push(key.clone());
                }
            }
            GroupingSets::Listed(sets)
        } else {
            GroupingSets::Plain
        };
        Ok(GroupBy { keys, sets })
    }

    fn grouping_set(&mut self) -> Result<Vec<Expr>> {
        if self.eat("( )") {
            return Ok(Vec::new());
        }
        Ok(match self.expr()? {
            Expr { kind: ExprKind::Tuple(keys), .. } => keys,
            key => vec![key],
        })
    }

    /// Expressions between commas, which may stand in one pair of parentheses.
    pub(super) fn keys(&mut self) -> Result<Vec<Expr>> {
        let mut keys = self.list(Self::expr)?;
        if let [Expr { kind: ExprKind::Tuple(inner), .. }] = keys.as_mut_slice() {
            return Ok(std::mem::take(inner));
        }
        Ok(keys)
    }

    pub(super) fn order_items(&mut self) -> Result<Vec<OrderItem>> {
        let items = self.list(Self::order_item)?;
        Ok(match items.as_slice() {
            [OrderItem { expr: Expr { kind: ExprKind::Tuple(keys), .. }, descending: false, nulls_first: true }] => {
                ascending(keys)
            }
            _ => items,
        })
    }

    fn order_item(&mut self) -> Result<OrderItem> {
        let expr = self.expr()?;
        let descending = !self.eat("asc") && self.eat("desc");
        let nulls_first = self.choose(&[("nulls first", true), ("nulls last", false)]).unwrap_or(!descending);
        Ok(OrderItem { expr, descending, nulls_first })
    }

    /// Whether a clause that orders or limits rows comes next. Most of their keywords are also names.
    fn at_ordering(&self) -> bool {
        let second = self.ahead(1);
        let at_limit = self.at("limit") && (second.kind == TokenKind::Number || second.is("-"));
        at_limit || self.at("order") || (self.peek().is_any(&["sort", "distribute", "cluster"]) && second.is("by"))
    }

    pub(super) fn ordering(&mut self, query: &mut Query) -> Result<()> {
        if self.eat("order") {
            self.expect("by")?;
            query.order_by = self.order_items()?;
        } else if self.eat("cluster by") {
            query.distribute_by = self.keys()?;
            query.sort_by = ascending(&query.distribute_by);
        } else {
            query.distribute_by = self.after("distribute by", Self::keys)?.unwrap_or_default();
            query.sort_by = self.after("sort by", Self::order_items)?.unwrap_or_default();
        }
        query.limit = self.after("limit", Self::limit)?;
        Ok(())
    }

    fn limit(&mut self) -> Result<Limit> {
        let first = self.whole_number()?;
        if self.eat(",") {
            return Ok(Limit { offset: first, count: self.whole_number()? });
        }
        Ok(Limit { count: first, offset: self.after("offset", Self::whole_number)?.unwrap_or(0) })
    }
}
