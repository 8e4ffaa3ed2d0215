//! The library's side of the helper process: its messages and its life cycle.
