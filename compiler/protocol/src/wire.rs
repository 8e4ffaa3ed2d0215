//! Messages and connections on Unix sockets. Nothing here raises `SIGPIPE`.
//!
//! The helper's standard input is the control socket, which carries nothing but new connections.
//! On a connection, a message is its length in eight bytes and then its postcard encoding.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const LENGTH_BYTES: usize = size_of::<u64>();

/// The room that one descriptor takes in ancillary data.
const DESCRIPTOR_BYTES: usize = rustix::cmsg_space!(ScmRights(1));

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
        let sent = retry_on_intr(|| net::send(stream, rest, SendFlags::NOSIGNAL))?;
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
    let (descriptors, mut space) = ([theirs.as_fd()], [MaybeUninit::uninit(); DESCRIPTOR_BYTES]);
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
    // A descriptor needs a byte of data to travel with.
    let data = [IoSlice::new(&[0])];
    retry_on_intr(|| net::sendmsg(control, &data, &mut ancillary, SendFlags::NOSIGNAL))?;
    Ok(ours)
}

/// Waits for a connection. It is an error if the other end of the control socket has gone.
pub fn accept(control: &UnixStream) -> io::Result<UnixStream> {
    let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); DESCRIPTOR_BYTES]);
    let (mut data, mut ancillary) =
        ([IoSliceMut::new(&mut byte)], RecvAncillaryBuffer::new(&mut space));
    retry_on_intr(|| net::recvmsg(control, &mut data, &mut ancillary, RecvFlags::CMSG_CLOEXEC))?;
    let descriptor = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok(descriptor.ok_or(io::ErrorKind::UnexpectedEof)?.into())
}
