//! Whether the device takes a kernel with these arguments, and the words for why not.

use ferrocl_device::profile::Profile;
use ferrocl_ir::{AccessQualifier, Argument, ArgumentKind, Space};
use ferrocl_system::symbols::shown;

use super::arguments::Arguments;
use super::error::{LaunchError, admit};
use super::layout::{Binding, Reach};

impl Arguments {
    /// Checks that the kernel's local and private memory fit.
    #[inline]
    pub(crate) fn check_resources(&self) -> Result<(), LaunchError> {
        let (needed, limit) = (self.local_bytes()?, self.kernel.profile().limits.local_bytes);
        admit!(
            needed <= limit,
            Resources,
            "kernel '{}' needs {needed} bytes of local memory with its arguments, more than \
             CL_DEVICE_LOCAL_MEM_SIZE ({limit})",
            shown(&self.kernel.signature().name)
        );
        let (needed, limit) =
            (self.kernel.traits()?.private_bytes, self.kernel.profile().private_bytes());
        admit!(
            needed <= limit,
            Resources,
            "a work-item of kernel '{}' needs {needed} bytes of private memory, more than the \
             device's {limit}",
            shown(&self.kernel.signature().name)
        );
        Ok(())
    }

    /// Holds the arguments to the limits that only an imitated device has.
    #[inline]
    pub fn check_profile(&self) -> Result<(), LaunchError> {
        let profile = self.kernel.profile();
        if profile.imitates() {
            self.check_counts(profile).and(self.check_memory(profile))
        } else {
            Ok(())
        }
    }

    fn check_counts(&self, Profile { limits, .. }: &Profile) -> Result<(), LaunchError> {
        use AccessQualifier::{ReadOnly, ReadWrite, WriteOnly};
        use ArgumentKind::{Image, Pipe, Pointer, Sampler};
        let kernel = self.kernel.signature();
        let kinds: [(_, &[_], _, _); _] = [
            (Pointer(Space::Constant), &[], limits.constant_arguments, "CONSTANT_ARGS"),
            (Image, &[ReadOnly], limits.read_images, "READ_IMAGE_ARGS"),
            (Image, &[WriteOnly], limits.write_images, "WRITE_IMAGE_ARGS"),
            (Image, &[ReadWrite], limits.read_write_images, "READ_WRITE_IMAGE_ARGS"),
            (Sampler, &[], limits.samplers, "SAMPLERS"),
            (Pipe, &[], limits.pipe_arguments, "PIPE_ARGS"),
        ];
        for (kind, access, limit, query) in kinds {
            let counts =
                |it: &&Argument| it.kind == kind && access.iter().all(|&own| own == it.access);
            let count = kernel.arguments.iter().filter(counts).count() as u64;
            admit!(
                count <= limit,
                Resources,
                "kernel '{}' has {count} arguments that count towards CL_DEVICE_MAX_{query} ({limit})",
                shown(&kernel.name)
            );
        }
        Ok(())
    }

    fn check_memory(&self, profile: &Profile) -> Result<(), LaunchError> {
        let declared = &self.kernel.signature().arguments;
        for (position, (binding, argument)) in self.bindings.iter().zip(declared).enumerate() {
            match binding {
                Binding::Memory(Reach::Object(addresses) | Reach::ReadOnly(addresses))
                    if argument.kind == ArgumentKind::Pointer(Space::Constant) =>
                {
                    let (size, limit) = (addresses.len() as u64, profile.limits.constant_bytes);
                    admit!(
                        size <= limit,
                        Resources,
                        "{} is a constant buffer of {size} bytes, more than \
                         CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE ({limit})",
                        self.describe(position)
                    );
                }
                // The address of a buffer is in no allocation of shared memory either.
                Binding::Memory(Reach::Shared(None)) => admit!(
                    profile.shared_memory & Profile::SYSTEM_MEMORY != 0
                        || profile.offers("cl_ext_buffer_device_address"),
                    SystemMemory,
                    "{} points to no allocation of shared memory, and the device lacks \
                     CL_DEVICE_SVM_FINE_GRAIN_SYSTEM",
                    self.describe(position)
                ),
                _ => {}
            }
        }
        Ok(())
    }
}
