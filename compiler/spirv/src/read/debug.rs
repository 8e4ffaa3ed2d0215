//! The source files and scopes that debug instructions name.

use rustc_hash::FxHashMap;

use crate::binary::{Id, Instruction};
use crate::declarations::{DebugInstruction, Declarations};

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
    }

    /// Adds the file that a string names to the module, unless it is there already.
    fn file_index(&mut self, name: Id) -> Option<u16> {
        if let Some(&index) = self.files.get(&name) {
            return Some(index);
        }
        let index = self.module.files.len().try_into().ok()?;
        self.module.files.push(self.strings.get(&name)?.clone());
        self.files.insert(name, index);
        Some(index)
    }
}
