//! The Rust side of `shim.cpp`, and the limits that it enforces.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};

use crate::files::{Files, Node, terminated};
use crate::llvm::{Context, Unit};
use crate::{Output, Request, arguments};

/// The most tokens after macro expansion, counting those of macro arguments at each level.
const MAX_TOKENS: u64 = 16 << 20;

/// The most operators in one expression that are not set apart by brackets or commas.
const MAX_DEPTH: u64 = 16_000;

/// The stack that the parser may use, which bounds the nesting of statements and prefixes.
const MAX_PARSER_STACK: u64 = 32 << 20;

/// Enough for the later phases to walk whatever the parser accepted. Little of it is ever touched.
pub const STACK_BYTES: usize = 256 << 20;

#[repr(C)]
struct Entry {
    kind: u32,
    identity: [u64; 2],
    text: *const u8,
    size: usize,
}

#[repr(C)]
struct Host {
    state: *mut c_void,
    open: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> Entry,
    log: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    max_tokens: u64,
    max_depth: u64,
    max_parser_stack: u64,
    track_locations: bool,
    uses_time: bool,
}

struct State {
    files: Files,
    log: String,
}

unsafe extern "C" {
    fn ferrocl_clang_compile(
        host: *mut Host,
        context: LLVMContextRef,
        arguments: *const *const c_char,
        count: usize,
        source: *const u8,
        size: usize,
    ) -> LLVMModuleRef;
}

unsafe extern "C" fn open(state: *mut c_void, path: *const u8, size: usize) -> Entry {
    // SAFETY: the shim passes back the state that `run` gave it, and a string of its own.
    let (state, path) =
        unsafe { (&mut *state.cast::<State>(), std::slice::from_raw_parts(path, size)) };
    let (kind, identity, text) = match state.files.open(Path::new(OsStr::from_bytes(path))) {
        Node::Missing => (0, [0; 2], &b"\0"[..]),
        Node::Directory { identity } => (1, *identity, &b"\0"[..]),
        Node::File { identity, text } => (2, *identity, text.with_nul()),
    };
    Entry { kind, identity, text: text.as_ptr(), size: text.len() - 1 }
}

unsafe extern "C" fn log(state: *mut c_void, text: *const u8, size: usize) {
    // SAFETY: as in `open`.
    let (state, text) =
        unsafe { (&mut *state.cast::<State>(), std::slice::from_raw_parts(text, size)) };
    state.log += &String::from_utf8_lossy(text);
}

/// Runs clang on a stack of [`STACK_BYTES`]. The output has everything but its module.
pub fn run<'c>(context: &'c Context, request: &Request) -> (Option<Unit<'c>>, Output) {
    let line = arguments::command_line(request).into_iter().map(CString::new);
    let Ok(line) = line.collect::<Result<Vec<_>, _>>() else {
        return (
            None,
            Output { log: "error: an option holds a NUL\n".into(), ..Output::default() },
        );
    };
    let pointers: Vec<_> = line.iter().map(|argument| argument.as_ptr()).collect();
    let source = terminated(request.source);
    let mut state = State { files: Files::new(request), log: String::new() };
    let mut host = Host {
        state: (&raw mut state).cast(),
        open,
        log,
        max_tokens: MAX_TOKENS,
        max_depth: MAX_DEPTH,
        max_parser_stack: MAX_PARSER_STACK,
        track_locations: !request.arguments.iter().any(|given| given == arguments::NO_LOCATIONS),
        uses_time: false,
    };
    // SAFETY: every pointer outlives the call, the source ends in a NUL that its size leaves out,
    // and the context owns the module that comes back.
    let unit = unsafe {
        let module = ferrocl_clang_compile(
            &raw mut host,
            context.raw(),
            pointers.as_ptr(),
            pointers.len(),
            source.as_ptr(),
            source.len() - 1,
        );
        (!module.is_null()).then(|| Unit::new(module))
    };
    let mut output = Output { log: state.log, uses_time: host.uses_time, ..Output::default() };
    state.files.report(&mut output);
    (unit, output)
}
