//! Makes a function of one pass of a loop, in which the pass's number stands for a work-item's id.

use ferrocl_ir::{
    BinaryOp, Block, Builder, Conversion, Function, Scalar, Slot, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use super::sums::Addition;
use super::survey::{CountedLoop, Variable};
use crate::counter::addition;
use crate::item::{Input, ItemFunction};

/// Appends a counter's value after some passes, whose number is an `I64`.
pub fn advance(builder: &mut Builder, counter: Value, passes: Value, step: i64) -> Value {
    let ty = builder.ty(counter);
    let scalar = if ty == Type::PTR { Scalar::I64 } else { ty.scalar };
    let passes = builder.resize(Conversion::Truncate, passes, scalar);
    let distance = builder.binary_constant(BinaryOp::Mul, passes, step as u64);
    builder.value(addition(ty), &[counter, distance], ty)
}

/// It takes the pass's number, the loop's variables at pass 0, and the loop's inputs. For each sum
/// it returns the terms of each addition, and then whether it has done any addition.
pub fn outline(region: &ItemFunction, counted: &CountedLoop) -> ItemFunction {
    let (source, header) = (&region.function, counted.blocks[0]);
    let variables = &source.blocks[header].params;
    let received = variables.iter().chain(&counted.inputs);
    let types = [Type::I64].into_iter().chain(received.clone().map(|&it| source.ty(it)));
    let mut function = Function::new(&Vec::from_iter(types), &[]);
    let (entry, params) = (function.entry(), function.params().to_vec());
    let mut copy = Values { source, values: received.copied().zip(params[1..].to_vec()).collect() };

    // Each result is in a slot, which the addition that gives it overwrites.
    let mut builder = Builder::new(&mut function, entry);
    let (mut results, mut places) = (Vec::new(), FxHashMap::default());
    let mut result = |builder: &mut Builder, ty: Type, bits| {
        let slot = builder.function.add_slot(ty.bytes().into(), ty.scalar.bytes());
        let initial = builder.constant(ty, bits);
        put(builder, slot, initial);
        results.push((slot, ty));
        slot
    };
    for (&param, (variable, _)) in variables.iter().zip(&counted.variables) {
        let (start, ty) = (copy.values[&param], source.ty(param));
        let sum = match variable {
            Variable::Sum(sum) => sum,
            &Variable::Counter(step) => {
                copy.values.insert(param, advance(&mut builder, start, params[0], step));
                continue;
            }
        };
        let terms = sum.additions.iter().map(|it| {
            Vec::from_iter(it.neutral.iter().map(|&bits| result(&mut builder, ty, bits)))
        });
        let terms = Vec::from_iter(terms);
        let has_added = result(&mut builder, Type::BOOL, 0);
        for (addition, terms) in sum.additions.iter().zip(terms) {
            let last = addition.choice.as_ref().map_or(&addition.inst, |choice| &choice.0);
            places.insert(last.result(), (addition, terms, has_added));
        }
    }

    let blocks: FxHashMap<Block, Block> =
        counted.blocks.iter().map(|&block| (block, builder.function.add_block())).collect();
    builder.jump(blocks[&header]);
    for block in &counted.blocks {
        let data = &source.blocks[*block];
        builder.block = blocks[block];
        builder.function.blocks[builder.block].is_rare = data.is_rare;
        for &param in data.params.iter().filter(|_| *block != header) {
            copy.values.insert(param, builder.function.add_param(builder.block, source.ty(param)));
        }
        for inst in &data.insts {
            builder.location = inst.location;
            let args = Vec::from_iter(inst.args.iter().map(|&arg| copy.of(&mut builder, arg)));
            let types = Vec::from_iter(inst.results.iter().map(|&result| source.ty(result)));
            copy.values.extend(inst.results.iter().copied().zip(builder.inst(
                inst.op.clone(),
                &args,
                &types,
            )));
            if let Some((addition, terms, flag)) =
                inst.results.first().and_then(|it| places.get(it))
            {
                copy.note_terms(&mut builder, addition, terms, *flag);
            }
        }
        let mut terminator = data.terminator.clone();
        if Some(block) == counted.blocks.last() {
            let values = results.iter().map(|&(slot, ty)| get(&mut builder, slot, ty));
            terminator = Terminator::Return(values.collect());
        } else {
            terminator.uses_mut().for_each(|value| *value = copy.of(&mut builder, *value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.target = blocks[&edge.target]);
        }
        builder.terminate(terminator);
    }
    function.results = results.iter().map(|result| result.1).collect();
    ferrocl_passes::promote(&mut function);
    ferrocl_passes::simplify(&mut function);

    let kind = |&value: &Value| region.input_of(value).filter(|input| input.is_local_memory());
    let received = variables.iter().chain(&counted.inputs);
    let inputs = received.map(|value| kind(value).unwrap_or(Input::Parameter));
    ItemFunction::new(function, [Input::Position(0)].into_iter().chain(inputs).collect())
}

fn put(builder: &mut Builder, slot: Slot, value: Value) {
    let address = builder.slot_address(slot);
    builder.store(address, value);
}

fn get(builder: &mut Builder, slot: Slot, ty: Type) -> Value {
    let address = builder.slot_address(slot);
    builder.load(ty, address)
}

/// The new function's values, by those of the loop.
struct Values<'f> {
    source: &'f Function,
    values: FxHashMap<Value, Value>,
}

impl Values<'_> {
    fn of(&self, builder: &mut Builder, value: Value) -> Value {
        match self.source.lanes(value) {
            Some(lanes) => builder.function.constant_lanes(self.source.ty(value), lanes),
            None => self.values[&value],
        }
    }

    fn note_terms(&self, builder: &mut Builder, addition: &Addition, terms: &[Slot], flag: Slot) {
        let is_done = match &addition.choice {
            Some((select, kept)) => {
                let condition = self.of(builder, select.args[0]);
                if *kept == 1 { condition } else { builder.not(condition) }
            }
            None => builder.constant(Type::BOOL, 1),
        };
        let operands = addition.inst.args.iter().enumerate().filter(|it| it.0 != addition.position);
        for ((_, &operand), &slot) in operands.zip(terms) {
            let term = self.of(builder, operand);
            let neutral = get(builder, slot, builder.ty(term));
            let term = builder.select(is_done, term, neutral);
            put(builder, slot, term);
        }
        let earlier = get(builder, flag, Type::BOOL);
        let has_added = builder.binary(BinaryOp::Or, earlier, is_done);
        put(builder, flag, has_added);
    }
}
