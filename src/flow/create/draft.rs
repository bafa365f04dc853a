//! Turns requests into orders. Nothing is made until every one of them has been checked.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    rc::Rc,
};

use anyhow::Result;

use super::{
    base::{self, Base},
    brought::{self, Brought, Wanted},
    race,
};
use crate::{
    config::{Budget, Choice, Request, Settings, plan},
    flow::{
        accept::{connection::Connection, pushed_name, review},
        camps::confine::{self, Wish},
        project::{DEEPEST_STACK, Project},
        run::queue::Place,
        steer::vet,
    },
    ledger::Snapshot,
    refusal::{Code, Refusal},
    task::{
        AgentName, Branch, Harness, Kind, Order, SandboxLevel, Soldier, Task, line::INLINE_LIMIT,
        race::Entry,
    },
    text::{Globs, headline, secret},
};

const LONGEST_GIVEN_TITLE: usize = 200;
const LONGEST_DERIVED_TITLE: usize = 72;

pub struct Draft {
    pub order: Order,
    /// In a race, the orders of its other tasks.
    pub rivals: Vec<Order>,
    /// Its parents in the same plan have no ids yet, so they are known by their positions.
    pub parents_in_plan: Vec<usize>,
    /// The same for the task that it is stacked on.
    pub on_in_plan: Option<usize>,
}

impl Draft {
    pub fn orders(&self) -> impl Iterator<Item = &Order> {
        std::iter::once(&self.order).chain(&self.rivals)
    }

    fn orders_mut(&mut self) -> impl Iterator<Item = &mut Order> {
        std::iter::once(&mut self.order).chain(&mut self.rivals)
    }
}

pub fn one(project: &Project, request: &Request) -> Result<Order> {
    Ok(all(project, std::slice::from_ref(request))?.remove(0).order)
}

