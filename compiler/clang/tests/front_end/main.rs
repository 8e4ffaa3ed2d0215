//! OpenCL C or LLVM IR in, verified IR out.

mod components;
mod files;
mod language;
mod limits;
mod operations;

use ferrocl_clang::{Output, Request};
use ferrocl_ir::Module;

fn run(source: impl AsRef<[u8]>, arguments: &str) -> Output {
    let arguments: Vec<_> = arguments.split_whitespace().map(String::from).collect();
    ferrocl_clang::compile(&Request {
        source: source.as_ref(),
        arguments: &arguments,
        ..Request::default()
    })
}

#[track_caller]
fn verified(output: Output) -> Module {
    let module = output.module.unwrap_or_else(|| panic!("{}", output.log));
    ferrocl_ir::verify(&module).unwrap();
    module
}

/// Compiles a source that deserves no warning.
#[track_caller]
fn compile(source: impl AsRef<[u8]>, arguments: &str) -> Module {
    let output = run(source, arguments);
    assert_eq!(output.log, "");
    verified(output)
}

#[track_caller]
fn assert_refused(source: &str, arguments: &str, message: &str) {
    let output = run(source, arguments);
    assert!(output.module.is_none() && output.log.contains(message), "{}", output.log);
}

#[track_caller]
fn assert_has(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "`{wanted}` is not in\n{text}");
}
