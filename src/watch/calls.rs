//! What a system call waits for.

use clap::ValueEnum;

/// Whose numbers of system calls a trace has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Architecture {
    #[value(name = "x86_64")]
    X86_64,
    X86,
    Aarch64,
    Arm,
    Riscv64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub name: &'static str,
    pub waits: Waits,
    /// The file descriptor or the address, if it has one.
    pub object: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    Until,
    For,
    Lock,
    /// It lets go of what another may wait for.
    Unlock,
    /// On a condition variable, a semaphore or the like.
    Futex,
    Input,
    Poll,
    Signal,
    Yield,
    /// It may block, but is not made to.
    Other,
}

impl Architecture {
    /// `None` for this machine's.
    pub fn call(this: Option<Self>, number: i64, arguments: [u64; 3]) -> Call {
        let name = usize::try_from(number).ok().and_then(|number| match this {
            None => syscalls::Sysno::new(number).map(|call| call.name()),
            Some(Self::X86_64) => syscalls::x86_64::Sysno::new(number).map(|call| call.name()),
            Some(Self::X86) => syscalls::x86::Sysno::new(number).map(|call| call.name()),
            Some(Self::Aarch64) => syscalls::aarch64::Sysno::new(number).map(|call| call.name()),
            Some(Self::Arm) => syscalls::arm::Sysno::new(number).map(|call| call.name()),
            Some(Self::Riscv64) => syscalls::riscv64::Sysno::new(number).map(|call| call.name()),
        });
        Call::new(name.unwrap_or("syscall"), arguments)
    }
}

impl Call {
    /// For a thread that blocked in no call that was seen.
    pub const UNSEEN: Self = Self { name: "", waits: Waits::Other, object: 0 };

    pub fn new(name: &'static str, [first, second, third]: [u64; 3]) -> Self {
        let name = name.trim_end_matches("_time64");
        let descriptor = first & 0xffff_ffff;
        let (waits, object) = match name {
            "clock_nanosleep" if second & 1 != 0 => (Waits::Until, 0),
            "clock_nanosleep" | "nanosleep" => (Waits::For, 0),
            "futex" => (of_futex(second, third as u32), first),
            "futex_wait" => (Waits::Futex, first),
            "read" | "readv" | "recv" | "recvfrom" | "recvmsg" | "recvmmsg" | "mq_timedreceive"
            | "msgrcv" | "accept" | "accept4" | "semop" | "semtimedop" | "io_uring_enter" => {
                (Waits::Input, descriptor)
            }
            "epoll_wait" | "epoll_pwait" | "epoll_pwait2" => (Waits::Poll, descriptor),
            "poll" | "ppoll" | "select" | "_newselect" | "pselect6" => (Waits::Poll, 0),
            "rt_sigtimedwait" | "rt_sigsuspend" | "pause" => (Waits::Signal, 0),
            "sched_yield" => (Waits::Yield, 0),
            "ioctl" => (Waits::Other, descriptor | second << 32),
            "write" | "writev" => (Waits::Other, descriptor),
            _ => (Waits::Other, 0),
        };
        Self { name, waits, object }
    }

    /// Whether both wait for the same thing. A condition variable alternates between two words.
    pub fn is_like(&self, other: &Self) -> bool {
        let apart = if self.waits == Waits::Futex { 4 } else { 0 };
        self.waits == other.waits && self.object.abs_diff(other.object) <= apart && self.name == other.name
    }

    /// Whether what it waited for has come, or its own time limit. Otherwise it failed or was interrupted.
    pub fn succeeded(&self, result: i64) -> bool {
        const INTERRUPTED: [i64; 2] = [-4, -514];
        const TIMED_OUT: i64 = -110;
        const CHANGED: i64 = -11;
        match self.waits {
            Waits::Signal => result >= 0 || self.name != "rt_sigtimedwait" && INTERRUPTED.contains(&result),
            Waits::Futex => result >= 0 || result == TIMED_OUT || result == CHANGED,
            // Nothing to read is the end of the file.
            Waits::Input if self.name.starts_with("re") => result > 0,
            _ => result >= 0 || result == TIMED_OUT,
        }
    }
}

fn of_futex(operation: u64, value: u32) -> Waits {
    // What the mutexes of glibc and of musl hold while they have waiters.
    let is_contended = value == 2 || value == 0x8000_0010;
    match operation & 0x7f {
        0 if is_contended => Waits::Lock,
        // FUTEX_LOCK_PI and FUTEX_LOCK_PI2.
        6 | 13 => Waits::Lock,
        // FUTEX_WAIT, FUTEX_WAIT_BITSET and FUTEX_WAIT_REQUEUE_PI.
        0 | 9 | 11 => Waits::Futex,
        // FUTEX_WAKE and FUTEX_UNLOCK_PI.
        1 | 7 => Waits::Unlock,
        _ => Waits::Other,
    }
}
