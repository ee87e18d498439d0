"""An import-linter contract: a module whose name starts with `_` is for its own package alone."""

from importlinter import Contract, ContractCheck, output


def package_of(module):
    """A package directly below veilcam, or one task's."""
    parts = module.split(".")
    in_task = parts[1:2] == ["tasks"] and parts[2:] and not parts[2].startswith("_")
    return parts[: 3 if in_task else 2]


class PrivateImports(Contract):
    def check(self, graph, verbose):
        breaches = [
            f"{importer} imports {module}"
            for module in sorted(graph.modules)
            if module.startswith("veilcam.") and "._" in module
            for importer in sorted(graph.find_modules_that_directly_import(module))
            if package_of(importer) != package_of(module)
        ]
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
