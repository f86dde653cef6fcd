//! Queries.

use serde::{Deserialize, Serialize};
use skep_types::HiveType;

use super::{Expr, Ident, RowFormat, Span, TableName, Window};

/// A whole query. The clauses that order and limit rows apply to the body, be it one SELECT or a set operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// The WITH clause. Each entry sees those before it.
    pub with: Vec<Cte>,
    /// What makes the rows.
    pub body: QueryBody,
    /// ORDER BY.
    pub order_by: Vec<OrderItem>,
    /// DISTRIBUTE BY. `CLUSTER BY a` arrives as `DISTRIBUTE BY a SORT BY a`.
    pub distribute_by: Vec<Expr>,
    /// SORT BY.
    pub sort_by: Vec<OrderItem>,
    /// LIMIT.
    pub limit: Option<Limit>,
}

impl From<QueryBody> for Query {
    fn from(body: QueryBody) -> Query {
        Query { with: vec![], body, order_by: vec![], distribute_by: vec![], sort_by: vec![], limit: None }
    }
}

/// `name [(columns)] AS (query)` in a WITH clause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cte {
    /// The name.
    pub name: Ident,
    /// New names for the columns, or none.
    pub columns: Vec<Ident>,
    /// What it stands for.
    pub query: Query,
}

/// What makes a query's rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum QueryBody {
    /// One SELECT.
    Select(Box<Select>),
    /// `VALUES (1, 'a'), (2, 'b')`. The rows are equally long.
    Values(Vec<Vec<Expr>>),
    /// One set operator between two or more inputs, applied from the left.
    SetOperation {
        /// The operator.
        op: SetOperator,
        /// Whether repeated rows are kept.
        all: bool,
        /// The inputs.
        inputs: Vec<Query>,
        /// The first keyword.
        span: Span,
    },
    /// A query in parentheses that has its own WITH, order or limit beside those of the outer one.
    Nested(Box<Query>),
}

/// How the rows of several queries are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SetOperator {
    /// UNION.
    Union,
    /// INTERSECT.
    Intersect,
    /// EXCEPT or MINUS.
    Except,
}

/// One key of ORDER BY or SORT BY.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderItem {
    /// The key.
    pub expr: Expr,
    /// DESC.
    pub descending: bool,
    /// As written, or else Hive's default: first when ascending, last when descending.
    pub nulls_first: bool,
}

/// `LIMIT count`, `LIMIT offset, count` or `LIMIT count OFFSET offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    /// The rows to skip.
    pub offset: u64,
    /// The rows to keep.
    pub count: u64,
}

/// One SELECT, whether FROM comes first or second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Select {
    /// DISTINCT.
    pub distinct: bool,
    /// The select list, or the input of the script if there is a `transform`.
    pub items: Vec<SelectItem>,
    /// TRANSFORM, MAP or REDUCE.
    pub transform: Option<Transform>,
    /// FROM.
    pub from: Option<Relation>,
    /// WHERE.
    pub filter: Option<Expr>,
    /// GROUP BY.
    pub group_by: Option<GroupBy>,
    /// HAVING.
    pub having: Option<Expr>,
    /// The WINDOW clause.
    pub windows: Vec<(Ident, Window)>,
    /// The keyword SELECT.
    pub span: Span,
}

/// One entry of a select list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SelectItem {
    /// An expression, which may be a [`Star`](super::ExprKind::Star).
    Expr {
        /// The expression.
        expr: Expr,
        /// None, one, or those of a generator's `AS (a, b)`.
        aliases: Vec<Ident>,
    },
    /// The columns whose whole name matches a Java regular expression, in any case. Backquotes mean this when
    /// `hive.support.quoted.identifiers` is `none`.
    Pattern {
        /// The table alias before the dot.
        table: Option<Ident>,
        /// The expression, in the case that it was written in.
        pattern: String,
        /// Where it stands.
        span: Span,
    },
}

