//! Splits text at white space.
//!
//! The standard library decodes each character and branches on it, and the processor mispredicts the end of nearly
//! every word. Here a block of ASCII becomes a mask without a branch, and the words are read off the mask.

use std::str::SplitWhitespace;

/// One less than the bits of a mask, so that the last word's end has a bit too.
const BLOCK: usize = 63;
const EACH_BYTE: u64 = u64::MAX / 0xff;
const HIGH_BITS: u64 = EACH_BYTE * 0x80;

/// Gives what [`str::split_whitespace`] gives, in about half the time for text that is mostly ASCII.
#[inline]
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    Words { block: "", edges: 0, rest: text, others: None }
}

struct Words<'t> {
    block: &'t str,
    /// Has a bit for the start of each word of the block that is still to come, and one for its end.
    edges: u64,
    rest: &'t str,
    /// Takes over at the first block that is not ASCII, or is all one word.
    others: Option<SplitWhitespace<'t>>,
}

impl<'t> Iterator for Words<'t> {
    type Item = &'t str;

    #[inline]
    fn next(&mut self) -> Option<&'t str> {
        while self.edges == 0 {
            if self.rest.is_empty() {
                return self.others.as_mut()?.next();
            }
            match first_block(self.rest.as_bytes()) {
                Some((length, in_word)) => {
                    (self.block, self.rest) = self.rest.split_at(length);
                    self.edges = in_word ^ in_word << 1;
                }
                None => self.others = Some(std::mem::take(&mut self.rest).split_whitespace()),
            }
        }
        let [start, end] = [(); 2].map(|()| {
            let edge = self.edges.trailing_zeros() as usize;
            self.edges &= self.edges.wrapping_sub(1);
            edge
        });
        // SAFETY: edges come in pairs and lie within the block, which is ASCII.
        Some(unsafe { self.block.get_unchecked(start..end) })
    }
}

/// Returns the length of a block that cuts no word, and a bit for each of its bytes that is in a word.
#[inline]
fn first_block(text: &[u8]) -> Option<(usize, u64)> {
    let block = &text[..text.len().min(BLOCK)];
    let (mut in_word, mut all) = (0, 0);
    let mut add = |at: usize, bytes: u64| {
        all |= bytes;
        in_word |= word_bits(bytes) << at;
    };
    if let Some(last) = block.last_chunk() {
        for (i, eight) in block.as_chunks().0.iter().enumerate() {
            add(i.wrapping_mul(8), u64::from_le_bytes(*eight));
        }
        add(block.len() - 8, u64::from_le_bytes(*last));
    } else {
        add(0, block.iter().rfold(EACH_BYTE * u64::from(b' '), |bytes, &byte| bytes << 8 | u64::from(byte)));
    }
    let cut = if text.len() > BLOCK { (in_word << 1).leading_ones() as usize } else { 0 };
    let length = block.len() - cut;
    (all & HIGH_BITS == 0 && length > 0).then(|| (length, in_word & !(u64::MAX << length)))
}

/// Returns a bit for each of eight ASCII bytes that is not white space.
#[inline]
fn word_bits(bytes: u64) -> u64 {
    let at_least = |least: u8| bytes.wrapping_add(EACH_BYTE * u64::from(0x80 - least));
    // Each answer is in its byte's high bit. White space lies between the first two bounds, and between the last two.
    let is_space = at_least(b'\t') ^ at_least(b'\r' + 1) ^ at_least(b' ') ^ at_least(b' ' + 1);
    const GATHER: u64 = 0x0002_0408_1020_4081;
    (!is_space & HIGH_BITS).wrapping_mul(GATHER) >> 56
}
