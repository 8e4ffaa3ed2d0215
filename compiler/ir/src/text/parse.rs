//! Reads a module's files, variables and kernels from the text form.

use super::lexer::{Lexer, ParseError, Result};
use super::parse_function::function;
use crate::{
    AccessQualifier, Argument, ArgumentKind, Kernel, Module, Relocation, TypeQualifiers, Variable,
};

/// Reads what a module's `Display` writes. Only the syntax is checked; [`verify`](crate::verify())
/// checks the rest.
pub fn parse(text: &str) -> std::result::Result<Module, ParseError> {
    let lexer = &mut Lexer::new(text);
    let mut module = Module::default();
    while !lexer.is_finished() {
        let mut is_repeated = false;
        if lexer.eat_word("file") {
            module.files.push(lexer.string()?);
        } else if lexer.eat_word("variable") {
            is_repeated = module.variables.insert(lexer.name()?, variable(lexer)?).is_some();
        } else if lexer.eat_word("kernel") {
            module.kernels.push(kernel(lexer)?);
        } else if lexer.eat_word("function") {
            is_repeated = module.functions.insert(lexer.name()?, function(lexer)?).is_some();
        } else {
            return Err(lexer.expected("`file`, `variable`, `kernel` or `function`"));
        }
        if is_repeated {
            return Err(lexer.error("the name is defined twice"));
        }
        lexer.end_line()?;
    }
    Ok(module)
}

fn variable(lexer: &mut Lexer) -> Result<Variable> {
    let mut variable = Variable {
        linkage: lexer.keyword("a linkage")?,
        space: lexer.keyword("an address space")?,
        size: lexer.labelled("size")?,
        align: lexer.labelled("align")?,
        bytes: Vec::new(),
        relocations: Vec::new(),
    };
    if lexer.eat_word("bytes") {
        variable.bytes = lexer.read("pairs of hex digits", |word| {
            let byte = |at: usize| u8::from_str_radix(word.get(at..at + 2)?, 16).ok();
            (0..word.len()).step_by(2).map(byte).collect()
        })?;
    }
    while lexer.eat_word("relocation") {
        let (offset, target, addend) = (lexer.number()?, lexer.name()?, lexer.number()?);
        variable.relocations.push(Relocation { offset, target, addend });
    }
    Ok(variable)
}

fn kernel(lexer: &mut Lexer) -> Result<Kernel> {
    let mut kernel = Kernel { name: lexer.name()?, ..Kernel::default() };
    if lexer.eat_word("group_size") {
        kernel.required_group_size = Some([lexer.number()?, lexer.number()?, lexer.number()?]);
    }
    if lexer.eat_word("sub_group_size") {
        kernel.required_sub_group_size = Some(lexer.number()?);
    }
    if lexer.eat_word("sub_groups") {
        kernel.required_sub_groups = Some(lexer.number()?);
    }
    kernel.uniform_groups = lexer.eat_word("uniform_groups");
    if lexer.eat_word("attributes") {
        kernel.attributes = lexer.string()?;
    }
    lexer.expect('{')?;
    lexer.end_line()?;
    while !lexer.eat('}') {
        kernel.arguments.push(argument(lexer)?);
        lexer.end_line()?;
    }
    Ok(kernel)
}

fn argument(lexer: &mut Lexer) -> Result<Argument> {
    let (name, type_name) = (lexer.string()?, lexer.string()?);
    let kind = match lexer.word("a kind of argument")? {
        "value" => ArgumentKind::Value { size: lexer.labelled("size")? },
        "aggregate" => ArgumentKind::Aggregate {
            size: lexer.labelled("size")?,
            align: lexer.labelled("align")?,
        },
        "pointer" => ArgumentKind::Pointer(lexer.keyword("an address space")?),
        "image" => ArgumentKind::Image,
        "sampler" => ArgumentKind::Sampler,
        "pipe" => ArgumentKind::Pipe,
        "queue" => ArgumentKind::Queue,
        other => return Err(lexer.error(format!("`{other}` is not a kind of argument"))),
    };
    let aliased_type = lexer.eat_word("aliases").then(|| lexer.string()).transpose()?;
    let access = match lexer.eat_word("access") {
        true => lexer.keyword("an access qualifier")?,
        false => AccessQualifier::None,
    };
    let qualifiers = TypeQualifiers {
        is_const: lexer.eat_word("const"),
        is_restrict: lexer.eat_word("restrict"),
        is_volatile: lexer.eat_word("volatile"),
    };
    let max_byte_offset = lexer.eat_word("max_byte_offset").then(|| lexer.number()).transpose()?;
    Ok(Argument { name, type_name, aliased_type, kind, access, qualifiers, max_byte_offset })
}
