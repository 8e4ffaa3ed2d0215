//! Writes a kernel as OpenCL C.

mod calls;
mod expressions;
mod macros;
mod synchronisation;

use std::fmt::{self, Display, Formatter};

use crate::arithmetic::{integer, real};
use crate::image::{Addressing, Sampler, Usage};
use crate::mentions::Mentions;
use crate::syntax::{Expr, Home, Kernel, Kind, Op, Stmt};
use crate::types::{Class, Space, Type};

/// A kernel's text. The texts of kernels with different seeds can be joined into one program.
pub struct Source {
    pub text: String,
    /// The `-D` options that it needs.
    pub options: Vec<String>,
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&Source::of(self).text)
    }
}

impl Source {
    pub fn of(kernel: &Kernel) -> Self {
        let (seed, range) = (kernel.seed, &kernel.range);
        let mut writer =
            Writer { kernel, definitions: Vec::new(), options: Vec::new(), is_in_function: false };
        let ballast = if writer.keeps_calls() { writer.ballast() } else { String::new() };
        let body = ballast + &writer.body(&kernel.body, 1);
        let mentions = Mentions::of(kernel, &kernel.body);
        let [global, offset] =
            [&range.global, &range.offset].map(|sizes| &sizes[..range.dimensions]);
        let local = range.local.as_ref().map(|sizes| &sizes[..range.dimensions]);
        let mut text = format!("// global {global:?}, offset {offset:?}, local {local:?}\n");
        if !writer.options.is_empty() {
            text += &format!("// {}\n", writer.options.join(" "));
        }
        text += "#pragma OPENCL FP_CONTRACT OFF\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

        let (params, mut locals) = writer.declarations(&mentions);
        if mentions.has_records {
            let fields = || kernel.arrays.iter().enumerate().filter(|(_, a)| a.home == Home::Field);
            let members: String =
                fields().map(|(index, a)| format!(" {} a{index};", a.ty)).collect();
            text += &format!("struct record{seed} {{{members} }};\n");
            let length = fields().next().map_or(1, |(_, field)| field.data.len());
            locals += &format!("  struct record{seed} records[{length}] = {{0}};\n");
        }
        text.extend(writer.definitions);
        if let Some(size) = kernel.required_sub_group_size {
            text += &format!("__attribute__((intel_reqd_sub_group_size({size})))\n");
        }
        text += &format!("kernel void k{seed}({}) {{\n{locals}{body}}}", params.join(", "));
        Self { text, options: writer.options }
    }
}

