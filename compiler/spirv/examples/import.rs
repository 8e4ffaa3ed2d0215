//! Prints the IR of SPIR-V files: `import FILE...`.

fn main() -> std::io::Result<()> {
    for path in std::env::args().skip(1) {
        match ferrocl_spirv::import(&std::fs::read(&path)?, &Default::default()) {
            Ok(imported) => {
                imported.omissions.iter().for_each(|omission| eprintln!("{path}: {omission}"));
                println!("{}", imported.module);
            }
            Err(error) => eprintln!("{path}: {error}"),
        }
    }
    Ok(())
}
