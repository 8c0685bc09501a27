//! Ways in which Rust reaches a field. See expect_marked_names for the marks.
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::Arc;

pub struct Stats {
    misses: AtomicU32,
    hits: AtomicU64,
    plain: u64,
}

pub struct Pair(u64, AtomicU64);

pub struct Shard<T> {
    id: u64,
    load: T,
}

pub struct Store {
    boxed: Box<Stats>,
    shared: Arc<Stats>,
    each: Vec<Stats>,
    counts: Arc<Vec<AtomicU64>>,
}

#[inline(never)]
pub fn direct(stats: &mut Stats, pair: &Pair, shard: &mut Shard<u32>) {
    stats.hits.fetch_add(1, Relaxed); //~ Stats.hits
    stats.misses.store(2, Relaxed); //~ Stats.misses
    stats.plain = 3; //= Stats.plain
    pair.1.fetch_add(pair.0, Relaxed); //~ Pair.1
    shard.load = shard.id as u32; //= Shard<u32>.load
}

#[inline(never)]
pub fn through_pointers(store: &mut Store, slice: &mut [Stats], index: usize) {
    store.boxed.plain = 4; //= Stats.plain
    store.shared.hits.fetch_add(1, Relaxed); //~ Stats.hits
    store.each[index].plain = 5; //= Stats.plain
    store.counts[index].fetch_add(1, Relaxed); //~ Store.counts[]
    slice[index].plain = 6; //= Stats.plain
}

#[no_mangle]
pub unsafe extern "C" fn run(memory: *mut u8, start: extern "C" fn()) {
    let mut store = Store {
        boxed: Box::from_raw(memory.cast()),
        shared: Arc::from_raw(memory.add(1024).cast()),
        each: Vec::from_raw_parts(memory.add(2048).cast(), 4, 4),
        counts: Arc::new(Vec::from_raw_parts(memory.add(8192).cast(), 4, 4)),
    };
    start();
    direct(
        &mut *memory.add(3072).cast(),
        &*memory.add(4096).cast(),
        &mut *memory.add(5120).cast(),
    );
    let slice = std::slice::from_raw_parts_mut(memory.add(6144).cast(), 4);
    through_pointers(&mut store, slice, usize::from(*memory.add(7168)));
    std::mem::forget(store);
}
