//! Function bodies: values, blocks, calls, and the choice among instructions.

mod accuracy;
mod arithmetic;
mod atomics;
mod by_value;
mod composites;
mod conversions;
mod device_library;
mod enqueue;
mod extended;
mod groups;
mod images;
mod library;
mod limbs;
mod memory;
mod wide;
mod wide_vectors;

use ferrocl_idioms::Known;
use ferrocl_ir::{self as ir, Block, Builder, Edge, Function, Location, Terminator, Type, Value};
use rspirv::spirv::{FunctionParameterAttribute as Attribute, Op};
use rustc_hash::FxHashMap;

use crate::binary::{Id, Instruction, number};
use crate::declarations::{DebugInstruction, Declarations, SourceFunction};
use crate::describe::{self, Homes};
use crate::error::{Error, Result};
use crate::types::{Shape, Ty};

pub type Parts = Vec<Value>;

/// The longest chain of constants that have no value until a kernel runs.
const MAX_COMPUTED_DEPTH: u32 = 64;

/// The state of one function's translation.
pub struct Body<'a> {
    pub declarations: &'a Declarations<'a>,
    pub builder: Builder<'a>,
    /// The factors of each product that only one instruction uses, and that may be fused into it.
    pub products: FxHashMap<Id, [Value; 2]>,
    /// How often each word occurs as an operand, which is an upper bound on the uses of that id.
    pub mentions: FxHashMap<Id, u32>,
    /// For each built-in vector with a lane for each dimension, its value in further dimensions.
    pub beyond_dimensions: FxHashMap<Value, u64>,
    /// For each address in the copy of a built-in variable, the whole value and the offset in bytes.
    built_in_addresses: FxHashMap<Value, (Value, i64)>,
    values: FxHashMap<Id, (Ty, Parts)>,
    blocks: FxHashMap<Id, Block>,
    /// The source location from the last line instruction. Without one, the scope's start is used.
    line: Option<Location>,
    scope: Option<Location>,
    /// The user's call that the current code was inlined from.
    user_call: Option<Location>,
    /// How many computed constants are being translated, one inside the other.
    computed_depth: u32,
}

/// A kernel takes a struct or array by its address. The homes are only found for a debugger.
pub fn function(
    declarations: &Declarations,
    source: &SourceFunction,
    is_kernel: bool,
) -> Result<(Function, Homes)> {
    declarations.spend(source.blocks.len() as u64)?;
    declarations.check_decorations(source.header.result)?;
    let result = declarations.ty(source.header.result_type)?;
    let mut function = Function::new(&[], &declarations.part_types(&result)?);
    function.linkage = source.linkage;
    let mut body = Body::new(declarations, &mut function);
    for parameter in &source.parameters {
        body.parameter(parameter, is_kernel).map_err(|error| parameter.blame(error))?;
    }
    for &word in source.blocks.iter().flat_map(|instruction| instruction.operands) {
        *body.mentions.entry(word).or_default() += 1;
    }
    let prologue = body.builder.function.blocks[body.builder.block].insts.len();
    body.blocks(source.blocks)?;
    let values = body.values;
    if is_kernel {
        by_value::drop_unchanged_copies(&mut function, prologue);
    }
    let homes = declarations.is_described.then(|| {
        let firsts = values.iter().filter_map(|(&id, (_, parts))| Some((id, *parts.first()?)));
        describe::homes(&function, firsts, if is_kernel { &source.parameters } else { &[] })
    });
    Ok((function, homes.unwrap_or_default()))
}

impl<'a> Body<'a> {
    pub fn new(declarations: &'a Declarations<'a>, function: &'a mut Function) -> Self {
        let entry = function.entry();
        Self {
            declarations,
            builder: Builder::new(function, entry),
            products: FxHashMap::default(),
            mentions: FxHashMap::default(),
            beyond_dimensions: FxHashMap::default(),
            built_in_addresses: FxHashMap::default(),
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
            line: None,
            scope: None,
            user_call: None,
            computed_depth: 0,
        }
    }

