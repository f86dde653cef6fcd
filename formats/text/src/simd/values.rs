//! The kernels that turn spans into values. AVX2 takes two spans at a time, and AVX-512 four.

use arrow::array::make_view;
use skep_types::views::{self, view_of};

use super::Level;
use crate::span::{ESCAPED, NULL, Span};

/// A view holds a string of up to this many bytes itself.
#[expect(clippy::cast_possible_truncation, reason = "it is 12")]
pub(crate) const INLINE: u32 = views::INLINE as u32;

/// Arrow's views of some spans.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Views {
    /// Those of escaped spans are yet to be replaced.
    pub views: Vec<u128>,
    /// A bit for each span that neither is NULL nor spells it.
    pub valid: Vec<u64>,
    pub any_escaped: bool,
    /// Whether any view points into the block.
    pub any_long: bool,
}

/// A number with at most 16 characters: digits, perhaps a minus, and perhaps a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Number {
    /// Without the point.
    pub digits: i64,
    /// 0 without a point, or else one more than the digits after it. It is over 16 for any other text, and for -0.
    pub point: u64,
}

impl Level {
    /// The views of `spans` in `padded`. `null` has at most four bytes, so the first half of a view tells it.
    #[expect(clippy::cast_possible_truncation, reason = "the first half of a view")]
    pub fn views(self, padded: &[u8], spans: &[Span], null: Option<&[u8]>) -> Views {
        let null = null.map_or(u64::MAX, |null| make_view(null, 0, 0) as u64);
        let (views, valid) = (Vec::with_capacity(spans.len()), Vec::with_capacity(spans.len().div_ceil(64)));
        let mut out = Views { views, valid, any_escaped: false, any_long: false };
        let done = match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(lanes) => lanes.views(padded, spans.as_chunks().0, null, &mut out),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(lanes) => lanes.views(padded, spans.as_chunks().0, null, &mut out),
            Self::Portable => 0,
        };
        spans[done..].chunks(64).for_each(|group| add_views(padded, group, null, &mut out));
        out
    }

    /// Reads the first of `spans` into `out` and says how many, which is none unless that beats a parser.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86's kernels read them"))]
    pub fn numbers(self, padded: &[u8], spans: &[Span], out: &mut [Number; 64]) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(lanes) => lanes.numbers(padded, spans.as_chunks().0, out),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(lanes) => lanes.numbers(padded, spans.as_chunks().0, out),
            Self::Portable => 0,
        }
    }
}

/// Adds up to 64 views, without a branch on their lengths.
#[expect(clippy::cast_possible_truncation, reason = "parts of a view")]
fn add_views(padded: &[u8], spans: &[Span], null: u64, out: &mut Views) {
    let (mut views, mut valid, mut flags, mut longest) = ([0; 64], 0, 0, 0);
    for (view, &Span { start, length: flagged }) in views.iter_mut().zip(spans).rev() {
        let length = flagged & !(NULL | ESCAPED);
        let head = padded[start as usize..].first_chunk().copied().unwrap_or_default();
        *view = view_of(head, length as usize, 0, start as usize);
        valid = valid << 1 | u64::from((*view as u64 != null) & (flagged < NULL));
        (flags, longest) = (flags | flagged, longest.max(length));
    }
    out.views.extend_from_slice(&views[..spans.len()]);
    out.valid.push(valid);
    out.any_escaped |= flags & ESCAPED != 0;
    out.any_long |= longest > INLINE;
}
