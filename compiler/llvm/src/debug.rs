//! Just enough debug information to carry source locations through LLVM's passes.

use ferrocl_ir::Location;
use llvm_sys::core::LLVMSetCurrentDebugLocation2;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use rustc_hash::FxHashMap;

use crate::builder::Builder;
use crate::handle::{UNNAMED, Val};

/// A file is named by its index, in decimal, which is how the importer reads it back.
pub struct DebugInfo<'b> {
    instructions: &'b Builder<'b>,
    builder: LLVMDIBuilderRef,
    function: LLVMMetadataRef,
    /// The current function's scope in each file.
    scopes: FxHashMap<u16, LLVMMetadataRef>,
}

impl<'b> DebugInfo<'b> {
    pub fn new(instructions: &'b Builder<'b>) -> Self {
        let builder = llvm!(LLVMCreateDIBuilder(instructions.raw()));
        let info = Self {
            instructions,
            builder,
            function: std::ptr::null_mut(),
            scopes: FxHashMap::default(),
        };
        let language = LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC99;
        let kind = LLVMDWARFEmissionKind::LLVMDWARFEmissionKindLineTablesOnly;
        llvm!(LLVMDIBuilderCreateCompileUnit(
            builder,
            language,
            info.file(0),
            UNNAMED,
            0,
            1,
            UNNAMED,
            0,
            0,
            UNNAMED,
            0,
            kind,
            0,
            0,
            0,
            UNNAMED,
            0,
            UNNAMED,
            0,
        ));
        info
    }

    pub fn start_function(&mut self, function: Val) {
        let file = self.file(0);
        self.scopes.clear();
        llvm! {
            let ty = LLVMDIBuilderCreateSubroutineType(self.builder, file, std::ptr::null_mut(), 0, 0);
            self.function = LLVMDIBuilderCreateFunction(
                self.builder, file, UNNAMED, 0, UNNAMED, 0, file, 0, ty, 0, 1, 0, 0, 1,
            );
            LLVMSetSubprogram(function.function(), self.function);
        }
        self.set_location(Location::default());
    }

    /// Sets the location of the instructions that follow.
    pub fn set_location(&mut self, location: Location) {
        assert!(!self.function.is_null(), "a location is within a function");
        if !self.scopes.contains_key(&location.file) {
            let file = self.file(location.file);
            let scope =
                llvm!(LLVMDIBuilderCreateLexicalBlockFile(self.builder, self.function, file, 0));
            self.scopes.insert(location.file, scope);
        }
        let (scope, column) = (self.scopes[&location.file], location.column.into());
        llvm! {
            let location = LLVMDIBuilderCreateDebugLocation(
                self.instructions.context(), location.line, column, scope, std::ptr::null_mut(),
            );
            LLVMSetCurrentDebugLocation2(self.instructions.raw, location);
        }
    }

    fn file(&self, index: u16) -> LLVMMetadataRef {
        let name = index.to_string();
        llvm!(LLVMDIBuilderCreateFile(self.builder, name.as_ptr().cast(), name.len(), UNNAMED, 0))
    }
}

impl Drop for DebugInfo<'_> {
    fn drop(&mut self) {
        llvm! {
            LLVMDIBuilderFinalize(self.builder);
            LLVMDisposeDIBuilder(self.builder);
        }
    }
}
