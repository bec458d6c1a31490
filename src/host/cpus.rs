//! The CPUs of the calling thread.
#![allow(unsafe_code)]

use super::ffi;

/// Those that it may use, ascending.
pub fn allowed() -> Vec<u32> {
    let mut cpus = vec![0; 8192];
    // SAFETY: it writes at most `cpus.len()` elements.
    let count = unsafe { ffi::hm_allowed_cpus(cpus.as_mut_ptr(), cpus.len()) };
    cpus.truncate(count);
    cpus
}

/// Moves it onto `cpus`, and says whether the system let it.
pub fn confine(cpus: &[u32]) -> bool {
    // SAFETY: it reads `cpus.len()` elements.
    unsafe { ffi::hm_confine(cpus.as_ptr(), cpus.len()) == ffi::HM_OK }
}
