//! Messages and connections on Unix sockets. Nothing here raises `SIGPIPE`.
//!
//! The helper's standard input is the control socket, which carries nothing but new connections.
//! On a connection, a message is its length in eight bytes and then its postcard encoding.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

const LENGTH_BYTES: usize = size_of::<u64>();

/// A pair of connected sockets. Neither takes the place of a standard stream that the application
/// has closed, where its stray output would land in our messages.
pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
    let lift = |end: UnixStream| if end.as_raw_fd() > 2 { Ok(end) } else { end.try_clone() };
    let (ours, theirs) = UnixStream::pair()?;
    Ok((lift(ours)?, lift(theirs)?))
}

pub fn send(stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut bytes =
        postcard::to_extend(message, vec![0; LENGTH_BYTES]).map_err(io::Error::other)?;
    let length = (bytes.len() - LENGTH_BYTES) as u64;
    bytes[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        // SAFETY: the pointer and length are those of a live slice.
        let sent = retry(|| unsafe {
            libc::send(stream.as_raw_fd(), rest.as_ptr().cast(), rest.len(), libc::MSG_NOSIGNAL)
        })?;
        rest = &rest[sent..];
    }
    Ok(())
}

/// Waits for a message. One that does not decode is [`io::ErrorKind::InvalidData`].
pub fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<T> {
    let mut length = [0; LENGTH_BYTES];
    stream.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    if stream.take(length).read_to_end(&mut bytes)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Opens a connection to whoever calls [`accept`] at the other end of the control socket.
pub fn connect(control: &UnixStream) -> io::Result<UnixStream> {
    let (ours, theirs) = pair()?;
    Envelope::holding(theirs.as_raw_fd()).transfer(|message| {
        // SAFETY: `transfer` passes a header whose buffers live for the call.
        unsafe { libc::sendmsg(control.as_raw_fd(), message, libc::MSG_NOSIGNAL) }
    })?;
    Ok(ours)
}

/// Waits for a connection. It is an error if the other end of the control socket has gone.
pub fn accept(control: &UnixStream) -> io::Result<UnixStream> {
    let mut envelope = Envelope::holding(-1);
    envelope.transfer(|message| {
        // SAFETY: `transfer` passes a header whose buffers live for the call.
        unsafe { libc::recvmsg(control.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC) }
    })?;
    if envelope.descriptor < 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // SAFETY: the kernel has just opened this descriptor for us, and nothing else knows it.
    Ok(unsafe { UnixStream::from_raw_fd(envelope.descriptor) })
}

/// The ancillary data that carries one descriptor.
#[repr(C)]
struct Envelope {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

impl Envelope {
    fn holding(descriptor: RawFd) -> Self {
        let header = libc::cmsghdr {
            cmsg_len: size_of::<libc::cmsghdr>() + size_of::<RawFd>(),
            cmsg_level: libc::SOL_SOCKET,
            cmsg_type: libc::SCM_RIGHTS,
        };
        Self { header, descriptor }
    }

    /// Sends or receives the envelope, with the one byte of data that it needs to travel with.
    fn transfer(&mut self, call: impl Fn(*mut libc::msghdr) -> isize) -> io::Result<()> {
        let mut byte = 0u8;
        let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
        let mut message = libc::msghdr {
            msg_name: std::ptr::null_mut(),
            msg_namelen: 0,
            msg_iov: &raw mut data,
            msg_iovlen: 1,
            msg_control: std::ptr::from_mut(self).cast(),
            msg_controllen: self.header.cmsg_len,
            msg_flags: 0,
        };
        retry(|| call(&raw mut message)).map(drop)
    }
}

/// Repeats a system call for as long as signals interrupt it.
fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        match usize::try_from(call()).map_err(|_| io::Error::last_os_error()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
