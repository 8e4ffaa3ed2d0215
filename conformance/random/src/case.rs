//! A kernel with its expected results, and the comparison of a device's buffers with those.

use opencl_sys as cl;

use crate::arithmetic::is_nan;
use crate::evaluate::evaluate;
use crate::flatten::Undefined;
use crate::image::{Addressing, Image, Order, Sampler};
use crate::mentions::Mentions;
use crate::syntax::{Array, Home, Kernel};
use crate::types::{Class, Type};
use crate::worker::{Argument, Launch};

/// A kernel without undefined behaviour, and what its arrays must hold afterwards.
pub struct Case {
    pub kernel: Kernel,
    expected: Vec<Vec<u64>>,
}

impl Case {
    pub fn new(kernel: &Kernel) -> Result<Self, Undefined> {
        Ok(Self { expected: evaluate(kernel)?, kernel: kernel.clone() })
    }

    pub fn launch(&self) -> Launch {
        let kernel = &self.kernel;
        let mentions = Mentions::of(kernel, &kernel.body);
        let arrays = mentions.arrays.iter().flat_map(|&index| arguments(&kernel.arrays[index]));
        let variables = mentions.variables.iter().map(|&index| &kernel.variables[index]);
        let values =
            variables.filter_map(|v| Some(Argument::Value(v.ty.encode(&[v.argument?]).into())));
        let used = |sizes: [usize; 3]| sizes[..kernel.range.dimensions].to_vec();
        Launch {
            name: format!("k{}", kernel.seed),
            arguments: arrays.chain(values).collect(),
            offset: used(kernel.range.offset),
            global: used(kernel.range.global),
            local: kernel.range.local.map(used).unwrap_or_default(),
        }
    }

    /// The first wrong element. `first` holds the buffers of the first tier, which settle what the
    /// specification leaves open: inexact results, and the signs of NaNs.
    pub fn difference(
        &self,
        buffers: &[impl AsRef<[u8]>],
        first: &[impl AsRef<[u8]>],
    ) -> Option<String> {
        let arrays = Mentions::of(&self.kernel, &self.kernel.body).arrays.into_iter();
        let outputs = arrays.filter(|&index| self.kernel.arrays[index].home.is_output());
        outputs.enumerate().find_map(|(position, index)| {
            let Array { ty, home, .. } = self.kernel.arrays[index];
            let (actual, first) =
                (ty.decode(buffers[position].as_ref()), ty.decode(first[position].as_ref()));
            let expected = |at: usize| match self.expected[index][at] {
                bits if home == Home::Loose || (is_nan(ty, bits) && is_nan(ty, first[at])) => {
                    first[at]
                }
                bits => bits,
            };
            let sign = |bits: u64| bits >> (ty.bits - 1);
            let agree = |a, b| a == b || (is_nan(ty, a) && is_nan(ty, b) && sign(a) == sign(b));
            let wrong: Vec<_> =
                (0..actual.len()).filter(|&at| !agree(actual[at], expected(at))).collect();
            let (&at, count) = (wrong.first()?, wrong.len());
            Some(format!(
                "a{index}[{at}] is {:#x}, not {:#x} ({count} wrong)",
                actual[at],
                expected(at)
            ))
        })
    }
}

/// The kernel arguments that pass an array.
fn arguments(array: &Array) -> Vec<Argument> {
    let (bytes, is_output) = (array.ty.encode(&array.data).into(), array.home.is_output());
    match array.home {
        Home::Private | Home::Field | Home::LocalVariable => Vec::new(),
        Home::LocalArgument => vec![Argument::Local(array.data.len() * array.ty.bytes())],
        Home::Image(image) => {
            let shape = (format(image, array.ty), image.size[..image.dimensions].to_vec());
            let memory = Argument::Memory { bytes, image: Some(shape), is_output };
            let sampler = image.sampler().filter(|sampler| sampler.is_argument).map(sampler);
            [memory].into_iter().chain(sampler).collect()
        }
        _ => vec![Argument::Memory { bytes, image: None, is_output }],
    }
}

fn format(image: Image, channel: Type) -> [u32; 2] {
    let order = match image.order {
        Order::R => cl::CL_R,
        Order::Rg => cl::CL_RG,
        Order::Rgba => cl::CL_RGBA,
        Order::Bgra => cl::CL_BGRA,
    };
    let types: &[u32] = match channel.class {
        _ if image.is_normalised => &[cl::CL_UNORM_INT8, cl::CL_UNORM_INT16],
        Class::Signed => &[cl::CL_SIGNED_INT8, cl::CL_SIGNED_INT16, cl::CL_SIGNED_INT32],
        Class::Unsigned => &[cl::CL_UNSIGNED_INT8, cl::CL_UNSIGNED_INT16, cl::CL_UNSIGNED_INT32],
        Class::Float => {
            return [order, if channel.bits == 16 { cl::CL_HALF_FLOAT } else { cl::CL_FLOAT }];
        }
    };
    [order, types[channel.bytes().ilog2() as usize]]
}

fn sampler(sampler: Sampler) -> Argument {
    let addressing = match sampler.addressing {
        Addressing::None => cl::CL_ADDRESS_NONE,
        Addressing::ClampToEdge => cl::CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => cl::CL_ADDRESS_CLAMP,
        Addressing::Repeat => cl::CL_ADDRESS_REPEAT,
        Addressing::MirroredRepeat => cl::CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if sampler.is_linear { cl::CL_FILTER_LINEAR } else { cl::CL_FILTER_NEAREST };
    Argument::Sampler { is_normalised: sampler.is_normalised, addressing, filter }
}
