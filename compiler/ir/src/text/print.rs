//! Writes the text form.
//!
//! Blocks and values are numbered in the order they are written, so equal functions have equal
//! text. The alternate form, `{:#}`, shows their indices in the arenas instead.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use cranelift_entity::SecondaryMap;

use super::words::{Word, is_word_byte, spell_op, spell_query};
use crate::{
    AccessQualifier, Argument, ArgumentKind, Block, Cfg, Edge, Function, Inst, Kernel, Location,
    Module, Op, Scalar, Terminator, Type, Value, Variable,
};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.scalar.word())?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "x{}", self.lanes) }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (word, access) = spell_op(self);
        f.write_str(word)?;
        if let Some(access) = access {
            flag(f, "volatile", access.volatile)?;
            return write!(f, " align {}", access.align);
        }
        match self {
            Self::Binary(_, flags) | Self::Convert(_, flags) => {
                flag(f, "nsw", flags.no_signed_wrap)?;
                flag(f, "nuw", flags.no_unsigned_wrap)?;
                flag(f, "anynan", flags.any_nan)
            }
            Self::Offset { scale } => write!(f, " scale {scale}"),
            Self::Extract(lane) | Self::Insert(lane) => write!(f, " lane {lane}"),
            Self::Shuffle(lanes) => write!(f, " [{}]", list(lanes.iter())),
            Self::Reduce(op) => write!(f, " {}", op.word()),
            Self::Atomic(op, order) => {
                write!(f, " {}", op.word())?;
                flag(f, order.word(), *order != crate::Order::Sequential)
            }
            Self::SlotAddress(slot) => write!(f, " {slot}"),
            Self::Address(target) | Self::Call(target) => write!(f, " {}", name(target)),
            Self::Query(query) => spell_query(query).1.map_or(Ok(()), |axis| write!(f, " {axis}")),
            _ => Ok(()),
        }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for file in &self.files {
            writeln!(f, "file {}", quoted(file))?;
        }
        for (symbol, variable) in &self.variables {
            write_variable(f, symbol, variable)?;
        }
        for kernel in &self.kernels {
            write_kernel(f, kernel)?;
        }
        for (symbol, function) in &self.functions {
            write!(f, "function {} ", name(symbol))?;
            Display::fmt(function, f)?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.linkage.word())?;
        if !self.restrict.is_empty() {
            write!(f, " restrict [{}]", list(self.restrict.iter()))?;
        }
        if !self.results.is_empty() {
            write!(f, " returns {}", list(self.results.iter()))?;
        }
        f.write_str(" {\n")?;
        for (slot, data) in &self.slots {
            writeln!(f, "  slot {slot} size {} align {}", data.size, data.align)?;
        }
        let cfg = Cfg::new(self);
        let printer = Printer::new(self, &cfg, f.alternate());
        for &block in cfg.order() {
            let data = &self.blocks[block];
            writeln!(f, "{}:{}", printer.header(block), if data.is_rare { " rare" } else { "" })?;
            for inst in &data.insts {
                writeln!(f, "  {}{}", printer.inst(inst), location(inst.location))?;
            }
            writeln!(f, "  {}{}", printer.terminator(&data.terminator), location(data.location))?;
        }
        f.write_str("}\n")
    }
}

/// Writes the parts of one function.
pub(crate) struct Printer<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// Absent when arena indices are shown.
    numbers: Option<SecondaryMap<Value, Option<u32>>>,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(function: &'a Function, cfg: &'a Cfg, arena_indices: bool) -> Self {
        let numbers = (!arena_indices).then(|| {
            let mut numbers = SecondaryMap::with_capacity(function.values().len());
            let defined = cfg.order().iter().flat_map(|&b| function.blocks[b].definitions());
            for (number, value) in (0..).zip(defined) {
                numbers[value] = Some(number);
            }
            numbers
        });
        Self { function, cfg, numbers }
    }

    pub(crate) fn block(&self, block: Block) -> Block {
        match self.numbers {
            Some(_) if self.cfg.is_reachable(block) => {
                Block::from_u32(self.cfg.position(block) as u32)
            }
            _ => block,
        }
    }

    pub(crate) fn value(&self, value: Value) -> impl Display {
        from_fn(move |f| {
            let ty = self.function.ty(value);
            match (self.function.lanes(value), &self.numbers) {
                (Some(&[bits]), _) => write!(f, "{ty} {}", number(ty.scalar, bits)),
                (Some(lanes), _) => {
                    write!(f, "{ty} [{}]", list(lanes.iter().map(|&bits| number(ty.scalar, bits))))
                }
                (None, None) => write!(f, "{value}"),
                (None, Some(numbers)) => match numbers[value] {
                    Some(number) => write!(f, "v{number}"),
                    None => write!(f, "undefined_{value}"),
                },
            }
        })
    }

    fn operands(&self, values: &[Value]) -> impl Display {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn definitions(&self, values: &[Value]) -> impl Display {
        list(values.iter().map(move |&value| {
            from_fn(move |f| write!(f, "{}: {}", self.value(value), self.function.ty(value)))
        }))
    }

    fn header(&self, block: Block) -> impl Display {
        from_fn(move |f| match &self.function.blocks[block].params[..] {
            [] => write!(f, "{}", self.block(block)),
            params => write!(f, "{}({})", self.block(block), self.definitions(params)),
        })
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        from_fn(move |f| match &edge.args[..] {
            [] => write!(f, "{}", self.block(edge.target)),
            args => write!(f, "{}({})", self.block(edge.target), self.operands(args)),
        })
    }

    pub(crate) fn inst(&self, inst: &Inst) -> impl Display {
        from_fn(move |f| {
            if !inst.results.is_empty() {
                write!(f, "{} = ", self.definitions(&inst.results))?;
            }
            write!(f, "{}", inst.op)?;
            if inst.args.is_empty() { Ok(()) } else { write!(f, " {}", self.operands(&inst.args)) }
        })
    }

    pub(crate) fn terminator(&self, terminator: &Terminator) -> impl Display {
        from_fn(move |f| match terminator {
            Terminator::Jump(edge) => write!(f, "jump {}", self.edge(edge)),
            Terminator::Branch(value, [yes, no]) => {
                write!(f, "branch {}, {}, {}", self.value(*value), self.edge(yes), self.edge(no))
            }
            Terminator::Switch { value, cases, edges } => {
                write!(f, "switch {} [{}]", self.value(*value), list(cases.iter()))?;
                write!(f, " {}", list(edges.iter().map(|edge| self.edge(edge))))
            }
            Terminator::Return(values) if values.is_empty() => f.write_str("return"),
            Terminator::Return(values) => write!(f, "return {}", self.operands(values)),
            Terminator::Unreachable => f.write_str("unreachable"),
        })
    }
}

