//! `cl_khr_command_buffer_mutable_dispatch`: changing the launches in a command buffer.

use std::collections::BTreeMap;

use ferrocl_runtime::command_buffer::{CommandBuffer, Configuration, Dispatch, Phase};
use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::launch::Range;

use super::prelude::*;
use super::{command_buffer, kernel, launch, svm};
use crate::properties::find;
use crate::signature::InC;

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clUpdateMutableCommandsKHR as clUpdateMutableCommandsKHR_t,
    clGetMutableCommandInfoKHR as clGetMutableCommandInfoKHR_t
];

/// What can be updated, unless a launch names less.
pub const FIELDS: cl_bitfield = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

const UPDATABLE: cl_properties = CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR as cl_properties;
const ASSERTS: cl_properties = CL_MUTABLE_DISPATCH_ASSERTS_KHR as cl_properties;

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
struct Assignment {
    key: cl_uint,
    size: usize,
    value: *const c_void,
}

/// `cl_mutable_dispatch_config_khr`, with its handle typed.
#[repr(C)]
struct Update {
    dispatch: Handle<Dispatch>,
    /// Of arguments, of arguments in shared memory, and of execution information.
    counts: [cl_uint; 3],
    dimensions: cl_uint,
    settings: [*const Assignment; 3],
    offset: *const usize,
    global: *const usize,
    local: *const usize,
}

/// The headers pass it as `void *`.
impl InC for Update {
    type Plain = c_void;
}

const _: () = assert!(size_of::<Update>() == size_of::<cl_mutable_dispatch_config_khr>());

/// Whether all work-groups of a range have one size. With no local size given, they have.
fn is_uniform(range: &Range) -> bool {
    let divides = |(global, local): (u64, u64)| local == 0 || global.is_multiple_of(local);
    range.local.is_none_or(|local| range.global.into_iter().zip(local).all(divides))
}

fn is_mutable(buffer: &CommandBuffer) -> bool {
    find(&buffer.properties, command_buffer::FLAGS).unwrap_or(0) & CL_COMMAND_BUFFER_MUTABLE_KHR
        != 0
}

/// Records a launch with its properties.
pub unsafe fn record(
    buffer: &Arc<CommandBuffer>,
    kernel: Arc<Kernel>,
    range: Range,
    properties: *const cl_properties,
) -> Result<Arc<Dispatch>> {
    let properties = Properties::read(properties, &[UPDATABLE, ASSERTS], Code::InvalidValue)?;
    let fields = properties.get(UPDATABLE).unwrap_or(FIELDS);
    ensure!(
        fields & !FIELDS == 0,
        InvalidValue,
        "properties has unknown updatable fields in {fields:#x}"
    );
    for asserts in [properties.get(ASSERTS), find(&buffer.properties, command_buffer::ASSERTS)] {
        ensure!(
            !command_buffer::asserts_fixed_groups(asserts)? || range.local.is_some(),
            InvalidValue,
            "local_work_size is NULL, and it is asserted that no update adds work-groups"
        );
    }
    let may_lack_arguments = is_mutable(buffer) && fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
    buffer.record_launch(kernel, range, properties.0, may_lack_arguments)
}

