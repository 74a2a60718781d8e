"""Executes each notebook in place, with no timings, so that a diff shows only what changed."""

import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*.ipynb")):
        notebook = nbformat.read(path, 4)
        with tempfile.TemporaryDirectory() as folder:
            resources = {"metadata": {"path": folder}}
            NotebookClient(notebook, record_timing=False, coalesce_streams=True, resources=resources).execute()
        for cell in notebook.cells:
            if "outputs" in cell:  # notices on standard error are about the machine, not the lesson
                cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(notebook, path)
        print(path.name)
