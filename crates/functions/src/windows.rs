//! The functions that need an OVER clause. The engine computes them; they are listed here to be described.

use crate::function::Builtin;

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::syntax("grouping", "grouping(key, ...)", "One bit for each key, set where a grouping set leaves it out."),
    Builtin::syntax("row_number", "row_number() over (...)", "The row's place in its partition, from 1."),
    Builtin::syntax("rank", "rank() over (...)", "The row's rank, with gaps after ties."),
    Builtin::syntax("dense_rank", "dense_rank() over (...)", "The row's rank, without gaps."),
    Builtin::syntax("percent_rank", "percent_rank() over (...)", "The share of the other rows that rank lower."),
    Builtin::syntax("cume_dist", "cume_dist() over (...)", "The share of the rows that rank no higher."),
    Builtin::syntax("ntile", "ntile(n) over (...)", "Which of n equal slices of the partition holds the row."),
    Builtin::syntax("lag", "lag(value[, rows[, default]]) over (...)", "The value in an earlier row."),
    Builtin::syntax("lead", "lead(value[, rows[, default]]) over (...)", "The value in a later row."),
    Builtin::syntax("first_value", "first_value(value[, skip_nulls]) over (...)", "The first value in the frame."),
    Builtin::syntax("last_value", "last_value(value[, skip_nulls]) over (...)", "The last value in the frame."),
];
