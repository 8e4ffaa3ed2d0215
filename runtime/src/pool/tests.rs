//! The pool, with more threads than the machine has cores.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use ferrocl_system::sync::Mutex;

use super::census::Deed;
use super::job::FAN_OUT;
use super::*;

fn pool(threads: usize) -> Pool {
    let mut cores = Cores::allowed();
    cores.threads = threads;
    Pool::new(cores)
}

fn tiles(count: u64) -> Tiles {
    Tiles { count, ..Tiles::default() }
}

fn assert_covered(pool: &Pool, tiles: Tiles) {
    let all = Mutex::new(Vec::new());
    let sum = pool.run(tiles, |chunks| {
        chunks.inspect(|chunk| all.lock().push(chunk.clone())).map(|it| it.end - it.start).sum()
    });
    assert_eq!(sum, Ok(tiles.count));
    let mut all = all.into_inner();
    all.sort_by_key(|chunk| chunk.start);
    assert!(tiles.may_wait || all.iter().all(|it| it.start % tiles.multiple.max(1) == 0));
    let follow =
        |end, chunk: &Range<u64>| (chunk.start == end && !chunk.is_empty()).then_some(chunk.end);
    assert_eq!(all.iter().try_fold(0, follow), Some(tiles.count));
}

#[test]
fn chunks_cover_every_tile_once_while_launches_compete() {
    for threads in [1, 2, 3, 22] {
        let pool = &pool(threads);
        thread::scope(|scope| {
            for seed in 0..3 {
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(seed);
                    for _ in 0..300 {
                        let (count, grain) = (random.u64(..200), random.u64(..9));
                        let (may_wait, spared_threads) = (random.u8(..4) == 0, random.usize(..2));
                        let multiple = [0, 1, 16][random.usize(..3)];
                        let tiles = Tiles { count, grain, multiple, may_wait, spared_threads };
                        assert_covered(pool, tiles);
                    }
                    assert_covered(pool, tiles(u64::MAX));
                });
            }
        });
    }
}

#[test]
fn workers_may_decline_but_lost_tiles_are_an_error() {
    let pool = pool(7);
    let only_owner =
        |chunks: &mut Chunks| if chunks.is_owner() { chunks.flatten().count() as u64 } else { 0 };
    assert_eq!(pool.run(tiles(100), only_owner), Ok(100));
    assert_eq!(pool.run(tiles(100), |_| 0), Err(LostTiles));
    assert_eq!(pool.run(tiles(1), |_| 0), Err(LostTiles));
    let panicking =
        |chunks: &mut Chunks| chunks.flatten().inspect(|&tile| assert_ne!(tile, 99)).sum();
    assert_eq!(pool.run(tiles(100), panicking), Err(LostTiles));
    assert_covered(&pool, tiles(100));
}

/// Runs a body on all threads, each of which has taken its first chunk before any goes on.
fn in_step(pool: &Pool, count: u64, each: impl Fn(Range<u64>, bool) + Sync) -> Arc<Job> {
    let threads = pool.cores().threads;
    let (arrived, started) = (Barrier::new(threads), Barrier::new(threads));
    pool.run_on(threads, tiles(count), &|chunks| {
        arrived.wait();
        each(chunks.next().unwrap(), true);
        started.wait();
        chunks.for_each(|chunk| each(chunk, false));
        0
    })
}

#[test]
fn each_share_goes_to_its_own_worker_whoever_runs_the_command() {
    let pool = Arc::new(pool(9));
    let check = |pool: &Pool| {
        let starts = Mutex::new(BTreeMap::new());
        in_step(pool, 900, |chunk, is_first| {
            starts.lock().extend(is_first.then(|| (pool.0.current().unwrap_or(0), chunk.start)));
        });
        starts.into_inner().into_iter().eq((0..9).map(|worker| (worker, 100 * worker as u64)))
    };
    for worker in [0, 5, 8] {
        assert!(check(&pool));
        let ((tell, told), same) = (mpsc::channel(), pool.clone());
        while pool.idle_workers() < 9 {
            thread::yield_now();
        }
        pool.0.offer(worker, move || {
            let is_right = check(&same);
            same.0.end_job(worker);
            tell.send(is_right).unwrap();
        });
        assert!(told.recv().unwrap());
    }
}

#[test]
fn busy_workers_hold_up_neither_a_launch_nor_the_workers_below_them() {
    let (pool, gate) = (pool(8), Arc::new(Barrier::new(3)));
    for gate in [gate.clone(), gate.clone()] {
        assert!(pool.submit(move || (0..2).for_each(|_| _ = gate.wait())).is_ok());
    }
    gate.wait();
    // Workers 5 to 7 are the children of worker 1, which is in one of the tasks.
    let free = Barrier::new(7);
    let count = |chunks: &mut Chunks| (free.wait(), chunks.flatten().count() as u64).1;
    assert_eq!(pool.run(tiles(800), count), Ok(800));
    gate.wait();
}

