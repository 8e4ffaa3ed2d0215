//! Reads the variables and types of the source from debug instructions, for a debugger.
//!
//! Only a variable that is declared to lie at an address is described, as all are in code that has
//! not been optimised. These instructions only describe the program, so a malformed one is ignored.

mod entries;
mod types;

use entries::{Entries, Entry, Kind};
use ferrocl_ir::debug::{DebugInfo, Home, SourceFunction, SourceVariable};
use ferrocl_ir::{Function, Location, Module, Name, Op, Space, Value};
use rustc_hash::FxHashMap;
use types::Types;

use crate::binary::{Id, Instruction};
use crate::declarations::{DebugInstruction, Declarations, Position};

/// Scopes that are nested more deeply are taken for a cycle.
const MAX_SCOPE_DEPTH: usize = 256;

/// Operations of expressions. The second ends three that only name an address space.
const DEREF: u32 = 0;
const XDEREF: u32 = 6;

/// The instructions that a function was made of, and the homes that the ids in them have there.
pub struct Translated<'a> {
    pub name: Name,
    pub blocks: &'a [Instruction<'a>],
    pub homes: Homes,
}

pub type Homes = FxHashMap<Id, Home>;

/// The ids whose values are addresses of slots, or parameters. A kernel's `arguments` are its
/// parameters one for one, and a struct among them is read where it is unless it has a copy.
pub fn homes(
    function: &Function,
    values: impl Iterator<Item = (Id, Value)>,
    arguments: &[&Instruction],
) -> Homes {
    let homes = Home::of_values(function);
    let arguments = arguments.iter().map(|it| it.result).zip((0..).map(Home::Parameter));
    arguments
        .chain(values.filter_map(|(id, value)| Some((id, homes.get(&value)?.clone()))))
        .collect()
}

pub fn describe(
    declarations: &Declarations,
    all: &[Instruction],
    module: &Module,
    functions: &[Translated],
) -> DebugInfo {
    let entries = &Entries::new(declarations, all);
    let mut this = Describer { declarations, entries, types: Types::new(entries) };
    let globals = all.iter().filter_map(|source| this.global(entries.get(source.result)?, module));
    let (locals, variables): (Vec<_>, Vec<_>) = globals.partition(|it| it.1 == Space::Local);
    let locals: FxHashMap<_, _> = locals.into_iter().map(|(name, _, it)| (name, it)).collect();
    let described = functions.iter().filter_map(|translated| {
        let mut source = this.function(translated)?;
        source.variables.extend(used_by(module.functions.get(&translated.name)?, &locals));
        Some((translated.name.clone(), source))
    });
    let functions = described.collect();
    let variables = variables.into_iter().map(|(_, _, variable)| variable).collect();
    DebugInfo { types: this.types.finish(), functions, variables }
}

/// The local variables that a function takes the address of. Translators do not say whose they are.
fn used_by(function: &Function, locals: &FxHashMap<Name, SourceVariable>) -> Vec<SourceVariable> {
    let names = function.insts().filter_map(|inst| match &inst.op {
        Op::Address(name) => Some(name),
        _ => None,
    });
    let names = std::collections::BTreeSet::from_iter(names);
    names.into_iter().filter_map(|name| locals.get(name).cloned()).collect()
}

struct Describer<'a> {
    declarations: &'a Declarations<'a>,
    entries: &'a Entries<'a>,
    types: Types<'a>,
}

impl<'a> Describer<'a> {
    fn global(&mut self, entry: Entry, module: &Module) -> Option<(Name, Space, SourceVariable)> {
        let (Kind::GlobalVariable, &[name, ty, _, _, _, _, _, address, ..]) = entry else {
            return None;
        };
        let symbol =
            self.declarations.constants.get(&address)?.parts.as_ref()?.first()?.base.clone()?;
        let name = Some(self.entries.string(name)).filter(|name| !name.is_empty())?;
        let (ty, home) = (self.types.index(ty), Home::Variable(symbol.clone()));
        let variable = SourceVariable { name, ty, is_argument: false, scope: None, home };
        Some((symbol.clone(), module.variables.get(&symbol)?.space, variable))
    }

