"""pomdp_py's PO-UCT, POMCP and particle filter under the statistical tests, for seed after seed.

python tests/benchmarks/planners.py [--seeds 20] [--budget N] [NAME ...]
"""

import argparse
import contextlib
import io
import random
import time

import pomdp_py

from exactpomdp.testing import statistical
from exactpomdp.testing.pomdp_py import to_pomdp_py


def search(kind, model, belief, horizon, seed, budget, *, extra_depth=-1):
    """The action, and the agent that holds the tree. The tree counts max_depth + 1 rewards."""
    random.seed(seed)
    agent = to_pomdp_py(model).agent_at(belief, particles=budget if kind is pomdp_py.POMCP else None)
    planner = kind(
        max_depth=horizon + extra_depth,
        num_sims=budget,
        discount_factor=float(model.discount),
        exploration_const=2,
        rollout_policy=agent.policy_model,
    )
    return planner.plan(agent).name, agent


def po_uct(*question):
    return search(pomdp_py.POUCT, *question)[0]


def pomcp(*question):
    return search(pomdp_py.POMCP, *question)[0]


def po_uct_one_deeper(*question):
    """With max_depth=horizon."""
    return search(pomdp_py.POUCT, *question, extra_depth=0)[0]


def root_value(*question):
    return search(pomdp_py.POUCT, *question)[1].tree.value


def rejection_filter(model, belief, history, seed, budget):
    random.seed(seed)
    bridge = to_pomdp_py(model)
    agent = bridge.agent_at(belief, particles=budget)
    particles = agent.belief
    with contextlib.redirect_stdout(io.StringIO()):  # it prints at each refill
        for a, o in history:
            step = bridge.actions[a], bridge.observations[o]
            particles = pomdp_py.update_particles_belief(
                particles, *step, agent.observation_model, agent.transition_model
            )
    return [particles[state] for state in bridge.states]


# The test, the sampler and its budget.
SUBJECTS = {
    "po-uct": (statistical.run_planner, po_uct, 1000),
    "pomcp": (statistical.run_planner, pomcp, 1000),
    "one-deeper": (statistical.run_planner, po_uct_one_deeper, 1000),
    "root-value": (statistical.run_estimator, root_value, 3000),
    "filter": (statistical.run_filter, rejection_filter, 1000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["po-uct", "pomcp"], help=", ".join(SUBJECTS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--budget", type=int)
    arguments = parser.parse_args()
    for name in arguments.names:
        test, sampler, budget = SUBJECTS[name]
        for seed in range(arguments.seeds):
            began = time.process_time()
            report = test(sampler, budget=arguments.budget or budget, seed=seed)
            seconds = time.process_time() - began
            runs = sum(result.runs for result in report.results)
            misses = {result.case.name: result.misses for result in report.results if result.misses}
            print(f"{name}, seed {seed}: {report.verdict}, {runs} runs, {seconds:.1f} s, misses {misses}", flush=True)


if __name__ == "__main__":
    main()
