//! The tasks as cards: in a column for each group on a wide screen, and in one list on a narrow one.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Line,
    widgets::{Block, List, ListItem, ListState},
};

use super::{draw::span, state::Board};
use crate::{
    api::{Group, TaskView},
    text::headline,
    view::{Tone, gist, page::fit},
};

const WIDE_SCREEN: u16 = 140;
const MOST_CARDS_IN_A_LIST: usize = 1000;

pub(super) fn draw(frame: &mut Frame, board: &Board, area: Rect) {
    let mut groups = vec![Group::NeedsYou, Group::Working, Group::Waiting];
    if board.tasks.iter().any(|view| view.group() == Group::Others) {
        groups.push(Group::Others);
    }
    if area.width < WIDE_SCREEN {
        return draw_list(frame, board, &groups, area);
    }
    let columns = Layout::horizontal(groups.iter().map(|_| Constraint::Fill(1))).split(area);
    for (group, column) in groups.iter().zip(columns.iter()) {
        draw_list(frame, board, std::slice::from_ref(group), *column);
    }
}

fn draw_list(frame: &mut Frame, board: &Board, groups: &[Group], area: Rect) {
    let mut tasks = Vec::new();
    let mut counts = Vec::new();
    for group in groups {
        let before = tasks.len();
        tasks.extend(board.tasks.iter().filter(|view| view.group() == *group));
        counts.push(format!("{group} {}", tasks.len() - before));
    }
    let selected = tasks
        .iter()
        .position(|view| Some(view.task.id) == board.selected);
    let mut block = Block::bordered().title(format!(" {} ", counts.join(" · ")));
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let is_column = groups.len() == 1;
    let card = if is_column { tall_card } else { flat_card };
    let cards: Vec<ListItem> = tasks
        .iter()
        .take(MOST_CARDS_IN_A_LIST)
        .map(|view| card(board, view, width))
        .collect();

    let fitting = (usize::from(inner.height) / cards.first().map_or(1, ListItem::height)).max(1);
    let above = selected.map_or(0, |position| (position + 1).saturating_sub(fitting));
    let below = tasks.len().saturating_sub(above + fitting);
    if above + below > 0 {
        block = block
            .title_bottom(Line::from(format!(" {above} above, {below} below ")).right_aligned());
    }
    let list = List::new(cards)
        .block(block)
        .highlight_style(Style::new().reversed());
    frame.render_stateful_widget(
        list,
        area,
        &mut ListState::default()
            .with_offset(above)
            .with_selected(selected),
    );
}

fn tall_card(board: &Board, view: &TaskView, width: usize) -> ListItem<'static> {
    ListItem::new(vec![
        first_line(board, view, width),
        span(
            board,
            Tone::Faint,
            &fit(&format!("  {}", facts(view)), width),
        )
        .into(),
        span(
            board,
            Tone::Plain,
            &fit(&format!("  {}", gist::gist(view)), width),
        )
        .into(),
    ])
}

fn flat_card(board: &Board, view: &TaskView, width: usize) -> ListItem<'static> {
    let mut parts = vec![facts(view), gist::gist(view)];
    parts.retain(|part| !part.is_empty());
    let second = fit(&format!("  {}", parts.join(" · ")), width);
    ListItem::new(vec![
        first_line(board, view, width),
        span(board, Tone::Faint, &second).into(),
    ])
}

fn first_line(board: &Board, view: &TaskView, width: usize) -> Line<'static> {
    let (tone, phase) = gist::phase(&view.task);
    let mut line = Line::from_iter([
        span(board, Tone::Strong, &format!("{} ", view.task.id.short())),
        span(board, tone, &format!("{phase:<8} ")),
    ]);
    let title = fit(
        &headline(&view.task.order.title, 200),
        width.saturating_sub(line.width()),
    );
    line.push_span(span(board, Tone::Plain, &title));
    line
}

/// Such as `9m · claude · $0.42`. How its checks stand is a part of the gist.
fn facts(view: &TaskView) -> String {
    let task = &view.task;
    let mut facts = vec![
        gist::time_between(task.updated_at, view.seen_at),
        gist::soldier(task),
    ];
    match task.usage.cost_usd {
        Some(cost) if cost > 0.0 => facts.push(format!("${cost:.2}")),
        _ if task.usage.tokens() > 0 => {
            facts.push(format!("{} tokens", gist::rounded(task.usage.tokens())))
        }
        _ => {}
    }
    if !view.is_mine {
        facts.insert(0, task.owner.clone());
    }
    facts.join(" · ")
}
