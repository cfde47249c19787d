//! The links between the pages of a long list.

use askama::Template;

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    number: usize,
    count: usize,
    /// The addresses of the first and previous pages, unless this is the first.
    earlier: Option<[String; 2]>,
    /// Those of the next and last, unless this is the last.
    later: Option<[String; 2]>,
}

impl Pager {
    /// The links on page `number` of `count`. `address` gives any page's.
    pub fn new(number: usize, count: usize, address: impl Fn(usize) -> String) -> Self {
        Self {
            number,
            count,
            earlier: (number > 1).then(|| [1, number - 1].map(&address)),
            later: (number < count).then(|| [number + 1, count].map(&address)),
        }
    }
}
