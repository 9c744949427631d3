//! How single values cross between the module and the host.

use crate::json::Object;
use crate::layout::{Fields, Layout};
use crate::memory;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::{ptr, slice, str};

/// A type that a row, a key or a state can be. `'a` is the batch that it may borrow from.
///
/// | Rust | SQL |
/// |---|---|
/// | `bool`, `i8` to `i64`, `u8` to `u64`, `f32`, `f64` | BOOLEAN and the numbers |
/// | `&str`, `String`, `Cow<str>` | STRING |
/// | `&[u8]`, `Vec<u8>` | BYTES |
/// | [`Decimal`](crate::Decimal), [`Date`](crate::Date), [`TimeOfDay`](crate::TimeOfDay) | DECIMAL, DATE, TIME |
/// | [`Timestamp`](crate::Timestamp), [`Instant`](crate::Instant) | TIMESTAMP, TIMESTAMP_LTZ |
/// | `Option<T>` | T, or NULL |
/// | `Vec<T>`, `BTreeMap<K, V>`, `HashMap<K, V>` | ARRAY, MAP |
/// | A struct that derives [`Row`](crate::Row); a tuple, whose fields are `f0`, `f1` and so on | ROW |
///
/// # Safety
///
/// Derive it. `write` and `read` must each pass over exactly `SIZE` bytes, laid out as `layout` says.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross between a module and weir",
    note = "use a number of a fixed size, a string, an Option, a Vec, a map, or a struct with #[derive(weir::Row)]",
    note = "a field with #[weir(skip)] may have any type"
)]
pub unsafe trait Value<'a>: Sized {
    #[doc(hidden)]
    const SIZE: usize;
    /// Makes a `Vec` of this type BYTES.
    #[doc(hidden)]
    const IS_BYTE: bool = false;
    #[doc(hidden)]
    fn layout(depth: u32) -> Layout;
    #[doc(hidden)]
    fn write(&self, to: &mut Writer);
    #[doc(hidden)]
    fn read(from: &mut Reader<'a>) -> Self;
}

pub const SPAN: usize = 2 * size_of::<usize>();

/// A place in a batch that holds the values which will be read from it.
pub struct Reader<'a>(*const u8, PhantomData<&'a u8>);

impl<'a> Reader<'a> {
    /// # Safety
    ///
    /// The values that will be read must lie at `at`, and what they point to must last for `'a`.
    #[inline]
    pub(crate) unsafe fn new(at: *const u8) -> Self {
        Self(at, PhantomData)
    }

    #[inline]
    fn take<T: Copy>(&mut self) -> T {
        let at = self.0;
        self.0 = at.wrapping_add(size_of::<T>());
        // SAFETY: by the promises of `new` and of `Value`.
        unsafe { at.cast::<T>().read_unaligned() }
    }

    /// Follows the address and length of a list.
    #[inline]
    pub(crate) fn span(&mut self) -> (Self, usize) {
        (Self(self.take(), PhantomData), self.take())
    }

    #[inline]
    fn bytes(&mut self) -> &'a [u8] {
        let (Self(at, _), length) = self.span();
        // SAFETY: as for `take`. The host may give the address 0 with the length 0.
        unsafe { slice::from_raw_parts(if at.is_null() { ptr::dangling() } else { at }, length) }
    }
}

/// A place with room for the values that will be written to it.
pub struct Writer(*mut u8);

impl Writer {
    /// # Safety
    ///
    /// There must be room at `at` for the values that will be written.
    #[inline]
    pub(crate) unsafe fn new(at: *mut u8) -> Self {
        Self(at)
    }

    #[inline]
    fn put<T: Copy>(&mut self, value: T) {
        // SAFETY: by the promises of `new` and of `Value`.
        unsafe { self.0.cast::<T>().write_unaligned(value) };
        self.0 = self.0.wrapping_add(size_of::<T>());
    }

    #[inline]
    pub(crate) fn zero(&mut self, size: usize) {
        // SAFETY: as for `put`.
        unsafe { self.0.write_bytes(0, size) };
        self.0 = self.0.wrapping_add(size);
    }

    /// Writes the address and length of a new list, and returns the room for its elements.
    #[inline]
    pub(crate) fn span(&mut self, count: usize, size: usize) -> Self {
        let at = memory::array(count, size);
        self.put(at);
        self.put(count);
        Self(at)
    }

    #[inline]
    fn lend(&mut self, bytes: &[u8]) {
        self.put(bytes.as_ptr());
        self.put(bytes.len());
    }

