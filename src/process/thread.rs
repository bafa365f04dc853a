//! Starting threads. Where the user may have no more, the standard library and rayon panic, and
//! these do not.

use std::{
    sync::OnceLock,
    thread::{Builder, JoinHandle, Scope, ScopedJoinHandle},
};

use anyhow::{Context, Result};

use super::OrTrace;

const CANNOT_START: &str = "cannot start a thread";

pub fn start<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    Builder::new().spawn(work).context(CANNOT_START)
}

pub fn start_in<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    Builder::new()
        .spawn_scoped(scope, work)
        .context(CANNOT_START)
}

/// Starts rayon's threads. A parallel iterator may be used only if this is true.
pub fn has_pool() -> bool {
    static HAS_POOL: OnceLock<bool> = OnceLock::new();
    *HAS_POOL.get_or_init(|| {
        grow_heaps_in_large_steps();
        let built = rayon::ThreadPoolBuilder::new().build_global();
        built.or_trace("start a pool of threads").is_some()
    })
}

/// Glibc grows a thread's heap by one page at a time, and each step stalls the other threads. With
/// this, a new heap has room from the start. Memory that is never touched costs nothing.
fn grow_heaps_in_large_steps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and holds the allocator's lock while it changes the setting.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 32 << 20);
    }
}
