//! Decodes one column of a stripe, with all that is nested in it.
//!
//! ORC keeps nothing in a child for a row in which its parent is NULL. Arrow does, so NULLs are handed down.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, ListArray, MapArray, StructArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::filter;
use arrow::datatypes::{DataType, Int8Type};
use orc_rust::proto::stream::Kind;
use skep_dictionary::spread;
use skep_types::HiveType;
use skep_types::read::Cause;

use super::runs::{Bits, Bytes, Integers, Runs};
use super::stream::Positions;
use super::stripe::Stripe;
use super::values::{Values, array};

pub struct ColumnReader {
    id: u32,
    ty: HiveType,
    layout: DataType,
    present: Option<Bits>,
    shape: Shape,
    children: Vec<ColumnReader>,
}

enum Shape {
    Leaf(Box<Values>),
    Struct,
    /// A list or a map, with its sizes.
    Collection(Runs<Integers>),
    /// With its tags.
    Union(Runs<Bytes>),
}

impl ColumnReader {
    pub fn new(stripe: &Stripe, id: u32, ty: &HiveType, as_dictionary: bool) -> Result<Self, Cause> {
        let shape = match ty {
            HiveType::Struct(_) => Shape::Struct,
            HiveType::Array(_) | HiveType::Map(..) => Shape::Collection(stripe.integers(id, Kind::Length, false)?),
            HiveType::Union(_) => Shape::Union(Runs::new(Bytes, stripe.stream(id, Kind::Data))),
            _ => Shape::Leaf(Box::new(Values::new(stripe, id, ty, as_dictionary)?)),
        };
        let children = stripe.tail.footer.types[id as usize].subtypes.iter().zip(ty.children());
        let children = children.map(|(&id, ty)| Self::new(stripe, id, ty, false)).collect::<Result<_, _>>()?;
        Ok(Self { id, ty: ty.clone(), layout: ty.arrow(), present: stripe.present(id), shape, children })
    }

    /// Reads `rows` rows, of which those that are NULL in `parent` take nothing from the streams.
    pub fn read(&mut self, rows: usize, parent: Option<&NullBuffer>) -> Result<ArrayRef, Cause> {
        let nulls = read_nulls(self.present.as_mut(), rows, parent)?;
        let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        let fields = match &mut self.shape {
            Shape::Leaf(values) => return values.read(&self.ty, count, nulls),
            Shape::Collection(sizes) => {
                let offsets = offsets(sizes.take(count)?, nulls.as_ref())?;
                return self.read_collection(offsets, nulls);
            }
            Shape::Struct => self.children.iter_mut().map(|field| field.read(rows, nulls.as_ref())).collect(),
            Shape::Union(tags) => read_choices(&mut self.children, tags.take(count)?, nulls.as_ref()),
        };
        let DataType::Struct(layout) = &self.layout else { unreachable!("structs and unions are held as structs") };
        Ok(Arc::new(StructArray::try_new_with_length(layout.clone(), fields?, nulls, rows)?))
    }

    fn read_collection(&mut self, offsets: OffsetBuffer<i32>, nulls: Option<NullBuffer>) -> Result<ArrayRef, Cause> {
        let items = offsets[offsets.len() - 1] as usize;
        let mut children =
            self.children.iter_mut().map(|child| child.read(items, None)).collect::<Result<Vec<_>, _>>()?;
        match &self.layout {
            DataType::Map(entry, _) => {
                let offsets = drop_null_keys(&mut children, offsets)?;
                let fields = HiveType::entry_fields(children[0].data_type().clone(), children[1].data_type().clone());
                let entries = StructArray::try_new(fields, children, None)?;
                Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?))
            }
            _ => {
                let items = children.remove(0);
                Ok(Arc::new(ListArray::try_new(
                    HiveType::item_field(items.data_type().clone()),
                    offsets,
                    items,
                    nulls,
                )?))
            }
        }
    }

    /// Moves to the start of a row group, by the row index.
    pub fn seek(&mut self, stripe: &Stripe, group: usize) -> Result<(), Cause> {
        if self.present.is_some() || !matches!(self.shape, Shape::Struct) {
            let misfit = || Cause::damaged("a row index does not fit its column");
            let mut positions = Positions(&stripe.index_entry(self.id, group).ok_or_else(misfit)?.positions);
            self.present.as_mut().map_or(Ok(()), |present| present.seek(&mut positions))?;
            match &mut self.shape {
                Shape::Leaf(values) => values.seek(&mut positions)?,
                Shape::Struct => {}
                Shape::Collection(sizes) => sizes.seek(&mut positions)?,
                Shape::Union(tags) => tags.seek(&mut positions)?,
            }
            if !positions.0.is_empty() {
                return Err(misfit());
            }
        }
        self.children.iter_mut().try_for_each(|child| child.seek(stripe, group))
    }
}

