//! Everything outside the bodies of functions: names, decorations, types, constants, variables.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use ferrocl_idioms::Known;
use ferrocl_ir::{Linkage, Location, Module, Name, Type};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, FunctionParameterAttribute, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};
use crate::support;
use crate::types::{Part, Shape, Ty, TypeData};

pub struct Constant {
    pub ty: Ty,
    /// `None` if all are zero: a large array often is.
    pub parts: Option<Vec<Known>>,
}

/// A built-in variable, such as the global id.
pub struct BuiltInVariable {
    pub built_in: BuiltIn,
    pub pointer: Ty,
    pub pointee: Ty,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    OpenCl,
    /// `OpenCL.DebugInfo.100` or `DebugInfo`, which have numbers as literals.
    Debug,
    /// `NonSemantic.Shader.DebugInfo`, which has numbers as constants. Version 200 gives an inlined
    /// call a column.
    ShaderDebug {
        has_call_columns: bool,
    },
    /// Any other set that does not change what a program does.
    NonSemantic,
}

/// A source location whose file is still the id of a string or of a `DebugSource`.
#[derive(Clone, Copy)]
pub struct Position {
    pub file: Id,
    pub line: u32,
    pub column: u32,
}

/// What a debug instruction of any of the sets says.
pub enum DebugInstruction {
    /// The result is a source file, with the id of its name.
    Source(Id),
    /// The result is a function or a lexical block that starts here.
    ScopeDefinition(Position),
    /// The following instructions are in this scope, or in none, and come from this inlined call.
    Scope {
        scope: Option<Id>,
        call: Option<Id>,
    },
    /// The result is a call that was inlined, and perhaps came from another.
    InlinedCall {
        scope: Id,
        line: u32,
        column: u32,
        outer: Option<Id>,
    },
    /// The result is a parameter in the source, with the id of its name.
    Parameter(Id),
    /// A variable of the source has this value, or lies at this address.
    Binding {
        variable: Id,
        value: Id,
    },
    Line(Position),
    NoLine,
    /// Anything else that does not change what a program does.
    Other,
}

pub struct EntryPoint {
    pub function: Id,
    pub name: Name,
}

/// A function's instructions, from `OpFunction` up to `OpFunctionEnd`.
pub struct SourceFunction<'a> {
    pub header: &'a Instruction<'a>,
    pub parameters: Vec<&'a Instruction<'a>>,
    pub blocks: &'a [Instruction<'a>],
    /// What calls refer to.
    pub name: Name,
    pub linkage: Linkage,
}

impl SourceFunction<'_> {
    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }
}

#[derive(Default)]
pub struct Declarations<'a> {
    /// The variables and the source files.
    pub module: Module,
    pub types: FxHashMap<Id, Ty>,
    /// The type of the lanes of each vector type.
    pub lane_types: FxHashMap<Id, Id>,
    pub has_wide_vectors: bool,
    pub constants: FxHashMap<Id, Constant>,
    /// The operations of the constants that have no value until a kernel runs.
    pub computed: FxHashMap<Id, Instruction<'a>>,
    pub built_ins: FxHashMap<Id, BuiltInVariable>,
    /// Why each declaration that is missing from the other tables is unsupported.
    pub unsupported: FxHashMap<Id, Error>,
    pub functions: BTreeMap<Id, SourceFunction<'a>>,
    pub entry_points: Vec<EntryPoint>,
    /// The names under which a function is an entry point.
    pub entry_names: FxHashMap<Id, Vec<Name>>,
    /// The name of the kernel of each function that is enqueued as a block.
    pub blocks: FxHashMap<Id, Name>,
    /// For each function, the functions that call it or enqueue it.
    pub callers: FxHashMap<Id, BTreeSet<Id>>,
    /// By entry point and execution mode.
    pub modes: BTreeMap<(Id, u32), &'a [u32]>,
    pub names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// The index in [`Module::files`] of each file that debug instructions use.
    pub files: FxHashMap<Id, u16>,
    /// Where each function and lexical block of the debug information starts.
    pub scopes: FxHashMap<Id, Location>,
    /// For each inlined call, the innermost call around it, or itself, that is in the user's code.
    pub user_calls: FxHashMap<Id, Location>,
    /// The indices of the files that are headers of the compiler or the system.
    pub system_files: FxHashSet<u16>,
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    /// Whether the variables and types of the source are wanted.
    pub is_described: bool,
    /// Whether a product and a sum may be fused.
    pub contracts: bool,
    /// By target, decoration and, for a parameter's attribute, which.
    pub decorations: FxHashMap<Id, BTreeMap<(u32, u32), &'a [u32]>>,
    /// The names of kernels and of what is imported or exported.
    pub taken: FxHashSet<Name>,
    pub work_left: Cell<u64>,
}

