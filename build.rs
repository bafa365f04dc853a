//! Links an optimised build for Linux at a fixed address.
//!
//! Otherwise the loader rewrites thousands of pointers at every start, about a tenth of the time of
//! `git vx status`. The price is that the program's own code is not placed at random. Its heap, its
//! stack and the system's libraries still are.

fn main() {
    let setting = |name| std::env::var(name).unwrap_or_default();
    let is_for_glibc =
        setting("CARGO_CFG_TARGET_OS") == "linux" && setting("CARGO_CFG_TARGET_ENV") == "gnu";
    // A static build has flags of its own for this.
    let is_static = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if setting("PROFILE") == "release" && is_for_glibc && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
