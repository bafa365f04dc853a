//! State as a replay of events. An event that is invalid at its place has no effect.

use super::{
    Cause, CloneId, EventId, Message, Move, NoticeKind, Order, Run, Sha, Status, Task, TaskId,
    doings::Spending,
    event::{
        Body, Checked, Claimed, Committed, Connected, Decided, Ended, Event, Followed, Landed,
        LaneRecord, Outcome, Prompted, PullRequest, Queued, Reason, Redispatched, Started, Struck,
        Usage, Work,
    },
    following::Following,
    line,
};

/// A damaged event could name turn four billion. No more turns than this are filled in for one.
const MOST_SKIPPED_TURNS: usize = 64;

impl Task {
    /// The task that a note holds, in whatever order its lines stand. None until it has a `created`
    /// event.
    pub fn fold(id: TaskId, note: &[u8]) -> Option<Self> {
        Self::replay(id, note, |_, _| {})
    }

    /// Like `fold`. `observe` sees each event after `created`, with the task as it was before.
    pub(super) fn replay(
        id: TaskId,
        note: &[u8],
        mut observe: impl FnMut(&Self, &Event),
    ) -> Option<Self> {
        let mut task: Option<Self> = None;
        let mut has_missed_something = false;
        for line in line::ordered([note]) {
            let Some(event) = Event::parse(line) else {
                continue;
            };
            has_missed_something |= event.body == Body::Unknown { critical: true };
            if let Some(task) = &mut task {
                observe(task, &event);
                task.apply(event);
                continue;
            }
            let order = match event.body {
                Body::Created(order) => order,
                _ => {
                    // A `created` that cannot be read whole must not hide its task.
                    let Some(outline) = Order::outline(line) else {
                        continue;
                    };
                    has_missed_something = true;
                    Box::new(outline)
                }
            };
            let created = task.insert(Self::new(id, order, event.clone, event.at, event.clock));
            created.owner = event.by;
        }
        let mut task = task?;
        task.read_only = has_missed_something
            || task.order.soldier.harness.description().is_none()
            || matches!(task.reason, Some(Reason::Other(_)));
        Some(task)
    }

    /// The table of transitions: whether `body`, written by `clone`, has any effect now. The first
    /// row that matches decides.
    pub fn accepts(&self, body: &Body, clone: &CloneId) -> bool {
        let is_running = self.status == Status::Running;
        match body {
            Body::Created(_) | Body::Unknown { .. } => false,

            // These are facts about the world outside, so they count even after a strike.
            Body::Landed(_) => !self.is_wholly_landed(),
            Body::Noticed(_) => true,
            Body::Undone(_) => self.landed.is_some(),
            Body::Lane(_) => self.is_lane(),
            Body::Shipped(_) if self.pr.is_some() => true,
            _ if !self.is_open() => false,

            // All that is left to do with a landed task is to strike it.
            Body::Struck(_) => !is_running,
            _ if self.is_wholly_landed() => false,

            Body::Queued(_) | Body::Redispatched(_) => !is_running,
            Body::Claimed(claim) => claim.attempt > self.attempt,
            Body::Renewed(renewal) => self.runs_on(clone) && renewal.attempt == self.attempt,
            Body::Started(start) => {
                start.attempt == self.attempt && (!is_running || self.runs_on(clone))
            }
            Body::Connected(connected) => is_running && self.is_latest_run(&connected.run),
            Body::Committed(commit) => is_running && self.is_latest_run(&commit.run),
            Body::Ended(ended) => self.accepts_ending(ended),
            Body::Decided(_) => self.status == Status::Blocked && self.answer.is_none(),
            Body::Prompted(_)
            | Body::Requires(_)
            | Body::Edited(_)
            | Body::Sealed(_)
            | Body::Read(_)
            | Body::Stacked(_) => true,
            Body::Ranked(_) => self.race_id().is_some(),
            Body::Shipped(_) => self.status == Status::Done,
            Body::Followed(_) => self.status == Status::Shipped && self.queued.is_none(),
            Body::Waived(_) | Body::Checked(_) | Body::Reviewed(_) | Body::Landing(_) => {
                self.base_commit.is_some()
            }
        }
    }

