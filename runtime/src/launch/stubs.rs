//! The line stubs of a kernel that has probes: mapped, shown to debuggers, and run by those probes.

use std::cell::Cell;
use std::ops::Range;
use std::path::{self, Path, PathBuf};

use ferrocl_debug::{Plan, Probe, Surroundings};
use ferrocl_ir::{CompileError, Module, SourceFile, abi};
use ferrocl_loader::Image;
use ferrocl_system::cpu::stubs::{self, Call, Record};
use ferrocl_system::{debugger, settings};

use super::variables::Variables;

/// What a debugger calls the text that a program was made from, unless `-s` names it.
const STRINGS_NAME: &str = "source.cl";

thread_local!(static CALL: Cell<*const Call> = const { Cell::new(std::ptr::null()) });

pub struct Stubs {
    mapped: ferrocl_loader::Code,
    record_bytes: usize,
}

/// The file of this name if there is one, and otherwise a copy of the text that the program holds.
fn listed_path(SourceFile { name, text }: SourceFile) -> PathBuf {
    let is_strings = name == ferrocl_compiler::SOURCE_NAME || name.is_empty();
    let name = Path::new(if is_strings { STRINGS_NAME } else { name });
    if let Some(text) = text.filter(|_| is_strings || !name.is_file()) {
        match debugger::write_source(name, text) {
            Ok(copy) => return copy,
            Err(error) => settings::write_line(format_args!(
                "a debugger cannot list {}: {error}",
                name.display()
            )),
        }
    }
    path::absolute(name).unwrap_or_else(|_| name.into())
}

impl Stubs {
    pub fn load(
        plan: &Plan,
        program: &Module,
        variables: &Variables,
    ) -> Result<Self, CompileError> {
        let image = Image { bytes: plan.code(), functions: plan.symbols(), ..Image::default() };
        let mut mapped = image.load(|_| None).map_err(CompileError::system)?;
        let file = |index| program.file(index).unwrap_or(SourceFile { name: "", text: None });
        let surroundings = Surroundings {
            start: mapped.entry().addr() as u64,
            path: &|index| listed_path(file(index)).to_string_lossy().into_owned(),
            address: &|name| variables.address(name),
            knows_opencl: debugger::is_gdb(),
        };
        let debug = program.debug.clone().unwrap_or_default();
        let dwarf = ferrocl_debug::dwarf(plan, &debug, surroundings).map_err(CompileError::bug)?;
        mapped.describe_with_dwarf(&image, &dwarf);
        Ok(Self { mapped, record_bytes: plan.record_bytes as usize })
    }

    /// Calls an entry function whose probes run these stubs.
    ///
    /// # Safety
    /// It is safe to call with these arguments, and the stack has room for a group's records.
    pub unsafe fn call(
        &self,
        entry: *const u8,
        launch: &abi::Launch,
        [local, private]: [*mut u8; 2],
        tiles: Range<u64>,
    ) {
        let items = launch.tile_size.iter().product::<u64>() as usize;
        let mut call = Call::new(entry, self.mapped.entry(), self.record_bytes, items);
        let (call, launch) = (&raw mut call, std::ptr::from_ref(launch).cast());
        // A check may leave the kernel past this frame, so nothing is put back. Only probes read it.
        CALL.set(call);
        // SAFETY: the caller's promise.
        unsafe { stubs::call_kernel(launch, local, private, tiles.start, tiles.end, call) }
    }
}

unsafe extern "C" fn begin(
    item: usize,
    global_x: u64,
    global_y: u64,
    global_z: u64,
    local_x: u64,
    local_y: u64,
    local_z: u64,
    group_x: u64,
    group_y: u64,
    group_z: u64,
) -> *mut Record {
    let ids = [global_x, global_y, global_z, local_x, local_y, local_z, group_x, group_y, group_z];
    // SAFETY: code with probes runs only through `Stubs::call`, and its tiles are its groups.
    unsafe { (*CALL.get()).begin(item, ids) }
}

/// The address of a probe.
pub fn lookup(symbol: &str) -> Option<usize> {
    let function = match Probe::of_symbol(symbol)? {
        Probe::Begin => begin as *const (),
        Probe::Enter => Record::enter as *const (),
        Probe::Line => Record::line as *const (),
        Probe::Leave => Record::leave as *const (),
        Probe::Keep => Record::keep as *const (),
    };
    Some(function as usize)
}
