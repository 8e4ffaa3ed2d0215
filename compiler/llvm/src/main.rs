//! The helper process.

fn main() {}
