//! The source files, scopes, inlined calls and parameters that debug instructions name.

use ferrocl_ir::Location;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use crate::binary::{Id, Instruction};
use crate::declarations::{DebugInstruction, Declarations};
use crate::locations;

impl Declarations<'_> {
    /// Debug instructions may refer to later ones, so this runs when all else has been read.
    /// They only describe the program, and a malformed one is ignored.
    pub(super) fn read_debug_information(&mut self, all: &[Instruction]) {
        let names = all.iter().filter_map(|source| match self.debug_instruction(source)? {
            DebugInstruction::Source(name) => Some((source.result, name)),
            _ => None,
        });
        let names: FxHashMap<Id, Id> = names.collect();
        for source in all {
            let (position, is_scope) = match self.debug_instruction(source) {
                Some(DebugInstruction::Line(position)) => (position, false),
                Some(DebugInstruction::ScopeDefinition(position)) => (position, true),
                _ => continue,
            };
            let name = names.get(&position.file).copied().unwrap_or(position.file);
            if let Some(index) = self.file_index(name) {
                self.files.insert(position.file, index);
            }
            if is_scope && let Some(location) = self.location(position) {
                self.scopes.insert(source.result, location);
            }
        }
        self.read_inlined_calls(all);
        self.name_parameters(all);
    }

    /// A call is declared after the one that it was inlined with.
    fn read_inlined_calls(&mut self, all: &[Instruction]) {
        for source in all {
            let Some(DebugInstruction::InlinedCall { scope, line, column, outer }) =
                self.debug_instruction(source)
            else {
                continue;
            };
            let own = self.scopes.get(&scope);
            let own = own.map(|&start| Location { line, column: column as u16, ..start });
            let outer = || self.user_calls.get(&outer?).copied();
            if let Some(location) = own.filter(|&own| self.is_users(own)).or_else(outer) {
                self.user_calls.insert(source.result, location);
            }
        }
    }

    /// Gives the parameters that have no `OpName` their names in the source. Without optimisation,
    /// the name belongs to a variable in which the parameter is stored.
    fn name_parameters(&mut self, all: &[Instruction]) {
        // The parameter that each id is or holds, and the pointer that each cast is of.
        let (mut parameters, mut casts) = (FxHashMap::default(), FxHashMap::default());
        let (mut names, mut is_inlined) = (FxHashMap::default(), false);
        for source in all {
            let uncast = |id| casts.get(&id).copied().unwrap_or(id);
            match (self.debug_instruction(source), source.op, source.operands) {
                (None, Op::FunctionParameter, _) => {
                    _ = parameters.insert(source.result, source.result)
                }
                // The rest serves only modules that name some parameter.
                (None, ..) if names.is_empty() => {}
                (None, Op::PtrCastToGeneric | Op::Bitcast, &[pointer]) => {
                    casts.insert(source.result, uncast(pointer));
                }
                (None, Op::Store, &[address, value, ..])
                    if parameters.get(&value) == Some(&value) =>
                {
                    parameters.entry(uncast(address)).or_insert(value);
                }
                (Some(DebugInstruction::Parameter(name)), ..) => {
                    _ = names.insert(source.result, name)
                }
                (Some(DebugInstruction::Scope { call, .. }), ..) => is_inlined = call.is_some(),
                (Some(DebugInstruction::Binding { variable, value }), ..) if !is_inlined => {
                    let name = names.get(&variable).and_then(|name| self.strings.get(name));
                    if let Some((&parameter, name)) = parameters.get(&uncast(value)).zip(name) {
                        // DPC++ names a kernel's arguments after what its lambda captures.
                        let name = name.trim_start_matches("_arg_").to_owned();
                        self.names.entry(parameter).or_insert(name);
                    }
                }
                _ => {}
            }
        }
    }

    /// Adds the file that a string names to the module, unless it is there already.
    fn file_index(&mut self, name: Id) -> Option<u16> {
        if let Some(&index) = self.files.get(&name) {
            return Some(index);
        }
        let index = self.module.files.len().try_into().ok()?;
        let path = self.strings.get(&name)?;
        self.system_files.extend(locations::is_system_header(path).then_some(index));
        self.module.files.push(path.clone());
        self.files.insert(name, index);
        Some(index)
    }
}
