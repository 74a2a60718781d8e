"""The command convert."""

from argparse import Namespace

from exactpomdp.cli import console, inputs
from exactpomdp.cli.outputs import check_outputs
from exactpomdp.cli.progress import Progress
from exactpomdp.files import write_atomically
from exactpomdp.formats.models import model_text
from exactpomdp.formats.pomdp_writer import Spelling


def convert(options: Namespace) -> int:
    check_outputs([options.output], [options.model], options.force)
    spelling = Spelling(decimals=True)
    with Progress("reading the model"):
        model = inputs.load_model(options)
    with Progress("writing the model"):
        write_atomically(options.output, model_text(model, options.output, spelling), force=options.force)
    if model.has_costs:
        console.notice("the costs are written as negative rewards, because SARSOP would maximise them")
    for note in spelling.notes:
        console.notice(note)
    return console.DONE
