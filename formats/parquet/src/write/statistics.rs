//! What a page or a chunk tells readers that want to skip it.

use skep_dictionary::{Bounds, text_above, text_prefix};
use skep_types::read::Constant;

use super::schema::{Storage, decimal_width};

/// Longer bounds are cut, to keep the footer small.
const LONGEST_BOUND: usize = 64;

/// The range of some values.
#[derive(Clone, Debug, Default)]
pub enum Range {
    /// All are NULL.
    #[default]
    Empty,
    /// None lies outside. Long bounds have been cut if they are not `exact`.
    Known { bounds: Bounds<Constant>, exact: bool },
    /// The format has no order for them: a NaN, or INT96.
    Unknown,
}

impl Range {
    pub fn exact(bounds: Option<Bounds<Constant>>) -> Self {
        bounds.map_or(Self::Empty, |bounds| Self::Known { bounds, exact: true })
    }

    pub fn of_bytes(bounds: Option<Bounds<&[u8]>>, is_text: bool) -> Self {
        let Some(Bounds { min, max }) = bounds else { return Self::Empty };
        let exact = min.len().max(max.len()) <= LONGEST_BOUND;
        let max =
            if max.len() <= LONGEST_BOUND { Some(max.to_vec()) } else { successor(prefix(max, is_text), is_text) };
        max.map_or(Self::Unknown, |max| Self::Known {
            bounds: Bounds { min: prefix(min, is_text).to_vec(), max }.map(Constant::Bytes),
            exact,
        })
    }

    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Empty, range) | (range, Self::Empty) => range,
            (Self::Known { bounds: a, exact: a_exact }, Self::Known { bounds: b, exact: b_exact }) => {
                let bounds = Bounds::union(Some(a), Some(b));
                bounds.map_or(Self::Empty, |bounds| Self::Known { bounds, exact: a_exact && b_exact })
            }
            _ => Self::Unknown,
        }
    }

    /// The bounds as the footer holds them.
    pub fn encode(&self, storage: Storage) -> Option<Bounds<Vec<u8>>> {
        let Self::Known { bounds, .. } = self else { return None };
        Some(Bounds { min: encode(&bounds.min, storage, -0.0), max: encode(&bounds.max, storage, 0.0) })
    }
}

/// At most [`LONGEST_BOUND`] bytes. Readers insist that the bounds of text are text.
fn prefix(bytes: &[u8], is_text: bool) -> &[u8] {
    if is_text { text_prefix(bytes, LONGEST_BOUND).as_bytes() } else { &bytes[..bytes.len().min(LONGEST_BOUND)] }
}

/// A value above all that start with `prefix`.
fn successor(prefix: &[u8], is_text: bool) -> Option<Vec<u8>> {
    if is_text {
        return text_above(str::from_utf8(prefix).ok()?).map(String::into_bytes);
    }
    let at = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&prefix[..at], &[prefix[at] + 1]].concat())
}

/// The format wants the least zero to be negative and the greatest positive.
#[expect(clippy::cast_possible_truncation, reason = "a FLOAT's bound was a FLOAT")]
fn encode(bound: &Constant, storage: Storage, zero: f64) -> Vec<u8> {
    match (bound, storage) {
        (Constant::Boolean(value), _) => vec![u8::from(*value)],
        (Constant::Integer(value), Storage::Decimal { precision, .. }) => {
            value.to_be_bytes()[16 - decimal_width(precision)..].to_vec()
        }
        (Constant::Integer(value), Storage::Int(_) | Storage::Date) => value.to_le_bytes()[..4].to_vec(),
        (Constant::Integer(value), _) => value.to_le_bytes()[..8].to_vec(),
        (&Constant::Float(value), _) => {
            let value = if value == 0.0 { zero } else { value };
            if storage == Storage::Float { (value as f32).to_le_bytes().to_vec() } else { value.to_le_bytes().to_vec() }
        }
        (Constant::Bytes(bytes), _) => bytes.clone(),
    }
}
