//! Takes apart all the URLs of a tile at once, if they have the usual form: `http` or `https`, and a bare host.

use super::Part;
use crate::kernel::Cuts;
use crate::kernel::tile::{Bits, Masks, Tile, before, each, every, first, from};

/// Where the parts of each URL end.
struct Bounds {
    protocol: Masks,
    host: Masks,
    path: Masks,
    /// The path and the query.
    file: Masks,
}

/// The keys among `parts` are shorter than a tile is wide, and have no `&`.
pub(super) fn take_apart(parts: &[Option<Part>], tile: &mut Tile) -> Vec<Cuts> {
    let bounds = bounds(tile);
    let none = || Cuts { starts: every(0), ends: every(0) };
    parts.iter().map(|part| part.as_ref().and_then(|part| cut(part, &bounds, tile)).unwrap_or_else(none)).collect()
}

/// Leaves any other URL to the plain kernel.
fn bounds(tile: &mut Tile) -> Bounds {
    tile.keep_within(b'!'..=u8::MAX);
    let [slashes, marks, hashes] = [b"/", b"?", b"#"].map(|text| tile.starts_of(text));
    let (heads, unusual, ends) = (tile.heads(), tile.any_of(&[b':'..=b'@', b'['..=b'[']), &tile.ends);
    let protocol = each(|row| {
        let is_plain = heads[row] << 8 == u64::from_le_bytes(*b"\0http://");
        u64::from(is_plain) << 4 | u64::from(heads[row] == u64::from_le_bytes(*b"https://")) << 5
    });
    let file = each(|row| first(hashes[row] | ends[row]));
    let path = each(|row| first(marks[row] | file[row]));
    let host = each(|row| first((slashes[row] | path[row]) & from(protocol[row] << 3)));
    tile.keep(|row, end| {
        let name = from(protocol[row] << 3) & before(host[row]);
        (name != 0) & (protocol[row] << 3 < end) & (name & unusual[row] == 0)
    });
    Bounds { protocol, host, path, file }
}

fn cut(part: &Part, bounds: &Bounds, tile: &Tile) -> Option<Cuts> {
    let (protocol, host, path, file) = (&*bounds.protocol, &*bounds.host, &*bounds.path, &*bounds.file);
    let at = |places: &Bits| each(|row| places[row]);
    // What follows the sign at `at`, if that is not already the end.
    let past = |at: &Bits, ends: &Bits| each(|row| (at[row] & !ends[row]) << 1);
    let (starts, ends) = match part {
        Part::Protocol => (every(1), at(protocol)),
        Part::Authority | Part::Host => (each(|row| protocol[row] << 3), at(host)),
        Part::UserInfo => return None,
        Part::Path => (at(host), at(path)),
        Part::Query => (past(path, file), at(file)),
        Part::File => (at(host), at(file)),
        Part::Ref => (past(file, &tile.ends), at(&tile.ends)),
        Part::Value(key) => {
            let [keys, signs, ands] = [key.as_bytes(), b"=", b"&"].map(|text| tile.starts_of(text));
            let (keys, signs, ands, len) = (&*keys, &*signs, &*ands, key.len());
            let starts = each(move |row| {
                let pairs = (path[row] | ands[row] & from(path[row])) << 1;
                first((pairs & keys[row]) << len & signs[row] & before(file[row])) << 1
            });
            let ends = each(|row| first((ands[row] | file[row]) & from(starts[row])));
            (starts, ends)
        }
    };
    Some(Cuts { starts, ends })
}
