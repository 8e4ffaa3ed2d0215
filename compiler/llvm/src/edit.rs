//! Edits that free or move objects. Each takes a whole batch, since handles expire after it.

use llvm_sys::core::*;
use rustc_hash::FxHashSet;

use crate::attribute::Attribute;
use crate::builder::Builder;
use crate::handle::{BasicBlock, Epoch, UNNAMED, Val};
use crate::unit::Unit;

impl Unit<'_> {
    /// Deletes instructions. Any use that is left becomes poison.
    pub fn delete(self, instructions: impl IntoIterator<Item = Val>) {
        let mut seen = FxHashSet::default();
        let doomed: Vec<_> = instructions.into_iter().filter(|&it| seen.insert(it)).collect();
        for instruction in doomed.iter().filter(|instruction| instruction.has_uses()) {
            instruction.replace_uses(instruction.ty().poison());
        }
        let doomed: Vec<_> = doomed.into_iter().map(Val::instruction).collect();
        Epoch::advance();
        doomed
            .into_iter()
            .for_each(|instruction| llvm!(LLVMInstructionEraseFromParent(instruction)));
    }

    /// Deletes the first function of each pair, whose users get the second instead.
    pub fn replace_functions(self, pairs: &[(Val, Val)]) {
        let old: FxHashSet<_> = pairs.iter().map(|pair| pair.0).collect();
        assert!(old.len() == pairs.len(), "a function is replaced twice");
        assert!(pairs.iter().all(|(first, new)| !old.contains(new) && first.ty() == new.ty()));
        let pairs: Vec<_> =
            pairs.iter().map(|(old, new)| (old.function(), new.function())).collect();
        Epoch::advance();
        for (old, new) in pairs {
            llvm!(LLVMReplaceAllUsesWith(old, new));
            llvm!(LLVMDeleteFunction(old));
        }
    }

    /// Replaces each instruction by a call, on its operands, of the named function with no effect.
    pub fn replace_by_calls(self, instructions: &[(Val, String)]) {
        let builder = Builder::new(self);
        for (instruction, name) in instructions {
            let arguments: Vec<_> = instruction.operands().collect();
            let callee = self.function(name).unwrap_or_else(|| {
                let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
                let callee = self.add_function(name, instruction.ty().function(&types));
                callee.set_attributes(&[
                    Attribute::NoMemory,
                    Attribute::NoUnwind,
                    Attribute::WillReturn,
                ]);
                callee
            });
            builder.position_before(*instruction);
            instruction.replace_uses(builder.call(callee, &arguments, instruction.ty()));
        }
        self.delete(instructions.iter().map(|pair| pair.0));
    }

    /// Moves each run of instructions, which then starts its block, into a new block before that.
    /// LLVM does not merge the blocks again.
    pub fn cut_off(self, heads: &[&[Val]]) {
        /// Other builders may be positioned at what is moved, also if a check fails on the way.
        struct Expire;
        impl Drop for Expire {
            fn drop(&mut self) {
                Epoch::advance();
            }
        }
        let (builder, _expire) = (Builder::new(self), Expire);
        for head in heads {
            let rest = head[0].block();
            let terminator = rest.terminator();
            assert!(head.iter().all(|&it| it.block() == rest && it != terminator));
            llvm! {
                let first = LLVMInsertBasicBlockInContext(self.context(), rest.raw(), UNNAMED);
                // Without its terminator, a block's edges in can be moved while its edges out stay.
                LLVMInstructionRemoveFromParent(terminator.raw());
                LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(rest.raw()), LLVMBasicBlockAsValue(first));
                builder.position_at_end(rest);
                LLVMInsertIntoBuilder(builder.raw, terminator.raw());
                builder.position_at_end(BasicBlock::new(first));
                for instruction in *head {
                    LLVMInstructionRemoveFromParent(instruction.raw());
                    LLVMInsertIntoBuilder(builder.raw, instruction.raw());
                }
                builder.jump(rest);
                // A block whose address has been asked for is never merged again.
                LLVMBlockAddress(LLVMGetBasicBlockParent(rest.raw()), rest.raw());
            }
        }
    }
}
