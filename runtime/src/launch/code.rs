//! A kernel's machine code, mapped into this process.

use ferrocl_compiler::Relocatable;
use ferrocl_ir::{CompileError, abi};
use ferrocl_system::{log, settings};
use ferrocl_vectoriser::Layout;

use super::error::LaunchError;
use super::variables::Variables;

pub struct Code {
    mapped: ferrocl_loader::Code,
    pub layout: Layout,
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
        };
        let mut mapped = code.image.load(resolve).map_err(CompileError::system)?;
        mapped.describe_to_debuggers(&code.image, &name.to_string());
        if settings::get().perf_map
            && let Err(error) = mapped.add_to_perf_map(&name.to_string())
        {
            log!("cannot write the map for perf: {error}");
        }
        Ok(Self { mapped, layout: code.layout.clone(), _constants: constants })
    }

    pub fn entry(&self) -> abi::Entry {
        // SAFETY: both back ends give the entry of a lowered module, which has this signature.
        unsafe { std::mem::transmute::<*const u8, abi::Entry>(self.mapped.entry()) }
    }
}
