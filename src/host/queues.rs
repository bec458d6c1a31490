//! A run's queues, and a thread that stands in for each consumer outside the model.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::ffi;
use crate::error::{Error, Result};
use crate::tables::QueueRow;
use crate::time::Ns;
use crate::trace::QueueTotals;

/// The stand-in sleeps for this part of its stall, which leaves the rest for being kept waiting.
const NAPS_IN_A_STALL: u32 = 4;
const LONGEST_NAP: Duration = Duration::from_millis(100);

/// An empty queue for the executive. It must outlive the executive's threads.
pub struct Queue {
    handle: Box<ffi::QueueHandle>,
    stand_in: Option<JoinHandle<Seen>>,
    stop: Arc<AtomicBool>,
    _storage: Vec<u8>,
}

/// What the stand-in found.
#[derive(Default)]
struct Seen {
    longest_stall: Duration,
    torn: u64,
}

impl Queue {
    /// `storage` has the size that the runtime asks for.
    pub fn new(row: &QueueRow, mut storage: Vec<u8>) -> Result<Self> {
        let mut handle = Box::new([0; _]);
        let mut consumer = [0; _];
        // SAFETY: the handles are large enough, and `storage` is kept for as long as they are used.
        let made = unsafe {
            ffi::hm_queue_init(&mut handle, &row.spec, storage.as_mut_ptr().cast(), storage.len()) == ffi::OK
                && (row.stall.is_none() || ffi::hm_consumer_join(&mut consumer, &handle, 0) == ffi::OK)
        };
        if !made {
            return Err(Error::new("the runtime cannot make one of the model's queues"));
        }
        let stop = Arc::new(AtomicBool::new(false));
        let stand_in = row.stall.map(|stall| {
            let (stop, words) = (stop.clone(), row.spec.size as usize / size_of::<usize>());
            thread::Builder::new().spawn(move || consume(consumer, words, Duration::from_nanos(stall), &stop))
        });
        let stand_in =
            stand_in.transpose().map_err(|_| Error::new("cannot start a thread to empty a queue"))?;
        Ok(Self { handle, stand_in, stop, _storage: storage })
    }

    pub fn as_ptr(&self) -> *mut c_void {
        self.handle.as_ptr().cast_mut().cast()
    }

    /// Ends the stand-in. `at` is the queue's place in the model.
    pub fn finish(&mut self, at: usize) -> QueueTotals {
        self.stop.store(true, Ordering::Relaxed);
        let seen = self.stand_in.take().map(|thread| {
            thread.thread().unpark();
            thread.join().unwrap_or_default()
        });
        QueueTotals {
            queue: at,
            // SAFETY: the queue was made in `new`, and its storage is still here.
            dropped: unsafe { ffi::hm_queue_dropped(&self.handle) },
            torn: seen.as_ref().map_or(0, |seen| seen.torn),
            longest_stall: seen.map(|seen| seen.longest_stall.as_nanos().try_into().unwrap_or(Ns::MAX)),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.finish(0);
    }
}

/// Empties the queue again and again. No message waits longer than from the start of one round
/// to the end of the next.
fn consume(mut consumer: ffi::QueueHandle, words: usize, stall: Duration, stop: &AtomicBool) -> Seen {
    let (mut seen, mut message) = (Seen::default(), vec![0usize; words]);
    let mut previous = Instant::now();
    loop {
        let (last, start) = (stop.load(Ordering::Relaxed), Instant::now());
        // SAFETY: the consumer has joined, `message` has the queue's size, and the queue outlives this thread.
        while unsafe { ffi::hm_queue_pop(&mut consumer, message.as_mut_ptr().cast(), 0) } == ffi::OK {
            seen.torn += u64::from(!is_whole(&message));
        }
        seen.longest_stall = seen.longest_stall.max(std::mem::replace(&mut previous, start).elapsed());
        if last {
            return seen;
        }
        thread::park_timeout((stall / NAPS_IN_A_STALL).min(LONGEST_NAP));
    }
}

/// Whether it is one of the values that runtime/rig/payload.h describes.
fn is_whole(words: &[usize]) -> bool {
    words.iter().enumerate().all(|(at, &word)| word == words[0].wrapping_mul(2 * at + 1))
}