    /// The type and the parts of a value.
    pub fn typed(&mut self, id: Id) -> Result<(Ty, Parts)> {
        if let Some((ty, parts)) = self.values.get(&id) {
            self.declarations.spend(parts.len() as u64)?;
            return Ok((ty.clone(), parts.clone()));
        }
        // What computes a global goes in the entry block, where it dominates every use.
        let entry = self.builder.function.entry();
        let block = std::mem::replace(&mut self.builder.block, entry);
        let value = self.global(id)?;
        self.builder.block = block;
        self.values.insert(id, value.clone());
        Ok(value)
    }

    /// A value that is declared outside of functions.
    fn global(&mut self, id: Id) -> Result<(Ty, Parts)> {
        let declarations = self.declarations;
        if let Some(variable) = declarations.built_ins.get(&id) {
            return Ok((variable.pointer.clone(), vec![self.built_in_variable(variable)?]));
        }
        if let Some(operation) = declarations.computed.get(&id) {
            if self.computed_depth == MAX_COMPUTED_DEPTH {
                return Err(Error::limit("the constants are nested too deeply"));
            }
            declarations.spend(1)?;
            self.computed_depth += 1;
            let parts = self.operation(operation)?;
            self.computed_depth -= 1;
            return Ok((declarations.ty(operation.result_type)?, parts));
        }
        let parts = declarations.known_parts(id)?.into_iter().map(|part| self.known(part));
        Ok((declarations.constant(id)?.ty.clone(), parts.collect()))
    }

    fn known(&mut self, Known { ty, base, lanes }: Known) -> Value {
        let Some(name) = base else { return self.builder.function.constant_lanes(ty, &lanes) };
        let address = self.builder.value(ir::Op::Address(name), &[], Type::PTR);
        let address = self.builder.offset_bytes(address, lanes[0] as i64);
        self.builder.convert(ir::Conversion::Bitcast, address, ty)
    }

    pub fn parts(&mut self, id: Id) -> Result<Parts> {
        Ok(self.typed(id)?.1)
    }

