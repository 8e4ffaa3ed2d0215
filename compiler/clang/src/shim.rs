//! The Rust side of `shim.cpp`, and the limits that it enforces.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender};

use ferrocl_llvm::{Context, Unit};
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};

use crate::arguments::{AS_WRITTEN, DESCRIBED, NO_LOCATIONS, WHOLE_PROGRAM};
use crate::extensions::{self, Parameter};
use crate::files::{Files, Node};
use crate::import::{Described, Origin};
use crate::{Output, arguments, import, tidy};

/// The most tokens, counting each macro that is expanded and its arguments at each level.
/// This stops macros that multiply without end.
const MAX_TOKENS: u64 = 4_000_000;

/// Each byte of the source and its headers allows this many more, so that long tables build.
const TOKENS_PER_BYTE: u64 = 4;

/// The most operators in one expression that are not set apart by brackets or commas.
const MAX_DEPTH: u64 = 16_000;

/// The stack that the parser may use, which bounds the nesting of statements and prefixes.
/// Near 8 MiB clang would move to a stack of its own.
const MAX_PARSER_STACK: u64 = 7 << 20;

/// Enough for the later phases to walk whatever the parser accepted. Little of it is ever touched.
pub const STACK_BYTES: usize = 256 << 20;

/// What diagnostics call the source.
const SOURCE_NAME: &CStr = c"<source>";

#[repr(C)]
struct Entry {
    kind: u32,
    identity: [u64; 2],
    text: *const u8,
    size: usize,
}

/// Adds a function with this result and these parameters to a lookup.
type AddOverload = unsafe extern "C" fn(*mut c_void, *const Parameter, usize);

#[repr(C)]
struct Host {
    state: *mut c_void,
    open: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> Entry,
    finish: unsafe extern "C" fn(*mut c_void, LLVMModuleRef, *const u8, usize, bool),
    declare: unsafe extern "C" fn(*mut c_void, *const u8, usize, *mut c_void, AddOverload),
    source_name: *const c_char,
    max_tokens: u64,
    tokens_per_byte: u64,
    max_depth: u64,
    max_parser_stack: u64,
    track_locations: bool,
    is_whole_program: bool,
}

/// One run of clang. It gives no output if its source never comes.
pub struct ClangRun {
    pub files: Files,
    pub command_line: Vec<String>,
    /// The source with a NUL at its end, which is asked for once the prelude is parsed.
    pub source: Option<Receiver<Vec<u8>>>,
    pub output: Option<Sender<Output>>,
    /// Whether the run starts before its request, and so must give up if the disk changes.
    pub is_ahead: bool,
}

unsafe extern "C" {
    fn ferrocl_clang_compile(
        host: *const Host,
        context: LLVMContextRef,
        arguments: *const *const c_char,
        count: usize,
    );

    fn ferrocl_clang_describe(
        module: LLVMModuleRef,
        state: *mut c_void,
        finish: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    );
}

/// What clang's debug metadata says about a module.
///
/// # Safety
/// The module is live.
unsafe fn describe(module: LLVMModuleRef) -> Described {
    unsafe extern "C" fn keep(state: *mut c_void, text: *const u8, size: usize) {
        // SAFETY: the shim passes back the state that it was given, and a string of its own.
        unsafe { (*state.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(text, size)) }
    }
    let mut text = Vec::<u8>::new();
    // SAFETY: the caller's promise.
    unsafe { ferrocl_clang_describe(module, (&raw mut text).cast(), keep) };
    serde_json::from_slice(&text).expect("the shim writes this form")
}

unsafe extern "C" fn open(state: *mut c_void, path: *const u8, size: usize) -> Entry {
    // SAFETY: the shim passes back the state that it was given, and a string of its own.
    let (run, name) =
        unsafe { (&mut *state.cast::<ClangRun>(), std::slice::from_raw_parts(path, size)) };
    let path = Path::new(OsStr::from_bytes(name));
    if let Some(source) = run.source.take_if(|_| name == SOURCE_NAME.to_bytes()) {
        match source.recv() {
            Ok(text) if !run.is_ahead || run.files.are_current() => {
                run.files.embed(path, text.into())
            }
            _ => run.output = None,
        }
    }
    let (kind, identity, text) = match run.files.open(path) {
        Node::Missing => (0, [0; 2], &b"\0"[..]),
        Node::Directory { identity } => (1, *identity, &b"\0"[..]),
        Node::File { identity, text } => (2, *identity, &text[..]),
    };
    Entry { kind, identity, text: text.as_ptr(), size: text.len() - 1 }
}

