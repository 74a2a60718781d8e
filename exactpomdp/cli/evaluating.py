"""The command evaluate."""

from argparse import Namespace

from exactpomdp import clock, evaluating
from exactpomdp.cli import console, inputs
from exactpomdp.cli.progress import Progress


def evaluate(options: Namespace) -> int:
    with clock.time_limit(options.time_limit):
        model = inputs.load_pomdp_at_belief(options)
        with Progress("reading the policy") as progress:
            result = evaluating.evaluate(
                model,
                options.policy,
                options.horizon,
                values=options.values,
                look_ahead=options.look_ahead,
                is_controller=options.controller,
                gap=options.gap,
                seed=options.seed,
                time_limit=None,
                progress=progress,
            )
    console.emit(options, result.to_json, result.describe)
    return console.DONE
