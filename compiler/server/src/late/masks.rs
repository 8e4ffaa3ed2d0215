//! Keeps masks in the form in which the CPU makes and uses them.
//!
//! LLVM holds a vector of conditions in as few bits as it can, so between blocks, and around logic
//! on more lanes than a register has, it packs and unpacks it. This pass groups the masks that
//! logic and phi nodes connect into *webs*, and gives each web one [`Form`]: a *part* for each
//! register of the data that it mostly governs.

use std::ops::Range;

use ferrocl_ir::{Scalar, Type};
use ferrocl_llvm::{Builder, Ty, Val};
use ferrocl_vectoriser::Target;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::{self, *};
use rustc_hash::FxHashMap;

use super::{slices, usual};

/// No vector register is narrower.
const LEAST_REGISTER_BITS: u32 = 128;

#[derive(Clone, Copy)]
struct Form {
    parts: u16,
    /// The lanes in each part.
    lanes: u16,
    /// The bits in a lane, all alike; 1 where the CPU has mask registers.
    bits: u32,
}

impl Form {
    /// The lanes of each part.
    fn ranges(self) -> impl Iterator<Item = Range<u16>> {
        (0..self.parts).map(move |part| part * self.lanes..(part + 1) * self.lanes)
    }
}

pub fn reform(llvm: &Builder, target: &Target) {
    let instructions = llvm.instructions();
    let forms = choose_forms(&instructions, target);
    let mut pass = Pass { llvm, target, forms, parts: FxHashMap::default() };
    let (logic, others): (Vec<_>, Vec<_>) =
        instructions.into_iter().partition(|mask| pass.forms.contains_key(mask) && is_logic(*mask));
    // Blocks are in no useful order, so every part first exists as a placeholder.
    for &mask in &logic {
        let form = pass.forms[&mask];
        llvm.position_before(mask);
        let placeholders = (0..form.parts).map(|_| llvm.phi(pass.part_type(form))).collect();
        pass.parts.insert(mask, placeholders);
    }
    let mut replacements = Vec::new();
    for &mask in &logic {
        pass.rebuild(mask, &mut replacements);
    }
    // Tests come first, while the casts that they look through still read the old masks.
    let (tests, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|&user| reduction(user).is_some());
    for user in tests.into_iter().chain(others) {
        replacements.extend(pass.serve(user).map(|new| (user, new)));
    }
    replacements.extend(logic.iter().map(|&mask| (mask, mask.ty().poison())));
    // A replacement may itself be replaced, so nothing is deleted until all uses have moved on.
    let successors: FxHashMap<_, _> = replacements.iter().copied().collect();
    for &(old, new) in replacements.iter().filter(|(old, _)| old.has_uses()) {
        let last = std::iter::successors(Some(new), |value| successors.get(value).copied()).last();
        old.replace_uses(last.unwrap_or(new));
    }
    llvm.delete(replacements.into_iter().map(|(old, _)| old));
}

fn is_mask(value: Val) -> bool {
    matches!(value.ty().vector_shape(), Some((_, 1)))
}

/// Whether a value is a mask that can be computed in any form.
fn is_logic(value: Val) -> bool {
    is_mask(value)
        && match value.instruction_opcode() {
            Some(LLVMPHI | LLVMAnd | LLVMOr | LLVMXor | LLVMSelect | LLVMFreeze) => true,
            Some(LLVMShuffleVector) => value.splatted().is_some(),
            _ => false,
        }
}

/// The masks, other than constants, that a piece of logic combines.
fn inputs(logic: Val) -> impl Iterator<Item = Val> {
    let is_splat = logic.instruction_opcode() == Some(LLVMShuffleVector);
    logic.operands().filter(move |&operand| !is_splat && is_mask(operand) && !operand.is_constant())
}

/// The width of the data that an instruction compares or selects.
fn data_bits(instruction: Val) -> Option<u32> {
    let values = std::iter::once(instruction).chain(instruction.operands());
    values
        .filter_map(|value| value.ty().vector_shape())
        .map(|(_, bits)| bits)
        .find(|&bits| bits >= 8)
}

