//! Joins what `debug.cpp` says about a module to the IR that is made of it.

use ferrocl_ir::debug::{DebugInfo, Home, SourceFunction};
use ferrocl_ir::{Function, Value};
use rustc_hash::FxHashMap;
use serde::Deserialize;

/// In place of a symbol, a home may be one of these and the name of a value of LLVM. That is the
/// address of the variable, or else of a pointer to it.
const AT_VALUE: &str = "%";
const THROUGH_VALUE: &str = "*";

#[derive(Deserialize)]
pub struct Described {
    /// The names of the files that the locations in `info` refer to.
    pub files: Vec<String>,
    pub info: DebugInfo,
}

/// Replaces the names of LLVM's values by slots and parameters, and drops the variables that are
/// in neither. `values` has what each name was translated to.
pub fn find_homes(
    source: &mut SourceFunction,
    function: &Function,
    values: &FxHashMap<String, Value>,
) {
    let homes = Home::of_values(function);
    let home_of = |name: &str| homes.get(values.get(name)?);
    source.variables.retain_mut(|variable| {
        let Home::Variable(name) = &variable.home else { return true };
        let home = match name.split_at_checked(1) {
            Some((AT_VALUE, name)) => home_of(name).cloned(),
            Some((THROUGH_VALUE, name)) => home_of(name).and_then(Home::pointee),
            _ => return true,
        };
        home.map(|home| variable.home = home).is_some()
    });
}
