//! Everything outside the bodies of functions: names, decorations, types, constants, variables.

use std::cell::Cell;
use std::collections::BTreeMap;

use ferrocl_idioms::blocks;
use ferrocl_ir::{Linkage, Module, Name};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Decoration, ExecutionMode, ExecutionModel,
    FunctionParameterAttribute, LinkageType, MemoryModel, Op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binary::{Id, Instruction, string};
use crate::constants::Constant;
use crate::types::Ty;
use crate::{Error, Result, Specialisations, support};

/// The parts that a translation may go through, besides those that the module's length pays for.
/// A few words can describe a value of any size.
const SPARE_WORK: u64 = 1 << 22;
const WORK_PER_INSTRUCTION: u64 = 256;

pub struct EntryPoint {
    pub function: Id,
    pub name: Name,
}

/// A function's instructions, from `OpFunction` up to `OpFunctionEnd`.
pub struct SourceFunction<'a> {
    pub header: &'a Instruction<'a>,
    pub parameters: Vec<&'a Instruction<'a>>,
    pub blocks: &'a [Instruction<'a>],
    /// What calls refer to.
    pub name: Name,
    pub linkage: Linkage,
}

impl SourceFunction<'_> {
    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }
}

#[derive(Default)]
pub struct Declarations<'a> {
    /// The variables and the source files.
    pub module: Module,
    pub types: FxHashMap<Id, Ty>,
    pub constants: FxHashMap<Id, Constant>,
    pub built_ins: FxHashMap<Id, (BuiltIn, Ty)>,
    pub functions: BTreeMap<Id, SourceFunction<'a>>,
    pub entry_points: Vec<EntryPoint>,
    /// The names under which a function is an entry point.
    pub entry_names: FxHashMap<Id, Vec<Name>>,
    /// The name of the kernel of each function that is enqueued as a block.
    pub blocks: FxHashMap<Id, Name>,
    /// The functions that the module calls.
    pub callees: FxHashSet<Id>,
    pub modes: FxHashMap<(Id, u32), &'a [u32]>,
    pub names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// The index in [`Module::files`] of each string that `OpLine` uses.
    pub files: FxHashMap<Id, u16>,
    /// Whether each extended instruction set is OpenCL's.
    pub instruction_sets: FxHashMap<Id, bool>,
    /// Whether a product and a sum may be fused.
    pub contracts: bool,
    /// By target, decoration and, for a parameter's attribute, which.
    decorations: FxHashMap<Id, BTreeMap<(u32, u32), &'a [u32]>>,
    /// The names of kernels and of what is imported or exported.
    taken: FxHashSet<Name>,
    work_left: Cell<u64>,
}

