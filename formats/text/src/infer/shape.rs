//! All that the values at one place of a row have been. Shapes merge in any order to the same result.

use foldhash::HashMap;

use super::scalar::Scalar;

/// An object within a row that has had more keys is a map.
const MAX_FIELDS: usize = 500;
/// The same for the row itself, which cannot be one.
pub(super) const MAX_COLUMNS: usize = 10_000;

#[derive(Clone, Default)]
pub(super) struct Shape {
    pub scalar: Scalar,
    /// Of the items of the arrays, if there were arrays.
    pub items: Option<Box<Shape>>,
    pub object: Option<Box<Object>>,
    pub is_too_deep: bool,
}

#[derive(Clone, Default)]
pub(super) struct Object {
    /// How many objects there were.
    pub count: u64,
    pub fields: HashMap<Vec<u8>, Field>,
    /// All the values, once there are too many keys to keep them apart.
    pub pooled: Option<Shape>,
    pub is_row: bool,
}

#[derive(Clone, Default)]
pub(super) struct Field {
    /// When the key first came: the batch, and a count within it.
    pub first: (usize, usize),
    pub count: u64,
    pub shape: Shape,
}

impl Shape {
    /// A row with these columns. Those past the end of `shapes` have had no values.
    pub fn of_fields(names: &[String], shapes: Vec<Self>) -> Self {
        let shapes = shapes.into_iter().chain(std::iter::repeat_with(Self::default));
        let field = |(place, (name, shape)): (_, (&String, _))| {
            (name.clone().into_bytes(), Field { first: (0, place), count: 0, shape })
        };
        let fields = names.iter().zip(shapes).enumerate().map(field).collect();
        Self { object: Some(Box::new(Object { fields, is_row: true, ..Object::default() })), ..Self::default() }
    }

    pub fn merge(&mut self, other: Self) {
        self.scalar.merge(other.scalar);
        self.is_too_deep |= other.is_too_deep;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items);
        }
        if let Some(object) = other.object {
            self.object.get_or_insert_default().merge(*object);
        }
    }

    /// Whether only text can hold the values, as they are of different kinds.
    pub fn is_mixed(&self) -> bool {
        let kinds = [self.scalar.any, self.items.is_some(), self.object.is_some()];
        self.is_too_deep || kinds.into_iter().filter(|&seen| seen).count() > 1
    }
}

impl Object {
    fn merge(&mut self, other: Self) {
        (self.count, self.is_row) = (self.count + other.count, self.is_row | other.is_row);
        other.fields.into_iter().for_each(|(key, field)| self.merge_field(key, field));
        if let Some(pooled) = other.pooled {
            self.pooled.get_or_insert_default().merge(pooled);
        }
        self.limit();
    }

    pub fn merge_field(&mut self, key: Vec<u8>, field: Field) {
        if let Some(own) = self.fields.get_mut(&key) {
            (own.first, own.count) = (own.first.min(field.first), own.count + field.count);
            own.shape.merge(field.shape);
        } else {
            self.fields.insert(key, field);
        }
    }

    pub fn limit(&mut self) {
        if self.pooled.is_some() || self.fields.len() > if self.is_row { MAX_COLUMNS } else { MAX_FIELDS } {
            self.pooled = Some(self.take_values());
        }
    }

    /// The shape of all the values, whatever their keys.
    pub fn take_values(&mut self) -> Shape {
        let mut values = self.pooled.take().unwrap_or_default();
        std::mem::take(&mut self.fields).into_values().for_each(|field| values.merge(field.shape));
        values
    }
}
