//! `cl_intel_global_variable_access`: copies between the host and a program's global variables.

use std::ffi::CStr;

use ferrocl_runtime::Scheduler;
use ferrocl_runtime::program::Program;

use super::prelude::*;

/// The headers do not have this extension.
const READ_COMMAND: cl_command_type = 0x418E;
const WRITE_COMMAND: cl_command_type = 0x418F;

type Declaration = Option<
    unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut c_void,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int,
>;

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clEnqueueReadGlobalVariableINTEL as Declaration,
    clEnqueueWriteGlobalVariableINTEL as Declaration,
];

unsafe fn transfer(
    submission: Submission,
    command_type: cl_command_type,
    (program, name): (Handle<Program>, *const c_char),
    (offset, size): (usize, usize),
    host: *mut c_void,
) -> Result<()> {
    let program = program.get()?;
    check_context("program", &program.context, submission.context())?;
    ensure!(!name.is_null(), InvalidValue, "name is NULL");
    ensure!(!host.is_null(), InvalidValue, "ptr is NULL");
    let (executable, name) =
        (program.executable(&submission.queue.device)?, CStr::from_ptr(name).to_string_lossy());
    let variable = executable.global_variable(&name).ok_or_else(|| {
        error!(InvalidArgValue, "name '{name}' is no global variable that the host may access")
    })?;
    ensure!(
        offset.checked_add(size).is_some_and(|end| end <= variable.len()),
        InvalidValue,
        "offset ({offset}) and size ({size}) reach past the {} bytes of '{name}'",
        variable.len()
    );
    let (device, host) = (variable.start + offset, host.expose_provenance());
    let (from, to) = if command_type == READ_COMMAND { (device, host) } else { (host, device) };
    submission.enqueue(command_type, move |_: &Scheduler| {
        let _owner = &executable;
        let [from, to] = [from, to].map(std::ptr::with_exposed_provenance_mut::<u8>);
        // SAFETY: the executable owns the variable, and the application keeps its own memory
        // valid until the command has run.
        unsafe { std::ptr::copy(from, to, size) };
        Ok(())
    })
}

macro_rules! transfers {
    ($($function:ident: $command_type:ident),*) => {$(
        unsafe extern "C" fn $function(
            queue: Handle<Queue>,
            program: Handle<Program>,
            name: *const c_char,
            blocking: cl_bool,
            size: usize,
            offset: usize,
            host: *mut c_void,
            wait_count: cl_uint,
            wait_list: *const Handle<Event>,
            event: *mut cl_event,
        ) -> cl_int {
            status(stringify!($function), queue, || {
                let submission = Submission::new(queue, wait_count, wait_list, event)?;
                let submission = submission.blocking(blocking);
                transfer(submission, $command_type, (program, name), (offset, size), host)
            })
        }
    )*};
}
transfers!(clEnqueueReadGlobalVariableINTEL: READ_COMMAND, clEnqueueWriteGlobalVariableINTEL: WRITE_COMMAND);
