//! Joins the images of a module's parts into one.

use std::collections::HashMap;
use std::ops::Range;

use ferrocl_cpu::linking::distance;

use crate::{Image, Relocation};

impl Image {
    /// Binds the functions that one part calls in another. `entry` names a function in one of them.
    /// It fails if there is no such function, or if the parts' unwind tables are malformed.
    pub fn join(parts: Vec<Self>, entry: &str) -> Option<Self> {
        let (mut whole, mut tables) = (Self::default(), Vec::new());
        for part in parts {
            let start = whole.append(&part.bytes, Self::MAX_ALIGN);
            let moved = |bytes: Range<usize>| start + bytes.start..start + bytes.end;
            for Relocation { offset, symbol, addend } in part.relocations {
                let addend = addend + if symbol.is_none() { start as i64 } else { 0 };
                whole.relocations.push(Relocation { offset: start + offset, symbol, addend });
            }
            let defined = part.functions.into_iter().filter(|(_, bytes)| !bytes.is_empty());
            whole.functions.extend(defined.map(|(name, bytes)| (name, moved(bytes))));
            tables.push(moved(part.unwind_tables));
        }

        let starts: HashMap<&str, usize> =
            whole.functions.iter().map(|(name, bytes)| (&name[..], bytes.start)).collect();
        for relocation in &mut whole.relocations {
            if let Some(&start) = relocation.symbol.as_deref().and_then(|name| starts.get(name)) {
                (relocation.symbol, relocation.addend) = (None, relocation.addend + start as i64);
            }
        }
        whole.entry = *starts.get(entry)?;

        let first = whole.append(&[], 8);
        tables.into_iter().try_for_each(|table| whole.copy_unwind_table(table))?;
        whole.unwind_tables = first..whole.bytes.len();
        Some(whole)
    }

    /// Appends a copy of an `.eh_frame` section. Each of its records starts with a length and a word
    /// that is zero unless the record describes a function. The distance to that function follows.
    fn copy_unwind_table(&mut self, table: Range<usize>) -> Option<()> {
        let word = |image: &Self, at: usize| {
            Some(i32::from_le_bytes(*image.bytes.get(at..)?.first_chunk()?))
        };
        let (mut record, shift) = (table.start, self.bytes.len() - table.start);
        self.bytes.extend_from_within(table.clone());
        while record < table.end {
            if word(self, record + 4)? != 0 {
                let function = (record + 8) as i64 + i64::from(word(self, record + 8)?);
                self.patch(distance, record + 8 + shift, function)?;
            }
            record += 4 + usize::try_from(word(self, record)?).ok()?;
        }
        Some(())
    }
}
