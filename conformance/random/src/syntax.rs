//! The syntax tree of a random kernel, with its range and its data.
//!
//! Nodes keep their children in plain lists, so the reducer needs to know few of their kinds.

use crate::arithmetic::from_integer;
use crate::image::{Image, Usage};
use crate::types::{Space, Type};

/// The size of a sub-group where a kernel requires none, as the manual gives it.
const DEFAULT_SUB_GROUP_SIZE: usize = 8;

/// How memory is reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// `a[i]`, after a cast of `a` for a vector.
    Index,
    /// `vloadN(i, a)`
    Packed,
    /// `vloadN(0, a + i)`, or `*(a + i)`.
    Unaligned,
    /// `vload_halfN(0, a + i)`, which gives `float`.
    Half,
    /// As `Index`, through a pointer into this space. Work-items may share the vector.
    Components(Space),
}

impl Style {
    /// How many scalars one step of the index passes.
    pub fn stride(self, lanes: u8) -> u8 {
        match self {
            Self::Index | Self::Packed => lanes,
            Self::Unaligned | Self::Half => 1,
            Self::Components(_) => lanes.next_power_of_two(),
        }
    }
}

/// How components are named: `.s01`, `.xy`, `.rg`, `.lo` or `->xy`. Where a spelling cannot name
/// them, they get numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Numbers,
    Letters,
    Colours,
    Halves,
    Arrow,
}

/// The kinds of macro. Where a kind does not suit, the macro is a plain name for the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MacroForm {
    Plain,
    /// The operands are its arguments.
    Function,
    Variadic,
    /// Its name is made with `##`.
    Pasted,
    /// It is defined again under `#if`.
    Conditional,
    /// A constant that `-D` gives.
    BuildOption,
}