pub fn all(project: &Project, requests: &[Request]) -> Result<Vec<Draft>> {
    let mut drafter = Drafter {
        project,
        requests,
        brought: HashMap::new(),
        positions: plan::names(requests)?,
        ledger: OnceCell::new(),
        bases: HashMap::new(),
        soldiers: HashMap::new(),
        told_of_cost: HashSet::new(),
        bases_with_a_forge: HashSet::new(),
    };
    let mut drafts = Vec::new();
    let mut position = 0;
    for request in requests {
        let drafted = drafter.draft(request);
        let mut draft = drafted.map_err(|error| match Refusal::of(&error) {
            // It names the file that is at fault.
            refusal if refusal.code == Code::Settings => refusal,
            refusal => request.blame(refusal),
        })?;
        // The tasks of a plan or a race are all made at one instant, and are to keep their order.
        if requests.len() > 1 || request.place.is_some() || !draft.rivals.is_empty() {
            for order in draft.orders_mut() {
                order.position = Some(position);
                position += 1;
            }
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

/// Remembers what it has looked up, so that each task of a plan costs no more than its own text.
struct Drafter<'a> {
    project: &'a Project,
    requests: &'a [Request],
    brought: HashMap<(Option<&'a str>, Wanted<'a>), Option<Brought>>,
    /// The position of each named task in the plan.
    positions: HashMap<&'a str, usize>,
    ledger: OnceCell<Snapshot>,
    bases: HashMap<Option<&'a str>, Rc<(Base, Settings)>>,
    soldiers: HashMap<(Branch, Choice, Place), Soldier>,
    told_of_cost: HashSet<Harness>,
    bases_with_a_forge: HashSet<Branch>,
}

impl<'a> Drafter<'a> {
    fn draft(&mut self, request: &'a Request) -> Result<Draft> {
        let mut orders = match request.race.as_slice() {
            [] => vec![self.order(request, &request.choice)?],
            names => self.orders_of_race(request, names)?,
        };
        let mut draft = Draft {
            order: orders.remove(0),
            rivals: orders,
            parents_in_plan: Vec::new(),
            on_in_plan: None,
        };
        self.link(request, &mut draft)?;
        Ok(draft)
    }

    /// Each still lacks the ids of the others.
    fn orders_of_race(&mut self, request: &'a Request, names: &[String]) -> Result<Vec<Order>> {
        race::refuse_unfit(request)?;
        let (base, settings) = &*self.base_below(request)?;
        let profiles = self.project.profiles_on(Some(&base.target))?;
        let mut orders = Vec::new();
        for name in names.iter().map(|name| name.trim()) {
            let mut order = self.order(request, &profiles.choice_named(name)?)?;
            if order.soldier.harness == Harness::MANUAL {
                return Err(Code::Usage.because("a manual task cannot race").into());
            }
            order.agent = AgentName::from_title(&format!("{name} {}", order.agent));
            order.race = Some(Box::new(Entry {
                name: name.to_owned(),
                tasks: Vec::new(),
            }));
            orders.push(order);
        }
        race::warn_of_gaps(self.project, &orders[0], settings);
        Ok(orders)
    }

    fn order(&mut self, request: &'a Request, choice: &Choice) -> Result<Order> {
        let project = self.project;
        let prompt = vet::checked_text(project, "the prompt", &request.prompt)?;
        let criteria = match &request.criteria {
            Some(criteria) => Some(vet::checked_text(project, "the criteria", criteria)?),
            None => None,
        };
        let (base, settings) = &*self.base_below(request)?;
        let brought = self.brought(request, base)?;
        let soldier = self.soldier(request, choice, &base.target)?;
        let title = title(request);
        let order = Order {
            agent: AgentName::from_title(request.name.as_deref().unwrap_or(&title)),
            titled: request.has_title(),
            kind: request.kind.unwrap_or(Kind::Mission),
            criteria,
            from: brought.map(|it| it.from).or(base.from),
            brought: brought.map(|it| it.tip),
            branch: request.branch.clone(),
            source: request.source.clone().map(Box::new),
            folder: base.folder_of_caller(&project.repo)?,
            scope: request.scope.clone(),
            checks: request.checks.clone(),
            turn_timeout: request.turn_timeout,
            max_tokens: request.max_tokens,
            pane: request.pane,
            verify: request.verify || request.review,
            land: request.land,
            ship: request.ship,
            priority: request.priority,
            email: Some(project.repo.user().email),
            review: request.review,
            allow: request.allow.clone(),
            reason: request.reason.clone(),
            remote: request.remote,
            sandbox: self.sandbox(request, settings)?,
            has_level_in_settings: settings
                .sandbox
                .level
                .is_some_and(|it| it != SandboxLevel::Off),
            ..Order::plain(title, prompt, base.target.clone(), soldier)
        };
        vet(project, &order, settings)?;
        if order.ship && self.bases_with_a_forge.insert(base.target.clone()) {
            // Found out now, and not after the work has been done.
            Connection::open(project, settings)?.forge.require_login()?;
        }
        self.warn_of_unknown_cost(&order.soldier.harness, settings);
        Ok(order)
    }

    fn sandbox(&self, request: &Request, of_base: &Settings) -> Result<Option<SandboxLevel>> {
        if !request.keeps_checkouts_level {
            return Ok(request.sandbox);
        }
        let here = Wish::new(&self.project.settings_on(None)?, None);
        let there = Wish::new(of_base, None);
        let is_less = (there.level, there.is_set) < (here.level, here.is_set);
        Ok(is_less.then_some(here.level))
    }

    fn link(&self, request: &Request, draft: &mut Draft) -> Result<()> {
        for name in &request.after {
            match self.positions.get(name.as_str()) {
                Some(position) => draft.parents_in_plan.push(*position),
                None => {
                    let id = self.existing_task(name)?.id;
                    for order in draft.orders_mut() {
                        order.after.push(id);
                    }
                }
            }
        }
        if let Some(name) = &request.on {
            match self.positions.get(name.as_str()) {
                Some(position) => draft.on_in_plan = Some(*position),
                None => draft.order.stack_on(self.existing_task(name)?.id),
            }
        }
        Ok(())
    }

    /// For a stacked task, that is the base of the lowest in its stack.
    fn base_below(&mut self, request: &'a Request) -> Result<Rc<(Base, Settings)>> {
        let too_deep =
            || Code::Refused.because(format!("a stack can be at most {DEEPEST_STACK} tasks deep"));
        let mut lowest = request;
        for depth in 1..=DEEPEST_STACK {
            let Some(name) = &lowest.on else {
                return self.base(lowest.base.as_deref());
            };
            if lowest.base.is_some() || lowest.from.is_some() || lowest.wip {
                return Err(Code::Usage
                    .because("`on` cannot go with `base`, `from` or `wip`")
                    .into());
            }
            let Some(position) = self.positions.get(name.as_str()) else {
                let parent = self.existing_task(name)?;
                refuse_as_a_parent(&parent)?;
                if depth + self.project.ancestors_of(&parent)?.len() >= DEEPEST_STACK {
                    return Err(too_deep().into());
                }
                let target = self
                    .project
                    .below_the_stack(&Branch::of_mission(parent.id))?;
                let settings = self.project.settings_on(Some(&target))?;
                return Ok(Rc::new((Base::at_tip_of(target), settings)));
            };
            lowest = &self.requests[*position];
            if lowest.kind == Some(Kind::Scout) {
                return Err(refuse_scout(name).into());
            }
            if !lowest.race.is_empty() {
                let refusal = Code::Usage.because(format!(
                    "{name} is a race, so it is not known whose work to build on"
                ));
                return Err(refusal.hint("wait for its winner with `after`").into());
            }
        }
        Err(too_deep().into())
    }

    fn brought(&mut self, request: &'a Request, base: &Base) -> Result<Option<Brought>> {
        if request.from.is_none() && !request.wip {
            return Ok(None);
        }
        if request.remote {
            return Err(Code::Usage.because("a worker would not have your work, so --from and --wip cannot go with --remote").into());
        }
        let wanted = Wanted {
            branch: request.from.as_deref(),
            uncommitted: request.wip,
        };
        let key = (request.base.as_deref(), wanted);
        if let Some(known) = self.brought.get(&key) {
            return Ok(*known);
        }
        let brought = brought::gather(self.project, base, wanted)?;
        self.brought.insert(key, brought);
        Ok(brought)
    }

    fn base(&mut self, given: Option<&'a str>) -> Result<Rc<(Base, Settings)>> {
        if let Some(known) = self.bases.get(&given) {
            return Ok(known.clone());
        }
        let base = base::resolve(self.project, given)?;
        let settings = self.project.settings_on(Some(&base.target))?;
        let found = Rc::new((base, settings));
        self.bases.insert(given, found.clone());
        Ok(found)
    }

    fn soldier(&mut self, request: &Request, choice: &Choice, target: &Branch) -> Result<Soldier> {
        let place = if request.remote {
            Place::AnyWorker
        } else {
            Place::Here
        };
        let key = (target.clone(), choice.clone(), place);
        if let Some(known) = self.soldiers.get(&key) {
            return Ok(known.clone());
        }
        let profiles = self.project.profiles_on(Some(target))?;
        let soldier = profiles.choose(choice)?;
        vet::soldier(self.project, &soldier, place)?;
        if let Some(name) = &soldier.fallback
            && let Err(refusal) = vet::fallback(self.project, &profiles, name, place)
        {
            let warning = format!(
                "its fallback `{name}` will not be used: {}",
                refusal.message
            );
            self.project.progress.warn(&warning);
        }
        self.soldiers.insert(key, soldier.clone());
        Ok(soldier)
    }

    fn warn_of_unknown_cost(&mut self, harness: &Harness, settings: &Settings) {
        let budget = settings.budget;
        let unheeded = match harness.agent() {
            _ if harness.spends_unseen() && budget != Budget::default() => {
                "reports no cost and no tokens, so the budget does not count it, though a spent one holds it too"
            }
            Some(agent) if !agent.reports_cost && budget.usd_per_day.is_some() => {
                "reports no cost, so budget.usd_per_day does not count it; budget.tokens_per_day does"
            }

            _ => return,
        };
        if self.told_of_cost.insert(harness.clone()) {
            self.project.progress.warn(&format!("{harness} {unheeded}"));
        }
    }

    fn existing_task(&self, name: &str) -> Result<Task> {
        let ledger = match self.ledger.get() {
            Some(ledger) => ledger,
            None => {
                let ledger = self.project.ledger.read()?;
                self.ledger.get_or_init(|| ledger)
            }
        };
        match ledger.find(name) {
            Ok(task) => Ok(task),
            Err(error) => {
                // Comparing with every name of a very large plan would be slow.
                let names = self.positions.keys().copied().take(1000);
                Err(Refusal::of(&error).suggest(name, names).into())
            }
        }
    }
}

fn refuse_as_a_parent(parent: &Task) -> Result<(), Refusal> {
    let id = parent.id.short();
    if parent.order.kind == Kind::Scout {
        return Err(refuse_scout(&id));
    }
    if parent.has_outside_owner() {
        return Err(Code::Refused.because(format!("{id} belongs to an outside board")));
    }
    if !parent.is_open() && parent.landed.is_none() {
        return Err(Code::WrongState.because(format!(
            "{id} has been struck, so nothing can be stacked on it"
        )));
    }
    Ok(())
}

fn refuse_scout(name: &str) -> Refusal {
    Code::Usage
        .because(format!("{name} is a scout, and has no work to build on"))
        .hint("wait for its report with --after")
}

/// The title that was given, or else the first line of the prompt. It is never empty.
fn title(request: &Request) -> String {
    let without_heading_marks = request.prompt.trim_start().trim_start_matches('#');
    let given = request.title.as_deref().and_then(given_title);
    let title = given.or_else(|| first_line(without_heading_marks, LONGEST_DERIVED_TITLE));
    title.unwrap_or_else(|| "Untitled task".to_owned())
}

/// None if it is blank.
pub(super) fn given_title(text: &str) -> Option<String> {
    first_line(text, LONGEST_GIVEN_TITLE)
}

fn first_line(text: &str, length: usize) -> Option<String> {
    // A secret is masked before the line is cut, which might leave too little to know it by.
    let line = headline(text, usize::MAX);
    (!line.is_empty()).then(|| headline(&secret::mask(&line), length))
}

/// Refuses an order that makes no sense, or that could not be carried out.
pub(super) fn vet(project: &Project, order: &Order, settings: &Settings) -> Result<(), Refusal> {
    refuse_contradiction(order)?;
    refuse_unfit(project, order, settings)
}

/// Refuses flags that make no sense together.
fn refuse_contradiction(order: &Order) -> Result<(), Refusal> {
    let is_to_be_checked = order.verify || order.land || order.ship;
    if order.ship && order.remote {
        return Err(
            Code::Usage.because("a worker does not ship, so --ship cannot go with --remote")
        );
    }
    if order.kind == Kind::Scout
        && (is_to_be_checked || !order.checks.is_empty() || !order.allow.is_empty())
    {
        return Err(
            Code::Usage.because("a scout changes no code, so there is nothing to check or land")
        );
    }
    if let Some(name) = &order.branch {
        if order.kind == Kind::Scout {
            return Err(Code::Usage.because("a scout changes no code, so it has no branch to name"));
        }
        pushed_name::refuse_unfit(name, &order.base)?;
    }
    let has_reason = order
        .reason
        .as_ref()
        .is_some_and(|reason| !reason.trim().is_empty());
    if !order.allow.is_empty() && !has_reason {
        return Err(Code::Usage.because("`allow` needs a `reason`"));
    }
    let needs_runner = is_to_be_checked || order.remote || order.pane.is_some();
    if order.soldier.harness == Harness::MANUAL && needs_runner {
        return Err(Code::Usage
            .because("a manual task has no runner to verify, land, ship, show or send it"));
    }
    if order.soldier.harness == Harness::MANUAL && order.sandbox.is_some() {
        return Err(Code::Usage.because("a manual task is your own, and is never confined"));
    }
    if order.max_tokens.is_some() && !order.soldier.harness.is_agent() {
        return Err(Code::Usage.because("only an agent counts tokens"));
    }
    if order.max_tokens.is_some() && order.soldier.harness.spends_unseen() {
        let message = format!(
            "{} may report no tokens, so --max-tokens cannot be enforced",
            order.soldier.harness
        );
        return Err(Code::Usage
            .because(message)
            .hint("limit its time instead, with --turn-timeout"));
    }
    Ok(())
}

/// Refuses an order that could not be carried out with these settings, on this machine.
fn refuse_unfit(project: &Project, order: &Order, settings: &Settings) -> Result<(), Refusal> {
    // On a forge, the checks that count are the forge's own.
    if order.land && !order.ship && settings.checks.is_empty() && order.checks.is_empty() {
        return Err(Code::Refused
            .because("--land needs a check, and there is none")
            .hint("add --check CMD, or a [[check]] to .vexillum/config.toml"));
    }
    if settings.policy.require_invariants && settings.policy.invariants.is_empty() {
        return Err(Code::Settings
            .because("policy.require_invariants is set, and policy.invariants is empty")
            .hint("list them in .vexillum/config.toml"));
    }
    if (order.review || order.ship) && !order.remote {
        let reviewer = review::reviewer_for(project, settings, &order.base, &order.soldier);
        reviewer
            .map_err(|error| Refusal::of(&error).hint("name another reviewer in ship.reviewer"))?;
    }
    if !order.remote {
        confine::vet(project, settings, order)?;
    }
    if let Some(pane) = order.pane
        && !project.environment().is_installed(pane.word())
    {
        return Err(Code::NotInstalled.because(format!("{pane} is not installed")));
    }
    if !order.scope.is_empty() {
        Globs::new(&order.scope)?;
    }
    for check in &order.checks {
        vet::command("a check", check, INLINE_LIMIT)?;
    }
    Ok(())
}
