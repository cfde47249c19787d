//! Which of the numbers in a concluding sentence is its answer.
//!
//! Such a sentence often repeats numbers from the question or the working, shows one last sum, and
//! says what the result is for. Each number is ranked by the part that it plays.

use super::is_near;
use super::lex::Token;
use super::number::{DENIALS, THEREFORE, is_aside};

/// After a claim, these open a clause that explains it, perhaps with a sum of its own.
const REASONS: [&str; 2] = ["since", "because"];
/// After a claim, these open a clause that only says when it holds.
const CIRCUMSTANCES: [&str; 2] = ["when", "while"];
/// At the start of a sentence, these open a premise, which a comma ends.
const PREMISES: [&str; 5] = ["since", "because", "if", "assuming", "given"];
/// After a sum, these lead on to the real answer.
const SEQUELS: [&str; 7] = ["or", "meaning", "making", "leaving", "round", "rounds", "rounded"];
/// And so does "which", before one of these.
const RESTATEMENTS: [&str; 5] = ["is", "means", "equals", "makes", "leaves"];
/// After "to", these introduce a result. Any other verb introduces a purpose.
const RESULT_VERBS: [&str; 6] = ["get", "find", "give", "obtain", "be", "total"];
/// After a number, these make it a difference from something else.
const COMPARISONS: [&str; 3] = ["more", "less", "fewer"];
const OPERATOR_WORDS: [&str; 4] = ["plus", "minus", "times", "by"];
const OPERATOR_MARKS: &str = "+-*×÷/";

/// How likely a number is to be the answer. Earlier fields outweigh later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_outside_brackets: bool,
    is_in_main_clause: bool,
    /// How many equals signs come before it.
    equations: usize,
    is_bold: bool,
    /// Its place, if a sum in this sentence comes to it or leads on to it. So the last result wins.
    result: Option<usize>,
    /// False for a known number in a phrase like "to reach her goal of 72".
    is_claimed: bool,
    /// Whether it is new, or the last thing that the working came to.
    is_latest: bool,
    is_not_given: bool,
    is_not_aside: bool,
    place: usize,
}

/// The kind of clause that a number stands in.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Clause {
    #[default]
    Main,
    Premise,
    Reason,
    Circumstance,
}

/// What the words of a sentence have set up so far.
#[derive(Default)]
struct Context {
    brackets: i32,
    clause: Clause,
    equations: usize,
    is_bold: bool,
    /// Whether a number has come since the sentence or its last phrase began, and a new one.
    has_number: bool,
    has_claim: bool,
    is_in_purpose: bool,
    /// Whether the next number is what a sum comes to, or leads on to.
    expects_result: bool,
}

/// The place in `sentence` of its likeliest number. `working` is all that came before it, and
/// `givens` are the numbers in the question.
pub(super) fn likeliest(sentence: &[Token], working: &[Token], givens: &[f64]) -> Option<usize> {
    let last_result = last_result(sentence).or_else(|| last_result(working));
    let mut worked: Vec<_> = working.iter().filter_map(Token::number).collect();
    worked.sort_unstable_by(f64::total_cmp);

    let mut context = Context::default();
    if opens_with_premise(sentence) {
        context.clause = Clause::Premise;
    }
    let mut ranks = Vec::new();
    for (at, token) in sentence.iter().enumerate() {
        let Some(value) = token.number() else {
            context.read_word(sentence, at);
            continue;
        };
        if sentence[..at].last().is_some_and(|last| last.is_any(&DENIALS)) {
            continue;
        }
        let is_given = givens.iter().any(|given| is_near(*given, value));
        let is_new = !is_given && worked.binary_search_by(|it| it.total_cmp(&value)).is_err();
        let is_aside = is_aside(sentence, at);
        let is_operand = sentence.get(at + 1).is_some_and(is_operator)
            && sentence.get(at + 2).is_some_and(|next| next.number().is_some());
        let is_comparison = !is_equals(sentence, at.saturating_sub(1))
            && (is_aside || sentence.get(at + 1).is_some_and(|next| next.is_any(&COMPARISONS)));
        ranks.push(Rank {
            is_outside_brackets: context.brackets <= 0,
            is_in_main_clause: context.clause == Clause::Main,
            equations: context.equations,
            is_bold: context.is_bold,
            result: (context.expects_result && !is_operand && !is_comparison).then_some(at),
            is_claimed: is_new || !context.is_in_purpose,
            is_latest: is_new || last_result.is_some_and(|it| is_near(it, value)),
            is_not_given: !is_given,
            is_not_aside: !is_aside,
            place: at,
        });
        context.expects_result &= is_operand;
        context.has_number = true;
        context.has_claim |= !is_given && !is_aside && context.clause == Clause::Main;
    }
    ranks.into_iter().max().map(|rank| rank.place)
}

