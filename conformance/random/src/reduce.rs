//! Shrinks a failing kernel, one statement or expression at a time, while it stays valid and fails.

use anyhow::Result;

use crate::case::Case;
use crate::syntax::{Expr, Kernel, Kind, Op, Stmt, locate, statements};

pub fn reduce(kernel: Kernel, fails: impl FnMut(Case) -> Result<bool>) -> Result<Kernel> {
    let mut reducer = Reducer { kernel, fails };
    let mut plain = reducer.kernel.clone();
    plain.range.offset = [0; 3];
    reducer.adopt(plain)?;
    // Expressions are many, so they wait until no statement can go.
    while reducer.sweep(without_statement)? || reducer.sweep(with_simpler_expression)? {}
    Ok(reducer.kernel)
}

struct Reducer<F> {
    kernel: Kernel,
    fails: F,
}

impl<F: FnMut(Case) -> Result<bool>> Reducer<F> {
    /// Keeps a candidate that is valid and fails.
    fn adopt(&mut self, candidate: Kernel) -> Result<bool> {
        let fails = Case::new(&candidate).map_or(Ok(false), &mut self.fails)?;
        if fails {
            self.kernel = candidate;
        }
        Ok(fails)
    }

    /// Tries the replacements of every statement, the last first. Returns whether one was kept.
    fn sweep(&mut self, replacements: fn(&Stmt) -> Vec<Vec<Stmt>>) -> Result<bool> {
        let mut changed = false;
        for index in (0..statements(&self.kernel.body).len()).rev() {
            let mut attempt = 0;
            loop {
                let mut candidate = self.kernel.clone();
                let Some((list, position)) = locate(&mut candidate.body, index) else { break };
                let Some(new) = replacements(&list[position]).into_iter().nth(attempt) else {
                    break;
                };
                let is_same_statement =
                    matches!(&new[..], [only] if only.bodies == list[position].bodies);
                list.splice(position..=position, new);
                if !self.adopt(candidate)? {
                    attempt += 1;
                    continue;
                }
                changed = true;
                if !is_same_statement {
                    break;
                }
            }
        }
        Ok(changed)
    }
}

fn without_statement(stmt: &Stmt) -> Vec<Vec<Stmt>> {
    let bodies = stmt.bodies.iter().filter(|body| !body.is_empty()).cloned();
    [Vec::new()].into_iter().chain(bodies).collect()
}

fn with_simpler_expression(stmt: &Stmt) -> Vec<Vec<Stmt>> {
    let has_target = stmt.bodies.is_empty() || matches!(stmt.kind, Kind::Lock(..));
    let mut variants = Vec::new();
    for (position, expr) in stmt.exprs.iter().enumerate() {
        let simpler = match position == 0 && has_target && stmt.kind != Kind::CopyRecord {
            true => simpler_target(expr),
            false => simpler(expr),
        };
        variants.extend(simpler.into_iter().map(|expr| {
            let mut variant = stmt.clone();
            variant.exprs[position] = expr;
            vec![variant]
        }));
    }
    variants
}

/// Smaller expressions that can still be assigned.
fn simpler_target(target: &Expr) -> Vec<Expr> {
    match target.op {
        Op::Element(..) | Op::Pointee | Op::Pixel(_) => with_simpler_operand(target),
        _ => Vec::new(),
    }
}

/// Smaller expressions of the same type, the smallest first.
fn simpler(expr: &Expr) -> Vec<Expr> {
    if matches!(expr.op, Op::Constant(_)) {
        return Vec::new();
    }
    let mut variants = Vec::new();
    if !expr.ty.is_pointer() {
        variants.extend([1, 0].map(|number| Expr::number(expr.ty, number)));
    }
    let near = expr.args.iter().chain(expr.args.iter().flat_map(|arg| &arg.args));
    variants.extend(near.filter(|inner| inner.ty == expr.ty).cloned());
    variants.extend(with_simpler_operand(expr));
    variants
}

fn with_simpler_operand(expr: &Expr) -> Vec<Expr> {
    let mut variants = Vec::new();
    for (position, arg) in expr.args.iter().enumerate() {
        let is_target = position == 0 && matches!(expr.op, Op::Fetch(_));
        let simpler = if is_target { simpler_target(arg) } else { simpler(arg) };
        variants.extend(simpler.into_iter().map(|arg| {
            let mut variant = expr.clone();
            variant.args[position] = arg;
            variant
        }));
    }
    variants
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::case;

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let fails = |kernel: &Kernel| kernel.to_string().contains("mul_hi");
        let kernel = (0..).map(|seed| case(seed, 8, &[]).kernel).find(fails).unwrap();
        let reduced = reduce(kernel, |case| Ok(fails(&case.kernel))).unwrap();
        // A store to an element of its own needs the work-item's coordinate and linear id.
        assert!(fails(&reduced) && statements(&reduced.body).len() <= 3, "{reduced}");
    }
}