unsafe extern "C" fn declare(
    state: *mut c_void,
    name: *const u8,
    size: usize,
    lookup: *mut c_void,
    add: AddOverload,
) {
    // SAFETY: as in `open`.
    let (run, name) =
        unsafe { (&*state.cast::<ClangRun>(), std::slice::from_raw_parts(name, size)) };
    let offers = |extension: &str| arguments::offers(&run.command_line, extension);
    for signature in extensions::overloads(&String::from_utf8_lossy(name), &offers) {
        // SAFETY: the lookup is the shim's own, and the pointer and length are those of a vector.
        unsafe { add(lookup, signature.as_ptr(), signature.len()) }
    }
}

unsafe extern "C" fn finish(
    state: *mut c_void,
    module: LLVMModuleRef,
    log: *const u8,
    size: usize,
    uses_time: bool,
) {
    // SAFETY: as in `open`.
    let (run, log) =
        unsafe { (&mut *state.cast::<ClangRun>(), std::slice::from_raw_parts(log, size)) };
    let Some(sender) = run.output.take() else { return };
    let mut output =
        Output { log: String::from_utf8_lossy(log).into(), uses_time, ..Output::default() };
    run.files.report(&mut output);
    if !module.is_null() {
        // SAFETY: clang has given the module up, and its context lives until clang returns.
        let unit = unsafe { Unit::new(module) };
        let is_as_written = run.command_line.iter().any(|it| it == AS_WRITTEN);
        let is_described = run.command_line.iter().any(|it| it == DESCRIBED);
        // SAFETY: as for the unit.
        let described = || is_described.then(|| unsafe { describe(module) });
        match catch_unwind(AssertUnwindSafe(|| {
            tidy::prepare(unit, is_as_written)?;
            // What our IR cannot say may be gone once LLVM has simplified it.
            if is_as_written
                && let Ok(module) = import::module(unit, Origin::AsWritten, described())
            {
                return Ok(module);
            }
            tidy::simplify(unit)?;
            import::module(unit, Origin::Simplified, described())
        })) {
            Ok(Ok(module)) => output.module = Some(module),
            Ok(Err(error)) => output.log += &format!("{error}\n"),
            Err(_) => output.log += "error: the importer failed, which is a bug in Ferrocl\n",
        }
    }
    // Nobody listens if the run was started ahead in vain.
    sender.send(output).ok();
}

impl ClangRun {
    /// Needs a stack of [`STACK_BYTES`].
    pub fn run(mut self) {
        let passed = self
            .command_line
            .iter()
            .filter(|it| ![NO_LOCATIONS, WHOLE_PROGRAM].contains(&it.as_str()));
        let Ok(passed) = passed.map(|it| CString::new(it.as_str())).collect::<Result<Vec<_>, _>>()
        else {
            self.output.and_then(|it| it.send(Output::failure("an option holds a NUL")).ok());
            return;
        };
        let pointers: Vec<_> = passed.iter().map(|argument| argument.as_ptr()).collect();
        let sets_own_level = |it: &String| [NO_LOCATIONS, DESCRIBED].contains(&it.as_str());
        let track_locations = !self.command_line.iter().any(sets_own_level);
        let is_whole_program = self.command_line.iter().any(|it| it == WHOLE_PROGRAM);
        let host = Host {
            state: (&raw mut self).cast(),
            open,
            finish,
            declare,
            source_name: SOURCE_NAME.as_ptr(),
            max_tokens: MAX_TOKENS,
            tokens_per_byte: TOKENS_PER_BYTE,
            max_depth: MAX_DEPTH,
            max_parser_stack: MAX_PARSER_STACK,
            track_locations,
            is_whole_program,
        };
        let context = Context::new();
        // SAFETY: every pointer outlives the call.
        unsafe {
            ferrocl_clang_compile(&raw const host, context.raw(), pointers.as_ptr(), pointers.len())
        }
    }
}
