//! What the Rust workloads share; see workload.h. `--cfg twin` fixes their contention.
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

#[repr(align(64))]
struct Flag(AtomicBool);

static OVER: Flag = Flag(AtomicBool::new(false));

extern "C" {
    fn sched_getaffinity(thread: i32, size: usize, mask: *mut [u64; 16]) -> i32;
    fn sched_setaffinity(thread: i32, size: usize, mask: *const [u64; 16]) -> i32;
}

pub fn running() -> bool {
    !OVER.0.load(Ordering::Relaxed)
}

fn pin(number: usize) {
    let mut allowed = [0u64; 16];
    assert_eq!(unsafe { sched_getaffinity(0, 128, &mut allowed) }, 0);
    let cpus = (0..1024).filter(|cpu| allowed[cpu / 64] >> (cpu % 64) & 1 == 1);
    let cpu = cpus.take(number + 1).last().unwrap();
    let mut chosen = [0u64; 16];
    chosen[cpu / 64] = 1 << (cpu % 64);
    assert_eq!(unsafe { sched_setaffinity(0, 128, &chosen) }, 0);
}

/// Runs the two on a CPU each, prints their rate and returns their counts of operations.
pub fn race(first: impl FnOnce() -> u64 + Send, second: impl FnOnce() -> u64 + Send) -> (u64, u64) {
    let seconds = std::env::args().nth(1).and_then(|text| text.parse().ok());
    let seconds = seconds.expect("give the seconds to run as the one argument");
    let start = Instant::now();
    let counts = thread::scope(|scope| {
        let first = scope.spawn(|| {
            pin(0);
            first()
        });
        let second = scope.spawn(|| {
            pin(1);
            second()
        });
        thread::sleep(Duration::from_secs_f64(seconds));
        OVER.0.store(true, Ordering::Relaxed);
        (first.join().unwrap(), second.join().unwrap())
    });
    let rate = (counts.0 + counts.1) as f64 / start.elapsed().as_secs_f64();
    println!("{:.4} million operations/s", rate / 1e6);
    counts
}
