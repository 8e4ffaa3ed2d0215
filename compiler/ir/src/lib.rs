//! The SSA form that every part of the compiler shares.
//!
//! A [`Module`] holds functions and variables that refer to each other by name, so linking is a
//! union of maps. A [`Function`] is a graph of blocks with parameters in place of phi nodes.
//! Values are scalars or vectors; aggregates live in memory, behind byte-offset pointers in one
//! flat address space.
//!
//! Every operation has one result for all operands (see [`Op`]), so a back end has no freedom to
//! change a value. Arithmetic that has no result gives a positive NaN. Only a NaN's payload, and what
//! a broken promise in [`Flags`] or an invalid memory access gives, are left open.
#![forbid(unsafe_code)]

pub mod abi;
mod builder;
mod cfg;
pub mod debug;
mod entities;
pub mod eval;
mod failure;
mod function;
mod instruction;
mod kernel;
mod module;
mod symbol;
mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::{Cfg, Dominators};
pub use entities::{Block, Slot, Value};
pub use failure::{CompileError, FailureKind};
pub use function::{BlockData, Function, SlotData};
pub use instruction::{
    Access, AtomicOp, BinaryOp, Conversion, Edge, Flags, Inst, Location, Op, Order, Predicate,
    Query, Terminator, UnaryOp,
};
pub use kernel::{AccessQualifier, Argument, ArgumentKind, Kernel, TypeQualifiers};
pub use module::{Module, Relocation, SourceFile, Variable};
pub use symbol::{Linkage, Name, Space};
pub use text::{ParseError, parse};
pub use types::{Scalar, Type};
pub use verify::{VerifyError, verify, verify_function};
