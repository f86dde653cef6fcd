//! Walks lines of JSON, and adds each value to the shape of its place.

use std::ops::Range;

use foldhash::HashMap;

use super::scalar::{Origin, Spellings};
use super::shape::{Field, Object, Shape};
use crate::json::{self, Cursor, Malformed};

/// What lies deeper stays JSON text.
const MAX_DEPTH: usize = 24;

/// Adds the lines of one batch of JSON to a shape.
pub(super) struct Walk<'a> {
    row: &'a mut Shape,
    now: (usize, usize),
    spellings: &'a Spellings,
    scratch: Vec<u8>,
    rows: u64,
    /// The keys of the rows as they are spelt, each with the one that last came after it. The first stands for the start.
    columns: Vec<(&'a [u8], usize, Field)>,
    places: HashMap<&'a [u8], usize>,
    /// The column and the value of each member of the line.
    members: Vec<(usize, Range<usize>)>,
}

impl<'a> Walk<'a> {
    pub fn new(row: &'a mut Shape, batch: usize, spellings: &'a Spellings) -> Self {
        let (scratch, rows, places, members) = Default::default();
        // No key has this byte.
        let columns = vec![(&b"\xff"[..], 0, Field::default())];
        Self { row, now: (batch, 0), spellings, scratch, rows, columns, places, members }
    }

    /// Passes over a line that is not one object, as the load will reject it.
    pub fn line(&mut self, line: &'a [u8]) {
        if self.find_members(line).is_err() {
            return;
        }
        self.rows += 1;
        let (mut columns, members) = (std::mem::take(&mut self.columns), std::mem::take(&mut self.members));
        for (column, value) in &members {
            let (spelt, _, field) = &mut columns[*column];
            if field.count == 0 {
                self.now.1 += 1;
                let known = self.row.object.as_mut().and_then(|row| row.fields.get_mut(&key_of(spelt)));
                (field.first, field.shape) =
                    (self.now, known.map(|it| std::mem::take(&mut it.shape)).unwrap_or_default());
            }
            field.count += 1;
            match line[value.start] {
                b'"' if field.shape.scalar.is_settled() => {}
                b'-' | b'0'..=b'9' => field.shape.scalar.add(&line[value.clone()], Origin::Literal, self.spellings),
                _ => {
                    let walked = self.value(&mut field.shape, &mut Cursor { text: line, at: value.start }, 1);
                    debug_assert!(walked.is_ok());
                }
            }
        }
        (self.columns, self.members) = (columns, members);
    }

    /// Gives the row its columns back.
    pub fn finish(self) {
        if self.rows == 0 {
            return;
        }
        let object = self.row.object.get_or_insert_default();
        (object.count, object.is_row) = (object.count + self.rows, true);
        for (spelt, _, field) in self.columns.into_iter().filter(|(.., field)| field.count > 0) {
            object.merge_field(key_of(spelt), field);
        }
        object.limit();
    }

    /// Checks all of the line, and notes its members.
    fn find_members(&mut self, line: &'a [u8]) -> Result<(), Malformed> {
        let (mut cursor, mut column) = (Cursor::new(line), 0);
        self.members.clear();
        // Brackets count towards the limit of nesting from the line's own on.
        if line.len() > 2 * json::MAX_DEPTH {
            Cursor::new(line).skip_value()?;
        }
        cursor.expect(b'{')?;
        let mut more = !cursor.eat(b'}');
        while more {
            column = self.next_column(&mut cursor, column)?;
            cursor.expect(b':')?;
            self.members.push((column, cursor.skip_value()?));
            more = cursor.more(b'}')?;
        }
        cursor.peek().map_or(Ok(()), |_| Err(Malformed::Trailing))
    }

    /// Takes a key, which is most likely the one that followed `last` before.
    #[inline(always)]
    fn next_column(&mut self, cursor: &mut Cursor<'a>, last: usize) -> Result<usize, Malformed> {
        cursor.peek();
        let (guess, start) = (self.columns[last].1, cursor.at);
        if cursor.text[start..].starts_with(self.columns[guess].0) {
            cursor.at += self.columns[guess].0.len();
            return Ok(guess);
        }
        cursor.string()?;
        let spelt = &cursor.text[start..cursor.at];
        let column = *self.places.entry(spelt).or_insert(self.columns.len());
        if column == self.columns.len() {
            self.columns.push((spelt, 0, Field::default()));
        }
        self.columns[last].1 = column;
        Ok(column)
    }

    fn value(&mut self, shape: &mut Shape, cursor: &mut Cursor<'_>, depth: usize) -> Result<(), Malformed> {
        match cursor.peek() {
            Some(b'{' | b'[') if depth >= MAX_DEPTH => {
                shape.is_too_deep = true;
                cursor.skip_value()?;
            }
            Some(b'{') => self.object(shape.object.get_or_insert_default(), cursor, depth)?,
            Some(b'[') => {
                let items = shape.items.get_or_insert_default();
                cursor.expect(b'[')?;
                let mut more = !cursor.eat(b']');
                while more {
                    self.value(items, cursor, depth + 1)?;
                    more = cursor.more(b']')?;
                }
            }
            Some(b'"') => {
                let string = cursor.string()?;
                if !shape.scalar.is_settled() {
                    shape.scalar.add(string.decode(cursor.text, &mut self.scratch), Origin::String, self.spellings);
                }
            }
            Some(b'n') => _ = cursor.scalar()?,
            _ => shape.scalar.add(&cursor.text[cursor.scalar()?], Origin::Literal, self.spellings),
        }
        Ok(())
    }

    fn object(&mut self, object: &mut Object, cursor: &mut Cursor<'_>, depth: usize) -> Result<(), Malformed> {
        object.count += 1;
        cursor.expect(b'{')?;
        let mut more = !cursor.eat(b'}');
        while more {
            let key = cursor.key()?.decode(cursor.text, &mut self.scratch);
            if let Some(pooled) = &mut object.pooled {
                self.value(pooled, cursor, depth + 1)?;
            } else if let Some(field) = object.fields.get_mut(key) {
                field.count += 1;
                self.value(&mut field.shape, cursor, depth + 1)?;
            } else {
                self.now.1 += 1;
                let new = Field { first: self.now, count: 1, shape: Shape::default() };
                let field = object.fields.entry(key.to_vec()).or_insert(new);
                self.value(&mut field.shape, cursor, depth + 1)?;
                object.limit();
            }
            more = cursor.more(b'}')?;
        }
        Ok(())
    }
}

/// The key that is `spelt` so, with its quotes.
fn key_of(spelt: &[u8]) -> Vec<u8> {
    let mut key = Vec::new();
    json::unescape(&spelt[1..spelt.len() - 1], &mut key);
    key
}
