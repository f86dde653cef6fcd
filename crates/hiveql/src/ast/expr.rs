//! Expressions.

use serde::{Deserialize, Serialize};
use skep_types::HiveType;

use super::{Ident, OrderItem, Query, Span};

/// An expression and where it stands. The span of an operation is its operator, and that of a call its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// The place to point at in an error.
    pub span: Span,
}

/// The forms of an expression. `NOT IN`, `NOT LIKE`, `NOT BETWEEN`, `IS NOT NULL` and the like are a
/// [`Not`](ExprKind::Not) around the plain form, and `IS DISTINCT FROM` is one around `<=>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExprKind {
    /// A constant.
    Literal(Literal),
    /// A bare name: a column, or a table alias when it is the base of a [`Field`](ExprKind::Field).
    Name(String),
    /// `base.name`: a column of a table, or a field of a struct or of an array of structs.
    Field {
        /// What precedes the dot.
        base: Box<Expr>,
        /// What follows it.
        name: String,
    },
    /// `base[index]`.
    Index {
        /// An array or a map.
        base: Box<Expr>,
        /// The position or the key.
        index: Box<Expr>,
    },
    /// `*` or `alias.*`, in a select list or among a call's arguments, as in `count(*)` and `hash(t.*)`.
    Star(Option<Ident>),
    /// A sign or `~` before an operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator between two operands.
    Binary(Box<Expr>, BinaryOp, Box<Expr>),
    /// `NOT a` or `!a`.
    Not(Box<Expr>),
    /// Two or more operands joined by AND.
    And(Vec<Expr>),
    /// Two or more operands joined by OR.
    Or(Vec<Expr>),
    /// `a IS NULL`.
    IsNull(Box<Expr>),
    /// `a IS TRUE` or `a IS FALSE`, which are never NULL.
    IsBoolean(Box<Expr>, bool),
    /// `value BETWEEN low AND high`.
    Between {
        /// What is tested.
        value: Box<Expr>,
        /// The lower bound, included.
        low: Box<Expr>,
        /// The upper bound, included.
        high: Box<Expr>,
    },
    /// `value IN (a, b)`. With several columns, the value and each element is a [`Tuple`](ExprKind::Tuple).
    InList(Box<Expr>, Vec<Expr>),
    /// `value IN (SELECT ...)`.
    InQuery(Box<Expr>, Box<Query>),
    /// `EXISTS (SELECT ...)`.
    Exists(Box<Query>),
    /// `(SELECT ...)` as a value.
    Subquery(Box<Query>),
    /// `(a, b)`, which Hive reads as `struct(a, b)`.
    Tuple(Vec<Expr>),
    /// `CASE [operand] WHEN ... THEN ... [ELSE ...] END`.
    Case {
        /// What each WHEN is compared with; without it, each is a condition.
        operand: Option<Box<Expr>>,
        /// The WHEN and THEN of each branch.
        branches: Vec<(Expr, Expr)>,
        /// The ELSE.
        otherwise: Option<Box<Expr>>,
    },
    /// `CAST(value AS type)`.
    Cast(Box<Expr>, HiveType),
    /// `INTERVAL '1-2' YEAR TO MONTH`, `INTERVAL 3 DAY`, `INTERVAL (n) DAY` or `3 DAYS`. The amount is a string
    /// literal, a number, or any expression.
    Interval(Box<Expr>, IntervalUnit),
    /// A call. `EXTRACT(unit FROM a)` arrives as `year(a)`, `dayofweek(a)`, `weekofyear(a)` and so on,
    /// `FLOOR(a TO unit)` as `floor_year(a)` and so on, `a || b || c` as `concat(a, b, c)`, and `current_date`,
    /// `current_timestamp` and `current_user` as calls even without parentheses.
    Call(Box<Call>),
}