    /// A scope, and those around it up to its function.
    fn scopes(&self, innermost: Id) -> impl Iterator<Item = (Id, Entry<'a>)> + use<'a> {
        let entries = self.entries;
        let find = move |id: Id| Some((id, entries.get(id)?));
        let outward = std::iter::successors(find(innermost), move |&(_, entry)| match entry {
            (Kind::LexicalBlock, &[_, _, _, parent, ..])
            | (Kind::Discriminator, &[_, _, parent, ..])
            | (Kind::Template, &[parent, ..]) => find(parent),
            _ => None,
        });
        outward.take(MAX_SCOPE_DEPTH)
    }

    fn function(&mut self, translated: &Translated) -> Option<SourceFunction> {
        let mut extents = FxHashMap::<Id, [Location; 2]>::default();
        let (mut own, mut scope, mut line, mut declared) = (None, None, None, Vec::new());
        for source in translated.blocks {
            match self.declarations.debug_instruction(source) {
                // Code that was inlined has the scopes of another function.
                Some(DebugInstruction::Scope { scope: id, call }) => {
                    scope = id.filter(|_| call.is_none());
                    own = own.or_else(|| self.scopes(scope?).last());
                }
                Some(DebugInstruction::Line(position)) => line = self.known(position),
                Some(DebugInstruction::NoLine) => line = None,
                Some(_) => declared.extend(self.entries.get(source.result)),
                None if let Some((scope, at)) = scope.zip(line) => {
                    self.widen(&mut extents, scope, at)
                }
                None => {}
            }
        }
        let (id, (Kind::Function, &[name, signature, ..])) = own? else { return None };
        let result = match self.entries.get(signature) {
            Some((Kind::FunctionType, &[_, result, ..])) => self.types.index(result),
            _ => None,
        };
        let variables = declared.into_iter();
        let variables =
            variables.filter_map(|it| self.variable(it, id, &extents, &translated.homes));
        let mut variables: Vec<_> = variables.collect();
        variables.sort_by_key(|(position, _)| position.unwrap_or(u32::MAX));
        Some(SourceFunction {
            name: self.entries.string(name),
            location: self.declarations.scopes.get(&id).copied().unwrap_or_default(),
            result,
            variables: variables.into_iter().map(|(_, variable)| variable).collect(),
        })
    }

    fn known(&self, position: Position) -> Option<Location> {
        self.declarations.location(position).filter(|location| location.line != 0)
    }

    /// Widens the blocks around a location to include it.
    fn widen(&self, extents: &mut FxHashMap<Id, [Location; 2]>, scope: Id, at: Location) {
        let order = |location: &Location| (location.line, location.column);
        for (block, _) in self.scopes(scope).filter(|(_, entry)| entry.0 == Kind::LexicalBlock) {
            if self.declarations.scopes.get(&block).is_some_and(|start| start.file == at.file) {
                let [first, last] = extents.entry(block).or_insert([at; 2]);
                *first = std::cmp::min_by_key(*first, at, order);
                *last = std::cmp::max_by_key(*last, at, order);
            }
        }
    }

    /// The variable of `function` that an instruction declares, with its position if it is an argument.
    fn variable(
        &mut self,
        entry: Entry,
        function: Id,
        extents: &FxHashMap<Id, [Location; 2]>,
        homes: &Homes,
    ) -> Option<(Option<u32>, SourceVariable)> {
        let (Kind::Declare, &[variable, address, expression, ..]) = entry else { return None };
        let (Kind::LocalVariable, &[name, ty, _, _, _, parent, _, ref position @ ..]) =
            self.entries.get(variable)?
        else {
            return None;
        };
        if self.scopes(parent).last()?.0 != function {
            return None;
        }
        let position = position.first().map(|&word| self.entries.literal(word));
        let variable = SourceVariable {
            name: self.entries.string(name),
            home: self.evaluate(expression, homes.get(&address)?)?,
            ty: self.types.index(ty),
            is_argument: position.is_some(),
            scope: self.scopes(parent).find_map(|(id, _)| extents.get(&id).copied()),
        };
        Some((position, variable))
    }

    /// Where an expression says that a variable is, given what its address points to.
    fn evaluate(&self, expression: Id, home: &Home) -> Option<Home> {
        let operations = self.entries.get(expression).map_or(&[][..], |(_, operations)| operations);
        let code = |&id: &Id| Some(self.entries.literal(*self.entries.get(id)?.1.first()?));
        match operations.iter().take(5).map(code).collect::<Option<Vec<_>>>()?[..] {
            [] | [_, _, XDEREF] => Some(home.clone()),
            [DEREF] | [_, _, XDEREF, DEREF] => home.pointee(),
            _ => None,
        }
    }
}