    fn is_latest_run(&self, id: &EventId) -> bool {
        self.run.as_ref().is_some_and(|run| run.id == *id)
    }

    fn accepts_ending(&self, ended: &Ended) -> bool {
        let Some(run) = &ended.run else {
            // A task that never started can only be given up.
            return self.run.is_none() && matches!(ended.outcome, Outcome::Failed(_));
        };
        match ended.outcome {
            Outcome::Interrupted | Outcome::Checking | Outcome::Paused(_) => {
                self.status == Status::Running && self.is_latest_run(run)
            }
            // A turn that has ended can be judged again, as `finish` does.
            _ => self.is_latest_run(run),
        }
    }

    /// Returns whether the event had an effect.
    pub fn apply(&mut self, event: Event) -> bool {
        self.clock = self.clock.max(event.clock);
        if !self.accepts(&event.body, &event.clone) {
            return false;
        }
        self.updated_at = event.at;
        if let Some(Spending { usage, unpriced }) = self.spending_in(&event.body) {
            self.usage = self.usage.plus(usage);
            if let Some(harness) = unpriced
                && !self.unpriced.contains(&harness)
            {
                self.unpriced.push(harness);
            }
        }
        let run = Run {
            id: event.id,
            clone: event.clone,
            clock: event.clock,
            lease: None,
        };
        match event.body {
            Body::Created(_) | Body::Unknown { .. } | Body::Renewed(_) | Body::Requires(_) => {}
            Body::Edited(edit) => self.on_edited(&edit),
            Body::Sealed(sealed) => self.seals.push(sealed.seal),
            Body::Read(read) => {
                self.read.retain(|(clone, _)| *clone != run.clone);
                self.read.push((run.clone, read.head));
            }
            Body::Stacked(stacked) => self.footings.push(stacked.onto),
            Body::Undone(undone) => {
                self.restored = undone.back_at.map(|tip| Box::new((tip, run.clone.clone())));
                self.undone = undone
                    .commit
                    .is_some()
                    .then(|| Box::new((*undone, run.clone)))
            }
            Body::Queued(queued) => self.on_queued(*queued),
            Body::Claimed(claim) => self.on_claimed(&claim, run),
            Body::Started(start) => self.on_started(&start, run),
            Body::Connected(connected) => self.on_connected(*connected),
            Body::Committed(commit) => self.on_committed(*commit),
            Body::Ended(ended) => {
                self.news_clock = event.clock;
                self.on_ended(*ended);
            }
            Body::Prompted(prompt) => self.on_prompted(*prompt),
            Body::Decided(decision) => self.on_decided(*decision),
            Body::Redispatched(again) => self.on_redispatched(*again),
            Body::Noticed(notice) => {
                self.notices.retain(|earlier| earlier.kind != notice.kind);
                self.notices.push(*notice);
            }
            Body::Waived(waiver) => self.waivers.push(*waiver),
            Body::Checked(checked) => self.on_checked(checked, run.clone),
            Body::Reviewed(review) => self.review = Some(review),
            Body::Ranked(ranked) => {
                self.news_clock = event.clock;
                self.ranked = Some(ranked);
                self.is_mending_its_win = false;
            }
            Body::Shipped(pr) => {
                self.news_clock = event.clock;
                self.on_shipped(pr);
            }
            Body::Followed(followed) => self.on_followed(*followed, run),
            Body::Landing(landing) => self.landing = Some(landing),
            Body::Landed(landed) => self.on_landed(*landed),
            Body::Lane(more) => self.lane.extend(*more),
            Body::Struck(struck) => self.on_struck(*struck),
        }
        true
    }

    /// Forgets what stood beside the status, which is about to change.
    fn leave_status(&mut self) {
        self.reason = None;
        self.detail = None;
        self.pause = None;
        self.queued = None;
        self.is_being_checked = false;
        self.needs_only_checks = false;
        self.awaits_person = false;
        self.setback = None;
        self.following = None;
    }

