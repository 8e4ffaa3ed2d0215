//! Moves expressions and statements into macros, which changes their text but not their meaning.

use super::Writer;
use crate::syntax::{Expr, Kind, MacroForm, Op, Stmt};
use crate::types::Type;

impl Writer<'_> {
    fn macro_name(&self) -> String {
        format!("M{}_{}", self.kernel.seed, self.definitions.len() + self.options.len())
    }

    fn define(&mut self, parameters: &str, text: &str) -> String {
        let name = self.macro_name();
        let text = text.replace('\n', " \\\n");
        self.definitions.push(format!("#define {name}{parameters} {text}\n"));
        name
    }

    /// Makes a macro stand for some text, and gives its use.
    fn hide(&mut self, form: MacroForm, text: &str) -> String {
        match form {
            MacroForm::Variadic => format!("{}({text})", self.define("(...)", "__VA_ARGS__")),
            MacroForm::Pasted => {
                let hidden = self.define("", text);
                let (stem, number) = hidden.split_at(hidden.len() - 1);
                format!("{}({stem}, {number})", self.define("(a, b)", "a##b"))
            }
            MacroForm::Conditional => {
                let name = self.define("", "is_replaced_below");
                let text = text.replace('\n', " \\\n");
                self.definitions.push(format!(
                    "#if defined({name}) && __OPENCL_C_VERSION__ >= CL_VERSION_1_2\n\
                     #undef {name}\n#define {name} {text}\n#endif\n"
                ));
                name
            }
            _ => self.define("", text),
        }
    }

    pub(super) fn expression_macro(&mut self, form: MacroForm, expr: &Expr) -> String {
        if form == MacroForm::Function && !expr.args.is_empty() {
            let operands = self.operands(expr);
            let names: Vec<_> = (0..operands.len()).map(|n| format!("p{n}")).collect();
            let wrapped: Vec<_> = names.iter().map(|name| format!("({name})")).collect();
            let text = self.operation(expr, &wrapped);
            let name = self.define(&format!("({})", names.join(", ")), &text);
            return format!("{name}({})", operands.join(", "));
        }
        let text = self.expr(expr);
        let value = match expr.op {
            _ if form != MacroForm::BuildOption => return self.hide(form, &text),
            Op::Constant(letter @ 0x41..=0x5a) if expr.ty == Type::INT => {
                format!("'\\x{letter:x}'")
            }
            Op::Constant(_) => text,
            _ => return self.hide(form, &text),
        };
        let name = self.macro_name();
        self.options.push(format!("-D{name}={value}"));
        name
    }

    pub(super) fn statement_macro(
        &mut self,
        form: MacroForm,
        body: &[Stmt],
        depth: usize,
    ) -> String {
        match body {
            [Stmt { kind: Kind::Assign, exprs, .. }]
                if form == MacroForm::Function && !exprs[0].is_reached_by_call() =>
            {
                let (target, value) = (self.expr(&exprs[0]), self.expr(&exprs[1]));
                let name = self.define("(to, from)", "do {\n  (to) = (from);\n} while (0)");
                format!("{name}({target}, {value});")
            }
            _ => {
                let block = self.block(body, depth);
                self.hide(form, &block)
            }
        }
    }
}
