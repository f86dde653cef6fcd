//! Finds the field for each key of an object, mostly by guessing that the keys come as they did last time.
//!
//! The guess is the whole *lead*: the text from the end of one value to the start of the next, such as `, "id": `. If it
//! is there, one comparison has checked the punctuation and found the field.

use foldhash::HashMap;

use super::{Cursor, Malformed};
use crate::simd::Word;

/// Objects that are used as maps have no end of keys.
const MAX_LEADS: usize = 4096;
const MAX_LEAD_BYTES: usize = 256;
/// Stands before an object's first key.
pub const START: usize = 0;
/// Stands for any lead that is not remembered.
const OTHER: usize = 1;

type FieldFor = dyn Fn(&[u8]) -> Option<usize> + Send + Sync;

/// Steps through the keys of objects that mostly look alike.
pub struct Keys {
    field_for: Box<FieldFor>,
    pub(crate) leads: Vec<Lead>,
    by_text: HashMap<Vec<u8>, usize>,
}

pub(crate) struct Lead {
    head: [Word; 2],
    pub text: Vec<u8>,
    pub field: Option<usize>,
    /// The lead that came next.
    pub next: usize,
}

impl Lead {
    fn new(text: &[u8], field: Option<usize>) -> Self {
        let head = [Word::starting(text), Word::starting(text.get(8..).unwrap_or_default())];
        Self { head, text: text.to_vec(), field, next: OTHER }
    }

    #[inline(always)]
    pub fn starts(&self, rest: &[u8]) -> bool {
        match rest.first_chunk::<16>() {
            Some(head) => {
                self.head[0].is_at(head, 0)
                    && self.head[1].is_at(head, 8)
                    && (self.text.len() <= 16 || rest.starts_with(&self.text))
            }
            None => rest.first() == self.text.first() && rest.starts_with(&self.text),
        }
    }
}

impl Keys {
    /// `field_for` numbers the wanted keys. It is asked only about those that are new.
    pub fn new(field_for: impl Fn(&[u8]) -> Option<usize> + Send + Sync + 'static) -> Self {
        // No line holds a line end and no string holds this byte, so these two never match.
        let leads = vec![Lead::new(b"\xff\n", None), Lead::new(b"\xff\n", None)];
        Self { field_for: Box::new(field_for), leads, by_text: HashMap::default() }
    }

    /// Moves to the next value after the lead `last`, and makes that the new one. Returns `None` after the closing
    /// brace, and else the field that the value is for.
    #[inline(always)]
    pub fn next(&mut self, cursor: &mut Cursor<'_>, last: &mut usize) -> Result<Option<Option<usize>>, Malformed> {
        let (guess, rest) = (self.leads[*last].next, &cursor.text[cursor.at..]);
        if *last != START && rest.first() == Some(&b'}') {
            cursor.at += 1;
            return Ok(None);
        }
        let lead = &self.leads[guess];
        if lead.starts(rest) {
            cursor.at += lead.text.len();
            *last = guess;
            return Ok(Some(lead.field));
        }
        // Copies keep the caller's own in registers.
        let (mut moved, mut found) = (*cursor, *last);
        let field = self.learn(&mut moved, &mut found);
        (cursor.at, *last) = (moved.at, found);
        field
    }

    #[inline(never)]
    fn learn(&mut self, cursor: &mut Cursor<'_>, last: &mut usize) -> Result<Option<Option<usize>>, Malformed> {
        let start = cursor.at;
        let more = if *last == START { cursor.expect(b'{').map(|()| !cursor.eat(b'}')) } else { cursor.more(b'}') };
        if !more? {
            return Ok(None);
        }
        let key = cursor.key()?;
        cursor.peek();
        let text = &cursor.text[start..cursor.at];
        let (lead, field) = match self.by_text.get(text) {
            Some(&lead) => (lead, self.leads[lead].field),
            None => {
                let field = (self.field_for)(key.decode(cursor.text, &mut Vec::new()));
                (self.remember(text, field), field)
            }
        };
        self.leads[*last].next = lead;
        *last = lead;
        Ok(Some(field))
    }

    fn remember(&mut self, text: &[u8], field: Option<usize>) -> usize {
        if self.leads.len() == MAX_LEADS || text.len() > MAX_LEAD_BYTES {
            return OTHER;
        }
        self.by_text.insert(text.to_vec(), self.leads.len());
        self.leads.push(Lead::new(text, field));
        self.leads.len() - 1
    }
}