/// A constant, typed as Hive types it. A minus sign is a [`Unary`](ExprKind::Unary) around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    /// `NULL`.
    Null,
    /// `TRUE` or `FALSE`.
    Boolean(bool),
    /// `1Y`.
    TinyInt(i8),
    /// `1S`.
    SmallInt(i16),
    /// `1`.
    Int(i32),
    /// `1L`, or a whole number too large for an INT.
    BigInt(i64),
    /// `1e3`, `1D`, or a number too long for a DECIMAL.
    Double(f64),
    /// `1.5`, `1BD`, or a whole number too large for a BIGINT. Trailing zeros of the fraction are dropped.
    Decimal {
        /// The digits without the point.
        unscaled: i128,
        /// The number of digits, at least 1 and at least the scale.
        precision: u8,
        /// The number of digits after the point.
        scale: u8,
    },
    /// `'a'` or `"a"`, with adjacent strings joined.
    String(String),
    /// `DATE '2024-03-01'`. The text is not checked yet.
    Date(String),
    /// `TIMESTAMP '2024-03-01 12:00:00'`. The text is not checked yet.
    Timestamp(String),
}

/// An operator before its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    /// `+`.
    Plus,
    /// `-`.
    Minus,
    /// `~`.
    BitNot,
}

/// An operator between its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    /// `+`.
    Add,
    /// `-`.
    Subtract,
    /// `*`.
    Multiply,
    /// `/`.
    Divide,
    /// `DIV`.
    IntegerDivide,
    /// `%`.
    Remainder,
    /// `&`.
    BitAnd,
    /// `|`.
    BitOr,
    /// `^`.
    BitXor,
    /// `=` or `==`.
    Equal,
    /// `<=>`.
    NullSafeEqual,
    /// `<>` or `!=`.
    NotEqual,
    /// `<`.
    Less,
    /// `<=`.
    LessOrEqual,
    /// `>`.
    Greater,
    /// `>=`.
    GreaterOrEqual,
    /// `LIKE`. `LIKE ANY (...)` and `LIKE ALL (...)` arrive as an OR or an AND of these.
    Like,
    /// `RLIKE` or `REGEXP`.
    Rlike,
}

impl BinaryOp {
    /// The operator's name among Hive's functions.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntegerDivide => "div",
            Self::Remainder => "%",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Equal => "=",
            Self::NullSafeEqual => "<=>",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Like => "like",
            Self::Rlike => "rlike",
        }
    }
}

/// What an interval's amount counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IntervalUnit {
    /// `YEAR`.
    Year,
    /// `MONTH`.
    Month,
    /// `DAY`.
    Day,
    /// `HOUR`.
    Hour,
    /// `MINUTE`.
    Minute,
    /// `SECOND`.
    Second,
    /// `YEAR TO MONTH`, written `'1-2'`.
    YearToMonth,
    /// `DAY TO SECOND`, written `'1 02:03:04.5'`.
    DayToSecond,
}

/// A call of a function, an aggregate, a generator or a macro.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The name, as `database.name` if it was qualified.
    pub name: String,
    /// Whether DISTINCT precedes the arguments.
    pub distinct: bool,
    /// The arguments.
    pub args: Vec<Expr>,
    /// The OVER clause.
    pub over: Option<Window>,
}

/// What follows OVER, or AS in a WINDOW clause. `OVER w` has only a base. DISTRIBUTE BY, SORT BY and CLUSTER BY
/// arrive as `partition_by` and `order_by`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The named window that supplies the parts left out here.
    pub base: Option<Ident>,
    /// PARTITION BY.
    pub partition_by: Vec<Expr>,
    /// ORDER BY.
    pub order_by: Vec<OrderItem>,
    /// ROWS or RANGE.
    pub frame: Option<Frame>,
}

/// A window's frame. `ROWS 2 PRECEDING` ends at the current row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// What the bounds count.
    pub units: FrameUnits,
    /// The first row.
    pub start: FrameBound,
    /// The last row.
    pub end: FrameBound,
}

/// What a frame's bounds count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrameUnits {
    /// Rows.
    Rows,
    /// The distance in the ordering value.
    Range,
}

/// One end of a frame, declared in the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrameBound {
    /// `UNBOUNDED PRECEDING`.
    UnboundedPreceding,
    /// `n PRECEDING`.
    Preceding(u64),
    /// `CURRENT ROW`.
    CurrentRow,
    /// `n FOLLOWING`.
    Following(u64),
    /// `UNBOUNDED FOLLOWING`.
    UnboundedFollowing,
}
