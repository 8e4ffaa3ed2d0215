//! The table of rules by which a key gets its definition.

use ferrocl_ir::abi::VARIABLE_PREFIX;
use ferrocl_ir::{Scalar, Type};

use crate::archive::{self, Definition};
use crate::lanes::{Lanewise, function};
use crate::memory::{self, Transfer};
use crate::signature::{Parameter, Passing, Signature, split_lanes};
use crate::vector;

/// The functions whose vector forms answer with all bits set, in lanes as wide as the operands'.
const RELATIONAL: [&str; 14] = [
    "isequal",
    "isnotequal",
    "isgreater",
    "isgreaterequal",
    "isless",
    "islessequal",
    "islessgreater",
    "isfinite",
    "isinf",
    "isnan",
    "isnormal",
    "isordered",
    "isunordered",
    "signbit",
];

/// How to get a definition. Finding one decodes nothing.
pub enum Recipe<'a> {
    Stored(&'a str),
    Lanewise(Lanewise<'a>),
    Transfer(Transfer),
    Select(Type),
    /// `any`, or else `all`.
    SignTest {
        ty: Type,
        any: bool,
    },
    Shuffle {
        source: Type,
        sources: usize,
        lanes: u16,
    },
    AsyncCopy {
        element: Type,
        stride: Option<memory::Stride>,
    },
    Prefetch,
    VariableName,
}

impl<'a> Recipe<'a> {
    pub fn find(key: &'a str) -> Option<Self> {
        if archive::contains(key) {
            return Some(Self::Stored(key));
        }
        if key.starts_with(VARIABLE_PREFIX) {
            return Some(Self::VariableName);
        }
        let signature = Signature::parse(key)?;
        let Signature { name, ref parameters } = signature;
        let first = *parameters.first()?;
        Some(match name {
            "select" if first.lanes > 1 => Self::Select(first.data()?),
            "any" | "all" => Self::SignTest { ty: integer(first)?, any: name == "any" },
            "shuffle" | "shuffle2" => {
                let (source, lanes) = (first.data()?, parameters.last()?.lanes);
                let sources = if name == "shuffle" { 1 } else { 2 };
                let is_legal = |lanes: u16| lanes > 1 && lanes.is_power_of_two();
                (is_legal(source.lanes) && is_legal(lanes)).then_some(())?;
                Self::Shuffle { source, sources, lanes }
            }
            "async_work_group_copy" => Self::AsyncCopy { element: first.data()?, stride: None },
            "async_work_group_strided_copy" => {
                let stride = match first.passing {
                    Passing::LocalPointer => memory::Stride::Source,
                    _ => memory::Stride::Destination,
                };
                Self::AsyncCopy { element: first.data()?, stride: Some(stride) }
            }
            "prefetch" => Self::Prefetch,
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                Self::Transfer(Transfer::find(&signature)?)
            }
            _ => Self::Lanewise(lanewise(signature)?),
        })
    }

    pub fn make(self) -> Option<Definition> {
        Some(Ok(match self {
            Self::Stored(key) => return archive::definition(key),
            Self::Lanewise(lanewise) => lanewise.make()?,
            Self::Transfer(transfer) => transfer.make(),
            Self::Select(ty) => vector::select(ty)?,
            Self::SignTest { ty, any } => vector::sign_test(ty, any),
            Self::Shuffle { source, sources, lanes } => vector::shuffle(source, sources, lanes)?,
            Self::AsyncCopy { element, stride } => memory::async_copy(element, stride),
            Self::Prefetch => memory::prefetch(),
            Self::VariableName => function(&[Type::PTR], |_, _| None),
        }))
    }
}

fn integer(parameter: Parameter) -> Option<Type> {
    parameter.data().filter(|ty| ty.scalar.is_integer())
}

/// The general rule: a function of vectors is the function of their scalars, in each lane.
fn lanewise(signature: Signature) -> Option<Lanewise> {
    let Signature { name, parameters } = signature;
    let lanes = parameters.iter().map(|parameter| parameter.lanes).max().filter(|&max| max > 1)?;
    parameters.iter().all(|parameter| [1, lanes].contains(&parameter.lanes)).then_some(())?;
    let scalar_name = match name.strip_prefix("convert_") {
        Some(rest) => {
            let (target, modes) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
            format!("convert_{}{modes}", split_lanes(target)?.0)
        }
        None => name.to_owned(),
    };
    let scalars = parameters.iter().map(|&parameter| Parameter { lanes: 1, ..parameter }).collect();
    let scalar = Signature { name: &scalar_name, parameters: scalars }.to_string();
    let mask = match RELATIONAL.contains(&name) {
        true => Some(Scalar::integer(parameters[0].data()?.scalar.bits())?),
        false => None,
    };
    archive::contains(&scalar).then(|| Lanewise { scalar: scalar.into(), parameters, lanes, mask })
}
