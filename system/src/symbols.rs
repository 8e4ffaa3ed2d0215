//! The names of kernels and functions, as a person reads them.

use std::borrow::Cow;
use std::fmt::{self, Display};

/// What the demangler makes of the names of SYCL's kernels, which are those of types.
const TYPE_NAME: &str = "typeinfo name for ";

/// Demangles a name from C++, and leaves any other as it is.
///
/// The SPIR-V importer puts `%` and an id after the name of an internal function. That is dropped.
pub fn readable(symbol: &str) -> Cow<'_, str> {
    let name = symbol.split_once('%').map_or(symbol, |it| it.0);
    let parsed = Some(name).filter(|it| it.starts_with("_Z")).map(cpp_demangle::Symbol::new);
    match parsed.and_then(|parsed| parsed.ok()?.demangle().ok()) {
        Some(text) => text.trim_start_matches(TYPE_NAME).replace("sycl::_V1::", "sycl::").into(),
        None if name.is_empty() => symbol.into(),
        None => name.into(),
    }
}

/// As [`readable`], for a message that may never be written.
pub fn shown(symbol: &str) -> impl Display {
    fmt::from_fn(move |out| out.write_str(&readable(symbol)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_cxx_are_demangled_and_others_stay() {
        for (symbol, shown) in [
            ("_ZTSZ4mainE5Triad", "main::Triad"),
            ("_ZTS4SortIN4sycl3_V12idILi1EEEE", "Sort<sycl::id<1> >"),
            ("_Z3putPim%41", "put(int*, unsigned long)"),
            ("_Zebra", "_Zebra"),
            ("f", "f"),
            ("%7", "%7"),
        ] {
            assert_eq!(readable(symbol), shown);
        }
    }
}
