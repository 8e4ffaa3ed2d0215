//! Runs the constructors of a C++ program's objects, once, before its first kernel.

use std::sync::{Arc, OnceLock};

use crate::launch::{Arguments, Dispatch, Kernel, LaunchError, Range, Threads};
use ferrocl_monitor::Report;

pub(crate) struct Constructors {
    kernels: Vec<Arc<Kernel>>,
    outcome: OnceLock<Result<(), LaunchError>>,
}

impl Constructors {
    /// `None` for a program that has none.
    pub fn new(kernels: Vec<Arc<Kernel>>) -> Option<Arc<Self>> {
        (!kernels.is_empty()).then(|| Arc::new(Self { kernels, outcome: OnceLock::new() }))
    }

    /// # Safety
    /// The constructors keep within the program's variables.
    pub unsafe fn run_once(
        &self,
        threads: &dyn Threads,
        report: &Report,
    ) -> Result<(), LaunchError> {
        let range = Range { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };
        let run = |kernel: &Arc<Kernel>| {
            let launch = Dispatch::new(&mut Arguments::new(Arc::clone(kernel)), &range, 1)?;
            // SAFETY: the caller's promise.
            unsafe { launch.run(threads, report) }
        };
        self.outcome.get_or_init(|| self.kernels.iter().try_for_each(run)).clone()
    }
}
