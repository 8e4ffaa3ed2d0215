//! Describes a kernel's stubs in DWARF 4: their lines, their functions and how their frames unwind.

mod tree;
mod variables;

use std::convert::Infallible;
use std::mem::offset_of;
use std::ops::Range;

use ferrocl_cpu::stubs::{self, RECORD_REGISTER, RETURN_ADDRESS, Record, SAVED_REGISTERS};
use ferrocl_ir::debug::DebugInfo;
use gimli::write::{
    Address, AttributeValue, CallFrameInstruction, CommonInformationEntry, DwarfUnit, EndianVec,
    Expression, FileId, FrameDescriptionEntry, FrameTable, LineProgram, LineString, Sections,
    UnitEntryId,
};
use gimli::{Encoding, Format, LittleEndian, Register, constants as dw};
use rustc_hash::FxHashMap;
use tree::{Tree, text};

use crate::plan::{Frame, Plan, bytes_of};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// What only the running process knows.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The address of the first stub.
    pub start: u64,
    /// Gives the absolute path of the module's file with this index.
    pub path: &'a dyn Fn(u16) -> String,
    /// Gives the address of a variable of the program.
    pub address: &'a dyn Fn(&str) -> Option<usize>,
    /// Whether the debugger knows OpenCL C. gdb takes `v.xy` only in that language, and lldb would
    /// show no variables in it.
    pub knows_opencl: bool,
}

/// Gives the name and the contents of each section.
pub fn dwarf(
    plan: &Plan,
    debug: &DebugInfo,
    surroundings: Surroundings,
) -> gimli::write::Result<Vec<(&'static str, Vec<u8>)>> {
    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    frames(plan, surroundings.start).write_debug_frame(&mut sections.debug_frame)?;
    if let Some(kernel) = plan.frames.last() {
        let mut unit = DwarfUnit::new(ENCODING);
        let mut writer = Writer {
            tree: Tree::new(&mut unit.unit, &debug.types),
            files: FxHashMap::default(),
            plan,
            debug,
            surroundings,
        };
        writer.unit(kernel);
        writer.tree.finish();
        unit.write(&mut sections)?;
    }
    let mut all = Vec::new();
    let Ok(()) = sections.for_each_mut(|id, section| {
        all.extend(Some((id.name(), section.take())).filter(|it| !it.1.is_empty()));
        Ok::<_, Infallible>(())
    });
    Ok(all)
}

/// A function's frame is at a fixed offset in the record. The first stub's is the real frame that
/// called the kernel, from where a backtrace goes on into the runtime.
fn frames(plan: &Plan, start: u64) -> FrameTable {
    use CallFrameInstruction::{Cfa, CfaExpression, Offset, SameValue};
    let (record, return_address) = (Register(RECORD_REGISTER), Register(RETURN_ADDRESS));
    let mut table = FrameTable::default();
    let common = table.add_cie(CommonInformationEntry::new(ENCODING, 1, -8, return_address));
    let mut add = |stubs: &Range<usize>, rules: Vec<CallFrameInstruction>| {
        let bytes = bytes_of(stubs);
        let address = Address::Constant(start + bytes.start as u64);
        let mut entry = FrameDescriptionEntry::new(address, bytes.len() as u32);
        for rule in rules.into_iter().chain([Offset(return_address, -8)]) {
            entry.add_instruction(0, rule);
        }
        table.add_fde(common, entry);
    };
    let mut outer = Expression::new();
    variables::in_record(&mut outer, offset_of!(Record, outer_frame) as u64);
    outer.op_deref();
    let saved = SAVED_REGISTERS.map(|(register, offset)| Offset(Register(register), offset));
    add(&(0..1), [CfaExpression(outer)].into_iter().chain(saved).collect());
    for frame in &plan.frames {
        add(&frame.stubs, vec![Cfa(record, frame.end as i32), SameValue(record)]);
    }
    table
}

struct Writer<'a> {
    tree: Tree<'a>,
    files: FxHashMap<u16, FileId>,
    plan: &'a Plan,
    debug: &'a DebugInfo,
    surroundings: Surroundings<'a>,
}

fn is_mangled(frame: &Frame) -> bool {
    frame.function.starts_with("_Z")
}

