//! Lays compiled functions out in one image, and settles the calls between them.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::{Context, FinalizedRelocTarget};
use ferrocl_cpu::linking::CALL;
use ferrocl_ir::{CompileError, Name};
use ferrocl_loader::{Image, Relocation};
use rustc_hash::FxHashMap;

use crate::too_large;

const FUNCTION_ALIGN: usize = 32;

#[derive(Default)]
pub(crate) struct Linker {
    image: Image,
    functions: FxHashMap<Name, usize>,
    /// The offset, callee and addend of each call within the image.
    calls: Vec<(usize, Name, i64)>,
}

impl Linker {
    /// Adds the function just compiled, whose external names are indices into `symbols`.
    pub fn add(
        &mut self,
        name: &Name,
        context: &Context,
        symbols: &[Name],
    ) -> Result<(), CompileError> {
        let code = context.compiled_code().expect("the function has been compiled");
        let align = FUNCTION_ALIGN.max(code.buffer.alignment as usize);
        let start = self.image.append(code.code_buffer(), align);
        self.functions.insert(name.clone(), start);
        self.image.functions.push((name.to_string(), start..self.image.bytes.len()));
        for relocation in code.buffer.relocs() {
            let unexpected = || CompileError::bug(format!("unexpected {relocation:?}"));
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target
            else {
                return Err(unexpected());
            };
            let symbol = &symbols[context.func.params.user_named_funcs()[name].index as usize];
            let (offset, addend) = (start + relocation.offset as usize, relocation.addend);
            match relocation.kind {
                Reloc::Abs8 => {
                    let symbol = Some(symbol.to_string());
                    self.image.relocations.push(Relocation { offset, symbol, addend });
                }
                // Only calls within the module are near.
                _ => self.calls.push((offset, symbol.clone(), addend)),
            }
        }
        Ok(())
    }

    pub fn finish(mut self, entry: &str) -> Result<Image, CompileError> {
        for (offset, callee, addend) in self.calls {
            let target = self.functions[&callee] as i64 + addend;
            self.image.patch(CALL, offset, target).ok_or_else(too_large)?;
        }
        let missing = || CompileError::bug(format!("no function `{entry}`"));
        self.image.entry = *self.functions.get(entry).ok_or_else(missing)?;
        Ok(self.image)
    }
}
