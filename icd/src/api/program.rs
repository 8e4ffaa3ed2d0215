//! Programs.

use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![];

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![];
