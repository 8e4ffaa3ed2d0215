//! Splits a module into instructions.
//!
//! rspirv supplies the grammar. Its parser is not used, as it panics on some malformed modules.

use once_cell::race::OnceBox;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};

const HEADER_WORDS: usize = 5;

pub type Id = u32;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// `Nop` for an opcode that the grammar lacks.
    pub op: Op,
    pub opcode: u16,
    /// 0 if there is none.
    pub result_type: Id,
    /// 0 if there is none.
    pub result: Id,
    /// What follows the result.
    pub operands: &'a [u32],
    /// The index of the first word in the module.
    pub position: usize,
}

/// The words of a module in either byte order, which are at least a header.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks::<4>();
    let decode = match words.first() {
        Some(&magic) if u32::from_le_bytes(magic) == MAGIC_NUMBER => u32::from_le_bytes,
        Some(&magic) if u32::from_be_bytes(magic) == MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err(Error::invalid("the module does not start with SPIR-V's magic number")),
    };
    if !rest.is_empty() || words.len() < HEADER_WORDS {
        return Err(Error::invalid("the module is cut short"));
    }
    Ok(words.iter().map(|&word| decode(word)).collect())
}

/// Each opcode, and whether it has a result type and a result.
fn grammar() -> &'static FxHashMap<u32, (Op, bool, bool)> {
    // No thread waits for another to fill it, which in a child of `fork` it might do for ever.
    static GRAMMAR: OnceBox<FxHashMap<u32, (Op, bool, bool)>> = OnceBox::new();
    let rows = INSTRUCTION_TABLE.iter().map(|row| {
        let has = |kind| row.operands.iter().any(|operand| operand.kind == kind);
        (
            row.opcode as u32,
            (row.opcode, has(OperandKind::IdResultType), has(OperandKind::IdResult)),
        )
    });
    GRAMMAR.get_or_init(|| Box::new(rows.collect()))
}

pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let mut instructions = Vec::new();
    let mut position = HEADER_WORDS;
    while let Some(&first) = words.get(position) {
        let (count, opcode) = (first as usize >> 16, first & 0xffff);
        let (op, typed, named) = grammar().get(&opcode).copied().unwrap_or((Op::Nop, false, false));
        let opcode = opcode as u16;
        let mut instruction =
            Instruction { op, opcode, result_type: 0, result: 0, operands: &[], position };
        let skipped = usize::from(typed) + usize::from(named);
        let Some(rest) = words.get(position + 1..position + count).filter(|_| count > skipped)
        else {
            return Err(instruction.blame(Error::invalid("the word count is wrong")));
        };
        instruction.result_type = if typed { rest[0] } else { 0 };
        instruction.result = if named { rest[skipped - 1] } else { 0 };
        instruction.operands = &rest[skipped..];
        instructions.push(instruction);
        position += count;
    }
    Ok(instructions)
}

/// The string that some words start with, and the words after it.
pub fn string(words: &[u32]) -> Result<(String, &[u32])> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    let rest =
        words.get(bytes.len() / 4 + 1..).ok_or_else(|| Error::invalid("a string has no end"))?;
    Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
}

/// A literal number of one or two words.
pub fn number(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |number, &word| number << 32 | u64::from(word))
}

impl<'a> Instruction<'a> {
    /// The first operands.
    pub fn take<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| Error::invalid("an operand is missing"))
    }

    /// The operands from an index on, which may be none.
    pub fn from(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The instruction without its first operands.
    pub fn skip(&self, count: usize) -> Self {
        Self { operands: self.from(count), ..*self }
    }

    /// Fails for an opcode that is newer than our grammar.
    pub fn check_opcode(&self) -> Result<()> {
        if self.op as u32 == self.opcode.into() {
            return Ok(());
        }
        let error = Error::unsupported(format_args!("the opcode {}", self.opcode));
        Err(error.at(format_args!("at word {}", self.position)))
    }

    /// The instruction that an `OpSpecConstantOp` holds.
    pub fn embedded(&self) -> Result<Self> {
        let op = Op::from_u32(self.take::<1>()?[0]).filter(|&op| is_constant_operation(op));
        let op = op.ok_or_else(|| Error::unsupported("a constant with this opcode"))?;
        Ok(Self { op, opcode: op as u16, ..self.skip(1) })
    }

    /// The function that an instruction of device-side enqueue runs or asks about.
    pub fn block_operand(&self) -> Option<Id> {
        let position = match self.op {
            Op::EnqueueKernel => 6,
            Op::GetKernelNDrangeSubGroupCount
            | Op::GetKernelNDrangeMaxSubGroupSize
            | Op::GetKernelLocalSizeForSubgroupCount => 1,
            Op::GetKernelWorkGroupSize
            | Op::GetKernelPreferredWorkGroupSizeMultiple
            | Op::GetKernelMaxNumSubgroups => 0,
            _ => return None,
        };
        self.operands.get(position).copied()
    }

    /// Names this instruction in an error that names none yet.
    pub fn blame(&self, error: Error) -> Error {
        let result = if self.result == 0 { String::new() } else { format!("%{} = ", self.result) };
        error.at(format_args!("{result}Op{:?} at word {}", self.op, self.position))
    }
}

/// Whether an instruction only computes a value from its operands, as a constant must.
fn is_constant_operation(op: Op) -> bool {
    [
        (Op::AccessChain, Op::InBoundsPtrAccessChain),
        (Op::VectorExtractDynamic, Op::CopyObject),
        (Op::ConvertFToU, Op::BitCount),
        (Op::UntypedAccessChainKHR, Op::UntypedInBoundsPtrAccessChainKHR),
        (Op::PtrCastToCrossWorkgroupALTERA, Op::CrossWorkgroupCastToPtrALTERA),
    ]
    .iter()
    .any(|&(first, last)| (first as u32..=last as u32).contains(&(op as u32)))
}
