//! A duel's report: one HTML file with no link out.

use askama::Template;
use dethrone_duel::{Card, DuelResult, Side, Sides, Story, inert};

use crate::RenderError;
use crate::board::Board;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    result: &'a DuelResult,
    board: Board<'a>,
}

pub fn report(result: &DuelResult, stories: &Sides<Vec<Story>>) -> Result<String, RenderError> {
    let board = Board::new(
        result.cards.as_ref().map(|card| &*card.parts),
        stories.as_ref().map(Vec::from_iter),
    );
    let board = Board { has_earnings: result.cards.king.units.is_empty(), ..board };
    // The template escapes markup. Control characters are spelled out over the whole page.
    Ok(inert(&Report { result, board }.render()?))
}

impl Report<'_> {
    fn card(&self, side: &Side) -> &Card {
        &self.result.cards[*side]
    }
}
