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
        let built = rayon::ThreadPoolBuilder::new().build_global();
        built.or_trace("start a pool of threads").is_some()
    })
}