    /// The parts of several values, one after another.
    pub fn all_parts(&mut self, ids: &[Id]) -> Result<Parts> {
        Ok(ids.iter().map(|&id| self.parts(id)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The only part of a value.
    pub fn single(&mut self, id: Id) -> Result<Value> {
        let (ty, parts) = self.typed(id)?;
        ty.plain().map(|_| parts[0])
    }

    /// The only parts of the first operands.
    pub fn singles<const N: usize>(&mut self, source: &Instruction) -> Result<[Value; N]> {
        let parts = source.take::<N>()?.into_iter().map(|id| self.single(id));
        let parts = parts.collect::<Result<Parts>>()?;
        parts.try_into().map_err(|_| Error::mistyped())
    }

    /// The type of a result that has one part.
    pub fn result_type(&self, source: &Instruction) -> Result<Type> {
        self.declarations.ty(source.result_type)?.plain()
    }

    fn add_parameters(&mut self, block: Block, ty: &Ty) -> Result<Parts> {
        let types = self.declarations.part_types(ty)?;
        Ok(types.into_iter().map(|ty| self.builder.function.add_param(block, ty)).collect())
    }

    fn parameter(&mut self, source: &Instruction, is_kernel: bool) -> Result<()> {
        let (declarations, entry) = (self.declarations, self.builder.block);
        declarations.check_decorations(source.result)?;
        let has = |attribute| declarations.has_attribute(source.result, attribute);
        let ty = declarations.ty(source.result_type)?;
        let position = self.builder.function.params().len() as u32;
        let mut parts = if is_kernel && ty.is_aggregate() {
            let address = self.builder.function.add_param(entry, Type::PTR);
            self.read(&ty, address, ir::Access::aligned(ty.align))?
        } else {
            self.add_parameters(entry, &ty)?
        };
        if has(Attribute::ByVal) {
            if matches!(ty.shape, Shape::Pointer { pointee: None, .. }) {
                return Err(Error::unsupported("ByVal on an untyped pointer, which has no size,"));
            }
            let pointee = declarations.pointee(&ty)?;
            if !(is_kernel && has(Attribute::NoWrite)) {
                let align = declarations.alignment(source.result, pointee.align)?;
                parts[0] =
                    ferrocl_idioms::private_copy(&mut self.builder, parts[0], pointee.size, align);
            }
        } else if has(Attribute::NoAlias) && matches!(ty.shape, Shape::Pointer { .. }) {
            self.builder.function.restrict.push(position);
        }
        self.values.insert(source.result, (ty, parts));
        Ok(())
    }

    /// Translates instructions that start with a label. SPIR-V puts dominators first.
    fn blocks(&mut self, instructions: &[Instruction]) -> Result<()> {
        for (index, label) in
            instructions.iter().filter(|source| source.op == Op::Label).enumerate()
        {
            let block =
                if index == 0 { self.builder.block } else { self.builder.function.add_block() };
            self.blocks.insert(label.result, block);
        }
        let mut ends = FxHashMap::default();
        let mut phis = Vec::new();
        let mut open = None;
        for source in instructions {
            if let Some(debug) = self.declarations.debug_instruction(source) {
                self.follow(debug);
                continue;
            }
            source.check_opcode()?;
            let step = match (source.op, open) {
                (Op::Label, None) => {
                    open = Some(source.result);
                    self.builder.block = self.blocks[&source.result];
                    Ok(())
                }
                (Op::Label, _) => Err(Error::invalid("the block before has no terminator")),
                (_, None) => Err(Error::invalid("the instruction is in no block")),
                (Op::Phi, Some(label)) => {
                    phis.push((self.blocks[&label], source));
                    self.phi(self.blocks[&label], source)
                }
                (_, Some(label)) => {
                    self.terminator(source).and_then(|terminator| match terminator {
                        Some(terminator) => {
                            self.builder.terminate(terminator);
                            ends.insert(label, self.builder.block);
                            open = None;
                            Ok(())
                        }
                        None => self.instruction(source),
                    })
                }
            };
            step.map_err(|error| source.blame(error))?;
        }
        if open.is_some() {
            return Err(Error::invalid("the last block has no terminator"));
        }
        self.add_edge_arguments(&phis, &ends)
    }

    /// Keeps the location of new instructions up to date.
    fn follow(&mut self, debug: DebugInstruction) {
        match debug {
            DebugInstruction::Line(position) => self.line = self.declarations.location(position),
            DebugInstruction::NoLine => self.line = None,
            DebugInstruction::Scope { scope, call } => {
                self.scope = scope.and_then(|id| self.declarations.scopes.get(&id).copied());
                self.user_call = call.and_then(|id| self.declarations.user_calls.get(&id).copied());
            }
            _ => {}
        }
        // An optimiser gives line 0 to code that it has merged from several lines.
        let own = self.line.filter(|at| at.line != 0).or(self.scope);
        let users = own.filter(|&at| self.declarations.is_users(at)).or(self.user_call);
        self.builder.location = users.or(own).unwrap_or_default();
    }

    fn phi(&mut self, block: Block, source: &Instruction) -> Result<()> {
        if block == self.builder.function.entry() {
            return Err(Error::invalid("the first block has no predecessors"));
        }
        let ty = self.declarations.ty(source.result_type)?;
        let parts = self.add_parameters(block, &ty)?;
        self.values.insert(source.result, (ty, parts));
        Ok(())
    }

    fn add_edge_arguments(
        &mut self,
        phis: &[(Block, &Instruction)],
        ends: &FxHashMap<Id, Block>,
    ) -> Result<()> {
        let mut arguments: FxHashMap<(Block, Block), Parts> = FxHashMap::default();
        for &(target, phi) in phis {
            // Some producers list a block once for each edge from it.
            let pairs = phi.operands.as_chunks().0.iter().map(|&[value, label]| (label, value));
            for (label, value) in pairs.collect::<std::collections::BTreeMap<_, _>>() {
                let end = ends.get(&label).ok_or_else(|| phi.blame(no_block(label)))?;
                let parts = self.parts(value).map_err(|error| phi.blame(error))?;
                arguments.entry((*end, target)).or_default().extend(parts);
            }
        }
        for (block, data) in &mut self.builder.function.blocks {
            for edge in data.terminator.edges_mut() {
                if let Some(list) = arguments.get(&(block, edge.target)) {
                    self.declarations.spend(list.len() as u64)?;
                    edge.args.clone_from(list);
                }
            }
        }
        Ok(())
    }

    fn edge(&self, label: Id) -> Result<Edge> {
        self.blocks.get(&label).map(|&block| block.into()).ok_or_else(|| no_block(label))
    }

    fn terminator(&mut self, source: &Instruction) -> Result<Option<Terminator>> {
        Ok(Some(match source.op {
            Op::Return => Terminator::Return(Vec::new()),
            Op::ReturnValue => Terminator::Return(self.all_parts(source.operands)?),
            Op::Unreachable => Terminator::Unreachable,
            Op::Branch => Terminator::Jump(self.edge(source.take::<1>()?[0])?),
            Op::BranchConditional => {
                let [condition, if_true, if_false] = source.take()?;
                Terminator::Branch(
                    self.single(condition)?,
                    [self.edge(if_true)?, self.edge(if_false)?],
                )
            }
            Op::Switch => {
                let [selector, default] = source.take()?;
                let (ty, parts) = self.typed(selector)?;
                let bits = match ty.shape {
                    Shape::Wide(bits @ ..=64) => bits,
                    Shape::Wide(bits) => return self.wide_switch(source, bits).map(Some),
                    _ => ty.plain()?.scalar.bits(),
                };
                let (value, width) = (parts[0], bits.div_ceil(32) as usize);
                let (mut cases, mut edges) = (Vec::new(), Vec::new());
                for case in source.from(2).chunks_exact(width + 1) {
                    cases.push(number(&case[..width]) & u64::MAX >> (64 - bits));
                    edges.push(self.edge(case[width])?);
                }
                edges.push(self.edge(default)?);
                Terminator::Switch { value, cases, edges }
            }
            _ => return Ok(None),
        }))
    }

    fn instruction(&mut self, source: &Instruction) -> Result<()> {
        self.declarations.check_decorations(source.result)?;
        let parts = self.operation(source)?;
        if source.result != 0 {
            let ty = self.declarations.ty(source.result_type)?;
            let types = parts.iter().map(|&part| self.builder.ty(part));
            if !types.eq(self.declarations.part_types(&ty)?) {
                return Err(Error::mistyped());
            }
            self.values.insert(source.result, (ty, parts));
        }
        Ok(())
    }

    /// Translates an instruction that has no part in control flow.
    pub fn operation(&mut self, source: &Instruction) -> Result<Parts> {
        type Family<'a> = fn(&mut Body<'a>, &Instruction) -> Result<Option<Parts>>;
        let families: [Family; 11] = [
            Self::wide_vector,
            Self::wide,
            Self::arithmetic,
            Self::memory,
            Self::composite,
            Self::general,
            Self::conversion,
            Self::atomic,
            Self::image,
            Self::group,
            Self::enqueue,
        ];
        let found = families.iter().find_map(|family| family(self, source).transpose());
        found.unwrap_or_else(|| Err(Error::unsupported("this instruction")))
    }

    fn general(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        Ok(Some(match source.op {
            Op::Nop
            | Op::SelectionMerge
            | Op::LoopMerge
            | Op::LoopControlINTEL
            | Op::LifetimeStart
            | Op::LifetimeStop
            | Op::AssumeTrueKHR => Vec::new(),
            Op::Undef => {
                let types = self.result_part_types(source)?;
                types.into_iter().map(|ty| self.builder.constant(ty, 0)).collect()
            }
            Op::ExtInst => self.extended(source)?,
            Op::FunctionCall => self.function_call(source)?,
            _ => return Ok(None),
        }))
    }

    fn function_call(&mut self, source: &Instruction) -> Result<Parts> {
        let [id] = source.take()?;
        let callee = self.declarations.functions.get(&id);
        let callee = callee.ok_or_else(|| Error::invalid("the callee is not a function"))?;
        let (arguments, results) =
            (self.all_parts(source.from(1))?, self.result_part_types(source)?);
        if let Some(parts) = self.device_library(&callee.name, &arguments, &results) {
            return Ok(parts);
        }
        Ok(self.builder.call(callee.name.clone(), &arguments, &results).into_vec())
    }

    fn result_part_types(&self, source: &Instruction) -> Result<Vec<Type>> {
        self.declarations.part_types(&*self.declarations.ty(source.result_type)?)
    }
}

fn no_block(label: Id) -> Error {
    Error::invalid(format!("%{label} is not a block of this function"))
}
