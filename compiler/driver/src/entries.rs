//! Reads cache entries with no folder and no program, for the fuzzer and the property tests.

use crate::cache::Key;
use crate::code::Relocatable;
use crate::kernel::Entry;
use crate::unit::Translation;
use crate::variables::Variables;

fn key() -> Key {
    Key::new("example", &())
}

/// An entry that holds these bytes under a right checksum.
pub fn seal(value: &[u8]) -> Vec<u8> {
    key().seal(value)
}

/// Reads an entry as each kind of value, maps any code in it, and tells whether it was of any kind.
pub fn read(entry: &[u8]) -> bool {
    let (kernel, variant) = (key().open::<Entry>(entry), key().open::<Relocatable>(entry));
    for code in kernel.iter().flat_map(|kernel| &kernel.baseline).chain(&variant) {
        drop(code.load(format_args!("example"), &Variables::default()));
    }
    key().open::<Translation>(entry).is_some() || kernel.is_some() || variant.is_some()
}
