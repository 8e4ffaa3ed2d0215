//! Programs and their builds.