impl Update {
    fn fields(&self) -> cl_bitfield {
        let changes = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (self.counts[..2] != [0, 0], CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (self.counts[2] != 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        changes.iter().filter(|change| change.0).map(|change| change.1).sum()
    }

    unsafe fn apply(&self, Configuration { arguments, range }: &mut Configuration) -> Result<()> {
        ensure!(
            [0, range.dimensions].contains(&self.dimensions),
            InvalidOperation,
            "work_dim ({}) is neither 0 nor the recorded {}",
            self.dimensions,
            range.dimensions
        );
        let settings = |index: usize| {
            list(
                ["arg_list", "arg_svm_list", "exec_info_list"][index],
                self.counts[index],
                self.settings[index],
            )
        };
        for setting in settings(0)? {
            kernel::set_argument(arguments, setting.key, setting.size, setting.value)?;
        }
        for setting in settings(1)? {
            kernel::set_shared_argument(arguments, setting.key, setting.value)?;
        }
        for setting in settings(2)? {
            svm::set_execution_info(arguments, setting.key, setting.size, setting.value)?;
        }
        let given = launch::range(range.dimensions, self.offset, self.global, self.local)?;
        if !self.offset.is_null() {
            range.offset = given.offset;
        }
        if !self.global.is_null() {
            range.global = given.global;
        }
        range.local = given.local.or(range.local);
        Ok(())
    }
}

unsafe extern "C" fn clUpdateMutableCommandsKHR(
    buffer: Handle<CommandBuffer>,
    count: cl_uint,
    types: *const cl_uint,
    updates: *const Option<&Update>,
) -> cl_int {
    status("clUpdateMutableCommandsKHR", buffer, || {
        let buffer = buffer.get()?;
        ensure!(
            buffer.phase() != Phase::Recording,
            InvalidOperation,
            "command_buffer is not finalized"
        );
        ensure!(
            is_mutable(&buffer),
            InvalidOperation,
            "command_buffer was made without CL_COMMAND_BUFFER_MUTABLE_KHR"
        );
        let (types, updates) =
            (list("config_types", count, types)?, list("configs", count, updates)?);
        let mut changed = BTreeMap::new();
        for (index, (&update_type, update)) in types.iter().zip(updates).enumerate() {
            let name = Item("configs", index);
            ensure!(
                update_type == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
                InvalidValue,
                "config_types[{index}] ({update_type}) is unknown"
            );
            let update = update.ok_or_else(|| error!(InvalidValue, "{name} is NULL"))?;
            let dispatch = update.dispatch.get().about(name)?;
            ensure!(
                dispatch.buffer.as_ptr() == Arc::as_ptr(&buffer),
                InvalidMutableCommand,
                "the command of {name} is not in command_buffer"
            );
            let allowed = find(&dispatch.properties, UPDATABLE).unwrap_or(FIELDS);
            ensure!(
                update.fields() & !allowed == 0,
                InvalidOperation,
                "{name} changes the fields {:#x}, and only {allowed:#x} are updatable",
                update.fields()
            );
            let earlier =
                changed.remove(&dispatch.position).map(|(_, configuration)| configuration);
            let Configuration { arguments, range } =
                earlier.unwrap_or_else(|| dispatch.configuration());
            let mut configuration = Configuration::of(&arguments, range)?;
            update.apply(&mut configuration).about(name)?;
            ensure!(
                is_uniform(&configuration.range) == is_uniform(&range),
                InvalidOperation,
                "{name} changes whether the local size divides the global size"
            );
            changed.insert(dispatch.position, (dispatch, configuration));
        }
        buffer.update(changed.into_values().collect())
    })
}

unsafe extern "C" fn clGetMutableCommandInfoKHR(
    dispatch: Handle<Dispatch>,
    name: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetMutableCommandInfoKHR", dispatch, || {
        let (dispatch, answer) = (dispatch.get()?, Answer::new(name, capacity, value, size)?);
        let buffer = dispatch.buffer.upgrade().ok_or_else(|| {
            error!(InvalidMutableCommand, "the command buffer of command has been released")
        })?;
        let range = dispatch.configuration().range;
        let used = ..range.dimensions as usize;
        match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => answer.object(&buffer.queue),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => answer.object(&buffer),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => answer.value(CL_COMMAND_NDRANGE_KERNEL),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => answer.array(&dispatch.properties),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => answer.object(&dispatch.kernel),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => answer.value::<cl_uint>(range.dimensions),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => answer.array(&range.offset[used]),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => answer.array(&range.global[used]),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => {
                answer.array(&range.local.unwrap_or_default()[used])
            }
            _ => answer.unknown(),
        }
    })
}
