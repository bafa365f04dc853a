//! Finds tasks that wait for each other.

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unvisited,
    OnPath,
    /// No cycle can be reached from it.
    Cleared,
}

/// One task on the path of the search.
struct Visit {
    task: usize,
    /// How many of the tasks that it waits for have been followed.
    followed: usize,
}

/// Tasks are numbered from 0, and `waits_for[n]` lists those that task `n` waits for. A cycle is
/// returned with its first task repeated at its end.
///
/// This is a depth-first search: a task that is met again while it is still on the path closes a
/// cycle. It does not recurse, since a chain may be as long as the plan.
pub fn find(waits_for: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut marks = vec![Mark::Unvisited; waits_for.len()];
    for task in 0..waits_for.len() {
        let mut path = vec![Visit { task, followed: 0 }];
        while let Some(visit) = path.last_mut() {
            marks[visit.task] = Mark::OnPath;
            let Some(&task) = waits_for[visit.task].get(visit.followed) else {
                marks[visit.task] = Mark::Cleared;
                path.pop();
                continue;
            };
            visit.followed += 1;
            match marks[task] {
                Mark::Unvisited => path.push(Visit { task, followed: 0 }),
                Mark::OnPath => return Some(cycle_through(task, &path)),
                Mark::Cleared => {}
            }
        }
    }
    None
}

fn cycle_through(first: usize, path: &[Visit]) -> Vec<usize> {
    path.iter()
        .map(|visit| visit.task)
        .skip_while(|task| *task != first)
        .chain([first])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_ways_to_the_same_task_are_no_cycle() {
        assert_eq!(find(&[]), None);
        assert_eq!(find(&[vec![1, 2], vec![3], vec![3, 3], vec![]]), None);
    }

    #[test]
    fn a_cycle_is_given_without_the_tasks_that_only_lead_to_it() {
        assert_eq!(find(&[vec![0]]), Some(vec![0, 0]));
        let waits_for = [vec![], vec![2], vec![0, 3], vec![2]];
        assert_eq!(find(&waits_for), Some(vec![2, 3, 2]));
    }

    #[test]
    fn a_chain_as_long_as_the_largest_plan_is_followed_to_its_end() {
        let length = crate::config::plan::size::MOST_TASKS;
        // Each link is doubled, so a search that forgot what it had cleared would never end.
        let mut chain: Vec<_> = (1..length).map(|next| vec![next, next]).collect();
        chain.push(Vec::new());
        assert_eq!(find(&chain), None);

        chain[length - 1].push(0);
        assert_eq!(find(&chain).unwrap().len(), length + 1);
    }
}
