//! The functions of SYCL's device libraries that the device supplies itself.

use ferrocl_ir::{Type, Value};

use super::{Body, Parts};

/// What a false `assert` of C++ calls, with the condition's text, the file, the line and the
/// function. A module may bring definitions of these, but only the device can fail a launch.
const ASSERT_FUNCTIONS: [&str; 2] = ["__assert_fail", "__devicelib_assert_fail"];

/// Each takes the address of its operand. With `Vec` and a count after its name, it also takes the
/// address of the results. DPC++ does not always link the library that defines them.
const TO_BFLOAT16: &str = "__devicelib_ConvertFToBF16INTEL";
const FROM_BFLOAT16: &str = "__devicelib_ConvertBF16ToFINTEL";

impl Body<'_> {
    /// Translates a call, if it is of such a function.
    pub fn device_library(
        &mut self,
        symbol: &str,
        arguments: &[Value],
        results: &[Type],
    ) -> Option<Parts> {
        // An internal function's name is followed by its id.
        let name = symbol.split('%').next()?;
        let types: Vec<_> = arguments.iter().map(|&argument| self.builder.ty(argument)).collect();
        if ASSERT_FUNCTIONS.contains(&name)
            && types.starts_with(&[Type::PTR, Type::PTR, Type::I32, Type::PTR])
            && results.is_empty()
        {
            self.builder.call("__ferrocl_assert_fail".into(), &arguments[..4], &[]);
            return Some(Vec::new());
        }
        let (stem, lanes) = match name.split_once("Vec") {
            Some((stem, count)) => {
                (stem, Some(count.parse().ok().filter(|it| (1..=16).contains(it))?))
            }
            None => (name, None),
        };
        let (from, to) = match stem {
            TO_BFLOAT16 => (Type::F32, Type::I16),
            FROM_BFLOAT16 => (Type::I16, Type::F32),
            _ => return None,
        };
        let fits = match lanes {
            Some(_) => types == [Type::PTR; 2] && results.is_empty(),
            None => types == [Type::PTR] && results == [to],
        };
        if !fits {
            return None;
        }
        let operand = self.builder.load(from.with_lanes(lanes.unwrap_or(1)), arguments[0]);
        let result = match stem {
            TO_BFLOAT16 => self.round_to_bfloat16(operand),
            _ => self.widen_bfloat16(operand),
        };
        if lanes.is_none() {
            return Some(vec![result]);
        }
        self.builder.store(arguments[1], result);
        Some(Vec::new())
    }
}
