//! Work-group and sub-group functions.

use smallvec::smallvec;

use super::Item;
use crate::arithmetic::{ATOMICS, apply, identity};
use crate::memory::Memory;
use crate::syntax::Expr;
use crate::types::Type;

/// What one work-item brings to a function.
struct Share {
    /// Its index in the work-group or sub-group.
    lane: usize,
    value: u64,
    /// The lane that it asks for.
    source: u64,
}

/// Runs `if (guard) result = name(value, source)` for a whole work-group.
pub(super) fn run(
    name: &str,
    exprs: &[Expr],
    items: &mut [Item],
    memory: &mut Memory,
) -> Option<()> {
    let [result, value, guard, source] = exprs else { return None };
    let (size, name) = match name.strip_prefix("sub_group_") {
        Some(name) => (items[0].kernel.sub_group_size(), name),
        None => (items.len(), name.strip_prefix("work_group_")?),
    };
    let takes_some = name.starts_with("non_uniform_")
        || matches!(name, "elect" | "ballot" | "broadcast_first" | "shuffle");
    let name = name.trim_start_matches("non_uniform_");
    for members in items.chunks_mut(size) {
        let mut shares = Vec::new();
        for (lane, item) in members.iter_mut().enumerate() {
            if item.value(guard, memory)?[0] != 0 {
                let (value, source) =
                    (item.value(value, memory)?[0], item.value(source, memory)?[0]);
                shares.push(Share { lane, value, source });
            }
        }
        if !takes_some && ![0, members.len()].contains(&shares.len()) {
            return None;
        }
        for (share, bits) in shares.iter().zip(results(name, value.ty, &shares)?) {
            members[share.lane].assign(result, smallvec![bits], memory)?;
        }
    }
    Some(())
}

fn results(name: &str, ty: Type, shares: &[Share]) -> Option<Vec<u64>> {
    let for_all = |bits: u64| Some(vec![bits; shares.len()]);
    let voters = || shares.iter().filter(|share| share.value != 0);
    let fetch = |own: &Share| Some(shares.iter().find(|s| s.lane as u64 == own.source)?.value);
    match name {
        _ if shares.is_empty() => for_all(0),
        "any" => for_all((voters().count() > 0).into()),
        "all" => for_all((voters().count() == shares.len()).into()),
        "ballot" => for_all(voters().map(|share| 1 << share.lane).sum()),
        "elect" => Some((0..shares.len()).map(|index| (index == 0).into()).collect()),
        "broadcast_first" => for_all(shares[0].value),
        "broadcast" if shares.iter().any(|share| share.source != shares[0].source) => None,
        "broadcast" | "shuffle" => shares.iter().map(fetch).collect(),
        _ => {
            let (form, operation) = name.rsplit_once('_')?;
            let (_, operator) = ATOMICS.into_iter().find(|&(known, _)| known == operation)?;
            let mut totals = vec![identity(operator, ty)];
            for share in shares {
                totals.push(apply(operator, ty, ty, &[*totals.last()?, share.value])?);
            }
            match form {
                "reduce" => for_all(*totals.last()?),
                "scan_inclusive" => Some(totals[1..].into()),
                _ => Some(totals),
            }
        }
    }
}