    #[inline]
    fn copy(&mut self, bytes: &[u8]) {
        // SAFETY: the span is new, and of that length.
        unsafe { self.span(bytes.len(), 1).0.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }
}

/// Implements `Value` for a type that holds no other: its kind, its size, and how it is written and read.
macro_rules! scalar {
    ($a:lifetime, $ty:ty, $kind:literal, $size:expr, |$value:ident, $to:ident| $write:expr, |$from:ident| $read:expr) => {
        unsafe impl<$a> $crate::Value<$a> for $ty {
            const SIZE: usize = $size;
            const IS_BYTE: bool = matches!($kind.as_bytes(), b"uint8");
            fn layout(_: u32) -> $crate::layout::Layout {
                $crate::json::Object::kind($kind).into()
            }
            #[inline]
            fn write(&self, $to: &mut $crate::value::Writer) {
                let $value = self;
                $write
            }
            #[inline]
            fn read($from: &mut $crate::value::Reader<$a>) -> Self {
                $read
            }
        }
    };
}
pub(crate) use scalar;

macro_rules! numbers {
    ($($ty:ty: $kind:literal),*) => {
        $(scalar!('a, $ty, $kind, size_of::<$ty>(), |n, to| to.put(*n), |from| from.take());)*
    };
}

numbers!(i8: "int8", i16: "int16", i32: "int32", i64: "int64", f32: "float32", f64: "float64");
numbers!(u8: "uint8", u16: "uint16", u32: "uint32", u64: "uint64");
scalar!('a, bool, "bool", 1, |b, to| to.put(u8::from(*b)), |from| from.take::<u8>() != 0);
scalar!('a, &'a [u8], "bytes", SPAN, |bytes, to| to.lend(bytes), |from| from.bytes());
// SAFETY: the host gives only UTF-8 as a string.
scalar!('a, &'a str, "string", SPAN, |s, to| to.lend(s.as_bytes()), |from| unsafe {
    str::from_utf8_unchecked(from.bytes())
});
scalar!('a, String, "string", SPAN, |s, to| to.copy(s.as_bytes()), |from| <&str>::read(from).into());
scalar!('a, Cow<'a, str>, "string", SPAN, |s, to| match s {
    Cow::Borrowed(s) => s.write(to),
    Cow::Owned(s) => s.write(to),
}, |from| <&str>::read(from).into());

unsafe impl<'a, T: Value<'a>> Value<'a> for Option<T> {
    const SIZE: usize = T::SIZE + 1;

    fn layout(depth: u32) -> Layout {
        Object::kind("nullable").with("size", Self::SIZE).with("element", T::layout(depth).json).into()
    }

    #[inline]
    fn write(&self, to: &mut Writer) {
        match self {
            Some(value) => value.write(to),
            None => to.zero(T::SIZE),
        }
        self.is_some().write(to);
    }

    #[inline]
    fn read(from: &mut Reader<'a>) -> Self {
        let mut element = Reader(from.0, PhantomData);
        from.0 = from.0.wrapping_add(T::SIZE);
        bool::read(from).then(|| T::read(&mut element))
    }
}

macro_rules! tuple {
    ($($ty:ident $index:tt),*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<'a, $($ty: Value<'a>),*> Value<'a> for ($($ty,)*) {
            const SIZE: usize = 0 $(+ $ty::SIZE)*;
            fn layout(depth: u32) -> Layout {
                Fields::of::<Self>(depth)$(.field::<$ty>(concat!("f", $index)))*.row()
            }
            #[inline]
            fn write(&self, to: &mut Writer) {
                $(self.$index.write(to);)*
            }
            #[inline]
            fn read(from: &mut Reader<'a>) -> Self {
                ($($ty::read(from),)*)
            }
        }
    };
}

tuple!();
tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);

/// What a row of a changelog does.
///
/// If the input's struct has a field of this type, the module takes each change as data and emits inserts. If an
/// output's struct has one, that field sets the row's change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Change {
    /// `+I`
    #[default]
    Insert,
    /// `-U`
    UpdateBefore,
    /// `+U`
    UpdateAfter,
    /// `-D`
    Delete,
}

impl Change {
    /// Reports whether the row takes back an earlier one.
    pub fn retracts(self) -> bool {
        matches!(self, Self::UpdateBefore | Self::Delete)
    }

    /// Returns `+I`, `-U`, `+U` or `-D`.
    pub fn as_str(self) -> &'static str {
        ["+I", "-U", "+U", "-D"][self as usize]
    }
}

unsafe impl<'a> Value<'a> for Change {
    const SIZE: usize = SPAN;

    fn layout(depth: u32) -> Layout {
        let mut layout = String::layout(depth);
        layout.metadata = Some("change");
        layout
    }

    #[inline]
    fn write(&self, to: &mut Writer) {
        self.as_str().write(to);
    }

    #[inline]
    fn read(from: &mut Reader<'a>) -> Self {
        match from.bytes() {
            b"-U" => Self::UpdateBefore,
            b"+U" => Self::UpdateAfter,
            b"-D" => Self::Delete,
            _ => Self::Insert,
        }
    }
}
