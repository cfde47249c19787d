import dataclasses
import inspect
import json
import pathlib
import subprocess
import sys
import tempfile
import unittest

import kata_sn22_sdk as sdk
from kata_sn22_sdk._framing import frame

AI_TASK = {
    "protocol_version": 2,
    "task_id": "fast-00",
    "search_type": "ai_search",
    "prompt": "When?",
    "mode": "fast",
    "result_type": "ONLY_LINKS",
    "tools": ["Web Search"],
    "limits": {"max_execution_time": 1},
}
X_TASK = {"protocol_version": 2, "task_id": "x", "search_type": "x_search", "query": "ferry"}


class Surface(unittest.TestCase):
    def test_twenty_names_are_exported_and_documented(self):
        self.assertEqual(len(set(sdk.__all__)), 20)
        for name in sdk.__all__:
            value = getattr(sdk, name)
            if inspect.isclass(value) or inspect.isfunction(value):
                self.assertFalse(value.__doc__.startswith(name + "("), name)

    def test_fields_keep_the_order_that_agents_rely_on(self):
        def names(model):
            return " ".join(field.name for field in dataclasses.fields(model))

        self.assertEqual(names(sdk.AiSearchResult), "search_results miner_tweets completion texts")
        self.assertEqual(
            names(sdk.AiSearchSynapse),
            "task_id prompt mode result_type tools count system_message include_domains "
            "exclude_domains start_date end_date date_filter_type limits search_type",
        )
        self.assertEqual(
            names(sdk.XSearchSynapse),
            "task_id query count sort user start_date end_date lang verified blue_verified "
            "is_quote is_video is_image min_retweets min_replies min_likes limits search_type",
        )

    def test_cite_copies_and_drops_blank_highlights(self):
        source = {"link": "a"}
        cited = sdk.cite(source, [" one ", " ", 2])
        self.assertEqual(cited, {"link": "a", "highlights": [" one ", "2"], "text": " one  2"})
        self.assertEqual(sdk.cite(source, None, "own")["text"], "own")
        self.assertEqual(source, {"link": "a"})

    def test_tasks_become_synapses(self):
        synapse = sdk.synapse_from_input({**AI_TASK, "count": 0, "unknown": 1})
        self.assertEqual((synapse.count, synapse.tools), (10, ("Web Search",)))
        self.assertIs(synapse.mode, sdk.SearchMode.FAST)
        self.assertFalse(synapse.wants_summary)
        self.assertEqual(sdk.synapse_from_input(X_TASK), sdk.XSearchSynapse("x", "ferry"))

    def test_unusable_tasks_are_refused(self):
        changes = [{"protocol_version": 1}, {"task_id": ""}, {"mode": "slow"}, {"limits": 3}]
        for document in [[], *({**AI_TASK, **change} for change in changes)]:
            self.assertRaises(sdk.SdkError, sdk.synapse_from_input, document)

    def test_emit_joins_by_role_and_has_limits(self):
        emit = sdk.Emit()
        for role, text in [("summary", "a"), (sdk.ScraperTextRole.INTRO, "b"), ("summary", "c")]:
            emit(role, text)
        self.assertEqual(emit.texts(), {"summary": "ac", "intro": "b"})
        self.assertEqual((emit.completion(), emit.text_chunks()["summary"]), ("abc", ["a", "c"]))
        for arguments in [("final", "a"), ("summary", 1), ("summary", "a" * emit.MAX_TOTAL_CHARS)]:
            self.assertRaises(sdk.SdkError, emit, *arguments)
        for _ in range(emit.MAX_CHUNKS - 3):
            emit("intro", "")
        self.assertRaises(sdk.SdkError, emit, "intro", "")

    def test_outside_a_duel_there_is_no_broker(self):
        broker = sdk.BrokerClient()
        self.assertRaises(sdk.BrokerError, broker.x_search, "ferry")
        self.assertEqual(broker.quota(), {"role": "agent", "operations": {}, "metered": False})

    def test_framing_trims_only_the_top_of_each_item(self):
        item = {1: "a" * 100_001, "list": [0] * 33, "nested": {"list": [0] * 33}}
        item.update({f"key{number}": 0 for number in range(70)})
        result = sdk.XSearchResult([{}, "text", item, *[{"id": 1}] * 1000])
        results = json.loads(frame(sdk.synapse_from_input(X_TASK), result, sdk.Emit()))["results"]
        first = results[0]
        sizes = [results, first, first["1"], first["list"], first["nested"]["list"]]
        self.assertEqual([*map(len, sizes)], [1000, 64, 100_000, 32, 33])


class HarnessByHand(unittest.TestCase):
    def run_harness(self, body, task):
        with tempfile.TemporaryDirectory() as folder:
            agent = pathlib.Path(folder, "agent.py")
            head = "import asyncio\nfrom kata_sn22_sdk import *\nclass A(Agent):\n"
            agent.write_text(f"{head}  async def smart_scraper(self, synapse, emit):\n    {body}")
            command = [sys.executable, "-B", "-m", "kata_sn22_sdk.harness", agent]
            return subprocess.run(command, input=json.dumps(task), capture_output=True, text=True)

    def test_prints_stay_out_of_the_answer(self):
        ran = self.run_harness("print('hi'); emit('intro', 'a'); return AiSearchResult()", AI_TASK)
        self.assertEqual((json.loads(ran.stdout)["completion"], ran.stderr), ("a", "hi\n"))

    def test_a_late_answer_is_empty(self):
        ran = self.run_harness("emit('intro', 'a'); await asyncio.sleep(600)", AI_TASK)
        self.assertEqual((ran.returncode, json.loads(ran.stdout)["chunks"]), (0, []))

    def test_an_unusable_task_exits_with_2(self):
        ran = self.run_harness("pass", {})
        self.assertEqual((ran.returncode, ran.stdout), (2, ""))
