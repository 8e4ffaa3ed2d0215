//! Writes a kernel as OpenCL C. It declares only the arrays and variables that it uses.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use crate::arithmetic::{integer, real};
use crate::syntax::{Class, Expr, Home, Kernel, Kind, Op, Stmt, Style, Type, statements};

pub const BUILD_OPTIONS: &str = "-cl-std=CL3.0 -w";

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bytes().ilog2() as usize];
        match self.class {
            Class::Signed => f.write_str(integer),
            Class::Unsigned => write!(f, "u{integer}"),
            Class::Float => f.write_str(if self.bits == 32 { "float" } else { "double" }),
        }?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "{}", self.lanes) }
    }
}

/// The indices of what some statements mention.
#[derive(Default)]
pub struct Mentions {
    pub arrays: BTreeSet<usize>,
    pub variables: BTreeSet<usize>,
    has_records: bool,
}

impl Mentions {
    pub fn of(kernel: &Kernel, body: &[Stmt]) -> Self {
        let mut found = Self::default();
        for stmt in statements(body) {
            found.has_records |= stmt.kind == Kind::CopyRecord;
            for expr in &stmt.exprs {
                expr.visit(&mut |expr| match expr.op {
                    Op::Variable(variable) => found.variables.extend([variable]),
                    Op::Element(array, _) if kernel.arrays[array].home == Home::Field => {
                        found.has_records = true;
                    }
                    Op::Element(array, _) => found.arrays.extend(array..array + expr.args.len()),
                    Op::Ticket(array) => found.arrays.extend([array]),
                    _ => {}
                });
            }
        }
        found
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (seed, range) = (self.seed, &self.range);
        let mut writer = Writer { kernel: self, functions: Vec::new(), is_in_function: false };
        let body = writer.body(&self.body, 1);
        let mentions = Mentions::of(self, &self.body);
        let [global, offset] =
            [&range.global, &range.offset].map(|sizes| &sizes[..range.dimensions]);
        let local = range.local.as_ref().map(|sizes| &sizes[..range.dimensions]);
        writeln!(f, "// global {global:?}, offset {offset:?}, local {local:?}")?;
        writeln!(f, "#pragma OPENCL FP_CONTRACT OFF")?;

        let (mut params, mut locals) = (Vec::new(), String::new());
        for &index in &mentions.arrays {
            let (array, pointer) = (&self.arrays[index], writer.pointer(index));
            let (ty, length) = (array.ty, array.data.len());
            let shape = format!("{ty} a{index}[{length}] __attribute__((aligned(128)))");
            match array.home {
                Home::LocalVariable => locals += &format!("  local {shape};\n"),
                Home::Private => locals += &format!("  {ty} a{index}[{length}] = {{0}};\n"),
                _ => params.push(format!("{pointer} /* {length} */")),
            }
        }
        for &index in &mentions.variables {
            let (ty, argument) = (self.variables[index].ty, self.variables[index].argument);
            match argument {
                Some(bits) => params.push(format!("{ty} v{index} /* {} */", constant(ty, bits))),
                None => locals += &format!("  {ty} v{index} = 0;\n"),
            }
        }
        if mentions.has_records {
            let fields = || self.arrays.iter().enumerate().filter(|(_, a)| a.home == Home::Field);
            let members: String =
                fields().map(|(index, a)| format!(" {} a{index};", a.ty)).collect();
            writeln!(f, "struct record{seed} {{{members} }};")?;
            let length = fields().next().map_or(1, |(_, field)| field.data.len());
            locals += &format!("  struct record{seed} records[{length}] = {{0}};\n");
        }
        let (functions, params) = (writer.functions.concat(), params.join(", "));
        write!(f, "{functions}kernel void k{seed}({params}) {{\n{locals}{body}}}")
    }
}

