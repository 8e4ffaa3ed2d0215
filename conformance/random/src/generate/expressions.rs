//! Random expressions of a given type. A uniform one has the same value for a whole group.

use super::{Feature, Generator, Role};
use crate::syntax::{Expr, MacroForm, Op};
use crate::types::{Class, Type};

impl Generator {
    pub(super) fn variable_with(&mut self, accept: impl Fn(Role, Type) -> bool) -> Option<Expr> {
        let variables = self.kernel.variables.iter().zip(&self.roles).enumerate();
        let accepted = variables.filter(|(_, (variable, role))| accept(**role, variable.ty));
        let found: Vec<_> = accepted.map(|(index, (variable, _))| (index, variable.ty)).collect();
        self.rng.choice(found).map(|(index, ty)| Expr::new(Op::Variable(index), ty, []))
    }

    /// Makes a value of any type into one of this type.
    pub(super) fn adapt(&mut self, mut value: Expr, ty: Type) -> Expr {
        let lanes = value.ty.lanes;
        if lanes > 1 && lanes != ty.lanes {
            let picked = (0..ty.lanes).map(|_| self.rng.u8(..lanes)).collect();
            value = match ty.lanes == 1 && self.has(Feature::Components) && self.rng.bool() {
                true => {
                    // Only a uniform index keeps a uniform value so.
                    let index = self.below(lanes.into(), true);
                    self.subscript(value, index)
                }
                false => self.swizzle(value, picked),
            };
        }
        let converted = ty.with_lanes(value.ty.lanes);
        let saturates = if value.ty.is_float() { !self.one_in(10) } else { self.one_in(12) };
        value = match saturates && !ty.is_float() && value.ty != converted {
            true => Expr::new(Op::Saturate, converted, [value]),
            false => value.to(converted),
        };
        if converted == ty { value } else { Expr::new(Op::Literal, ty, [value]) }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Expr {
        let constant = Expr::new(Op::Constant(self.bits(ty)), ty, []);
        if !self.has(Feature::Macros) || self.rng.bool() {
            return constant;
        }
        let letter =
            (ty == Type::INT && self.rng.bool()).then(|| Expr::number(ty, self.rng.i64(65..91)));
        Expr::new(Op::Macro(MacroForm::BuildOption), ty, [letter.unwrap_or(constant)])
    }

    pub(super) fn macro_form(&mut self) -> MacroForm {
        use MacroForm::{Conditional, Function, Pasted, Plain, Variadic};
        self.pick(&[Plain, Function, Function, Function, Variadic, Pasted, Conditional])
    }

    fn leaf(&mut self, ty: Type, is_uniform: bool) -> Expr {
        let is_uniform = is_uniform || self.one_in(8);
        let (role, is_exact) =
            (if is_uniform { Role::Uniform } else { Role::Data }, !self.one_in(4));
        let value = match self.rng.u8(..10) {
            0 => None,
            5 | 6 if !is_uniform && self.pointers.is_some() && self.rng.bool() => {
                self.pointers.clone().map(|pointers| self.pointee(&pointers, ty.lanes))
            }
            7 if !self.images.is_empty() => {
                let image = self.pick(&self.images.clone());
                Some(self.read_pixel(image, is_uniform))
            }
            1..6 => (self.variable_with(|own, of| own == role && (of == ty || !is_exact)))
                .or_else(|| self.variable_with(|own, _| own == role)),
            _ => {
                let array = self.readable[self.rng.usize(..self.readable.len())];
                let is_shared = !self.kernel.arrays[array].home.is_private();
                (is_shared || !is_uniform).then(|| self.any_element(array, ty.lanes, is_uniform))
            }
        };
        let value = value.unwrap_or_else(|| match self.rng.bool() {
            true => self.constant(ty),
            false => self.plain_index(self.index_type, is_uniform),
        });
        self.adapt(value, ty)
    }

    pub(super) fn expr(&mut self, ty: Type, depth: u8, is_uniform: bool) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, is_uniform) };
        let inner = |this: &mut Self, ty| {
            let depth = this.rng.u8(..=depth);
            this.expr(ty, depth, is_uniform)
        };
        let value = match self.rng.u8(..24) {
            0 | 1 => self.condition(0, is_uniform).choose(inner(self, ty), inner(self, ty)),
            2 => {
                let other = if self.rng.bool() { self.any_type() } else { self.usual_type() };
                inner(self, other)
            }
            3 if ty.lanes != 3 => {
                let bits = self.pick(&[8, 16, 32, 64]);
                let lanes = u32::from(ty.bits) * u32::from(ty.lanes) / u32::from(bits);
                let from = match lanes {
                    1..=16 => Type::scalar(Class::Unsigned, bits).with_lanes(lanes as u8),
                    _ => ty.with_class(Class::Signed),
                };
                let is_float = from.bits >= 32 && self.one_in(3);
                let from = if is_float { from.with_class(Class::Float) } else { from };
                Expr::new(Op::Reinterpret, ty, [inner(self, from)])
            }
            4 if (2..=4).contains(&ty.lanes) => {
                let lanes: Vec<_> =
                    (0..ty.lanes).map(|_| self.leaf(ty.with_lanes(1), is_uniform)).collect();
                Expr::new(Op::Literal, ty, lanes)
            }
            5 => {
                let test = self.comparison(ty, 0, is_uniform).to(ty.with_class(Class::Signed));
                Expr::builtin("select", [inner(self, ty), inner(self, ty), test])
            }
            6 => self.guarded_load(is_uniform),
            7 => self.index(self.index_type, 2, is_uniform),
            8 if !is_uniform => {
                let output = self.pick(&self.outputs.clone());
                self.owned_element(&output, ty.lanes)
            }
            9 => self.condition(0, is_uniform),
            _ => {
                let b = if self.one_in(4) { self.constant(ty) } else { inner(self, ty) };
                let a = inner(self, ty);
                if ty.is_float() { self.float(a, b, is_uniform) } else { self.integer(a, b) }
            }
        };
        let value = self.adapt(value, ty);
        match self.has(Feature::Macros) && self.rng.bool() {
            true => Expr::new(Op::Macro(self.macro_form()), ty, [value]),
            false => value,
        }
    }

    fn float(&mut self, a: Expr, b: Expr, is_uniform: bool) -> Expr {
        match self.rng.u8(..12) {
            0 => Expr::new(Op::Operator("-"), a.ty, [a]),
            1 => {
                Expr::builtin(self.pick(&["fabs", "floor", "ceil", "trunc", "round", "rint"]), [a])
            }
            2 => Expr::builtin("sqrt", [Expr::builtin("fabs", [a])]),
            3 | 4 => {
                let c = self.leaf(a.ty, is_uniform);
                // How `mad` rounds a `half` is the device's choice.
                let name = if a.ty.bits == 16 { "fma" } else { self.pick(&["fma", "mad"]) };
                Expr::builtin(name, [a, b, c])
            }
            _ => a.infix(self.pick(&["+", "+", "-", "*", "*", "/"]), b),
        }
    }

    fn integer(&mut self, a: Expr, b: Expr) -> Expr {
        let (ty, unsigned) = (a.ty, a.ty.with_class(Class::Unsigned));
        match self.rng.u8(..20) {
            0 => Expr::new(Op::Operator(self.pick(&["~", "~", "-"])), ty, [a]),
            1 => Expr::builtin(self.pick(&["clz", "popcount"]), [a]),
            2 => Expr::new(Op::Builtin("abs"), unsigned, [a.by("|", 1)]),
            3..6 => {
                let names = ["min", "max", "add_sat", "sub_sat", "hadd", "mul_hi", "rotate"];
                Expr::builtin(self.pick(&names), [a, b])
            }
            6 => a.by(self.pick(&["/", "%"]), self.pick(&[2, 3, 7, 10, 16, -3])),
            7 if ty.lanes == 1 => {
                let quotient = a.clone().infix(self.pick(&["/", "%"]), b.clone());
                b.by(">", 0).choose(quotient, a)
            }
            7 | 8 => a.infix(self.pick(&["/", "%"]), b.by("&", 63).by("+", 1)),
            9..14 => a.infix(self.pick(&["&", "|", "^", "^", "<<", ">>"]), b),
            14 => a
                .by(">>", (ty.bits / 2 + 1).into())
                .infix(self.pick(&["+", "-", "*"]), b.by("&", 7)),
            _ => {
                let ty =
                    if self.has(Feature::Overflow) { ty.with_class(Class::Signed) } else { ty };
                a.to(ty).infix(self.pick(&["+", "+", "-", "*"]), b.to(ty))
            }
        }
        .to(ty)
    }

    fn comparison(&mut self, ty: Type, depth: u8, is_uniform: bool) -> Expr {
        let operator = self.pick(&["<", "<", "<=", ">", ">=", "!=", "=="]);
        self.expr(ty, depth, is_uniform).infix(operator, self.leaf(ty, is_uniform))
    }

    /// An `int` that is 0 or 1, and likely to be each for some work-items.
    pub(super) fn condition(&mut self, depth: u8, is_uniform: bool) -> Expr {
        let ty = self.index_type;
        match self.rng.u8(..12) {
            0 | 1 if depth > 0 => {
                let (first, is_first_uniform) =
                    (self.pick(&["&&", "||"]), is_uniform || self.one_in(4));
                self.condition(depth - 1, is_first_uniform)
                    .infix(first, self.condition(0, is_uniform))
            }
            2 if depth > 0 => {
                Expr::new(Op::Operator("!"), Type::INT, [self.condition(depth - 1, is_uniform)])
            }
            0..5 => {
                let limit = match self.rng.u8(..3) {
                    0 => self.plain_index(ty, true),
                    _ => Expr::number(ty, self.rng.i64(0..=self.kernel.range.global[0] as i64)),
                };
                let operator = self.pick(&["<", "<", "<=", ">", ">=", "==", "!="]);
                self.index(ty, depth.min(1), is_uniform).infix(operator, limit)
            }
            5..8 => {
                let count = self.rng.usize(2..6);
                self.below(count, is_uniform).by(self.pick(&["==", "!=", ">"]), count as i64 / 2)
            }
            _ => {
                let ty = self.usual_type();
                let test = self.comparison(ty, depth.min(1), is_uniform);
                match ty.lanes {
                    1 => test,
                    _ => Expr::new(Op::Builtin(self.pick(&["any", "all"])), Type::INT, [test]),
                }
            }
        }
    }
}
