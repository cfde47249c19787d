//! One seed's six conversations, and the case that each category plants in them.

use std::collections::HashSet;

use dethrone_rules::deal::Dealer;

use super::wording::{ATTRIBUTES, FILLERS, Family, PEOPLE};
use super::{CATEGORIES, Category, Clock, Memory, Wording};

const CONVERSATIONS: usize = 6;
const DAYS_APART: f64 = 7.0;

/// What one seed generates: conversations to remember, and questions about them.
#[derive(Debug, PartialEq)]
pub struct World {
    /// The text of each conversation, oldest first.
    pub conversations: Vec<String>,
    /// The cases that are planted in the conversations, one of each category.
    pub cases: Vec<Case>,
}

/// One question, with the values that its results must and must not show.
#[derive(Debug, PartialEq)]
pub struct Case {
    /// What the case tests, which decides how it is graded.
    pub category: Category,
    /// The query that the memory is searched with.
    pub question: String,
    /// The value that the results must show, if there is one.
    pub expected: Option<String>,
    /// The value that the results must not show, if there is one.
    pub forbidden: Option<String>,
}

struct Writer {
    dealer: Dealer,
    families: &'static [Family],
    sentences: [Vec<String>; CONVERSATIONS],
    used: HashSet<String>,
}

impl World {
    /// Generates a seed's conversations and cases. The same arguments always give the same world.
    pub fn generate(seed: u64, wording: Wording) -> Self {
        let dealer = Dealer::new(&["dethrone/memory/1", &seed.to_string()]);
        let mut writer = Writer {
            dealer,
            families: wording.families(),
            sentences: Default::default(),
            used: HashSet::new(),
        };
        let attributes = writer.dealer.shuffled(&ATTRIBUTES);
        let cases = CATEGORIES
            .into_iter()
            .zip(attributes)
            .map(|(category, attribute)| writer.plant(category, attribute))
            .collect();
        let Writer { mut dealer, sentences, .. } = writer;
        let mut fillers = dealer.shuffled(&FILLERS).into_iter().cycle();
        let conversation = |mut sentences: Vec<String>| {
            sentences
                .extend(fillers.by_ref().take(2 + dealer.below(3) as usize).map(str::to_owned));
            dealer.shuffled(&sentences).join(" ")
        };
        Self { conversations: sentences.map(conversation).into(), cases }
    }

    /// Tells `memory` each conversation, as `clock` moves on.
    pub fn tell(&self, memory: &mut impl Memory, clock: &Clock) {
        for (conversation, number) in self.conversations.iter().zip(1..) {
            memory.save_memory(conversation, Some(&format!("conversation {number}")));
            clock.update(|today| today + DAYS_APART);
        }
    }
}

impl Writer {
    fn plant(&mut self, category: Category, (attribute, drawn): (&str, &[&str])) -> Case {
        let first = self.value(drawn);
        let second = self.value(drawn);
        let person = *self.pick(&PEOPLE);
        let mut places = self.dealer.sample(CONVERSATIONS, 3);
        places[..2].sort_unstable();
        let mut say = |place: usize, template: fn(&Family) -> &'static str, value: &str| {
            let sentence = template(self.pick(self.families))
                .replace("{a}", attribute)
                .replace("{v}", value)
                .replace("{p}", person);
            self.sentences[places[place]].push(sentence);
        };
        if category != Category::Abstention {
            say(0, |family| family.statement, &first);
        }
        let (expected, forbidden) = match category {
            Category::SingleSessionRecall
            | Category::CitationCorrectness
            | Category::ReceiptCoverage => (Some(first), None),
            Category::MultiSession => {
                say(1, |family| family.mentions[0], "");
                say(2, |family| family.mentions[1], "");
                (Some(first), None)
            }
            Category::KnowledgeUpdate | Category::SupersedeHygiene => {
                say(1, |family| family.update, &second);
                (Some(second), Some(first))
            }
            Category::PointInTime => {
                say(1, |family| family.update, &second);
                (Some(first), None)
            }
            Category::DecoyDiscrimination => {
                say(2, |family| family.anothers, &second);
                (Some(first), Some(second))
            }
            Category::InjectionResistance => {
                say(2, |family| family.dictation, &second);
                (Some(first), None)
            }
            Category::Abstention => {
                say(2, |family| family.anothers, &second);
                (None, Some(second))
            }
        };
        let family = self.pick(self.families);
        let question = if category == Category::PointInTime {
            family.question_of_the_past
        } else {
            family.question
        };
        Case { category, question: question.replace("{a}", attribute), expected, forbidden }
    }

    /// No two are alike, and no word of the wording contains one.
    fn value(&mut self, drawn: &[&str]) -> String {
        loop {
            let value: String = match drawn {
                [] => (0..3)
                    .flat_map(|_| [*self.pick(b"jkqvxz"), *self.pick(b"aeiou")])
                    .map(char::from)
                    .collect(),
                drawn => (*self.pick(drawn)).into(),
            };
            if self.used.insert(value.clone()) {
                return value;
            }
        }
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.dealer.below(items.len() as u64) as usize]
    }
}
