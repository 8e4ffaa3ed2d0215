//! Reads the declarations of program-scope variables.

use ferrocl_idioms::{HOST_ACCESS_PREFIX, Known};
use ferrocl_ir::{Linkage, Name, Relocation, Space, Type, Variable};
use rspirv::spirv::{BuiltIn, Decoration, StorageClass};

use crate::binary::{Id, Instruction, string};
use crate::declarations::{BuiltInVariable, Constant, Declarations};
use crate::error::{Error, Result};
use crate::support::OLD_HOST_ACCESS;
use crate::types::Shape;

impl Declarations<'_> {
    pub(super) fn declare_variable(&mut self, source: &Instruction) -> Result<()> {
        let (id, ty) = (source.result, self.ty(source.result_type)?);
        let (pointee, initial) = self.variable_contents(source)?;
        let Shape::Pointer { storage, .. } = ty.shape else { return Err(Error::mistyped()) };
        // The specification puts built-in variables in `Input`, and DPC++ in `CrossWorkgroup`.
        if let Some(number) = self.decoration_word(id, Decoration::BuiltIn) {
            let built_in = BuiltIn::from_u32(number)
                .ok_or_else(|| Error::unsupported(format_args!("the built-in {number}")))?;
            self.built_ins.insert(id, BuiltInVariable { built_in, pointer: ty, pointee });
            return Ok(());
        }
        let space = match storage {
            StorageClass::CrossWorkgroup => Space::Global,
            StorageClass::Workgroup => Space::Local,
            StorageClass::UniformConstant => Space::Constant,
            _ => return Err(Error::unsupported("a program-scope variable of this storage class")),
        };
        let (name, linkage, is_imported) = self.symbol(id)?;
        let address = Known { base: Some(name.clone()), ..Known::scalar(Type::PTR, 0) };
        if !is_imported {
            let (size, align) = (pointee.size, self.alignment(id, pointee.align)?);
            let mut variable =
                Variable { linkage, space, size, align, bytes: vec![], relocations: vec![] };
            if let Some(initial) = initial.filter(|_| space != Space::Local) {
                self.initialise(&mut variable, initial)?;
            }
            self.offer_to_host(id, &name)?;
            self.module.variables.insert(name, variable);
        }
        self.constants.insert(id, Constant { ty, parts: Some(vec![address]) });
        Ok(())
    }

    /// Records the name under which the host accesses a variable, if it has one.
    fn offer_to_host(&mut self, id: Id, target: &Name) -> Result<()> {
        let old = || self.decorations.get(&id)?.get(&(OLD_HOST_ACCESS, 0)).copied();
        let operands = self.decoration(id, Decoration::HostAccessINTEL).or_else(old);
        let Some([_access, name @ ..]) = operands else { return Ok(()) };
        let address = Variable {
            linkage: Linkage::Weak,
            space: Space::Constant,
            size: 8,
            align: 8,
            bytes: vec![],
            relocations: vec![Relocation { offset: 0, target: target.clone(), addend: 0 }],
        };
        let name = format!("{HOST_ACCESS_PREFIX}{}", string(name)?.0);
        self.module.variables.insert(name.into(), address);
        Ok(())
    }

    fn initialise(&self, variable: &mut Variable, initial: Id) -> Result<()> {
        let Constant { ty, parts } = self.constant(initial)?;
        if ty.size != variable.size {
            return Err(Error::mistyped());
        }
        let Some(parts) = parts else { return Ok(()) };
        for (known, part) in parts.iter().zip(self.layout(ty)?) {
            variable.bytes.resize(part.offset as usize, 0);
            match &known.base {
                Some(target) if part.ty.bytes() == 8 && part.partial_bits.is_none() => {
                    let (target, addend) = (target.clone(), known.lanes[0] as i64);
                    variable.relocations.push(Relocation { offset: part.offset, target, addend });
                }
                Some(_) => return Err(Error::unsupported("a part of an address as a constant")),
                None => {
                    let count = part.partial_bits.unwrap_or(part.ty.scalar.bits()).div_ceil(8);
                    let bytes = |lane: &u64| lane.to_le_bytes().into_iter().take(count as usize);
                    variable.bytes.extend(known.lanes.iter().flat_map(bytes));
                }
            }
        }
        Ok(())
    }
}
