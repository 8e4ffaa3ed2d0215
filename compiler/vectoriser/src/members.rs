//! Makes arguments of the integers and pointers that a kernel reads from its struct arguments.
//!
//! SYCL passes sizes, offsets and pointers in structs. As arguments of their own they get all that
//! a launch can tell about an argument: that it keeps its value, or that its memory is apart from
//! all other. The runtime copies each member to its place after the kernel's own arguments.

use ferrocl_ir::{
    Access, Argument, ArgumentKind, Block, Cfg, Conversion, Function, Inst, Kernel, Module, Op,
    Space, Type, Value,
};
use ferrocl_passes::Replacements;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::definitions::rewrite_insts;

/// Members are added until a kernel has this many arguments, which is how many a launch's facts
/// have bits for.
const MOST_ARGUMENTS: usize = u64::BITS as usize;

/// The most bytes of a copy that is taken apart into words. SYCL's ids and ranges are shorter.
const LONGEST_COPY: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// The position of the struct among the arguments.
    pub position: usize,
    pub offset: u32,
    /// A scalar integer or a pointer.
    pub ty: Type,
}

/// What an instruction reads at an address in a struct: one member for a load, and one for each
/// word of a short copy. `start` is a member at that address, and `left` the bytes from there on.
fn read_by(function: &Function, inst: &Inst, start: Member, left: u32) -> Vec<Member> {
    match inst.op {
        Op::Load(Access { volatile: false, .. }) => {
            let ty = function.ty(inst.result());
            let suits = ty == Type::PTR || (ty.scalar.is_integer() && !ty.is_vector());
            Vec::from_iter((suits && ty.bytes() <= left).then_some(Member { ty, ..start }))
        }
        Op::Copy(Access { volatile: false, align: 8.. }) => {
            let fits =
                |bytes: &u64| bytes.is_multiple_of(8) && *bytes <= LONGEST_COPY.min(left).into();
            let bytes = function.bits(inst.args[2]).filter(fits).unwrap_or(0) as u32;
            (0..bytes).step_by(8).map(|at| Member { offset: start.offset + at, ..start }).collect()
        }
        _ => Vec::new(),
    }
}

/// The instructions that read members, by block and index, in the order in which they may run.
fn reads(kernel: &Kernel, function: &Function) -> Vec<((Block, usize), Vec<Member>)> {
    // For each address in a struct: its position, the offset, and the bytes from there to its end.
    let mut places = FxHashMap::<Value, (usize, u32, u32)>::default();
    for (position, (argument, &param)) in kernel.arguments.iter().zip(function.params()).enumerate()
    {
        if let ArgumentKind::Aggregate { size, .. } = argument.kind {
            places.insert(param, (position, 0, size));
        }
    }
    if places.is_empty() {
        return Vec::new();
    }
    let casts = function.insts().filter(|inst| is_pointer_cast(function, inst));
    let addresses: FxHashSet<Value> = casts.map(|inst| inst.args[0]).collect();
    let mut reads = Vec::new();
    for &block in Cfg::new(function).order() {
        for (index, inst) in function.blocks[block].insts.iter().enumerate() {
            let address = inst.args.get(usize::from(matches!(inst.op, Op::Copy(_))));
            let Some(&(position, offset, left)) = address.and_then(|it| places.get(it)) else {
                continue;
            };
            if let Op::Offset { scale } = inst.op {
                let step = function.signed(inst.args[1]).and_then(|it| it.checked_mul(scale));
                let step = step.and_then(|it| u32::try_from(it).ok()).filter(|&it| it < left);
                places.extend(step.map(|it| (inst.result(), (position, offset + it, left - it))));
            }
            let mut members =
                read_by(function, inst, Member { position, offset, ty: Type::I64 }, left);
            if inst.results.iter().any(|result| addresses.contains(result)) {
                members.iter_mut().for_each(|member| member.ty = Type::PTR);
            }
            reads.extend((!members.is_empty()).then_some(((block, index), members)));
        }
    }
    reads
}

/// Whether an instruction makes a pointer of a number, as DPC++ does with those that it loads.
fn is_pointer_cast(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Convert(Conversion::Bitcast, _))
        && function.ty(inst.result()) == Type::PTR
}

/// The members that become arguments of a kernel, which has this function in its program.
pub fn find(kernel: &Kernel, function: &Function) -> Vec<Member> {
    let mut members = Vec::new();
    for member in reads(kernel, function).into_iter().flat_map(|(_, members)| members) {
        if kernel.arguments.len() + members.len() < MOST_ARGUMENTS && !members.contains(&member) {
            members.push(member);
        }
    }
    members
}

/// The kernel with an argument for each member after its own.
pub fn signature(kernel: &Kernel, members: &[Member]) -> Kernel {
    let argument = |&Member { position, offset, ty }: &Member| Argument {
        name: format!("{}+{offset}", kernel.arguments[position].name),
        type_name: String::new(),
        aliased_type: None,
        kind: match ty {
            Type::PTR => ArgumentKind::Pointer(Space::Global),
            _ => ArgumentKind::Value { size: ty.bytes() },
        },
        access: Default::default(),
        qualifiers: Default::default(),
        max_byte_offset: None,
    };
    let mut extended = kernel.clone();
    extended.arguments.extend(members.iter().map(argument));
    extended
}

/// Gives a module's kernel its [`signature`], and replaces the reads of the members.
pub fn pass_as_arguments(module: &mut Module) {
    let kernel = &mut module.kernels[0];
    let function = module.functions.get_mut(&kernel.name).expect("a kernel has a function");
    let members = find(kernel, function);
    if members.is_empty() {
        return;
    }
    let reads = reads(kernel, function);
    let entry = function.entry();
    let params: Vec<_> = members.iter().map(|it| function.add_param(entry, it.ty)).collect();
    let param_of = |member: &Member| Some(params[members.iter().position(|it| it == member)?]);
    let passed = reads.into_iter().filter_map(|(place, members)| {
        Some((place, members.iter().map(param_of).collect::<Option<Vec<_>>>()?))
    });
    let passed: FxHashMap<_, _> = passed.collect();
    let loaded = passed.iter().filter_map(|(&(block, index), params)| {
        Some((*function.blocks[block].insts[index].results.first()?, params[0]))
    });
    let loaded: FxHashMap<Value, Value> = loaded.collect();

    let (mut replacements, mut place) = (Replacements::default(), (entry, 0));
    rewrite_insts(function, |builder, inst| {
        let index = if place.0 == builder.block { place.1 } else { 0 };
        place = (builder.block, index + 1);
        match (&inst.op, passed.get(&(builder.block, index))) {
            (Op::Copy(_), Some(words)) => {
                for (&word, offset) in words.iter().zip((0..).step_by(8)) {
                    let address = builder.offset_bytes(inst.args[0], offset);
                    builder.store(address, word);
                }
            }
            (_, Some(params)) => {
                let value =
                    builder.convert(Conversion::Bitcast, params[0], builder.ty(inst.result()));
                replacements.insert(inst.result(), value);
            }
            _ if is_pointer_cast(builder.function, &inst) && loaded.contains_key(&inst.args[0]) => {
                replacements.insert(inst.result(), loaded[&inst.args[0]]);
            }
            _ => builder.push(inst),
        }
    });
    replacements.apply(function);
    *kernel = signature(kernel, &members);
}
