use anyhow::Result;

use super::{arguments::NewTask, context::Context};
use crate::{
    api::{Tasks, WaitFor},
    config::Request,
    view::{Page, inbox},
};

/// Create a task and start it
///
/// The soldier works in the background, in a camp of its own, and sees only what is committed on the base. Beyond
/// soldiers.max_parallel the task waits in the queue. Prints the task's id, or with --race the id of each.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true)))]
#[command(after_long_help = "\
Examples:
  git vx dispatch \"Fix the token refresh\" --check \"cargo test\"
  git vx dispatch --kind scout --profile deep-scout --wait \"Why is startup slow?\"
  git vx dispatch --run ./codemod.sh --land \"Apply the codemod\"
  git vx dispatch --race claude,codex,gemini --land --issue 12")]
pub struct Dispatch {
    /// Wait until it has settled, and exit as `git vx wait` does
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    task: NewTask,
}

impl Dispatch {
    pub fn run(self, context: &Context) -> Result<()> {
        let commander = context.commander()?;
        let request = self.task.request()?;
        if !request.race.is_empty() {
            let then = if self.wait { Then::Wait } else { Then::Return };
            return race(context, &request, then);
        }
        let mut answer = commander.dispatch(&request)?;
        let id = answer.value.task.id;
        if !context.ui.is_json() {
            // A script may want the id while this is still waiting.
            context.ui.print_raw(format!("{id}\n").as_bytes())?;
        }
        if self.wait {
            answer = commander.wait_for(id)?;
        }
        context.print_answer(answer, |view| {
            // Stdout holds only the id. A task that has simply started needs no further word.
            if self.wait || view.task.queued.is_some() {
                context
                    .ui
                    .tell(&inbox::news(std::slice::from_ref(view), context.ui.width()));
            }
            Page::default()
        })
    }
}

#[derive(PartialEq)]
enum Then {
    Wait,
    Return,
}

fn race(context: &Context, request: &Request, then: Then) -> Result<()> {
    let commander = context.commander()?;
    let mut answer = commander.dispatch_race(request)?;
    let ids: Vec<String> = answer
        .value
        .tasks
        .iter()
        .map(|view| view.task.id.to_string())
        .collect();
    if !context.ui.is_json() {
        context.ui.print_raw((ids.join("\n") + "\n").as_bytes())?;
    }
    if then == Then::Wait {
        let awaited = commander.wait(&WaitFor::Tasks(&ids), None)?;
        answer = awaited.map(|it| Tasks { tasks: it.tasks });
    }
    context.print_answer(answer, |Tasks { tasks }| {
        context.ui.tell(&inbox::news(tasks, context.ui.width()));
        Page::default()
    })
}
