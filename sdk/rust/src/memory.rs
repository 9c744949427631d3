//! Memory that lasts for one batch: the host's arrays, and what emitted rows point to.

#[cfg(target_family = "wasm")]
pub use arena::{alloc, reset};

/// Outside a module no batch ever ends, so tests may keep all that they are given.
#[cfg(not(target_family = "wasm"))]
pub fn alloc(size: usize) -> *mut u8 {
    vec![0u64; size.div_ceil(8)].leak().as_mut_ptr().cast()
}

#[cfg(target_family = "wasm")]
mod arena {
    use std::cell::{Cell, RefCell};

    const FIRST_CHUNK: usize = 64 << 10;
    const MOST_GROWTH: usize = 8 << 20;

    thread_local! {
        /// The free end of the last chunk: its address, and its length in words.
        static FREE: Cell<(*mut u64, usize)> = const { Cell::new((std::ptr::dangling_mut(), 0)) };
        static CHUNKS: RefCell<Vec<Vec<u64>>> = const { RefCell::new(Vec::new()) };
    }

    /// Returns `size` bytes, aligned to 8, that stay until the next reset.
    #[inline]
    pub fn alloc(size: usize) -> *mut u8 {
        let words = size.div_ceil(8);
        let (at, left) = Some(FREE.get()).filter(|free| free.1 >= words).unwrap_or_else(|| grow(words));
        FREE.set((at.wrapping_add(words), left - words));
        at.cast()
    }

    #[cold]
    fn grow(words: usize) -> (*mut u64, usize) {
        CHUNKS.with_borrow_mut(|chunks| {
            let bytes = chunks.last().map_or(FIRST_CHUNK, |last| last.capacity().saturating_mul(16).min(MOST_GROWTH));
            let mut chunk = Vec::with_capacity(words.max(bytes / 8));
            let free = (chunk.as_mut_ptr(), chunk.capacity());
            chunks.push(chunk);
            free
        })
    }

    /// Frees all, and keeps the last chunk: after a few batches that one is enough.
    pub fn reset() {
        CHUNKS.with_borrow_mut(|chunks| {
            chunks.drain(..chunks.len().saturating_sub(1));
            if let Some(last) = chunks.last_mut() {
                FREE.set((last.as_mut_ptr(), last.capacity()));
            }
        });
    }
}

/// Returns room for `count` values of `size` bytes.
#[inline]
pub fn array(count: usize, size: usize) -> *mut u8 {
    alloc(count.checked_mul(size).expect("an array is larger than the memory"))
}
