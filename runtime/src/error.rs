//! Errors: a code of the specification, and the reason for it.
//!
//! An [`Error`] cannot be made without a reason. That is put into words only on the way to a
//! failure, and only if a setting asks for them or the device is short of resources.

use std::fmt;

use ferrocl_system::settings;

/// The error codes that this device gives, under the specification's names and numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Code {
    DeviceNotFound = -1,
    MemObjectAllocationFailure = -4,
    OutOfResources = -5,
    OutOfHostMemory = -6,
    ProfilingInfoNotAvailable = -7,
    MemCopyOverlap = -8,
    ImageFormatMismatch = -9,
    ImageFormatNotSupported = -10,
    BuildProgramFailure = -11,
    MisalignedSubBufferOffset = -13,
    ExecStatusErrorForEventsInWaitList = -14,
    CompileProgramFailure = -15,
    LinkProgramFailure = -17,
    DevicePartitionFailed = -18,
    KernelArgInfoNotAvailable = -19,
    InvalidValue = -30,
    InvalidDeviceType = -31,
    InvalidPlatform = -32,
    InvalidDevice = -33,
    InvalidContext = -34,
    InvalidQueueProperties = -35,
    InvalidCommandQueue = -36,
    InvalidHostPtr = -37,
    InvalidMemObject = -38,
    InvalidImageFormatDescriptor = -39,
    InvalidImageSize = -40,
    InvalidSampler = -41,
    InvalidBinary = -42,
    InvalidBuildOptions = -43,
    InvalidProgram = -44,
    InvalidProgramExecutable = -45,
    InvalidKernelName = -46,
    InvalidKernelDefinition = -47,
    InvalidKernel = -48,
    InvalidArgIndex = -49,
    InvalidArgValue = -50,
    InvalidArgSize = -51,
    InvalidKernelArgs = -52,
    InvalidWorkDimension = -53,
    InvalidWorkGroupSize = -54,
    InvalidWorkItemSize = -55,
    InvalidGlobalOffset = -56,
    InvalidEventWaitList = -57,
    InvalidEvent = -58,
    InvalidOperation = -59,
    InvalidGlObject = -60,
    InvalidBufferSize = -61,
    InvalidGlobalWorkSize = -63,
    InvalidProperty = -64,
    InvalidImageDescriptor = -65,
    InvalidCompilerOptions = -66,
    InvalidLinkerOptions = -67,
    InvalidDevicePartitionCount = -68,
    InvalidPipeSize = -69,
    InvalidDeviceQueue = -70,
    InvalidSpecId = -71,
    MaxSizeRestrictionExceeded = -72,
    InvalidCommandBuffer = -1138,
    InvalidSyncPointWaitList = -1139,
    InvalidMutableCommand = -1141,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The name of its constant in C.
impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("CL")?;
        for letter in format!("{self:?}").chars() {
            let gap = if letter.is_ascii_uppercase() { "_" } else { "" };
            write!(formatter, "{gap}{}", letter.to_ascii_uppercase())?;
        }
        // Extensions number their codes from here down.
        formatter.write_str(if *self as i32 <= -1000 { "_KHR" } else { "" })
    }
}

/// Why a call or a command failed.
#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    is_reported: bool,
    reason: Option<Box<Reason>>,
}

#[derive(Clone, Debug)]
pub struct Reason {
    /// Which argument broke which rule, in the specification's names.
    pub text: String,
    /// False for an error that correct programs get too, such as the answer to a probe.
    pub is_misuse: bool,
}

impl Error {
    /// Use [`error!`](crate::error!) or [`ensure!`](crate::ensure!).
    #[cold]
    pub fn new(code: Code, reason: fmt::Arguments) -> Self {
        let settings = settings::get();
        let words = || Box::new(Reason { text: reason.to_string(), is_misuse: true });
        // A command can fail with these after its enqueue, and that is always reported.
        let is_shortage = matches!(
            code,
            Code::MemObjectAllocationFailure | Code::OutOfResources | Code::OutOfHostMemory
        );
        let reason = (is_shortage || settings.checks.api || settings.log).then(words);
        Self { code, is_reported: false, reason }
    }

    /// The reason, if it was put into words.
    pub fn reason(&self) -> Option<&Reason> {
        self.reason.as_deref()
    }

    /// Names the arguments that the reason is about.
    #[cold]
    pub fn about(mut self, arguments: impl fmt::Display) -> Self {
        if let Some(reason) = &mut self.reason {
            reason.text = format!("{arguments}: {}", reason.text);
        }
        self
    }

    /// Marks an error that correct programs get too.
    pub fn blameless(mut self) -> Self {
        if let Some(reason) = &mut self.reason {
            reason.is_misuse = false;
        }
        self
    }

    /// Marks the failure of a kernel that did run, and that a check has already reported.
    pub fn reported(self) -> Self {
        Self { is_reported: true, ..self }.blameless()
    }

    pub fn is_reported(&self) -> bool {
        self.is_reported
    }

    /// The same reason, for a function that has another code for it.
    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }
}

/// `error!(InvalidValue, "size is {size}")` makes an [`Error`].
#[macro_export]
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::Error::new($crate::Code::$code, format_args!($($reason)+))
    };
}

/// `ensure!(size > 0, InvalidValue, "size is 0")` returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+));
        }
    };
}
