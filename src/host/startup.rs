//! Start-ups of synthetic steps on this machine. Their threads are never real-time.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use super::ffi;
use crate::error::{Error, Result};
use crate::model::{CoreId, StepId};
use crate::tables::{StartupRows, signed};
use crate::trace::Step;

const STACK_BYTES: usize = 64 << 10;
/// A step looks this often whether it must stop.
const SLICE: i64 = 50_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Mode {
    Planned = ffi::HM_STARTUP_PLANNED,
    Dynamic = ffi::HM_STARTUP_DYNAMIC,
    Sequential = ffi::HM_STARTUP_SEQUENTIAL,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Signal {
    Semaphore = ffi::HM_STARTUP_SEMAPHORE,
    Queue = ffi::HM_STARTUP_QUEUE,
    Spin = ffi::HM_STARTUP_SPIN,
}

struct Work<'a> {
    time: i64,
    fails: bool,
    stop: Option<&'a AtomicBool>,
}

/// An `hm_startup` for C. What it points to stays in place when it moves.
pub struct SyntheticStartup<'a> {
    _work: Vec<Work<'a>>,
    _steps: Vec<ffi::hm_step_spec>,
    records: Vec<ffi::hm_step_record>,
    pub(super) spec: ffi::hm_startup,
}

unsafe extern "C" fn perform(context: *mut c_void) -> bool {
    // SAFETY: the context is a `Work`, which nobody changes while the steps run.
    let work = unsafe { &*context.cast::<Work<'_>>() };
    let mut left = work.time;
    while !work.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
        ffi::hm_synthetic_step(left.min(SLICE));
        left -= SLICE;
        if left <= 0 {
            return !work.fails;
        }
    }
    false
}

impl<'a> SyntheticStartup<'a> {
    /// The step `failing` fails at its end, and every step fails once `stop` is set.
    pub fn new(
        cpus: &'a [u32],
        rows: &'a StartupRows,
        (mode, signal): (Mode, Signal),
        failing: Option<StepId>,
        stop: Option<&'a AtomicBool>,
    ) -> Self {
        let each = rows.steps.iter_enumerated();
        let work: Vec<_> =
            each.map(|(at, row)| Work { time: signed(row.time), fails: failing == Some(at), stop }).collect();
        let steps = rows.steps.iter().zip(&work).map(|(row, work)| ffi::hm_step_spec {
            name: ptr::null(),
            body: Some(perform),
            context: ptr::from_ref(work).cast_mut().cast(),
            after: row.after.as_ptr(),
            cores: row.cores.as_ptr(),
            after_count: row.after.len() as u32,
            core_count: row.cores.len() as u32,
            core: row.core,
        });
        let steps: Vec<_> = steps.collect();
        let skipped = |_| ffi::hm_step_record { outcome: ffi::HM_STEP_SKIPPED, core: 0, start: 0, finish: 0 };
        let mut records: Vec<_> = steps.iter().map(skipped).collect();
        let spec = ffi::hm_startup {
            cpus: cpus.as_ptr(),
            steps: steps.as_ptr(),
            sequence: if mode == Mode::Dynamic { &rows.by_urgency } else { &rows.sequence }.as_ptr(),
            records: records.as_mut_ptr(),
            stack_bytes: STACK_BYTES,
            core_count: cpus.len() as u32,
            step_count: steps.len() as u32,
            mode: mode as u32,
            signal: signal as u32,
        };
        Self { _work: work, _steps: steps, records, spec }
    }

    /// Runs the steps with no tasks to follow, and gives those that ran.
    pub fn run(self) -> Result<Vec<Step>> {
        // SAFETY: each pointer in the tables leads to as many elements as its count says, and the
        // threads have ended when the call returns.
        let status = unsafe {
            let mut storage = vec![0u8; ffi::hm_startup_size(&raw const self.spec)];
            ffi::hm_startup_run(&raw const self.spec, storage.as_mut_ptr().cast(), storage.len())
        };
        match status {
            ffi::HM_OK | ffi::HM_UNFINISHED => Ok(self.ran()),
            ffi::HM_REFUSED | ffi::HM_EXHAUSTED => {
                Err(Error::new("cannot start a thread on each core for the steps")
                    .help("check the process's CPUs, and its limits on processes (`ulimit -u`) and memory"))
            }
            _ => Err(Error::new("the runtime cannot run these steps: a count is out of its range")),
        }
    }

    /// The steps that ran, by their starts.
    fn ran(&self) -> Vec<Step> {
        let records =
            self.records.iter().enumerate().filter(|(_, record)| record.outcome != ffi::HM_STEP_SKIPPED);
        let steps = records.map(|(step, record)| Step {
            step: StepId(step),
            core: CoreId(record.core as usize),
            start: record.start.unsigned_abs(),
            finish: record.finish.unsigned_abs(),
            ok: record.outcome == ffi::HM_STEP_DONE,
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|step| (step.start, step.finish));
        steps
    }
}
