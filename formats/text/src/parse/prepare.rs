//! Makes UTF-8 of a block, drops byte order marks, and applies the rewrites. Most blocks need none of that.

use memchr::memmem;

use super::Plan;

use crate::{Charset, Rewrite, lines};

/// Offsets into a block have 30 bits.
const MAX_TEXT_BYTES: usize = 1 << 29;

/// The text to parse in place of a block's own.
#[derive(Default)]
pub(super) struct Prepared {
    pub text: Vec<u8>,
    /// The lines of `text` that were invalid.
    pub invalid: Vec<usize>,
    /// If lines may have come or gone.
    pub origins: Option<Origins>,
}

#[derive(Default)]
pub(super) struct Origins {
    /// For each line of the new text, the line of the block that gave it.
    pub lines: Vec<usize>,
    /// How many lines the block has.
    pub total: usize,
    pub dropped: u64,
}

/// `None` if `raw` will do as it is. The error is the line at which the rewritten text grew too large.
pub(super) fn prepare(plan: &Plan, raw: &[u8], charset: Charset) -> Result<Option<Prepared>, usize> {
    let rewrites = &plan.format.rewrites;
    if !rewrites.is_empty() {
        return rewrite(raw, charset, rewrites).map(Some);
    }
    if charset.is_utf8() && (plan.holds_bytes || skep_simd::is_utf8(raw)) {
        return Ok(lines::without_marks(raw).map(|text| Prepared { text, ..Prepared::default() }));
    }
    let (text, has_invalid) = charset.decode(raw);
    let unmarked = charset.is_utf8().then(|| lines::without_marks(text.as_bytes())).flatten();
    let text = unmarked.unwrap_or_else(|| text.into_owned().into_bytes());
    let mut prepared = Prepared { text, ..Prepared::default() };
    if has_invalid {
        let numbered = lines::ranges(raw).enumerate();
        prepared.invalid =
            numbered.filter(|(_, line)| charset.decode(&raw[line.clone()]).1).map(|(at, _)| at).collect();
    }
    Ok(Some(prepared))
}

fn rewrite(raw: &[u8], charset: Charset, rewrites: &[Rewrite]) -> Result<Prepared, usize> {
    let (mut prepared, mut origins) = (Prepared::default(), Origins::default());
    let (mut line, mut scratch) = (String::new(), String::new());
    for (number, range) in lines::ranges(raw).enumerate() {
        origins.total += 1;
        let (text, invalid) = charset.decode(&raw[range]);
        line.clear();
        line.push_str(text.trim_start_matches('\u{feff}'));
        if !rewrites.iter().all(|rewrite| apply(rewrite, &mut line, &mut scratch)) {
            origins.dropped += 1;
            continue;
        }
        line.push('\n');
        for _ in lines::ranges(line.as_bytes()) {
            prepared.invalid.extend(invalid.then_some(origins.lines.len()));
            origins.lines.push(number);
        }
        prepared.text.extend_from_slice(line.as_bytes());
        if prepared.text.len() > MAX_TEXT_BYTES {
            return Err(number);
        }
    }
    Ok(Prepared { origins: Some(origins), ..prepared })
}

fn apply(rewrite: &Rewrite, line: &mut String, scratch: &mut String) -> bool {
    let (from, to) = match rewrite {
        Rewrite::Custom(rewriter) => return rewriter(line),
        Rewrite::Replace { from, to } => (from, to),
    };
    scratch.clear();
    let mut done = 0;
    for at in memmem::find_iter(line.as_bytes(), from) {
        scratch.extend([&line[done..at], to]);
        done = at + from.len();
    }
    scratch.push_str(&line[done..]);
    std::mem::swap(line, scratch);
    true
}