impl<'a> Declarations<'a> {
    /// Accounts for going through so many parts.
    pub fn spend(&self, work: u64) -> Result<()> {
        let left = self.work_left.get().checked_sub(work);
        self.work_left.set(left.ok_or_else(|| Error::limit("the module's values are too large"))?);
        Ok(())
    }

    /// The operands of a decoration.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<&'a [u32]> {
        self.decorations.get(&id)?.get(&(decoration as u32, 0)).copied()
    }

    /// The first operand of a decoration.
    pub fn decoration_word(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration(id, decoration)?.first().copied()
    }

    pub fn decorated(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        let key = (Decoration::FuncParamAttr as u32, attribute as u32);
        self.decorations.get(&parameter).is_some_and(|all| all.contains_key(&key))
    }

    /// Fails if the importer does not know one of the decorations of an id.
    pub fn check_decorations(&self, id: Id) -> Result<()> {
        let mut keys = self.decorations.get(&id).into_iter().flat_map(BTreeMap::keys);
        keys.try_for_each(|&(decoration, _)| support::check_decoration(decoration))
    }

    /// The operands of an entry point's execution mode.
    pub fn mode(&self, function: Id, mode: ExecutionMode) -> Option<&'a [u32]> {
        self.modes.get(&(function, mode as u32)).copied()
    }

    /// The error for an id that is not in the table where it should be.
    pub fn missing(&self, id: Id, problem: &str) -> Error {
        match self.unsupported.get(&id) {
            Some(reason) => reason.clone(),
            None if self.computed.contains_key(&id) || self.built_ins.contains_key(&id) => {
                Error::unsupported(format_args!(
                    "this use of %{id}, which is not known in advance,"
                ))
            }
            None => Error::invalid(format_args!("%{id} {problem}")),
        }
    }

    pub fn ty(&self, id: Id) -> Result<Ty> {
        self.types.get(&id).cloned().ok_or_else(|| self.missing(id, "is not a type"))
    }

    /// The type and the offset in bytes of each part.
    pub fn layout(&self, ty: &TypeData) -> Result<Vec<Part>> {
        self.spend(ty.weight)?;
        let mut parts = Vec::new();
        ty.add_parts(0, &mut parts);
        Ok(parts)
    }

    pub fn part_types(&self, ty: &TypeData) -> Result<Vec<Type>> {
        Ok(self.layout(ty)?.into_iter().map(|part| part.ty).collect())
    }

    pub fn pointee(&self, pointer: &TypeData) -> Result<Ty> {
        match pointer.shape {
            Shape::Pointer { pointee: Some(pointee), .. } => self.ty(pointee),
            _ => Err(Error::invalid("an operand is not a typed pointer")),
        }
    }

    pub fn constant(&self, id: Id) -> Result<&Constant> {
        self.constants.get(&id).ok_or_else(|| self.missing(id, "is not defined here"))
    }

    pub fn known_parts(&self, id: Id) -> Result<Vec<Known>> {
        let Constant { ty, parts } = self.constant(id)?;
        let zero = |ty: Type| Known { ty, base: None, lanes: vec![0; ty.lanes.into()] };
        let types = self.part_types(ty)?;
        Ok(parts.clone().unwrap_or_else(|| types.into_iter().map(zero).collect()))
    }

    /// The value of a scalar constant.
    pub fn number(&self, id: Id) -> Result<u64> {
        match &self.known_parts(id)?[..] {
            [Known { base: None, lanes, .. }] if lanes.len() == 1 => Ok(lanes[0]),
            _ => Err(Error::invalid(format!("%{id} is not a constant number"))),
        }
    }

    /// The type that a variable holds, and its initial value if it has one.
    pub fn variable_contents(&self, source: &Instruction) -> Result<(Ty, Option<Id>)> {
        if source.op == Op::UntypedVariableKHR {
            return Ok((self.ty(source.take::<2>()?[1])?, source.operands.get(2).copied()));
        }
        Ok((self.pointee(&*self.ty(source.result_type)?)?, source.operands.get(1).copied()))
    }

    /// The alignment of a variable or of what a parameter points to.
    pub fn alignment(&self, id: Id, natural: u32) -> Result<u32> {
        let stated = match self.decoration_word(id, Decoration::AlignmentId) {
            Some(constant) => self.number(constant)?,
            None => self.decoration_word(id, Decoration::Alignment).unwrap_or(1).into(),
        };
        match u32::try_from(stated) {
            Ok(stated) if stated.is_power_of_two() => Ok(stated.max(natural)),
            _ => Err(Error::invalid(format!("the alignment {stated} is no 32-bit power of two"))),
        }
    }

    /// `None` for an instruction that is part of the program.
    pub fn debug_instruction(&self, source: &Instruction) -> Option<DebugInstruction> {
        use DebugInstruction::*;
        let (set, number, operands) = match (source.op, source.operands) {
            (Op::Line, &[file, line, column]) => {
                return Some(Line(Position { file, line, column }));
            }
            (Op::NoLine, _) => return Some(NoLine),
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number, ref operands @ ..]) => {
                (*self.instruction_sets.get(&set)?, number, operands)
            }
            _ => return None,
        };
        let read = |word| match set {
            InstructionSet::ShaderDebug { .. } => self.number(word).unwrap_or(0) as u32,
            _ => word,
        };
        let position =
            |file, line, column| Position { file, line: read(line), column: read(column) };
        let call = |scope, line, column, outer: &[Id]| InlinedCall {
            scope,
            line: read(line),
            column,
            outer: outer.first().copied(),
        };
        // The sets give the same numbers to the instructions that they share.
        const FUNCTION: u32 = 20;
        const LEXICAL_BLOCK: u32 = 21;
        const DISCRIMINATOR: u32 = 22;
        const SCOPE: u32 = 23;
        const NO_SCOPE: u32 = 24;
        const INLINED_AT: u32 = 25;
        const LOCAL_VARIABLE: u32 = 26;
        const DECLARE: u32 = 28;
        const VALUE: u32 = 29;
        const SOURCE: u32 = 35;
        const LINE: u32 = 103;
        const NO_LINE: u32 = 104;
        Some(match (number, operands) {
            _ if set == InstructionSet::OpenCl => return None,
            _ if set == InstructionSet::NonSemantic => Other,
            (FUNCTION, &[_, _, file, line, column, ..])
            | (LEXICAL_BLOCK, &[file, line, column, ..]) => {
                ScopeDefinition(position(file, line, column))
            }
            (DISCRIMINATOR, &[file, ..]) => ScopeDefinition(Position { file, line: 0, column: 0 }),
            (SCOPE | NO_SCOPE, _) => {
                Scope { scope: operands.first().copied(), call: operands.get(1).copied() }
            }
            (INLINED_AT, &[line, column, scope, ref outer @ ..])
                if set == (InstructionSet::ShaderDebug { has_call_columns: true }) =>
            {
                call(scope, line, read(column), outer)
            }
            (INLINED_AT, &[line, scope, ref outer @ ..]) => call(scope, line, 0, outer),
            // The eighth operand is the number of the parameter.
            (LOCAL_VARIABLE, &[name, _, _, _, _, _, _, _]) => Parameter(name),
            (DECLARE | VALUE, &[variable, value, ..]) => Binding { variable, value },
            (SOURCE, &[name, ..]) => Source(name),
            (LINE, &[file, line, _, column, _]) => Line(position(file, line, column)),
            (NO_LINE, _) => NoLine,
            _ => Other,
        })
    }

    /// Whether a location is known, and lies in the user's own code.
    pub fn is_users(&self, location: Location) -> bool {
        location.line != 0 && !self.system_files.contains(&location.file)
    }

    pub fn location(&self, Position { file, line, column }: Position) -> Option<Location> {
        Some(Location { file: *self.files.get(&file)?, column: column as u16, line })
    }
}
