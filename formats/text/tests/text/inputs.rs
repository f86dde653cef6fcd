use std::io::{self, Read};
use std::sync::Arc;
use std::thread;

use skep_text::{Codec, Fault, Input, MAX_LINE_BYTES, Policy, Reject, RejectSink, TextFormat, TextScan};

use crate::harness::{Table, file_of, stream_of, table};

const CODECS: [&str; 6] = ["gzip", "zstd", "bzip2", "org.apache.hadoop.io.compress.DefaultCodec", "snappy", "lz4"];

fn numbers() -> Table {
    table(TextFormat::delimited(","), "n int")
}

fn packed(codec: Codec, streams: &[&str]) -> Vec<u8> {
    let mut bytes = Vec::new();
    streams.iter().for_each(|text| codec.compress(text.as_bytes(), &mut bytes).unwrap());
    bytes
}

fn named(codec: Codec, bytes: &[u8]) -> Vec<Input> {
    vec![Input::stream(format!("a{}", codec.extension()), io::Cursor::new(bytes.to_vec()))]
}

#[test]
fn every_codec_reads_streams_in_a_row() {
    for codec in CODECS.map(|name| Codec::named(name).unwrap()) {
        let seen = numbers().blocks(4).scan(named(codec, &packed(codec, &["1\n2", "", "3\n4\n"])), 1).unwrap();
        assert_eq!(seen.rows, ["1", "23", "4"], "{codec:?}");
    }
    let unnamed = file_of(&packed(Codec::Gzip, &["5\n"]));
    assert_eq!(numbers().scan(vec![unnamed], 1).unwrap().rows, ["5"]);
}

#[test]
fn a_file_cut_off_anywhere_is_an_error() {
    for codec in CODECS.map(|name| Codec::named(name).unwrap()) {
        let bytes = packed(codec, &["1\n2\n3\n4\n5\n6\n"]);
        for length in 1..bytes.len() {
            let error = numbers().scan(named(codec, &bytes[..length]), 2).expect_err(codec.extension());
            assert!(error.starts_with(&format!("cannot read a{}: ", codec.extension())), "{error}");
        }
    }
}

#[test]
fn what_is_not_text_is_named() {
    assert!(numbers().scan(vec![file_of(b"PK\x03\x04....")], 1).unwrap_err().contains("zip archive"));
    assert!(numbers().scan(vec![Input::file("no/such.log")], 2).unwrap_err().starts_with("cannot read no/such.log"));
}

#[test]
fn a_growing_file_is_read_once() {
    let table = numbers().with(|format| format.header_lines = 1).strict();
    let text = "\u{feff}n\r\n1\r\nx\r\n\r\n22\r\n😀\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let whole = table.scan(vec![file_of(bytes)], 1).unwrap();
        assert_eq!(
            (&whole.rows[..], whole.rejected()),
            (&["1".into(), "22".into()][..], vec![(3, Fault::BadValue), (6, Fault::BadValue)])
        );
        for (length, open) in
            (0..=bytes.len()).flat_map(|length| [(length, file_of as fn(&[u8]) -> Input), (length, stream_of)])
        {
            let first = table.scan(vec![open(&bytes[..length]).whole_lines_only(true)], 1).unwrap();
            let counts = first.counts();
            let rest = table.scan(vec![open(bytes).resume(counts.bytes, counts.lines)], 1).unwrap();
            assert_eq!(counts.bytes + rest.counts().bytes, bytes.len() as u64);
            assert_eq!([first.rows, rest.rows].concat(), whole.rows, "after {length} bytes");
            assert_eq!([first.rejects, rest.rejects].concat(), whole.rejects, "after {length} bytes");
        }
    }
}

#[test]
fn many_inputs_are_shared_among_workers() {
    let texts: Vec<String> = (0..200).map(|input| format!("{input}\n").repeat(input % 9) + "x\n").collect();
    let inputs =
        texts.iter().enumerate().map(|(index, text)| Input::stream(index.to_string(), io::Cursor::new(text.clone())));
    let scan = TextScan::new(inputs.collect(), numbers().blocks(8).options).unwrap();
    thread::scope(|scope| {
        for worker in [scan.worker(), scan.worker(), scan.worker()] {
            scope.spawn(|| {
                for (input, batch) in worker.map(Result::unwrap) {
                    let rows = crate::harness::rows_of(&batch, &numbers().options.columns);
                    assert!(rows.iter().all(|row| *row == input.to_string() || row == "null"));
                }
            });
        }
    });
    let report = scan.report();
    assert!(report.inputs.iter().map(|counts| counts.rows).eq((0..200).map(|input| input % 9 + 1)));
    assert_eq!((report.losses[0].count, report.losses[0].input.as_str()), (200, "0"));
    assert_eq!(scan.progress(), texts.concat().len() as u64);
}

