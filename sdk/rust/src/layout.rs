//! Describes types to the host. Fields lie one after the other, with no padding.

use crate::Value;
use crate::json::Object;
use std::any::type_name;

const MAX_DEPTH: u32 = 64;

/// A type as the manifest describes it.
pub struct Layout {
    pub(crate) json: Object,
    /// The source's metadata that fills any field of this type.
    pub(crate) metadata: Option<&'static str>,
    fields: Option<Vec<Field>>,
}

impl From<Object> for Layout {
    fn from(json: Object) -> Self {
        Self { json, metadata: None, fields: None }
    }
}

pub fn describe<'a, T: Value<'a>>() -> Object {
    T::layout(0).json
}

struct Field {
    json: Object,
    size: usize,
}

/// A row's layout under construction.
pub struct Fields {
    fields: Vec<Field>,
    depth: u32,
}

impl Fields {
    pub fn of<Row>(depth: u32) -> Self {
        assert!(depth < MAX_DEPTH, "{} cannot be a row: it contains itself, or nests too deep", type_name::<Row>());
        Self { fields: Vec::new(), depth: depth + 1 }
    }

    pub fn field<'a, T: Value<'a>>(self, name: &str) -> Self {
        let layout = T::layout(self.depth);
        self.push(name, layout.metadata, layout.json, T::SIZE)
    }

    pub fn metadata<'a, T: Value<'a>>(self, name: &str, key: &str) -> Self {
        let layout = T::layout(self.depth);
        self.push(name, Some(key), layout.json, T::SIZE)
    }

    pub fn flatten<'a, T: Value<'a>>(mut self) -> Self {
        let Some(fields) = T::layout(self.depth).fields else {
            panic!("{} cannot be flattened: it is not a struct", type_name::<T>());
        };
        self.fields.extend(fields);
        self
    }

    fn push(mut self, name: &str, metadata: Option<&str>, ty: Object, size: usize) -> Self {
        let json = Object::default().text("name", name).with("type", ty);
        self.fields.push(Field { json: json.text("metadata", metadata.unwrap_or_default()), size });
        self
    }

    pub fn row(self) -> Layout {
        let mut size = 0;
        let placed = self.fields.iter().map(|field| {
            size += field.size;
            field.json.clone().with("offset", size - field.size)
        });
        let json = Object::kind("row").list("fields", placed).with("size", size);
        Layout { json, metadata: None, fields: Some(self.fields) }
    }
}
