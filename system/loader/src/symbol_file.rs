//! Writes the ELF file that describes loaded code to a debugger: its symbols, unwind tables and DWARF.

use object::elf::{self, FileHeader64, Ident, SectionHeader64, Sym64};
use object::{LittleEndian as Order, U16, U32, U64, bytes_of, bytes_of_slice};

use crate::Image;

const HEADER_BYTES: usize = size_of::<FileHeader64<Order>>();

/// The indices of the sections that others refer to.
const CODE: u16 = 1;
const NAMES: u16 = 4;

/// With a `name`, the entry function is called that, and each other function has it before its own.
pub(crate) fn write(
    image: &Image,
    start: u64,
    name: Option<&str>,
    dwarf: &[(&str, Vec<u8>)],
) -> Vec<u8> {
    let mut names = vec![0];
    let mut add_name = |name: &str| {
        let offset = U32::new(Order, names.len() as u32);
        names.extend(name.bytes().chain([0]));
        offset
    };
    let mut symbols = vec![Sym64::default()];
    symbols.extend(image.functions.iter().map(|(function, bytes)| Sym64 {
        st_name: match name {
            Some(name) if bytes.start == image.entry => add_name(name),
            Some(name) => add_name(&format!("{name}: {function}")),
            None => add_name(function),
        },
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
        st_shndx: U16::new(Order, elf::SymbolSection(CODE)),
        st_value: U64::new(Order, start.wrapping_add(bytes.start as u64)),
        st_size: U64::new(Order, bytes.len() as u64),
        ..Sym64::default()
    }));
    let titles = ["", ".text", ".eh_frame", ".symtab", ".strtab"].into_iter();
    let titles: Vec<_> = titles.chain(dwarf.iter().map(|it| it.0)).map(add_name).collect();

    let mut file = vec![0; HEADER_BYTES];
    let mut section = |index: usize, kind, flags, address: u64, contents: &[u8]| {
        let offset = file.len();
        file.extend(contents);
        file.resize(file.len().next_multiple_of(8), 0);
        SectionHeader64 {
            sh_name: titles[index],
            sh_type: U32::new(Order, kind),
            sh_flags: U64::new(Order, flags),
            sh_addr: U64::new(Order, address),
            sh_offset: U64::new(Order, offset as u64),
            sh_size: U64::new(Order, contents.len() as u64),
            sh_link: U32::default(),
            sh_info: U32::default(),
            sh_addralign: U64::default(),
            sh_entsize: U64::default(),
        }
    };
    // The tables hold distances to the code, so they keep their address.
    let tables = image.bytes.get(image.unwind_tables.clone()).unwrap_or_default();
    let tables_start = start.wrapping_add(image.unwind_tables.start as u64);
    let code_bytes = image.functions.iter().map(|(_, bytes)| bytes.end).max().unwrap_or(0);
    let none = Default::default();
    let mut sections = vec![
        section(0, elf::SHT_NULL, none, 0, &[]),
        SectionHeader64 {
            sh_size: U64::new(Order, code_bytes as u64),
            ..section(1, elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, start, &[])
        },
        section(2, elf::SHT_PROGBITS, elf::SHF_ALLOC, tables_start, tables),
        SectionHeader64 {
            sh_link: U32::new(Order, NAMES.into()),
            sh_info: U32::new(Order, 1),
            sh_entsize: U64::new(Order, size_of::<Sym64<Order>>() as u64),
            ..section(3, elf::SHT_SYMTAB, none, 0, bytes_of_slice(&symbols))
        },
        section(4, elf::SHT_STRTAB, none, 0, &names),
    ];
    for (_, contents) in dwarf {
        sections.push(section(sections.len(), elf::SHT_PROGBITS, none, 0, contents));
    }
    let header = header(file.len(), sections.len());
    file[..HEADER_BYTES].copy_from_slice(bytes_of(&header));
    file.extend(bytes_of_slice(&sections));
    file
}

fn header(sections_offset: usize, sections: usize) -> FileHeader64<Order> {
    FileHeader64 {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: U16::new(Order, elf::ET_EXEC),
        e_machine: U16::new(Order, ferrocl_cpu::linking::ELF_MACHINE),
        e_version: U32::new(Order, 1),
        e_entry: U64::default(),
        e_phoff: U64::default(),
        e_shoff: U64::new(Order, sections_offset as u64),
        e_flags: U32::default(),
        e_ehsize: U16::new(Order, HEADER_BYTES as u16),
        e_phentsize: U16::default(),
        e_phnum: U16::default(),
        e_shentsize: U16::new(Order, size_of::<SectionHeader64<Order>>() as u16),
        e_shnum: U16::new(Order, sections as u16),
        e_shstrndx: U16::new(Order, elf::SymbolSection(NAMES)),
    }
}
