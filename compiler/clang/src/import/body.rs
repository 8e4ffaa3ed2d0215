//! Function bodies: blocks, phi nodes, terminators, and the choice among instructions.

use ferrocl_ir::debug::SourceFunction;
use ferrocl_ir::{Block, Builder, Cfg, Edge, Function, Op, Terminator, UnaryOp, Value};
use ferrocl_llvm::{BasicBlock, Unit, Val};
use llvm_sys::LLVMOpcode::{self, *};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::types::{Parts, Plain, member_range, part_types};
use super::{Error, Origin, Result};

/// The state of one function's translation.
pub struct Body<'a> {
    pub unit: Unit<'a>,
    pub builder: Builder<'a>,
    /// Whether private arrays and structs are to keep their names.
    pub names_variables: bool,
    /// The sum of the alignments that typedefs with a lower one give up.
    pub waived_alignments: u32,
    values: FxHashMap<Val, Parts>,
    blocks: FxHashMap<BasicBlock, Block>,
}

pub fn function(
    unit: Unit,
    source: Val,
    files: &mut Vec<String>,
    origin: Origin,
    described: Option<&mut SourceFunction>,
) -> Result<Function> {
    let mut function = Function::new(&[], &part_types(unit, source.result_type())?);
    function.linkage = super::linkage(source);
    let entry = function.entry();
    let builder = Builder::new(&mut function, entry);
    let waived = source.attribute("waived-alignments");
    let mut body = Body {
        unit,
        builder,
        names_variables: origin == Origin::AsWritten,
        waived_alignments: waived.and_then(|sum| sum.parse().ok()).unwrap_or(0),
        values: Default::default(),
        blocks: Default::default(),
    };

    for (index, parameter) in (0..).zip(source.parameters()) {
        if source.parameter_has(index, "noalias") && !source.parameter_has(index, "sret") {
            let position = body.builder.function.params().len();
            body.builder.function.restrict.push(position as u32);
        }
        body.add_parameters(entry, parameter)?;
        if let Some(copy) = body.private_copy(source, index, parameter)? {
            body.values.insert(parameter, smallvec![copy]);
        }
    }

    let order = reverse_postorder(source);
    body.blocks.insert(order[0], entry);
    for &source in &order[1..] {
        let block = body.builder.function.add_block();
        body.blocks.insert(source, block);
        for phi in phis(source) {
            body.add_parameters(block, phi)?;
        }
    }
    let mut ends = FxHashMap::default();
    for &source in &order {
        body.builder.block = body.blocks[&source];
        for instruction in source.instructions() {
            body.builder.location = super::location(instruction, files, origin);
            body.instruction(instruction).map_err(|error| error.at(instruction))?;
        }
        ends.insert(source, body.builder.block);
    }
    body.add_edge_arguments(&order, &ends)?;
    body.mark_rare_blocks(&order);
    if let Some(described) = described {
        let named = body.values.iter().filter_map(|(it, parts)| Some((it.name(), *parts.first()?)));
        super::debug::find_homes(described, body.builder.function, &named.collect());
    }
    Ok(function)
}

fn phis(block: BasicBlock) -> impl Iterator<Item = Val> {
    block.instructions().take_while(|instruction| instruction.opcode() == Some(LLVMPHI))
}

