//! What must not get into a commit message or a pull request.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{
    flow::project::Project,
    task::Task,
    text::{printable, secret},
};

/// A shorter line of the prompt could turn up in an agent's text by chance.
const SHORTEST_QUOTATION: usize = 24;

pub struct Privacy {
    prompt: String,
    /// Local folders, each before any folder that holds it.
    folders: Vec<String>,
}

impl Privacy {
    pub fn of(project: &Project, task: &Task) -> Result<Self> {
        // In reverse, `camp-10` comes before `camp-1`, which its name begins with.
        let camps = project.pool.camps().into_iter().rev();
        let mut folders: Vec<PathBuf> = camps.map(|camp| camp.path).collect();
        folders.push(project.paths.camps());
        folders.push(project.repo.root().to_owned());
        folders.push(project.paths.home().to_owned());
        folders.extend(project.environment().home_folder());
        folders.retain(|folder| folder != Path::new("/"));
        Ok(Self {
            prompt: project.ledger.text(&task.order.prompt)?,
            folders: folders
                .iter()
                .map(|folder| folder.display().to_string())
                .collect(),
        })
    }

    /// Whether an agent's text can be used: it says something, and does not quote the prompt.
    pub fn allows(&self, text: &str) -> bool {
        let text = folded(text);
        let is_quoted = |line: String| line.len() >= SHORTEST_QUOTATION && text.contains(&line);
        !text.is_empty() && !self.prompt.lines().map(folded).any(is_quoted)
    }

    /// Whether `line` is only a piece of the prompt, as the title that a soldier is shown may be.
    pub fn is_in_prompt(&self, line: &str) -> bool {
        folded(&self.prompt).contains(&folded(line))
    }

    /// Without local paths and secrets.
    pub fn clean(&self, text: &str) -> String {
        let mut text = printable(text).into_owned();
        for folder in &self.folders {
            text = text.replace(&format!("{folder}/"), "").replace(folder, ".");
        }
        secret::mask(&text).to_string()
    }
}

/// Without the differences that an agent makes as it echoes a text: letter case, spacing and the
/// mark at the end.
fn folded(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    let line = words.join(" ").to_lowercase();
    line.trim_end_matches(['…', '.', '!', '?']).to_owned()
}
