"""A make-believe folder whose tools answer in the form of DSH's own."""

import re
from dataclasses import dataclass

from dsh_workbench.demo.recorder import Call
from dsh_workbench.engines.base.jsontext import Json

_TOOLS = {
    "bash": ("Runs a shell command and returns its output.", "description", "command"),
    "edit": ("Replaces one exact passage of a file.", "file_path", "old_string", "new_string"),
    "grep": ("Finds the lines that match a regular expression.", "pattern"),
    "read": ("Returns a text file with its lines numbered.", "file_path"),
    "subagent": ("Hands a task to another agent and returns its answer.", "description", "prompt"),
    "write": ("Creates a file, or replaces all of one.", "file_path", "content"),
}
TOOL_DEFINITIONS: list[Json] = [
    {
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": {key: {"type": "string"} for key in keys}, "required": keys},
    }
    for name, (description, *keys) in _TOOLS.items()
]


@dataclass
class Workspace:
    cwd: str
    files: dict[str, str]

    def read(self, file_path: str) -> Call:
        arguments, path = {"file_path": file_path}, f"{self.cwd}/{file_path}"
        if file_path not in self.files:
            error = {"name": "FsError", "code": "FS_NOT_FOUND"}
            return Call("read", arguments, f'Error: cannot read "{path}": not found', {"error": error})
        lines = self.files[file_path].splitlines()
        numbered = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
        body = f"{numbered}\n\n(End of file - total {len(lines)} lines)"
        meta = {
            "path": path,
            "offset": 1,
            "lines": [{"number": number, "text": line} for number, line in enumerate(lines, 1)],
            "totalLines": len(lines),
            "lang": file_path.rpartition(".")[2],
        }
        output = f"<path>{path}</path>\n<type>file</type>\n<content>\n{body}\n</content>"
        return Call("read", arguments, output, {"meta": meta})

    def edit(self, file_path: str, old_string: str, new_string: str) -> Call:
        before, after = self.files[file_path].split(old_string)
        self.files[file_path] = before + new_string + after
        path = f"{self.cwd}/{file_path}"
        meta = {"path": path, "diffs": [{"path": path, "oldText": old_string, "newText": new_string}]}
        arguments = {"file_path": file_path, "old_string": old_string, "new_string": new_string}
        return Call("edit", arguments, f"The file {path} has been updated successfully.", {"meta": meta})

    def write(self, file_path: str, content: str) -> Call:
        self.files[file_path] = content
        output = f"<path>{self.cwd}/{file_path}</path>\n<type>file</type>\n<content>\nCreated file\n</content>"
        return Call("write", {"file_path": file_path, "content": content}, output)

    def grep(self, pattern: str) -> Call:
        sections, matches, search = [], 0, re.compile(pattern).search
        for name, text in self.files.items():
            found = [f"Line {number}: {line}" for number, line in enumerate(text.splitlines(), 1) if search(line)]
            if found:
                sections.append("\n".join([name, *found]))
                matches += len(found)
        return Call("grep", {"pattern": pattern}, "\n\n".join([f"Found {matches} matches", *sections]))

    def bash(self, description: str, command: str, output: str, exit_code: int = 0) -> Call:
        if exit_code:
            output += f"[exit code: {exit_code}]"
        return Call("bash", {"description": description, "command": command}, output, {"meta": {"cwd": self.cwd}})

    def subagent(self, description: str, prompt: str, output: str) -> Call:
        return Call("subagent", {"description": description, "prompt": prompt}, output)
