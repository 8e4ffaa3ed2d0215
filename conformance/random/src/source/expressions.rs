//! The text of expressions.

use super::{Writer, constant};
use crate::image::Usage;
use crate::syntax::{Expr, Home, Op, Spelling, Style};
use crate::types::{Class, Space, Type};

/// The selector of some lanes of a vector, such as `xz`, `s02` or `even`.
fn selector(lanes: &[u8], of: u8, spelling: Spelling) -> String {
    let spell = |alphabet: &[u8], first: u8| -> String {
        lanes.iter().map(|&lane| char::from(alphabet[usize::from(lane - first)])).collect()
    };
    let numbers = |first| format!("s{}", spell(b"0123456789abcdef", first));
    let half = of / 2;
    let is_half = |first, step| lanes.iter().copied().eq((0..half).map(|n| first + n * step));
    match spelling {
        Spelling::Letters | Spelling::Arrow if of <= 4 => spell(b"xyzw", 0),
        Spelling::Colours if of <= 4 => spell(b"rgba", 0),
        Spelling::Halves if of != 3 => match () {
            () if is_half(0, 1) => "lo".into(),
            () if is_half(half, 1) => "hi".into(),
            () if is_half(0, 2) => "even".into(),
            () if is_half(1, 2) => "odd".into(),
            () if of > 2 && lanes.iter().all(|&l| l < half) => format!("lo.{}", numbers(0)),
            () if of > 2 && lanes.iter().all(|&l| l >= half) => format!("hi.{}", numbers(half)),
            () => numbers(0),
        },
        _ => numbers(0),
    }
}

/// What follows `vload` or `vstore` in the name of the function that reaches some memory.
fn suffix(memory: &Expr) -> String {
    match (&memory.op, memory.ty.lanes) {
        (Op::Element(_, Style::Half), 1) => "_half".into(),
        (Op::Element(_, Style::Half), lanes) => format!("_half{lanes}"),
        (_, lanes) => lanes.to_string(),
    }
}

fn image_suffix(colour: Type) -> &'static str {
    match colour.class {
        Class::Signed => "i",
        Class::Unsigned => "ui",
        Class::Float => "f",
    }
}

fn coordinate(pixel: &Expr, texts: &[String]) -> String {
    let (ty, list) = (pixel.args[0].ty, texts.join(", "));
    match texts.len() {
        1 => list,
        2 => format!("({ty}2)({list})"),
        _ => format!("({ty}4)({list}, 0)"),
    }
}

