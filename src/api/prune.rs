//! `prune`, and the hidden verb by which it runs by itself.

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::{
    Commander,
    answer::{Answer, Salvaged},
};
use crate::{
    flow::{
        prune::{self, Item, PruneOptions, Target},
        run::queue,
    },
    refusal::Code,
    text::{Size, count},
};

/// What `prune` has removed, or in a dry run would remove.
#[derive(Serialize)]
pub struct Pruned {
    #[serde(serialize_with = "each_item")]
    pub removed: Vec<Item>,
    pub bytes: Size,
    #[serde(flatten)]
    pub salvaged: Salvaged,
    pub dry_run: bool,
}

fn each_item<S: Serializer>(items: &[Item], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(items.iter().map(|item| {
        let (path, reference, commit) = match &item.target {
            Target::Path(path) => (Some(path), None, None),
            Target::Camp(camp) => (Some(&camp.path), None, None),
            Target::Ref(name, commit) => (None, Some(name), Some(commit)),
        };
        json!({
            "kind": item.sort,
            "task": item.task,
            "path": path.map(|path| path.to_string_lossy()),
            "ref": reference,
            "commit": commit,
            "bytes": item.size,
        })
    }))
}

impl Commander {
    /// It is refused if anything could not be removed.
    pub fn prune(&self, options: PruneOptions) -> Result<Answer<Pruned>> {
        queue::refuse_in_camp(&self.project)?;
        let pruning = prune::prune(&self.project, options)?;
        let refusal = match pruning.failures.len() {
            0 => None,
            failures => Some(
                Code::Failed
                    .because(format!("could not remove {}", count(failures, "thing")))
                    .evidence(&pruning.failures),
            ),
        };
        let pruned = Pruned {
            bytes: pruning.removed.iter().map(|item| item.size).sum(),
            removed: pruning.removed,
            salvaged: Salvaged::of(&pruning.salvages),
            dry_run: options.dry_run,
        };
        Ok(self.answer(pruned, refusal))
    }

    pub fn upkeep(&self) -> Result<()> {
        prune::by_itself(&self.project)
    }
}
