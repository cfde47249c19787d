"""A plain starter: one search, one summary, and the results as they came.

It is valid in all four pools and easy to beat. Each "Plain:" comment marks a place to start.
"""

from __future__ import annotations

from typing import Any

from kata_sn22_sdk import (
    Agent,
    AiSearchResult,
    AiSearchSynapse,
    Emit,
    ScraperTextRole,
    XSearchResult,
    XSearchSynapse,
    cite,
)

INSTRUCTIONS = (
    "Answer the question in two sentences, from the sources alone. "
    "After each claim, link to its source as [1](url). Use no headers."
)


class Starter(Agent):
    async def smart_scraper(self, synapse: AiSearchSynapse, emit: Emit) -> AiSearchResult:
        """Answers the three AI pools. `synapse.tools` says whether to search the web or X."""
        # Plain: it asks for only as many results as it must return, so it cannot choose.
        if "Twitter Search" in synapse.tools:
            tweets = self.broker.x_search(dated_query(synapse), count=synapse.count)
            sources = [(tweet["url"], tweet["text"]) for tweet in tweets]
            result = AiSearchResult(miner_tweets=tweets)
        else:
            pages = self.broker.web_search(synapse.prompt, count=synapse.count)
            sources = [(page["link"], page.get("snippet", "")) for page in pages]
            result = AiSearchResult(search_results=[quoted(page) for page in pages])

        if synapse.wants_summary:
            # Plain: a second call in a row. In the fast pool, credit falls after three seconds.
            emit(ScraperTextRole.FINAL_SUMMARY, self.summarise(synapse.prompt, sources[:3]))
            # Plain: only two cited sources are checked, so with three the best may be missed.
            links = [f"[{number}]({url})" for number, (url, _) in enumerate(sources[:3], 1)]
            emit(ScraperTextRole.FINAL_SUMMARY, "\n\n**Sources**\n\n" + " ".join(links))
        return result

    async def twitter_search(self, synapse: XSearchSynapse) -> XSearchResult:
        """Answers the X pool. Tweets are compared with the real ones, so pass them on whole."""
        return XSearchResult(results=self.broker.x_search(synapse.query, count=synapse.count))

    def summarise(self, question: str, sources: list[tuple[str, str]]) -> str:
        listed = "\n\n".join(f"{url}\n{text}" for url, text in sources)
        return self.broker.final_summary(
            [
                {"role": "system", "content": INSTRUCTIONS},
                {"role": "user", "content": f"Question: {question}\n\n{listed}"},
            ]
        )


def quoted(page: dict[str, Any]) -> dict[str, Any]:
    """A result counts only with highlights that the evaluator finds in its own copy of the page."""
    return cite(page, [page.get("snippet", "")])


def dated_query(synapse: AiSearchSynapse) -> str:
    """Each tweet from outside the task's dates costs a share of the score."""
    bounds = (("since", synapse.start_date), ("until", synapse.end_date))
    operators = [f"{name}:{date[:10]}_{date[11:19]}_UTC" for name, date in bounds if date]
    return " ".join([synapse.prompt, *operators])