    fn on_queued(&mut self, queued: Queued) {
        self.seals.extend(queued.seal);
        self.interruptions = 0;
        self.order.remote = queued.on.is_none();
        // Any other task has no verdict that could stand in for a turn.
        let has_proof = matches!(self.status, Status::Done | Status::Shipped)
            || self.cause_of_setback() == Some(Cause::RedBase);
        self.needs_only_checks = queued.only_checks && has_proof;
        self.following = None;
        self.queued = Some(queued);
    }

    fn on_claimed(&mut self, claim: &Claimed, mut run: Run) {
        self.attempt = claim.attempt;
        self.seals.push(claim.seal);
        run.lease = Some(claim.lease);
        self.begin(run);
    }

    fn on_started(&mut self, start: &Started, mut run: Run) {
        // A worker's claim covers every turn that it goes on to run.
        if self.order.remote {
            run.lease = self.run.as_ref().and_then(|earlier| earlier.lease);
        }
        self.begin(run);
        self.turn = start.turn;
        self.head_before_turn = self.head();
        self.base_commit.get_or_insert(start.base_commit);
        self.messages_given = self.messages.len();
        if let Some(edits) = &mut self.edits {
            edits.owes_a_turn = false;
            edits.given = edits.fields.len();
        }
    }

    fn begin(&mut self, run: Run) {
        self.leave_status();
        self.status = Status::Running;
        self.run = Some(run);
        self.landing = None;
        self.transcript_end = None;
        // A question stays on show only together with its answer.
        if self.answer.is_none() {
            self.question = None;
        }
    }

    fn on_connected(&mut self, connected: Connected) {
        if self.conversation.as_ref() != Some(&connected.conversation) {
            self.conversation_usage = Usage::default();
        }
        self.conversation = Some(connected.conversation);
    }

    fn on_committed(&mut self, commit: Committed) {
        let mut commits = self.whole_list(commit.since, commit.commits);
        let earlier = self.work.take();
        let earlier_base = earlier.as_ref().map(|work| work.base);
        let base = earlier_base.or(self.base_commit).unwrap_or(commit.head);
        if commit.on_top {
            commits = earlier.map(|work| work.commits).unwrap_or_default();
            commits.push(commit.head);
        }
        self.work = Some(Work {
            head: commit.head,
            base,
            since: None,
            commits,
            added: 0,
            removed: 0,
        });
        self.pause = None;
        self.idle_since_pause = false;
    }

    fn on_ended(&mut self, ended: Ended) {
        let has_skipped_its_turn = ended.work.is_none();
        // `finish` brings a task back into its race.
        if ended.outcome == Outcome::Done && !matches!(self.status, Status::Running | Status::Done)
        {
            self.come_back_into_race();
        }
        if let Some(work) = ended.work {
            self.take_work(work);
        }
        self.report = ended.report.or(self.report.take());
        if let Some(summary) = &ended.summary {
            self.exchange.on_summary(summary);
        }
        self.summary = ended.summary.or(self.summary.take());
        if let Some(usage) = ended.usage {
            self.conversation_usage = self.conversation_usage.plus(usage);
        }
        self.soldier_checks.extend(ended.ran);
        if ended.sandbox.is_some() {
            self.sandbox = ended.sandbox;
            self.why_unconfined = ended.why_unconfined;
        }
        // A turn that was cut short may never have read its messages, so the next gets them again.
        let was_cut_short = matches!(ended.outcome, Outcome::Failed(_) | Outcome::Interrupted);
        if !was_cut_short && ended.setback.is_none() {
            self.messages_heard = self.messages_given;
            if let Some(edits) = &mut self.edits
                && !has_skipped_its_turn
            {
                edits.heard = edits.given;
            }
        }
        self.interruptions = match ended.outcome {
            Outcome::Interrupted => self.interruptions + 1,
            _ => 0,
        };
        match (&ended.outcome, ended.setback) {
            (Outcome::Paused(_), None) => {
                self.pauses_in_a_row += 1;
                self.setbacks_in_a_row = None;
            }
            (Outcome::Paused(_), Some(setback)) => {
                self.setbacks_in_a_row = Some((setback.cause, self.pauses_for(setback.cause) + 1));
            }
            // No turn has come between, and the checks may meet the same setback again.
            (Outcome::Checking, _) if has_skipped_its_turn => {}
            _ => {
                self.pauses_in_a_row = 0;
                self.setbacks_in_a_row = None;
            }
        }
        let pauses_its_checks =
            self.is_being_checked && matches!(ended.outcome, Outcome::Paused(_));
        self.leave_status();
        self.needs_only_checks = pauses_its_checks;
        self.detail = ended.detail;
        self.awaits_person = ended.awaits_person;
        self.transcript_end = ended.transcript_end;
        self.setback = ended.setback;
        self.take_outcome(ended.outcome);
    }