/// The script that rows are piped through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transform {
    /// How rows are written to it.
    pub input_format: Option<RowFormat>,
    /// The command after USING.
    pub command: String,
    /// The AS list, with STRING where no type was written. Empty without AS, which means `key` and `value`.
    pub columns: Vec<(Ident, HiveType)>,
    /// How its output is read.
    pub output_format: Option<RowFormat>,
}

/// A GROUP BY clause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupBy {
    /// The keys. `GROUP BY GROUPING SETS (...)` lists each key of its sets once, in the order first written.
    pub keys: Vec<Expr>,
    /// Which subsets of the keys are grouped by.
    pub sets: GroupingSets,
}

/// Which subsets of the keys are grouped by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GroupingSets {
    /// All the keys, once.
    Plain,
    /// `WITH ROLLUP` or `ROLLUP(...)`.
    Rollup,
    /// `WITH CUBE` or `CUBE(...)`.
    Cube,
    /// `GROUPING SETS (...)`. Their members are not yet checked against the keys.
    Listed(Vec<Vec<Expr>>),
}

/// What FROM reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Relation {
    /// A table, a view or a common table expression.
    Table {
        /// Its name.
        name: TableName,
        /// TABLESAMPLE.
        sample: Option<Sample>,
        /// The alias, which hides the name.
        alias: Option<Ident>,
    },
    /// A file or folder, named by a string.
    Path {
        /// Where it lies, as a LOCATION would say.
        path: String,
        /// TABLESAMPLE.
        sample: Option<Sample>,
        /// The alias.
        alias: Option<Ident>,
        /// Where the string stands.
        span: Span,
    },
    /// `(query) alias [(columns)]`.
    Subquery {
        /// The query.
        query: Box<Query>,
        /// The alias.
        alias: Ident,
        /// New names for the columns, or none.
        columns: Vec<Ident>,
    },
    /// A join. A comma is an inner join without a condition.
    Join(Box<Join>),
    /// LATERAL VIEW.
    LateralView(Box<LateralView>),
}

/// Two relations joined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    /// The left side.
    pub left: Relation,
    /// Which rows are kept.
    pub kind: JoinKind,
    /// The right side.
    pub right: Relation,
    /// Which rows match.
    pub condition: JoinCondition,
    /// The first keyword, or the comma.
    pub span: Span,
}

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    /// JOIN, INNER JOIN, CROSS JOIN or a comma.
    Inner,
    /// LEFT OUTER JOIN.
    Left,
    /// RIGHT OUTER JOIN.
    Right,
    /// FULL OUTER JOIN.
    Full,
    /// LEFT SEMI JOIN.
    LeftSemi,
    /// LEFT ANTI JOIN.
    LeftAnti,
}

/// Which rows of a join match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JoinCondition {
    /// All of them.
    None,
    /// ON.
    On(Expr),
    /// USING.
    Using(Vec<Ident>),
}

/// `input LATERAL VIEW [OUTER] generator(...) alias [AS columns]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LateralView {
    /// The rows that the generator is applied to.
    pub input: Relation,
    /// Whether a row that generates nothing is kept.
    pub outer: bool,
    /// The generator: always a [`Call`](super::ExprKind::Call).
    pub generator: Expr,
    /// The table alias of the generated columns.
    pub alias: Ident,
    /// Their names, or none for the generator's own.
    pub columns: Vec<Ident>,
}

/// A TABLESAMPLE clause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sample {
    /// `BUCKET bucket OUT OF buckets [ON ...]`.
    Bucket {
        /// From 1 to `buckets`.
        bucket: u32,
        /// At least 1.
        buckets: u32,
        /// What is hashed, or none for the table's own bucket columns.
        on: Vec<Expr>,
    },
    /// `n PERCENT`.
    Percent(f64),
    /// `n ROWS`.
    Rows(u64),
    /// `100M` and the like.
    Bytes(u64),
}
