//! Reads everything outside the bodies of functions into [`Declarations`].

mod constants;
mod debug;
mod types;
mod variables;

use std::cell::Cell;

use ferrocl_idioms::blocks;
use ferrocl_ir::{Linkage, Name};
use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionMode, ExecutionModel, LinkageType, MemoryModel, Op,
};
use rustc_hash::FxHashSet;

pub use self::constants::{Specialisations, specialisation_sizes};
use crate::binary::{Id, Instruction, string};
use crate::declarations::{Declarations, EntryPoint, InstructionSet, SourceFunction};
use crate::error::{Error, ErrorKind, Result};
use crate::support;

/// A few words can describe a value of any size, so the work is limited. A translation may go
/// through this many parts, and through some more for each instruction of the module.
const SPARE_WORK: u64 = 1 << 22;
const WORK_PER_INSTRUCTION: u64 = 256;

pub fn read<'a>(
    all: &'a [Instruction<'a>],
    specialisations: &Specialisations,
    words: &[u32],
) -> Result<Declarations<'a>> {
    let work_left = Cell::new(SPARE_WORK + WORK_PER_INSTRUCTION * all.len() as u64);
    let mut this = Declarations { work_left, ..Declarations::default() };
    let mut defined = FxHashSet::default();
    if let Some(twice) =
        all.iter().find(|source| source.result != 0 && !defined.insert(source.result))
    {
        return Err(twice.blame(Error::invalid("the result is defined twice")));
    }
    if !all.iter().any(|source| source.op == Op::MemoryModel) {
        return Err(Error::invalid("the module has no OpMemoryModel"));
    }
    let mut rest = all;
    while let Some(source) = rest.first() {
        let used = match source.op {
            Op::Function => this.function(rest).map_err(|error| source.blame(error))?,
            _ => this.declaration(rest, specialisations)?,
        };
        rest = &rest[used..];
    }
    this.read_debug_information(all);
    this.find_callers(words);
    for EntryPoint { function, name } in &this.entry_points {
        if !this.functions.get(function).is_some_and(SourceFunction::is_defined) {
            return Err(Error::invalid(format!("the entry point '{name}' has no function")));
        }
    }
    let forbidding = [ExecutionMode::ContractionOff, ExecutionMode::FPFastMathDefault];
    let forbids = |&(_, mode): &(Id, u32)| forbidding.iter().any(|&it| it as u32 == mode);
    this.contracts = !this.entry_points.is_empty() && !this.modes.keys().any(forbids);
    Ok(this)
}

impl<'a> Declarations<'a> {
    /// Fills in `callers`, and names the functions that are enqueued as blocks.
    fn find_callers(&mut self, words: &[u32]) {
        let mut module_name = None;
        for (&caller, function) in &self.functions {
            for source in function.blocks {
                let block = source.block_operand();
                if let Some(block) = block {
                    let module_name = module_name.get_or_insert_with(|| blocks::name(words));
                    self.blocks.insert(block, blocks::name((module_name, block)).into());
                }
                let called = source.operands.first().filter(|_| source.op == Op::FunctionCall);
                if let Some(callee) = block.or(called.copied()) {
                    self.callers.entry(callee).or_default().insert(caller);
                }
            }
        }
    }

    /// Reads the declaration that the instructions start with, and tells how many it has.
    /// If it is unsupported, the error is kept for whatever uses its result.
    fn declaration(
        &mut self,
        instructions: &[Instruction<'a>],
        specialisations: &Specialisations,
    ) -> Result<usize> {
        use Op::*;
        let source = &instructions[0];
        source.check_opcode()?;
        // A struct or a constant with more members than one instruction can hold.
        let continued = instructions[1..].iter().take_while(|next| match source.op {
            TypeStruct => next.op == TypeStructContinuedINTEL,
            ConstantComposite => next.op == ConstantCompositeContinuedINTEL,
            SpecConstantComposite => next.op == SpecConstantCompositeContinuedINTEL,
            _ => false,
        });
        let pieces = &instructions[..1 + continued.count()];
        let declared = self.check_decorations(source.result).and_then(|()| {
            if pieces.len() == 1 {
                return self.declare(source, specialisations);
            }
            let operands: Vec<_> = pieces.iter().flat_map(|it| it.operands).copied().collect();
            let whole = Instruction { operands: &operands, ..*source };
            match source.op {
                TypeStruct => self.declare_type(&whole),
                _ => self.declare_constant(&whole, specialisations),
            }
        });
        if let Err(error) = declared.map_err(|error| source.blame(error)) {
            if error.kind != ErrorKind::Unsupported || source.result == 0 {
                return Err(error);
            }
            self.types.remove(&source.result);
            self.unsupported.insert(source.result, error);
        }
        Ok(pieces.len())
    }

    /// The name and linkage of a function or variable, and whether it is imported.
    fn symbol(&mut self, id: Id) -> Result<(Name, Linkage, bool)> {
        if let Some(operands) = self.decoration(id, Decoration::LinkageAttributes) {
            let (name, rest) = string(operands)?;
            let name = Name::from(name);
            let linkage = match rest.first().copied().and_then(LinkageType::from_u32) {
                Some(LinkageType::Import) => return Ok((name, Linkage::External, true)),
                Some(LinkageType::Export) => Linkage::External,
                Some(LinkageType::LinkOnceODR) => Linkage::Weak,
                _ => return Err(Error::unsupported("this linkage")),
            };
            if self.taken.insert(name.clone()) {
                return Ok((name, linkage, false));
            }
            // Translators export a kernel's body under the name of the entry point that calls it.
            if !self.entry_points.iter().any(|entry| entry.name == name) {
                return Err(Error::invalid(format!("'{name}' is exported twice")));
            }
        }
        let name = format!("{}%{id}", self.names.get(&id).map_or("", String::as_str));
        Ok((name.into(), Linkage::Internal, false))
    }

    /// Notes the function that the instructions start with, and tells how many it has.
    fn function(&mut self, instructions: &'a [Instruction<'a>]) -> Result<usize> {
        let end = instructions.iter().position(|source| source.op == Op::FunctionEnd);
        let own = &instructions[..end.ok_or_else(|| Error::invalid("the function has no end"))?];
        let (head, blocks) =
            own.split_at(own.iter().take_while(|source| source.op != Op::Label).count());
        let parameters = head.iter().filter(|source| source.op == Op::FunctionParameter).collect();
        let header = &own[0];
        let (name, linkage, is_imported) = self.symbol(header.result)?;
        if is_imported != blocks.is_empty() {
            return Err(Error::invalid("a function has a body unless it is imported"));
        }
        self.functions
            .insert(header.result, SourceFunction { header, parameters, blocks, name, linkage });
        Ok(own.len() + 1)
    }