/// The NULLs of a column, those of its parent included.
pub fn read_nulls(
    present: Option<&mut Bits>,
    rows: usize,
    parent: Option<&NullBuffer>,
) -> Result<Option<NullBuffer>, Cause> {
    let Some(present) = present else { return Ok(parent.cloned()) };
    let own = present.take(rows - parent.map_or(0, NullBuffer::null_count))?;
    Ok(Some(NullBuffer::new(scatter(own, parent))).filter(|nulls| nulls.null_count() > 0))
}

/// Sets `bits` in the places that are not NULL.
pub fn scatter(bits: BooleanBuffer, nulls: Option<&NullBuffer>) -> BooleanBuffer {
    let Some(nulls) = nulls else { return bits };
    // Mostly the parent's NULLs are the only ones.
    if bits.count_set_bits() == bits.len() {
        return nulls.inner().clone();
    }
    let mut scattered = BooleanBufferBuilder::new(nulls.len());
    scattered.append_n(nulls.len(), false);
    let bytes = scattered.as_slice_mut();
    nulls.valid_indices().zip(&bits).for_each(|(row, bit)| bytes[row / 8] |= u8::from(bit) << (row % 8));
    scattered.finish()
}

#[expect(clippy::cast_possible_truncation, reason = "the sizes and their sum are checked first")]
fn offsets(sizes: &[i64], nulls: Option<&NullBuffer>) -> Result<OffsetBuffer<i32>, Cause> {
    if sizes.iter().fold(0, |bits, size| bits | size) >> 31 != 0 || sizes.iter().sum::<i64>() >> 31 != 0 {
        return Err(Cause::damaged("the collections of one batch claim 2^31 items or more"));
    }
    let mut offsets = Vec::with_capacity(nulls.map_or(sizes.len(), NullBuffer::len) + 1);
    offsets.push(0);
    offsets.extend(sizes.iter().map(|&size| size as i32));
    spread(&mut offsets, nulls, 0);
    offsets.iter_mut().fold(0, |end, size| {
        *size += end;
        *size
    });
    Ok(OffsetBuffer::new(offsets.into()))
}

/// ORC lets a map's key be NULL, and Arrow does not.
fn drop_null_keys(children: &mut [ArrayRef], offsets: OffsetBuffer<i32>) -> Result<OffsetBuffer<i32>, Cause> {
    let Some(keys) = children[0].nulls().map(|nulls| BooleanArray::new(nulls.inner().clone(), None)) else {
        return Ok(offsets);
    };
    for child in children {
        *child = filter(child, &keys)?;
    }
    let kept = |ends: &[i32]| keys.slice(ends[0] as usize, (ends[1] - ends[0]) as usize).true_count();
    Ok(OffsetBuffer::from_lengths(offsets.windows(2).map(kept)))
}

/// The fields of the struct that holds a union: the tags, and each choice where it is chosen.
fn read_choices(choices: &mut [ColumnReader], tags: &[u8], nulls: Option<&NullBuffer>) -> Result<Vec<ArrayRef>, Cause> {
    if tags.iter().any(|&tag| usize::from(tag) >= choices.len()) {
        return Err(Cause::damaged("a union's tag names none of its types"));
    }
    let signed = tags.iter().map(|tag| tag.cast_signed()).collect();
    let mut fields = vec![array::<Int8Type>(signed, &HiveType::TinyInt, nulls.cloned())];
    for (tag, choice) in choices.iter_mut().enumerate() {
        let chosen = scatter(BooleanBuffer::collect_bool(tags.len(), |row| usize::from(tags[row]) == tag), nulls);
        fields.push(choice.read(chosen.len(), Some(&NullBuffer::new(chosen)).filter(|nulls| nulls.null_count() > 0))?);
    }
    Ok(fields)
}