#[test]
fn a_worker_that_has_slept_through_many_launches_joins_the_next() {
    let (pool, (tell, told)) = (pool(2), mpsc::channel());
    let workers = pool.0.clone();
    // This stands for the time that the system takes to wake it.
    pool.0.offer(1, move || {
        told.recv().unwrap();
        workers.end_job(1);
    });
    (0..200).for_each(|_| assert_covered(&pool, tiles(8)));
    let both = Barrier::new(2);
    let count = |chunks: &mut Chunks| {
        _ = tell.send(());
        both.wait();
        chunks.flatten().count() as u64
    };
    assert_eq!(pool.run(tiles(8), count), Ok(8));
}

#[test]
fn tasks_wait_for_the_first_free_worker() {
    let (pool, (tell, told)) = (pool(2), mpsc::channel());
    for task in 0..1000 {
        let tell = tell.clone();
        assert!(pool.submit(move || tell.send(task).unwrap()).is_ok());
        assert_covered(&pool, tiles(task % 3));
    }
    assert_eq!(told.iter().take(1000).sum::<u64>(), 999 * 500);
}

#[test]
fn tiles_that_wait_meet_in_launches_that_run_side_by_side() {
    let pool = pool(4);
    let meet = || {
        let all = Barrier::new(4);
        let tiles = Tiles { grain: 1000, may_wait: true, spared_threads: 1, ..tiles(4) };
        pool.run(tiles, |chunks| chunks.inspect(|_| _ = all.wait()).flatten().count() as u64)
    };
    thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| (0..50).for_each(|_| assert_eq!(meet(), Ok(4))));
        }
    });
}

#[test]
fn a_tile_may_wait_for_the_one_before_it() {
    let done = AtomicU64::new(0);
    let chain = |chunks: &mut Chunks| {
        for tile in chunks.flatten() {
            while done.compare_exchange(tile, tile + 1, SeqCst, SeqCst).is_err() {
                thread::yield_now();
            }
        }
        0
    };
    assert_eq!(pool(3).run(Tiles { may_wait: true, ..tiles(100) }, chain), Ok(0));
    assert_eq!(done.into_inner(), 100);
}

/// With `--nocapture`, this prints the table of `docs/internals/scheduler.md`.
#[test]
fn wake_ups_and_shared_writes_grow_with_the_logarithm_of_the_threads() {
    println!(
        "threads, wake-ups, depth, most by one thread, chunks, steals, probes, writers of a word"
    );
    for threads in [2, 16, 64, 256] {
        // Sleeping stands in for work, so that all threads advance side by side on few cores.
        let sleep = |chunk: Range<u64>, _| {
            thread::sleep(Duration::from_micros(200 * (chunk.end - chunk.start)))
        };
        let job = in_step(&pool(threads), 64 * threads as u64, sleep);
        let deeds = job.census.deeds.lock();
        let (mut depths, mut wakes) = (vec![0; threads], vec![0; threads]);
        let (mut writers, mut counts) = (BTreeMap::<_, BTreeSet<_>>::new(), [0; 3]);
        for &(seat, deed) in deeds.iter() {
            match deed {
                Deed::Wake(child) => {
                    (depths[child], wakes[seat]) = (depths[seat] + 1, wakes[seat] + 1)
                }
                Deed::Take(share) => counts[usize::from(share != seat)] += 1,
                Deed::Probe => counts[2] += 1,
                Deed::Count(_) => {}
            }
            if matches!(deed, Deed::Take(_) | Deed::Count(_)) {
                writers.entry(deed).or_default().insert(seat);
            }
        }
        let [chunks, steals, probes] = counts;
        let (all_wakes, most_wakes) = (wakes.iter().sum::<usize>(), *wakes.iter().max().unwrap());
        let depth = depths.into_iter().max().unwrap();
        let writers = writers.values().map(BTreeSet::len).max().unwrap();
        println!(
            "{threads}, {all_wakes}, {depth}, {most_wakes}, {chunks}, {steals}, {probes}, {writers}"
        );
        let logarithm = threads.ilog2() as usize;
        assert_eq!((all_wakes, depth), (threads - 1, logarithm.div_ceil(2)));
        assert!(most_wakes <= FAN_OUT && writers <= 1 + logarithm.max(FAN_OUT));
        assert!(probes <= 2 * logarithm * (threads + steals));
    }
}
