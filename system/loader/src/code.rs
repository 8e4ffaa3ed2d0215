//! Loaded code. Its pages are never writable and executable at once.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use memmap2::{Mmap, MmapMut};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, getrlimit};

use crate::debugger::Registration;
use crate::{Image, libcalls, symbol_file};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("undefined symbol `{0}`")]
    Undefined(String),
    #[error("the compiled code is damaged")]
    Damaged,
    #[error("cannot map executable memory: {0}")]
    Map(#[from] io::Error),
}

/// Machine code in executable memory, which is unmapped on drop.
#[derive(Debug)]
pub struct Code {
    registration: Option<Registration>,
    pages: Mmap,
    entry: usize,
}

impl Image {
    /// Maps the code. `resolve` gives the address of a host function or variable; the routines
    /// that the back ends call on their own account need no answer from it.
    pub fn load(&self, mut resolve: impl FnMut(&str) -> Option<usize>) -> Result<Code, LoadError> {
        if self.entry >= self.bytes.len() {
            return Err(LoadError::Damaged);
        }
        let mut pages = MmapMut::map_anon(self.bytes.len())?;
        pages.copy_from_slice(&self.bytes);
        let start = pages.as_ptr() as usize;
        self.relocate(&mut pages, start, &mut resolve)?;
        let pages = match pages.make_exec() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.load_through_file(&mut resolve)?
            }
            pages => pages?,
        };
        ferrocl_cpu::make_code_visible(&pages);
        Ok(Code { registration: None, pages, entry: self.entry })
    }

    /// Under `PR_SET_MDWE` or a like policy, only a mapping that was never writable may be
    /// executable. So this maps a file in memory, and then writes the code to the file.
    fn load_through_file(
        &self,
        resolve: &mut dyn FnMut(&str) -> Option<usize>,
    ) -> Result<Mmap, LoadError> {
        let size = self.bytes.len() as u64;
        // Going past this limit would end the application with `SIGXFSZ`.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < size) {
            return Err(io::Error::from(io::ErrorKind::FileTooLarge).into());
        }
        let file = memfd_create("ferrocl-kernel", MemfdFlags::CLOEXEC).map_err(io::Error::from)?;
        let mut file = File::from(file);
        file.set_len(size)?;
        // SAFETY: only this function has the file, and the pages are not read until it is written.
        let pages = unsafe { memmap2::MmapOptions::new().map_exec(&file) }?;
        let mut bytes = self.bytes.clone();
        self.relocate(&mut bytes, pages.as_ptr() as usize, resolve)?;
        file.write_all(&bytes)?;
        Ok(pages)
    }

    /// Writes the addresses into a copy of the bytes that is to run at `start`.
    fn relocate(
        &self,
        bytes: &mut [u8],
        start: usize,
        resolve: &mut dyn FnMut(&str) -> Option<usize>,
    ) -> Result<(), LoadError> {
        for relocation in &self.relocations {
            let base = match relocation.symbol.as_deref() {
                Some(name) => libcalls::address(name)
                    .or_else(|| resolve(name))
                    .ok_or_else(|| LoadError::Undefined(name.to_owned()))?,
                None => start,
            };
            let word = bytes.get_mut(relocation.offset..).and_then(<[u8]>::first_chunk_mut);
            *word.ok_or(LoadError::Damaged)? =
                (base as u64).wrapping_add_signed(relocation.addend).to_le_bytes();
        }
        Ok(())
    }
}

impl Code {
    /// The address of the entry function, valid as long as `self` lives.
    pub fn entry(&self) -> *const u8 {
        self.pages[self.entry..].as_ptr()
    }

    /// Tells a debugger, now or when one attaches, the name of this code and how its frames
    /// unwind. `image` is what the code was loaded from.
    pub fn describe_to_debuggers(&mut self, image: &Image, name: &str) {
        let file = symbol_file::write(image, self.pages.as_ptr() as u64, Some(name), &[]);
        self.registration = Some(Registration::new(file));
    }

    /// The same for code whose functions go by their own names, with these sections of DWARF.
    pub fn describe_with_dwarf(&mut self, image: &Image, sections: &[(&str, Vec<u8>)]) {
        let file = symbol_file::write(image, self.pages.as_ptr() as u64, None, sections);
        self.registration = Some(Registration::new(file));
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
        Image { bytes: vec![0; 16], relocations: vec![relocation], ..Image::default() }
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
