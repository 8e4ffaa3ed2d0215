//! The math, common, geometric and conversion built-ins.

mod accuracy;
mod conversion;
mod edges;
mod format;
mod geometric;
mod shaken;

use crate::harness::*;

/// Runs a work-item for each row of `width` words, and gives a column for each expression.
///
/// The statements of `prologue` see their row as `in`, and its words as doubles through `IN(n)`.
fn evaluate_words(
    options: &str,
    prologue: &str,
    expressions: &[impl AsRef<str>],
    words: &[u64],
    width: usize,
) -> Vec<Vec<u64>> {
    let rows = words.len() / width;
    let store = |expression| format!("*out = ({expression}); out += get_global_size(0);\n");
    let stores: String = expressions.iter().map(AsRef::as_ref).map(store).collect();
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
         #define IN(n) as_double(in[n])
         kernel void evaluate(global const ulong *in, global ulong *out) {{
             in += {width} * get_global_id(0);
             out += get_global_id(0);
             {prologue}
             {stores}
         }}"
    );
    let rig = Rig::new();
    let out = rig.zeros::<u64>(rows * expressions.len());
    rig.run(&rig.kernel_with(source, options), &[rows], &[], &[&rig.buffer(words), &out]);
    rig.read(&out).chunks(rows).map(<[u64]>::to_vec).collect()
}

/// The same, for operands and results that are doubles.
fn evaluate<const N: usize>(
    options: &str,
    prologue: &str,
    expressions: &[&str],
    rows: &[[f64; N]],
) -> Vec<Vec<f64>> {
    let expressions: Vec<_> =
        expressions.iter().map(|e| format!("as_ulong((double)({e}))")).collect();
    let words: Vec<_> = rows.as_flattened().iter().map(|x| x.to_bits()).collect();
    let columns = evaluate_words(options, prologue, &expressions, &words, N);
    columns.into_iter().map(|column| column.into_iter().map(f64::from_bits).collect()).collect()
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
