//! The functions of the extensions that clang's own table lacks.
//!
//! Clang asks for a name when it finds no declaration of it, so a program that uses none of these
//! pays nothing. A header with all their overloads would take longer to read than a small kernel.

use Base::*;

/// `shim.cpp` lists clang's types in this order.
#[repr(u8)]
#[derive(Clone, Copy)]
enum Base {
    Void,
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
    Event,
    ReadOnlyImage,
    WriteOnlyImage,
    ReadWriteImage,
}

#[repr(u8)]
#[derive(Clone, Copy)]
enum Passing {
    Value,
    GlobalPointer,
    LocalPointer,
}

/// The type of a parameter or a result.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Parameter {
    base: Base,
    lanes: u8,
    passing: Passing,
    is_const: bool,
}

impl Base {
    fn times(self, lanes: u8) -> Parameter {
        Parameter { base: self, lanes, passing: Passing::Value, is_const: false }
    }

    fn scalar(self) -> Parameter {
        self.times(1)
    }

    fn pointer(self, passing: Passing, is_const: bool) -> Parameter {
        Parameter { passing, is_const, ..self.scalar() }
    }
}

/// A result, and then the parameters.
pub type Signature = Vec<Parameter>;

const WIDTHS: [u8; 6] = [1, 2, 3, 4, 8, 16];
const INTEL_CHAR: &str = "cl_intel_subgroups_char";
const INTEL_SHORT: &str = "cl_intel_subgroups_short";
const INTEL_LONG: &str = "cl_intel_subgroups_long";

/// The overloads of a name, on a device that offers the extensions for which `offers` holds.
pub fn overloads(name: &str, offers: &dyn Fn(&str) -> bool) -> Vec<Signature> {
    let found = if let Some(rest) = name.strip_prefix("async_work_group_copy_") {
        async_copy(rest, offers)
    } else if let Some(rest) = name.strip_prefix("work_group_") {
        work_group(rest, offers)
    } else {
        let rest = name.strip_prefix("intel_sub_group_").filter(|_| offers("cl_intel_subgroups"));
        rest.and_then(|rest| intel(rest, offers))
    };
    found.unwrap_or_default()
}

fn async_copy(name: &str, offers: &dyn Fn(&str) -> bool) -> Option<Vec<Signature>> {
    let sizes = match name {
        "fence" if offers("cl_khr_async_work_group_copy_fence") => {
            return Some(vec![vec![Void.scalar(), Uint.scalar()]]);
        }
        "2D2D" => 6,
        "3D3D" => 9,
        _ => return None,
    };
    let copy = |to, from| {
        let (event, size) = (Event.scalar(), Ulong.scalar());
        let start = [event, Void.pointer(to, false), size, Void.pointer(from, true)];
        [&start[..], &vec![size; sizes], &[event]].concat()
    };
    let (global, local) = (Passing::GlobalPointer, Passing::LocalPointer);
    offers("cl_khr_extended_async_copies").then(|| vec![copy(local, global), copy(global, local)])
}

/// The operation of a reduction or a scan.
fn collective(name: &str) -> Option<&str> {
    ["reduce_", "scan_inclusive_", "scan_exclusive_"].iter().find_map(|it| name.strip_prefix(it))
}

fn unary(types: impl IntoIterator<Item = Base>) -> Vec<Signature> {
    types.into_iter().map(|base| vec![base.scalar(); 2]).collect()
}

fn offered(types: &[(Base, &str)], offers: &dyn Fn(&str) -> bool) -> Vec<Base> {
    types.iter().filter(|row| offers(row.1)).map(|row| row.0).collect()
}

const OPTIONAL_FLOATS: [(Base, &str); 2] = [(Half, "cl_khr_fp16"), (Double, "cl_khr_fp64")];

fn work_group(name: &str, offers: &dyn Fn(&str) -> bool) -> Option<Vec<Signature>> {
    let integers = vec![Int, Uint, Long, Ulong];
    let types = match collective(name)? {
        "mul" => [integers, vec![Float], offered(&OPTIONAL_FLOATS, offers)].concat(),
        "and" | "or" | "xor" => integers,
        "logical_and" | "logical_or" | "logical_xor" => vec![Int],
        _ => return None,
    };
    offers("cl_khr_work_group_uniform_arithmetic").then(|| unary(types))
}

fn intel(name: &str, offers: &dyn Fn(&str) -> bool) -> Option<Vec<Signature>> {
    let narrow =
        [(Char, INTEL_CHAR), (Uchar, INTEL_CHAR), (Short, INTEL_SHORT), (Ushort, INTEL_SHORT)];
    let narrow = offered(&narrow, offers);
    let vectors = |bases: &[Base]| -> Vec<Parameter> {
        bases.iter().flat_map(|base| WIDTHS.map(|lanes| base.times(lanes))).collect()
    };
    let (types, values) = match name {
        "broadcast" => (vectors(&narrow), 1),
        "shuffle" | "shuffle_xor" | "shuffle_up" | "shuffle_down" => {
            let mut types = [vectors(&narrow), vectors(&[Int, Uint, Float])].concat();
            let scalars = [Long, Ulong].into_iter().chain(offered(&OPTIONAL_FLOATS, offers));
            types.extend(scalars.map(Base::scalar));
            (types, if matches!(name, "shuffle_up" | "shuffle_down") { 2 } else { 1 })
        }
        _ if let Some(rest) = name.strip_prefix("block_") => return intel_block(rest, offers),
        _ => return matches!(collective(name)?, "add" | "min" | "max").then(|| unary(narrow)),
    };
    Some(types.into_iter().map(|ty| [vec![ty; 1 + values], vec![Uint.scalar()]].concat()).collect())
}

fn intel_block(name: &str, offers: &dyn Fn(&str) -> bool) -> Option<Vec<Signature>> {
    let (is_read, rest) = match name.strip_prefix("read") {
        Some(rest) => (true, rest),
        None => (false, name.strip_prefix("write")?),
    };
    let tag = rest.trim_end_matches(|it: char| it.is_ascii_digit());
    let base = match tag {
        "" => Uint,
        "_ui" if [INTEL_CHAR, INTEL_SHORT, INTEL_LONG].into_iter().any(offers) => Uint,
        "_uc" if offers(INTEL_CHAR) => Uchar,
        "_us" if offers(INTEL_SHORT) => Ushort,
        "_ul" if offers(INTEL_LONG) => Ulong,
        _ => return None,
    };
    let rows = match (&rest[tag.len()..], base) {
        ("", _) => 1,
        (rows @ ("2" | "4" | "8"), _) | (rows @ "16", Uchar | Ushort | Ulong) => {
            rows.parse().ok()?
        }
        _ => return None,
    };
    let image = if is_read { ReadOnlyImage } else { WriteOnlyImage };
    let mut sources = vec![
        vec![base.pointer(Passing::GlobalPointer, is_read)],
        vec![image.scalar(), Int.times(2)],
        vec![ReadWriteImage.scalar(), Int.times(2)],
    ];
    if offers("cl_intel_subgroup_local_block_io") {
        sources.push(vec![base.pointer(Passing::LocalPointer, is_read)]);
    }
    let column = vec![base.times(rows)];
    let signature = |source| match is_read {
        true => [column.clone(), source].concat(),
        false => [vec![Void.scalar()], source, column.clone()].concat(),
    };
    Some(sources.into_iter().map(signature).collect())
}