    fn declare(
        &mut self,
        source: &Instruction<'a>,
        specialisations: &Specialisations,
    ) -> Result<()> {
        match source.op {
            Op::Nop
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::MemberName
            | Op::ModuleProcessed
            | Op::Line
            | Op::NoLine
            | Op::DecorationGroup
            | Op::MemberDecorate
            | Op::GroupMemberDecorate
            | Op::DecorateString
            | Op::MemberDecorateString
            | Op::Capability
            | Op::Extension
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL
            | Op::ExtInstWithForwardRefsKHR
            | Op::ExtInst => {}
            Op::ExtInstImport => {
                let (name, _) = string(source.operands)?;
                let set = match name.as_str() {
                    support::OPENCL_STD => InstructionSet::OpenCl,
                    "OpenCL.DebugInfo.100" | "DebugInfo" => InstructionSet::Debug,
                    _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => {
                        InstructionSet::ShaderDebug { has_call_columns: name.ends_with(".200") }
                    }
                    _ if name.starts_with("NonSemantic.") => InstructionSet::NonSemantic,
                    _ => {
                        return Err(Error::unsupported(format_args!("the instruction set {name}")));
                    }
                };
                self.instruction_sets.insert(source.result, set);
            }
            Op::MemoryModel => {
                if source.operands
                    != [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]
                {
                    return Err(Error::unsupported("any model but Physical64 OpenCL"));
                }
            }
            Op::EntryPoint => self.entry_point(source)?,
            Op::ExecutionMode | Op::ExecutionModeId => {
                let [function, mode] = source.take()?;
                self.modes.insert((function, mode), source.from(2));
            }
            Op::Name => {
                self.names.insert(source.take::<1>()?[0], string(source.from(1))?.0);
            }
            Op::String => {
                self.strings.insert(source.result, string(source.operands)?.0);
            }
            Op::Decorate | Op::DecorateId => {
                let [target, decoration] = source.take()?;
                let is_attribute = decoration == Decoration::FuncParamAttr as u32;
                let key = (decoration, if is_attribute { source.take::<3>()?[2] } else { 0 });
                self.decorations.entry(target).or_default().insert(key, source.from(2));
            }
            Op::GroupDecorate => {
                let group =
                    self.decorations.get(&source.take::<1>()?[0]).cloned().unwrap_or_default();
                self.spend((group.len() * source.operands.len()) as u64)?;
                for &target in source.from(1) {
                    self.decorations.entry(target).or_default().extend(&group);
                }
            }
            Op::Variable | Op::UntypedVariableKHR => self.declare_variable(source)?,
            Op::SpecConstantOp => self.declare_operation(source)?,
            op if op.is_type()
                || matches!(op, Op::TypeForwardPointer | Op::TypeUntypedPointerKHR) =>
            {
                self.declare_type(source)?
            }
            _ => self.declare_constant(source, specialisations)?,
        }
        Ok(())
    }

    fn entry_point(&mut self, source: &Instruction) -> Result<()> {
        let [model, function] = source.take()?;
        let name = Name::from(string(source.from(2))?.0);
        if model != ExecutionModel::Kernel as u32 {
            return Err(Error::unsupported("an entry point that is not a kernel"));
        }
        if !self.taken.insert(name.clone()) {
            return Err(Error::invalid(format!("two entry points are named '{name}'")));
        }
        self.entry_names.entry(function).or_default().push(name.clone());
        self.entry_points.push(EntryPoint { function, name });
        Ok(())
    }
}
