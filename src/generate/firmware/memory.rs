//! The RAM of the smallest build for the included board. .ci/checks/firmware holds it against the linker's.

use serde::Serialize;

use super::schedule::Schedule;
use super::tables::Plan;
use crate::generate::Design;

pub const MAIN_STACK: u64 = 4096;
/// That of a further core's image on bare metal, which only waits.
pub const WAITING_STACK: u64 = 256;
const WATCHDOG_STACK: u64 = 1024;
/// The board's command line and state, and the C library's.
const BOARD: u64 = 1560;
/// A kernel with no task, each of its priorities, each task's block, and each core's idle stack.
const KERNEL: u64 = 190;
const PRIORITY: u64 = 20;
const BLOCK: [u64; 2] = [84, 104];
const IDLE_STACK: u64 = 512;
/// The priorities of the idle task, the main thread and the watchdog.
pub const OTHER_PRIORITIES: u64 = 3;

/// In bytes, without the variables of the user's code.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ram {
    pub total: u64,
    /// Buffers, messages and private copies.
    pub data: u64,
    pub stacks: u64,
    /// The executive's.
    pub state: u64,
    /// The kernel's, the board's and the C library's.
    pub system: u64,
}

impl Ram {
    pub(super) fn of(design: Design<'_>, schedule: &Schedule, plan: &Plan) -> Self {
        let get = |name| plan.get(name);
        let (has_threads, cores) = (design.target.has_threads, get("CORES"));
        let images = if design.form.has_images { cores } else { 1 };
        let job = 48 + 24 * get("USES_CALLS") + 8 * get("USES_PATTERNS");
        let shared = 40
            + 8 * get("LEVELS")
            + job * get("TASKS")
            + 4 * get("WORDS")
            + 8 * (get("CALLS") + get("FLOW_PINS"))
            + 24 * get("FLOWS")
            + 16 * get("FLOW_SLOTS");
        let own = (12 + 8 * get("USES_FLOW")) * get("ACCESSES")
            + 4 * get("USES_JOB_HOLDS") * get("TASKS")
            + 4 * u64::from(has_threads) * get("LEVELS");
        let state = shared + 12 * get("LEVELS") + (own + 32) * images;
        let mut stacks = schedule.core_stacks.iter().sum::<u64>() + MAIN_STACK;
        let mut system = BOARD * images;
        if has_threads {
            // One kernel has both of the board's cores, whatever the plan uses.
            let (idlers, block) = if images > 1 { (images, BLOCK[0]) } else { (2, BLOCK[1]) };
            let watchdogs = get("USES_CONSUMERS");
            stacks += get("STACK_BYTES") * images
                + MAIN_STACK * (images - 1)
                + WATCHDOG_STACK * watchdogs
                + IDLE_STACK * (idlers + u64::from(cores == 1));
            system += (KERNEL + PRIORITY * (get("CORE_THREADS") + OTHER_PRIORITIES)) * images
                + block * ((get("THREADS") + 1) * images + idlers + watchdogs);
        } else {
            stacks += WAITING_STACK * (images - 1);
        }
        let data = get("DATA_BYTES");
        Self { total: data + stacks + state + system, data, stacks, state, system }
    }
}
