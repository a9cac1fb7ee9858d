"""Run one metric through the scoring engine, against the loopback judge."""

import asyncio

from pentad.metrics.registry import find_metric, run_metric
from pentad.model.collection import Collection, MetricSetting
from pentad.model.run import Turn
from pentad.scoring.apply import score_cases


def score(workspace, name, case, arguments=None, **settings):
    setting = MetricSetting(metric=name, arguments=arguments or {}, **settings)
    collection = Collection(name="t", multi_turn=find_metric(name).multi_turn, metrics=(setting,))
    [made] = asyncio.run(score_cases(workspace, [case], collection))
    return made


def result(metric, case, **arguments):
    """Of a metric that needs no judge."""
    found = find_metric(metric) if isinstance(metric, str) else metric
    return asyncio.run(run_metric(found, case, arguments=arguments))


def numbered(*entries):
    """A judge's reply: for each item a verdict, or the fields of its entry."""
    return {
        str(number): {"reason": f"Why {number}."} | (e if isinstance(e, dict) else {"verdict": e})
        for number, e in enumerate(entries, 1)
    }


def verdicts(words):
    return numbered(*words.split())


def chat(*messages):
    """Turns that alternate, from the user's. A message is text, or a Turn."""
    return [
        m if isinstance(m, Turn) else Turn("assistant" if place % 2 else "user", m)
        for place, m in enumerate(messages)
    ]