/// The functions that a lock or a flag is written with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atomics {
    /// Those of OpenCL C 1.2, with fences.
    Legacy,
    /// The same, with volatile loads and stores where they will do.
    Volatile,
    Sequential,
    AcquireRelease,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LockForm {
    Spin,
    /// Loads until the lock is free, and only then tries to take it.
    SpinOnLoad,
    /// The critical section stands inside the loop.
    UntilDone,
    /// The same in a loop that counts its attempts.
    Counted,
    /// A ticket lock.
    Queue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaitForm {
    Spin,
    Counted,
    ThroughVariable,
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
    /// `(index)`: a pointer to an element of an array.
    Address(usize),
    /// `(index, pointer)`
    Pointee,
    /// `(pointer)`: the same pointer, after a cast to an integer and back.
    ThroughInteger,
    /// `(pointer)`: whether a generic pointer points into this space.
    IsIn(Space),
    /// A pixel of an image, with an operand for each coordinate.
    Pixel(usize),
    Swizzle(Vec<u8>, Spelling),
    /// `(vector, index)`
    Lane,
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
    /// `(element, value)`: an atomic function, which gives the old value.
    Fetch(&'static str),
    /// `(index)`: hands on that element of the next array and increments this array's first. It
    /// gives whether that has reached the count.
    IsLast(usize, usize),
    /// `(value)`, written with a macro.
    Macro(MacroForm),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub ty: Type,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `(target, value)`
    Assign,
    /// `(element, value)`
    Atomic(&'static str),
    /// `(variable, value, guard, source lane)`: a work-group or sub-group function. The whole group
    /// meets the statement, and those that pass the guard make the call.
    Collective(&'static str),
    /// `(to, from)`: copies one record of the array of structs to another.
    CopyRecord,
    Barrier,
    /// `(element)`, with a body that runs under that lock. It guards the elements with the same
    /// index in the next two arrays.
    Lock(LockForm, Atomics),
    /// `(element)`: sets a flag, which hands on the element with the same index in the next array.
    Signal(Atomics),
    /// `(element)`: waits for a flag.
    Await(WaitForm, Atomics),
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
    /// A body that is written with a macro.
    Macro(MacroForm),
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
    /// A buffer of locks, flags or counters, whose last state is not compared.
    Flags,
    Image(Image),
    LocalArgument,
    LocalVariable,
    Private,
    /// A field of the private array of structs.
    Field,
}

impl Home {
    pub fn is_input(self) -> bool {
        matches!(self, Self::Input(_) | Self::Image(Image { usage: Usage::ReadOnly(_), .. }))
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::Loose | Self::Image(_)) && !self.is_input()
    }

    pub fn space(self) -> Space {
        match self {
            Self::Input("constant") => Space::Constant,
            Self::LocalArgument | Self::LocalVariable => Space::Local,
            Self::Private | Self::Field => Space::Private,
            _ => Space::Global,
        }
    }

    pub fn qualifiers(self) -> String {
        if let Self::Input(qualifiers) = self {
            qualifiers.into()
        } else {
            self.space().to_string()
        }
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::LocalArgument | Self::LocalVariable)
    }

    pub fn is_private(self) -> bool {
        matches!(self, Self::Private | Self::Field)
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
    pub required_sub_group_size: Option<usize>,
    pub variables: Vec<Variable>,
    pub arrays: Vec<Array>,
    pub body: Vec<Stmt>,
}

impl Kernel {
    pub fn sub_group_size(&self) -> usize {
        self.required_sub_group_size.unwrap_or(DEFAULT_SUB_GROUP_SIZE)
    }
}

impl Expr {
    pub fn new(op: Op, ty: Type, args: impl Into<Vec<Expr>>) -> Self {
        Self { op, ty, args: args.into() }
    }

    pub fn number(ty: Type, number: i64) -> Self {
        Self::new(Op::Constant(from_integer(ty, number.into())), ty, [])
    }

    pub fn query(name: &'static str, axis: usize) -> Self {
        let ty = if name.contains("sub_group") { Type::UINT } else { Type::ULONG };
        Self::new(Op::Query(name, axis), ty, [])
    }

    pub fn to(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::new(Op::Convert, ty, [self]) }
    }

    pub fn infix(self, operator: &'static str, other: Self) -> Self {
        let mut expr = Self::new(Op::Operator(operator), self.ty, [self, other]);
        if expr.is_test() {
            expr.ty = expr.ty.truth();
        }
        expr
    }

    pub fn is_test(&self) -> bool {
        matches!(self.op, Op::Operator("==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||"))
    }

    pub fn is_shared_vector(&self) -> bool {
        matches!(self.op, Op::Element(_, Style::Components(_)))
    }

    /// Whether this is memory that functions such as `vload` and `vstore` reach, and so no lvalue.
    pub fn is_reached_by_call(&self) -> bool {
        match self.op {
            Op::Pixel(_) | Op::Element(_, Style::Half) => true,
            Op::Pointee | Op::Element(_, Style::Packed | Style::Unaligned) => self.ty.lanes > 1,
            _ => false,
        }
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

    pub fn assign(target: Expr, value: Expr) -> Self {
        Self::new(Kind::Assign, [target, value])
    }

    pub fn when(condition: Expr, body: Vec<Stmt>) -> Self {
        Self::new(Kind::If, [condition]).with([body, Vec::new()])
    }

    /// `for (counter = first; condition; counter = next) body`
    pub fn repeat(
        counter: &Expr,
        first: Expr,
        condition: Expr,
        next: Expr,
        body: Vec<Stmt>,
    ) -> Vec<Self> {
        let step = vec![Self::assign(counter.clone(), next)];
        vec![
            Self::assign(counter.clone(), first),
            Self::new(Kind::For, [condition]).with([body, step]),
        ]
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

/// The list that holds the statement with this index in [`statements`], and its position there.
pub fn locate(body: &mut Vec<Stmt>, mut index: usize) -> Option<(&mut Vec<Stmt>, usize)> {
    for position in 0..body.len() {
        let Some(inner) = index.checked_sub(1) else { return Some((body, position)) };
        index = inner;
        for branch in 0..body[position].bodies.len() {
            match index.checked_sub(statements(&body[position].bodies[branch]).len()) {
                Some(rest) => index = rest,
                None => return locate(&mut body[position].bodies[branch], index),
            }
        }
    }
    None
}
