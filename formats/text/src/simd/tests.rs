//! Every kernel, at every level that this CPU has, against a plain twin.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::span::Span;

fn text(alphabet: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(select(alphabet), 0..300)
}

fn plain_cuts(text: &[u8], delimiter: &[u8], escape: Option<u8>) -> Cuts {
    let (mut cuts, mut at) = (Cuts::default(), 0);
    let mut cut = |at: usize, ends_line: bool| {
        cuts.line_ends.extend(ends_line.then(|| u32::try_from(cuts.offsets.len()).unwrap()));
        cuts.offsets.push(at.try_into().unwrap());
    };
    while let Some(&byte) = text.get(at) {
        if byte == b'\n' || byte == b'\r' {
            cut(at, true);
            at += if text[at..].starts_with(b"\r\n") { 2 } else { 1 };
        } else if !delimiter.is_empty() && text[at..].starts_with(delimiter) {
            cut(at, false);
            at += delimiter.len();
        } else {
            at += if Some(byte) == escape && !matches!(text.get(at + 1), Some(b'\n' | b'\r')) { 2 } else { 1 };
        }
    }
    if text.last().is_some_and(|last| !b"\r\n".contains(last)) {
        cut(text.len(), true);
    }
    cuts
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn cuts_agree(
        text in prop_oneof![text(b"||||ab\\\0\r\n"), text(b"|||||||||||||||||||||||||||||||||||||||||||a"), text(b"aaaaaaaaaaaaaa|\n")],
        delimiter in select(vec![&b""[..], b"|", b"\0", b"||", b"|a", b"|\0", b"|a|", b"|||", &[b'|'; 70]]),
        escape in select(&[None, Some(b'\\')][..]),
        lead in prop_oneof![9 => Just(0), 1 => 7900..8200_usize],
    ) {
        let text = [vec![b'b'; lead], text].concat();
        for level in Level::available() {
            let mut cuts = Cuts::default();
            cuts.find(level, &text, Separator { delimiter, escape, quoted: None });
            prop_assert_eq!(cuts, plain_cuts(&text, delimiter, escape), "{:?}", level);
        }
    }

    #[test]
    fn marks_agree(text in prop::collection::vec(any::<u8>(), 0..300), members in prop::collection::vec(0..128_u8, 0..9), high: bool, byte: u8) {
        let in_set = |byte: u8| members.contains(&byte) || (high && byte >= 128);
        for level in Level::available() {
            let (set, one) = (Marks::of_set(level, &text, ByteSet::new(in_set, high)), Marks::of_byte(level, &text, byte));
            for (from, end) in (0..=text.len()).flat_map(|from| [(from, text.len()), (from / 2, from)]) {
                prop_assert_eq!(set.next(from, end), (from..end).find(|&at| in_set(text[at])).unwrap_or(end));
                prop_assert_eq!(one.next(from, end), (from..end).find(|&at| text[at] == byte).unwrap_or(end));
            }
        }
    }

    #[test]
    fn views_agree(text in text(b"\\\\NNa"), spans in prop::collection::vec((any::<usize>(), 0..20_usize, 0..40), 0..200)) {
        let padded = [&text[..], &[b'x'; 16]].concat();
        let span = |&(start, length, kind)| {
            let start = start % (text.len() + 1);
            if kind > 35 { Span::NULL } else { Span::of(start..text.len().min(start + length)).escaped_if(kind == 0) }
        };
        let spans: Vec<_> = spans.iter().map(span).collect();
        let plain = Level::Portable.views(&padded, &spans, Some(b"\\N"));
        for (at, span) in spans.iter().enumerate() {
            prop_assert_eq!(plain.views[at], arrow::array::make_view(&text[span.range()], 0, span.start));
            prop_assert_eq!(plain.valid[at / 64] >> (at % 64) & 1 == 0, span.is_null() || text[span.range()] == *b"\\N");
        }
        for level in Level::available() {
            prop_assert_eq!(&level.views(&padded, &spans, Some(b"\\N")), &plain, "{:?}", level);
        }
    }

    #[test]
    fn numbers_agree(text in text(b"0000123456789012345678901234567899..-/:\xfe"), lengths in prop::collection::vec(0..19_usize, 64)) {
        let (padded, mut numbers) = ([&text[..], &[b'7'; 16]].concat(), [Number::default(); 64]);
        let span = |(at, length): (usize, &usize)| Span::of(text.len().min(4 * at)..text.len().min(4 * at + length));
        let spans: Vec<_> = lengths.iter().enumerate().map(span).collect();
        let mut read = |level: Level| {
            let count = level.numbers(&padded, &spans, &mut numbers);
            numbers.into_iter().take(count).zip(&spans)
        };
        for (number, span) in Level::available().flat_map(&mut read) {
            let text = String::from_utf8_lossy(&text[span.range()]);
            let digits = text.replacen('.', "", 1).parse::<i64>().ok().filter(|&digits| digits != 0 || !text.starts_with('-'));
            let point = text.find('.').map_or(0, |at| text.len() - at) as u64;
            let expected = digits.filter(|_| text.len() <= 16 && !text.starts_with(".-")).map(|digits| Number { digits, point });
            prop_assert_eq!(Some(number).filter(|number| number.point <= 16), expected, "{}", text);
        }
    }

    #[test]
    fn short_searches_agree(text in text(b"01234567890123456789012345\"\\/:\xff")) {
        for from in 0..=text.len() {
            let first = |test: fn(u8) -> bool| (from..text.len()).find(|&at| test(text[at])).unwrap_or(text.len());
            prop_assert_eq!(find_quote_or_backslash(&text, from), first(|byte| byte == b'"' || byte == b'\\'));
            prop_assert_eq!(find_non_digit(&text, from), first(|byte| !byte.is_ascii_digit()));
        }
    }
}
