//! Finds the values of many paths in the one pass that checks the text.
//!
//! The keys with which the paths begin form a tree, and the pass notes where each of them lies. What is left of a
//! path, from its first subscript or array on, is followed afterwards within that value.

use std::ops::Range;

use skep_text::json::{Cursor, Keys, Malformed, START};

use super::path::{Path, Step, follow};
use super::render::Renderer;
use super::shapes::Shapes;
use super::value_end;

/// The deepest that the pass recurses.
const MAX_KEYS: usize = 32;

/// Fewer texts than this do not repay learning their shapes.
const LEAST_SHAPED_ROWS: usize = 32;

pub(super) struct Extractor {
    /// The children of each node. Node 0 is the root.
    nodes: Vec<Vec<(String, usize)>>,
    /// Each path that can lead somewhere, with the nodes of its first steps.
    paths: Vec<Option<(Path, Vec<usize>)>>,
    /// For each path that has only keys, the node at which it ends.
    leaves: Vec<Option<usize>>,
}

impl Extractor {
    pub(super) fn new(paths: Vec<Option<Path>>) -> Self {
        let mut extractor = Self { nodes: vec![Vec::new()], paths: Vec::new(), leaves: Vec::new() };
        for path in paths {
            let path = path.map(|path| {
                let nodes = extractor.insert(&path);
                (path, nodes)
            });
            let whole = path.as_ref().filter(|(path, nodes)| nodes.len() == path.steps.len());
            extractor.leaves.push(whole.and_then(|(_, nodes)| nodes.last().copied()));
            extractor.paths.push(path);
        }
        extractor
    }

    fn insert(&mut self, path: &Path) -> Vec<usize> {
        let keys = path.steps.iter().map_while(|step| if let Step::Key(key) = step { Some(key) } else { None });
        let mut node = 0;
        let descend = |key: &String| {
            let known = self.nodes[node].iter().find(|(known, _)| known == key).map(|&(_, child)| child);
            node = known.unwrap_or_else(|| {
                let child = self.nodes.len();
                self.nodes[node].push((key.clone(), child));
                self.nodes.push(Vec::new());
                child
            });
            node
        };
        keys.take(MAX_KEYS).map(descend).collect()
    }

    pub(super) fn scan(&self, rows: usize) -> Scan<'_> {
        let shapes = (rows >= LEAST_SHAPED_ROWS).then(Shapes::new).flatten();
        Scan { extractor: self, root: self.wanted(0), places: vec![Place::default(); self.nodes.len()], shapes }
    }

    fn wanted(&self, node: usize) -> Wanted {
        let (names, nodes): (Vec<_>, Vec<_>) = self.nodes[node].iter().cloned().unzip();
        let keys = Keys::new(move |key| names.iter().position(|name| name.as_bytes() == key));
        Wanted { node, keys, children: nodes.into_iter().map(|child| self.wanted(child)).collect() }
    }
}

/// A node, with what it has learnt of the order of its object's keys.
struct Wanted {
    node: usize,
    keys: Keys,
    children: Vec<Wanted>,
}

impl Wanted {
    /// Checks the value at the cursor, and notes its place and those of the wanted values within it.
    #[inline(always)]
    fn read(&mut self, cursor: &mut Cursor, places: &mut [Place]) -> Result<(), Malformed> {
        if places[self.node].start > 0 {
            self.forget(places);
        }
        if !self.children.is_empty() && cursor.peek() == Some(b'{') {
            let object = cursor.at;
            cursor.at = self.read_object(*cursor, places)?;
            places[self.node] = Place::of(object..cursor.at);
        } else {
            places[self.node] = skip(cursor)?;
        }
        Ok(())
    }

    /// Of a key that is repeated, only the last value counts.
    #[cold]
    fn forget(&self, places: &mut [Place]) {
        places[self.node] = Place::default();
        self.children.iter().for_each(|child| child.forget(places));
    }

    /// Returns the object's end. The cursor is a copy, so that it can stay in registers.
    fn read_object(&mut self, mut cursor: Cursor, places: &mut [Place]) -> Result<usize, Malformed> {
        let mut lead = START;
        while let Some(child) = self.keys.next(&mut cursor, &mut lead)? {
            match child {
                Some(child) => self.children[child].read(&mut cursor, places)?,
                None => _ = skip(&mut cursor)?,
            }
        }
        Ok(cursor.at)
    }
}

/// Where a value lies.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub start: usize,
    /// `None` if it is yet to be found.
    pub end: Option<usize>,
    /// Whether it is a string without escapes.
    pub plain: bool,
}

impl Place {
    pub fn of(Range { start, end }: Range<usize>) -> Self {
        Self { start, end: Some(end), plain: false }
    }
}

#[inline(always)]
fn skip(cursor: &mut Cursor) -> Result<Place, Malformed> {
    match cursor.peek() {
        Some(b'"') => cursor.string().map(|string| Place {
            start: string.range.start - 1,
            end: Some(cursor.at),
            plain: !string.escaped,
        }),
        Some(b'{' | b'[') => { *cursor }.skip_value().inspect(|place| cursor.at = place.end).map(Place::of),
        _ => cursor.scalar().map(Place::of),
    }
}

/// What the pass over the latest text found.
pub(super) struct Scan<'e> {
    extractor: &'e Extractor,
    root: Wanted,
    /// Where each node's value last occurred.
    places: Vec<Place>,
    shapes: Option<Shapes>,
}

impl Scan<'_> {
    /// Checks the value at the start of `text`, and returns its end.
    #[inline]
    pub(super) fn read(&mut self, text: &str) -> Result<usize, Malformed> {
        let known = self.shapes.as_mut().and_then(|shapes| shapes.recognize(text.as_bytes(), &mut self.places));
        known.map_or_else(|| self.walk(text.as_bytes()), Ok)
    }

    fn walk(&mut self, text: &[u8]) -> Result<usize, Malformed> {
        self.places.fill(Place::default());
        let mut cursor = Cursor::new(text);
        self.root.read(&mut cursor, &mut self.places)?;
        self.shapes.iter_mut().for_each(|shapes| shapes.learn(text, cursor.at, &self.places));
        Ok(cursor.at)
    }

    /// The text to which a path leads in `root`, the value that was last read.
    #[inline(always)]
    pub(super) fn text<'a>(&self, path: usize, root: &'a str, renderer: &'a mut Renderer) -> Option<&'a str> {
        match self.extractor.leaves[path].map(|node| self.places[node]) {
            Some(Place { start, end: Some(end), plain: true }) => root.get(start + 1..end - 1),
            _ => self.any_text(path, root, renderer),
        }
    }

    fn any_text<'a>(&self, path: usize, root: &'a str, renderer: &'a mut Renderer) -> Option<&'a str> {
        let (path, nodes) = self.extractor.paths[path].as_ref().filter(|(path, _)| path.starts_at(root))?;
        let (mut place, mut taken) = (&self.places[0], 0);
        while taken < nodes.len() && root.as_bytes()[place.start] == b'{' {
            place = Some(&self.places[nodes[taken]]).filter(|child| child.start > 0)?;
            taken += 1;
        }
        let end = place.end.or_else(|| Some(place.start + value_end(root.get(place.start..)?).ok()?))?;
        match &path.steps[taken..] {
            [] if place.plain => root.get(place.start + 1..end - 1),
            steps => renderer.text(follow(root.get(place.start..end)?, steps)?),
        }
    }
}
