//! Writes Thrift's compact protocol, in which Parquet keeps its metadata.
//!
//! The parquet crate keeps its own writer private, and its public ways in copy each chunk through a small buffer.

use skep_codec::varint;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Writes one struct, whose `fields` are given by number.
pub fn write_struct(out: &mut Vec<u8>, fields: impl FnOnce(&mut Fields)) {
    fields(&mut Fields { out, last: 0 });
    out.push(0);
}

/// The fields of a struct. Sizes and counts are never negative, so integers are unsigned here.
pub struct Fields<'a> {
    out: &'a mut Vec<u8>,
    last: u8,
}

impl Fields<'_> {
    fn start(&mut self, id: u8, kind: u8) {
        debug_assert!((1..16).contains(&(id - self.last)), "fields ascend in small steps");
        self.out.push((id - self.last) << 4 | kind);
        self.last = id;
    }

    pub fn bool(&mut self, id: u8, value: bool) {
        self.start(id, if value { TRUE } else { FALSE });
    }

    pub fn byte(&mut self, id: u8, value: u8) {
        self.start(id, BYTE);
        self.out.push(value);
    }

    pub fn i32(&mut self, id: u8, value: usize) {
        self.start(id, I32);
        integer(self.out, value as u64);
    }

    /// An I32 of which every bit counts.
    pub fn bits(&mut self, id: u8, value: u32) {
        self.start(id, I32);
        varint::push(self.out, value << 1 ^ (value.cast_signed() >> 31).cast_unsigned());
    }

    pub fn i64(&mut self, id: u8, value: u64) {
        self.start(id, I64);
        integer(self.out, value);
    }

    pub fn binary(&mut self, id: u8, value: impl AsRef<[u8]>) {
        self.start(id, BINARY);
        binary(self.out, value.as_ref());
    }

    pub fn nested(&mut self, id: u8, fields: impl FnOnce(&mut Fields)) {
        self.start(id, STRUCT);
        write_struct(self.out, fields);
    }

    pub fn bools(&mut self, id: u8, items: impl ExactSizeIterator<Item = bool>) {
        self.list(id, TRUE, items.len());
        self.out.extend(items.map(|item| if item { TRUE } else { FALSE }));
    }

    pub fn i32s(&mut self, id: u8, items: &[usize]) {
        self.list(id, I32, items.len());
        items.iter().for_each(|&item| integer(self.out, item as u64));
    }

    pub fn i64s(&mut self, id: u8, items: impl ExactSizeIterator<Item = u64>) {
        self.list(id, I64, items.len());
        items.for_each(|item| integer(self.out, item));
    }

    pub fn binaries(&mut self, id: u8, items: impl ExactSizeIterator<Item = impl AsRef<[u8]>>) {
        self.list(id, BINARY, items.len());
        items.for_each(|item| binary(self.out, item.as_ref()));
    }

    pub fn structs<T>(
        &mut self,
        id: u8,
        items: impl ExactSizeIterator<Item = T>,
        mut fields: impl FnMut(&mut Fields, T),
    ) {
        self.list(id, STRUCT, items.len());
        items.for_each(|item| write_struct(self.out, |out| fields(out, item)));
    }

    fn list(&mut self, id: u8, kind: u8, len: usize) {
        self.start(id, LIST);
        match u8::try_from(len) {
            Ok(len @ ..15) => self.out.push(len << 4 | kind),
            _ => {
                self.out.push(0xf0 | kind);
                varint::push(self.out, len as u64);
            }
        }
    }
}

/// The lowest bit is the sign.
fn integer(out: &mut Vec<u8>, value: u64) {
    varint::push(out, value << 1);
}

fn binary(out: &mut Vec<u8>, value: &[u8]) {
    varint::push(out, value.len() as u64);
    out.extend_from_slice(value);
}
