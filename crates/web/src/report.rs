//! A duel's report: one HTML file with no link out.

use askama::Template;
use dethrone_lane::{
    DuelResult, RoundShape, Side, SideScore, Sides, TaskExplanation, escape_control,
};

use crate::RenderError;
use crate::board::Board;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    result: &'a DuelResult,
    board: Board<'a>,
}

/// Renders a duel's result, with each side's tasks.
pub fn report(
    result: &DuelResult,
    explanations: &Sides<Vec<TaskExplanation>>,
) -> Result<String, RenderError> {
    let board = Board::new(
        result.cards.as_ref().map(|card| &*card.parts),
        explanations.as_ref().map(Vec::from_iter),
    );
    let board = Board { has_earnings: result.shape() == RoundShape::Whole, ..board };
    // The template escapes markup. Control characters are spelled out over the whole page.
    Ok(escape_control(&Report { result, board }.render()?))
}

impl Report<'_> {
    fn card(&self, side: &Side) -> &SideScore {
        &self.result.cards[*side]
    }
}
