"""Fail if simstudy's modules import each other in a circle, even from inside functions."""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

graph = grimp.build_graph("simstudy", cache_dir=None)
imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
try:
    TopologicalSorter(imports).prepare()
except CycleError as error:
    sys.exit(f"An import circle: {' -> '.join(reversed(error.args[1]))}")
print(f"No import circle among {len(imports)} modules.")
