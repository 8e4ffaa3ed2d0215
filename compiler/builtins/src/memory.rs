//! The built-ins that move vectors of any type: loads, stores and async copies.

use ferrocl_ir::{Conversion, Function, Scalar, Type};

use crate::lanes::function;
use crate::signature::{Parameter, Signature, split_lanes};

/// The functions of `async.cl` that copy elements of any size.
const COPY: &str = "__ferrocl_async_copy";
const STRIDED_COPY: &str = "__ferrocl_async_strided_copy";

/// A `vload` or `vstore` function, which is one load or store.
pub struct Transfer {
    is_store: bool,
    in_register: Type,
    in_memory: Type,
    /// The lanes between one offset and the next.
    step: u16,
    /// The key of the conversion to halves, unless that rounds to nearest.
    narrow: Option<String>,
}

impl Transfer {
    pub fn find(signature: &Signature) -> Option<Self> {
        let Signature { name, parameters } = signature;
        let (name, rounding) = name.split_once("_rt").unwrap_or((name, "e"));
        let (name, lanes) = split_lanes(name)?;
        let (is_store, form) = match name.strip_prefix("vstore") {
            Some(form) => (true, form),
            None => (false, name.strip_prefix("vload")?),
        };
        let in_memory = parameters.last()?.data()?.with_lanes(lanes);
        let in_register = match form {
            "" if in_memory.scalar != Scalar::Bool => in_memory,
            "_half" | "a_half" if in_memory.scalar == Scalar::F16 => match is_store {
                true => parameters[0].data().filter(|ty| ty.scalar.is_float())?.with_lanes(lanes),
                false => in_memory.with_scalar(Scalar::F32),
            },
            _ => return None,
        };
        let step = if form == "a_half" { lanes.next_power_of_two() } else { lanes };
        let narrow = (rounding != "e").then(|| {
            let count = if lanes > 1 { lanes.to_string() } else { String::new() };
            let name = &format!("convert_half{count}_rt{rounding}");
            let parameters = vec![Parameter::value(parameters[0].base, lanes)];
            Signature { name, parameters }.to_string()
        });
        Some(Self { is_store, in_register, in_memory, step, narrow })
    }

    pub fn make(self) -> Function {
        let scale = i64::from(self.in_memory.scalar.bytes()) * i64::from(self.step);
        if !self.is_store {
            return function(&[Type::I64, Type::PTR], |b, args| {
                let address = b.offset(args[1], args[0], scale);
                let loaded = b.load(self.in_memory, address);
                Some(b.convert(Conversion::FloatResize, loaded, self.in_register))
            });
        }
        function(&[self.in_register, Type::I64, Type::PTR], |b, args| {
            let value = match self.narrow {
                Some(key) => b.call(key.into(), &args[..1], &[self.in_memory])[0],
                None => b.convert(Conversion::FloatResize, args[0], self.in_memory),
            };
            let address = b.offset(args[2], args[1], scale);
            b.store(address, value);
            None
        })
    }
}

/// Which side of a strided copy has the gaps: the one in global memory.
pub enum Stride {
    Source,
    Destination,
}

/// `async_work_group_copy` or its strided form. Three lanes are copied as four.
pub fn async_copy(element: Type, stride: Option<Stride>) -> Function {
    let mut params = vec![Type::PTR, Type::PTR, Type::I64];
    params.extend(stride.as_ref().map(|_| Type::I64));
    params.push(Type::PTR);
    function(&params, |b, args| {
        let size = b.constant(Type::I64, element.bytes().next_power_of_two().into());
        let one = b.constant(Type::I64, 1);
        let (callee, strides) = match stride {
            None => (COPY, vec![]),
            Some(Stride::Source) => (STRIDED_COPY, vec![one, args[3]]),
            Some(Stride::Destination) => (STRIDED_COPY, vec![args[3], one]),
        };
        b.call(callee.into(), &[&args[..3], &[size], &strides].concat(), &[]);
        args.last().copied()
    })
}

/// `prefetch`, which does nothing: a hint for each work-item costs more than the CPU's own
/// prefetcher leaves to gain.
pub fn prefetch() -> Function {
    function(&[Type::PTR, Type::I64], |_, _| None)
}