fn constant(ty: Type, bits: u64) -> String {
    let scalar = ty.with_lanes(1);
    let number = match (ty.class, ty.bits) {
        (Class::Float, _) if !real(ty, bits).is_finite() => {
            format!("as_{scalar}({})", constant(scalar.with_class(Class::Unsigned), bits))
        }
        (Class::Float, 16) => format!("(half){:?}f", real(ty, bits) as f32),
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

fn sampler_constant(sampler: Sampler) -> String {
    let addressing = match sampler.addressing {
        Addressing::None => "NONE",
        Addressing::ClampToEdge => "CLAMP_TO_EDGE",
        Addressing::Clamp => "CLAMP",
        Addressing::Repeat => "REPEAT",
        Addressing::MirroredRepeat => "MIRRORED_REPEAT",
    };
    let normalised = if sampler.is_normalised { "TRUE" } else { "FALSE" };
    let filter = if sampler.is_linear { "LINEAR" } else { "NEAREST" };
    format!("CLK_NORMALIZED_COORDS_{normalised} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter}")
}

struct Writer<'k> {
    kernel: &'k Kernel,
    /// The macros and functions so far, each before its first use.
    definitions: Vec<String>,
    options: Vec<String>,
    is_in_function: bool,
}

impl Writer<'_> {
    /// The parameter that passes an array.
    fn parameter(&self, index: usize) -> String {
        let array = &self.kernel.arrays[index];
        match array.home {
            Home::Image(image) => {
                let access = match image.usage {
                    Usage::ReadOnly(_) => "read_only",
                    Usage::WriteOnly => "write_only",
                    Usage::ReadWrite => "read_write",
                };
                format!("{access} image{}d_t a{index}", image.dimensions)
            }
            home => format!("{} *a{index}", array.ty.qualified(home.qualifiers())),
        }
    }

    /// The kernel's parameters, and the declarations that start its body.
    fn declarations(&self, mentions: &Mentions) -> (Vec<String>, String) {
        let (mut params, mut locals) = (Vec::new(), String::new());
        for &index in &mentions.arrays {
            let (array, parameter) = (&self.kernel.arrays[index], self.parameter(index));
            let (ty, length) = (array.ty, array.data.len());
            let shape = format!("{ty} a{index}[{length}]");
            match array.home {
                Home::LocalVariable => {
                    locals += &format!("  local {shape} __attribute__((aligned(128)));\n");
                }
                Home::Private if ty.is_pointer() => locals += &format!("  {shape};\n"),
                Home::Private => locals += &format!("  {shape} = {{0}};\n"),
                Home::Image(image) => {
                    let (size, order) = (&image.size[..image.dimensions], image.order);
                    let normalised = if image.is_normalised { "normalised " } else { "" };
                    params.push(format!("{parameter} /* {size:?}, {order:?}, {normalised}{ty} */"));
                    let Some(sampler) = image.sampler() else { continue };
                    let value = sampler_constant(sampler);
                    match sampler.is_argument {
                        true => params.push(format!("sampler_t s{index} /* {value} */")),
                        false => locals += &format!("  const sampler_t s{index} = {value};\n"),
                    }
                }
                _ => params.push(format!("{parameter} /* {length} */")),
            }
        }
        for &index in &mentions.variables {
            let variable = &self.kernel.variables[index];
            let ty = variable.ty;
            match variable.argument {
                Some(bits) => params.push(format!("{ty} v{index} /* {} */", constant(ty, bits))),
                None => locals += &format!("  {ty} v{index} = 0;\n"),
            }
        }
        (params, locals)
    }

    fn call(&mut self, body: &[Stmt]) -> String {
        let (kernel, mentions) = (self.kernel, Mentions::of(self.kernel, body));
        let mut pairs = Vec::new();
        for &index in &mentions.arrays {
            pairs.push((self.parameter(index), format!("a{index}")));
            if matches!(kernel.arrays[index].home, Home::Image(image) if image.sampler().is_some())
            {
                pairs.push((format!("sampler_t s{index}"), format!("s{index}")));
            }
        }
        for &index in &mentions.variables {
            let space = [Space::Private, Space::Generic][index % 2];
            let param = format!("{} *v{index}", kernel.variables[index].ty.qualified(space));
            let pointer = if self.is_in_function { "" } else { "&" };
            pairs.push((param, format!("{pointer}v{index}")));
        }
        if mentions.has_records {
            pairs
                .push((format!("private struct record{} *records", kernel.seed), "records".into()));
        }
        let was_in_function = std::mem::replace(&mut self.is_in_function, true);
        let body = self.body(body, 1);
        self.is_in_function = was_in_function;
        let name = format!("f{}_{}", kernel.seed, self.definitions.len());
        let prefix = ["", "static ", "__attribute__((noinline)) "][(kernel.seed % 3) as usize];
        let (params, args): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        self.definitions.push(format!("{prefix}void {name}({}) {{\n{body}}}\n", params.join(", ")));
        let call = format!("{name}({});", args.join(", "));
        // A function with one call would be inlined.
        if self.keeps_calls() { format!("{{ {call} if ({}) {call} }}", calls::NEVER) } else { call }
    }

    fn body(&mut self, body: &[Stmt], depth: usize) -> String {
        body.iter()
            .map(|stmt| format!("{}{}\n", "  ".repeat(depth), self.stmt(stmt, depth)))
            .collect()
    }

    fn block(&mut self, body: &[Stmt], depth: usize) -> String {
        format!("{{\n{}{}}}", self.body(body, depth + 1), "  ".repeat(depth))
    }

    /// Kernels with odd seeds write `x += y` and `x++` for `x = x + y` and `x = x + 1`.
    fn assignment(&mut self, target: &Expr, value: &Expr) -> String {
        if target.is_reached_by_call() {
            let value = self.expr(value);
            return self.store_by_call(target, &value);
        }
        let name = self.expr(target);
        match (&value.op, &value.args[..]) {
            (&Op::Operator(operator), [old, operand])
                if self.kernel.seed % 2 == 1 && old == target && !value.is_test() =>
            {
                let is_step = operand.op == Op::Constant(1) && !target.ty.is_float();
                match operator {
                    "+" | "-" if is_step => format!("{name}{operator}{operator};"),
                    _ => format!("{name} {operator}= {};", self.expr(operand)),
                }
            }
            _ if self.keeps_calls() && !target.ty.is_pointer() => {
                let value = self.expr(value);
                format!("{name} = {};", self.through_call(target.ty, &value))
            }
            _ => format!("{name} = {};", self.expr(value)),
        }
    }

    fn collective(&mut self, name: &str, exprs: &[Expr]) -> String {
        let [result, value, guard, source] = [0, 1, 2, 3].map(|n| self.expr(&exprs[n]));
        let call = match name.trim_start_matches("sub_group_") {
            "any" | "all" | "non_uniform_any" | "non_uniform_all" => format!("!!{name}({value})"),
            "elect" => format!("!!{name}()"),
            "ballot" => format!("{name}({value}).x"),
            "broadcast" | "shuffle" => format!("{name}({value}, {source})"),
            _ => format!("{name}({value})"),
        };
        match exprs[2].op {
            Op::Constant(1) => format!("{result} = {call};"),
            _ => format!("if ({guard}) {result} = {call};"),
        }
    }

    fn stmt(&mut self, Stmt { kind, exprs, bodies }: &Stmt, depth: usize) -> String {
        match *kind {
            Kind::Assign => return self.assignment(&exprs[0], &exprs[1]),
            Kind::Collective(name) => return self.collective(name, exprs),
            _ => {}
        }
        let [a, b] = [0, 1].map(|n| exprs.get(n).map(|expr| self.expr(expr)).unwrap_or_default());
        match *kind {
            Kind::Assign | Kind::Collective(_) => unreachable!("these are written above"),
            Kind::Atomic(name) => format!("atomic_{name}(&{a}, {b});"),
            Kind::CopyRecord => format!("records[{a}] = records[{b}];"),
            Kind::Barrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".into(),
            Kind::Lock(form, atomics) => {
                let body = self.block(&bodies[0], depth);
                self.word(&exprs[0], &a, atomics).locked(form, &body)
            }
            Kind::Signal(atomics) => self.word(&exprs[0], &a, atomics).signal(),
            Kind::Await(form, atomics) => self.word(&exprs[0], &a, atomics).awaited(form),
            Kind::If if bodies[1].is_empty() => {
                format!("if ({a}) {}", self.block(&bodies[0], depth))
            }
            Kind::If => {
                let [yes, no] = [0, 1].map(|n| self.block(&bodies[n], depth));
                format!("if ({a}) {yes} else {no}")
            }
            Kind::For => {
                let steps = self.body(&bodies[1], 0).replace(";\n", ", ");
                let steps = steps.trim_end_matches(", ");
                format!("for (; {a}; {steps}) {}", self.block(&bodies[0], depth))
            }
            Kind::DoWhile => format!("do {} while ({a});", self.block(&bodies[0], depth)),
            Kind::Switch(ref cases) => {
                let indent = "  ".repeat(depth);
                let arm = |(case, body): (&Option<u8>, &Vec<_>)| {
                    let label = case.map_or("default".into(), |case| format!("case {case}"));
                    format!("{indent}{label}:;\n{}", self.body(body, depth + 1))
                };
                let arms: String = cases.iter().zip(bodies).map(arm).collect();
                format!("switch ({a}) {{\n{arms}{indent}}}")
            }
            Kind::Call => self.call(&bodies[0]),
            Kind::Macro(form) => self.statement_macro(form, &bodies[0], depth),
            Kind::Break => "break;".into(),
            Kind::Continue => "continue;".into(),
            Kind::Return => "return;".into(),
            Kind::Goto(label) => format!("goto label{label};"),
            Kind::Label(label) => format!("label{label}:;"),
        }
    }
}
