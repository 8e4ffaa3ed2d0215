//! Makes a kernel look large to the compiler, so that its functions are not inlined.
//!
//! Nothing here changes what the kernel does, since all the added work is behind [`NEVER`].

use super::Writer;
use crate::types::Type;

/// A condition that never holds, which no compiler can tell.
pub const NEVER: &str = "get_global_size(0) == 0";

/// Statements that work on `n`, and are too many to be inlined for their size alone.
fn padding() -> String {
    "n = n * 5 ^ n >> 3; ".repeat(12)
}

impl Writer<'_> {
    pub(super) fn keeps_calls(&self) -> bool {
        self.kernel.seed % 3 == 2
    }

    /// A statement that would add tens of thousands of instructions if it were inlined. Its smallest
    /// function has so many calls that there is no room to inline any larger one.
    pub(super) fn ballast(&mut self) -> String {
        let name = format!("ballast{}", self.kernel.seed);
        self.definitions.extend([
            format!("uint {name}_0(uint n) {{ {}return n; }}\n", padding()),
            format!(
                "uint {name}_1(uint n) {{ {}return n; }}\n",
                format!("n = {name}_0(n); ").repeat(130)
            ),
        ]);
        let calls = format!("{name}_1(").repeat(8) + "get_global_size(1)" + &")".repeat(8);
        format!("  if ({NEVER} && {calls} == 7) return;\n")
    }

    /// Passes a value through a function that returns it.
    pub(super) fn through_call(&mut self, ty: Type, value: &str) -> String {
        let name = format!("same{}_{ty}", self.kernel.seed);
        let definition = format!(
            "{ty} {name}({ty} x) {{ if ({NEVER}) {{ uint n = get_global_size(1); {}if (n == 7) return 0; }} return x; }}\n",
            padding()
        );
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
        format!("{name}({value})")
    }
}
