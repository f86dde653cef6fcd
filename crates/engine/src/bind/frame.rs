//! The frame of a window.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits, cast};
use skep_hiveql::ast::{self, FrameBound, FrameUnits};
use skep_types::HiveType;

use super::Typed;
use super::query::SortKey;
use crate::Result;
use crate::error::refuse;

/// A RANGE with a distance also widens the key in `order_by`.
pub(super) fn frame(frame: ast::Frame, order_by: &mut [SortKey]) -> Result<WindowFrame> {
    let place = |bound| match bound {
        FrameBound::UnboundedPreceding => i128::MIN,
        FrameBound::Preceding(distance) => -i128::from(distance),
        FrameBound::CurrentRow => 0,
        FrameBound::Following(distance) => i128::from(distance),
        FrameBound::UnboundedFollowing => i128::MAX,
    };
    if place(frame.start) > place(frame.end) || place(frame.start) == i128::MAX || place(frame.end) == i128::MIN {
        refuse!("the window's frame ends before it starts");
    }
    let has_distance =
        [frame.start, frame.end].iter().any(|b| matches!(b, FrameBound::Preceding(_) | FrameBound::Following(_)));
    let units = match (frame.units, order_by) {
        (FrameUnits::Rows, _) => WindowFrameUnits::Rows,
        // Without an order, all rows are peers.
        (FrameUnits::Range, []) => return Ok(WindowFrame::new(None)),
        (FrameUnits::Range, [key]) if has_distance => {
            key.value = measurable(key.value.clone())?;
            WindowFrameUnits::Range
        }
        (FrameUnits::Range, _) if has_distance => refuse!("a RANGE with a distance needs exactly one ORDER BY key"),
        (FrameUnits::Range, _) => WindowFrameUnits::Range,
    };
    let distance = |distance: u64| match units {
        // DataFusion reads text as the type of the key, and converts nothing else.
        WindowFrameUnits::Range => ScalarValue::Utf8(Some(distance.to_string())),
        _ => ScalarValue::UInt64(Some(distance)),
    };
    let bound = |bound| match bound {
        FrameBound::UnboundedPreceding => WindowFrameBound::Preceding(ScalarValue::UInt64(None)),
        FrameBound::Preceding(rows) => WindowFrameBound::Preceding(distance(rows)),
        FrameBound::CurrentRow => WindowFrameBound::CurrentRow,
        FrameBound::Following(rows) => WindowFrameBound::Following(distance(rows)),
        FrameBound::UnboundedFollowing => WindowFrameBound::Following(ScalarValue::UInt64(None)),
    };
    Ok(WindowFrame::new_bounds(units, bound(frame.start), bound(frame.end)))
}

/// The key of a RANGE as a wide number: dates count days, and timestamps seconds.
fn measurable(key: Typed) -> Result<Typed> {
    match &key.ty {
        HiveType::Date => Ok(Typed::new(cast(key.expr, DataType::Int64), HiveType::BigInt)),
        HiveType::Timestamp | HiveType::Double => Ok(key),
        HiveType::Float => key.cast(&HiveType::Double),
        HiveType::Decimal(_, scale) => key.clone().cast(&HiveType::Decimal(38, *scale)),
        ty if ty.is_integer() => key.cast(&HiveType::BigInt),
        ty => refuse!("a RANGE with a distance needs a number, date or timestamp to order by, not {ty}"),
    }
}
