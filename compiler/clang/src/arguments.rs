//! The command line that clang gets.

use crate::{Request, files};

const FIXED: &[&str] = &[
    "-triple=spir64-unknown-unknown",
    "-O0",
    "-disable-O0-optnone",
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-cl-kernel-arg-info",
    "-ferror-limit",
    "20",
    // Relaxed math would mark whole expressions for fusing, which our IR cannot say.
    "-ffp-contract=on",
    // These leave LLVM less that it may call undefined.
    "-fwrapv",
    "-fno-strict-float-cast-overflow",
    "-fno-finite-loops",
    "-no-enable-noundef-analysis",
    // OpenCL only reserves `long double`, which programs meet as the suffix of `1.0L`.
    "-mlong-double-64",
    "-DCL_VERSION_3_1=310",
];

/// What C compilers long accepted with a warning, and clang now refuses by default.
const OLD_C: &[&str] = &[
    "-Wno-error=implicit-int",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=return-mismatch",
];

/// Asks for no source locations. It does not reach clang.
pub const NO_LOCATIONS: &str = "-g0";

/// Says that nothing will be linked to the program, so that only what its kernels reach is wanted.
/// It does not reach clang.
pub const WHOLE_PROGRAM: &str = "-fwhole-program";

/// Asks for the program as it is written: every access and branch stays, and private arrays and
/// structs get their names.
pub const AS_WRITTEN: &str = "-disable-llvm-passes";

/// Asks for the variables and types of the source, for a debugger.
pub const DESCRIBED: &str = "-debug-info-kind=standalone";

/// Whether a command line gives the device an extension. It has all unless they are taken away.
pub fn offers(command_line: &[String], extension: &str) -> bool {
    let lists = command_line.iter().filter_map(|argument| argument.strip_prefix("-cl-ext="));
    let is_about = |change: &&str| change.get(1..).is_some_and(|it| it == "all" || it == extension);
    let last = lists.flat_map(|list| list.split(',')).rfind(is_about);
    last.is_none_or(|change| change.starts_with('+'))
}

/// The arguments for a request.
pub fn command_line(request: &Request) -> Vec<String> {
    let given = || request.arguments.iter().map(String::as_str);
    let mut line = FIXED.to_vec();
    if !given().any(|argument| argument == "-Werror") {
        line.extend(OLD_C);
    }
    let standard = given().filter_map(|argument| argument.strip_prefix("-cl-std=")).next_back();
    let standard = standard.unwrap_or("CL1.2").to_ascii_uppercase();
    if standard == "CL3.1" {
        line.extend(["-U__OPENCL_C_VERSION__", "-D__OPENCL_C_VERSION__=310"]);
    }
    if standard.starts_with("CLC++") {
        // Nothing could see their effects, and registering them takes function pointers.
        line.push("-fc++-static-destructors=none");
    }
    // Embedded headers lie over the working directory, and come before any other directory.
    if !request.headers.is_empty() {
        line.push("-I.");
    }
    line.extend(given().map(|argument| {
        if argument.eq_ignore_ascii_case("-cl-std=CL3.1") { "-cl-std=CL3.0" } else { argument }
    }));
    line.extend(["-I.", "-include", files::BASE_HEADER]);
    line.extend(["-x", if standard.starts_with("CLC++") { "clcpp" } else { "cl" }]);

    // clang passes over the extensions that it does not know.
    let lists = given().filter_map(|argument| argument.strip_prefix("-cl-ext="));
    let names = lists.flat_map(|list| list.split(',')).filter_map(|name| name.strip_prefix('+'));
    let extensions = names.filter(|name| name.starts_with("cl_"));
    let macros = extensions.map(|name| format!("-D{name}=1"));
    macros.chain(line.into_iter().map(String::from)).collect()
}
