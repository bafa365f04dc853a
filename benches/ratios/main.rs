//! `cargo bench [GROUP]...` prints the table of `docs/performance.md`.
//!
//! Whole processes are timed, in turn with what they are compared to, so that both meet the same
//! machine. F is the time of `git rev-parse HEAD`.

#[macro_use]
#[path = "../../tests/support/mod.rs"]
mod support;

#[path = "../../tests/real/outside.rs"]
mod outside;

mod agents;
mod camps;
mod fixtures;
mod growth;
mod land_all;
mod ledger;
mod released;
mod runners;
mod table;
mod timing;
mod turns;

const GROUPS: &[(&str, fn())] = &[
    ("ledger", ledger::sizes),
    ("writers", ledger::writers),
    ("land", camps::land),
    ("land-all", land_all::growth),
    ("dispatch", camps::dispatch),
    ("agents", agents::first_tool_call),
    ("hooks", camps::hooks),
    ("wait", runners::wait),
    ("memory", runners::memory),
    ("turns", turns::sizes),
    ("growth", growth::all),
    ("released", released::compare),
];

fn main() {
    // Cargo adds `--bench` to the arguments.
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    table::head();
    for (name, measure) in GROUPS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            measure();
        }
    }
}