impl Writer<'_> {
    fn unit(&mut self, kernel: &Frame) {
        let (plan, root) = (self.plan, self.tree.unit.root());
        let name = text(&(self.surroundings.path)(plan.stubs[kernel.stubs.start].file));
        let [folder, file] = [b"/".to_vec(), name.clone()].map(LineString::String);
        self.tree.unit.line_program =
            LineProgram::new(ENCODING, Default::default(), folder, None, file, None);
        let language = match self.surroundings.knows_opencl {
            _ if plan.frames.iter().any(is_mangled) => dw::DW_LANG_C_plus_plus,
            true => dw::DW_LANG_OpenCL,
            false => dw::DW_LANG_C99,
        };
        self.tree.set(root, dw::DW_AT_producer, AttributeValue::String(text("Ferrocl")));
        self.tree.set(root, dw::DW_AT_language, AttributeValue::Language(language));
        self.tree.set(root, dw::DW_AT_name, AttributeValue::String(name));
        self.cover(root, &(1..plan.stubs.len()));

        variables::add_ids(&mut self.tree);
        for variable in &self.debug.variables {
            variables::add(&mut self.tree, root, variable, None, self.surroundings.address);
        }
        for frame in &plan.frames {
            self.function(frame);
            self.lines(frame);
        }
    }

    fn address(&self, stubs: &Range<usize>) -> Address {
        Address::Constant(self.surroundings.start + bytes_of(stubs).start as u64)
    }

    fn cover(&mut self, entry: UnitEntryId, stubs: &Range<usize>) {
        self.tree.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(self.address(stubs)));
        self.tree.set_number(entry, dw::DW_AT_high_pc, bytes_of(stubs).len() as u64);
    }

    fn file(&mut self, index: u16) -> FileId {
        let lines = &mut self.tree.unit.line_program;
        *self.files.entry(index).or_insert_with(|| {
            let path = LineString::String(text(&(self.surroundings.path)(index)));
            lines.add_file(path, lines.default_directory(), None)
        })
    }

    fn function(&mut self, frame: &Frame) {
        let source = self.debug.functions.get(&frame.function);
        // The importer of SPIR-V and the linker add a number to the name of an internal function.
        let symbol = frame.function.split(['%', '.']).next().filter(|it| !it.is_empty());
        let symbol = symbol.unwrap_or(&frame.function);
        let name = source.map(|source| &*source.name).filter(|it| !it.is_empty()).unwrap_or(symbol);
        let entry = self.tree.add(self.tree.unit.root(), dw::DW_TAG_subprogram, name);
        // Debuggers cannot demangle a method that has an address space, and would show the symbol.
        if is_mangled(frame) && !frame.function.contains("NU3AS") {
            self.tree.set(entry, dw::DW_AT_linkage_name, AttributeValue::String(text(symbol)));
        }
        self.tree.set_flag(entry, dw::DW_AT_external);
        self.tree.set_flag(entry, dw::DW_AT_prototyped);
        self.cover(entry, &frame.stubs);
        let location = source.map(|source| source.location).filter(|it| it.line != 0);
        let location = location.unwrap_or(self.plan.stubs[frame.stubs.start]);
        let file = self.file(location.file);
        self.tree.set(entry, dw::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
        self.tree.set_number(entry, dw::DW_AT_decl_line, location.line.into());
        if let Some(source) = source {
            self.tree.set_type(entry, source.result.filter(|_| frame.shows_result));
            let (within, addresses) = ((self.plan, frame), self.surroundings.address);
            variables::add_all(&mut self.tree, entry, &source.variables, within, addresses);
        }
    }

    fn lines(&mut self, frame: &Frame) {
        let start = self.address(&frame.stubs);
        self.tree.unit.line_program.begin_sequence(Some(start));
        for (number, location) in self.plan.stubs[frame.stubs.clone()].iter().enumerate() {
            let file = self.file(location.file);
            let row = self.tree.unit.line_program.row();
            row.address_offset = (number * stubs::CODE.len()) as u64;
            (row.file, row.line, row.column) = (file, location.line.into(), location.column.into());
            // A function is entered once its arguments can be read.
            row.prologue_end = number == 0;
            self.tree.unit.line_program.generate_row();
        }
        self.tree.unit.line_program.end_sequence(bytes_of(&frame.stubs).len() as u64);
    }
}
