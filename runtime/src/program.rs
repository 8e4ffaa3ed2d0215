//! Programs, and what has been built from them for each of their devices.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrocl_system::sync::Mutex;

use crate::launch::Executable;
pub use ferrocl_compiler::{Built, Header as EmbeddedHeader, Unit, UnitKind};
use ferrocl_compiler::{CompileOptions, InvalidOption, LinkOptions, spirv};

use crate::{Code, Context, Device, Error, Header, Result, compiler, ensure, error};

/// What a program was made from.
pub enum Origin {
    Source(Vec<u8>),
    Spirv(Spirv),
    /// One for each device.
    Binaries(Vec<Unit>),
    Link,
}

/// A SPIR-V module, and the values for its next build.
pub struct Spirv {
    pub bytes: Vec<u8>,
    /// The size of each specialisation constant.
    sizes: BTreeMap<u32, usize>,
    constants: Mutex<spirv::Specialisations>,
}

impl Spirv {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let sizes = spirv::specialisation_sizes(bytes)
            .map_err(|fault| error!(InvalidValue, "il is no SPIR-V module: {fault}"))?;
        Ok(Self { bytes: bytes.to_vec(), sizes, constants: Mutex::default() })
    }

    pub fn constant_size(&self, id: u32) -> Result<usize> {
        let size = self.sizes.get(&id).copied();
        size.ok_or_else(|| error!(InvalidSpecId, "spec_id ({id}) is no constant of the module"))
    }

    pub fn specialise(&self, id: u32, value: &[u8]) {
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        self.constants.lock().insert(id, bits);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Success,
    Error,
}

/// The last build, compilation or link for one device.
#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: Vec<u8>,
    pub log: String,
    pub unit: Option<Unit>,
    pub executable: Option<Arc<Executable>>,
}

impl Build {
    fn of_unit(Built { product, log }: Built<Unit>) -> Self {
        let status = if product.is_some() { BuildStatus::Success } else { BuildStatus::Error };
        Self { status, log, unit: product, ..Self::default() }
    }

    fn of_executable(unit: Built<Unit>) -> Self {
        let Built { product, log } =
            unit.and_then(|unit| Executable::new(compiler::shared(), unit));
        let unit = Built { product: product.as_ref().map(|it| it.unit().clone()), log };
        Self { executable: product.map(Arc::new), ..Self::of_unit(unit) }
    }

    fn refused(fault: &InvalidOption) -> Self {
        Self::of_unit(Built { product: None, log: format!("error: {fault}\n") })
    }
}

pub struct Program {
    pub header: Header,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    /// One for each device.
    builds: Mutex<Vec<Build>>,
    /// The kernel objects that exist. It rises only under the lock of `builds`.
    kernels: AtomicUsize,
}

/// A kernel object's hold on its program, which cannot be built again while one exists.
pub struct Attachment(Arc<Program>);

impl Attachment {
    pub fn program(&self) -> &Arc<Program> {
        &self.0
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.kernels.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Makes a build that panics a failed one, so that its program is not left in progress.
fn contained(build: impl FnOnce() -> Build) -> Build {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(build)).unwrap_or_else(|_| {
        let log = "error: a fault in Ferrocl's compiler; FERROCL_LOG=1 shows where\n".into();
        Build::of_unit(Built { product: None, log })
    })
}

impl Program {
    pub fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let mut builds = vec![Build::default(); devices.len()];
        if let Origin::Binaries(units) = &origin {
            builds.iter_mut().zip(units).for_each(|(build, unit)| build.unit = Some(unit.clone()));
        }
        let (header, kernels) = Default::default();
        Arc::new(Self { header, context, devices, origin, builds: builds.into(), kernels })
    }

    /// The position of a device in [`Self::devices`].
    pub fn position(&self, device: &Arc<Device>) -> Result<usize> {
        let position = self.devices.iter().position(|own| Arc::ptr_eq(own, device));
        position.ok_or_else(|| error!(InvalidDevice, "device is not one of the program's"))
    }

    /// What has been built for a device, or for the device that it is a part of.
    pub fn executable(&self, device: &Arc<Device>) -> Result<Arc<Executable>> {
        let builds = self.builds.lock();
        std::iter::successors(Some(device), |device| device.parent.as_ref())
            .find_map(|device| builds[self.position(device).ok()?].executable.clone())
            .ok_or_else(|| error!(InvalidProgramExecutable, "program is not built for this device"))
    }

    /// The state of each device.
    pub fn builds(&self) -> Vec<Build> {
        self.builds.lock().clone()
    }

    /// The executable of each device, if any has one, and a hold that keeps them.
    pub fn attach(self: &Arc<Self>) -> Result<(Attachment, Vec<Option<Arc<Executable>>>)> {
        let builds = self.builds.lock();
        let executables: Vec<_> = builds.iter().map(|build| build.executable.clone()).collect();
        let is_built = executables.iter().any(Option::is_some);
        ensure!(
            is_built,
            InvalidProgramExecutable,
            "program has not been built or linked with success"
        );
        self.kernels.fetch_add(1, Ordering::Relaxed);
        Ok((Attachment(self.clone()), executables))
    }

