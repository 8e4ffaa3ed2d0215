//! A function's blocks, values and calls. Other instructions are handed on by kind.
//!
//! A `Bool` is an `i8` that holds 0 or 1, and a half is an `i16` that holds its bits.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, ExtFuncData, ExternalName, GlobalValueData, InstBuilder,
    Signature, UserExternalName, types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use ferrocl_ir::{CompileError, Edge, Function, Inst, Module, Name, Op, Scalar, Terminator, Value};
use rustc_hash::FxHashMap;

/// A slot with room to round its address up, if it needs more alignment than the frame has.
#[derive(Clone, Copy)]
pub(crate) struct AlignedSlot {
    pub slot: clif::StackSlot,
    pub align: u32,
}

/// What is the same for every function of a module.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub module: &'a Module,
    pub isa: &'a dyn TargetIsa,
    pub has_fma: bool,
}

pub(crate) struct Translator<'a> {
    pub scope: Scope<'a>,
    pub function: &'a Function,
    pub builder: FunctionBuilder<'a>,
    pub slots: Vec<AlignedSlot>,
    values: Vec<Option<clif::Value>>,
    /// The slot of each value that is kept in memory, and the block that defines it.
    distant: FxHashMap<Value, (clif::StackSlot, ferrocl_ir::Block)>,
    current: ferrocl_ir::Block,
    blocks: Vec<Option<clif::Block>>,
    symbols: Vec<Name>,
    callees: FxHashMap<(Name, Signature), clif::FuncRef>,
}

