//! What clang's metadata says about a kernel.

use ferrocl_idioms::{CONSTRUCTOR_PREFIX, blocks};
use ferrocl_ir::{AccessQualifier, Argument, ArgumentKind, Kernel, TypeQualifiers};
use ferrocl_llvm::{Shape, Unit, Val};

use super::types::{Plain, unsupported};
use super::{Error, Result, constants};

/// Makes kernels of the functions in LLVM's list of constructors, which it renames.
pub fn constructors(list: Val) -> Result<Vec<Kernel>> {
    let kernel = |(index, entry): (usize, Val)| {
        let function = entry.operand(1);
        if function.parameters().count() > 0 || function.result_type().shape() != Shape::Void {
            let error = Error::unsupported("a constructor function with parameters or a result");
            return Err(error.within(function));
        }
        function.set_name(&format!("{CONSTRUCTOR_PREFIX}{index}"));
        Ok(Kernel { name: function.name().into(), ..Kernel::default() })
    };
    list.operand(0).operands().enumerate().map(kernel).collect()
}

/// Describes a function, if it is a kernel and no constructor.
pub fn kernel(unit: Unit, function: Val) -> Result<Option<Kernel>> {
    if function.is_kernel() && blocks::number(&function.name()).is_some() {
        return Ok(Some(blocks::kernel(function.name().into(), function.parameters().count())));
    }
    let is_constructor = function.name().starts_with(CONSTRUCTOR_PREFIX);
    if is_constructor || !function.is_kernel() || function.metadata("kernel_arg_type").is_none() {
        return Ok(None);
    }
    let column = |kind| {
        let cells = function.metadata(kind).unwrap_or_default();
        move |index: u32| cells.get(index as usize).map(|cell| cell.string()).unwrap_or_default()
    };
    let [names, types, accesses, qualifiers] =
        ["kernel_arg_name", "kernel_arg_type", "kernel_arg_access_qual", "kernel_arg_type_qual"]
            .map(column);
    let base_types = column("kernel_arg_base_type");
    let arguments = (0..).zip(function.parameters()).map(|(index, parameter)| {
        let qualifiers = qualifiers(index);
        let (kind, base_type) =
            (argument_kind(unit, function, index, parameter)?, base_types(index));
        let is_alias = kind == ArgumentKind::Image && base_type != types(index);
        Ok(Argument {
            name: names(index),
            type_name: types(index),
            aliased_type: is_alias.then_some(base_type),
            kind,
            access: match &*accesses(index) {
                "read_only" => AccessQualifier::ReadOnly,
                "write_only" => AccessQualifier::WriteOnly,
                "read_write" => AccessQualifier::ReadWrite,
                _ => AccessQualifier::None,
            },
            max_byte_offset: None,
            qualifiers: TypeQualifiers {
                is_const: qualifiers.contains("const"),
                is_restrict: qualifiers.contains("restrict"),
                is_volatile: qualifiers.contains("volatile"),
            },
        })
    });
    let required_group_size = numbers(function, "reqd_work_group_size");
    let required_sub_group_size = numbers(function, "intel_reqd_sub_group_size");
    Ok(Some(Kernel {
        name: function.name().into(),
        arguments: arguments.collect::<Result<_>>()?,
        required_group_size: required_group_size.and_then(|sizes| sizes.try_into().ok()),
        required_sub_group_size: required_sub_group_size.and_then(|sizes| sizes.first().copied()),
        required_sub_groups: None,
        uniform_groups: function
            .attribute("uniform-work-group-size")
            .is_some_and(|is| is != "false"),
        attributes: attributes(function)?,
    }))
}

fn numbers(function: Val, kind: &str) -> Option<Vec<u32>> {
    function.metadata(kind)?.iter().map(|number| Some(number.bits()? as u32)).collect()
}

fn argument_kind(unit: Unit, function: Val, index: u32, parameter: Val) -> Result<ArgumentKind> {
    let ty = parameter.ty();
    if let Some((ty, align)) = function.by_value(index) {
        let size = u32::try_from(unit.size(ty));
        let size = size.map_err(|_| Error::unsupported("an argument of over 4 GiB"))?;
        return Ok(ArgumentKind::Aggregate { size, align: align.unwrap_or(unit.align(ty)) });
    }
    if let Some(space) = ty.address_space() {
        return constants::space(space).map(ArgumentKind::Pointer).ok_or_else(|| unsupported(ty));
    }
    match ty.opaque_name().as_deref() {
        Some("spirv.Image") => Ok(ArgumentKind::Image),
        Some("spirv.Sampler") => Ok(ArgumentKind::Sampler),
        Some("spirv.Pipe") => Ok(ArgumentKind::Pipe),
        Some("spirv.Queue") => Ok(ArgumentKind::Queue),
        None if Plain::of(ty)?.is_native() => {
            Ok(ArgumentKind::Value { size: unit.size(ty) as u32 })
        }
        _ => Err(Error::unsupported(format_args!("a kernel argument of type '{}'", ty.print()))),
    }
}

/// The kernel's attributes, as the source would spell them without blanks.
fn attributes(function: Val) -> Result<String> {
    let mut attributes = Vec::new();
    for name in ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"] {
        if let Some(numbers) = numbers(function, name) {
            let numbers: Vec<_> = numbers.iter().map(u32::to_string).collect();
            attributes.push(format!("{name}({})", numbers.join(",")));
        }
    }
    if let Some(&[sample, signed]) = function.metadata("vec_type_hint").as_deref() {
        let name = ferrocl_idioms::spell(Plain::of(sample.ty())?.ty, !signed.is_blank());
        attributes.push(format!("vec_type_hint({name})"));
    }
    Ok(attributes.join(" "))
}