/// The reachable blocks, each after those that dominate it.
fn reverse_postorder(function: Val) -> Vec<BasicBlock> {
    let visit = |block: BasicBlock| (block, block.terminator().successors());
    let mut stack: Vec<_> = function.blocks().take(1).map(visit).collect();
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(next) if seen.insert(next) => stack.push(visit(next)),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Body<'_> {
    /// The parts of a constant, or of a value that is already translated.
    pub fn parts(&mut self, value: Val) -> Result<Parts> {
        if let Some(parts) = self.values.get(&value) {
            return Ok(parts.clone());
        }
        // What computes a constant goes in the entry block, where it dominates every use.
        let entry = self.builder.function.entry();
        let block = std::mem::replace(&mut self.builder.block, entry);
        let parts = self.constant(value)?;
        self.builder.block = block;
        self.values.insert(value, parts.clone());
        Ok(parts)
    }

    /// The only part of a value.
    pub fn single(&mut self, value: Val) -> Result<Value> {
        match self.parts(value)?[..] {
            [part] => Ok(part),
            _ => Err(Error::unsupported(format_args!("this use of '{}'", value.ty().print()))),
        }
    }

    /// The only parts of the first operands of an instruction.
    pub fn singles<const N: usize>(&mut self, user: Val) -> Result<[Value; N]> {
        let operands = user.operands().take(N).map(|operand| self.single(operand));
        let parts = operands.collect::<Result<smallvec::SmallVec<[Value; 4]>>>()?;
        parts[..].try_into().map_err(|_| Error::new("a call has too few arguments".into()))
    }

    fn add_parameters(&mut self, block: Block, value: Val) -> Result<()> {
        let types = part_types(self.unit, value.ty())?;
        let parts = types.iter().map(|&ty| self.builder.function.add_param(block, ty)).collect();
        self.values.insert(value, parts);
        Ok(())
    }

    /// Marks the blocks whose only way in is the unlikely edge of a branch.
    fn mark_rare_blocks(&mut self, order: &[BasicBlock]) {
        let cfg = Cfg::new(self.builder.function);
        for target in order.iter().filter_map(|block| block.terminator().rare_successor()) {
            let block = self.blocks[&target];
            self.builder.function.blocks[block].is_rare = cfg.predecessors(block).len() == 1;
        }
    }

    fn add_edge_arguments(
        &mut self,
        order: &[BasicBlock],
        ends: &FxHashMap<BasicBlock, Block>,
    ) -> Result<()> {
        let mut arguments: FxHashMap<(Block, Block), Vec<Value>> = FxHashMap::default();
        for target in order {
            let target_block = self.blocks[target];
            let mut position = 0;
            for phi in phis(*target) {
                for (source, value) in phi.incoming() {
                    let Some(&end) = ends.get(&source) else { continue };
                    let list = arguments.entry((end, target_block)).or_default();
                    // A phi node lists a block once for each edge from it.
                    if list.len() == position {
                        list.extend(self.parts(value)?);
                    }
                }
                position += self.values[&phi].len();
            }
        }
        for (block, data) in &mut self.builder.function.blocks {
            for edge in data.terminator.edges_mut() {
                if let Some(list) = arguments.get(&(block, edge.target)) {
                    edge.args.clone_from(list);
                }
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: Val) -> Result<()> {
        match instruction.opcode().expect("an instruction has an opcode") {
            LLVMPHI => {}
            opcode @ (LLVMRet | LLVMBr | LLVMSwitch | LLVMUnreachable) => {
                let terminator = self.terminator(opcode, instruction)?;
                self.builder.terminate(terminator);
            }
            opcode => {
                let parts = self.operation(opcode, instruction)?;
                self.values.insert(instruction, parts);
            }
        }
        Ok(())
    }

    fn terminator(&mut self, opcode: LLVMOpcode, source: Val) -> Result<Terminator> {
        let mut edges: Vec<Edge> = source.successors().map(|to| self.blocks[&to].into()).collect();
        Ok(match opcode {
            LLVMRet => match source.operands().next() {
                Some(value) => Terminator::Return(self.parts(value)?.into_vec()),
                None => Terminator::Return(Vec::new()),
            },
            LLVMBr => match <[Edge; 2]>::try_from(edges) {
                Ok(edges) => Terminator::Branch(self.single(source.operand(0))?, edges),
                Err(mut edges) => Terminator::Jump(edges.remove(0)),
            },
            LLVMSwitch => {
                let successors = 1..edges.len() as u32;
                let (value, cases) = if Plain::of(source.operand(0).ty())?.is_wide() {
                    (self.wide_case(source, successors.end)?, successors.map(u64::from).collect())
                } else {
                    let value = self.single(source.operand(0))?;
                    let cases = successors.filter_map(|edge| source.case(edge).bits());
                    (self.as_number(value), cases.collect())
                };
                edges.rotate_left(1);
                Terminator::Switch { value, cases, edges }
            }
            _ => Terminator::Unreachable,
        })
    }

    /// Translates a constant expression, or an instruction that is no terminator or phi node.
    pub fn operation(&mut self, opcode: LLVMOpcode, source: Val) -> Result<Parts> {
        let value = match opcode {
            LLVMAdd | LLVMSub | LLVMMul | LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem | LLVMShl
            | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor | LLVMFAdd | LLVMFSub | LLVMFMul
            | LLVMFDiv => return self.arithmetic(opcode, source),
            LLVMFRem => self.call_by_lane("fmod", source, 2)?,
            LLVMFNeg => {
                let [operand] = self.singles(source)?;
                self.unary(UnaryOp::FNeg, operand)
            }
            LLVMICmp => self.compare_integers(source)?,
            LLVMFCmp => self.compare_floats(source)?,
            LLVMSelect => {
                let condition = self.single(source.operand(0))?;
                let arms = (self.parts(source.operand(1))?, self.parts(source.operand(2))?);
                return Ok(self.select_parts(condition, &arms.0, &arms.1));
            }
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP
            | LLVMFPTrunc | LLVMFPExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr
            | LLVMBitCast => return self.cast(opcode, source),
            LLVMFreeze | LLVMAddrSpaceCast => return self.parts(source.operand(0)),
            LLVMExtractElement | LLVMInsertElement if Plain::of(source.ty())?.is_wide() => {
                return self.parts(source.operand(u32::from(opcode == LLVMInsertElement)));
            }
            LLVMExtractElement => self.extract_element(source)?,
            LLVMInsertElement => self.insert_element(source)?,
            LLVMShuffleVector => self.shuffle_vector(source)?,
            LLVMExtractValue | LLVMInsertValue => {
                let aggregate = source.operand(0);
                let range = member_range(self.unit, aggregate.ty(), &source.indices())?;
                let mut parts = self.parts(aggregate)?;
                if opcode == LLVMExtractValue {
                    return Ok(parts[range].into());
                }
                parts[range].copy_from_slice(&self.parts(source.operand(1))?);
                return Ok(parts);
            }
            LLVMAlloca => self.alloca(source)?,
            LLVMGetElementPtr => self.element_pointer(source)?,
            LLVMLoad => return self.load(source),
            LLVMStore => return self.store(source).map(|()| Parts::new()),
            LLVMAtomicRMW => self.read_modify_write(source)?,
            LLVMAtomicCmpXchg => return self.compare_exchange(source),
            LLVMFence => return Ok(self.builder.inst(Op::Fence, &[], &[])),
            LLVMCall => return self.call(source),
            _ => return Err(Error::unsupported(format_args!("'{}'", source.print().trim()))),
        };
        Ok(smallvec![value])
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        self.builder.value(Op::Unary(op), &[operand], self.builder.ty(operand))
    }

    pub fn select_parts(
        &mut self,
        condition: Value,
        if_true: &[Value],
        if_false: &[Value],
    ) -> Parts {
        let arms = if_true.iter().zip(if_false);
        arms.map(|(&if_true, &if_false)| self.builder.select(condition, if_true, if_false))
            .collect()
    }
}
