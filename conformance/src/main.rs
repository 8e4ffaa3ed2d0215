//! Conformance runners.

fn main() {}
