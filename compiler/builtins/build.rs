//! Writes the library's archive.

fn main() {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    std::fs::write(out.join("library.bin"), [0; 8]).unwrap();
}
