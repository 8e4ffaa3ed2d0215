//! Describes entry points and their arguments for the host API.

use ferrocl_idioms::spell;
use ferrocl_ir::{
    AccessQualifier, Argument, ArgumentKind, Kernel, Name, Scalar, Space, Type, TypeQualifiers,
};
use rspirv::spirv::{
    Decoration, ExecutionMode, FunctionParameterAttribute as Attribute, StorageClass,
};

use crate::binary::{Id, Instruction};
use crate::declarations::{Declarations, SourceFunction};
use crate::error::{Error, Result};
use crate::support;
use crate::types::{Shape, TypeData};

pub fn describe(
    declarations: &Declarations,
    source: &SourceFunction,
    name: &Name,
) -> Result<Kernel> {
    let id = source.header.result;
    let mut modes = declarations.modes.range((id, 0)..=(id, u32::MAX));
    modes.try_for_each(|(&(_, mode), _)| support::check_mode(mode))?;
    let mode = |mode| declarations.mode(id, mode);
    let sizes = |literal, by_id| -> Result<Option<[u32; 3]>> {
        let number = |id| declarations.number(id).map(|size| size.try_into().unwrap_or(u32::MAX));
        Ok(match (mode(literal), mode(by_id)) {
            (Some(&[x, y, z]), _) => Some([x, y, z]),
            (_, Some(&[x, y, z])) => Some([number(x)?, number(y)?, number(z)?]),
            _ => None,
        })
    };
    let required_group_size = sizes(ExecutionMode::LocalSize, ExecutionMode::LocalSizeId)?;
    if required_group_size.is_some_and(|sizes| sizes.contains(&0)) {
        return Err(Error::invalid("a required local size is 0"));
    }
    let hint = sizes(ExecutionMode::LocalSizeHint, ExecutionMode::LocalSizeHintId)?;
    let required_sub_group_size =
        mode(ExecutionMode::SubgroupSize).and_then(|sizes| sizes.first().copied());
    let required_sub_groups = literal_or_constant(
        declarations,
        mode(ExecutionMode::SubgroupsPerWorkgroup),
        mode(ExecutionMode::SubgroupsPerWorkgroupId),
    )?;
    let attributes = [
        required_group_size.map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})")),
        hint.map(|[x, y, z]| format!("work_group_size_hint({x},{y},{z})")),
        required_sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
        mode(ExecutionMode::VecTypeHint).and_then(<[u32]>::first).and_then(|&hint| {
            use Scalar::*;
            let scalar = *[I8, I16, I32, I64, F16, F32, F64].get(hint as usize & 0xffff)?;
            Some(format!("vec_type_hint({})", spell(Type::new(scalar, (hint >> 16) as u16), true)))
        }),
    ];
    let arguments = source
        .parameters
        .iter()
        .map(|parameter| argument(declarations, parameter).map_err(|error| parameter.blame(error)));
    let mut arguments: Vec<_> = arguments.collect::<Result<_>>()?;
    for (argument, type_name) in arguments.iter_mut().zip(recorded_type_names(declarations, name)) {
        let own = std::mem::replace(&mut argument.type_name, type_name.to_owned());
        argument.aliased_type =
            Some(own).filter(|own| argument.kind == ArgumentKind::Image && own != type_name);
    }
    Ok(Kernel {
        name: name.clone(),
        arguments,
        required_group_size,
        required_sub_group_size,
        required_sub_groups: required_sub_groups.map(|it| it.try_into().unwrap_or(u32::MAX)),
        uniform_groups: false,
        attributes: attributes.into_iter().flatten().collect::<Vec<_>>().join(" "),
    })
}

/// The number in whichever form of a mode or decoration is present.
fn literal_or_constant(
    declarations: &Declarations,
    literal: Option<&[u32]>,
    constant: Option<&[u32]>,
) -> Result<Option<u64>> {
    match (literal, constant) {
        (Some(&[number]), _) => Ok(Some(number.into())),
        (_, Some(&[id])) => declarations.number(id).map(Some),
        _ => Ok(None),
    }
}

