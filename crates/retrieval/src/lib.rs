//! BM25 over a list of texts, in any language, with results that never vary between runs.
//!
//! [`Index::build`] indexes the texts in memory, and [`Index::search`] ranks them for a query.
//! [`words`], [`terms`] and [`sentences`] split a text, whether or not its script uses spaces.

mod text;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use tantivy::TantivyError as IndexError;
use tantivy::directory::RamDirectory;
use tantivy::query::{BooleanQuery, EnableScoring, Query};
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::TokenizerManager;
use tantivy::{
    Directory, IndexReader, IndexSettings, ReloadPolicy, Searcher, TantivyDocument, Term,
};
pub use text::{is_unspaced, sentences, terms, terms_at, words};

const FIELD: &str = "text";
const TOKENIZER: &str = "terms";

/// Only the size of the writer's first hash table follows from this; it grows as needed. A large one would slow every small index.
const WRITER_BYTES: usize = 64 << 10;

/// An index in memory. A text is known by its position in the list that it was built from.
pub struct Index {
    searcher: Searcher,
    field: Field,
}

impl Index {
    /// Indexes `texts` in memory, numbering them from 0 in the order given.
    pub fn build(texts: impl IntoIterator<Item = String>) -> Result<Self, IndexError> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(TOKENIZER)
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        let field =
            schema.add_text_field(FIELD, TextOptions::default().set_indexing_options(indexing));
        let tokenizers = TokenizerManager::new();
        tokenizers.register(TOKENIZER, text::analyzer());
        // One segment, written by one thread, keeps document ids equal to positions.
        let mut writer = tantivy::Index::builder()
            .schema(schema.build())
            .tokenizers(tokenizers)
            .settings(IndexSettings {
                docstore_compress_dedicated_thread: false,
                ..IndexSettings::default()
            })
            .single_segment_index_writer(RamDirectory::create(), WRITER_BYTES)?;
        for text in texts {
            let mut document = TantivyDocument::new();
            document.add_text(field, text);
            writer.add_document(document)?;
        }
        Self::open(&writer.finalize()?)
    }

    /// Returns the files that hold it, each with its name.
    pub fn files(&self) -> Result<Vec<(PathBuf, Vec<u8>)>, IndexError> {
        let directory = self.searcher.index().directory();
        let file = |name: PathBuf| Ok((name.clone(), directory.atomic_read(&name)?));
        directory.list_managed_files().into_iter().map(file).collect()
    }

    /// Makes an index again from its [`files`](Self::files).
    pub fn from_files(
        files: impl IntoIterator<Item = (PathBuf, Vec<u8>)>,
    ) -> Result<Self, IndexError> {
        let directory = RamDirectory::create();
        files.into_iter().try_for_each(|(name, bytes)| directory.atomic_write(&name, &bytes))?;
        Self::open(&tantivy::Index::open(directory)?)
    }

    fn open(index: &tantivy::Index) -> Result<Self, IndexError> {
        let reader: IndexReader =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { searcher: reader.searcher(), field: index.schema().get_field(FIELD)? })
    }

    /// Returns the positions of the best `limit` texts that hold any term of `query`, best first.
    ///
    /// Only positions that `keep` accepts count. Ties go to the earlier text. The query has no
    /// syntax.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        keep: impl Fn(usize) -> bool,
    ) -> Result<Vec<usize>, IndexError> {
        Ok(self.scored(query, limit, keep)?.into_iter().map(|(_, position)| position).collect())
    }

    /// Searches as [`search`](Self::search) does, and gives each text's score before its position.
    pub fn scored(
        &self,
        query: &str,
        limit: usize,
        keep: impl Fn(usize) -> bool,
    ) -> Result<Vec<(f32, usize)>, IndexError> {
        let terms: BTreeSet<_> = terms(query).into_iter().collect();
        let query =
            BooleanQuery::new_multiterms_query(terms.iter().map(|t| self.term(t)).collect());
        let weight = query.weight(EnableScoring::enabled_from_searcher(&self.searcher))?;
        let mut hits = Vec::new();
        for segment in self.searcher.segment_readers() {
            weight.for_each(segment, &mut |position, score| {
                hits.extend(keep(position as usize).then_some((score, position as usize)));
            })?;
        }
        let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if hits.len() > limit {
            hits.select_nth_unstable_by(limit, order);
            hits.truncate(limit);
        }
        hits.sort_unstable_by(order);
        Ok(hits)
    }

    /// Whether any text has this one of [`terms`].
    pub fn holds(&self, term: &str) -> bool {
        self.searcher.doc_freq(&self.term(term)).is_ok_and(|texts| texts > 0)
    }

    /// BM25's inverse document frequency of one of [`terms`].
    pub fn rarity(&self, term: &str) -> f64 {
        let holding = self.searcher.doc_freq(&self.term(term)).unwrap_or(0) as f64;
        (1.0 + (self.searcher.num_docs() as f64 - holding + 0.5) / (holding + 0.5)).ln()
    }

    fn term(&self, text: &str) -> Term {
        Term::from_field_text(self.field, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(texts: &[&str]) -> Index {
        Index::build(texts.iter().map(|text| text.to_string())).unwrap()
    }

    #[test]
    fn rare_terms_rank_first_and_ties_keep_their_order() {
        let index =
            index(&["the ferry", "the bridge", "the Ferries sailed", "the bridge", "nothing"]);
        assert_eq!(index.search("the ferry sails", 9, |_| true).unwrap(), [2, 0, 1, 3]);
        assert_eq!(index.search("the ferry sails", 2, |at| at != 0).unwrap(), [2, 1]);
        assert!(index.search("\" AND (", 9, |_| true).unwrap().is_empty());
    }

    #[test]
    fn an_index_is_the_same_when_made_again_from_its_files() {
        let built = index(&["the ferry", "the bridge", "the Ferries sailed"]);
        let read = Index::from_files(built.files().unwrap()).unwrap();
        let [built, read] =
            [built, read].map(|index| index.scored("the ferry", 9, |_| true).unwrap());
        assert_eq!((built.len(), &built), (3, &read));
    }

    #[test]
    fn chinese_is_found_without_spaces() {
        let index = index(&["桥梁在春天开通。", "天桥很长，梁也很长。", "渡船停运。"]);
        assert_eq!(index.search("桥梁何时开通？", 9, |_| true).unwrap(), [0, 1]);
    }
}
