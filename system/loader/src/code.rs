//! Loaded code. Its pages are writable while it is being bound and executable after, never both.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use memmap2::{Mmap, MmapMut};

use crate::{Image, libcalls};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("undefined symbol `{0}`")]
    Undefined(String),
    #[error("the compiled code is damaged")]
    Damaged,
    #[error("cannot map executable memory: {0}")]
    Map(#[from] io::Error),
}

/// An image in executable memory, which is unmapped on drop.
#[derive(Debug)]
pub struct Code {
    pages: Mmap,
    entry: usize,
}

impl Image {
    /// Maps the image. `resolve` gives the address of a host function or variable; the routines
    /// that the back ends call on their own account need no answer from it.
    pub fn load(&self, mut resolve: impl FnMut(&str) -> Option<usize>) -> Result<Code, LoadError> {
        if self.entry >= self.bytes.len() {
            return Err(LoadError::Damaged);
        }
        let mut pages = MmapMut::map_anon(self.bytes.len())?;
        pages.copy_from_slice(&self.bytes);
        for relocation in &self.relocations {
            let base = match relocation.symbol.as_deref() {
                Some(name) => libcalls::address(name)
                    .or_else(|| resolve(name))
                    .ok_or_else(|| LoadError::Undefined(name.to_owned()))?,
                None => pages.as_ptr() as usize,
            };
            let word = pages.get_mut(relocation.offset..).and_then(<[u8]>::first_chunk_mut);
            *word.ok_or(LoadError::Damaged)? =
                (base as u64).wrapping_add_signed(relocation.addend).to_le_bytes();
        }
        Ok(Code { pages: pages.make_exec()?, entry: self.entry })
    }
}

impl Code {
    /// The address of the entry function, valid as long as `self` lives.
    pub fn entry(&self) -> *const u8 {
        self.pages[self.entry..].as_ptr()
    }

    /// Tells `perf` the name of this code, in the file where it looks for generated code.
    pub fn add_to_perf_map(&self, name: &str) -> io::Result<()> {
        let line = format!("{:x} {:x} {name}\n", self.pages.as_ptr() as usize, self.pages.len());
        let mut options = OpenOptions::new();
        options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        options.open(format!("/tmp/perf-{}.map", std::process::id()))?.write_all(line.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Relocation;

    fn image_with(offset: usize, symbol: Option<&str>) -> Image {
        let relocation = Relocation { offset, symbol: symbol.map(str::to_owned), addend: 3 };
        Image { bytes: vec![0; 16], entry: 0, relocations: vec![relocation] }
    }

    #[test]
    fn relocations_hold_absolute_addresses() {
        let word = |code: &Code| usize::from_le_bytes(code.pages[8..].try_into().unwrap());
        let named = image_with(8, Some("x")).load(|_| Some(1 << 40)).unwrap();
        assert_eq!(word(&named), (1 << 40) + 3);
        let own = image_with(8, None).load(|_| None).unwrap();
        assert_eq!(word(&own), own.entry() as usize + 3);
    }

    #[test]
    fn bad_images_are_refused() {
        let load = |image: Image| image.load(|_| None).unwrap_err();
        assert!(
            matches!(load(image_with(0, Some("x"))), LoadError::Undefined(name) if name == "x")
        );
        assert!(matches!(load(image_with(9, None)), LoadError::Damaged));
        assert!(matches!(load(Image::default()), LoadError::Damaged));
    }

    #[test]
    fn loaded_pages_are_not_writable() {
        let code = image_with(0, None).load(|_| None).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let holds_code = |line: &&str| {
            let mut bounds = line.split(['-', ' ']).map(|hex| usize::from_str_radix(hex, 16));
            let range = bounds.next().unwrap().unwrap()..bounds.next().unwrap().unwrap();
            range.contains(&(code.entry() as usize))
        };
        assert!(maps.lines().find(holds_code).unwrap().contains(" r-xp "));
    }
}
