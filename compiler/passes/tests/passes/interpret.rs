//! Runs the functions that `generate` makes. An address is an index into one array of bytes.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Function, Inst, Module, Op, Terminator, Type, Value, eval};

pub type Lanes = Vec<u64>;

/// Returns the lanes of all results. The arguments are the lanes of all parameters, too.
pub fn call(module: &Module, name: &str, args: &[u64], memory: &mut Vec<u8>) -> Lanes {
    let function = &module.functions[name];
    let base = memory.len();
    let mut slots = Vec::new();
    for slot in function.slots.values() {
        slots.push(memory.len() as u64);
        memory.resize(memory.len() + slot.size as usize, 0);
    }
    let mut frame = Frame { module, function, slots, values: SecondaryMap::new(), memory };
    let (mut block, mut args) = (function.entry(), args.to_vec());
    let results = loop {
        let data = &function.blocks[block];
        frame.bind(&data.params, &args);
        for inst in &data.insts {
            let lanes = frame.run(inst);
            frame.bind(&inst.results, &lanes);
        }
        let operands = frame.flatten(data.terminator.operands());
        let edge = match &data.terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(_, edges) => &edges[usize::from(operands[0] == 0)],
            Terminator::Switch { cases, edges, .. } => {
                &edges[cases.iter().position(|&case| case == operands[0]).unwrap_or(cases.len())]
            }
            Terminator::Return(_) => break operands,
            Terminator::Unreachable => {
                break function.results.iter().flat_map(|ty| vec![0; ty.lanes.into()]).collect();
            }
        };
        (block, args) = (edge.target, frame.flatten(&edge.args));
    };
    memory.truncate(base);
    results
}

struct Frame<'a> {
    module: &'a Module,
    function: &'a Function,
    slots: Vec<u64>,
    values: SecondaryMap<Value, Lanes>,
    memory: &'a mut Vec<u8>,
}

fn to_bytes(ty: Type, lanes: &[u64]) -> Vec<u8> {
    lanes
        .iter()
        .flat_map(|lane| lane.to_le_bytes()[..ty.scalar.bytes() as usize].to_vec())
        .collect()
}

fn from_bytes(ty: Type, bytes: &[u8]) -> Lanes {
    let lane = |bytes: &[u8]| (0..).zip(bytes).map(|(n, &byte)| u64::from(byte) << (8 * n)).sum();
    bytes.chunks(ty.scalar.bytes() as usize).map(lane).collect()
}

impl Frame<'_> {
    fn bind(&mut self, values: &[Value], mut lanes: &[u64]) {
        for &value in values {
            let count = usize::from(self.function.ty(value).lanes);
            self.values[value] = lanes.split_off(..count).unwrap().to_vec();
        }
    }

    fn lane(&self, value: Value, lane: u16) -> u64 {
        let lanes = self.function.lanes(value).unwrap_or(&self.values[value]);
        lanes[usize::from(lane) % lanes.len()]
    }

    fn flatten(&self, values: &[Value]) -> Lanes {
        let lanes = |&value| (0..self.function.ty(value).lanes).map(move |n| self.lane(value, n));
        values.iter().flat_map(lanes).collect()
    }

    fn run(&mut self, inst: &Inst) -> Lanes {
        let Inst { op, args, results, .. } = inst;
        let type_of = |value: Option<&Value>| value.map_or(Type::BOOL, |&v| self.function.ty(v));
        let (operand, result) = (type_of(args.last()), type_of(results.first()));
        let flat = self.flatten(args);
        match op {
            _ if op.is_elementwise(operand.lanes, result.lanes) => (0..result.lanes)
                .map(|lane| {
                    let args: Lanes = args.iter().map(|&arg| self.lane(arg, lane)).collect();
                    eval::lane(op, operand.scalar, result.scalar, &args).unwrap()
                })
                .collect(),
            Op::Convert(..) => from_bytes(result, &to_bytes(operand, &flat)),
            Op::Splat => flat.repeat(result.lanes.into()),
            Op::Build => flat,
            Op::Extract(lane) => vec![flat[usize::from(*lane)]],
            Op::Insert(lane) => {
                let mut lanes = flat;
                lanes.swap_remove(usize::from(*lane));
                lanes
            }
            Op::Shuffle(lanes) => lanes.iter().map(|&lane| flat[usize::from(lane)]).collect(),
            Op::Reduce(op) => Vec::from_iter(
                flat.into_iter().reduce(|a, b| eval::binary(*op, result.scalar, a, b)),
            ),
            Op::MaskBits => vec![(0..).zip(flat).map(|(lane, bit)| bit << lane).sum()],
            Op::SlotAddress(slot) => vec![self.slots[slot.as_u32() as usize]],
            Op::Call(name) => call(self.module, name, &flat, self.memory),
            Op::Copy(_) | Op::Fill(_) => {
                let [to, from, count] = [0, 1, 2].map(|index| flat[index] as usize);
                match op {
                    Op::Copy(_) => self.memory.copy_within(from..from + count, to),
                    _ => self.memory[to..to + count].fill(from as u8),
                }
                Vec::new()
            }
            _ => self.access(inst, type_of(results.first().or(args.get(1)))),
        }
    }

    fn access(&mut self, Inst { op, args, results, .. }: &Inst, ty: Type) -> Lanes {
        let size = ty.scalar.bytes() as usize;
        let stride = if matches!(op, Op::Gather(_) | Op::Scatter(_)) { 0 } else { size };
        let mask = args.last().filter(|_| !matches!(op, Op::Load(_) | Op::Store(_)));
        let mut loaded = vec![0; ty.lanes.into()];
        for lane in 0..ty.lanes {
            if mask.is_none_or(|&mask| self.lane(mask, lane) == 1) {
                let at = self.lane(args[0], lane) as usize + stride * usize::from(lane);
                if results.is_empty() {
                    let bytes = to_bytes(ty, &[self.lane(args[1], lane)]);
                    self.memory[at..at + size].copy_from_slice(&bytes);
                }
                loaded[usize::from(lane)] = from_bytes(ty, &self.memory[at..at + size])[0];
            }
        }
        loaded
    }
}