fn write_variable(f: &mut Formatter, symbol: &str, variable: &Variable) -> fmt::Result {
    let Variable { linkage, space, size, align, bytes, relocations } = variable;
    write!(f, "variable {} {} {}", name(symbol), linkage.word(), space.word())?;
    write!(f, " size {size} align {align}")?;
    if !bytes.is_empty() {
        f.write_str(" bytes ")?;
        bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
    }
    for entry in relocations {
        write!(f, " relocation {} {} {}", entry.offset, name(&entry.target), entry.addend)?;
    }
    f.write_char('\n')
}

fn write_kernel(f: &mut Formatter, kernel: &Kernel) -> fmt::Result {
    write!(f, "kernel {}", name(&kernel.name))?;
    if let Some([x, y, z]) = kernel.required_group_size {
        write!(f, " group_size {x} {y} {z}")?;
    }
    if let Some(size) = kernel.required_sub_group_size {
        write!(f, " sub_group_size {size}")?;
    }
    if let Some(count) = kernel.required_sub_groups {
        write!(f, " sub_groups {count}")?;
    }
    flag(f, "uniform_groups", kernel.uniform_groups)?;
    if !kernel.attributes.is_empty() {
        write!(f, " attributes {}", quoted(&kernel.attributes))?;
    }
    f.write_str(" {\n")?;
    kernel.arguments.iter().try_for_each(|argument| write_argument(f, argument))?;
    f.write_str("}\n")
}

fn write_argument(f: &mut Formatter, argument: &Argument) -> fmt::Result {
    let Argument { name, type_name, aliased_type, kind, access, qualifiers, max_byte_offset } =
        argument;
    write!(f, "  {} {} ", quoted(name), quoted(type_name))?;
    match kind {
        ArgumentKind::Value { size } => write!(f, "value size {size}"),
        ArgumentKind::Aggregate { size, align } => write!(f, "aggregate size {size} align {align}"),
        ArgumentKind::Pointer(space) => write!(f, "pointer {}", space.word()),
        ArgumentKind::Image => f.write_str("image"),
        ArgumentKind::Sampler => f.write_str("sampler"),
        ArgumentKind::Pipe => f.write_str("pipe"),
        ArgumentKind::Queue => f.write_str("queue"),
    }?;
    if let Some(aliased) = aliased_type {
        write!(f, " aliases {}", quoted(aliased))?;
    }
    if *access != AccessQualifier::None {
        write!(f, " access {}", access.word())?;
    }
    flag(f, "const", qualifiers.is_const)?;
    flag(f, "restrict", qualifiers.is_restrict)?;
    flag(f, "volatile", qualifiers.is_volatile)?;
    if let Some(offset) = max_byte_offset {
        write!(f, " max_byte_offset {offset}")?;
    }
    f.write_char('\n')
}

fn flag(f: &mut Formatter, word: &str, is_set: bool) -> fmt::Result {
    if is_set { write!(f, " {word}") } else { Ok(()) }
}

fn list(items: impl Iterator<Item: Display> + Clone) -> impl Display {
    from_fn(move |f| {
        for (index, item) in items.clone().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            item.fmt(f)?;
        }
        Ok(())
    })
}

/// Floats are written as bits: reading decimals would depend on the process's rounding mode.
fn number(scalar: Scalar, bits: u64) -> impl Display {
    from_fn(move |f| match scalar {
        Scalar::F16 | Scalar::F32 | Scalar::F64 => write!(f, "{bits:#x}"),
        Scalar::Bool => write!(f, "{bits}"),
        _ => write!(f, "{}", scalar.signed(bits)),
    })
}

fn location(at: Location) -> impl Display {
    from_fn(move |f| match at {
        Location { file: 0, line: 0, column: 0 } => Ok(()),
        Location { file, line, column } => write!(f, " !{file}:{line}:{column}"),
    })
}

fn name(text: &str) -> impl Display {
    let is_word = !text.is_empty() && text.bytes().all(is_word_byte);
    from_fn(move |f| if is_word { write!(f, "@{text}") } else { write!(f, "@{}", quoted(text)) })
}

fn quoted(text: &str) -> impl Display {
    from_fn(move |f| {
        f.write_char('"')?;
        for character in text.chars() {
            if character.is_ascii_control() || matches!(character, '"' | '\\') {
                write!(f, "\\{:02x}", character as u8)?;
            } else {
                f.write_char(character)?;
            }
        }
        f.write_char('"')
    })
}
