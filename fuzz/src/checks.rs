//! What each parser must do with any bytes. Each tells whether they were accepted.

use ferrocl_compiler::{CompileOptions, LinkOptions, Unit, entries, spirv};
use ferrocl_runtime::compiler::shared;
use ferrocl_runtime::launch::{Code, Variables};
use ferrocl_support::printf::{self, Argument, Kind};

use crate::program;

/// Options that are accepted mean the same among blanks.
pub fn options(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (compile, link) = (CompileOptions::parse(&text), LinkOptions::parse(&text));
    let padded = format!(" {text}\n");
    assert!(compile.is_err() || compile == CompileOptions::parse(&padded));
    assert!(link.is_err() || link == LinkOptions::parse(&padded));
    compile.is_ok() || link.is_ok()
}

/// The input is the text of an executable. It gets a right header, which no mutation would find.
pub fn binary(input: &[u8]) -> bool {
    drop(Unit::from_binary(input));
    Unit::from_binary(&program::binary_of(input)).map(program::compile).is_ok()
}

/// The input is an entry's value. Under a right checksum it may be read, and under a wrong one not.
pub fn entry(input: &[u8]) -> bool {
    let mut entry = entries::seal(input);
    let codes = entries::read(&entry);
    for code in codes.iter().flatten() {
        drop(Code::load(code, format_args!("example"), &Variables::default()));
    }
    let position = input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % entry.len();
    assert!(entries::read(&entry[..position]).is_none());
    entry[position] ^= 1;
    assert!(entries::read(&entry).is_none());
    codes.is_some()
}

/// A module is refused with a log, or it compiles.
pub fn spirv(input: &[u8]) -> bool {
    let Ok(sizes) = spirv::specialisation_sizes(input) else { return false };
    let constants = sizes.into_keys().map(|id| (id, u64::from(id) & 0xff)).collect();
    let built = shared().import(input, &constants, &CompileOptions::default());
    assert_eq!(built.product.is_none(), built.log.starts_with("error: "));
    built.product.map(program::compile).is_some()
}

/// The input is a format, a zero, and the arguments: each a byte for its type, and then its lanes.
/// The text keeps within any limit, and a limit that it fits does not change it.
pub fn printf(input: &[u8]) -> bool {
    const LIMIT: usize = 4096;
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (format, records) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let text_within = |limit| {
        let mut rest = records;
        let arguments = std::iter::from_fn(|| {
            let ty = usize::from(*rest.split_off_first()?);
            let kind = *[Kind::Integer, Kind::Float, Kind::Pointer].get(ty >> 6)?;
            let (lanes, lane_bytes) = (1 + (ty & 15), 1 << (ty >> 4 & 3));
            Some(Argument { kind, lane_bytes, bytes: rest.split_off(..lanes * lane_bytes)? })
        });
        printf::format(format, arguments, |address| input.get(address as usize..), limit).ok()
    };
    let Some(text) = text_within(LIMIT) else { return false };
    assert!(text.len() <= LIMIT);
    assert!(format.contains(&b'%') || text == format);
    assert!(text.is_empty() || text_within(text.len() - 1).is_none());
    assert_eq!(text_within(2 * LIMIT), Some(text));
    true
}