fn constant(ty: Type, bits: u64) -> String {
    let scalar = ty.with_lanes(1);
    let number = match (ty.class, ty.bits) {
        (Class::Float, _) if !real(ty, bits).is_finite() => {
            format!("as_{scalar}({})", constant(scalar.with_class(Class::Unsigned), bits))
        }
        (Class::Float, 32) => format!("{:?}f", f32::from_bits(bits as u32)),
        (Class::Float, _) => format!("{:?}", f64::from_bits(bits)),
        (Class::Unsigned, 32) => format!("{bits}u"),
        (Class::Unsigned, 64) => format!("{bits}ul"),
        (Class::Signed, _) if bits == 1 << (ty.bits - 1) => format!("({scalar}){bits}u"),
        (Class::Signed, 32) => integer(ty, bits).to_string(),
        (Class::Signed, 64) => format!("{}l", integer(ty, bits)),
        _ => format!("({scalar}){}", integer(ty, bits)),
    };
    if ty.lanes == 1 { number } else { format!("(({ty})({number}))") }
}

struct Writer<'k> {
    kernel: &'k Kernel,
    functions: Vec<String>,
    is_in_function: bool,
}

impl Writer<'_> {
    fn space(&self, array: usize) -> &'static str {
        match self.kernel.arrays[array].home {
            Home::Input(qualifiers) => qualifiers,
            Home::Output | Home::Loose => "global",
            Home::LocalArgument | Home::LocalVariable => "local",
            Home::Private | Home::Field => "private",
        }
    }

    fn pointer(&self, array: usize) -> String {
        format!("{} {} *a{array}", self.space(array), self.kernel.arrays[array].ty)
    }

    fn call(&mut self, body: &[Stmt]) -> String {
        let (kernel, mentions) = (self.kernel, Mentions::of(self.kernel, body));
        let mut pairs: Vec<_> =
            mentions.arrays.iter().map(|&a| (self.pointer(a), format!("a{a}"))).collect();
        for &index in &mentions.variables {
            let param = format!("private {} *v{index}", kernel.variables[index].ty);
            pairs.push((param, format!("&{}", self.variable(index))));
        }
        if mentions.has_records {
            pairs
                .push((format!("private struct record{} *records", kernel.seed), "records".into()));
        }
        let was_in_function = std::mem::replace(&mut self.is_in_function, true);
        let body = self.body(body, 1);
        self.is_in_function = was_in_function;
        let name = format!("f{}_{}", kernel.seed, self.functions.len());
        let (params, args): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        self.functions.push(format!("void {name}({}) {{\n{body}}}\n", params.join(", ")));
        format!("{name}({});", args.join(", "))
    }

    fn body(&mut self, body: &[Stmt], depth: usize) -> String {
        body.iter()
            .map(|stmt| format!("{}{}\n", "  ".repeat(depth), self.stmt(stmt, depth)))
            .collect()
    }

    fn block(&mut self, body: &[Stmt], depth: usize) -> String {
        format!("{{\n{}{}}}", self.body(body, depth + 1), "  ".repeat(depth))
    }

    fn stmt(&mut self, Stmt { kind, exprs, bodies }: &Stmt, depth: usize) -> String {
        let [a, b] = [0, 1].map(|n| exprs.get(n).map(|expr| self.expr(expr)).unwrap_or_default());
        match kind {
            Kind::Assign => match a.strip_prefix("vload").and_then(|call| call.split_once('(')) {
                Some((lanes, rest)) => format!("vstore{lanes}({b}, {rest};"),
                None => format!("{a} = {b};"),
            },
            Kind::Atomic(name) => format!("atomic_{name}(&{a}, {b});"),
            Kind::Collective(name) => format!("{a} = work_group_{name}({b});"),
            Kind::CopyRecord => format!("records[{a}] = records[{b}];"),
            Kind::Barrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".into(),
            Kind::If if bodies[1].is_empty() => {
                format!("if ({a}) {}", self.block(&bodies[0], depth))
            }
            Kind::If => {
                let [yes, no] = [0, 1].map(|n| self.block(&bodies[n], depth));
                format!("if ({a}) {yes} else {no}")
            }
            Kind::For => {
                let steps = self.body(&bodies[1], 0).replace(";\n", ", ");
                format!(
                    "for (; {a}; {}) {}",
                    steps.trim_end_matches(", "),
                    self.block(&bodies[0], depth)
                )
            }
            Kind::DoWhile => format!("do {} while ({a});", self.block(&bodies[0], depth)),
            Kind::Switch(cases) => {
                let indent = "  ".repeat(depth);
                let arm = |(case, body): (&Option<u8>, &Vec<_>)| {
                    let label = case.map_or("default".into(), |case| format!("case {case}"));
                    format!("{indent}{label}:;\n{}", self.body(body, depth + 1))
                };
                let arms: String = cases.iter().zip(bodies).map(arm).collect();
                format!("switch ({a}) {{\n{arms}{indent}}}")
            }
            Kind::Call => self.call(&bodies[0]),
            Kind::Break => "break;".into(),
            Kind::Continue => "continue;".into(),
            Kind::Return => "return;".into(),
            Kind::Goto(label) => format!("goto label{label};"),
            Kind::Label(label) => format!("label{label}:;"),
        }
    }

    fn variable(&self, index: usize) -> String {
        if self.is_in_function { format!("(*v{index})") } else { format!("v{index}") }
    }

    fn element(&self, array: usize, style: Style, ty: Type, args: &[String]) -> String {
        let (index, lanes) = (&args[0], ty.lanes);
        let base = match args.get(1) {
            Some(choice) => format!("({choice} ? a{array} : a{})", array + 1),
            None => format!("a{array}"),
        };
        match style {
            _ if self.kernel.arrays[array].home == Home::Field => {
                format!("records[{index}].{base}")
            }
            Style::Unaligned if lanes == 1 => format!("(*({base} + {index}))"),
            _ if lanes == 1 => format!("{base}[{index}]"),
            Style::Index => format!("(({} {ty} *){base})[{index}]", self.space(array)),
            Style::Packed => format!("vload{lanes}({index}, {base})"),
            Style::Unaligned => format!("vload{lanes}(0, {base} + {index})"),
        }
    }

    fn expr(&self, &Expr { ref op, ty, ref args }: &Expr) -> String {
        let texts: Vec<_> = args.iter().map(|arg| self.expr(arg)).collect();
        let list = texts.join(", ");
        // C computes narrow scalars as `int`.
        let cast = if ty.lanes == 1 && ty.bits < 32 { format!("({ty})") } else { String::new() };
        match (op, &texts[..]) {
            (Op::Constant(bits), _) => constant(ty, *bits),
            (Op::Variable(index), _) => self.variable(*index),
            (Op::Query(name, _), _) if name.contains("linear") => format!("get_{name}()"),
            (Op::Query(name, axis), _) => format!("get_{name}({axis})"),
            (Op::Element(array, style), _) => self.element(*array, *style, ty, &texts),
            (Op::Swizzle(lanes), _) => {
                format!("({list}).s{}", lanes.iter().map(|l| format!("{l:x}")).collect::<String>())
            }
            (Op::Literal, _) => format!("(({ty})({list}))"),
            (Op::Convert, _) if ty.lanes == 1 => format!("({ty}){list}"),
            (Op::Convert, _) => format!("convert_{ty}({list})"),
            (Op::Saturate, _) => format!("convert_{ty}_sat({list})"),
            (Op::Reinterpret, _) => format!("as_{ty}({list})"),
            (Op::Operator(_), [condition, yes, no]) => {
                format!("{cast}({condition} ? {yes} : {no})")
            }
            (Op::Operator(operator), [a, b]) => format!("{cast}({a} {operator} {b})"),
            (Op::Operator(operator), _) => format!("{cast}({operator} {list})"),
            (Op::Builtin(name) | Op::Inexact(name), _) => format!("{name}({list})"),
            (Op::Ticket(array), _) => format!("atomic_inc(a{array})"),
        }
    }
}
