"""A small cascade with every way through its gate."""

import pentad

# By task: the gate's score, the cheap answer (None crashes) and the strong one. "yes" is right.
TASKS = {
    "t0": (0.9, "yes", "Yes"),
    "t1": (0.6, "no", "Yes"),
    "t2": (0.4, "yes", "Yes"),
    "t3": (0.2, "no", "Yes"),
    "t4": (0.1, "no", "No"),
    "t5": (1.0, None, "Yes"),
}


def cheap(question):
    return {"output": "FINAL ANSWER: " + TASKS[question][1], "cost_usd": 0.01}


def strong(question):
    return {"output": "FINAL ANSWER: " + TASKS[question][2], "cost_usd": 0.5}


def run_cascade(**options):
    @pentad.metric
    def sureness(input: str) -> float:
        return TASKS[input][0]

    setting = pentad.MetricSetting(metric=sureness.name, threshold=0.5)
    gate = pentad.Collection(name="sure", metrics=(setting,))
    tasks = [{"task_id": task, "input": task, "expected": "yes"} for task in TASKS]
    return pentad.run(tasks, cheap, escalate_to=strong, gate=gate, batch="cascade", **options)
