//! What the parquet crate writes, we read.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, Int32Array, ListArray, RecordBatch, StringViewArray, StructArray,
};
use arrow::compute::filter_record_batch;
use arrow::compute::kernels::cmp::eq;
use arrow::datatypes::{DataType, Int32Type};
use fastrand::Rng;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use skep_parquet::{Options, ParquetFile};
use skep_types::read::{ColumnarFile, Comparison, Constant, Filter, Request, Test};
use skep_types::{Column, parse_columns};

use crate::{batches, declared, joined, open, random, read_all, write, write_with_the_crate};

#[test]
fn any_pages_in_any_batches_give_the_same_rows() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (_, batch) = random::table(&mut rng);
        let properties = WriterProperties::builder()
            .set_writer_version(rng.choice([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]).unwrap())
            .set_compression(rng.choice([Compression::SNAPPY, Compression::SNAPPY, Compression::LZ4_RAW]).unwrap())
            .set_dictionary_enabled(rng.u8(..4) > 0)
            .set_dictionary_page_size_limit(rng.choice([200, 1 << 20]).unwrap())
            .set_write_batch_size(rng.usize(1..100))
            .set_data_page_row_count_limit(rng.usize(1..300));
        let file = open(write_with_the_crate(&batch, properties.build()));
        let mut request = Request { batch_rows: rng.usize(1..400), ..Request::all(file.columns()) };
        request.columns.iter_mut().for_each(|wanted| wanted.as_dictionary = rng.bool());
        let read = batches(&file, &request).unwrap();
        read.iter().flat_map(RecordBatch::columns).for_each(|array| array.to_data().validate_full().unwrap());
        assert_eq!(joined(file.columns(), read).columns(), batch.columns(), "seed {seed}");
    }
}

#[test]
fn pages_and_values_of_megabytes_are_read_in_pieces() {
    let text = |row: i32| format!("é{row}").repeat(if row == 777 { 400_000 } else { 3 });
    let text = StringViewArray::from_iter((0..300_000).map(|row| (row % 11 > 0).then(|| text(row))));
    let batch = declared("s string, n int", vec![Arc::new(text), Arc::new(Int32Array::from_iter_values(0..300_000))]);
    let options = Options { page_bytes: 1 << 30, page_rows: 1 << 30, ..Options::default() };
    assert!(read_all(&open(write(&batch, &options))) == batch);
}

#[test]
fn a_column_of_one_huge_page_is_fetched_in_pieces() {
    let mut rng = Rng::with_seed(5);
    let ids =
        StringViewArray::from_iter((0..90_000).map(|row| (row % 11 > 0).then(|| format!("{:032x}", rng.u128(..)))));
    let batch = declared("s string, n int", vec![Arc::new(ids), Arc::new(Int32Array::from_iter_values(0..90_000))]);
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_data_page_size_limit(1 << 30)
        .set_data_page_row_count_limit(1 << 30);
    assert!(read_all(&open(write_with_the_crate(&batch, properties.build()))) == batch);
}

#[test]
fn batches_share_their_dictionary_on_request() {
    let values = StringViewArray::from_iter((0..100).map(|row| (row % 7 > 0).then(|| format!("value {}", row % 3))));
    let file = open(write(&declared("s string", vec![Arc::new(values)]), &Options::default()));
    let mut request = Request { batch_rows: 50, ..Request::all(file.columns()) };
    assert_eq!(batches(&file, &request).unwrap()[0].column(0).data_type(), &DataType::Utf8View);
    request.columns[0].as_dictionary = true;
    let read = batches(&file, &request).unwrap();
    let values = |batch: usize| read[batch].column(0).as_any_dictionary().values();
    assert!(Arc::ptr_eq(values(0), values(1)) && values(0).len() == 3);
}

#[test]
fn statistics_skip_row_groups() {
    let text = StringViewArray::from_iter((0..100).map(|row| (row < 90).then(|| format!("{row:02}"))));
    let batch = declared("n int, s string", vec![Arc::new(Int32Array::from_iter_values(-50..50)), Arc::new(text)]);
    let file = open(write(&batch, &Options { row_group_rows: 25, ..Options::default() }));
    let parts =
        |column, test| file.parts(&Request { filters: vec![Filter { column, test }], ..Request::all(file.columns()) });
    assert_eq!(parts(0, Test::Compare(Comparison::LessOrEqual, Constant::Integer(-25))), [0, 1]);
    assert_eq!(parts(1, Test::In(vec![Constant::Bytes(b"50".to_vec())])), [2]);
    assert_eq!(parts(1, Test::IsNull), [3]);
}