/// The LLVM translator keeps the source's names as a string: `kernel_arg_type.NAME.int*,float,`.
fn recorded_type_names<'a>(
    declarations: &'a Declarations,
    kernel: &str,
) -> impl Iterator<Item = &'a str> {
    let prefix = format!("kernel_arg_type.{kernel}.");
    let list = declarations.strings.values().find_map(|string| string.strip_prefix(&prefix));
    list.unwrap_or_default().split_terminator(',')
}

fn type_name(declarations: &Declarations, id: Id) -> Result<String> {
    Ok(match declarations.ty(id)?.shape {
        Shape::Plain(ty) => spell(ty, true),
        Shape::Image(image) => format!("{}_t", image.name()),
        Shape::Sampler => "sampler_t".into(),
        Shape::Queue => "queue_t".into(),
        _ => declarations.names.get(&id).map_or("void".into(), |name| name.replacen('.', " ", 1)),
    })
}

fn argument(declarations: &Declarations, parameter: &Instruction) -> Result<Argument> {
    let (id, ty) = (parameter.result, declarations.ty(parameter.result_type)?);
    let aggregate = |ty: &TypeData| -> Result<_> {
        let size =
            ty.size.try_into().map_err(|_| Error::unsupported("an argument of over 4 GiB"))?;
        Ok(ArgumentKind::Aggregate { size, align: declarations.alignment(id, ty.align)? })
    };
    let mut name = type_name(declarations, parameter.result_type)?;
    let mut access = AccessQualifier::None;
    let kind = match ty.shape {
        Shape::Plain(plain) if plain.scalar != Scalar::Bool => {
            ArgumentKind::Value { size: ty.size as u32 }
        }
        Shape::Array(..) | Shape::Struct(_) => aggregate(&ty)?,
        Shape::Pointer { pointee: Some(pointee), .. }
            if declarations.has_attribute(id, Attribute::ByVal) =>
        {
            name = type_name(declarations, pointee)?;
            aggregate(&*declarations.ty(pointee)?)?
        }
        Shape::Pointer { storage, pointee } => {
            // A pointer is usable even if the type that it points to is not supported.
            let pointee = pointee.and_then(|pointee| type_name(declarations, pointee).ok());
            name = pointee.unwrap_or("void".into()) + "*";
            ArgumentKind::Pointer(match storage {
                StorageClass::CrossWorkgroup => Space::Global,
                StorageClass::UniformConstant => Space::Constant,
                StorageClass::Workgroup => Space::Local,
                _ => {
                    return Err(Error::unsupported(format_args!("a kernel's {storage:?} pointer")));
                }
            })
        }
        Shape::Image(image) => {
            access = image.access;
            ArgumentKind::Image
        }
        Shape::Pipe(end) => {
            access = end;
            ArgumentKind::Pipe
        }
        Shape::Sampler => ArgumentKind::Sampler,
        Shape::Queue => ArgumentKind::Queue,
        _ => return Err(Error::unsupported("a kernel argument of this type")),
    };
    let is_pointer = matches!(kind, ArgumentKind::Pointer(_));
    let qualifiers = TypeQualifiers {
        is_const: kind == ArgumentKind::Pointer(Space::Constant)
            || (is_pointer && declarations.has_attribute(id, Attribute::NoWrite)),
        is_restrict: is_pointer && declarations.has_attribute(id, Attribute::NoAlias),
        is_volatile: is_pointer && declarations.decorated(id, Decoration::Volatile),
    };
    let own_name = declarations.names.get(&id).cloned().unwrap_or_default();
    let max_byte_offset = literal_or_constant(
        declarations,
        declarations.decoration(id, Decoration::MaxByteOffset),
        declarations.decoration(id, Decoration::MaxByteOffsetId),
    )?;
    Ok(Argument {
        name: own_name,
        type_name: name,
        aliased_type: None,
        kind,
        access,
        qualifiers,
        max_byte_offset,
    })
}
