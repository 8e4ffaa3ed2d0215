//! Program binaries, in the format of `docs/using/program-binaries.md`.

use std::sync::Arc;

use ferrocl_device::limits;
use ferrocl_system::process;

use crate::options::MathOptions;
use crate::unit::{DEBUG_SEPARATOR, Unit, UnitKind, digest_of, text_of, verified_part};

const MAGIC: &[u8; 8] = b"FERROCL\0";
const VERSION: u32 = 1;

/// The kinds, by the values of `cl_program_binary_type`.
const KINDS: [(UnitKind, u32); 3] =
    [(UnitKind::Object, 1), (UnitKind::Library, 2), (UnitKind::Executable, 4)];

const RELAXED_MATH: u32 = 1;
const UNIFORM_GROUPS: u32 = 2;
const FLUSHES_DENORMALS: u32 = 4;
const EXACT_DIVISION: u32 = 8;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinaryError {
    #[error("this is not a program binary of Ferrocl")]
    Foreign,
    #[error("the binary has format version {0}, which this Ferrocl does not read")]
    Version(u32),
    #[error("the binary is truncated or altered")]
    Damaged,
    #[error("the binary holds no valid program: {0}")]
    Invalid(String),
}

fn take_word(bytes: &mut &[u8]) -> Result<u32, BinaryError> {
    let (word, rest) = bytes.split_first_chunk().ok_or(BinaryError::Damaged)?;
    *bytes = rest;
    Ok(u32::from_le_bytes(*word))
}

/// Puts the header before the part that the checksum covers.
fn seal(body: &[u8]) -> Vec<u8> {
    [MAGIC, &VERSION.to_le_bytes()[..], blake3::hash(body).as_bytes(), body].concat()
}

impl Unit {
    pub fn to_binary(&self) -> Vec<u8> {
        let kind = KINDS.iter().find(|row| row.0 == self.kind).map_or(0, |row| row.1);
        // A unit's kernels say it for the whole unit, if it has any.
        let is_uniform = self.uniform_groups && self.module.kernels.is_empty();
        let flags = if self.math.is_relaxed { RELAXED_MATH } else { 0 }
            | if is_uniform { UNIFORM_GROUPS } else { 0 }
            | if self.math.flushes_denormals { FLUSHES_DENORMALS } else { 0 }
            | if self.math.rounds_division_correctly { EXACT_DIVISION } else { 0 };
        let text = text_of(&self.module);
        seal(&[&kind.to_le_bytes(), &flags.to_le_bytes(), text.as_bytes()].concat())
    }

    pub fn from_binary(binary: &[u8]) -> Result<Self, BinaryError> {
        let invalid = |reason: &dyn std::fmt::Display| BinaryError::Invalid(reason.to_string());
        let mut rest = binary.strip_prefix(MAGIC).ok_or(BinaryError::Foreign)?;
        match take_word(&mut rest)? {
            VERSION => {}
            other => return Err(BinaryError::Version(other)),
        }
        let (&checksum, mut body) = rest.split_first_chunk().ok_or(BinaryError::Damaged)?;
        if body.len() as u64 > limits::MAX_BINARY_BYTES {
            return Err(invalid(&"it is too large"));
        }
        if blake3::hash(body) != checksum {
            return Err(BinaryError::Damaged);
        }
        let (kind, flags) = (take_word(&mut body)?, take_word(&mut body)?);
        let known = RELAXED_MATH | UNIFORM_GROUPS | FLUSHES_DENORMALS | EXACT_DIVISION;
        let kind = KINDS.iter().find(|row| row.1 == kind && flags & !known == 0);
        let kind = kind.ok_or_else(|| invalid(&"its type or a flag is unknown"))?.0;
        let text = str::from_utf8(body).map_err(|error| invalid(&error))?;
        let module = process::on_large_stack(|| {
            let (code, debug) = text.split_once(DEBUG_SEPARATOR).unzip();
            let mut module = ferrocl_ir::parse(code.unwrap_or(text)).map_err(|it| invalid(&it))?;
            module.debug =
                debug.map(serde_json::from_str).transpose().map_err(|it| invalid(&it))?;
            ferrocl_ir::verify(&module).map_err(|error| invalid(&error))?;
            Ok(Arc::new(verified_part(module)))
        })?;
        let [is_relaxed, uniform_groups, flushes_denormals, rounds_division_correctly] =
            [RELAXED_MATH, UNIFORM_GROUPS, FLUSHES_DENORMALS, EXACT_DIVISION]
                .map(|it| flags & it != 0);
        let math = MathOptions { is_relaxed, flushes_denormals, rounds_division_correctly };
        Ok(Self { kind, module, math, uniform_groups, digest: digest_of(text) })
    }
}

#[cfg(test)]
mod tests {
    use ferrocl_device::profile::Profile;

    use super::*;
    use crate::{Compiler, Config};

    const SAMPLE: &[u8] = include_bytes!("../../icd/tests/api/binary/version-1.bin");

    /// A checksum does not stop a binary that a faulty tool wrote.
    #[test]
    fn wrong_text_under_a_right_checksum_is_refused_or_valid() {
        let body = &SAMPLE[seal(&[]).len()..];
        let config = Config {
            profile: Profile::own(),
            cpu: None,
            instrumentation: None,
            shake: None,
            verify: true,
            debug: false,
        };
        let compiler = Compiler::new(config, None);
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..3000 {
            let mut body = body.to_vec();
            let [from, to] = [(); 2].map(|()| random.usize(..body.len() - 8));
            body.copy_within(from..from + random.usize(1..4), to);
            match Unit::from_binary(&seal(&body)) {
                Ok(unit) => {
                    let again = Unit::from_binary(&unit.to_binary()).unwrap();
                    assert_eq!(again.to_binary(), unit.to_binary());
                    accepted += usize::from(compiler.complete(unit).product.is_some());
                }
                Err(error) => assert!(matches!(error, BinaryError::Invalid(_)), "{error}"),
            }
        }
        assert!((1..1500).contains(&accepted), "{accepted}");
    }
}