    /// The task's commits up to `since`, and then `listed`. If another clone's event has replaced
    /// `since` meanwhile, none of the task's commits is dropped.
    fn whole_list(&self, since: Option<Sha>, mut listed: Vec<Sha>) -> Vec<Sha> {
        let Some(since) = since else { return listed };
        let mut commits = self.commits().to_vec();
        match commits.iter().rposition(|commit| *commit == since) {
            Some(position) => commits.truncate(position + 1),
            None => listed.retain(|commit| !commits.contains(commit)),
        }
        commits.extend(listed);
        commits
    }

    fn take_work(&mut self, mut work: Work) {
        work.commits = self.whole_list(work.since.take(), work.commits);
        self.idle_since_pause &= self.head() == Some(work.head);
        // A turn that recorded no work left the branch where the turn before it had.
        let turn = (self.turn as usize).min(self.turn_heads.len() + MOST_SKIPPED_TURNS);
        let last_head = self.turn_heads.last().copied().flatten();
        self.turn_heads.resize(turn.saturating_sub(1), last_head);
        self.turn_heads.push(Some(work.head));
        if self.status == Status::Running && self.is_lane() {
            self.commits_by_soldier = work.commits.clone();
        }
        self.work = Some(work);
    }

    fn take_outcome(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Done => {
                self.idle_since_pause = false;
                let is_pushed = self
                    .pr
                    .as_ref()
                    .is_some_and(|pr| Some(pr.pushed) == self.head());
                self.status = if is_pushed {
                    Status::Shipped
                } else {
                    Status::Done
                };
            }
            Outcome::Checking => {
                self.idle_since_pause = false;
                self.is_being_checked = true;
                self.status = Status::Running;
            }
            Outcome::Blocked(question) => {
                self.question = Some(question);
                self.answer = None;
                self.status = Status::Blocked;
            }
            Outcome::Paused(pause) => {
                self.pause = Some(pause);
                self.idle_since_pause = true;
                self.status = Status::Running;
            }
            Outcome::Failed(reason) => {
                self.reason = Some(reason);
                self.status = Status::Failed;
            }
            Outcome::Unconfirmed => self.status = Status::Unconfirmed,
            Outcome::Interrupted => self.status = Status::Interrupted,
        }
    }

    fn on_prompted(&mut self, prompt: Prompted) {
        if !prompt.automatic {
            self.is_mending_its_win = false;
        } else if prompt.round.is_some() {
            self.is_mending_its_win = self.wins_race();
        }
        self.exchange.on_prompted(&prompt);
        self.messages.push(Message {
            text: prompt.text,
            question: None,
            automatic: prompt.automatic,
            merge: prompt.merge,
        });
    }

    fn on_decided(&mut self, decision: Decided) {
        self.answer = Some(decision.text.clone());
        let question = self.question.as_ref().map(|asked| asked.question.clone());
        self.messages.push(Message {
            text: decision.text,
            question,
            automatic: false,
            merge: None,
        });
    }

    /// Starts over. It keeps the order, what the commander has said, the money spent and any pull
    /// request.
    fn on_redispatched(&mut self, again: Redispatched) {
        let mut order = self.order.clone();
        order.soldier = again.soldier;
        let fresh = Self::new(
            self.id,
            order,
            self.origin.clone(),
            self.created_at,
            self.clock,
        );
        let old = std::mem::replace(&mut **self, *fresh.0);
        self.messages = old.messages;
        self.messages.retain(|message| !message.automatic);
        // Starting over does not undo what a soldier did outside its camp.
        self.notices = old.notices;
        self.notices
            .retain(|notice| notice.kind == NoticeKind::Strayed);
        self.edits = old.edits;
        self.owner = old.owner;
        self.updated_at = old.updated_at;
        self.seals = old.seals;
        self.attempt = old.attempt;
        self.usage = old.usage;
        self.unpriced = old.unpriced;
        self.pr = old.pr;
        self.earlier_pull_heads = old.earlier_pull_heads;
        self.lane = old.lane;
        if again.keep {
            self.base_commit = old.base_commit;
            self.footings = old.footings;
            self.work = old.work;
            self.report = old.report;
            // A waiver is for a commit, and that commit is kept.
            self.waivers = old.waivers;
            self.exchange = old.exchange;
        }
    }

    fn on_checked(&mut self, mut checked: Box<Checked>, by: CloneId) {
        // What `--prove-tests` found still holds while the work is the same.
        if let Some(earlier) = &self.checked
            && earlier.head == checked.head
        {
            checked.tests = checked.tests.or(earlier.tests);
        }
        // The base is no longer to blame once a fault has been found in the work itself.
        let has_own_fault = checked.problem.is_some() && !checked.red_on_base;
        if has_own_fault && self.hold().is_some() {
            self.setback = None;
        }
        // One that was out of its race, as on a red base, is in again once it has passed.
        if checked.problem.is_none() {
            self.come_back_into_race();
        }
        self.checked = Some(checked);
        self.checked_by = Some(by);
    }

    fn on_shipped(&mut self, mut pr: Box<PullRequest>) {
        // A pull request keeps its branch, which an earlier release leaves out when it looks again.
        if let Some(known) = self.pr.take()
            && known.url == pr.url
        {
            pr.branch = pr.branch.or(known.branch);
            self.earlier_pull_heads.push(known.head);
            self.earlier_pull_heads.retain(|head| *head != pr.head);
        } else {
            self.earlier_pull_heads.clear();
        }
        if self.status == Status::Done && self.landed.is_none() && self.head() == Some(pr.pushed) {
            self.status = Status::Shipped;
        }
        self.pr = Some(pr);
    }

    fn on_followed(&mut self, followed: Followed, by: Run) {
        self.exchange.on_followed(&followed);
        self.news_clock = by.clock;
        self.detail = followed.detail;
        self.following = Some(Following {
            watch: followed.watch,
            clone: by.clone,
            clock: by.clock,
        });
    }

    fn on_landed(&mut self, landed: Landed) {
        // A part says nothing of the rest, so it leaves the status as it is.
        if landed.is_whole() {
            self.leave_status();
            if self.status != Status::Shipped {
                self.status = Status::Done;
            }
        }
        let announced = self
            .landing
            .take()
            .filter(|it| it.landed.commit == landed.commit);
        self.moves.push(Move {
            from: announced.map(|it| it.from),
            to: landed.commit,
        });
        self.undone = None;
        self.landed = Some(landed);
    }

    fn on_struck(&mut self, struck: Struck) {
        if !matches!(self.status, Status::Done | Status::Shipped) {
            self.status = Status::Struck;
        }
        self.queued = None;
        self.following = None;
        self.report = struck.report.clone().or(self.report.take());
        if let Some(winner) = struck.lost_to {
            self.detail = Some(format!("it lost its race to {}", winner.short()));
        }
        self.struck = Some(struck);
    }
}

impl LaneRecord {
    fn extend(&mut self, more: Self) {
        self.worktree = more.worktree.or(self.worktree.take());
        self.command = more.command.or(self.command.take());
        if more.result.is_some() {
            self.result = more.result;
            self.reason = more.reason;
            self.accepted = more.accepted;
        }
        if !more.artifacts.is_empty() {
            self.artifacts = more.artifacts;
        }
    }
}

#[cfg(test)]
mod tests;
