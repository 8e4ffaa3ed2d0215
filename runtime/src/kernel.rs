//! Kernel objects and their arguments.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use ferrocl_system::sync::{Mutex, MutexGuard};

pub use crate::launch::Kernel as Compiled;
use crate::launch::{Arguments, Reach, ahead};
pub use ferrocl_ir::Kernel as Signature;

use crate::block::Block;
use crate::program::{Attachment, Program};
use crate::views::{Effect, Use};
use crate::{Context, Device, Error, Header, Memory, Result, ensure, error};

/// A value for an argument.
pub enum Value<'a> {
    Bytes(&'a [u8]),
    Local(u64),
    /// A buffer, an image, a pipe, or a null pointer.
    Memory(Option<&'a Arc<Memory>>),
    /// An address in memory that host and device share.
    Shared(usize),
}

#[derive(Clone)]
pub(crate) struct Bound {
    /// The arguments for each of the program's devices that has this kernel.
    pub arguments: Vec<Option<Arguments>>,
    /// The memory object of each argument. Being an argument does not keep an object alive.
    pub objects: Vec<Option<Weak<Memory>>>,
    /// The address of each argument that points to shared memory, and otherwise 0.
    shared: Vec<usize>,
    /// The shared memory that the kernel is said to reach through other pointers.
    indirect: Vec<usize>,
}

pub struct Kernel {
    pub header: Header,
    attachment: Attachment,
    /// The kernel for each of the program's devices that has it, which is at least one.
    compiled: Vec<Option<Arc<Compiled>>>,
    bound: Mutex<Bound>,
}

fn not_built() -> Error {
    error!(InvalidProgramExecutable, "the program of kernel is not built for this device")
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &[u8]) -> Result<Arc<Self>> {
        let (attachment, executables) = program.attach()?;
        let is_named = |kernel: &&Arc<Compiled>| kernel.signature().name.as_bytes() == name;
        let compiled: Vec<_> = (executables.iter())
            .map(|executable| executable.as_ref()?.kernels().iter().find(is_named).cloned())
            .collect();
        let mut signatures = compiled.iter().flatten().map(|kernel| &kernel.signature().arguments);
        let first = signatures.next().ok_or_else(|| {
            let known = Self::names(program).unwrap_or_default().join(", ");
            let (is_reserved, name) = (name.starts_with(b"_"), name.escape_ascii());
            let error = error!(
                InvalidKernelName,
                "kernel_name '{name}' is none of the program's kernels ({known})"
            );
            // C reserves such names. Bindings that make kernels attributes ask for their own fields so.
            if is_reserved { error.blameless() } else { error }
        })?;
        ensure!(
            signatures.all(|other| other == first),
            InvalidKernelDefinition,
            "kernel_name '{}' has different arguments on the program's devices",
            name.escape_ascii()
        );
        let largest_buffer = program.context.largest_buffer.load(Ordering::Relaxed);
        for (executable, device) in executables.iter().zip(&program.devices) {
            let kernels = executable.as_ref().map_or(&[][..], |it| it.kernels());
            if let Some(at) = kernels.iter().position(|kernel| is_named(&kernel)) {
                ahead::note_creation(&kernels[at..], largest_buffer, device.compute_units());
            }
        }
        let arguments = compiled.iter().map(|kernel| kernel.clone().map(Arguments::new)).collect();
        let (objects, shared) = (vec![None; first.len()], vec![0; first.len()]);
        let bound = Mutex::new(Bound { arguments, objects, shared, indirect: Vec::new() });
        Ok(Arc::new(Self { header: Header::default(), attachment, compiled, bound }))
    }

    /// The names of a program's kernels for any of its devices, in the order of the source.
    pub fn names(program: &Arc<Program>) -> Result<Vec<Arc<str>>> {
        let (_, executables) = program.attach()?;
        let kernels = executables.iter().flatten().flat_map(|executable| executable.kernels());
        let mut seen = std::collections::HashSet::new();
        let names = kernels.map(|kernel| kernel.signature().name.clone());
        Ok(names.filter(|name| seen.insert(name.clone())).collect())
    }

    /// A kernel object with the same arguments.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            header: Header::default(),
            attachment: self.program().attach()?.0,
            compiled: self.compiled.clone(),
            bound: Mutex::new(self.bound().clone()),
        }))
    }

    pub fn program(&self) -> &Arc<Program> {
        self.attachment.program()
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.program().context
    }

    pub fn signature(&self) -> &Signature {
        self.compiled.iter().flatten().next().expect("a kernel has a device").signature()
    }

    /// The position in the program of a device that can run this kernel. A sub-device that is not
    /// the program's runs the code of its parent.
    pub(crate) fn position(&self, device: &Arc<Device>) -> Result<usize> {
        std::iter::successors(Some(device), |device| device.parent.as_ref())
            .filter_map(|device| self.program().position(device).ok())
            .find(|&position| self.compiled[position].is_some())
            .ok_or_else(not_built)
    }

    /// The kernel as it is for a device.
    pub fn compiled(&self, device: &Arc<Device>) -> Result<&Compiled> {
        self.compiled[self.position(device)?].as_deref().ok_or_else(not_built)
    }

    pub(crate) fn bound(&self) -> MutexGuard<'_, Bound> {
        self.bound.lock()
    }

    /// Calls `body` with the arguments for a device.
    pub(crate) fn with_arguments<T>(
        &self,
        device: &Arc<Device>,
        body: impl FnOnce(&mut Arguments, &[Option<Weak<Memory>>]) -> Result<T>,
    ) -> Result<T> {
        let position = self.position(device)?;
        let Bound { arguments, objects, .. } = &mut *self.bound();
        body(arguments[position].as_mut().ok_or_else(not_built)?, objects)
    }

    /// The local memory of the kernel's variables and of the arguments that are set.
    pub fn local_bytes(&self, device: &Arc<Device>) -> Result<u64> {
        self.with_arguments(device, |arguments, _| Ok(arguments.local_bytes()?))
    }

    /// Names the shared memory that launches reach other than through their arguments.
    pub fn set_indirect(&self, addresses: Vec<usize>) {
        self.bound().indirect = addresses;
    }

    /// The addresses of the shared memory that a launch would be given now.
    pub(crate) fn shared_addresses(&self) -> Vec<usize> {
        let Bound { shared, indirect, .. } = &*self.bound();
        shared.iter().chain(indirect).copied().filter(|&address| address != 0).collect()
    }

    /// The memory that a launch would use now. Of shared memory, only the first byte is known.
    pub(crate) fn uses(&self) -> Vec<Use> {
        let Bound { objects, shared, indirect, .. } = self.bound().clone();
        let Signature { name, arguments, .. } = self.signature();
        let name = ferrocl_system::symbols::readable(name);
        let first_byte = |address| Block::linear(address, 1).ok().filter(|_| address != 0);
        let direct =
            (objects.iter().zip(shared).enumerate()).map(|(position, (object, address))| {
                let object = object.as_ref().and_then(Weak::upgrade);
                let user = format!(
                    "argument {position} ('{}') of kernel '{name}'",
                    arguments[position].name
                );
                (object.map_or(first_byte(address), |memory| memory.addresses()), user)
            });
        let user = format!("a pointer in CL_KERNEL_EXEC_INFO_SVM_PTRS of kernel '{name}'");
        let all =
            direct.chain(indirect.into_iter().map(|address| (first_byte(address), user.clone())));
        let used = |(block, user): (Option<Block>, String)| {
            let (block, origin) = (block?, block?.offset());
            Some(Use { block, origin, effect: Effect::Unknown, is_on_device: true, user })
        };
        all.filter_map(used).collect()
    }

    /// Sets an argument for the launches that are made from now on.
    ///
    /// # Safety
    /// The kernel has an argument at `position`, and `value` is of its kind and size. An address in
    /// the value is valid for all that those launches do with it.
    pub unsafe fn set_argument(&self, position: usize, value: Value) {
        let mut bound = self.bound();
        bound.objects[position] = match value {
            Value::Memory(memory) => memory.map(Arc::downgrade),
            _ => None,
        };
        bound.shared[position] = if let Value::Shared(address) = value { address } else { 0 };
        for arguments in bound.arguments.iter_mut().flatten() {
            match value {
                Value::Bytes(bytes) => arguments.set_value(position, bytes, |it| self.reach(it)),
                Value::Local(size) => arguments.set_local(position, size),
                Value::Memory(None) => arguments.set_pointer(position, 0, Reach::Object(0..0)),
                Value::Memory(Some(memory)) => {
                    let start = memory.address().addr();
                    let reach = if memory.is_read_only() { Reach::ReadOnly } else { Reach::Object };
                    let reach = reach(start..start + memory.size());
                    let pointer = memory.argument();
                    if memory.is_image() {
                        // SAFETY: an image's argument is its descriptor, which never changes.
                        arguments.set_image(position, unsafe { &*pointer.cast() }, reach);
                    } else {
                        arguments.set_pointer(position, pointer.expose_provenance(), reach);
                    }
                }
                Value::Shared(address) => {
                    arguments.set_pointer(position, address, self.reach(address))
                }
            }
        }
    }

    /// What a kernel can reach through an address that the application gives.
    fn reach(&self, address: usize) -> Reach {
        if address == 0 {
            return Reach::Object(0..0);
        }
        let find = |at| Some(self.context().shared_memory.find(at)?.addresses());
        // The start of one allocation may also be the end of another.
        let joined = |own: std::ops::Range<usize>| {
            find(address - 1).map_or(own.start, |before| before.start)..own.end
        };
        Reach::Shared(find(address).map(joined))
    }
}
