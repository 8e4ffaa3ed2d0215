//! The compiled library, in which one definition is found and decoded without touching the rest.
//!
//! The build script writes little-endian words: the number of entries; for each entry, in the
//! order of their keys, where its key and its encoded definition start; and where the last ends.

use ferrocl_ir::{Function, Variable};

static ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.bin"));

/// A function or a variable, as the build script encodes it.
pub type Definition = Result<Function, Variable>;

fn word(index: usize) -> usize {
    u32::from_le_bytes(ARCHIVE.as_chunks().0[index]) as usize
}

fn piece(index: usize) -> &'static [u8] {
    &ARCHIVE[word(1 + index)..word(2 + index)]
}

fn find(key: &str) -> Option<&'static [u8]> {
    let (mut low, mut high) = (0, word(0));
    while low < high {
        let middle = low.midpoint(high);
        match piece(2 * middle).cmp(key.as_bytes()) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Greater => high = middle,
            std::cmp::Ordering::Equal => return Some(piece(2 * middle + 1)),
        }
    }
    None
}

pub fn contains(key: &str) -> bool {
    find(key).is_some()
}

pub fn definition(key: &str) -> Option<Definition> {
    Some(postcard::from_bytes(find(key)?).expect("the build script encoded a definition"))
}

pub fn function(key: &str) -> Option<Function> {
    definition(key)?.ok()
}

/// Every key, in order.
#[cfg(test)]
pub fn keys() -> impl Iterator<Item = &'static str> {
    (0..word(0)).map(|index| std::str::from_utf8(piece(2 * index)).unwrap())
}