impl<'a> Declarations<'a> {
    pub fn read(
        all: &'a [Instruction<'a>],
        specialisations: &Specialisations,
        words: &[u32],
    ) -> Result<Self> {
        let work_left = Cell::new(SPARE_WORK + WORK_PER_INSTRUCTION * all.len() as u64);
        let mut this = Self { work_left, ..Self::default() };
        let mut defined = FxHashSet::default();
        if let Some(twice) =
            all.iter().find(|source| source.result != 0 && !defined.insert(source.result))
        {
            return Err(twice.blame(Error::new("the result is defined twice")));
        }
        if !all.iter().any(|source| source.op == Op::MemoryModel) {
            return Err(Error::new("the module has no OpMemoryModel"));
        }
        let mut rest = all;
        while let Some(source) = rest.first() {
            let used = match source.op {
                Op::Function => this.function(rest),
                _ => this.declare(source, specialisations).map(|()| 1),
            };
            rest = &rest[used.map_err(|error| source.blame(error))?..];
        }
        for line in all.iter().filter(|source| source.op == Op::Line) {
            this.add_file(line.operands.first().copied().unwrap_or(0));
        }
        let mut module_name = None;
        for function in all.iter().filter_map(crate::enqueue::block_operand) {
            let module_name = module_name.get_or_insert_with(|| blocks::name(words));
            this.blocks.insert(function, blocks::name((module_name, function)).into());
        }
        let calls = all.iter().filter(|source| source.op == Op::FunctionCall);
        this.callees = calls.filter_map(|call| call.operands.first().copied()).collect();
        for EntryPoint { function, name } in &this.entry_points {
            if !this.functions.get(function).is_some_and(SourceFunction::is_defined) {
                return Err(Error::new(format!("the entry point '{name}' has no function")));
            }
        }
        let forbids = |&(_, mode): &(Id, u32)| mode == ExecutionMode::ContractionOff as u32;
        this.contracts = !this.entry_points.is_empty() && !this.modes.keys().any(forbids);
        Ok(this)
    }

    /// Accounts for going through so many parts.
    pub fn spend(&self, work: u64) -> Result<()> {
        let left = self.work_left.get().checked_sub(work);
        self.work_left.set(left.ok_or_else(|| Error::new("the module's values are too large"))?);
        Ok(())
    }

    /// The operands of a decoration.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<&'a [u32]> {
        self.decorations.get(&id)?.get(&(decoration as u32, 0)).copied()
    }

    /// The first operand of a decoration.
    pub fn decoration_word(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration(id, decoration)?.first().copied()
    }

    pub fn decorated(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        let key = (Decoration::FuncParamAttr as u32, attribute as u32);
        self.decorations.get(&parameter).is_some_and(|all| all.contains_key(&key))
    }

    /// The name and linkage of a function or variable, and whether it is imported.
    pub fn symbol(&mut self, id: Id) -> Result<(Name, Linkage, bool)> {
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
                return Err(Error::new(format!("'{name}' is exported twice")));
            }
        }
        let name = format!("{}%{id}", self.names.get(&id).map_or("", String::as_str));
        Ok((name.into(), Linkage::Internal, false))
    }

    fn add_file(&mut self, id: Id) {
        if let (Some(name), Ok(index)) = (self.strings.get(&id), self.files.len().try_into())
            && !self.files.contains_key(&id)
        {
            self.files.insert(id, index);
            self.module.files.push(name.clone());
        }
    }

    /// Notes the function that the instructions start with, and tells how many it has.
    fn function(&mut self, instructions: &'a [Instruction<'a>]) -> Result<usize> {
        let end = instructions.iter().position(|source| source.op == Op::FunctionEnd);
        let own = &instructions[..end.ok_or_else(|| Error::new("the function has no end"))?];
        let (head, blocks) =
            own.split_at(own.iter().take_while(|source| source.op != Op::Label).count());
        let parameters = head.iter().filter(|source| source.op == Op::FunctionParameter).collect();
        let header = &own[0];
        let (name, linkage, is_imported) = self.symbol(header.result)?;
        if is_imported != blocks.is_empty() {
            return Err(Error::new("a function has a body unless it is imported"));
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
            | Op::ExtInst => {}
            Op::Capability => support::check_capability(source.take::<1>()?[0])?,
            Op::Extension => {
                let (name, _) = string(source.operands)?;
                if !support::EXTENSIONS.contains(&name.as_str()) {
                    return Err(Error::unsupported(format_args!("the extension {name}")));
                }
            }
            Op::ExtInstImport => {
                let (name, _) = string(source.operands)?;
                if !support::INSTRUCTION_SETS.contains(&name.as_str())
                    && !name.starts_with("NonSemantic.")
                {
                    return Err(Error::unsupported(format_args!("the instruction set {name}")));
                }
                self.instruction_sets.insert(source.result, name == support::OPENCL_STD);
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
            Op::Variable => self.declare_variable(source)?,
            op if op.is_type() || op == Op::TypeForwardPointer => self.declare_type(source)?,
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
            return Err(Error::new(format!("two entry points are named '{name}'")));
        }
        self.entry_names.entry(function).or_default().push(name.clone());
        self.entry_points.push(EntryPoint { function, name });
        Ok(())
    }
}

pub fn specialisation_sizes(instructions: &[Instruction]) -> BTreeMap<u32, usize> {
    let mut ids = FxHashMap::default();
    let mut type_sizes = FxHashMap::default();
    let mut sizes = BTreeMap::new();
    for source in instructions {
        match (source.op, source.operands) {
            (Op::Decorate, &[target, decoration, id])
                if decoration == Decoration::SpecId as u32 =>
            {
                ids.insert(target, id);
            }
            (Op::TypeBool, _) => type_sizes.extend([(source.result, 1)]),
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => {
                type_sizes.insert(source.result, bits as usize / 8);
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                sizes.extend(ids.get(&source.result).zip(type_sizes.get(&source.result_type)));
            }
            _ => {}
        }
    }
    sizes
}
