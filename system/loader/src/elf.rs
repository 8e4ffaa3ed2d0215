//! Turns a position-independent ELF object into an [`Image`].

use std::collections::HashMap;

use ferrocl_cpu::Reference;
use ferrocl_cpu::linking::{FAR_JUMP, reference};
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionIndex, SectionKind, SymbolIndex, SymbolKind,
};

use crate::{Image, Relocation};

#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    #[error("malformed object: {0}")]
    Malformed(#[from] object::Error),
    #[error("the object has {0}, which the loader does not support")]
    Unsupported(String),
}

const UNWIND_SECTION: &str = ".eh_frame";

struct Linker<'data, 'names> {
    file: ElfFile64<'data, LittleEndian>,
    rename: &'names dyn Fn(&str) -> String,
    image: Image,
    sections: HashMap<SectionIndex, usize>,
    /// For each symbol that may be far away, the offset of a stub and the address that follows it.
    stubs: HashMap<SymbolIndex, usize>,
}

impl Image {
    /// Lays out an object's code and constants. `entry` names a function in it, and `rename` gives
    /// the name under which each symbol is to be bound or shown.
    pub fn from_elf(
        object: &[u8],
        entry: &str,
        rename: impl Fn(&str) -> String,
    ) -> Result<Self, ElfError> {
        let mut linker = Linker {
            file: ElfFile64::parse(object)?,
            rename: &rename,
            image: Self::default(),
            sections: HashMap::new(),
            stubs: HashMap::new(),
        };
        for (offset, relocation) in linker.place_sections()? {
            linker.relocate(offset, &relocation)?;
        }
        let symbol = linker.file.symbol_by_name(entry);
        let symbol = symbol.ok_or_else(|| unsupported(format!("no function `{entry}`")))?;
        linker.image.entry = linker.near(symbol.index())?;
        for symbol in linker.file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            let start = linker.near(symbol.index())?;
            let bytes = start..start + symbol.size() as usize;
            linker.image.functions.push((rename(symbol.name()?), bytes));
        }
        Ok(linker.image)
    }
}

fn unsupported(what: impl Into<String>) -> ElfError {
    ElfError::Unsupported(what.into())
}

impl Linker<'_, '_> {
    /// Copies the sections, and returns their relocations by offset in the image.
    fn place_sections(&mut self) -> Result<Vec<(usize, object::Relocation)>, ElfError> {
        let mut relocations = Vec::new();
        for section in self.file.sections() {
            let name = section.name()?;
            match section.kind() {
                SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString => {}
                // These are writable only so that they can be relocated.
                SectionKind::Data if name.starts_with(".data.rel.ro") => {}
                _ if name == UNWIND_SECTION => {}
                _ => continue,
            }
            if section.align() > Image::MAX_ALIGN as u64 {
                return Err(unsupported(format!("the over-aligned section {name}")));
            }
            let start = self.image.append(section.data()?, section.align() as usize);
            if name == UNWIND_SECTION {
                self.image.unwind_tables = start..self.image.bytes.len();
            }
            self.sections.insert(section.index(), start);
            relocations.extend(section.relocations().map(|(at, what)| (start + at as usize, what)));
        }
        Ok(relocations)
    }

    fn relocate(&mut self, offset: usize, relocation: &object::Relocation) -> Result<(), ElfError> {
        let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
            (relocation.flags(), relocation.target())
        else {
            return Err(unsupported("a relocation without a symbol"));
        };
        let is_far = self.file.symbol_by_index(symbol)?.is_undefined();
        let unknown = || unsupported(format!("a relocation of type {r_type:?}"));
        let (patch, target) = match reference(r_type).ok_or_else(unknown)? {
            Reference::Absolute => return self.absolute(offset, symbol, relocation.addend()),
            Reference::Jump(patch) if is_far => (patch, self.stub(symbol)?),
            Reference::Jump(patch) | Reference::Direct(patch) => (patch, self.near(symbol)?),
            Reference::Indirect(patch) => (patch, self.stub(symbol)? + FAR_JUMP.len()),
        };
        let patched = self.image.patch(patch, offset, target as i64 + relocation.addend());
        patched.ok_or_else(|| unsupported("a relocation out of range"))
    }

    /// The offset in the image of a symbol that the object defines.
    fn near(&self, index: SymbolIndex) -> Result<usize, ElfError> {
        let symbol = self.file.symbol_by_index(index)?;
        match symbol.section_index().and_then(|section| self.sections.get(&section)) {
            Some(start) => Ok(start + symbol.address() as usize),
            None => Err(unsupported(format!("a direct reference to `{}`", symbol.name()?))),
        }
    }

    fn absolute(&mut self, offset: usize, index: SymbolIndex, addend: i64) -> Result<(), ElfError> {
        let symbol = self.file.symbol_by_index(index)?;
        let relocation = if symbol.is_undefined() {
            Relocation { offset, symbol: Some((self.rename)(symbol.name()?)), addend }
        } else {
            Relocation { offset, symbol: None, addend: self.near(index)? as i64 + addend }
        };
        self.image.relocations.push(relocation);
        Ok(())
    }

    fn stub(&mut self, symbol: SymbolIndex) -> Result<usize, ElfError> {
        if let Some(&offset) = self.stubs.get(&symbol) {
            return Ok(offset);
        }
        let offset = self.image.append(&FAR_JUMP, 16);
        let address = self.image.append(&[0; 8], 8);
        self.absolute(address, symbol, 0)?;
        self.stubs.insert(symbol, offset);
        Ok(offset)
    }
}