#[test]
fn workers_that_wait_for_a_stream_lose_nothing() {
    /// Lets the other workers run into the wait.
    struct Hesitant(io::Cursor<String>);
    impl Read for Hesitant {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            thread::yield_now();
            self.0.read(out)
        }
    }
    let text: String = (0..3000).map(|n| if n % 100 == 0 { "x\n".into() } else { format!("{n}\n") }).collect();
    let input = Input::stream("slow", Hesitant(io::Cursor::new(text)));
    let seen = numbers().strict().blocks(64).scan(vec![input], 4).unwrap();
    assert!(seen.rejects.iter().map(|reject| reject.line).eq((1..3000).step_by(100)));
    let mut rows: Vec<u32> = seen.rows.iter().map(|row| row.parse().unwrap()).collect();
    rows.sort_unstable();
    assert!(rows.into_iter().eq((0..3000).filter(|n| n % 100 != 0)));
}

#[test]
fn the_sink_can_stop_the_scan() {
    struct Refuser;
    impl RejectSink for Refuser {
        fn reject(&self, reject: &Reject<'_>) -> io::Result<()> {
            Err(io::Error::other(format!("enough at line {}", reject.line)))
        }
    }
    let mut table = numbers().blocks(2);
    table.options.policy = Policy::Strict(Arc::new(Refuser));
    assert_eq!(table.scan(vec![file_of(b"1\nx\ny\n2\n")], 2).unwrap_err(), "enough at line 2");
}

#[test]
fn an_endless_line_is_refused() {
    let endless = Input::stream("pipe", io::Cursor::new("1\n").chain(io::repeat(b'7')));
    let error = numbers().blocks(MAX_LINE_BYTES).scan(vec![endless], 1).unwrap_err();
    assert!(error.starts_with("pipe:2: the line is longer than the limit of 100 MB"), "{error}");
}

#[test]
fn short_lines_for_many_columns_make_small_batches() {
    let columns: Vec<_> = (0..1000).map(|index| format!("c{index} void")).collect();
    let options = table(TextFormat::default(), &columns.join(",")).options;
    let scan = TextScan::new(vec![file_of(&[b'\n'; 5000])], options).unwrap();
    let sizes: Vec<_> = scan.worker().map(|batch| batch.unwrap().1.num_rows()).collect();
    assert!(sizes.len() > 1 && sizes.iter().sum::<usize>() == 5000, "{sizes:?}");
}

#[test]
fn adjoining_parts_give_each_line_once() {
    let text = "\u{feff}n\r\nm\n1\r\n22\n\n333\r4444444\n5\n66".as_bytes();
    let size = text.len() as u64;
    for block in [1, 5, 1000] {
        let table = numbers().with(|format| format.header_lines = 2).blocks(block);
        let whole = table.scan(vec![file_of(text)], 1).unwrap().rows;
        for (first, second) in (1..size).flat_map(|first| (first + 1..size).map(move |second| (first, second))) {
            let parts = [0..first, first..second, second..size].map(|range| file_of(text).part(range, size));
            assert_eq!(table.scan(parts.into(), 1).unwrap().rows, whole, "cut at {first} and {second}");
        }
    }
}

#[test]
fn only_plain_files_of_lines_are_divisible() {
    let divisible = |bytes: &[u8], format| file_of(bytes).is_divisible(&format).unwrap();
    assert!(divisible(b"1\n2\n", TextFormat::json()));
    assert!(!divisible(b"1\n2\n", TextFormat::csv()));
    assert!(!divisible(b"1\n2\n", TextFormat { footer_lines: 1, ..TextFormat::default() }));
    assert!(!divisible(b"\xff\xfe1\0\n\0", TextFormat::default()));
    assert!(!divisible(&packed(Codec::Gzip, &["1\n2\n"]), TextFormat::default()));
}
