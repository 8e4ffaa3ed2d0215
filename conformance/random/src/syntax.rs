//! The syntax tree of a random kernel, with its range and its data.
//!
//! Nodes keep their children in plain lists, so the reducer needs to know few of their kinds.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u8,
    pub lanes: u8,
}

impl Type {
    pub const INT: Self = Self::scalar(Class::Signed, 32);
    pub const UINT: Self = Self::scalar(Class::Unsigned, 32);
    pub const LONG: Self = Self::scalar(Class::Signed, 64);
    pub const ULONG: Self = Self::scalar(Class::Unsigned, 64);
    pub const FLOAT: Self = Self::scalar(Class::Float, 32);

    pub const fn scalar(class: Class, bits: u8) -> Self {
        Self { class, bits, lanes: 1 }
    }

    pub fn with_lanes(self, lanes: u8) -> Self {
        Self { lanes, ..self }
    }

    pub fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// The bytes of one lane.
    pub fn bytes(self) -> usize {
        usize::from(self.bits / 8)
    }

    /// The type of a comparison of two values of this type.
    pub fn truth(self) -> Self {
        if self.lanes == 1 { Self::INT } else { self.with_class(Class::Signed) }
    }
}

/// How memory is reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// `a[i]`, after a cast of `a` for a vector.
    Index,
    /// `vloadN(i, a)`
    Packed,
    /// `vloadN(0, a + i)`, or `*(a + i)`.
    Unaligned,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// The same bits in every lane.
    Constant(u64),
    Variable(usize),
    /// A work-item function and its dimension.
    Query(&'static str, usize),
    /// `(index)`, or `(index, choice)`, which picks the next array instead when it is zero.
    Element(usize, Style),
    Swizzle(Vec<u8>),
    /// A vector of scalars, or of one scalar in every lane.
    Literal,
    Convert,
    Saturate,
    Reinterpret,
    /// A prefix, infix or conditional operator.
    Operator(&'static str),
    Builtin(&'static str),
    /// A function whose last bits are the device's choice. It is only ever stored to a loose array.
    Inexact(&'static str),
    /// Increments the first element of an array and gives the old value.
    Ticket(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub ty: Type,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `(place, value)`
    Assign,
    /// `(element, value)`
    Atomic(&'static str),
    /// `(variable, value)`: a work-group function that all work-items meet.
    Collective(&'static str),
    /// `(to, from)`: copies one record of the array of structs to another.
    CopyRecord,
    Barrier,
    /// `(condition)`, with two bodies.
    If,
    /// `(condition)`, with a body and then the statements that end each turn.
    For,
    /// `(condition)`, with a body.
    DoWhile,
    /// `(value)`, with a body for each label. `None` is `default`.
    Switch(Vec<Option<u8>>),
    /// A body that stands in a function of its own, and reaches variables through pointers.
    Call,
    Break,
    Continue,
    Return,
    Goto(usize),
    Label(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: Kind,
    pub exprs: Vec<Expr>,
    pub bodies: Vec<Vec<Stmt>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    /// A buffer that the kernel only reads, with its qualifiers.
    Input(&'static str),
    Output,
    /// An output that is compared between the tiers alone.
    Loose,
    LocalArgument,
    LocalVariable,
    Private,
    /// A field of the private array of structs.
    Field,
}

impl Home {
    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::Loose)
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::LocalArgument | Self::LocalVariable)
    }

    pub fn is_private(self) -> bool {
        matches!(self, Self::Private | Self::Field)
    }

    pub fn is_argument(self) -> bool {
        !self.is_private() && self != Self::LocalVariable
    }
}

#[derive(Clone, Debug)]
pub struct Array {
    pub home: Home,
    pub ty: Type,
    /// What a buffer holds at first. Private arrays start as zeros, and local ones undefined.
    pub data: Vec<u64>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Type,
    /// The value of a kernel argument. Other variables start as zero.
    pub argument: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Range {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub seed: u64,
    pub range: Range,
    pub variables: Vec<Variable>,
    pub arrays: Vec<Array>,
    pub body: Vec<Stmt>,
}

impl Expr {
    pub fn new(op: Op, ty: Type, args: impl Into<Vec<Expr>>) -> Self {
        Self { op, ty, args: args.into() }
    }

    pub fn number(ty: Type, number: i64) -> Self {
        Self::new(Op::Constant(crate::arithmetic::from_integer(ty, number.into())), ty, [])
    }

    pub fn to(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::new(Op::Convert, ty, [self]) }
    }

    pub fn infix(self, operator: &'static str, other: Self) -> Self {
        let is_test = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||");
        let ty = if is_test { self.ty.truth() } else { self.ty };
        Self::new(Op::Operator(operator), ty, [self, other])
    }

    /// An infix operator with a number on its right.
    pub fn by(self, operator: &'static str, number: i64) -> Self {
        let number = Self::number(self.ty, number);
        self.infix(operator, number)
    }

    pub fn choose(self, yes: Self, no: Self) -> Self {
        Self::new(Op::Operator("?"), yes.ty, [self, yes, no])
    }

    pub fn builtin<const N: usize>(name: &'static str, args: [Self; N]) -> Self {
        Self::new(Op::Builtin(name), args[0].ty, args)
    }

    pub fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        visitor(self);
        self.args.iter().for_each(|arg| arg.visit(visitor));
    }
}

impl Stmt {
    pub fn new(kind: Kind, exprs: impl Into<Vec<Expr>>) -> Self {
        Self { kind, exprs: exprs.into(), bodies: Vec::new() }
    }

    pub fn assign(place: Expr, value: Expr) -> Self {
        Self::new(Kind::Assign, [place, value])
    }

    pub fn when(condition: Expr, body: Vec<Stmt>) -> Self {
        Self::new(Kind::If, [condition]).with([body, Vec::new()])
    }

    pub fn with(self, bodies: impl Into<Vec<Vec<Stmt>>>) -> Self {
        Self { bodies: bodies.into(), ..self }
    }
}

/// Every statement, each before those inside it.
pub fn statements(body: &[Stmt]) -> Vec<&Stmt> {
    let mut all = Vec::new();
    for stmt in body {
        all.push(stmt);
        all.extend(stmt.bodies.iter().flat_map(|body| statements(body)));
    }
    all
}

/// The list that holds the statement with this index in [`statements`], and its place there.
pub fn locate(body: &mut Vec<Stmt>, mut index: usize) -> Option<(&mut Vec<Stmt>, usize)> {
    for place in 0..body.len() {
        let Some(inner) = index.checked_sub(1) else { return Some((body, place)) };
        index = inner;
        for branch in 0..body[place].bodies.len() {
            match index.checked_sub(statements(&body[place].bodies[branch]).len()) {
                Some(rest) => index = rest,
                None => return locate(&mut body[place].bodies[branch], index),
            }
        }
    }
    None
}
