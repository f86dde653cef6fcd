//! Decides from statistics whether some rows can be skipped.

use std::cmp::Ordering;

/// A condition on one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// An index into [`Request::columns`](super::Request::columns).
    pub column: usize,
    /// What must hold of that column.
    pub test: Test,
}

/// What a [`Filter`] asks of a value. NULL passes only `IsNull`.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The value, on the left, compares so with the constant.
    Compare(Comparison, Constant),
    /// The value equals one of these.
    In(Vec<Constant>),
    /// The value is NULL.
    IsNull,
    /// The value is not NULL.
    IsNotNull,
}

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// A value of the column's own type, as the column's Arrow layout holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// A BOOLEAN.
    Boolean(bool),
    /// An integer, a DATE's days, a TIMESTAMP's nanoseconds, or a DECIMAL's digits at the column's scale.
    Integer(i128),
    /// A FLOAT or DOUBLE.
    Float(f64),
    /// Text or BINARY, ordered by unsigned bytes.
    Bytes(Vec<u8>),
}

/// Constants of different kinds, and NaN, have no order.
impl PartialOrd for Constant {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.partial_cmp(b),
            (Self::Integer(a), Self::Integer(b)) => a.partial_cmp(b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.partial_cmp(b),
            _ => None,
        }
    }
}

/// What a file records about one column over some rows. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// No value is less than this. It need not occur.
    pub min: Option<Constant>,
    /// No value but NaN is greater than this. It need not occur.
    pub max: Option<Constant>,
    /// No row is NULL.
    pub no_nulls: bool,
    /// Every row is NULL.
    pub only_nulls: bool,
}

impl Test {
    /// For an `=` or an `IN`, the constants of which a value must be one.
    pub fn members(&self) -> Option<&[Constant]> {
        match self {
            Self::Compare(Comparison::Equal, constant) => Some(std::slice::from_ref(constant)),
            Self::In(constants) => Some(constants),
            _ => None,
        }
    }

    /// False only if none of the rows that `statistics` describes can pass.
    pub fn may_match(&self, statistics: &Statistics) -> bool {
        match self {
            Self::IsNull => !statistics.no_nulls,
            _ if statistics.only_nulls => false,
            Self::IsNotNull => true,
            Self::Compare(comparison, constant) => !statistics.excludes(*comparison, constant),
            Self::In(constants) => constants.iter().any(|constant| !statistics.excludes(Comparison::Equal, constant)),
        }
    }
}

impl Statistics {
    fn excludes(&self, comparison: Comparison, constant: &Constant) -> bool {
        let order = |bound: &Option<Constant>| bound.as_ref().and_then(|bound| bound.partial_cmp(constant));
        let (min, max) = (order(&self.min), order(&self.max));
        match comparison {
            Comparison::Equal => min.is_some_and(Ordering::is_gt) || max.is_some_and(Ordering::is_lt),
            Comparison::Less => min.is_some_and(Ordering::is_ge),
            Comparison::LessOrEqual => min.is_some_and(Ordering::is_gt),
            // Writers leave NaN out of their bounds, and it may rank above every number.
            _ if matches!(constant, Constant::Float(_)) => false,
            Comparison::NotEqual => min.is_some_and(Ordering::is_eq) && max.is_some_and(Ordering::is_eq),
            Comparison::Greater => max.is_some_and(Ordering::is_le),
            Comparison::GreaterOrEqual => max.is_some_and(Ordering::is_lt),
        }
    }
}
