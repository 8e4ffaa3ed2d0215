//! Assembles the text form of SPIR-V, as far as the tests use it.
//!
//! An operand is an `%id`, a `"string"` without blanks, a 32-bit integer or float, or the name of
//! an enumerant. A 64-bit literal is written as its two words.

use std::collections::HashMap;
use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::*;

/// What every test module starts with.
const PREAMBLE: &str = "
    OpCapability Addresses
    OpCapability Kernel
    %std = OpExtInstImport \"OpenCL.std\"
    OpMemoryModel Physical64 OpenCL
";

/// Of two enumerants with one name, the one that is listed later counts.
static ENUMERANTS: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
    let mut names = HashMap::from([("None".into(), 0), ("Aligned".into(), 2)]);
    macro_rules! add {
        ($($kind:ident)*) => {$(
            names.extend((0..7000).filter_map(|number| Some((format!("{:?}", $kind::from_u32(number)?), number))));
        )*};
    }
    add!(Op Capability OpenclStd100Op ExecutionMode BuiltIn Decoration FunctionParameterAttribute);
    add!(StorageClass AddressingModel MemoryModel LinkageType GroupOperation FPRoundingMode);
    names
});

pub fn assemble(text: &str) -> Vec<u8> {
    let mut ids = HashMap::new();
    let mut words = vec![MAGIC_NUMBER, 0x0001_0400, 0, 0, 0];
    for line in PREAMBLE.lines().chain(text.lines()) {
        let mut tokens: Vec<_> =
            line.split_whitespace().take_while(|&token| token != ";").collect();
        let result = tokens.contains(&"=").then(|| tokens.drain(..2).next().unwrap());
        let Some(name) = tokens.first().map(|name| &name[2..]) else { continue };
        let grammar = INSTRUCTION_TABLE.iter().find(|row| row.opname == name).expect(name);
        if let Some(result) = result {
            tokens.insert(
                1 + usize::from(grammar.operands[0].kind == OperandKind::IdResultType),
                result,
            );
        }
        let start = words.len();
        words.push(grammar.opcode as u32);
        for token in &tokens[1..] {
            if token.starts_with('%') {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(*token).or_insert(next));
            } else if token.starts_with('"') {
                let bytes = [token.trim_matches('"').as_bytes(), &[0; 4]].concat();
                words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
            } else {
                let integer = token.parse::<i64>().ok().map(|integer| integer as u32);
                let number = integer.or_else(|| ENUMERANTS.get(*token).copied());
                words.push(number.unwrap_or_else(|| token.parse::<f32>().expect(token).to_bits()));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
