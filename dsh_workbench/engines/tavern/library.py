"""The resources that the user has imported, one file each."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import load_record, remove, save_record
from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.tavern.resources import Persona, Resource, kind_of


class _File(msgspec.Struct):
    resource: Resource


def id_of(resource: Resource) -> str:
    """A hash of the content, so importing a file twice adds nothing, and a new version never replaces the old."""
    return hashlib.sha256(dumps(msgspec.to_builtins(resource))).hexdigest()[:8]


class ResourceLibrary:
    def __init__(self, env: Environment) -> None:
        self._folder = env.data_folder / "tavern"

    def read(self) -> tuple[list[Resource], list[Refusal]]:
        """The resources, and why any file could not be read."""
        resources, problems = [], []
        for path in sorted(self._folder.glob("*.json")):
            try:
                if stored := load_record(path, _File):
                    resources.append(stored.resource)
            except Refusal as refusal:
                problems.append(refusal)
        return resources, problems

    def add(self, resource: Resource) -> None:
        save_record(self._path(resource), _File(resource))

    def add_persona(self, name: str, description: str) -> Persona:
        if not name.strip():
            raise Refusal(Code.INVALID, phrase("A persona needs a name."))
        persona = Persona(name.strip(), description.strip())
        self.add(persona)
        return persona

    def import_files(self, paths: Iterable[Path]) -> list[Resource]:
        """Imports all the files or, if one is refused, none."""
        from dsh_workbench.engines.tavern.importing import read_resources  # 5 ms that only an import needs to pay

        resources = [resource for path in paths for resource in read_resources(path)]
        for resource in resources:
            self.add(resource)
        return resources

    def remove(self, resource: Resource) -> None:
        with refusing_os_errors(Code.WRITE_FAILED, self._folder, phrase("Check the folder's permissions.")):
            remove(self._path(resource))

    def _path(self, resource: Resource) -> Path:
        return self._folder / f"{id_of(resource)}.json"


def named(resources: Sequence[Resource], name: str) -> Resource:
    """The one resource that has this name, or whose id starts with it."""
    wanted = name.strip().casefold()
    found = [resource for resource in resources if resource.name.casefold() == wanted]
    if not found and len(wanted) > 2:
        found = [resource for resource in resources if id_of(resource).startswith(wanted)]
    if len(found) > 1:
        choices = ", ".join(f"{id_of(resource)} ({kind_of(resource)})" for resource in found)
        cause = phrase("Several resources are named “{name}”.", name=name)
        raise Refusal(Code.AMBIGUOUS, cause, phrase("Give an id: {ids}.", ids=choices))
    if not found:
        names = ", ".join(resource.name for resource in resources[:20])
        cause = phrase("“{name}” is none of these: {names}.", name=name, names=names or "—")
        raise Refusal(Code.NOT_FOUND, cause, phrase("`dsh-workbench tavern list` shows the names."))
    return found[0]