pub(crate) fn clif_type(scalar: Scalar) -> clif::Type {
    match scalar {
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 | Scalar::F16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

/// Translates a function of scalars, and gives the names that its external names stand for.
pub(crate) fn translate(
    scope: Scope,
    function: &Function,
    output: &mut clif::Function,
    context: &mut FunctionBuilderContext,
) -> Result<Vec<Name>, CompileError> {
    let params = function.params().iter().map(|&param| clif_type(function.ty(param).scalar));
    let results = function.results.iter().map(|ty| clif_type(ty.scalar));
    output.signature = signature(scope.isa, params, results);
    let mut translator = Translator {
        scope,
        function,
        builder: FunctionBuilder::new(output, context),
        slots: Vec::new(),
        values: vec![None; function.values().len()],
        distant: FxHashMap::default(),
        current: function.entry(),
        blocks: vec![None; function.blocks.len()],
        symbols: Vec::new(),
        callees: FxHashMap::default(),
    };
    translator.create_slots()?;
    let cfg = ferrocl_passes::Cfg::new(function);
    for (value, home) in crate::distant::find(function, cfg.order()) {
        let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 8, 3);
        translator.distant.insert(value, (translator.builder.create_sized_stack_slot(data), home));
    }
    for &block in cfg.order() {
        let handle = translator.block(block);
        translator.builder.switch_to_block(handle);
        translator.current = block;
        translator.store_distant(&function.blocks[block].params);
        for inst in &function.blocks[block].insts {
            translator.inst(inst);
            translator.store_distant(&inst.results);
        }
        translator.terminator(&function.blocks[block].terminator);
    }
    translator.builder.seal_all_blocks();
    translator.builder.finalize(scope.isa.frontend_config());
    Ok(translator.symbols)
}

fn signature(
    isa: &dyn TargetIsa,
    params: impl Iterator<Item = clif::Type>,
    results: impl Iterator<Item = clif::Type>,
) -> Signature {
    let extended = |ty: clif::Type| match ty {
        types::I8 | types::I16 => AbiParam::new(ty).uext(),
        _ => AbiParam::new(ty),
    };
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params.extend(params.map(extended));
    signature.returns.extend(results.map(AbiParam::new));
    signature
}

impl Translator<'_> {
    pub fn scalar(&self, value: Value) -> Scalar {
        self.function.ty(value).scalar
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> clif::Value {
        match scalar {
            Scalar::F32 => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            Scalar::F64 => self.builder.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.builder.ins().iconst(clif_type(scalar), (bits & scalar.mask()) as i64),
        }
    }

    /// A constant is made anew at each use, so that it never holds a register for long.
    fn value(&mut self, value: Value) -> clif::Value {
        let scalar = self.scalar(value);
        match (self.function.bits(value), self.distant.get(&value)) {
            (Some(bits), _) => self.constant(scalar, bits),
            (_, Some(&(slot, home))) if home != self.current => {
                let address = self.builder.ins().stack_addr(types::I64, slot, 0);
                self.builder.ins().load(clif_type(scalar), clif::MemFlagsData::new(), address, 0)
            }
            _ => self.values[value.as_u32() as usize].expect("a value is defined before its use"),
        }
    }

    fn store_distant(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(&(slot, _)) = self.distant.get(&value) {
                let handle = self.value(value);
                let address = self.builder.ins().stack_addr(types::I64, slot, 0);
                self.builder.ins().store(clif::MemFlagsData::new(), handle, address, 0);
            }
        }
    }

    fn define(&mut self, value: Value, handle: clif::Value) {
        self.values[value.as_u32() as usize] = Some(handle);
    }

    fn block(&mut self, block: ferrocl_ir::Block) -> clif::Block {
        if let Some(handle) = self.blocks[block.as_u32() as usize] {
            return handle;
        }
        let handle = self.builder.create_block();
        for &param in &self.function.blocks[block].params {
            let value = self.builder.append_block_param(handle, clif_type(self.scalar(param)));
            self.define(param, value);
        }
        *self.blocks[block.as_u32() as usize].insert(handle)
    }

    fn inst(&mut self, inst: &Inst) {
        let args: smallvec::SmallVec<[_; 4]> =
            inst.args.iter().map(|&arg| self.value(arg)).collect();
        let result = match &inst.op {
            Op::Call(callee) => {
                let types = inst.results.iter().map(|&result| clif_type(self.scalar(result)));
                let call = self.call(callee, &args, &types.collect::<Vec<_>>());
                for (position, &result) in inst.results.iter().enumerate() {
                    self.define(result, self.builder.inst_results(call)[position]);
                }
                None
            }
            op if op.is_pure() => Some(self.pure(inst, &args)),
            _ => self.memory(inst, &args),
        };
        if let Some(result) = result {
            self.define(inst.result(), result);
        }
    }

    fn pure(&mut self, inst: &Inst, args: &[clif::Value]) -> clif::Value {
        let scalar = self.scalar(inst.result());
        match inst.op {
            Op::Unary(op) if scalar.is_float() => self.float_unary(op, scalar, args[0]),
            Op::Unary(op) => self.integer_unary(op, args[0]),
            Op::Binary(op, _) if scalar.is_float() => {
                self.float_binary(op, scalar, args[0], args[1])
            }
            Op::Binary(op, _) => self.integer_binary(op, inst, args[0], args[1]),
            Op::Fma => self.fma(scalar, [args[0], args[1], args[2]]),
            Op::Compare(predicate) => {
                self.compare(predicate, self.scalar(inst.args[0]), args[0], args[1])
            }
            Op::Select => self.builder.ins().select(args[0], args[1], args[2]),
            Op::Convert(conversion, _) => {
                self.convert(conversion, args[0], self.scalar(inst.args[0]), scalar)
            }
            Op::Offset { scale } => self.offset(args[0], args[1], inst.args[1], scale),
            Op::SlotAddress(slot) => self.slot_address(slot),
            Op::Address(ref name) => {
                let name = self.external_name(name);
                let data = GlobalValueData::Symbol {
                    name,
                    offset: 0.into(),
                    colocated: false,
                    tls: false,
                };
                let symbol = self.builder.create_global_value(data);
                self.builder.ins().symbol_value(types::I64, symbol)
            }
            ref op => unreachable!("{op:?} in a lowered module of scalars"),
        }
    }

    fn external_name(&mut self, name: &Name) -> ExternalName {
        let external = UserExternalName::new(0, self.symbols.len() as u32);
        self.symbols.push(name.clone());
        ExternalName::User(self.builder.func.declare_imported_user_function(external))
    }

    /// Calls a function of the module directly, and any other through its absolute address.
    pub fn call(
        &mut self,
        name: &Name,
        args: &[clif::Value],
        results: &[clif::Type],
    ) -> clif::Inst {
        let params = args.iter().map(|&arg| self.builder.func.dfg.value_type(arg));
        let key = (name.clone(), signature(self.scope.isa, params, results.iter().copied()));
        let callee = self.callees.get(&key).copied().unwrap_or_else(|| {
            let data = ExtFuncData {
                name: self.external_name(name),
                signature: self.builder.import_signature(key.1.clone()),
                colocated: self.scope.module.functions.contains_key(name),
                patchable: false,
            };
            *self.callees.entry(key).or_insert(self.builder.import_function(data))
        });
        self.builder.ins().call(callee, args)
    }

    /// Calls one of the loader's routines that has a result.
    pub fn libcall(&mut self, name: &str, args: &[clif::Value], result: clif::Type) -> clif::Value {
        let call = self.call(&name.into(), args, &[result]);
        self.builder.inst_results(call)[0]
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        (self.block(edge.target), edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    fn jump(&mut self, edge: &Edge) {
        let (target, args) = self.edge(edge);
        self.builder.ins().jump(target, &args);
    }

    fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, [if_true, if_false]) => {
                let (if_true, if_false) = (self.edge(if_true), self.edge(if_false));
                let condition = self.value(*condition);
                self.builder.ins().brif(condition, if_true.0, &if_true.1, if_false.0, &if_false.1);
            }
            Terminator::Switch { value, cases, edges } => self.switch(*value, cases, edges),
            Terminator::Return(values) => {
                let values: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
                self.builder.ins().return_(&values);
            }
            Terminator::Unreachable => {
                let results = &self.function.results;
                let zeros: Vec<_> = results.iter().map(|ty| self.constant(ty.scalar, 0)).collect();
                self.builder.ins().return_(&zeros);
            }
        }
    }

    /// Cranelift's switches pass no arguments, so each edge goes by a block of its own.
    fn switch(&mut self, value: Value, cases: &[u64], edges: &[Edge]) {
        let blocks: Vec<_> = edges.iter().map(|_| self.builder.create_block()).collect();
        let mut switch = Switch::new();
        for (&case, &block) in cases.iter().zip(&blocks) {
            switch.set_entry((case & self.scalar(value).mask()).into(), block);
        }
        let value = self.value(value);
        switch.emit(&mut self.builder, value, blocks[cases.len()]);
        for (edge, block) in edges.iter().zip(blocks) {
            self.builder.switch_to_block(block);
            self.jump(edge);
        }
    }
}
