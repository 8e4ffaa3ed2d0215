//! The debug instructions that describe variables and types, by their results.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use crate::binary::{Id, Instruction};
use crate::declarations::{Declarations, InstructionSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Basic,
    Pointer,
    Qualifier,
    Array,
    Vector,
    Typedef,
    FunctionType,
    Enum,
    Composite,
    Member,
    Inheritance,
    Template,
    GlobalVariable,
    Function,
    LexicalBlock,
    Discriminator,
    LocalVariable,
    Declare,
    /// An expression, or one of its operations.
    Expression,
    Subrange,
}

impl Kind {
    /// The sets give the same numbers to the instructions that they share.
    fn of(number: u32) -> Option<Self> {
        Some(match number {
            2 => Self::Basic,
            3 => Self::Pointer,
            4 => Self::Qualifier,
            5 => Self::Array,
            6 => Self::Vector,
            7 => Self::Typedef,
            8 => Self::FunctionType,
            9 => Self::Enum,
            10 => Self::Composite,
            11 => Self::Member,
            12 => Self::Inheritance,
            14 => Self::Template,
            18 => Self::GlobalVariable,
            20 => Self::Function,
            21 => Self::LexicalBlock,
            22 => Self::Discriminator,
            26 => Self::LocalVariable,
            28 => Self::Declare,
            30 | 31 => Self::Expression,
            201 => Self::Subrange,
            _ => return None,
        })
    }
}

/// An instruction and its operands.
pub type Entry<'a> = (Kind, &'a [u32]);

pub struct Entries<'a> {
    declarations: &'a Declarations<'a>,
    all: FxHashMap<Id, Entry<'a>>,
    /// Whether the set is `NonSemantic.Shader.DebugInfo`. It has constants in place of literals, and
    /// a member does not name the type that it is part of.
    pub is_non_semantic: bool,
}

impl<'a> Entries<'a> {
    pub fn new(declarations: &'a Declarations<'a>, instructions: &[Instruction<'a>]) -> Self {
        let mut this = Self { declarations, all: FxHashMap::default(), is_non_semantic: false };
        for source in instructions {
            if let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, [set, number, operands @ ..]) =
                (source.op, source.operands)
                && let Some(&set @ (InstructionSet::Debug | InstructionSet::ShaderDebug { .. })) =
                    declarations.instruction_sets.get(set)
                && let Some(kind) = Kind::of(*number)
            {
                this.is_non_semantic = set != InstructionSet::Debug;
                this.all.insert(source.result, (kind, operands));
            }
        }
        this
    }

    pub fn get(&self, id: Id) -> Option<Entry<'a>> {
        self.all.get(&id).copied()
    }

    pub fn string(&self, id: Id) -> String {
        self.declarations.strings.get(&id).cloned().unwrap_or_default()
    }

    /// The value of an operand that is a constant in every set, or 0.
    pub fn constant(&self, id: Id) -> u64 {
        let parts = self.declarations.constants.get(&id).and_then(|it| it.parts.as_ref());
        parts.and_then(|parts| parts.first()?.lanes.first().copied()).unwrap_or(0)
    }

    /// The value of an operand that is a literal in `OpenCL.DebugInfo.100`.
    pub fn literal(&self, word: u32) -> u32 {
        if self.is_non_semantic { self.constant(word) as u32 } else { word }
    }
}
