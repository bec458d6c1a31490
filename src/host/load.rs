//! Background load for the profiler: on each CPU, a thread that writes memory and calls the system.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{cpus, ffi};

const STRETCH: usize = 64 << 10;

#[derive(Default)]
struct Orders {
    pause: AtomicBool,
    stop: AtomicBool,
}

/// It ends when it is dropped.
pub struct Load {
    orders: Arc<Orders>,
    threads: Vec<JoinHandle<()>>,
}

impl Load {
    /// The threads write to this many `bytes` between them.
    pub fn start(cpus: &[u32], bytes: usize) -> Self {
        let orders = Arc::new(Orders::default());
        let share = (bytes / cpus.len().max(1)).max(STRETCH);
        let start = |&cpu| {
            let orders = Arc::clone(&orders);
            thread::spawn(move || work(cpu, share, &orders))
        };
        Self { threads: cpus.iter().map(start).collect(), orders }
    }

    pub fn pause(&self, paused: bool) {
        self.orders.pause.store(paused, Relaxed);
    }
}

fn work(cpu: u32, bytes: usize, orders: &Orders) {
    cpus::confine(&[cpu]);
    // Below the procedures that spin at normal priority, which would otherwise time its turns.
    ffi::hm_set_level(ffi::HM_LEVEL_IDLE);
    let mut memory = vec![0u8; bytes];
    for at in (0..bytes / STRETCH).cycle().take_while(|_| !orders.stop.load(Relaxed)) {
        if orders.pause.load(Relaxed) {
            thread::sleep(Duration::from_millis(10));
        } else {
            std::hint::black_box(&mut memory[at * STRETCH..][..STRETCH]).fill(at as u8);
            _ = std::fs::metadata("/proc/self");
        }
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.orders.stop.store(true, Relaxed);
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
