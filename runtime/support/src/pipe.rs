//! Pipes: rings of packets with reservations at both ends.

use ferrocl_system::sync::{Mutex, MutexGuard};

/// The reservation that failed: `CLK_NULL_RESERVE_ID`.
const INVALID: u64 = u64::MAX;

#[repr(u32)]
#[cfg_attr(not(test), expect(dead_code, reason = "only kernels name the writing end"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Read,
    Write,
}

/// How far one end has come, in packets since the pipe was made.
#[derive(Debug, Default)]
struct Progress {
    reserved: u64,
    /// What the other end may rely on. It catches up whenever no reservation is open.
    committed: u64,
    open: u64,
}

#[derive(Debug)]
struct Ring {
    ends: [Progress; 2],
    packets: Vec<u8>,
}

/// What a pipe argument points to.
#[derive(Debug)]
pub struct Pipe {
    packet_size: u32,
    capacity: u32,
    ring: Mutex<Ring>,
}

impl Pipe {
    /// An empty pipe, unless a size is zero or there is no memory for it.
    pub fn new(packet_size: u32, capacity: u32) -> Option<Self> {
        let bytes = (packet_size as usize).checked_mul(capacity as usize).filter(|&n| n > 0)?;
        let mut packets = Vec::new();
        packets.try_reserve_exact(bytes).ok()?;
        packets.resize(bytes, 0);
        Some(Self {
            packet_size,
            capacity,
            ring: Mutex::new(Ring { ends: <_>::default(), packets }),
        })
    }

    fn ring(&self) -> MutexGuard<'_, Ring> {
        self.ring.lock()
    }

    pub extern "C" fn capacity(&self) -> u32 {
        self.capacity
    }

    pub(crate) extern "C" fn length(&self) -> u32 {
        let [read, write] = &self.ring().ends;
        (write.committed - read.reserved) as u32
    }

    /// The position of the first of `count` packets that the caller now holds.
    pub(crate) extern "C" fn reserve(&self, end: End, count: u32) -> u64 {
        let [read, write] = &mut self.ring().ends;
        let (limit, own) = match end {
            End::Read => (write.committed, read),
            End::Write => (read.committed + u64::from(self.capacity), write),
        };
        let first = own.reserved;
        if count == 0 || first + u64::from(count) > limit {
            return INVALID;
        }
        own.reserved += u64::from(count);
        own.open += 1;
        first
    }

    pub(crate) extern "C" fn commit(&self, end: End, reservation: u64) {
        let own = &mut self.ring().ends[end as usize];
        if reservation != INVALID && own.open > 0 {
            own.open -= 1;
            if own.open == 0 {
                own.committed = own.reserved;
            }
        }
    }

    /// Reads or writes one packet of a reservation. Gives 0, or -1 if the packet is not held.
    ///
    /// # Safety
    /// `packet` points to `size` bytes, which can be written if `end` is the reading one.
    pub(crate) unsafe extern "C" fn move_packet(
        &self,
        end: End,
        reservation: u64,
        index: u32,
        packet: *mut u8,
        size: u32,
    ) -> i32 {
        let mut ring = self.ring();
        let own = &ring.ends[end as usize];
        let position = reservation.saturating_add(index.into());
        if !(own.committed..own.reserved).contains(&position) {
            return -1;
        }
        let start = (position % u64::from(self.capacity)) as usize * self.packet_size as usize;
        let size = size.min(self.packet_size) as usize;
        let stored = ring.packets[start..start + size].as_mut_ptr();
        let (from, to) = if end == End::Read { (stored, packet) } else { (packet, stored) };
        // SAFETY: both hold `size` bytes, and kernels have no pointers into the ring.
        unsafe { std::ptr::copy_nonoverlapping(from, to, size) };
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_appear_once_every_open_reservation_is_committed() {
        let pipe = Pipe::new(1, 3).unwrap();
        let (first, second) = (pipe.reserve(End::Write, 2), pipe.reserve(End::Write, 1));
        assert_eq!(pipe.reserve(End::Write, 1), INVALID);
        pipe.commit(End::Write, second);
        assert_eq!(pipe.reserve(End::Read, 1), INVALID);
        pipe.commit(End::Write, first);
        assert_eq!(pipe.length(), 3);
        let read = pipe.reserve(End::Read, 1);
        assert_eq!(pipe.reserve(End::Write, 1), INVALID);
        pipe.commit(End::Read, read);
        assert_eq!(pipe.reserve(End::Write, 1), 3);
    }
}
