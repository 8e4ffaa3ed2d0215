//! The host functions of [`Hook`], which hand each call to the worker of the calling thread.

use std::cell::Cell;

use ferrocl_instrument::protocol::{Hook, Resolved};

use crate::escape;
use crate::findings::Detail;
use crate::worker::{Contents, Told, Verdict, Worker};

thread_local!(static WORKER: Cell<*mut Worker<'static>> = const { Cell::new(std::ptr::null_mut()) });

/// Calls a kernel's entry, with this worker behind the host functions.
///
/// # Safety
/// As for [`Monitor::follow`](crate::Monitor::follow).
pub unsafe fn serve(worker: &mut Worker, local: *mut u8, call: &mut dyn FnMut()) {
    worker.objects.move_local_memory(local.addr());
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
    let address = match Hook::find(symbol)? {
        Hook::Stray => stray as *const u8,
        Hook::Parted => parted as *const u8,
        Hook::Stop => stop as *const u8,
        Hook::Resolve => resolve as *const u8,
        Hook::Access => access as *const u8,
        Hook::Write => write as *const u8,
        Hook::Fill => fill as *const u8,
        Hook::Copy => copy as *const u8,
        Hook::Release => release as *const u8,
        Hook::Acquire => acquire as *const u8,
        Hook::Fence => fence as *const u8,
        Hook::Meet => meet as *const u8,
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

    fn access(worker, item: u64, tag: u64, address: *mut u8, offset: u64) {
        let told = Told { tag, address, offset, bytes: worker.site_bytes(tag) };
        // SAFETY: the kernel is about to make the access.
        unsafe { worker.access(item, told, Contents::Unknown) };
    }

    fn write(worker, item: u64, tag: u64, address: *mut u8, offset: u64, low: u64, high: u64) {
        let (told, words) = (Told { tag, address, offset, bytes: worker.site_bytes(tag) }, [low, high]);
        // SAFETY: the kernel is about to make the access, which is no larger than the words.
        unsafe { worker.access(item, told, Contents::Bytes(words.as_ptr().cast())) };
    }

    fn fill(worker, item: u64, tag: u64, address: *mut u8, offset: u64, bytes: usize, byte: u64) {
        let contents = byte.try_into().map_or(Contents::Unknown, Contents::Repeated);
        // SAFETY: the kernel is about to make the access.
        unsafe { worker.access(item, Told { tag, address, offset, bytes }, contents) };
    }

    fn copy(
        worker, item: u64, tag: u64, address: *mut u8, offset: u64, bytes: usize,
        source_tag: u64, source: *mut u8, source_offset: u64
    ) {
        let from = Told { tag: source_tag, address: source, offset: source_offset, bytes };
        // SAFETY: the kernel is about to make the copy.
        unsafe { worker.copy(item, Told { tag, address, offset, bytes }, from) };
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
