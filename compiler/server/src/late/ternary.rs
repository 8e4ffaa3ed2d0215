//! Gives AVX-512's ternary logic all expressions of three values, however many operations they have.
//!
//! Instruction selection joins only two operations, and none whose result is shared. This covers the
//! expressions as a logic circuit is mapped to look-up tables, by area flow (Manohararajah, Brown and
//! Vranesic 2006).

use ferrocl_llvm::{Builder, Val};
use ferrocl_vectoriser::Target;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The truth table of each operand alone.
const OPERAND_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// How many of an operation's cuts its users build on.
const KEPT_CUTS: usize = 6;

/// This bounds the time to work out a truth table.
const MOST_OPERATIONS: usize = 16;

/// Up to three values that an operation's result follows from.
#[derive(Clone)]
struct Cut {
    leaves: Vec<Val>,
    /// The instructions that it takes with those of its leaves, which their users share.
    flow: f32,
    /// The operations between the leaves and the result, but for negations.
    operations: usize,
    /// Whether one of those has another user.
    is_shared: bool,
}

/// The cuts of each operation of a block, the best first.
type Cuts = FxHashMap<Val, Vec<Cut>>;

pub fn join(llvm: &Builder, target: &Target) {
    if target.level != ferrocl_cpu::Level::Avx512 {
        return;
    }
    let operations = Vec::from_iter(llvm.instructions().into_iter().filter(|&it| is_logic(it)));
    let mut unused = FxHashSet::default();
    // One block is finished before the next is looked at, whose cuts may end in its results.
    for block in operations.chunk_by(|a, b| a.block() == b.block()) {
        cover(llvm, block, &mut unused);
    }
    llvm.delete(unused);
}

fn cover(llvm: &Builder, operations: &[Val], unused: &mut FxHashSet<Val>) {
    let mut cuts = Cuts::default();
    for &operation in operations {
        cuts.insert(operation, cuts_of(operation, &cuts));
    }
    // Users come first, so that an operation is known to be needed or not when its turn comes.
    for &operation in operations.iter().rev() {
        let cut = &cuts[&operation][0];
        if operation.users().all(|user| unused.contains(&user)) {
            unused.insert(operation);
        } else if cut.operations > 2 || cut.is_shared {
            llvm.position_before(operation);
            operation.replace_uses(look_up(llvm, &cut.leaves, truth_table(operation, &cut.leaves)));
            unused.insert(operation);
        }
    }
}

/// The bits of each register that a vector of integers fills, and their number.
fn registers(value: Val) -> Option<(u16, u16)> {
    let (lanes, bits) = value.ty().vector_shape().filter(|&(_, bits)| bits >= 8)?;
    let total = u32::from(lanes) * bits;
    (total >= 128 && total.is_power_of_two())
        .then(|| (total.min(512) as u16, total.div_ceil(512) as u16))
}

/// Logic with a constant is left to LLVM, which knows what it says about the bits.
fn is_logic(value: Val) -> bool {
    matches!(value.instruction_opcode(), Some(LLVMAnd | LLVMOr | LLVMXor))
        && registers(value).is_some()
        && (is_negation(value) || !value.operands().any(Val::is_constant))
}

fn is_negation(operation: Val) -> bool {
    operation.instruction_opcode() == Some(LLVMXor)
        && operation.operand(1) == operation.ty().all_ones()
}

fn cuts_of(operation: Val, known: &Cuts) -> Vec<Cut> {
    let choices = |operand: Val| {
        let own = Cut { leaves: vec![operand], flow: 0.0, operations: 0, is_shared: false };
        let deeper = known.get(&operand).into_iter().flatten().map(|cut| {
            let is_shared = operand.users().count() > 1 && !is_negation(operand);
            Cut { is_shared: cut.is_shared || is_shared, ..cut.clone() }
        });
        Vec::from_iter([own].into_iter().chain(deeper))
    };
    let flow =
        |leaf: &Val| known.get(leaf).map_or(0.0, |cuts| cuts[0].flow / leaf.users().count() as f32);
    let mut cuts = choices(operation.operand(0));
    if !is_negation(operation) {
        let others = choices(operation.operand(1));
        let pairs = cuts.iter().flat_map(|a| others.iter().map(move |b| a.joined(b)));
        let fits = |cut: &Cut| cut.leaves.len() <= 3 && cut.operations <= MOST_OPERATIONS;
        cuts = pairs.filter(fits).collect();
    }
    cuts.iter_mut().for_each(|cut| cut.flow = 1.0 + cut.leaves.iter().map(flow).sum::<f32>());
    cuts.sort_by(|a, b| a.flow.total_cmp(&b.flow));
    cuts.truncate(KEPT_CUTS);
    cuts
}

impl Cut {
    fn joined(&self, other: &Self) -> Self {
        let further = other.leaves.iter().filter(|leaf| !self.leaves.contains(leaf));
        Self {
            leaves: self.leaves.iter().chain(further).copied().collect(),
            flow: 0.0,
            operations: self.operations + other.operations + 1,
            is_shared: self.is_shared || other.is_shared,
        }
    }
}

fn truth_table(value: Val, leaves: &[Val]) -> u8 {
    if let Some(position) = leaves.iter().position(|&leaf| leaf == value) {
        return OPERAND_TABLES[position];
    }
    let operand = |position| truth_table(value.operand(position), leaves);
    match value.instruction_opcode() {
        _ if is_negation(value) => !operand(0),
        Some(LLVMAnd) => operand(0) & operand(1),
        Some(LLVMOr) => operand(0) | operand(1),
        _ => operand(0) ^ operand(1),
    }
}

fn look_up(llvm: &Builder, leaves: &[Val], table: u8) -> Val {
    let (bits, count) = registers(leaves[0]).expect("the operation is logic on vectors");
    let (word, words) = (llvm.integer_type(32), bits / 32);
    let operands = [0, 1, 2].map(|position: usize| {
        llvm.cast(LLVMBitCast, leaves[position.min(leaves.len() - 1)], word.lanes(count * words))
    });
    let name = format!("llvm.x86.avx512.pternlog.d.{bits}");
    let piece = |number: u16| {
        let [a, b, c] =
            operands.map(|it| llvm.shuffle(it, it, number * words..(number + 1) * words));
        llvm.intrinsic(&name, &[], &[a, b, c, word.integer(table.into())], a.ty())
    };
    let result = llvm.join((0..count).map(piece).collect(), count * words);
    llvm.cast(LLVMBitCast, result, leaves[0].ty())
}