    /// Replaces the builds of the devices at these positions with what `make` gives for each.
    /// Tells whether all succeeded.
    fn replace(
        &self,
        positions: &[usize],
        options: &[u8],
        mut make: impl FnMut(usize) -> Build,
    ) -> Result<bool> {
        let mut builds = self.builds.lock();
        let is_busy = builds.iter().any(|build| build.status == BuildStatus::InProgress);
        ensure!(!is_busy, InvalidOperation, "an earlier build of program has not ended");
        let kernels = self.kernels.load(Ordering::Relaxed);
        ensure!(kernels == 0, InvalidOperation, "program still has kernel objects ({kernels})");
        let options = || options.to_vec();
        for &position in positions {
            builds[position] =
                Build { status: BuildStatus::InProgress, options: options(), ..Build::default() };
        }
        drop(builds);
        let made: Vec<_> = positions.iter().map(|&position| contained(|| make(position))).collect();
        let succeeded = made.iter().all(|build| build.status == BuildStatus::Success);
        let mut builds = self.builds.lock();
        for (&position, build) in positions.iter().zip(made) {
            builds[position] = Build { options: options(), ..build };
        }
        Ok(succeeded)
    }

    /// The options, or else `invalid`, with the reason in the log of these devices.
    fn parse(&self, positions: &[usize], options: &[u8], invalid: Code) -> Result<CompileOptions> {
        CompileOptions::parse(&String::from_utf8_lossy(options)).or_else(|fault| {
            self.replace(positions, options, |_| Build::refused(&fault))?;
            Err(Error::new(invalid, format_args!("options: {fault}")))
        })
    }

    /// Compiles the program's source or SPIR-V once, for all the devices at these positions.
    fn translate(
        &self,
        positions: &[usize],
        options: &[u8],
        headers: &[EmbeddedHeader],
        is_whole_program: bool,
    ) -> Result<bool> {
        let (invalid_options, finish): (_, fn(Built<Unit>) -> Build) = match is_whole_program {
            true => (Code::InvalidBuildOptions, Build::of_executable),
            false => (Code::InvalidCompilerOptions, Build::of_unit),
        };
        let compile: &dyn Fn(&CompileOptions) -> Built<Unit> = match &self.origin {
            Origin::Source(source) => {
                &|parsed| compiler::shared().compile(source, headers.to_vec(), parsed)
            }
            Origin::Spirv(il) => {
                &|parsed| compiler::shared().import(&il.bytes, &il.constants.lock(), parsed)
            }
            Origin::Binaries(_) | Origin::Link => {
                return Err(error!(
                    InvalidOperation,
                    "program was made from neither source nor IL"
                ));
            }
        };
        let mut parsed = self.parse(positions, options, invalid_options)?;
        parsed.is_whole_program = is_whole_program;
        let (mut unit, mut shared) = (None, None::<Build>);
        let make = |_| {
            shared.clone().unwrap_or_else(|| {
                let build = finish(unit.get_or_insert_with(|| compile(&parsed)).clone());
                // Each device has variables of its own. Without any, all can share their code.
                let has_variables =
                    build.executable.as_ref().is_some_and(|it| it.global_variable_bytes() > 0);
                shared = (!has_variables).then(|| build.clone());
                build
            })
        };
        self.replace(positions, options, make)
    }

    /// Makes an executable for the devices at these positions, and tells whether that succeeded.
    pub fn build(&self, positions: &[usize], options: &[u8]) -> Result<bool> {
        let Origin::Binaries(units) = &self.origin else {
            return self.translate(positions, options, &[], true);
        };
        let parsed = self.parse(positions, options, Code::InvalidBuildOptions)?;
        self.replace(positions, options, |at| {
            Build::of_executable(Built::success(units[at].clone().built_with(&parsed)))
        })
    }

    /// Makes an object for the devices at these positions, and tells whether that succeeded.
    pub fn compile(
        &self,
        positions: &[usize],
        options: &[u8],
        headers: &[EmbeddedHeader],
    ) -> Result<bool> {
        self.translate(positions, options, headers, false)
    }

    /// The object or library that this program has for a device.
    fn linkable(&self, device: &Arc<Device>) -> Option<Unit> {
        let unit = self.builds.lock()[self.position(device).ok()?].unit.clone();
        unit.filter(|unit| unit.kind() != UnitKind::Executable)
    }

    /// Links programs into a new one, and tells whether that succeeded.
    pub fn link(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        options: &[u8],
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, bool)> {
        let parsed = LinkOptions::parse(&String::from_utf8_lossy(options));
        let parsed = parsed.map_err(|fault| error!(InvalidLinkerOptions, "options: {fault}"))?;
        let units_for = |device| inputs.iter().filter_map(|it| it.linkable(device)).collect();
        let units: Vec<Vec<Unit>> = devices.iter().map(units_for).collect();
        let positions: Vec<_> = (0..units.len()).filter(|&at| !units[at].is_empty()).collect();
        let are_whole = positions.iter().all(|&at| units[at].len() == inputs.len());
        ensure!(
            are_whole && !positions.is_empty(),
            InvalidOperation,
            "not all of input_programs are compiled objects or libraries for the device"
        );
        let finish = if parsed.create_library { Build::of_unit } else { Build::of_executable };
        let program = Self::new(context, devices, Origin::Link);
        let succeeded =
            program.replace(&positions, options, |at| finish(Unit::link(&units[at])))?;
        Ok((program, succeeded))
    }
}
