//! The whole product, through its command line, against real git. Soldiers are shell scripts.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod bases;
mod camps;
mod contract;
mod crashes;
mod diff;
mod docs;
mod encodings;
mod evidence;
mod floods;
mod forecast;
mod fresh_clones;
mod gates;
mod git_locks;
mod golden;
mod gone_bases;
mod half_done;
mod hangs;
mod harnesses;
mod history;
mod hooks;
mod input;
mod landing;
mod landing_hooks;
mod lanes;
mod layers;
mod ledger;
mod lifecycle;
mod locks;
mod many_tasks;
mod model;
mod other_systems;
mod outputs;
mod own_code;
mod proof;
mod prune;
mod pushed_names;
mod queue;
mod recovery;
mod required_review;
mod rules_of_the_base;
mod setup;
mod shapes;
mod shipping;
mod situations;
mod soldiers;
mod stalls;
mod stopping;
mod straying;
mod subfolders;
mod suggestions;
mod teams;
mod unattended;
