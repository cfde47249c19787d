//! Web search and pages, from ScrapingDog.

use std::collections::{BTreeMap, HashSet};

use dethrone_net::{ExposeSecret, Reply, Request};
use serde_json::{Value, json};

use super::source::{Source, video_page};
use super::{JSON_BYTES, Live, Provider, json_of, page};
use crate::providers::{Operation, ProviderError};

/// Only the start of a longer page is read.
const PAGE_BYTES: usize = 4 << 20;
const MAX_RESULTS: usize = 100;

/// What Google gives on one page, if it ignores a request for more.
const RESULTS_PER_PAGE: usize = 10;

/// How many requests one web search can take.
pub(crate) const MAX_RESULT_PAGES: usize = MAX_RESULTS / RESULTS_PER_PAGE;

const SEARCH_PARAMETERS: [(&str, &str); 4] =
    [("country", "us"), ("language", "en"), ("domain", "google.com"), ("advance_search", "false")];

impl Live {
    pub(super) fn web_search_route(&self) -> Value {
        json!({
            "url": self.settings.base(Provider::ScrapingDog).join("/google").as_str(),
            "parameters": BTreeMap::from(SEARCH_PARAMETERS),
            "most_results": MAX_RESULTS,
            "most_pages": MAX_RESULT_PAGES,
        })
    }

    pub(super) fn page_route(&self) -> Value {
        let base = self.settings.base(Provider::ScrapingDog);
        json!({
            "url": base.join("/scrape").as_str(),
            "video_url": base.join("/youtube/video").as_str(),
            "reply_bytes": PAGE_BYTES,
            "extraction": page::settings(),
        })
    }

    /// Asks for all the results at once. If only a page of them comes, it asks for the next pages.
    pub(super) async fn google(
        &self,
        query: &str,
        count: usize,
    ) -> Result<Vec<Value>, ProviderError> {
        let count = count.min(MAX_RESULTS);
        let mut results = self.result_page(query, count, 0).await?;
        if (1..=RESULTS_PER_PAGE).contains(&results.len()) {
            let mut links: HashSet<_> = results.iter().map(|it| it["link"].to_string()).collect();
            for number in 1..count.div_ceil(RESULTS_PER_PAGE) {
                let mut more = self.result_page(query, RESULTS_PER_PAGE, number).await?;
                more.retain(|result| links.insert(result["link"].to_string()));
                if more.is_empty() {
                    break;
                }
                results.extend(more);
            }
        }
        results.truncate(count);
        Ok(results)
    }

    /// Fetches a link as HTML. As upstream does, a page that fails is tried once more at a higher price.
    pub(super) async fn html(&self, link: &str) -> Result<String, ProviderError> {
        let (url, dearer) = match Source::of(link) {
            Source::Video(id) => {
                let fetch = self.request(Operation::WebPageFetch, "/youtube/video", [("v", &*id)]);
                return Ok(video_page(&json_of(&fetch.await?)?));
            }
            Source::Reddit(url) => (url, &[("dynamic", "false"), ("premium", "true")][..]),
            Source::Page => (link.into(), &[("dynamic", "true")][..]),
        };
        match self.plain_html(&url).await {
            Err(
                ProviderError::Rejected { .. }
                | ProviderError::Unavailable { retry_after: None, .. },
            ) => self.scrape(&url, dearer).await,
            other => other,
        }
    }

    /// Fetches a page at the lowest price, with no browser.
    pub(super) async fn plain_html(&self, url: &str) -> Result<String, ProviderError> {
        self.scrape(url, &[("dynamic", "false")]).await
    }

    async fn scrape(&self, url: &str, options: &[(&str, &str)]) -> Result<String, ProviderError> {
        let parameters = [("url", url)].into_iter().chain(options.iter().copied());
        let reply = self.request(Operation::WebPageFetch, "/scrape", parameters).await?;
        let content_type = reply.headers.get("content-type").and_then(|it| it.to_str().ok());
        Ok(page::decode(&reply.body, content_type.unwrap_or_default()))
    }

    async fn result_page(
        &self,
        query: &str,
        count: usize,
        number: usize,
    ) -> Result<Vec<Value>, ProviderError> {
        let count = count.to_string();
        let number = number.to_string();
        let parameters = [("query", query), ("results", &count), ("page", &number)];
        let parameters = parameters.into_iter().chain(SEARCH_PARAMETERS);
        let reply = self.request(Operation::WebSearch, "/google", parameters).await?;
        let Value::Object(mut page) = json_of(&reply)? else {
            return Err(ProviderError::unavailable("the reply was not an object"));
        };
        self.items(page.remove("organic_results").unwrap_or(json!([])))
    }

    /// ScrapingDog takes its key only in the query.
    async fn request(
        &self,
        operation: Operation,
        path: &str,
        parameters: impl IntoIterator<Item = (&str, &str)>,
    ) -> Result<Reply, ProviderError> {
        let mut url = self.settings.base(Provider::ScrapingDog).join(path);
        let key = self.keys[&Provider::ScrapingDog].expose_secret();
        url.query_pairs_mut().append_pair("api_key", key).extend_pairs(parameters);
        let reply_bytes = if operation == Operation::WebSearch { JSON_BYTES } else { PAGE_BYTES };
        let reply =
            self.client.send(Request { url, bearer: None, body: None, reply_bytes }).await?;
        // Its 202 means that the scrape is still going on.
        if reply.status == 200 {
            Ok(reply)
        } else {
            Err(Provider::ScrapingDog.error(operation, &reply))
        }
    }
}
