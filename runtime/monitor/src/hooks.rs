//! The host functions of [`Hook`], which hand each call to the worker of the calling thread.

use std::cell::Cell;

use ferrocl_cpu::escape;
use ferrocl_device::image::Descriptor;
use ferrocl_instrument::protocol::{Hook, Resolved};

use crate::findings::Detail;
use crate::told::{Contents, Row, Told};
use crate::unwritten::{Shadowed, Sources};
use crate::worker::{Verdict, Worker};

thread_local!(static WORKER: Cell<*mut Worker<'static>> = const { Cell::new(std::ptr::null_mut()) });

/// Calls a kernel's entry, with this worker behind the host functions.
///
/// # Safety
/// As for [`follow`](crate::follow).
pub unsafe fn serve(worker: &mut Worker, local: *mut u8, call: &mut dyn FnMut()) {
    worker.objects.move_local_memory(local);
    let counters = local.wrapping_add(worker.monitor.setup.local_bytes).cast::<u64>();
    let running = std::ptr::from_mut(worker);
    // SAFETY: the arena has the counters. Nothing but the host functions uses the worker meanwhile.
    unsafe {
        counters.write_bytes(0, worker.counts.len());
        WORKER.set(running.cast());
        escape::enter(&raw mut (*running).stack, call);
        WORKER.set(std::ptr::null_mut());
        (0..).zip(&mut worker.counts).for_each(|(at, count)| *count += counters.add(at).read());
    }
}

/// The address of a host function of this module, by its whole name.
pub fn lookup(symbol: &str) -> Option<usize> {
    if symbol == ferrocl_ir::abi::ROW_FUNCTION {
        return Some(row as *const u8 as usize);
    }
    let address = match Hook::find(symbol)? {
        Hook::Stray => stray as *const u8,
        Hook::Misaligned => misaligned as *const u8,
        Hook::Fault => fault as *const u8,
        Hook::Unset => unset as *const u8,
        Hook::Parted => parted as *const u8,
        Hook::Stop => stop as *const u8,
        Hook::Resolve => resolve as *const u8,
        Hook::Access => access as *const u8,
        Hook::Write => write as *const u8,
        Hook::Fill => fill as *const u8,
        Hook::Copy => copy as *const u8,
        Hook::Pixel => pixel as *const u8,
        Hook::Release => release as *const u8,
        Hook::Acquire => acquire as *const u8,
        Hook::Fence => fence as *const u8,
        Hook::Meet => meet as *const u8,
        Hook::Repeat => repeat as *const u8,
        Hook::Pass => pass as *const u8,
        Hook::Arrive => arrive as *const u8,
        Hook::Resume => resume as *const u8,
    };
    Some(address as usize)
}

/// Defines functions that only a kernel under [`serve`] may call, with operands as [`Hook`] says.
macro_rules! hooks {
    ($(fn $name:ident($worker:ident $(, $operand:ident: $ty:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        unsafe extern "C" fn $name($($operand: $ty),*) $(-> $result)? {
            // SAFETY: `serve` has set the worker, and does not use it until the kernel returns.
            let $worker = unsafe { &mut *WORKER.get() };
            $body
        }
    )*};
}

/// # Safety
/// It is called from a host function, with nothing left to drop.
unsafe fn obey(verdict: Verdict, worker: &Worker) {
    if verdict == Verdict::Leave {
        // SAFETY: the kernel runs under `serve`, which stored the stack.
        unsafe { escape::leave(worker.stack) }
    }
}

hooks! {
    fn stray(worker, tag: u64, offset: u64, bytes: u64, x: u64, y: u64, z: u64) {
        // SAFETY: this frame owns nothing.
        unsafe { obey(worker.stray(tag, offset, bytes, [x, y, z]), worker) };
    }

    fn misaligned(worker, tag: u64, offset: u64, alignment: u64, x: u64, y: u64, z: u64) {
        worker.misaligned(tag, offset, alignment, [x, y, z]);
    }

    fn fault(worker, site: usize, a: u64, b: u64, x: u64, y: u64, z: u64) {
        worker.fault(site, [a, b], [x, y, z]);
    }

    fn unset(
        worker, item: u64, site: usize, variables: u64, reads: u64, address: usize, low: u64, high: u64
    ) {
        let shadow = u128::from(high) << 64 | u128::from(low);
        worker.follower(item).value(site, Sources { variables, reads }, address, shadow);
    }

    fn parted(worker, site: usize, x: u64, y: u64, z: u64) {
        worker.note(site, [x, y, z], Detail::PartedSubGroup);
    }

    fn stop(worker, site: usize, x: u64, y: u64, z: u64) {
        if !worker.monitor.setup.stop.has_given_up() {
            worker.note(site, [x, y, z], Detail::Stopped);
        }
        // SAFETY: this frame owns nothing.
        unsafe { obey(Verdict::Leave, worker) };
    }

    fn resolve(worker, address: usize) -> *const Resolved {
        worker.objects.resolve(address)
    }

    fn access(worker, item: u64, tag: u64, address: u64, offset: u64) -> u64 {
        let operands = &[item, tag, address, offset];
        // SAFETY: the kernel is about to make the access.
        unsafe { worker.row(Row { operands, lanes: 1, mask: 1, stride: -1 })[0] }
    }

    fn write(worker, item: u64, tag: u64, address: u64, offset: u64, low: u64, high: u64) {
        let operands = &[item, tag, address, offset, low, high];
        // SAFETY: the kernel is about to make the access.
        unsafe { worker.row(Row { operands, lanes: 1, mask: 1, stride: -1 }) };
    }

    fn row(worker, table: *const u64, count: usize, lanes: usize, mask: u64, stride: i64) -> *const u64 {
        // SAFETY: the table has each operand for each lane, and the kernel is about to make the accesses.
        unsafe {
            let operands = std::slice::from_raw_parts(table, count * lanes);
            worker.row(Row { operands, lanes, mask, stride }).as_ptr()
        }
    }

    fn fill(worker, item: u64, tag: u64, address: *mut u8, offset: u64, bytes: usize, byte: u64) {
        let contents = byte.try_into().map_or(Contents::Unknown, Contents::Repeated);
        worker.trace(Told { tag, address, offset, bytes });
        // SAFETY: the kernel is about to make the access.
        unsafe { worker.access(item, Told { tag, address, offset, bytes }, contents) };
    }

    fn copy(
        worker, item: u64, tag: u64, address: *mut u8, offset: u64, bytes: usize,
        source_tag: u64, source: *mut u8, source_offset: u64, shadow: *mut u8, variables: u64, reads: u64
    ) {
        let from = Told { tag: source_tag, address: source, offset: source_offset, bytes };
        let shadowed = match variables | reads {
            _ if shadow.is_null() => Shadowed::Neither,
            0 => Shadowed::Destination(shadow),
            _ => Shadowed::Source(shadow, Sources { variables, reads }),
        };
        // SAFETY: the kernel is about to make the copy, and a shadow has its variable's size.
        unsafe { worker.copy(item, Told { tag, address, offset, bytes }, from, shadowed) };
    }

    fn pixel(worker, tag: u64, image: &Descriptor, sampler: u64, form: u64, both: u64, z: u64) {
        if let Some(tracer) = &mut worker.tracer {
            tracer.pixel(tag, image, sampler, form, [both, both >> 32, z].map(|bits| bits as u32));
        }
    }

    fn release(worker, item: u64) {
        let local = worker.enter(item);
        worker.order.release(local);
    }

    fn acquire(worker, item: u64) {
        let local = worker.enter(item);
        worker.order.acquire(local);
    }

    fn fence(worker, item: u64, flags: u64) {
        let local = worker.enter(item);
        worker.order.fence(local, flags);
    }

    fn meet(worker, item: u64, flags: u64) {
        let local = worker.enter(item);
        worker.order.sub_group_barrier(local, flags);
    }

    fn repeat(worker, item: u64) {
        let local = worker.enter(item);
        worker.order.repeat(local);
    }

    fn pass(worker, item: u64, flags: u64) {
        worker.enter(item);
        worker.order.barrier(flags);
    }

    fn arrive(worker, item: u64, site: usize, flags: u64) {
        worker.arrive(item, site, flags);
    }

    fn resume(worker, local: u64) {
        // SAFETY: this frame owns nothing.
        unsafe { obey(worker.resume(local), worker) };
    }
}
