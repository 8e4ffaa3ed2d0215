//! The source files and scopes that debug instructions name.

use crate::binary::{Id, Instruction};
use crate::declarations::{DebugInstruction, Declarations};

impl Declarations<'_> {
    /// Debug instructions may refer to later ones, so this runs when all else has been read.
    /// They only describe the program, and a malformed one is ignored.
    pub(super) fn read_debug_information(&mut self, all: &[Instruction]) {
        for source in all {
            if let Some(DebugInstruction::Source(name)) = self.debug_instruction(source)
                && let Some(name) = self.strings.get(&name).cloned()
            {
                self.strings.insert(source.result, name);
            }
        }
        for source in all {
            match self.debug_instruction(source) {
                Some(DebugInstruction::Line(position)) => self.add_file(position.file),
                Some(DebugInstruction::ScopeDefinition(position)) => {
                    self.add_file(position.file);
                    let location = self.location(position);
                    self.scopes.extend(location.map(|location| (source.result, location)));
                }
                _ => {}
            }
        }
    }

    fn add_file(&mut self, id: Id) {
        let Some(name) = self.strings.get(&id).filter(|_| !self.files.contains_key(&id)) else {
            return;
        };
        let files = &mut self.module.files;
        let known = files.iter().position(|file| file == name);
        if let Ok(index) = known.unwrap_or(files.len()).try_into() {
            files.extend(known.is_none().then(|| name.clone()));
            self.files.insert(id, index);
        }
    }
}
