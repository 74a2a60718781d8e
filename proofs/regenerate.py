"""Rewrites the certificates in this folder, checks each, and reruns the SymPy proofs and the example."""

from pathlib import Path

import appendix_a
import identities

import exactpomdp as ep

FOLDER = Path(__file__).parent / "certificates"
PROBLEMS = {
    **{f"tiger-h{h}": (ep.examples.tiger(), h) for h in (1, 2, 3, 4, 10)},
    "tiger-discounted": (ep.examples.tiger("17/20", "3/4"), None),
    "noisy-tiger-discounted": (ep.examples.tiger("13/20", "3/4"), None),
    "crying-baby": (ep.examples.crying_baby(), None),
    "machine-maintenance-h8": (ep.examples.machine_maintenance(), 8),
}


def write(folder):
    for name, (model, horizon) in PROBLEMS.items():
        # Without floats, the multipliers and so the bytes are the same on every machine.
        ep.write_certificate(ep.solve(model, horizon, floats=False), folder / f"{name}.json", floats=False)
        verdict = ep.checker.check(folder / f"{name}.json", model)
        if not verdict:
            raise SystemExit(f"{name}: {verdict}")
        print(f"{name}.json is proved")


if __name__ == "__main__":
    write(FOLDER)
    identities.main()
    appendix_a.main()
