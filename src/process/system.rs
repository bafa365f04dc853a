//! Which system this is. Tests on Linux can choose the code for the others, and so run it.

use std::sync::LazyLock;

/// Set to any value, it makes git vx do without what only Linux has.
const NOT_LINUX: &str = "VEXILLUM_TEST_NOT_LINUX";

/// Whether there are `/proc`, the adoption of orphans, and news of a file that is still open.
pub fn is_linux() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| cfg!(target_os = "linux") && std::env::var_os(NOT_LINUX).is_none());
    *ANSWER
}
