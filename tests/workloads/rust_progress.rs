//! Two stages of a pipeline count their progress in one struct behind an Arc.
mod workload;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;

#[derive(Default)]
#[repr(C, align(64))]
struct Progress {
    parsed: AtomicU64,
    #[cfg(twin)]
    _gap: [u64; 7],
    indexed: AtomicU64,
}

impl Progress {
    fn parse(&self) -> u64 {
        let mut documents = 0;
        while workload::running() {
            self.parsed.fetch_add(1, Relaxed);
            documents += 1;
        }
        documents
    }
}

fn index(progress: &Progress) -> u64 {
    let mut batches = 0;
    while workload::running() {
        progress.indexed.fetch_add(10, Relaxed);
        batches += 1;
    }
    batches
}

fn main() {
    let progress = Arc::new(Progress::default());
    let shared = Arc::clone(&progress);
    let (documents, batches) = workload::race(|| progress.parse(), move || index(&shared));
    assert_eq!(progress.parsed.load(Relaxed), documents);
    assert_eq!(progress.indexed.load(Relaxed), 10 * batches);
}
