//! Prints the IR of SPIR-V files: `import FILE...`.

fn main() -> std::io::Result<()> {
    for path in std::env::args().skip(1) {
        match ferrocl_spirv::import(&std::fs::read(&path)?, &Default::default()) {
            Ok(module) => println!("{module}"),
            Err(error) => eprintln!("{path}: {error}"),
        }
    }
    Ok(())
}
