//! Playing: paying each dealt amount in one entry's coins.

use dethrone_bundle::Bundle;
use dethrone_lane::{Fault, Labels, Played, PlayedBy, Progress, Runner, Seat};

use crate::game::{Amounts, Coins, Payments};

pub const ENTRY_FILE: &str = "coins.txt";
pub const MAX_COINS: usize = 4;

pub struct CoinsRunner;

/// An entry's coins, largest first, if it has from one to four that are over 0.
pub fn read_coins(entry: &Bundle) -> Option<Vec<u64>> {
    let text = str::from_utf8(entry.get(ENTRY_FILE)?).ok()?.trim_start_matches('\u{feff}');
    let mut coins: Vec<u64> = text
        .split_whitespace()
        .map(|word| word.parse().ok().filter(|coin| *coin > 0))
        .collect::<Option<_>>()?;
    coins.sort_unstable_by(|a, b| b.cmp(a));
    (1..=MAX_COINS).contains(&coins.len()).then_some(coins)
}

impl Runner for CoinsRunner {
    type Game = Coins;
    type Player = Vec<u64>;

    fn game(&self) -> &Coins {
        &Coins
    }

    fn labels(&self) -> Labels {
        Labels::new()
    }

    /// A `Fault` would defer the duel. An entry that is at fault is seated, and loses.
    async fn seat(&self, seat: Seat<'_>) -> Result<Vec<u64>, Fault> {
        Ok(read_coins(seat.entry.bundle).unwrap_or_default())
    }

    async fn play(
        &self,
        coins: &Vec<u64>,
        amounts: &Amounts,
        progress: &dyn Progress,
    ) -> Result<PlayedBy<Coins>, Fault> {
        let payments = amounts
            .0
            .iter()
            .map(|&amount| (amount, pay(amount, coins)))
            .inspect(|_| progress.finish_task());
        Ok(Played::new(Payments(payments.collect()), ()))
    }
}

/// Pays as a cashier does, with the largest coin that fits each time.
fn pay(mut owed: u64, coins: &[u64]) -> Vec<u64> {
    let mut paid = Vec::new();
    while let Some(&coin) = coins.iter().find(|&&coin| coin <= owed) {
        paid.push(coin);
        owed -= coin;
    }
    if owed == 0 { paid } else { Vec::new() }
}
