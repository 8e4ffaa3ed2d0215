//! A kernel's machine code, mapped into this process.

use std::mem::transmute;
use std::ops::Range;

use ferrocl_compiler::Relocatable;
use ferrocl_ir::{CompileError, abi};
use ferrocl_system::{log, settings};
use ferrocl_vectoriser::Layout;

use super::error::LaunchError;
use super::stubs::{self, Stubs};
use super::variables::Variables;

pub struct Code {
    mapped: ferrocl_loader::Code,
    pub layout: Layout,
    /// What its probes run, if it has any.
    pub(super) stubs: Option<Stubs>,
    _constants: Variables,
}

impl Code {
    /// Maps the code. It may run for as long as `program` lives.
    pub fn load(
        code: &Relocatable,
        name: std::fmt::Arguments,
        program: &Variables,
    ) -> Result<Self, LaunchError> {
        let constants = Variables::allocate(&code.constants).ok_or(LaunchError::OutOfMemory)?;
        let resolve = |symbol: &str| {
            let variable = program.address(symbol).or_else(|| constants.address(symbol));
            variable
                .or_else(|| ferrocl_support::lookup(symbol))
                .or_else(|| super::host::lookup(symbol))
                .or_else(|| ferrocl_monitor::lookup(symbol))
                .or_else(|| stubs::lookup(symbol))
        };
        let mut mapped = code.image.load(resolve).map_err(CompileError::system)?;
        mapped.describe_to_debuggers(&code.image, &name.to_string());
        if settings::get().perf_map
            && let Err(error) = mapped.add_to_perf_map(&name.to_string())
        {
            log!("cannot write the map for perf: {error}");
        }
        Ok(Self { mapped, layout: code.layout.clone(), stubs: None, _constants: constants })
    }

    /// Runs some tiles, as [`abi::Entry`] says.
    ///
    /// # Safety
    /// The code suits the launch, and has the memory and the stack that it needs.
    #[inline]
    pub unsafe fn call(
        &self,
        launch: &abi::Launch,
        [local, private]: [*mut u8; 2],
        tiles: Range<u64>,
    ) {
        let entry = self.mapped.entry();
        // SAFETY: both back ends give the entry of a lowered module, which has this signature.
        unsafe {
            match &self.stubs {
                None => transmute::<*const u8, abi::Entry>(entry)(
                    launch,
                    local,
                    private,
                    tiles.start,
                    tiles.end,
                ),
                Some(stubs) => stubs.call(entry, launch, [local, private], tiles),
            }
        }
    }
}
