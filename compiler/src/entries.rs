//! Reads cache entries with no folder and no program, for the fuzzer and the property tests.

use crate::cache::Key;
use crate::code::Relocatable;
use crate::kernel::{Entry, Variant};
use crate::translation::Translation;

fn key() -> Key {
    Key::new("example", &())
}

/// An entry that holds these bytes under a right checksum.
pub fn seal(value: &[u8]) -> Vec<u8> {
    key().seal(value)
}

/// Reads an entry as each kind of value, and gives the code in it. `None` if it is of no kind.
pub fn read(entry: &[u8]) -> Option<Vec<Relocatable>> {
    let (kernel, variant) = (key().open::<Entry>(entry), key().open::<Variant>(entry));
    let is_known =
        key().open::<Translation>(entry).is_some() || kernel.is_some() || variant.is_some();
    let codes = [kernel.and_then(|kernel| kernel.baseline), variant.and_then(Result::ok)];
    is_known.then(|| codes.into_iter().flatten().collect())
}
