//! Prints the IR of OpenCL C files: `compile [-CLANG_ARGUMENT...] FILE...`.

use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let (arguments, paths): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    let mut status = ExitCode::SUCCESS;
    for path in paths {
        let source = std::fs::read(&path)?;
        let request =
            ferrocl_clang::Request { source: &source, arguments: &arguments, ..Default::default() };
        let output = ferrocl_clang::compile(&request);
        eprint!("{}", output.log.replace("<source>", &path));
        match output.module.map(|module| (ferrocl_ir::verify(&module), module)) {
            Some((Ok(()), module)) => println!("{module}"),
            Some((Err(error), _)) => panic!("{path}: {error}"),
            None => status = ExitCode::FAILURE,
        }
    }
    Ok(status)
}
