//! Linker options of the library.

fn main() {
    // The loader exports the same names: without this the dispatch table would point back at it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Our threads and fork handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
