//! How lists and maps cross between the module and the host.

use crate::json::Object;
use crate::layout::{Fields, Layout};
use crate::value::{Reader, SPAN, Value, Writer};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

fn read_list<'a, T: Value<'a>, List: FromIterator<T>>(from: &mut Reader<'a>) -> List {
    let (mut elements, count) = from.span();
    (0..count).map(|_| T::read(&mut elements)).collect()
}

unsafe impl<'a, T: Value<'a>> Value<'a> for Vec<T> {
    const SIZE: usize = SPAN;

    fn layout(depth: u32) -> Layout {
        if T::IS_BYTE {
            return Object::kind("bytes").into();
        }
        Object::kind("list").with("element", T::layout(depth).json).into()
    }

    fn write(&self, to: &mut Writer) {
        let mut elements = to.span(self.len(), T::SIZE);
        self.iter().for_each(|element| element.write(&mut elements));
    }

    fn read(from: &mut Reader<'a>) -> Self {
        read_list(from)
    }
}

fn map_layout<'a, K: Value<'a>, V: Value<'a>>(depth: u32) -> Layout {
    let entry = Fields::of::<V>(depth).field::<K>("key").field::<V>("value").row();
    Object::kind("map").with("element", entry.json).into()
}

fn write_map<'a, 'm, K: Value<'a> + 'm, V: Value<'a> + 'm>(
    entries: impl ExactSizeIterator<Item = (&'m K, &'m V)>,
    to: &mut Writer,
) {
    let mut elements = to.span(entries.len(), K::SIZE + V::SIZE);
    for (key, value) in entries {
        key.write(&mut elements);
        value.write(&mut elements);
    }
}

unsafe impl<'a, K: Value<'a> + Ord, V: Value<'a>> Value<'a> for BTreeMap<K, V> {
    const SIZE: usize = SPAN;

    fn layout(depth: u32) -> Layout {
        map_layout::<K, V>(depth)
    }

    fn write(&self, to: &mut Writer) {
        write_map(self.iter(), to);
    }

    fn read(from: &mut Reader<'a>) -> Self {
        read_list::<(K, V), _>(from)
    }
}

unsafe impl<'a, K: Value<'a> + Ord + Hash, V: Value<'a>, S: BuildHasher + Default> Value<'a> for HashMap<K, V, S> {
    const SIZE: usize = SPAN;

    fn layout(depth: u32) -> Layout {
        map_layout::<K, V>(depth)
    }

    fn write(&self, to: &mut Writer) {
        // The map's own order is arbitrary, and the same input must give the same output.
        let mut entries: Vec<(&K, &V)> = self.iter().collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        write_map(entries.into_iter(), to);
    }

    fn read(from: &mut Reader<'a>) -> Self {
        read_list::<(K, V), _>(from)
    }
}
