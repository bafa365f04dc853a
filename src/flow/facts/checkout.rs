//! A landing that was cut short while it changed the user's checkout.

use anyhow::Result;

use crate::{flow::project::Project, git::Mended, refusal::Refusal, text::count};

/// How many files a warning names at most.
const MOST_NAMED: usize = 20;

/// Finishes or undoes such a landing, and says so. Returns whether there was one.
pub fn mend(project: &Project) -> Result<bool> {
    let progress = &project.progress;
    match project.repo.mend_advance()? {
        None => return Ok(false),
        Some(Mended::Finished { folder }) => progress.note(&format!(
            "a landing was cut short; it is now complete in {}",
            folder.display()
        )),
        Some(Mended::Undone { folder, left }) if left.is_empty() => progress.note(&format!(
            "a landing was cut short; the files in {} are back as they were",
            folder.display()
        )),
        Some(Mended::Undone { folder, left }) => progress.warn(&format!(
            "a landing in {} was cut short and is undone; it left {} that you have changed or staged \
             since, perhaps with a part of that landing: {}",
            folder.display(),
            count(left.len(), "file"),
            left[..left.len().min(MOST_NAMED)].join(", ")
        )),
    }
    Ok(true)
}

/// For the start of any verb. It waits for no landing that is under way, and a failure does not
/// stop the verb. Returns whether it has mended anything.
pub fn mend_if_abandoned(project: &Project) -> bool {
    try_to_mend(project).unwrap_or_else(|error| {
        project.progress.warn(&format!(
            "a landing was cut short, and the checkout cannot be put back yet: {}",
            Refusal::of(&error).in_full()
        ));
        false
    })
}

fn try_to_mend(project: &Project) -> Result<bool> {
    // A soldier has no business in the user's checkout.
    if project.repo.unfinished_advance()?.is_none() || project.calling_task()?.is_some() {
        return Ok(false);
    }
    mend(project)
}