#[test]
fn only_batches_with_a_sought_value_are_read() {
    let mut shortened = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (_, batch) = random::table(&mut rng);
        let keys =
            Int32Array::from_iter((0..batch.num_rows()).map(|row| (row % 9 > 0).then(|| i32::from(rng.u8(..99) == 0))));
        let padding = StringViewArray::from_iter_values((0..keys.len()).map(|row| format!("{row:099}")));
        let added = [("sought", Arc::new(keys) as ArrayRef), ("padding", Arc::new(padding))];
        let own = batch.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(batch.columns().to_vec());
        let batch = RecordBatch::try_from_iter(added.into_iter().chain(own)).unwrap();
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(rng.bool())
            .set_write_batch_size(rng.usize(1..100))
            .set_data_page_row_count_limit(rng.usize(1..300));
        let file = open(write_with_the_crate(&batch, properties.build()));
        let filters = vec![Filter { column: 0, test: Test::Compare(Comparison::Equal, Constant::Integer(1)) }];
        let request = Request { filters, batch_rows: rng.usize(1..40), ..Request::all(file.columns()) };
        let read = joined(file.columns(), batches(&file, &request).unwrap());
        let passing = |rows: &RecordBatch| {
            filter_record_batch(rows, &eq(rows.column(0), &Int32Array::new_scalar(1)).unwrap()).unwrap()
        };
        assert_eq!(passing(&read).columns(), passing(&batch).columns(), "seed {seed}");
        shortened += usize::from(read.num_rows() > 0 && read.num_rows() < batch.num_rows());
    }
    assert!(shortened > 30, "{shortened}");
}

#[test]
fn columns_and_fields_are_found_by_name() {
    let ints = |value| -> ArrayRef { Arc::new(Int32Array::from(vec![value])) };
    let point = StructArray::try_from(vec![("X", ints(1)), ("Y", ints(2)), ("Z", ints(3))]).unwrap();
    let batch = RecordBatch::try_from_iter([("Id", ints(7)), ("P", Arc::new(point) as ArrayRef)]).unwrap();
    let file = open(write(&batch, &Options::default()));
    let columns = parse_columns("p struct<z:bigint,x:int>, added string, id bigint").unwrap();
    let point = StructArray::try_from(vec![("z", ints(3)), ("x", ints(1))]).unwrap();
    let want = crate::table(&columns, vec![Arc::new(point), Arc::new(StringViewArray::new_null(1)), ints(7)]);
    assert_eq!(batches(&file, &Request::all(&columns)).unwrap()[0].columns(), want.columns());
    assert_eq!(batches(&file, &Request::all(&[])).unwrap()[0].num_rows(), 1);
}

#[test]
fn one_huge_row_group_is_read_in_parts() {
    let rows = 0..1_000_003;
    let flat = Int32Array::from_iter(rows.clone().map(|row| (row % 5 > 0).then_some(row % 1000)));
    let nested =
        ListArray::from_iter_primitive::<Int32Type, _, _>(rows.map(|row| (row % 97 == 0).then_some([Some(row)])));
    let batch = declared("flat int, nested array<int>", vec![Arc::new(flat), Arc::new(nested)]);
    let file = open(write(&batch, &Options { row_group_rows: usize::MAX, ..Options::default() }));
    assert_eq!(file.parts(&Request::all(file.columns())).len(), 2);
    assert!(read_all(&file) == batch);
}

/// Pages in which no list is empty and nothing is NULL are read another way, and lie here among pages that are not so.
#[test]
fn full_lists_are_read_as_others_are() {
    for (longest, page_rows) in [(1, 64), (4, 100), (300, 7), (4, 5000)] {
        let mut rng = Rng::with_seed(longest);
        let lists = (0..3000).map(|row| {
            let length = if row % 1000 == 999 { 0 } else { rng.u64(1..=longest) };
            (row != 1500).then(|| Vec::from_iter((0..length).map(|_| Some(rng.i32(..)))))
        });
        let batch = declared("a array<int>", vec![Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))]);
        let properties = WriterProperties::builder().set_data_page_row_count_limit(page_rows).set_write_batch_size(10);
        assert!(read_all(&open(write_with_the_crate(&batch, properties.build()))) == batch, "{longest}, {page_rows}");
    }
}

#[test]
fn bytes_that_are_not_utf8_are_replaced() {
    let marked = |bytes: &[u8]| bytes.windows(2).position(|pair| pair == b"@@");
    for (value, dictionary) in [("a@@b", false), ("a@@b", true), (&*format!("{}@@", "x".repeat(200)), false)] {
        let values = StringViewArray::from(vec![value, "é", value, value, value, value]);
        let properties = WriterProperties::builder().set_dictionary_enabled(dictionary).build();
        let mut bytes = write_with_the_crate(&declared("s string", vec![Arc::new(values)]), properties).to_vec();
        let at = marked(&bytes).unwrap();
        bytes[at] = 0xff;
        let read = read_all(&open(bytes.into()));
        assert_eq!(read.column(0).as_string_view().value(0), value.replacen('@', "\u{fffd}", 1));
        assert_eq!(read.column(0).as_string_view().value(1), "é");
    }
}

#[test]
fn text_that_is_not_marked_as_such_reads_as_a_string() {
    let bytes: ArrayRef = Arc::new(BinaryArray::from(vec![&b"impala"[..]]));
    let file =
        open(write_with_the_crate(&RecordBatch::try_from_iter([("s", bytes)]).unwrap(), WriterProperties::new()));
    let read = batches(&file, &Request::all(&[Column::new("s", skep_types::HiveType::String)])).unwrap();
    assert_eq!(read[0].column(0).as_string_view().value(0), "impala");
}

#[test]
fn files_are_read_from_disk() {
    let (_, batch) = random::table(&mut Rng::with_seed(1));
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(ParquetFile::open(file.path()).unwrap().rows(), 0);
    std::fs::write(file.path(), write(&batch, &Options::default())).unwrap();
    assert_eq!(read_all(&ParquetFile::open(file.path()).unwrap()), batch);
}
