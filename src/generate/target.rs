//! What differs between the systems that a program is generated for.

use super::runtime;
use crate::model::{Model, Task};
use crate::platform::Platform;
use crate::time::Ns;

/// The first is the default.
pub const TARGETS: &[Target] = &[LINUX, FREERTOS, BARE_METAL];

/// Paths, each with its text.
pub type Sources = &'static [(&'static str, &'static str)];

pub(super) const RUN_H: (&str, &str) = ("app/run.h", include_str!("run.h"));
const BOARD_MAIN: (&str, &str) = ("main.c", include_str!("firmware/main.c"));
const ARGUMENTS_H: (&str, &str) = ("arguments.h", include_str!("arguments.h"));
const ARGUMENTS_C: (&str, &str) = ("arguments.c", include_str!("arguments.c"));

pub struct Target {
    /// The value of `--target`, and the name of its port.
    pub name: &'static str,
    /// How many priority levels it can give a model, if the platform does not say.
    pub(super) levels: Option<usize>,
    /// The tick to assume if it has no profile. None: it is the system that the tool measures.
    pub unmeasured_tick: Option<Ns>,
    /// For a task that gives no `stack`.
    pub(super) stack_bytes: u64,
    /// Each resource's buffers begin at a multiple of this. 0 leaves it to their type.
    pub(super) cache_line: u32,
    /// A task's ring holds the events of this much time, within the least and the most events.
    pub(super) ring_span: Ns,
    pub(super) ring_events: (u64, u64),
    /// Whether its projects need runtime/boards.
    pub(super) has_boards: bool,
    /// Whether it has a kernel, and so a port.
    pub has_threads: bool,
    /// What its own source files begin with, so that any build can compile them.
    pub(super) prelude: &'static str,
    /// CMake commands that link the executable `app` to the system's libraries.
    pub(super) libraries: &'static str,
    /// Files for generated/: those that define `app_run()`, and those that a project's `main()` adds.
    pub(super) run: Sources,
    pub(super) main: Sources,
    /// How to build and run the project in the folder `{}`.
    pub next: &'static str,
}

const LINUX: Target = Target {
    name: "linux",
    // The watchdog has the highest of the 99.
    levels: Some(98),
    unmeasured_tick: None,
    stack_bytes: 256 << 10,
    cache_line: 64,
    ring_span: 500_000_000,
    ring_events: (1 << 8, 1 << 16),
    has_boards: false,
    has_threads: true,
    prelude: "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n",
    libraries: "find_package(Threads REQUIRED)
target_link_libraries(app PRIVATE Threads::Threads m)
# So that no frame, however large, jumps over the guard below its stack.
include(CheckCCompilerFlag)
check_c_compiler_flag(-fstack-clash-protection probes_stack)
target_compile_options(app PRIVATE $<$<BOOL:${probes_stack}>:-fstack-clash-protection>)",
    run: &[
        RUN_H,
        ("run.c", include_str!("linux/run.c")),
        ("interrupted.h", include_str!("linux/interrupted.h")),
        ("placement.h", include_str!("linux/placement.h")),
    ],
    main: &[("main.c", include_str!("linux/main.c")), ARGUMENTS_C, ARGUMENTS_H],
    next: "cmake -S {} -B {}/build && cmake --build {}/build\n{}/build/app --duration 5s --trace run.jsonl",
};

const FREERTOS: Target = Target {
    name: "freertos",
    // The included board has 31, and the watchdog the highest.
    levels: Some(30),
    unmeasured_tick: Some(1_000_000),
    stack_bytes: 4 << 10,
    cache_line: 0,
    ring_span: 100_000_000,
    ring_events: (1 << 4, 1 << 12),
    has_boards: true,
    has_threads: true,
    prelude: "",
    libraries: "target_link_libraries(app PRIVATE m)",
    run: &[RUN_H, ("run.c", include_str!("freertos/run.c"))],
    main: &[BOARD_MAIN, ("start.h", include_str!("freertos/start.h"))],
    next: "cmake -S {} -B {}/build --toolchain hemiola/boards/an521/toolchain.cmake -DFREERTOS_KERNEL_PATH=KERNEL
cmake --build {}/build
bash {}/hemiola/boards/an521/run {}/build/app --duration 1s --trace - > run.log",
};

const BARE_METAL: Target = Target {
    name: "bare-metal",
    // The included board has that many lines.
    levels: Some(16),
    // Its alarm is a hardware timer.
    unmeasured_tick: Some(1000),
    has_threads: false,
    run: &[RUN_H],
    main: &[BOARD_MAIN, ("start.h", include_str!("firmware/start.h"))],
    next: "cmake -S {} -B {}/build --toolchain hemiola/boards/an521/toolchain.cmake
cmake --build {}/build
bash {}/hemiola/boards/an521/run {}/build/app --duration 1s --trace - > run.log",
    ..FREERTOS
};

impl Target {
    /// Whether handlers run in interrupts, and not as threads. Its port says so.
    pub(super) fn has_interrupts(&self) -> bool {
        let capabilities = || runtime::text(&format!("port/{}/include/hemiola/capabilities.h", self.name));
        !self.has_threads || capabilities().contains("#define HM_HAS_INTERRUPTS 1")
    }

    /// `platform`, with this system's limits where it has none of its own.
    pub fn narrow(&self, platform: Platform) -> Platform {
        Platform { priority_levels: platform.priority_levels.or(self.levels), ..platform }
    }

    /// The stack of the thread of `task`. That of one which runs in an interrupt does next to nothing.
    pub(super) fn stack_of(&self, task: &Task) -> u64 {
        if task.is_handler() && self.has_interrupts() { 512 } else { task.stack.unwrap_or(self.stack_bytes) }
    }

    /// The stacks of all tasks and their workers.
    pub fn stacks(&self, model: &Model) -> u64 {
        let threads = |task: &Task| 1 + task.pool().map_or(0, |pool| pool.cores.len() as u64);
        model.tasks.iter().map(|task| self.stack_of(task) * threads(task)).sum()
    }

    /// How many events a task's ring holds. `measured` is what `run` would give it.
    pub(super) fn ring(&self, period: Ns, events_in_a_job: u64, measured: u32) -> u64 {
        let own = self.ring_span.div_ceil(period).saturating_mul(events_in_a_job);
        let wanted = own.saturating_add(u64::from(measured) / 4);
        wanted.clamp(self.ring_events.0, self.ring_events.1).next_power_of_two()
    }
}
