//! Launches of a kernel over a range.