/// Whether a sentence states nothing beyond the numbers of its premise.
pub(super) fn is_all_premise(sentence: &[Token]) -> bool {
    let rest = sentence.iter().skip_while(|token| **token != Token::Mark(','));
    opens_with_premise(sentence)
        && !sentence.contains(&Token::Mark('='))
        && rest.filter_map(Token::number).next().is_none()
}

/// Whether the number at `at` follows a sum and "or", as in "30 + 160, or 190".
pub(super) fn restates_sum(sentence: &[Token], at: usize) -> bool {
    matches!(&sentence[..at], [.., Token::Number(_), operator, Token::Number(_), or]
        if is_operator(operator) && or.is_any(&["or"]))
        || sentence.get(at + 1) == Some(&Token::Mark('='))
}

impl Context {
    fn read_word(&mut self, sentence: &[Token], at: usize) {
        let token = &sentence[at];
        let next = sentence.get(at + 1);
        let precedes = |words: &[&str]| next.is_some_and(|next| next.is_any(words));
        match token {
            Token::Mark('(') => self.brackets += 1,
            Token::Mark(')') => self.brackets -= 1,
            Token::Bold => self.is_bold = !self.is_bold,
            _ if self.brackets > 0 => {}
            _ if is_equals(sentence, at) => {
                self.equations += 1;
                self.expects_result = true;
                if self.clause == Clause::Circumstance {
                    self.clause = Clause::Main;
                }
            }
            Token::Mark(',' | ':' | ';') => {
                self.start_phrase();
                self.has_claim &= precedes(&REASONS) || precedes(&CIRCUMSTANCES);
            }
            _ if token.is_any(&THEREFORE) => {
                self.start_phrase();
                self.expects_result |= self.equations > 0;
            }
            _ if token.is_any(&SEQUELS)
                || (token.is_any(&["which"]) && precedes(&RESTATEMENTS)) =>
            {
                self.expects_result |= self.equations > 0;
            }
            _ if self.has_claim && token.is_any(&REASONS) => self.clause = Clause::Reason,
            _ if self.has_claim && token.is_any(&CIRCUMSTANCES) => {
                self.clause = Clause::Circumstance;
            }
            _ if self.has_claim && token.is_any(&["out"]) && precedes(&["of"]) => {
                self.clause = Clause::Circumstance;
            }
            _ if self.has_number && token.is_any(&["to"]) => {
                self.is_in_purpose = next.is_some_and(Token::is_word) && !precedes(&RESULT_VERBS);
            }
            _ => {}
        }
    }

    fn start_phrase(&mut self) {
        self.clause = Clause::Main;
        self.has_number = false;
        self.is_in_purpose = false;
    }
}

/// What the last sum in `tokens` comes to.
fn last_result(tokens: &[Token]) -> Option<f64> {
    (1..tokens.len()).rev().find_map(|at| tokens[at].number().filter(|_| is_equals(tokens, at - 1)))
}

fn opens_with_premise(sentence: &[Token]) -> bool {
    sentence.first().is_some_and(|first| first.is_any(&PREMISES))
        && sentence.contains(&Token::Mark(','))
}

/// Whether the token at `at` says what a sum comes to, as "is" does in "48 divided by 4 is 12".
fn is_equals(tokens: &[Token], at: usize) -> bool {
    let follows_sum =
        matches!(&tokens[..at], [.., operator, Token::Number(_)] if is_operator(operator));
    tokens[at] == Token::Mark('=') || (follows_sum && tokens[at].is_any(&["is", "equals"]))
}

fn is_operator(token: &Token) -> bool {
    matches!(token, Token::Mark(mark) if OPERATOR_MARKS.contains(*mark))
        || token.is_any(&OPERATOR_WORDS)
}