impl Writer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> String {
        if let Op::Macro(form) = expr.op {
            return self.expression_macro(form, &expr.args[0]);
        }
        let operands = self.operands(expr);
        self.operation(expr, &operands)
    }

    pub(super) fn operands(&mut self, expr: &Expr) -> Vec<String> {
        expr.args.iter().map(|arg| self.expr(arg)).collect()
    }

    /// A store with `vstore` or `write_image`.
    pub(super) fn store_by_call(&mut self, target: &Expr, value: &str) -> String {
        let texts = self.operands(target);
        let Op::Pixel(array) = target.op else {
            return format!("vstore{}({value}, {});", suffix(target), self.offset(target, &texts));
        };
        let (suffix, at) = (image_suffix(target.ty), coordinate(target, &texts));
        let fence = match self.kernel.arrays[array].home {
            Home::Image(image) if image.usage == Usage::ReadWrite => {
                " atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);"
            }
            _ => "",
        };
        format!("write_image{suffix}(a{array}, {at}, {value});{fence}")
    }

    fn pixel(&self, array: usize, pixel: &Expr, texts: &[String]) -> String {
        let Home::Image(image) = self.kernel.arrays[array].home else { unreachable!("no image") };
        let sampler = image.sampler().map_or(String::new(), |_| format!("s{array}, "));
        let (suffix, at) = (image_suffix(pixel.ty), coordinate(pixel, texts));
        let call = format!("read_image{suffix}(a{array}, {sampler}{at})");
        match image.scale(self.kernel.arrays[array].ty) {
            1 => call,
            scale => format!("rint({call} * {scale}.0f)"),
        }
    }

    /// The pointer that an element's index is added to.
    fn base(&self, memory: &Expr, texts: &[String]) -> String {
        match (&memory.op, texts.get(1)) {
            (Op::Element(array, _), Some(choice)) => {
                format!("({choice} ? a{array} : a{})", array + 1)
            }
            (Op::Element(array, _), None) => format!("a{array}"),
            _ => texts[1].clone(),
        }
    }

    /// The last two arguments of `vload` or `vstore`.
    fn offset(&self, memory: &Expr, texts: &[String]) -> String {
        let (base, index) = (self.base(memory, texts), &texts[0]);
        match memory.op {
            Op::Element(_, Style::Packed) => format!("{index}, {base}"),
            _ => format!("0, {base} + {index}"),
        }
    }

    fn memory(&self, memory: &Expr, texts: &[String]) -> String {
        let (base, index, ty) = (self.base(memory, texts), &texts[0], memory.ty);
        if memory.is_reached_by_call() {
            return format!("vload{}({})", suffix(memory), self.offset(memory, texts));
        }
        let Op::Element(array, style) = memory.op else { return format!("{base}[{index}]") };
        match (self.kernel.arrays[array].home, style) {
            (Home::Field, _) => format!("records[{index}].{base}"),
            (_, Style::Unaligned) => format!("(*({base} + {index}))"),
            _ if ty.lanes == 1 => format!("{base}[{index}]"),
            (_, Style::Components(Space::Generic)) => format!("(({ty} *){base})[{index}]"),
            (home, _) => format!("(({} {ty} *){base})[{index}]", home.qualifiers()),
        }
    }

    /// An expression's own operation, given the texts of its operands.
    pub(super) fn operation(&self, expr: &Expr, texts: &[String]) -> String {
        let &Expr { ref op, ty, ref args } = expr;
        let list = texts.join(", ");
        // C computes narrow integer scalars as `int`.
        let is_narrow = ty.lanes == 1 && ty.bits < 32 && !ty.is_pointer();
        let cast = if is_narrow { format!("({ty})") } else { String::new() };
        match (op, texts) {
            (Op::Constant(bits), _) => constant(ty, *bits),
            (Op::Variable(index), _) if self.is_in_function => format!("(*v{index})"),
            (Op::Variable(index), _) => format!("v{index}"),
            (Op::Query(name, _), _) if name.contains("linear") || name.contains("sub_group") => {
                format!("get_{name}()")
            }
            (Op::Query(name, axis), _) => format!("get_{name}({axis})"),
            (Op::Element(..) | Op::Pointee, _) => self.memory(expr, texts),
            (Op::Pixel(array), _) => self.pixel(*array, expr, texts),
            (Op::Address(array), _) if self.kernel.arrays[*array].home == Home::Field => {
                format!("(({ty})&records[{list}].a{array})")
            }
            (Op::Address(array), _) => format!("(({ty})a{array} + {list})"),
            (Op::ThroughInteger, _) => format!("(({ty})(uintptr_t){list})"),
            (Op::IsIn(space), _) => format!("(to_{space}({list}) != 0)"),
            (Op::Swizzle(lanes, spelling), _) => {
                let selector = selector(lanes, args[0].ty.lanes, *spelling);
                match *spelling == Spelling::Arrow && args[0].is_shared_vector() {
                    true => format!("(&{list})->{selector}"),
                    false => format!("({list}).{selector}"),
                }
            }
            (Op::Lane, _) => format!("({})[{}]", texts[0], texts[1]),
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
            (Op::Fetch(name), _) => format!("atomic_{name}(&{list})"),
            (Op::IsLast(array, count), _) => {
                format!("(atomic_fetch_add((global atomic_int *)a{array}, 1) == {})", count - 1)
            }
            (Op::Macro(_), _) => list,
        }
    }
}
