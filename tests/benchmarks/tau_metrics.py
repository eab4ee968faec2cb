"""Our Pass^k beside Sierra's, on one stored run: python -m tests.benchmarks.tau_metrics RESULTS

It needs tau-bench. A trial that ended in an error is given to Sierra's code as a reward of 0, as we
count it. Its own runner would try that trial again, and then leave it out.
"""

import json
import subprocess
import sys
from math import isclose
from pathlib import Path

from support_extras.evals.results import read_results
from support_extras.tau.cli import prepare


def sierras(path):
    prepare()
    from tau2 import TextRunConfig
    from tau2.data_model.simulation import Results, RewardInfo, SimulationRun
    from tau2.metrics.agent_metrics import compute_metrics
    from tau2.runner import get_tasks
    from tau2.runner.helpers import get_info

    manifest, results = read_results(path)
    domain = manifest.settings["domain"]
    simulations = [
        SimulationRun(
            id=f"{result.case_id} {result.trial}",
            task_id=result.case_id,
            trial=result.trial,
            start_time="",
            end_time="",
            duration=result.seconds,
            termination_reason="agent_error" if result.run.error else result.run.reason,
            reward_info=RewardInfo(reward=result.passed),
            messages=[],
        )
        for result in results
    ]
    info = get_info(TextRunConfig(domain=domain, num_trials=manifest.trials))
    run = Results(info=info, tasks=get_tasks(domain, None), simulations=simulations)
    return {str(k): float(value) for k, value in compute_metrics(run).pass_hat_ks.items()}


if __name__ == "__main__":
    report = [sys.executable, "-m", "eval", "report", sys.argv[1], "--json"]
    ours = json.loads(subprocess.run(report, capture_output=True, check=True).stdout)["pass_k"]
    theirs = sierras(Path(sys.argv[1]))
    print(f"Ours:     {ours}\nSierra's: {theirs}")
    same = ours and ours.keys() == theirs.keys() and all(isclose(ours[k], theirs[k]) for k in ours)
    sys.exit(not same)
