//! A stable sort of digits, most significant bits first.

/// A digit and its row.
pub(super) type Pair = (u64, u32);

/// Up to this many are left to the comparison sort.
const FEW: usize = 96;

/// Up to this many in one bucket are put in order by insertion.
const HANDFUL: usize = 16;

/// Up to this many stay in the cache, and get about a bucket each. More are first cut into such portions.
const CACHED: usize = 1 << 17;

pub(super) fn sort(pairs: &mut [Pair], scratch: &mut Vec<Pair>) {
    if pairs.len() <= FEW {
        return pairs.sort_by_key(|&(digit, _)| digit);
    }
    let (least, greatest) = pairs.iter().fold((u64::MAX, 0), |(low, high), pair| (pair.0.min(low), pair.0.max(high)));
    if least == greatest {
        return;
    }
    let bits = if pairs.len() > CACHED { 8 } else { pairs.len().ilog2() + 1 };
    let shift = ((greatest - least).ilog2() + 1).saturating_sub(bits);
    #[expect(clippy::cast_possible_truncation, reason = "the shift leaves only `bits`")]
    let bucket = |digit: u64| ((digit - least) >> shift) as usize;

    let mut cursors = vec![0_u32; bucket(greatest) + 1];
    pairs.iter().for_each(|pair| cursors[bucket(pair.0)] += 1);
    let (mut crowded, mut start) = (Vec::new(), 0);
    for cursor in &mut cursors {
        let count = std::mem::replace(cursor, start);
        if count as usize > HANDFUL {
            crowded.push(start as usize..(start + count) as usize);
        }
        start += count;
    }
    scratch.clear();
    scratch.extend_from_slice(pairs);
    for &pair in scratch.iter() {
        let cursor = &mut cursors[bucket(pair.0)];
        pairs[*cursor as usize] = pair;
        *cursor += 1;
    }
    if shift > 0 {
        crowded.into_iter().for_each(|bucket| sort(&mut pairs[bucket], scratch));
        insert_each(pairs);
    }
}

/// For pairs that are at most a few places from their own.
fn insert_each(pairs: &mut [Pair]) {
    for next in 1..pairs.len() {
        let (pair, mut place) = (pairs[next], next);
        while place > 0 && pairs[place - 1].0 > pair.0 {
            pairs[place] = pairs[place - 1];
            place -= 1;
        }
        pairs[place] = pair;
    }
}
