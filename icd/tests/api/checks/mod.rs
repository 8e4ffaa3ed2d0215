//! Checked mode, the time limit and coverage. Settings are read once, so each test runs again in
//! processes of its own.

mod corpus;
mod coverage;
mod memory;
mod order;
mod reports;
mod timeout;

use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use crate::harness::*;

/// A rig whose context keeps the reports that its callback is given.
struct Checked {
    rig: Rig,
    reports: Box<Mutex<Vec<String>>>,
}

impl Checked {
    fn new() -> Self {
        unsafe extern "C" fn keep(
            text: *const c_char,
            _: *const c_void,
            _: usize,
            data: *mut c_void,
        ) {
            // SAFETY: the text is a C string, and the list outlives the context.
            let (text, reports) =
                unsafe { (CStr::from_ptr(text), &*data.cast::<Mutex<Vec<String>>>()) };
            reports.lock().unwrap().push(text.to_string_lossy().into());
        }
        let (device, reports) = (Rig::new().device, Box::<Mutex<Vec<String>>>::default());
        let data = std::ptr::from_ref(&*reports).cast_mut().cast();
        let context =
            cl_create!(clCreateContext(null(), 1, &device.raw, Some(keep), data)).unwrap();
        let queue = cl_create!(clCreateCommandQueue(context, device.raw, 0)).unwrap();
        Self {
            rig: Rig { queue: Owned::queue(queue), context: Owned::context(context), device },
            reports,
        }
    }

    /// Takes the reports so far.
    fn reports(&self) -> Vec<String> {
        std::mem::take(&mut self.reports.lock().unwrap())
    }
}

/// Runs the calling test again with these settings, and gives its standard output and error.
fn rerun(settings: &[(&str, &str)]) -> (String, String) {
    let output = in_own_process(settings, || unreachable!("a child runs no children")).unwrap();
    [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap()).into()
}

/// Runs `body` with one setting, in a process for each tier. Gives what those wrote to standard error.
fn in_each_tier(setting: (&str, &str), body: impl FnOnce(Checked)) -> Vec<String> {
    if is_child() {
        body(Checked::new());
        return Vec::new();
    }
    ["cranelift", "llvm"].map(|tier| rerun(&[("FERROCL_TIER", tier), setting]).1).into()
}

/// Launches a kernel whose arguments are set, and gives the status that its event ends with.
fn outcome(rig: &Rig, kernel: &Owned, global: &[usize], local: &[usize]) -> cl_int {
    let event = rig.launch(kernel, &[], global, local).unwrap();
    rig.finish();
    status_of(&event)
}

/// A buffer that nothing has written.
fn fresh(rig: &Rig, bytes: usize) -> Owned {
    Owned::memory(cl_create!(clCreateBuffer(rig.context.raw, 0, bytes, null_mut())).unwrap())
}
