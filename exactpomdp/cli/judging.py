"""The commands verify, check and conform."""

from argparse import Namespace
from typing import Any

from exactpomdp import checker, testing
from exactpomdp.cli import console
from exactpomdp.errors import InputError
from exactpomdp.verification.verify import verify as judge


def _terms(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("tolerance", "claim", "gap", "values")}


def verify(options: Namespace) -> int:
    model = console.load_pomdp(options)
    with console.progress() as progress:
        report = judge(
            model,
            options.file,
            options.horizon,
            terminal=console.load_terminal(options, model),
            reading=options.reading,
            greedy=options.greedy,
            time_limit=options.time_limit,
            cause_time=options.cause_time,
            progress=progress,
            **_terms(options),
        )
    console.emit(options, report.to_json, lambda: report)
    return console.STATUS[report.verdict]


def check(options: Namespace) -> int:
    if options.tiger == (options.certificate is not None):
        raise InputError("give either a certificate or --tiger")
    if options.model is None and options.tiger:
        options.model = "tiger" if options.discount is not None else None
    elif options.model is None and (options.discount is not None or options.as_written):
        raise InputError("--discount and --as-written describe --model, which was not given")
    model = None if options.model is None else console.load_pomdp(options)
    verdict = checker.check_tiger(model) if options.tiger else checker.check(options.certificate, model)
    console.emit(options, verdict.to_json, lambda: console.shortened(str(verdict)))
    return console.STATUS[verdict.verdict]


def conform(options: Namespace) -> int:
    if options.export is not None:
        testing.export_suite(options.export)
        console.notice(f"wrote {len(testing.cases())} cases to {options.export}")
        if not options.program:
            return console.DONE
    with console.progress() as progress:
        report = testing.run_program(
            options.program, timeout=options.timeout, only=options.only, progress=progress, **_terms(options)
        )
    console.emit(options, report.to_json, lambda: report)
    return console.STATUS[report.verdict]
