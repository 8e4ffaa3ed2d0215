//! Assembly statements with no instructions, which programs write to restrain an optimiser.

use ferrocl_ir::{Access, Op};
use ferrocl_llvm::{Shape, Val};

use super::body::Body;
use super::types::{Parts, part_types};
use super::{Error, Result};

impl Body<'_> {
    /// An output has the value of the input that is tied to it, and otherwise zero. A statement
    /// that clobbers memory becomes a fence, which keeps accesses on their side of it.
    pub fn empty_assembly(&mut self, call: Val) -> Result<Parts> {
        let [text, constraints] = call.callee().assembly();
        if !text.chars().all(|it| it.is_whitespace() || it == ';') {
            return Err(Error::unsupported("inline assembly"));
        }
        // Each input is an argument of the call, and so is the address of an output in memory.
        let (mut arguments, mut outputs) = (call.arguments(), Vec::new());
        for constraint in constraints.split(',').filter(|it| !it.is_empty()) {
            if constraint == "~{memory}" {
                self.builder.effect(Op::Fence, &[]);
            } else if constraint.starts_with('=') {
                outputs.push((constraint.contains('*').then(|| arguments.next()).flatten(), None));
            } else if !constraint.starts_with('~') {
                let tie = constraint.split('|').next().and_then(|it| it.parse::<usize>().ok());
                let input = arguments.next();
                if let Some(output) = tie.and_then(|tie| outputs.get_mut(tie)) {
                    output.1 = input;
                }
            }
        }
        let (mut parts, mut field) = (Parts::new(), 0);
        for (address, input) in outputs {
            let given = input.map(|input| self.parts(input)).transpose()?;
            if let Some(address) = address {
                if let Some((input, given)) = input.zip(given) {
                    let address = self.single(address)?;
                    self.write(input.ty(), &given, address, Access::aligned(1))?;
                }
                continue;
            }
            let ty = match call.ty().shape() {
                Shape::Struct(_) => call.ty().field(field),
                _ => call.ty(),
            };
            field += 1;
            let types = part_types(self.unit, ty)?;
            match given {
                Some(given) if given.iter().map(|&it| self.builder.ty(it)).eq(types.clone()) => {
                    parts.extend(given)
                }
                Some(_) => return Err(Error::unsupported("assembly that ties two types")),
                None => parts.extend(types.iter().map(|&ty| self.builder.constant(ty, 0))),
            }
        }
        Ok(parts)
    }
}
