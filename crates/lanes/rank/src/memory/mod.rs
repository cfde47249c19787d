//! The memory benchmark: generated conversations go into a memory, and questions are asked of it.

mod contract;
mod grade;
mod search;
mod store;
mod wording;
mod world;

pub use contract::{Hit, Memory, MemoryError};
pub use grade::{CATEGORIES, Category, grade};
pub(crate) use search::candidates;
pub use search::{Backend, FirstStage};
pub use store::{Clock, Gate, Receipt, Status, Store};
pub use wording::Wording;
pub(crate) use wording::phrases;
pub use world::{Case, World};
