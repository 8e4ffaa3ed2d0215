//! The text of locks, and of the flags that work-items set and wait for.

use super::Writer;
use crate::syntax::{Atomics, Expr, LockForm, Op, WaitForm};
use crate::types::Space;

/// The `int` in memory that is a lock or a flag. The text calls its address `word`.
pub(super) struct Word {
    declaration: String,
    atomics: Atomics,
}

const FENCE: &str = "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

impl Writer<'_> {
    pub(super) fn word(&self, element: &Expr, text: &str, atomics: Atomics) -> Word {
        let space = match element.op {
            Op::Element(array, _) => self.kernel.arrays[array].home.space(),
            _ => Space::Generic,
        };
        let ty = match atomics {
            Atomics::Legacy | Atomics::Volatile => format!("volatile {space} int *"),
            Atomics::Sequential => "atomic_int *".into(),
            Atomics::AcquireRelease => format!("{space} atomic_int *"),
        };
        Word { declaration: format!("{ty}word = ({ty})&{text};"), atomics }
    }
}

impl Word {
    fn load(&self) -> &'static str {
        match self.atomics {
            Atomics::Legacy => "atomic_or(word, 0)",
            Atomics::Volatile => "*word",
            Atomics::Sequential => "atomic_load(word)",
            Atomics::AcquireRelease => "atomic_load_explicit(word, memory_order_acquire)",
        }
    }

    fn store(&self, value: u8) -> String {
        match self.atomics {
            Atomics::Legacy => format!("{FENCE} atomic_xchg(word, {value});"),
            Atomics::Volatile => format!("{FENCE} *word = {value};"),
            Atomics::Sequential => format!("atomic_store(word, {value});"),
            Atomics::AcquireRelease => {
                format!("atomic_store_explicit(word, {value}, memory_order_release);")
            }
        }
    }

    fn add(&self, value: u32) -> String {
        match self.atomics {
            Atomics::Legacy | Atomics::Volatile => format!("atomic_add(word, {value})"),
            Atomics::Sequential => format!("atomic_fetch_add(word, {value})"),
            Atomics::AcquireRelease => {
                format!("atomic_fetch_add_explicit(word, {value}, memory_order_acq_rel)")
            }
        }
    }

    /// An attempt on the lock, which is true if it fails.
    fn is_taken(&self) -> &'static str {
        match self.atomics {
            Atomics::Legacy => "atomic_cmpxchg(word, 0, 1)",
            Atomics::Volatile => "atomic_xchg(word, 1)",
            Atomics::Sequential => "!atomic_compare_exchange_weak(word, &(int){0}, 1)",
            Atomics::AcquireRelease => "atomic_exchange_explicit(word, 1, memory_order_acquire)",
        }
    }

    /// The atomics of OpenCL C 1.2 order no other access.
    fn fence(&self) -> &'static str {
        if matches!(self.atomics, Atomics::Legacy | Atomics::Volatile) { FENCE } else { "" }
    }

    pub fn locked(&self, form: LockForm, body: &str) -> String {
        let (is_taken, load, fence) = (self.is_taken(), self.load(), self.fence());
        let section = format!("{fence} {body} {}", self.store(0));
        let text = match form {
            LockForm::Spin => format!("while ({is_taken}); {section}"),
            LockForm::SpinOnLoad => {
                format!("do {{ while ({load}); }} while ({is_taken}); {section}")
            }
            LockForm::UntilDone => {
                format!(
                    "for (bool done = false; !done;) if (!{is_taken}) {{ {section} done = true; }}"
                )
            }
            LockForm::Counted => format!(
                "for (ulong tries = 0; tries < ULONG_MAX; tries++) if (!{is_taken}) {{ {section} break; }}"
            ),
            LockForm::Queue => format!(
                "int turn = {} >> 16; while (({load} & 0xffff) != turn); {fence} {body} {fence} {};",
                self.add(1 << 16),
                self.add(1)
            ),
        };
        format!("{{ {} {text} }}", self.declaration)
    }

    pub fn signal(&self) -> String {
        format!("{{ {} {} }}", self.declaration, self.store(1))
    }

    pub fn awaited(&self, form: WaitForm) -> String {
        let load = self.load();
        let text = match form {
            WaitForm::Spin => format!("while (!{load});"),
            WaitForm::Counted => {
                format!("for (ulong n = 0; n < ULONG_MAX; n++) if ({load}) break;")
            }
            WaitForm::ThroughVariable => format!("int seen; do seen = {load}; while (seen != 1);"),
        };
        format!("{{ {} {text} {} }}", self.declaration, self.fence())
    }
}