/// The form of each mask whose web is better off in one.
fn choose_forms(instructions: &[Val], target: &Target) -> FxHashMap<Val, Form> {
    let mut links: FxHashMap<Val, Vec<Val>> = FxHashMap::default();
    let mut widths: FxHashMap<Val, Vec<(bool, u32)>> = FxHashMap::default();
    let usual = usual::blocks(instructions);
    for &instruction in instructions {
        if is_logic(instruction) {
            links.entry(instruction).or_default().extend(inputs(instruction));
            inputs(instruction).for_each(|input| links.entry(input).or_default().push(instruction));
            continue;
        }
        let touched = std::iter::once(instruction).chain(instruction.operands());
        for mask in touched.filter(|&value| is_mask(value) && value.instruction_opcode().is_some())
        {
            let vote = data_bits(instruction).map(|it| (usual.contains(&instruction.block()), it));
            widths.entry(mask).or_default().extend(vote);
            if mask.block() != instruction.block() {
                links.entry(mask).or_default();
            }
        }
    }
    let mut forms = FxHashMap::default();
    for &start in instructions {
        let (mut web, mut pending) = (Vec::new(), vec![start]);
        while let Some(mask) = pending.pop() {
            if let Some(neighbours) = links.remove(&mask) {
                web.push(mask);
                pending.extend(neighbours);
            }
        }
        // A parameter has no place where its parts could be made.
        if web.is_empty() || web.iter().any(|mask| mask.instruction_opcode().is_none()) {
            continue;
        }
        let votes = Vec::from_iter(web.iter().filter_map(|mask| widths.get(mask)).flatten());
        // The code that seldom runs only breaks a tie.
        let count = |&bits: &u32| {
            [true, false]
                .map(|is_usual| votes.iter().filter(|it| ***it == (is_usual, bits)).count())
        };
        let bits = [8, 16, 64, 32].into_iter().max_by_key(count).expect("there are candidates");
        if let Some(form) =
            start.ty().vector_shape().and_then(|(lanes, _)| form(lanes, bits, target))
        {
            forms.extend(web.into_iter().map(|mask| (mask, form)));
        }
    }
    forms
}

fn form(lanes: u16, bits: u32, target: &Target) -> Option<Form> {
    let part_lanes = lanes.min((target.vector_bits / bits) as u16);
    let parts = lanes / part_lanes;
    let pays = if target.has_cheap_masks {
        parts > 1
    } else {
        u32::from(lanes) * bits >= LEAST_REGISTER_BITS
    };
    let bits = if target.has_cheap_masks { 1 } else { bits };
    (pays && lanes.is_power_of_two()).then_some(Form { parts, lanes: part_lanes, bits })
}

struct Pass<'a> {
    llvm: &'a Builder<'a>,
    target: &'a Target,
    forms: FxHashMap<Val, Form>,
    parts: FxHashMap<Val, Vec<Val>>,
}

