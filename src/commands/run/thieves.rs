//! Asks the kernel who takes time from a run's threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::host::kernel::{INTERVAL, Recorder};
use crate::watch::{Thief, Thieves};

/// Ends the recording, even if the run panics.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Gives none if they are not wanted, without the rights for tracepoints, or if records were lost.
pub fn during<T>(is_wanted: bool, run: impl FnOnce() -> T) -> (T, Option<Vec<Thief>>) {
    let Some(mut recorder) = is_wanted.then(Recorder::of_own_process).flatten() else { return (run(), None) };
    let is_over = &AtomicBool::new(false);
    thread::scope(|scope| {
        let reader = thread::Builder::new().spawn_scoped(scope, move || {
            let mut thieves = Thieves::new(recorder.source);
            while !is_over.load(Ordering::Relaxed) {
                recorder.poll(false, |record| thieves.add(record));
                thread::sleep(4 * INTERVAL);
            }
            recorder.poll(true, |record| thieves.add(record));
            recorder.close();
            thieves.finish()
        });
        let stop = Stop(is_over);
        let outcome = run();
        drop(stop);
        (outcome, reader.ok().and_then(|reader| reader.join().ok()?))
    })
}
