//! Fails when the pages in `man/` are stale. With `UPDATE_MAN=1`, it writes them afresh.

use std::path::Path;

use super::{from_help, from_markdown, roff::Page};
use crate::cli::whole_command;

/// These pages of `docs/` are manual pages too.
const TOPICS: [&str; 2] = ["settings", "format"];

fn all_pages(root: &Path) -> Vec<Page> {
    let mut cli = whole_command().disable_help_subcommand(true);
    // This gives each verb its full name and the global options.
    cli.build();
    let mut pages = vec![from_help::top_page(&cli)];
    for verb in cli.get_subcommands() {
        if !verb.is_hide_set() {
            pages.push(from_help::verb_page(verb));
        }
    }
    for topic in TOPICS {
        let markdown = std::fs::read_to_string(root.join(format!("docs/{topic}.md"))).unwrap();
        pages.push(from_markdown::page(&format!("git-vx-{topic}"), &markdown));
    }
    pages
}

#[test]
fn the_manual_pages_are_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = root.join("man");
    let pages = all_pages(root);
    for page in &pages {
        let path = folder.join(&page.file_name);
        if std::env::var_os("UPDATE_MAN").is_some() {
            std::fs::write(&path, &page.text).unwrap();
        }
        // Not `assert_eq`, which would print both pages whole.
        assert!(
            std::fs::read_to_string(&path).unwrap() == page.text,
            "man/{} is stale; run: UPDATE_MAN=1 cargo test manual",
            page.file_name
        );
    }
    let files = folder.read_dir().unwrap().count();
    assert_eq!(files, pages.len(), "man/ has a page for no verb");
}