impl Pass<'_> {
    fn part_type(&self, form: Form) -> Ty {
        self.llvm.integer_type(form.bits).lanes(form.lanes)
    }

    /// The parts of a mask, made where it is defined if it is not logic. This moves the builder.
    fn parts(&mut self, mask: Val, form: Form) -> Vec<Val> {
        if let Some(parts) = self.parts.get(&mask) {
            return parts.clone();
        }
        let llvm = self.llvm;
        if !mask.is_constant() {
            llvm.position_after(mask);
        }
        let part_type = self.part_type(form);
        let is_comparison = matches!(mask.instruction_opcode(), Some(LLVMICmp | LLVMFCmp));
        let split: Box<dyn Iterator<Item = Val>> = if is_comparison
            && self.fills_registers(mask, form)
        {
            let compare =
                |lanes| llvm.cast(LLVMSExt, slices::slice_comparison(llvm, mask, lanes), part_type);
            Box::new(form.ranges().map(compare))
        } else {
            let wide = llvm.cast(LLVMSExt, mask, part_type.lane().lanes(form.parts * form.lanes));
            Box::new(form.ranges().map(move |lanes| llvm.shuffle(wide, wide, lanes)))
        };
        if mask.is_constant() {
            return split.collect();
        }
        let parts: Vec<_> = split.map(|part| self.conceal(part, form)).collect();
        self.parts.insert(mask, parts.clone());
        parts
    }

    /// Whether an instruction loses nothing by working a part at a time.
    fn fills_registers(&self, instruction: Val, form: Form) -> bool {
        let part_bits = data_bits(instruction).map_or(0, |bits| bits * u32::from(form.lanes));
        form.parts > 1 && part_bits >= self.target.vector_bits
    }

    /// Hides where a part came from, or instruction selection would move its extension past the logic.
    fn conceal(&self, part: Val, form: Form) -> Val {
        if form.bits == 1 {
            return part;
        }
        let floats = Type::new(Scalar::F32, (u32::from(form.lanes) * form.bits / 32) as u16);
        let floats = self.llvm.cast(LLVMBitCast, part, self.llvm.ty(floats));
        self.llvm.cast(LLVMBitCast, self.llvm.simple("llvm.arithmetic.fence", &[floats]), part.ty())
    }

    /// Computes the parts of a piece of logic, and notes which placeholders they replace.
    fn rebuild(&mut self, mask: Val, replacements: &mut Vec<(Val, Val)>) {
        let (llvm, form) = (self.llvm, self.forms[&mask]);
        let opcode = mask.instruction_opcode().expect("logic is an instruction");
        let operands: Vec<Vec<_>> = match opcode {
            LLVMShuffleVector => Vec::new(),
            _ => mask
                .operands()
                .map(|operand| {
                    if is_mask(operand) {
                        self.parts(operand, form)
                    } else {
                        vec![operand; form.parts.into()]
                    }
                })
                .collect(),
        };
        llvm.position_before(mask);
        for (number, &placeholder) in self.parts[&mask].iter().enumerate() {
            let args: Vec<_> = operands.iter().map(|parts| parts[number]).collect();
            let part = match (opcode, &args[..]) {
                (LLVMPHI, _) => {
                    for (&arg, (from, _)) in args.iter().zip(mask.incoming()) {
                        placeholder.add_incoming(arg, from);
                    }
                    continue;
                }
                (LLVMShuffleVector, _) => {
                    let scalar = mask.splatted().expect("no other shuffle is logic");
                    let lane = llvm.cast(LLVMSExt, scalar, llvm.integer_type(form.bits));
                    self.conceal(llvm.splat(lane, form.lanes), form)
                }
                (LLVMFreeze, &[a]) => llvm.freeze(a),
                (LLVMSelect, &[condition, a, b]) if condition.ty().is_integer() => {
                    llvm.select(condition, a, b)
                }
                (LLVMSelect, &[condition, a, b]) => {
                    let otherwise = llvm.binary(LLVMXor, condition, a.ty().all_ones());
                    let [a, b] =
                        [a, b].map(|arm| if arm.is_constant() { arm } else { llvm.freeze(arm) });
                    llvm.binary(
                        LLVMOr,
                        llvm.binary(LLVMAnd, condition, a),
                        llvm.binary(LLVMAnd, otherwise, b),
                    )
                }
                _ => llvm.binary(opcode, args[0], args[1]),
            };
            replacements.push((placeholder, part));
        }
    }

    /// Makes an instruction that is not logic use parts. Gives its replacement, if it needs one.
    fn serve(&mut self, user: Val) -> Option<Val> {
        let llvm = self.llvm;
        if let Some((mask, opcode, is_negated)) = reduction(user)
            && let Some(&form) = self.forms.get(&mask)
        {
            let parts = self.parts(mask, form).into_iter();
            llvm.position_before(user);
            let all = parts.reduce(|a, b| llvm.binary(opcode, a, b))?;
            let bits = llvm.cast(
                LLVMBitCast,
                self.conditions(all, form),
                llvm.integer_type(form.lanes.into()),
            );
            let expected = if opcode == LLVMAnd { bits.ty().all_ones() } else { bits.ty().zero() };
            let is_equal = (opcode == LLVMAnd) != is_negated;
            return Some(llvm.compare(
                if is_equal { LLVMIntEQ } else { LLVMIntNE },
                bits,
                expected,
            ));
        }
        for (position, mask) in (0..).zip(user.operands()) {
            let Some(&form) = self.forms.get(&mask) else { continue };
            // Next to the comparison itself, LLVM knows more than the parts would tell it.
            if !is_logic(mask) && mask.block() == user.block() {
                continue;
            }
            let parts = self.parts(mask, form);
            llvm.position_before(user);
            let whole = slices::join(llvm, parts.clone());
            if let Some(shortcut) = self.apply_bitwise(user, whole) {
                return Some(shortcut);
            }
            if slices::can_slice(user) && self.fills_registers(user, form) {
                let results = form.ranges().zip(parts).map(|(lanes, part)| {
                    slices::slice_user(llvm, user, lanes, self.conditions(part, form))
                });
                return Some(slices::join(llvm, results.collect()));
            }
            user.set_operand(position, self.conditions(whole, form));
        }
        None
    }

    /// What a user makes of a mask as wide as its data, if the mask's own bits can do the work.
    fn apply_bitwise(&self, user: Val, whole: Val) -> Option<Val> {
        let (llvm, ty) = (self.llvm, user.ty());
        if ty.vector_shape() != whole.ty().vector_shape() || ty.holds_pointers() || is_mask(user) {
            return None;
        }
        let (mask, kept) = match user.instruction_opcode()? {
            LLVMSExt => return Some(whole),
            LLVMZExt => return Some(llvm.binary(LLVMSub, ty.zero(), whole)),
            LLVMSelect if user.operand(2).is_zero() => (whole, user.operand(1)),
            LLVMSelect if user.operand(1).is_zero() => {
                (llvm.binary(LLVMXor, whole, whole.ty().all_ones()), user.operand(2))
            }
            _ => return None,
        };
        let bits = llvm.cast(LLVMBitCast, llvm.freeze(kept), whole.ty());
        Some(llvm.cast(LLVMBitCast, llvm.binary(LLVMAnd, mask, bits), ty))
    }

    fn conditions(&self, mask: Val, form: Form) -> Val {
        if form.bits == 1 { mask } else { self.llvm.compare(LLVMIntSLT, mask, mask.ty().zero()) }
    }
}

/// For a test of whether any or all lanes are set: the mask, how its lanes combine, and whether the
/// answer is then negated.
fn reduction(user: Val) -> Option<(Val, LLVMOpcode, bool)> {
    match user.instruction_opcode()? {
        LLVMICmp if matches!(user.integer_predicate(), LLVMIntEQ | LLVMIntNE) => {
            let (bits, other) = (user.operand(0), user.operand(1));
            if bits.instruction_opcode()? != LLVMBitCast || !bits.ty().is_integer() {
                return None;
            }
            let is_equal = user.integer_predicate() == LLVMIntEQ;
            if other == other.ty().all_ones() {
                return Some((bits.operand(0), LLVMAnd, !is_equal));
            }
            other.is_zero().then(|| (bits.operand(0), LLVMOr, is_equal))
        }
        LLVMCall if user.ty().is_integer() => {
            let name = user.callee().name();
            let (combination, _) = name.strip_prefix("llvm.vector.reduce.")?.split_once('.')?;
            let opcode =
                [("and", LLVMAnd), ("or", LLVMOr)].into_iter().find(|row| row.0 == combination)?.1;
            Some((user.operand(0), opcode, false))
        }
        _ => None,
    }
}
